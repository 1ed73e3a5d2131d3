"""Tying a session to a process, by the best evidence that its harness leaves."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from systemscape.activity.processes import Process, ProcessTable
from systemscape.activity.turn import OpenCall
from systemscape.harnesses.manifest import Manifest
from systemscape.model import Presence

_CLOCK_SLACK_SECONDS = 2  # a process's start is known only to a second or so
_STARTUP_SECONDS = 5  # from a harness's start to its first record, when it is started with a prompt
_COMMAND_CHARS = 40


class Life(NamedTuple):
    alive: bool | None = None  # None where there is no evidence either way
    proved: bool = False
    pid: int | None = None
    shared: bool = False  # the process serves many sessions, so its children and terminal say nothing of this one
    launched: float = 0
    gone_at: float = 0  # when it was seen to go; 0 if that was before we looked
    presence: Presence | None = None  # the process's last word, or that of one that cannot be checked


_UNKNOWN = Life()


class Subject(NamedTuple):
    """What is needed to look for one session's process."""

    id: str
    latest: float
    manifest: Manifest | None = None
    root: str = ""
    path: str = ""
    project: str = ""
    presences: Sequence[Presence] = ()
    newer: int = 0  # how many sessions of this harness and project were active more recently


class Inspector:
    def __init__(self, table: ProcessTable) -> None:
        self.table = table
        self._known: dict[str, tuple[Life, float]] = {}  # and when its `alive` last changed
        self._foreign: set[str] = set()  # sessions whose log grew with no process in sight
        self._owners: dict[int, str] = {}  # the session that each process found by its folder is tied to
        self._doubts: dict[str, float] = {}  # a session's last record, when several processes could have written it

    def forget(self, id: str) -> None:
        self._owners = {pid: owner for pid, owner in self._owners.items() if owner != id}
        self._doubts.pop(id, None)
        self._known.pop(id, None)
        self._foreign.discard(id)

    def life(self, subject: Subject, now: float) -> Life:
        id = subject.id
        if id not in self._known and now - subject.latest < _STARTUP_SECONDS:
            self.table.relist()  # a short run could come and go between two listings
        before, since = self._known.get(id, (_UNKNOWN, now))
        life = self._by_presence(subject, before) or self._by_files(subject, before)
        life = life or self._by_folder(subject, before) or _UNKNOWN
        if life.alive:
            self._foreign.discard(id)
        elif before.alive:
            life = Life(False, before.proved, gone_at=now, presence=before.presence)
        elif before.alive is False and subject.latest > since + _CLOCK_SLACK_SECONDS:
            self._foreign.add(id)
        elif before.alive is False:
            life = before
        if id in self._foreign:
            life = Life(presence=max(subject.presences, key=_time_of, default=None))
        self._known[id] = life, since if life.alive == before.alive else now
        return life

    def runs(self, life: Life, call: OpenCall) -> bool:
        """Whether a child process shows that the call is running."""
        if life.pid is None:
            return False
        children = self.table.children(life.pid, call.event.at - _CLOCK_SLACK_SECONDS)
        if not life.shared:
            return bool(children)
        command = call.event.text[:_COMMAND_CHARS]
        return any(command in " ".join(self.table.arguments(child)) for child in children)

    def _by_presence(self, subject: Subject, before: Life) -> Life | None:
        best = None
        for presence in sorted(subject.presences, key=_time_of):
            if presence.pid is None:
                found = self._by_folder(subject, before) or Life()
                best = found._replace(presence=presence)
            elif not self.table.owns(presence.namespace):
                best = best if best and best.alive else Life(presence=presence)
            elif (process := self.table.get(presence.pid)) and _is_same(process, presence):
                best = Life(True, True, process.pid, launched=process.started, presence=presence)
            else:
                best = best or Life(False, True)
        return best

    def _by_files(self, subject: Subject, before: Life) -> Life | None:
        manifest = subject.manifest
        if manifest is None or not manifest.holds_log:
            return None
        lock = os.path.join(subject.root, manifest.lock.format(id=subject.id.replace("/", "")))
        pid = self.table.locker(lock) if manifest.lock else None
        if pid == 0:
            return Life(False, True)
        pid = pid or self.table.holder(subject.path, manifest.programs)
        if not pid or not (process := self.table.get(pid)):
            return None
        shared = before.shared if before.pid == pid else manifest.daemon in self.table.arguments(pid)
        return Life(True, True, pid, shared, process.started)

    def _by_folder(self, subject: Subject, before: Life) -> Life | None:
        """Where a harness leaves nothing better: its program has run in the project since before the last record."""
        manifest = subject.manifest
        if manifest is None or not manifest.found_by_folder or not subject.project:
            return None
        if before.pid and self._owners.get(before.pid) == subject.id:
            if before.pid in self.table.working_in(subject.project, manifest.programs) and self.table.get(before.pid):
                return Life(True, True, before.pid)
            del self._owners[before.pid]
        if not (pids := self.table.working_in(subject.project, manifest.programs)):
            return None
        if not subject.newer and not before.alive and subject.latest > before.gone_at:
            self.table.relist()  # its own process may be newer than the list
            pids = self.table.working_in(subject.project, manifest.programs)
        return self._tie(subject, before, list(filter(None, map(self.table.get, pids))))

    def _tie(self, subject: Subject, before: Life, running: Sequence[Process]) -> Life | None:
        """A process has one session at a time, and keeps it until it goes or starts another."""
        writers = [process for process in running if process.started <= subject.latest + _CLOCK_SLACK_SECONDS]
        if before.pid or subject.latest <= before.gone_at:  # it has lost its process, so only a resume can have it
            since = subject.latest - _STARTUP_SECONDS
            writers = [process for process in writers if process.started > since and process.pid not in self._owners]
        free = [process for process in writers if process.pid not in self._owners]
        choices = free if free or subject.newer else writers
        if not choices or subject.newer >= len(running):
            return None
        # If one of two possible writers has gone, it may be the wrong one that is left.
        if len(choices) > 1 or (len(writers) == 1 and self._doubts.get(subject.id) == subject.latest):
            self._doubts[subject.id] = subject.latest
            return Life(True)
        self._owners[choices[0].pid] = subject.id
        return Life(True, True, choices[0].pid)


def _time_of(presence: Presence) -> float:
    return presence.at


def _is_same(process: Process, presence: Presence) -> bool:
    """Pids are reused, so the start has to match too."""
    if process.ticks and presence.start_ticks.isdigit():
        return process.ticks == presence.start_ticks
    return not presence.launched or process.started <= presence.launched + _CLOCK_SLACK_SECONDS
