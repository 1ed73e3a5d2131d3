"""The real harnesses: how each is installed, pointed at the mock model, and started."""

from dataclasses import dataclass, field, replace
from typing import Any

from mock_model import URL
from script import PROJECT

KEY = "dummy-key-for-the-mock"


@dataclass(frozen=True, slots=True)
class Program:
    name: str  # its command, and its agent's name in systemscape
    package: str
    batch: str  # the arguments of a run with no terminal
    verbs: dict[str, str]  # further arguments; ID stands for the first session's id
    history: str  # a glob below the home
    words: tuple[str, ...]  # JSON strings in its history whose renaming the check has to notice
    env: dict[str, str]
    config: dict[str, Any] = field(default_factory=dict)  # path below the home: text, or a value to write as JSON
    runtime: tuple[str, ...] = ()  # further packages that it needs
    subagents: bool = True
    terminal: str = ""  # the arguments of its terminal UI
    ready: str = ""  # what that shows once it takes a prompt; empty if the watch cannot drive it
    leave: str = ""  # the command that ends it
    approve: str = ""  # the key that accepts its approval dialog, if it shows one


_CODEX_CONFIG = f"""model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.daemon_updates = false
features.in_app_updates = false
features.plugins = false
projects."{PROJECT}".trust_level = "trusted"
[model_providers.mock]
name = "Mock"
base_url = "{URL}/v1"
env_key = "MOCK_API_KEY"
"""
_CODEX = Program(
    "codex",
    "@openai/codex",
    batch="exec --dangerously-bypass-approvals-and-sandbox",
    verbs={"new": "", "resume": "resume ID", "fork": "fork ID"},
    terminal="",
    ready="default ·",
    leave="/quit",
    approve="Enter",
    history=".codex/sessions/**/*.jsonl",
    words=("UserMessage", "custom_tool_call", "task_complete", "output_tokens", "cached_input_tokens", "cwd"),
    env={"MOCK_API_KEY": KEY},
    config={".codex/config.toml": _CODEX_CONFIG},
)
_PI_MODELS = {
    "providers": {"mock": {"baseUrl": URL, "api": "anthropic-messages", "apiKey": KEY, "models": [{"id": "mock-1"}]}}
}

PROGRAMS = {
    "claude": Program(
        "claude",
        "@anthropic-ai/claude-code",
        batch="--allowedTools=Bash,Read,Edit,Agent --permission-mode manual -p",
        verbs={"new": "", "resume": "-c", "fork": "-c --fork-session"},
        terminal="--permission-mode manual",
        ready="for shortcuts",
        leave="/exit",
        approve="Enter",
        history=".claude/projects/**/*.jsonl",
        words=("user", "tool_use", "is_error", "output_tokens", "cache_read_input_tokens", "cwd"),
        env={
            "ANTHROPIC_API_KEY": KEY,
            "ANTHROPIC_BASE_URL": URL,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
        },
        config={
            ".claude.json": {
                "hasCompletedOnboarding": True,
                "customApiKeyResponses": {"approved": [KEY[-20:]]},
                "projects": {PROJECT: {"hasTrustDialogAccepted": True}},
            }
        },
    ),
    # Codex's default model calls its tools from JavaScript, and an older one calls them directly.
    "codex": _CODEX,
    "codex-direct": replace(
        _CODEX,
        words=("UserMessage", "function_call", "task_complete", "output_tokens", "cached_input_tokens", "cwd"),
        config={".codex/config.toml": 'model = "gpt-5.5"\n' + _CODEX_CONFIG},
        subagents=False,
    ),
    "pi": Program(
        "pi",
        "@earendil-works/pi-coding-agent",
        batch="--provider mock --model mock-1 -p",
        verbs={"new": "", "resume": "-c", "fork": "--fork ID"},
        terminal="--provider mock --model mock-1",
        ready="mock-1",
        leave="/quit",
        history=".pi/agent/sessions/**/*.jsonl",
        words=("user", "toolCall", "isError", "output", "cacheRead", "cwd"),
        env={"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"},
        config={".pi/agent/models.json": _PI_MODELS},
        subagents=False,
    ),
    "omp": Program(
        "omp",
        "@oh-my-pi/pi-coding-agent",
        runtime=("bun",),
        batch="--model mock/mock-1 --auto-approve --offline --no-lsp --wait-async -p",
        verbs={"new": "", "resume": "-c", "fork": "--fork ID"},
        history=".omp/agent/sessions/**/*.jsonl",
        words=("user", "toolCall", "content", "output", "cacheRead", "cwd"),
        env={"PI_EDIT_VARIANT": "replace"},  # its default edit names lines by hashes, which a script cannot know
        config={".omp/agent/models.yml": _PI_MODELS},
    ),
    "opencode": Program(
        "opencode",
        "opencode-ai",
        batch="run",
        verbs={"new": "", "resume": "-c", "fork": "-c --fork"},
        terminal="",
        ready="Ask anything",
        leave="/exit",
        history=".local/share/opencode/opencode.db",
        words=("user", "tool", "exit", "output", "cache", "filePath"),
        env={
            f"OPENCODE_DISABLE_{name}": "1"
            for name in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        },
        config={
            ".config/opencode/opencode.json": {
                "model": "mock/mock-1",
                "share": "disabled",
                "provider": {
                    "mock": {
                        "npm": "@ai-sdk/anthropic",
                        "options": {"baseURL": f"{URL}/v1", "apiKey": KEY},
                        "models": {"mock-1": {"limit": {"context": 200_000, "output": 8000}}},
                    }
                },
            }
        },
    ),
    "gemini": Program(
        "gemini",
        "@google/gemini-cli",
        batch="--yolo -m gemini-2.5-pro",
        verbs={"new": "-p", "resume": "--resume latest -p"},
        terminal="-m gemini-2.5-pro",
        ready="Type your message",
        leave="/quit",
        approve="Enter",
        history=".gemini/tmp/*/chats/**/*.jsonl",
        words=("user", "toolCalls", "tokens", "output", "cached", "file_path"),
        env={"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": URL, "GEMINI_CLI_TRUST_WORKSPACE": "true"},
        config={
            ".gemini/settings.json": {
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
                "privacy": {"usageStatisticsEnabled": False},
                "security": {"auth": {"selectedType": "gemini-api-key"}},
            }
        },
    ),
}
