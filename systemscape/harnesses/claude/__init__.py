"""Claude Code: where its files are, and what each one is."""

from systemscape.harnesses.claude.presence import ClaudePresence
from systemscape.harnesses.claude.slug import project_slug
from systemscape.harnesses.claude.transcript import ClaudeTranscript
from systemscape.harnesses.manifest import Layout, Manifest, PathClass, Pattern, Place, Storage, Variable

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
