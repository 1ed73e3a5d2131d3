"""What the process table can tell. No process's environment is read, and no lock is ever taken."""

import math
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

_RECHECK_SECONDS = 3  # how long a pid that still exists is trusted to be the same live process
_INTERPRETERS = ("node", "bun", "deno", "python", "MainThread")
_FLOCK = re.compile(rb"^\d+: +\w+ +\w+ +\w+ +(-?\d+) +(\w+):(\w+):(\d+) ", re.MULTILINE)


class Process(NamedTuple):
    pid: int
    started: float
    ticks: str = ""  # its start as field 22 of /proc/<pid>/stat, where there is one


class ProcessTable:
    """A table that knows nothing, as for logs written on another machine."""

    def refresh(self) -> bool:
        """Forget what may have changed. True if a session thought to be over may have a process again."""
        return False

    def relist(self) -> None:
        """Notice new processes now, not at the next refresh."""

    def owns(self, namespace: str) -> bool:
        """Whether a pid from that namespace means anything here."""
        return False

    def get(self, pid: int) -> Process | None:
        return None

    def arguments(self, pid: int) -> Sequence[str]:
        return ()

    def children(self, pid: int, since: float) -> Sequence[int]:
        """Its live descendants that started after that time."""
        return ()

    def locker(self, path: str) -> int | None:
        """The pid that has the file locked; 0 if it is free; None if there is no such file, or no way to tell."""
        return None

    def holder(self, path: str, programs: Sequence[str]) -> int | None:
        """A process of one of those programs that has the file open."""
        return None

    def working_in(self, folder: str, programs: Sequence[str]) -> Sequence[int]:
        """The processes of those programs that run in that folder."""
        return ()


class _Entry(NamedTuple):
    name: str
    parent: int


class HostProcesses(ProcessTable):
    """This machine's. Each answer is worked out when it is first asked for, and only new pids are looked at."""

    def __init__(self) -> None:
        self._alive: dict[int, tuple[Process, float]] = {}  # and when that was checked
        self._entries: dict[int, _Entry] = {}
        self._young: set[int] = set()  # seen once, perhaps between fork and exec
        self._listed = False  # since the last refresh
        self._listed_at = -math.inf
        self._locks: dict[tuple[int, int, int], int] | None = None
        self._open_files: dict[int, tuple[set[str], float]] = {}
        self._by_names: dict[tuple[str, ...], list[int]] = {}
        self._folders: dict[int, str] = {}

    def refresh(self) -> bool:
        self._listed = False
        stale = time.monotonic() - _RECHECK_SECONDS
        self._alive = {pid: entry for pid, entry in self._alive.items() if entry[1] > stale}
        self._open_files = {pid: entry for pid, entry in self._open_files.items() if entry[1] > stale}
        if self._locks is None:
            return False
        before, self._locks = self._locks, _read_locks()
        return bool(self._locks.keys() - before.keys())

    def relist(self) -> None:
        self._listed, self._listed_at = False, -math.inf

    def owns(self, namespace: str) -> bool:
        return "pid:[" not in namespace or bool(self._namespace and self._namespace in namespace)

    def get(self, pid: int) -> Process | None:
        import psutil

        if not 0 < pid < 1 << 31 or not psutil.pid_exists(pid):
            return None
        if pid not in self._alive:
            try:
                process = psutil.Process(pid)
                if process.status() == psutil.STATUS_ZOMBIE:
                    return None
                self._alive[pid] = Process(pid, process.create_time(), _start_ticks(pid)), time.monotonic()
            except psutil.Error:
                return None
        return self._alive[pid][0]

    def arguments(self, pid: int) -> Sequence[str]:
        import psutil

        try:
            return psutil.Process(pid).cmdline()
        except psutil.Error:
            return ()

    def children(self, pid: int, since: float) -> Sequence[int]:
        entries = self._list()
        family: list[int] = []
        parents = {pid}
        while parents := {child for child, entry in entries.items() if entry.parent in parents} - {pid, *family}:
            family += parents
        return [child for child in family if (process := self.get(child)) and process.started >= since]

    def locker(self, path: str) -> int | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        if self._locks is None:
            if not os.path.exists("/proc/locks"):
                return None
            self._locks = _read_locks()
        inode = status.st_ino
        # On btrfs and overlays, /proc/locks names another device than stat does.
        near = (pid for (*_, other), pid in self._locks.items() if other == inode and path in self._files_of(pid))
        pid = self._locks.get((os.major(status.st_dev), os.minor(status.st_dev), inode))
        if pid is None:
            return next(near, 0)
        return pid if pid > 0 else None

    def holder(self, path: str, programs: Sequence[str]) -> int | None:
        named = self._named(tuple(programs))
        real = os.path.realpath(path) if named else path
        return next((pid for pid in named if real in self._files_of(pid)), None)

    def working_in(self, folder: str, programs: Sequence[str]) -> Sequence[int]:
        named, entries = self._named((*programs, *_INTERPRETERS)), self._entries
        found = {
            pid
            for pid in named
            if self._folder_of(pid) == folder
            and (
                entries[pid].name in programs
                or any(os.path.basename(word) in programs for word in self.arguments(pid)[:4])
            )
        }
        # A launcher and the program that it starts are one agent, and the inner one runs the tools.
        return sorted(found - {entries[pid].parent for pid in found})

    @cached_property
    def _namespace(self) -> str:
        try:
            return os.readlink("/proc/self/ns/pid")
        except OSError:
            return ""

    def _named(self, names: tuple[str, ...]) -> list[int]:
        """A name may go on with a version, as in python3.12."""
        entries = self._entries if time.monotonic() - self._listed_at < _RECHECK_SECONDS else self._list()
        if names not in self._by_names:
            self._by_names[names] = [pid for pid, entry in entries.items() if entry.name.rstrip("0123456789.") in names]
        return self._by_names[names]

    def _list(self) -> dict[int, _Entry]:
        if not self._listed:
            import psutil

            pids, known = set(psutil.pids()), len(self._entries)
            for pid in self._entries.keys() - pids:
                del self._entries[pid]
                self._folders.pop(pid, None)
            new = pids - self._entries.keys()
            for pid in new | (self._young & pids):
                self._folders.pop(pid, None)
                try:
                    process = psutil.Process(pid)
                    with process.oneshot():
                        self._entries[pid] = _Entry(process.name(), process.ppid())
                except psutil.Error:
                    self._entries[pid] = _Entry("", 0)
            if new or self._young or len(pids) != known:
                self._by_names.clear()
            self._young, self._listed, self._listed_at = new if new != pids else set(), True, time.monotonic()
        return self._entries

    def _folder_of(self, pid: int) -> str:
        if pid not in self._folders:
            import psutil

            self._folders[pid] = ""
            with suppress(psutil.Error):
                self._folders[pid] = psutil.Process(pid).cwd()
        return self._folders[pid]

    def _files_of(self, pid: int) -> set[str]:
        if pid not in self._open_files:
            import psutil

            paths = set()
            with suppress(psutil.Error, ValueError):
                paths = {file.path for file in psutil.Process(pid).open_files()}
            self._open_files[pid] = paths, time.monotonic()
        return self._open_files[pid][0]


def _start_ticks(pid: int) -> str:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            return stat.read().rpartition(b")")[2].split()[19].decode()
    except (OSError, IndexError):
        return ""


def _read_locks() -> dict[tuple[int, int, int], int]:
    with open("/proc/locks", "rb") as table:
        held = _FLOCK.findall(table.read())
    return {(int(major, 16), int(minor, 16), int(inode)): int(pid) for pid, major, minor, inode in held}
