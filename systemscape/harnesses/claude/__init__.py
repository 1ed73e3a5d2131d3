"""Claude Code: where its files are, and what each one is."""

import re

from systemscape.harnesses.claude.presence import ClaudePresence
from systemscape.harnesses.claude.transcript import ClaudeTranscript
from systemscape.harnesses.manifest import Layout, Manifest, PathClass, Pattern, Place, Storage, Variable

_LONGEST_SLUG = 200


def project_slug(folder: str, home: str) -> str:
    """The name of a project's folder under `projects`. Claude Code counts in UTF-16 units, as JavaScript does."""
    units = memoryview(folder.encode("utf-16", "surrogatepass")).cast("H")[1:]
    slug = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(slug) <= _LONGEST_SLUG:
        return slug
    hashed = 0
    for unit in units:
        hashed = (hashed * 31 + unit) % 2**32
    hashed = min(hashed, 2**32 - hashed)  # the magnitude of a signed 32-bit value
    suffix = ""
    while hashed:
        hashed, digit = divmod(hashed, 36)
        suffix = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + suffix
    return f"{slug[:_LONGEST_SLUG]}-{suffix or 0}"


MANIFESTS = (
    Manifest(
        name="claude",
        title="Claude Code",
        homes=(".claude", ".claude-*", ".config/claude"),
        variables=(Variable("CLAUDE_CONFIG_DIR"),),
        patterns=(
            Pattern("sessions/[0-9]*.json", ClaudePresence, Storage.DOCUMENT, sidecar=True, live=True),
            Pattern("projects/*/agent-*.jsonl", ClaudeTranscript, child=True),
            Pattern("projects/*/*.jsonl", ClaudeTranscript),
            Pattern("projects/*/*/subagents/**/agent-*.jsonl", ClaudeTranscript, child=True),
        ),
        places=(
            Place("projects", PathClass.HISTORY, Layout.PROJECT_KEYED),
            Place("file-history", PathClass.HISTORY, Layout.UNIQUE_NAMES),
            Place("tasks", PathClass.HISTORY, Layout.UNIQUE_NAMES),
            Place("todos", PathClass.HISTORY, Layout.UNIQUE_NAMES),
            Place("history.jsonl", PathClass.HISTORY),
            Place("sessions/*.json", PathClass.LIVE),
            Place("sessions/*.key", PathClass.AUTH),
            Place(".credentials.json", PathClass.AUTH),
            Place(".claude.json", PathClass.AUTH),
            Place("backups", PathClass.AUTH, Layout.UNIQUE_NAMES),
            Place("ide", PathClass.AUTH, Layout.UNIQUE_NAMES),
            Place("session-env", PathClass.AUTH, Layout.UNIQUE_NAMES),
            Place("shell-snapshots", PathClass.AUTH, Layout.UNIQUE_NAMES),
            Place("settings*.json", PathClass.CONFIG),
            Place("CLAUDE.md", PathClass.CONFIG),
            Place("agents", PathClass.CONFIG, Layout.UNIQUE_NAMES),
            Place("commands", PathClass.CONFIG, Layout.UNIQUE_NAMES),
            Place("plugins", PathClass.CONFIG, Layout.UNIQUE_NAMES),
            Place("skills", PathClass.CONFIG, Layout.UNIQUE_NAMES),
            Place("cache", PathClass.CACHE, Layout.UNIQUE_NAMES),
            Place("debug", PathClass.CACHE, Layout.UNIQUE_NAMES),
            Place("paste-cache", PathClass.CACHE, Layout.UNIQUE_NAMES),
            Place("statsig", PathClass.CACHE, Layout.UNIQUE_NAMES),
        ),
        project_key=project_slug,
        programs=("claude",),
    ),
)
