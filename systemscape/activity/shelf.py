"""The selected files, and whose turn it is to be read."""

import heapq
import math
import os
import time
from collections.abc import Callable, Collection, Iterable
from operator import attrgetter
from typing import Any

from systemscape.activity.coverage import general_gaps
from systemscape.activity.source import Source
from systemscape.activity.store import Store
from systemscape.collect.crawler import WATCH_SECONDS, Crawler
from systemscape.collect.gaps import Gap
from systemscape.collect.selection import Pins, pin_limit
from systemscape.model import Presence

TICK_SECONDS = WATCH_SECONDS / 5  # how often an active file is checked; the rest are checked at every watch
_TURN_SECONDS = 0.004  # what one file may take while others wait
_LOADING_TOGETHER = 8  # at the start only so many files take turns, so that the newest are finished first
_ACTIVE_SECONDS = 600
_ACTIVE_LIMIT = 64
_DORMANT_SECONDS = 86_400
_DORMANT_WATCHES = 4  # a file unwritten for that long is checked at one watch in this many


def _best(count: int, sources: Collection[Source], merit: Callable[[Source], Any]) -> list[Source]:
    return list(sources) if len(sources) <= count else heapq.nlargest(count, sources, key=merit)


class Shelf:
    def __init__(self, crawler: Crawler, store: Store) -> None:
        self.crawler = crawler
        self.sources: list[Source] = []  # sidecars, then logs, newest first
        self.loading = True
        self.living: Collection[Source] = ()  # those of sessions that are not over: pinned, and checked at every tick
        self._store = store
        self._sidecars: list[Source] = []
        self._active: dict[Source, None] = {}
        self._queue: dict[Source, None] = {}
        self._backfills: dict[Source, None] = {}
        self._next_tick = self._next_watch = 0.0
        self._watches = 0

    @property
    def rest(self) -> float:
        if self._queue or self._backfills or self.crawler.busy:
            return 0
        return max(0, (self._next_tick if self._active else self._next_watch) - time.monotonic())

    def gaps(self) -> list[Gap]:
        return general_gaps(self._store, self.crawler)

    def presences(self) -> dict[str, list[tuple[Presence, Source]]]:
        found: dict[str, list[tuple[Presence, Source]]] = {}
        for source in self._sidecars:
            if source.feed:
                for id, presence in source.feed.journal.presences.items():
                    found.setdefault(id, []).append((presence, source))
        return found

    def poll(self, deadline: float, *, backfill: bool = True) -> bool:
        """With no deadline, it finishes the work in hand and looks for no more."""
        changed = False
        now = time.monotonic()
        if now >= self._next_tick and deadline < math.inf:
            self._next_tick = now + TICK_SECONDS
            if now >= self._next_watch - TICK_SECONDS / 2:
                changed = self.watch()
            else:
                self._enqueue(self._active)
        if self.crawler.poll(deadline):
            self._restock(tail_first=deadline < math.inf or not backfill)
            changed = True
        while self._queue:
            changed |= self._take_turn(deadline)
            if time.monotonic() >= deadline:
                return changed
        if self.loading and self.crawler.scanned:
            self._pin()  # a status file may name a log that was too old to be selected
            if not self.crawler.busy:
                self.loading, changed = False, True
                self._next_watch = self._next_tick  # only a watch learns which files are active
        while backfill and self._backfills:
            source = next(iter(self._backfills))
            changed |= source.backfill(deadline)
            self._follow_up(source)
            if time.monotonic() >= deadline:
                break
        return changed

    def watch(self, *, thorough: bool = False) -> bool:
        """Check every selected file, and look for new ones."""
        self._next_watch = time.monotonic() + WATCH_SECONDS
        self._watches += 1
        self._pin()
        self.crawler.watch(thorough=thorough)
        self._active = dict.fromkeys(self._liveliest())
        dormant = 0 if thorough or self._watches % _DORMANT_WATCHES == 0 else time.time() - _DORMANT_SECONDS
        self._enqueue([source for source in self.sources if source.modified >= dormant or source.shared])
        self._enqueue([source for source in self._active if source.modified < dormant])
        return sum(source.poll_companions() for source in (self.sources if thorough else self._active)) > 0

    def _pin(self) -> None:
        logs = _best(pin_limit(self.crawler.file_limit), self.living, attrgetter("midway", "modified"))
        self.crawler.pin(Pins({source.path for source in logs}, frozenset(self.presences())))

    def _liveliest(self) -> list[Source]:
        """The files that are checked at every tick."""
        lately = time.monotonic() - _ACTIVE_SECONDS
        logs = {*self.living, *(source for source in self._active if source.stirred_at > lately)}
        chosen = _best(_ACTIVE_LIMIT, logs, attrgetter("modified"))
        if self._sidecars:
            ids = {id for source in chosen if source.feed for id in source.feed.journal.ledgers}
            chosen += [source for source in self._sidecars if source.speaks_for(ids)][:_ACTIVE_LIMIT]
        return chosen

    def _enqueue(self, sources: Iterable[Source]) -> None:
        """A file that has just changed goes ahead of the backlog."""
        if due := [source for source in sources if source not in self._queue and source.due()]:
            self._queue = dict.fromkeys(due) | self._queue

    def _take_turn(self, deadline: float) -> bool:
        source = next(iter(self._queue))
        del self._queue[source]
        changed = source.poll(min(deadline, time.monotonic() + _TURN_SECONDS) if deadline < math.inf else deadline)
        if changed and not self.loading and source.modified > time.time() - _ACTIVE_SECONDS:
            source.stirred_at = time.monotonic()
            self._active[source] = None
        self._follow_up(source)
        return changed

    def _follow_up(self, source: Source) -> None:
        self._bequeath(source)
        if source.displaced:
            self.crawler.relist(source.path)
        elif source.behind and self.loading:
            waiting = list(self._queue)
            self._queue = dict.fromkeys([*waiting[:_LOADING_TOGETHER], source, *waiting[_LOADING_TOGETHER:]])
        elif source.behind:
            self._queue[source] = None
        if source.backfilling:
            self._backfills[source] = None
        else:
            self._backfills.pop(source, None)

    def _bequeath(self, source: Source) -> None:
        """A log may have been copied before it was emptied or deleted."""
        forsaken, source.forsaken = source.forsaken, {}
        for heir in self.sources if forsaken else ():
            if heir is not source and heir.inherit(forsaken):
                self._queue[heir] = None

    def _restock(self, *, tail_first: bool) -> None:
        """Match the new selection to the sources, so that a file is not read again even if it was renamed."""
        located = []
        for found in self.crawler.selection.files:
            try:
                status = os.stat(found.path)
            except OSError:
                continue
            located.append((found, (status.st_dev, status.st_ino)))
        spare = {(source.path, source.found.root.key): source for source in self.sources}
        matched: dict[str, Source] = {}
        for found, identity in located:  # where it was
            source = spare.get((found.path, found.root.key))
            if source and source.identity in (identity, None):
                matched[found.path] = spare.pop((found.path, found.root.key))
        by_inode = {source.identity: place for place, source in spare.items()}
        for found, identity in located:  # moved
            place = by_inode.get(identity)
            if found.path not in matched and place in spare and spare[place].may_move_to(found):
                matched[found.path] = spare.pop(place)
        self.sources = []
        for found, identity in located:  # replaced, or new
            source = matched.get(found.path) or spare.pop((found.path, found.root.key), None)
            source = source or Source(found, self._store, tail_first=tail_first)
            if source.settle(found, identity):
                self._queue[source] = None
            self.sources.append(source)
        for source in spare.values():
            source.close()
            self._bequeath(source)
            for group in (self._active, self._queue, self._backfills):
                group.pop(source, None)
        self.living = set(self.living).difference(spare.values())
        self._sidecars = [source for source in self.sources if source.found.sidecar]
