"""Codex: where its files are, and what each one is."""

import os

from systemscape.harnesses.codex.rollout import CodexRollout
from systemscape.harnesses.codex.stream import CodexStream
from systemscape.harnesses.manifest import Layout, Manifest, PathClass, Pattern, Place, Variable
from systemscape.harnesses.parser import Parser
from systemscape.model import Json


class CodexIndex(Parser):
    """`session_index.jsonl`: the names given to threads."""

    def feed(self, record: Json, offset: int) -> None:
        self.log.annotate(record["id"], title=record["thread_name"] or "")


def _plain_first(path: str) -> tuple[str, int]:
    """While a rollout is being compressed or restored both forms exist, and the plain one is the one that grows."""
    name = os.path.basename(path)
    return name.removesuffix(".zst"), int(not name.endswith(".zst"))


MANIFESTS = (
    Manifest(
        name="codex",
        title="Codex",
        homes=(".codex", ".codex-*"),
        variables=(Variable("CODEX_HOME"), Variable("AGENTBOX_CODEX_HOME")),
        patterns=(
            Pattern("session_index.jsonl", CodexIndex, sidecar=True),
            *(
                Pattern(f"{tree}/**/rollout-*{suffix}", CodexRollout, rival=_plain_first)
                for tree in ("sessions", "archived_sessions")
                for suffix in (".jsonl", ".jsonl.zst")
            ),
            Pattern("exec*.jsonl", CodexStream),
        ),
        places=(
            Place("sessions", PathClass.HISTORY, Layout.UNIQUE_NAMES),
            Place("archived_sessions", PathClass.HISTORY, Layout.UNIQUE_NAMES),
            Place("session_index.jsonl", PathClass.HISTORY),
            Place("history.jsonl", PathClass.HISTORY),
            Place("thread-writer-locks", PathClass.LIVE, Layout.UNIQUE_NAMES),
            Place("auth.json", PathClass.AUTH),
            Place(".credentials.json", PathClass.AUTH),
            Place(".env", PathClass.AUTH),
            Place("*.sqlite*", PathClass.AUTH),
            Place("app-server-control", PathClass.AUTH, Layout.UNIQUE_NAMES),
            Place("shell_snapshots", PathClass.AUTH, Layout.UNIQUE_NAMES),
            Place("config.toml", PathClass.CONFIG),
            Place("AGENTS.md", PathClass.CONFIG),
            Place("rules", PathClass.CONFIG, Layout.UNIQUE_NAMES),
            Place("skills", PathClass.CONFIG, Layout.UNIQUE_NAMES),
            Place("cache", PathClass.CACHE, Layout.UNIQUE_NAMES),
            Place("log", PathClass.CACHE, Layout.UNIQUE_NAMES),
            Place("tmp", PathClass.CACHE, Layout.UNIQUE_NAMES),
            Place("models_cache.json", PathClass.CACHE),
        ),
        programs=("codex",),
        holds_log=True,
        lock="thread-writer-locks/{id}.lock",
        daemon="app-server",
    ),
)
