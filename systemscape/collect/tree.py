"""What is known of the files under one root, kept fresh by listing only the folders that change."""

import heapq
import itertools
import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from systemscape.collect.files import is_settled, modified_at
from systemscape.collect.gaps import Gap, Weight
from systemscape.collect.globs import Fork
from systemscape.collect.roots import Root
from systemscape.collect.rules import Rule, rules_of

DEPTH_LIMIT = 12
_STEP_ENTRIES = 128
_WORTH_OPENING = 12  # files of one folder, to be checked together
_UNSURE = -1.0  # matches no ctime, so the folder is listed again


@dataclass(slots=True, eq=False)
class File:
    name: str
    folder: "Folder"
    number: int  # of its rule
    modified: float

    @property
    def path(self) -> str:
        return f"{self.folder.path}/{self.name}"


@dataclass(slots=True, eq=False)
class Folder:
    path: str
    fork: Fork
    depth: int
    wild: tuple[str, ...]  # the names on the way here that no glob spells out: a project, a date, a session
    identity: tuple[int, int] = (0, 0)
    changed: float = _UNSURE  # its ctime before its last listing, which a change of permissions moves too
    newest: float = 0  # the latest mtime seen on it or its files
    queued: bool = False  # until its listing ends, so that a huge, busy folder cannot keep the rest waiting
    files: dict[str, File] = field(default_factory=dict)
    folders: dict[str, "Folder"] = field(default_factory=dict)


class Tree:
    """Files last written before `since` are forgotten as they are seen, so such a tree is good for one look only."""

    def __init__(self, root: Root, since: float = 0) -> None:
        self.root = root
        self.folders: dict[str, Folder] = {}
        self.gaps: dict[Folder, list[Gap]] = {}
        self.changed = False  # a file or a gap came or went
        # A root that is one file stands for its folder, with nothing else in it.
        self._only = os.path.realpath(root.path) if not os.path.isdir(root.path) else ""
        self.rules, fork = rules_of(root, one_file=bool(self._only))
        self.files: list[dict[File, None]] = [{} for _ in self.rules]  # by rule; without those that a rival beats
        self._since = since
        self._rivals: dict[str, list[File]] = {}  # by the thing that they hold, the best first
        self._queue: list[tuple[float, int, Folder]] = []  # newest first
        self._order = itertools.count()
        self._listing: Iterator[int] | None = None
        path = os.path.dirname(self._only) or root.path
        self.top = self.folders[path] = Folder(path, fork, 0, ())
        self.check(self.top, force=True)

    @property
    def busy(self) -> bool:
        return bool(self._queue or self._listing)

    def step(self) -> int:
        """List a little more, and say how many entries that took."""
        entries = 0
        while entries < _STEP_ENTRIES and (self._listing or self._queue):
            if self._listing is None:
                folder = heapq.heappop(self._queue)[2]
                if self.folders.get(folder.path) is not folder:
                    continue
                self._listing = self._list(folder)
            taken = next(self._listing)
            if taken < _STEP_ENTRIES:
                self._listing = None
            entries += taken or 1
        return entries

    def check(self, folder: Folder, *, force: bool = False) -> None:
        """Queue a folder if it has changed."""
        try:
            status = os.stat(folder.path)
        except OSError:
            self._enqueue(folder, None)
        else:
            if force or status.st_ctime != folder.changed:
                self._enqueue(folder, status)

    def refresh(self, files: Iterable[File], rule: Rule) -> Iterator[File]:
        """Look at their mtimes again, and yield those that have moved."""
        written_at = _database_written_at if rule.database else modified_at
        for folder, neighbours in itertools.groupby(files, attrgetter("folder")):
            for file in neighbours if rule.database else _stirred(folder, neighbours):
                if (modified := written_at(file.path)) != file.modified:
                    file.modified, folder.newest = modified, max(folder.newest, modified)
                    yield file

    def _enqueue(self, folder: Folder, status: os.stat_result | None) -> None:
        if folder.queued:
            return
        folder.changed = status.st_ctime if status and is_settled(status.st_ctime) else _UNSURE
        if status:
            folder.identity = status.st_dev, status.st_ino
            folder.newest = max(folder.newest, status.st_mtime)
        folder.queued = True
        heapq.heappush(self._queue, (-folder.newest, next(self._order), folder))

    def _list(self, folder: Folder) -> Iterator[int]:
        """Yields _STEP_ENTRIES at each pause, and a smaller count at the end."""
        files: set[str] = set()
        folders: set[str] = set()
        gaps: list[Gap] = []
        entries = 0
        try:
            for entries, _ in enumerate(self._take_entries(folder, files, folders, gaps), 1):
                if entries % _STEP_ENTRIES == 0:
                    yield _STEP_ENTRIES
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            folder.changed = _UNSURE
            gaps.append(Gap.of_error(self._only or folder.path, error))
        for name in folder.files.keys() - files:
            self._drop(folder.files.pop(name))
        for name in folder.folders.keys() - folders:
            self._forget(folder.folders.pop(name))
        if gaps != self.gaps.pop(folder, []):
            self.changed = True
        if gaps:
            self.gaps[folder] = gaps
        folder.queued = False
        yield entries % _STEP_ENTRIES

    def _take_entries(self, folder: Folder, files: set[str], folders: set[str], gaps: list[Gap]) -> Iterator[None]:
        """Yields once for each entry, and notes the names of those that are something to us."""
        if self._only:
            status, name = os.stat(self._only), os.path.basename(self._only)
            if not stat.S_ISREG(status.st_mode):
                gaps.append(Gap(Weight.LIMIT, self._only, "not a regular file"))
            elif (number := folder.fork.file(name)) is not None:
                files.add(name)
                if name not in folder.files:
                    self._add(folder, name, number, status.st_mtime)
            return
        others = []
        known, match = folder.files, folder.fork.file
        with os.scandir(folder.path) as listing:
            for entry in listing:
                if not entry.is_file(follow_symlinks=False):
                    others.append(entry)
                    continue
                name = entry.name
                if name in known:
                    files.add(name)
                elif (number := match(name)) is not None:
                    try:
                        modified = entry.stat().st_mtime
                    except FileNotFoundError:
                        continue
                    files.add(name)
                    self._add(folder, name, number, modified)
                yield None
        for entry in others:
            # A folder named after a log holds its subagents, which are no newer than the session.
            log = entry.name + ".jsonl"
            if (log in known or log not in files) and self._take_folder(folder, entry, gaps):
                folders.add(entry.name)
            yield None

    def _take_folder(self, folder: Folder, entry: os.DirEntry[str], gaps: list[Gap]) -> bool:
        name, fork = entry.name, folder.fork
        spelled = name in fork.literals
        try:
            # A harness's `projects` or `sessions` is the root of its history, and people move it to another disk.
            if not entry.is_dir(follow_symlinks=spelled and not folder.wild and self.root.manifest is not None):
                if not entry.is_symlink():
                    gaps += [Gap(Weight.LIMIT, entry.path, "not a regular file")] * (fork.file(name) is not None)
                elif fork.file(name) is not None or (fork.folder(name) and entry.is_dir()):
                    gaps.append(Gap(Weight.LIMIT, entry.path, "a symlink, not followed", "name it with --root"))
                return False
            if name in folder.folders:
                return True
            inner = fork.folder(name)
            if inner is None:
                return False
            if folder.depth >= DEPTH_LIMIT:
                why = f"deeper than {DEPTH_LIMIT} folders"
                gaps.append(Gap(Weight.LIMIT, entry.path, why, "name a folder nearer to it with --root"))
                return False
            status = entry.stat()
        except FileNotFoundError:
            return False
        except OSError as error:  # such as a link in a loop
            gaps.append(Gap.of_error(entry.path, error))
            return False
        new = Folder(entry.path, inner, folder.depth + 1, folder.wild if spelled else (*folder.wild, name))
        folder.folders[name] = self.folders[new.path] = new
        self._enqueue(new, status)
        return True

    def _add(self, folder: Folder, name: str, number: int, modified: float) -> None:
        rule = self.rules[number]
        if rule.database:
            modified = _database_written_at(f"{folder.path}/{name}")
        if modified < self._since and not rule.timeless:
            return
        file = folder.files[name] = File(name, folder, number, modified)
        if modified > folder.newest:
            folder.newest = modified
        self.files[number][file] = None
        self.changed = True
        if rule.rival:
            rivals = self._rivals.setdefault(rule.rival(file.path)[0], [])
            rivals.append(file)
            if len(rivals) > 1:
                rivals.sort(key=self._merit, reverse=True)
                self.files[rivals[1].number].pop(rivals[1], None)
                if file is not rivals[0]:
                    self.files[number].pop(file, None)

    def _drop(self, file: File) -> None:
        self.files[file.number].pop(file, None)
        self.changed = True
        if rival := self.rules[file.number].rival:
            thing = rival(file.path)[0]
            rivals = self._rivals[thing]
            rivals.remove(file)
            if rivals:
                self.files[rivals[0].number][rivals[0]] = None
            else:
                del self._rivals[thing]

    def _merit(self, file: File) -> int:
        rival = self.rules[file.number].rival
        return rival(file.path)[1] if rival else 0

    def _forget(self, folder: Folder) -> None:
        del self.folders[folder.path]
        self.changed |= bool(self.gaps.pop(folder, None))
        for file in folder.files.values():
            self._drop(file)
        for inner in folder.folders.values():
            self._forget(inner)


def _stirred(folder: Folder, files: Iterable[File]) -> list[File]:
    """Those that may have changed. This is most of what a large tree costs, and a bare name is quickest to stat."""
    files = list(files)
    if len(files) < _WORTH_OPENING:
        return files
    try:
        inside = os.open(folder.path, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return files
    try:
        return [file for file in files if os.stat(file.name, dir_fd=inside).st_mtime != file.modified]
    except OSError:
        return files
    finally:
        os.close(inside)


def _database_written_at(path: str) -> float:
    """Its own file can lie still for days while the -wal file takes every write."""
    return max(modified_at(path), modified_at(path + "-wal"))
