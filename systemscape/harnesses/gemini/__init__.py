"""Gemini CLI."""

import os

from systemscape.harnesses.gemini.chat import GeminiParser
from systemscape.harnesses.manifest import Layout, Manifest, PathClass, Pattern, Place, Storage, Variable

_AUTH = (
    *("oauth_creds.json", "gemini-credentials.json", "mcp-oauth-tokens.json", "a2a-oauth-tokens.json"),
    *("google_accounts.json", ".env", "settings.json"),
)


def _twin(path: str) -> tuple[str, int]:
    """Resuming a `.json` chat carries it on as `.jsonl`, and leaves the old file."""
    return os.path.splitext(path)[0], path.endswith(".jsonl")


def _project_key(folder: str, home: str) -> str:
    """Two folders of one name share this; the later one is given a number, and `.project_root` names the owner."""
    name = os.path.basename(folder.rstrip("/")).lower()
    return "-".join("".join(c if c.isascii() and c.isalnum() else " " for c in name).split()) or "project"


MANIFESTS = (
    Manifest(
        name="gemini",
        title="Gemini CLI",
        homes=(".gemini", ".gemini-*", ".cache/.gemini"),
        patterns=(
            Pattern("tmp/*/chats/session-*.jsonl", GeminiParser, rival=_twin),
            Pattern("tmp/*/chats/session-*.json", GeminiParser, Storage.DOCUMENT, rival=_twin),
            Pattern("tmp/*/chats/*/*.jsonl", GeminiParser, child=True, rival=_twin),
            Pattern("tmp/*/chats/*/*.json", GeminiParser, Storage.DOCUMENT, child=True, rival=_twin),
        ),
        places=(
            Place("tmp", PathClass.HISTORY, Layout.PROJECT_KEYED),
            *(Place(name, PathClass.AUTH) for name in _AUTH),
            *(Place(name, PathClass.CONFIG) for name in ("projects.json", "trustedFolders.json", "GEMINI.md")),
            Place("extensions", PathClass.CONFIG, Layout.UNIQUE_NAMES),
            Place("history", PathClass.CACHE, Layout.UNIQUE_NAMES),  # checkpoints of the projects' files
        ),
        variables=(Variable("GEMINI_CLI_HOME", under=".gemini"),),
        project_key=_project_key,
        programs=("gemini", "gemini.js"),
    ),
)
