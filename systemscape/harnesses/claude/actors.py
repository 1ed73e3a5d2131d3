"""Whose record it is. A transcript is one session's or one subagent's; in 1.x it also holds its subagents, inline."""

import os
from collections import deque
from enum import IntEnum

from systemscape.harnesses.claude.slug import project_slug
from systemscape.harnesses.parser import text_of
from systemscape.harnesses.recent import Recent
from systemscape.model import Json, Log, Sink

_UUID_CHARS = 36
_LONGEST_PATH = 1024
_COPY_DELAY_SECONDS = 0.001  # a copy keeps its original's times, and must not pass for the older of the two


class Title(IntEnum):
    """Where a title comes from. A higher one replaces a lower one."""

    TASK = 1
    SUMMARY = 2
    GENERATED = 3
    CUSTOM = 4
    AGENT_NAME = 5


class Actor:
    """One session, and what it has been told, so that each fact is sent only when it changes."""

    __slots__ = ("branch", "child", "mode", "model", "output", "prompted", "reply", "sink")

    def __init__(self, sink: Sink, child: bool) -> None:
        self.sink = sink
        self.child = child
        self.prompted = False
        self.branch = self.model = self.mode = self.reply = ""
        self.output = 0  # the tokens of `reply` so far


def _start_of(cwd: str, log_folder: str) -> str:
    """A subagent starts wherever its parent had gone with `cd`. Its log lies under the slug of where that began."""
    slugs, folder = log_folder.split(os.sep), cwd
    while len(folder) <= _LONGEST_PATH and folder.strip("/") and os.path.basename(folder) != "worktrees":
        if project_slug(folder) in slugs:
            return folder
        folder = folder.rpartition("/")[0]
    return cwd


class Actors:
    """A session appears with its first message, so a file of titles alone makes none."""

    def __init__(self, path: str, log: Log) -> None:
        folder, name = os.path.split(path)
        stem = name.removesuffix(".zst").removesuffix(".jsonl")
        self._log, self._folder = log, folder
        self.agent = stem.removeprefix("agent-") if stem.startswith("agent-") else ""
        self._named = stem  # the session that the path names: a subagent's is its parent
        if self.agent:
            above, found, _ = folder.rpartition(f"{os.sep}subagents")
            self._named = os.path.basename(above) if found else ""
        self._root = ""
        self.own: Actor | None = None
        self.started = 0.0
        self.parent_agent = self.project = ""
        self.uuids: deque[str] = deque(maxlen=256)
        self.summaries: Recent[str, str] = Recent()  # by the uuid that each describes, which may be in another file
        self.tasks: Recent[int, str] = Recent()  # the description of each subagent asked for, by its prompt's hash
        self._title = (0, "")
        self._chains: Recent[str, Actor] = Recent(1024)  # inline subagents, by agent id or by their records' uuids

    def of(self, record: Json, at: float) -> Actor:
        if self.own is None:
            if not self.agent and len(self._named) != _UUID_CHARS and record.get("isSidechain"):
                self.agent = record.get("agentId") or ""  # a subagent's file under another name
            self.own = self._open(record, at)
        if self.agent or not record.get("isSidechain"):
            return self.own
        return self._inline(record)

    def title(self, rank: Title, title: str) -> None:
        if title and rank >= self._title[0] and (rank, title) != self._title:
            if self.own:
                self.own.sink.describe(title=title)
            self._title = (rank, title)

    def adopt(self) -> None:
        """Name this subagent's parent: the session, or the subagent that started it."""
        if self.own and self.agent:
            self.own.sink.describe(parent=f"{self._root}/{self.parent_agent}" if self.parent_agent else self._root)

    def _open(self, record: Json, at: float) -> Actor:
        # A resumed 1.x file keeps the old id in its first records, so the file's name is believed first.
        stated = record.get("sessionId")
        self._root = self._named if len(self._named) == _UUID_CHARS else str(stated or self._named)
        sink = self._log.session(f"{self._root}/{self.agent}" if self.agent else self._root)
        self.own = Actor(sink, bool(self.agent))
        copied = self.agent or "forkedFrom" in record or stated != self._root
        started = self.started or (at + _COPY_DELAY_SECONDS if at and copied else at)
        # Later records follow the agent's `cd`, so only the first names the project.
        self.project = text_of(record.get("cwd"))
        if self.agent:
            self.project = _start_of(self.project, self._folder)
        sink.describe(project=self.project, title=self._title[1], started=started)
        self.adopt()
        return self.own

    def _inline(self, record: Json) -> Actor:
        agent, uuid = record.get("agentId"), record.get("uuid", "")
        actor = self._chains.get(agent or record.get("parentUuid") or "")
        if actor is None:
            actor = Actor(self._log.session(f"{self._root}/{agent or uuid}"), child=True)
            task = text_of(record.get("message", {}).get("content"))
            title = self.tasks.get(hash(task), task)
            actor.sink.describe(project=self.project, parent=self._root, title=title)
        self._chains.put(agent or uuid, actor)
        return actor
