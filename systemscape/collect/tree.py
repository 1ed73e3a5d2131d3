"""What is known of the files under one root, kept fresh by listing only the folders that change."""

import heapq
import itertools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from systemscape.collect import globs
from systemscape.collect.files import modified_at
from systemscape.collect.roots import Root
from systemscape.harnesses import manifests
from systemscape.harnesses.manifest import Manifest, Pattern

DEPTH_LIMIT = 12
_LOOSE_GLOBS = ("**/*.jsonl", "**/*.jsonl.zst", "**/*.jsonl.zstd")
_COARSEST_MTIME_SECONDS = 2  # a folder changed this lately can change again and keep its mtime
_STEP_ENTRIES = 128


class Rule(NamedTuple):
    """What a matching file is. With no manifest, only its content can tell."""

    manifest: Manifest | None
    pattern: Pattern | None


@dataclass(slots=True, eq=False)
class Folder:
    path: str
    fork: globs.Fork
    depth: int
    modified: float = 0  # as of its last listing
    newest: float = 0  # the latest change seen in it or its files
    settled: bool = False  # listed, and an unchanged mtime proves it unchanged
    queued: bool = False
    files: dict[str, float] = field(default_factory=dict)  # name to mtime
    folders: dict[str, "Folder"] = field(default_factory=dict)


class Tree:
    def __init__(self, root: Root) -> None:
        self.root = root
        self.folders: dict[str, Folder] = {}
        self.problems: dict[str, str] = {}  # a path that could not be listed, and why
        self.passed: dict[str, str] = {}  # a path that a rule keeps out, and the rule
        self.changed = False  # a file came or went
        self._queue: list[tuple[float, int, Folder]] = []  # newest first
        self._order = itertools.count()
        self._listing: Iterator[int] | None = None
        self._only = os.path.basename(root.path) if os.path.isfile(root.path) else ""  # a root that is one file
        if root.manifest:
            self.rules = [Rule(root.manifest, pattern) for pattern in root.patterns]
            fork = globs.start("*" if self._only else pattern.glob for pattern in root.patterns)
        else:
            self.rules = [Rule(manifest, pattern) for manifest in manifests() for pattern in manifest.patterns]
            anywhere = [f"**/{pattern.glob}" for _, pattern in self.rules if pattern]
            loose = ("*", ".*") if self._only else _LOOSE_GLOBS
            self.rules += [Rule(None, None)] * len(loose)
            fork = globs.start([*anywhere, *loose], hidden=True)
        self.top = self._add(os.path.dirname(root.path) if self._only else root.path, fork, 0, 0)

    @property
    def busy(self) -> bool:
        return bool(self._queue or self._listing)

    def rule(self, folder: Folder, name: str) -> Rule:
        number = folder.fork.file(name)
        assert number is not None
        return self.rules[number]

    def step(self) -> int:
        """List a little more, and say how many entries that took."""
        if self._listing is None:
            folder = heapq.heappop(self._queue)[2]
            folder.queued = False
            if self.folders.get(folder.path) is not folder:
                return 0
            self._listing = self._list(folder)
        entries = next(self._listing)
        if entries < _STEP_ENTRIES:
            self._listing = None
        return entries

    def check(self, folder: Folder) -> None:
        """Queue a folder if it has changed."""
        modified = modified_at(folder.path)
        if modified != folder.modified or not folder.settled:
            self.queue(folder, modified)

    def queue(self, folder: Folder, modified: float) -> None:
        if not folder.queued:
            folder.queued = True
            heapq.heappush(self._queue, (-modified, next(self._order), folder))

    def _add(self, path: str, fork: globs.Fork, depth: int, modified: float) -> Folder:
        folder = self.folders[path] = Folder(path, fork, depth)
        self.queue(folder, modified)
        return folder

    def _list(self, folder: Folder) -> Iterator[int]:
        """Yields _STEP_ENTRIES at each pause, and a smaller count at the end."""
        names: set[str] = set()
        entries = 0
        self.problems.pop(folder.path, None)
        for path in [path for path in self.passed if os.path.dirname(path) == folder.path]:
            del self.passed[path]
        try:
            folder.modified = os.stat(folder.path).st_mtime
            folder.newest = max(folder.newest, folder.modified)
            folder.settled = abs(time.time() - folder.modified) > _COARSEST_MTIME_SECONDS
            with os.scandir(folder.path) as listing:
                for entry in listing:
                    if self._take(folder, entry):
                        names.add(entry.name)
                    entries += 1
                    if entries % _STEP_ENTRIES == 0:
                        yield _STEP_ENTRIES
        except (FileNotFoundError, NotADirectoryError):
            folder.modified, folder.settled = 0, True
        except OSError as error:
            folder.settled = False  # a change of permissions leaves the mtime alone
            self.problems[folder.path] = error.strerror or str(error)
        for name in folder.files.keys() - names:
            del folder.files[name]
            self.changed = True
        for name in folder.folders.keys() - names:
            self._forget(folder.folders.pop(name))
        yield entries % _STEP_ENTRIES

    def _take(self, folder: Folder, entry: os.DirEntry[str]) -> bool:
        """Note one entry; false if it is nothing to us."""
        name, fork = entry.name, folder.fork
        if self._only and name != self._only:
            return False
        try:
            if entry.is_file(follow_symlinks=False):
                if name not in folder.files:
                    if fork.file(name) is None:
                        return False
                    modified = folder.files[name] = entry.stat(follow_symlinks=False).st_mtime
                    if modified > folder.newest:
                        folder.newest = modified
                    self.changed = True
                return True
            # A harness's `projects` or `sessions` is the root of its history, and people move it to another disk.
            is_root = folder.depth == 0 and self.root.manifest is not None and name in fork.literals
            if not entry.is_dir(follow_symlinks=is_root):
                if fork.file(name) is not None or (entry.is_dir() and fork.folder(name)):
                    self.passed[entry.path] = "a symlink" if entry.is_symlink() else "not a regular file"
                return False
            if name not in folder.folders:
                inner = fork.folder(name)
                if inner is None:
                    return False
                if folder.depth >= DEPTH_LIMIT:
                    self.passed[entry.path] = f"deeper than {DEPTH_LIMIT} folders"
                    return False
                folder.folders[name] = self._add(entry.path, inner, folder.depth + 1, entry.stat().st_mtime)
        except OSError:  # it vanished, or is a link in a loop
            return False
        return True

    def _forget(self, folder: Folder) -> None:
        self.folders.pop(folder.path, None)
        self.problems.pop(folder.path, None)
        self.changed |= bool(folder.files)
        for inner in folder.folders.values():
            self._forget(inner)
