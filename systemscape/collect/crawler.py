"""Bounded discovery: it walks the roots in slices, notices what changes, and keeps a selection of files."""

import os
import time
from collections.abc import Container, Iterator

from systemscape.collect.files import modified_at
from systemscape.collect.roots import Root, Scope, Survey, survey
from systemscape.collect.selection import FILE_LIMIT, Selection, select
from systemscape.collect.tree import Folder, Tree

SCAN_ENTRIES = 32_768
WATCH_SECONDS = 1.0  # how often the folders where a session is likely to appear are checked
SWEEP_SECONDS = 25.0  # how long one round of every other folder and unselected file takes
_HOT_SECONDS = 3 * 86_400
_HOT_FOLDERS = 256


class Crawler:
    """File ages are by the real clock, as mtimes are."""

    def __init__(self, scope: Scope, *, file_limit: int = FILE_LIMIT, since: float = 0) -> None:
        self.trees: list[Tree] = []
        self.survey = Survey([], [], 0)
        self.selection = Selection([], {})
        self.pinned: Container[str] = ()
        self.paused = False  # a scan has used up its entries, and the next one will go on from there
        self.scanned = False  # a first selection has been made
        self._scope = scope
        self.file_limit = file_limit
        self._since = since  # older logs are of no interest
        self._entries = 0
        self._watched: list[float] | None = None  # the mtimes of the survey's folders
        self._hot: list[tuple[Tree, Folder]] = []
        self._sweep: Iterator[None] = iter(())
        self._sweep_share = 0
        self._planned_folders = 0
        self._stirred = True  # there may be something to list or to select
        self._woken = False
        self._selected: set[str] = set()

    @property
    def busy(self) -> bool:
        return self._watched is None or (self._stirred and not self.paused and any(tree.busy for tree in self.trees))

    def watch(self, *, thorough: bool = False) -> None:
        """Look for changes where they are likely, and at a share of the rest. Call it every WATCH_SECONDS."""
        for _ in self._sweep_round() if thorough else ():
            pass
        self.paused, self._entries, self._stirred = False, 0, True
        if self._watched != (stamps := [modified_at(path) for path in self.survey.watched]):
            self._survey(stamps)
        for tree, folder in self._hot:
            tree.check(folder)
        for _ in range(self._sweep_share):
            if next(self._sweep, True):
                self._sweep = self._sweep_round()
                break

    def relist(self, path: str) -> None:
        """The file is not what it was: it may have been deleted or moved, so look at its folder now."""
        for tree in self.trees:
            if folder := tree.folders.get(os.path.dirname(path)):
                tree.queue(folder, time.time())
                tree.changed = self._stirred = True

    def poll(self, deadline: float) -> bool:
        """Go on listing, a step for each root in turn. True if there is a new selection."""
        if self._watched is None:
            self._survey([])
        elif not self._stirred:
            return False
        while not self.paused and (busy := [tree for tree in self.trees if tree.busy]):
            for tree in busy:
                self._entries += tree.step()
            self.paused = self._entries >= SCAN_ENTRIES and any(tree.busy for tree in busy)
            if time.monotonic() >= deadline:
                break
        if self.busy:
            return False
        self._stirred = False
        if self.scanned and not self._woken and not any(tree.changed for tree in self.trees):
            if self._planned_folders != sum(len(tree.folders) for tree in self.trees):
                self._plan()
            return False
        self._select()
        return True

    def _survey(self, stamps: list[float]) -> None:
        watched = self.survey.watched
        self.survey = survey(self._scope)
        # Stamps taken after a survey could hide a root that appeared during it, so new folders force another.
        self._watched = stamps if watched == self.survey.watched else []
        known: dict[Root, Tree] = {tree.root: tree for tree in self.trees}
        self.trees = [known.get(root) or Tree(root) for root in self.survey.tried if os.path.exists(root.path)]
        self._woken |= list(known.values()) != self.trees

    def _select(self) -> None:
        for tree in self.trees:
            tree.changed = False
        self._woken, self.scanned = False, True
        self.selection = select(self.trees, self.pinned, time.time(), self.file_limit, self._since)
        self._selected = {found.path for found in self.selection.files}
        self._plan()

    def _plan(self) -> None:
        """Decide which folders are checked at every watch, and how much of the sweep goes with them."""
        folders = [(tree, folder) for tree in self.trees for folder in tree.folders.values()]
        self._planned_folders = len(folders)
        recent = time.time() - _HOT_SECONDS
        # A session can start in any project, however old, and along the newest branch of a tree of dates.
        likely = [(tree, folder) for tree, folder in folders if folder.depth <= 2 or folder.newest > recent]
        likely.sort(key=lambda pair: (pair[1].depth > 1, -pair[1].newest))
        dated = [(tree, folder) for tree in self.trees for folder in _latest_dates(tree.top)]
        self._hot = list(dict.fromkeys(dated + likely[:_HOT_FOLDERS]))
        size = len(folders) + sum(len(folder.files) for _, folder in folders)
        self._sweep_share = int(size * WATCH_SECONDS / SWEEP_SECONDS) + 1

    def _sweep_round(self) -> Iterator[None]:
        """One pass over everything, a stat at a time. An append changes no folder, so only this finds it."""
        for tree in self.trees:
            for folder in list(tree.folders.values()):
                tree.check(folder)
                yield None
                for name, known in list(folder.files.items()):
                    path = f"{folder.path}/{name}"
                    modified = modified_at(path)
                    if modified != known and name in folder.files:
                        folder.files[name] = modified
                        folder.newest = max(folder.newest, modified)
                        self._woken |= path not in self._selected
                    yield None


def _latest_dates(folder: Folder) -> Iterator[Folder]:
    for inner in folder.folders.values() if folder.depth == 0 else ():
        while dates := [name for name in inner.folders if name.isdigit()]:
            inner = inner.folders[max(dates)]
            yield inner
