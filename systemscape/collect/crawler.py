"""Bounded discovery: it walks the roots in slices, notices what changes, and keeps a selection of files."""

import heapq
import math
import os
import time
from collections.abc import Iterator

from systemscape.collect.gaps import Gap, Weight
from systemscape.collect.roots import PROFILE_LIMIT, Scope, Scout, Survey, survey
from systemscape.collect.selection import FILE_LIMIT, SIDECAR_LIMIT, Pins, Selection, select
from systemscape.collect.tree import Folder, Tree
from systemscape.text import plural

SCAN_ENTRIES = 32_768
# How often the folders where a session is likely to appear are checked. Active files are checked five times as often,
# which is as seldom as it can be for a new line to show within 250 ms.
WATCH_SECONDS = 1.19
SWEEP_WATCHES = 23  # how many watches one round of every other folder and file is spread over
_SWEEP_STEP = 128  # stats between looks at the clock
_NURSERY_LIMIT = 512
_RECENT_LIMIT = 32
_RECENT_SECONDS = 3_600


class Crawler:
    """File ages are by the real clock, as mtimes are. `since` is for a single scan: see Tree."""

    def __init__(self, scope: Scope, *, file_limit: int = FILE_LIMIT, since: float = 0) -> None:
        self.file_limit = file_limit
        self.trees: list[Tree] = []
        self.survey = Survey([], Scout())
        self.selection = Selection([], {})
        self.scanned = False  # a first selection has been made
        self._scope = scope
        self._since = since
        self._pins = Pins()
        self._selected: set[str] = set()
        self._entries = 0  # that this scan has listed
        self._paused = False  # a scan has used up its entries, and the next one will go on from there
        self._stirred = True  # there may be something to list or to select
        self._survey_due = True
        self._selection_due = True
        self._hot: list[tuple[Tree, Folder]] = []
        self._folder_count = 0  # when the hot ones were chosen
        self._sweep: Iterator[int] = iter(())
        self._sweep_share = 0
        self._sweep_owed: float = 0
        self._watched_at = time.monotonic()

    @property
    def busy(self) -> bool:
        return self._stirred

    def gaps(self) -> Iterator[Gap]:
        """The limits that discovery as a whole has met. Each tree keeps its own."""
        if self._paused:
            why = f"more is left to search: a scan looks at {SCAN_ENTRIES:,} entries, newest folders first"
            yield Gap(Weight.LIMIT, "", why, "the screens and --follow go on from there")
        if profiles := self.survey.omitted_profiles:
            why = f"{plural(profiles, 'older profile')} not searched: only the newest {PROFILE_LIMIT} are"
            yield Gap(Weight.LIMIT, "", why, "name one with --root")
        if omitted := sum(self.selection.omitted.values()):
            why = f"{plural(omitted, 'older file')} not read: only {self.file_limit} are followed"
            yield Gap(Weight.LIMIT, "", why, "`systemscape view` opens any of them")
        if sidecars := self.selection.omitted_sidecars:
            why = f"{plural(sidecars, 'older status or index file')} not read: only {SIDECAR_LIMIT} are followed"
            yield Gap(Weight.LIMIT, "", why)

    def pin(self, pins: Pins) -> None:
        if self.selection.omitted and not pins.sessions <= self._pins.sessions:
            self._selection_due = self._stirred = True
        self._pins = pins

    def watch(self, *, thorough: bool = False) -> None:
        """Look for changes where they are likely, and at a share of the rest. Call it every WATCH_SECONDS."""
        if not self.scanned:
            return
        self._stirred = True
        self._survey_due |= self.survey.scout.outdated()
        self._check_hot()
        if thorough:
            self._sweep, self._sweep_owed = self._sweep_round(), math.inf
        # A late watch makes up for it, so that a round takes as long however it is paced.
        before, self._watched_at = self._watched_at, time.monotonic()
        self._sweep_owed += self._sweep_share * min(max(1, (self._watched_at - before) / WATCH_SECONDS), 2)
        if self._entries >= SCAN_ENTRIES:
            self._entries = 0

    def relist(self, path: str) -> None:
        """The file is not what it was. It may have been deleted or moved, so look where it was and may be now."""
        for tree in self.trees:
            if folder := tree.folders.get(os.path.dirname(path)):
                tree.check(folder, force=True)
        if not self._selection_due:
            self._check_hot()
        self._selection_due = self._stirred = True

    def poll(self, deadline: float) -> bool:
        """Go on looking, a step for each root in turn. True if there is a new selection."""
        if not self._stirred or not self._pay_sweep(deadline):
            return False
        if self._survey_due:
            self._take_survey()
            if time.monotonic() >= deadline:
                return False
        while self._entries < SCAN_ENTRIES and (busy := [tree for tree in self.trees if tree.busy]):
            self._entries += sum(tree.step() for tree in busy)
            if time.monotonic() >= deadline:
                return False
        was_paused, self._paused = self._paused, any(tree.busy for tree in self.trees)
        self._stirred = False
        if not self._paused:
            self._entries = 0
        due = self._selection_due or self._paused != was_paused or any(tree.changed for tree in self.trees)
        if due:
            self._select()
        if due or self._folder_count != sum(len(tree.folders) for tree in self.trees):
            self._plan()
        return due

    def _take_survey(self) -> None:
        before, self.survey, self._survey_due = self.survey, survey(self._scope), False
        known = {tree.root.key: tree for tree in self.trees}
        self.trees = [known.get(root.key) or Tree(root, self._since) for root in self.survey.tried if root.may_exist()]
        self._selection_due |= (
            list(known.values()) != self.trees or before.omitted_profiles != self.survey.omitted_profiles
        )

    def _select(self) -> None:
        for tree in self.trees:
            tree.changed = False
        self._selection_due, self.scanned = False, True
        self.selection = select(self.trees, self._pins, time.time(), self.file_limit)
        self._selected = {found.path for found in self.selection.files}

    def _plan(self) -> None:
        """Decide which folders are checked at every watch, and how much of the sweep goes with them."""
        lately = time.time() - _RECENT_SECONDS
        nurseries: list[tuple[Tree, Folder]] = []
        recent: list[tuple[Tree, Folder]] = []
        for tree in self.trees:
            nurseries += [(tree, folder) for folder in _nurseries(tree)]
            recent += [(tree, folder) for folder in tree.folders.values() if folder.newest > lately]
        hot = heapq.nlargest(_NURSERY_LIMIT, nurseries, key=lambda pair: (not pair[1].wild, pair[1].newest))
        hot += heapq.nlargest(_RECENT_LIMIT, recent, key=lambda pair: pair[1].newest)
        self._hot = list(dict.fromkeys(hot))
        self._folder_count = sum(len(tree.folders) for tree in self.trees)
        file_count = sum(len(files) for tree in self.trees for files in tree.files)
        self._sweep_share = (self._folder_count + file_count) // SWEEP_WATCHES + 1

    def _check_hot(self) -> None:
        for tree, folder in self._hot:
            tree.check(folder)
        # A living session's subagents appear in a folder named after its log.
        stems = {path.removesuffix(".jsonl") for path in self._pins.paths}
        for tree in self.trees:
            own = [tree.folders[stem] for stem in stems if stem in tree.folders]
            for folder in own:
                tree.check(folder)
                own += folder.folders.values() if len(own) < _NURSERY_LIMIT else ()

    def _pay_sweep(self, deadline: float) -> bool:
        """False if the deadline came first."""
        while self._sweep_owed > 0:
            if stats := next(self._sweep, 0):
                self._sweep_owed -= stats
            else:
                self._sweep = self._sweep_round()
                self._sweep_owed = 0 if self._sweep_owed == math.inf or not self.trees else self._sweep_owed
                self._survey_due = True  # a mount, or the target of a link, comes and goes with no folder changed
            if time.monotonic() >= deadline:
                return False
        return True

    def _sweep_round(self) -> Iterator[int]:
        """One pass over everything, counting its stats. An append changes no folder, so only this finds it."""
        for tree in self.trees:
            folders = list(tree.folders.values())
            for start in range(0, len(folders), _SWEEP_STEP):
                for folder in (batch := folders[start : start + _SWEEP_STEP]):
                    tree.check(folder)
                yield len(batch)
            for rule, group in zip(tree.rules, tree.files, strict=True):
                files = list(group)
                for start in range(0, len(files), _SWEEP_STEP):
                    for file in tree.refresh(some := files[start : start + _SWEEP_STEP], rule):
                        self._selection_due |= file.path not in self._selected
                    yield len(some)


def _nurseries(tree: Tree) -> Iterator[Folder]:
    """Where a new session can appear: the fixed folders, each project however old, and the latest date."""
    sessions = {number for number, rule in enumerate(tree.rules) if not rule.sidecar and not rule.child}
    folders = [tree.top]
    for folder in folders:
        yield folder
        latest = max(filter(str.isdigit, folder.folders), default=None)
        folders += [
            inner
            for name, inner in folder.folders.items()
            if not inner.wild or name == latest or (len(inner.wild) == 1 and not sessions.isdisjoint(inner.fork.open))
        ]
