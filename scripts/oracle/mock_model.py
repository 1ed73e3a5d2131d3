"""A scripted model on 127.0.0.1 that speaks the Anthropic Messages, OpenAI Responses and Gemini APIs.

It finds the last scripted prompt in a request, and plays the first step whose call id is not in the request yet.
"""

import hashlib
import json
import re
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from script import FILE, NEW, OLD, SCRIPT, Step, steps

Json = dict[str, Any]
PORT = 8400
URL = f"http://127.0.0.1:{PORT}"


class Usage(NamedTuple):
    """Tokens; the four never overlap."""

    input: int
    output: int
    cache_read: int
    cache_write: int


@dataclass(frozen=True, slots=True)
class Answer:
    prompt: str  # empty for a side request, such as for a title
    step: Step
    call_id: str
    model: str
    usage: Usage
    at: float  # time.monotonic()


def _codex_call(step: Step, code_mode: bool) -> tuple[str, Json | str]:
    if step.kind == "spawn":
        return "collaboration.spawn_agent", {"task_name": "count_lines", "message": step.text, "fork_turns": "none"}
    if step.kind == "join":
        return "collaboration.wait_agent", {"timeout_ms": 30_000}
    name = "apply_patch" if step.kind == "edit" else "exec_command"
    shell: Json = {"cmd": "cat " * (step.kind == "read") + step.text, "yield_time_ms": 30_000}
    if step.kind == "guarded":
        shell |= {"sandbox_permissions": "require_escalated", "justification": "Run it outside the sandbox?"}
    patch = f"*** Begin Patch\n*** Update File: cart.py\n@@\n-{OLD}\n+{NEW}\n*** End Patch"
    arguments = patch if step.kind == "edit" else shell
    return ("exec", f"text(await tools.{name}({json.dumps(arguments)}));") if code_mode else (name, arguments)


def tool_call(harness: str, step: Step) -> tuple[str, Json | str]:
    """The name and arguments that this harness expects for a step."""
    if harness.startswith("codex"):
        return _codex_call(step, code_mode=harness == "codex")
    shell = {"command": step.text, "description": "Run a command"}
    edit = {"file_path": FILE, "old_string": OLD, "new_string": NEW}
    task = {"description": "Count lines", "prompt": step.text}
    tools: dict[str, dict[str, tuple[str, Json]]] = {
        "claude": {
            "shell": ("Bash", shell),
            "read": ("Read", {"file_path": FILE}),
            "edit": ("Edit", edit),
            "spawn": ("Agent", task | {"subagent_type": "general-purpose"}),
        },
        "pi": {
            "shell": ("bash", {"command": step.text}),
            "read": ("read", {"path": FILE}),
            "edit": ("edit", {"path": FILE, "edits": [{"oldText": OLD, "newText": NEW}]}),
        },
        "omp": {
            "shell": ("bash", {"command": step.text}),
            "read": ("read", {"path": FILE}),
            "edit": ("edit", {"path": FILE, "old_string": OLD, "new_string": NEW}),
            "spawn": ("task", {"context": "A shop.", "tasks": [{"agent": "sonic", "task": step.text}]}),
        },
        "opencode": {
            "shell": ("bash", shell),
            "read": ("read", {"filePath": FILE}),
            "edit": ("edit", {"filePath": FILE, "oldString": OLD, "newString": NEW}),
            "spawn": ("task", task | {"subagent_type": "general"}),
        },
        "gemini": {
            "shell": ("run_shell_command", shell),
            "read": ("read_file", {"file_path": FILE}),
            "edit": ("replace", edit | {"instruction": "Drop the stray minus one."}),
            "spawn": ("invoke_agent", {"agent_name": "generalist", "prompt": step.text}),
            "say": ("complete_task", {"result": {"response": step.text}}),
        },
    }
    return tools[harness]["shell" if step.kind == "guarded" else step.kind]


def _user_texts(request: Json) -> Iterator[str]:
    """What was said to the model, oldest first, without tool results."""
    for item in request.get("messages") or request.get("input") or request.get("contents") or []:
        if item.get("role") == "user" or item.get("type") == "agent_message":
            parts = item.get("content") or item.get("parts") or []
            for part in [{"text": parts}] if isinstance(parts, str) else parts:
                yield part.get("text") or part.get("encrypted_content") or ""


def _choose(harness: str, request: Json) -> tuple[str, Step, str]:
    """The prompt, its next step, and that step's call id."""
    body = json.dumps(request)
    if (request.get("text") or request.get("output_config") or {}).get("format"):
        return "", Step("say", '{"title": "Cart work"}'), ""
    prompts = [prompt for text in _user_texts(request) for prompt in SCRIPT if prompt in text]
    if prompts and (request.get("tools") or '"additional_tools"' in body):
        for index, step in enumerate(steps(harness, prompts[-1])):
            call_id = hashlib.sha256(f"{prompts[-1]}{index}{len(prompts)}".encode()).hexdigest()[:24]
            if call_id not in body:
                return prompts[-1], step, call_id
    return "", Step("say", "Cart work"), ""


def _anthropic(harness: str, request: Json, answer: Answer) -> Iterator[Json]:
    step, tokens = answer.step, answer.usage
    usage = {"input_tokens": tokens.input, "output_tokens": 1}
    usage |= {"cache_read_input_tokens": tokens.cache_read, "cache_creation_input_tokens": tokens.cache_write}
    message: Json = {"id": f"msg_{uuid.uuid4().hex[:24]}", "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": message | {"model": answer.model, "stop_reason": None, "usage": usage}}
    block: Json = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": step.text}
    if step.kind != "say":
        name, arguments = tool_call(harness, step)
        block = {"type": "tool_use", "id": f"toolu_{answer.call_id}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    # A thought first, so that a response is several blocks which share one usage.
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}}
    yield {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Let me see."}}
    yield {"type": "content_block_delta", "index": 0, "delta": {"type": "signature_delta", "signature": "bW9jaw=="}}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "content_block_start", "index": 1, "content_block": block}
    yield {"type": "content_block_delta", "index": 1, "delta": delta}
    yield {"type": "content_block_stop", "index": 1}
    stop = {"stop_reason": "end_turn" if step.kind == "say" else "tool_use", "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": tokens.output}}
    yield {"type": "message_stop"}


def _responses(harness: str, request: Json, answer: Answer) -> Iterator[Json]:
    step, tokens, unique = answer.step, answer.usage, uuid.uuid4().hex
    yield {"type": "response.created", "response": {"id": f"resp_{unique}"}}
    item: Json
    if step.kind == "say":
        item = {"type": "message", "id": f"msg_{unique}", "role": "assistant", "phase": "final_answer"}
        yield {"type": "response.output_item.added", "item": item | {"content": []}}
        yield {"type": "response.output_text.delta", "delta": step.text}
        item["content"] = [{"type": "output_text", "text": step.text}]
    else:
        name, arguments = tool_call(harness, step)
        namespace, _, name = name.rpartition(".")
        item = {"call_id": f"call_{answer.call_id}", "name": name, "status": "completed"}
        if namespace:
            item["namespace"] = namespace
        if isinstance(arguments, str):
            item |= {"type": "custom_tool_call", "id": f"ctc_{unique}", "input": arguments}
        else:
            item |= {"type": "function_call", "id": f"fc_{unique}", "arguments": json.dumps(arguments)}
    yield {"type": "response.output_item.done", "item": item}
    usage = {
        "input_tokens": tokens.input + tokens.cache_read,
        "input_tokens_details": {"cached_tokens": tokens.cache_read},
        "output_tokens": tokens.output,
        "total_tokens": sum(tokens),
    }
    yield {"type": "response.completed", "response": {"id": f"resp_{unique}", "usage": usage}}


def _gemini(harness: str, request: Json, answer: Answer) -> Iterator[Json]:
    step, tokens = answer.step, answer.usage
    part: Json = {"text": step.text}
    if step.kind != "say" or '"complete_task"' in json.dumps(request.get("tools")):  # a subagent replies by a tool
        name, arguments = tool_call(harness, step)
        part = {"functionCall": {"id": answer.call_id, "name": name, "args": arguments}}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": tokens.input + tokens.cache_read,
            "cachedContentTokenCount": tokens.cache_read,
            "candidatesTokenCount": tokens.output,
            "totalTokenCount": sum(tokens),
        },
    }


_WIRES = {"messages": _anthropic, "responses": _responses, "generateContent": _gemini, "streamGenerateContent": _gemini}


class MockModel(ThreadingHTTPServer):
    """Serves from the moment it is made, until the process ends."""

    def __init__(self, harness: str) -> None:
        super().__init__(("127.0.0.1", PORT), _Handler)
        self.harness = harness
        self.answers: list[Answer] = []  # to scripted prompts, in order
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: MockModel

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        *_, named, method = re.split("[/:]", self.path.partition("?")[0])
        if method not in _WIRES:
            return self._send(404, "application/json", json.dumps({"error": {"message": "Not scripted."}}))
        wire, harness, count = _WIRES[method], self.server.harness, len(self.server.answers)
        prompt, step, call_id = _choose(harness, request)
        time.sleep(step.thinks)
        # Every figure differs, so that one counted twice cannot make up for one left out.
        usage = Usage(1000 + count**2, 40 + count**2, 300 + count**2, (70 + count**2) * (wire is _anthropic))
        if harness == "omp" and not prompt:  # it logs the cost of a side request, which the script cannot foresee
            usage = Usage(0, 0, 0, 0)
        answer = Answer(prompt, step, call_id, request.get("model", named), usage, time.monotonic())
        if prompt:
            self.server.answers.append(answer)
        if step.kind == "refuse":
            error = {"type": "invalid_request_error", "code": "400", "message": step.text}
            return self._send(400, "application/json", json.dumps({"type": "error", "error": error}))
        events = wire(harness, request, answer)
        if method == "generateContent":
            return self._send(200, "application/json", json.dumps(next(events)))
        return self._send(200, "text/event-stream", "".join(map(_server_sent, events)))

    def _send(self, status: int, content_type: str, body: str) -> None:
        with suppress(ConnectionError):  # the harness was stopped
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet."""


def _server_sent(event: Json) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
