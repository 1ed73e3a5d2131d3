"""Antigravity CLI (agy)."""

from systemscape.harnesses.antigravity.sidecars import HistoryParser, LinkParser, StepsParser, WorkspacesParser
from systemscape.harnesses.antigravity.transcript import AntigravityParser
from systemscape.harnesses.manifest import Layout, Manifest, PathClass, Pattern, Place, Storage, Variable

_AUTH = ("antigravity-oauth-token", "mcp_config.json", "settings.json", "acp_token.json")

MANIFESTS = (
    Manifest(
        name="antigravity",
        title="Antigravity CLI",
        homes=(".gemini/antigravity-cli", ".gemini/antigravity", ".gemini/antigravity-acp"),
        patterns=(
            Pattern("brain/*/.system_generated/logs/transcript.jsonl", AntigravityParser),
            Pattern("brain/*/.system_generated/subagents/*.json", LinkParser, Storage.DOCUMENT, sidecar=True),
            Pattern("history.jsonl", HistoryParser, sidecar=True),
            Pattern("cache/last_conversations.json", WorkspacesParser, Storage.DOCUMENT, sidecar=True),
            Pattern("conversations/*.db", StepsParser, Storage.DATABASE, sidecar=True, live=True),
        ),
        places=(
            *(Place(name, PathClass.HISTORY, Layout.UNIQUE_NAMES) for name in ("conversations", "brain", "implicit")),
            Place("history.jsonl", PathClass.HISTORY),
            Place("cache/last_conversations.json", PathClass.LIVE),
            *(Place(name, PathClass.AUTH) for name in _AUTH),
            Place("daemon", PathClass.AUTH, Layout.UNIQUE_NAMES),
            Place("keybindings.json", PathClass.CONFIG),
            *(Place(name, PathClass.CACHE, Layout.UNIQUE_NAMES) for name in ("cache", "scratch", "log", "bin")),
        ),
        variables=(Variable("GEMINI_HOME", under="antigravity-cli"),),
        programs=("agy",),
    ),
)
