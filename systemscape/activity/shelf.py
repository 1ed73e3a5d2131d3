"""The selected files, and whose turn it is to be read."""

import math
import os
import time
from collections import deque
from collections.abc import Collection

from systemscape.activity.source import Source
from systemscape.activity.store import Store
from systemscape.collect.crawler import WATCH_SECONDS, Crawler
from systemscape.model import Presence

TICK_SECONDS = 0.2  # how often an active file is checked; the rest are checked at every watch
_TURN_SECONDS = 0.004  # what one file may take while others wait
_ACTIVE_SECONDS = 600


class Shelf:
    def __init__(self, crawler: Crawler, store: Store) -> None:
        self.crawler = crawler
        self.sources: list[Source] = []  # sidecars, then logs, newest first
        self.loading = True
        self.living: Collection[Source] = ()  # those of sessions that are not over: pinned, and checked at every tick
        self._store = store
        self._active: list[Source] = []
        self._queue: deque[Source] = deque()
        self._queued: set[Source] = set()
        self._backfills: dict[Source, None] = {}
        self._next_tick = self._next_watch = 0.0

    @property
    def rest(self) -> float:
        if self._queue or self._backfills or self.crawler.busy:
            return 0
        return max(0, (self._next_tick if self._active else self._next_watch) - time.monotonic())

    def presences(self) -> dict[str, list[tuple[Presence, Source]]]:
        found: dict[str, list[tuple[Presence, Source]]] = {}
        for source in self.sources:
            if source.feed and source.feed.journal.presences:
                for id, presence in source.feed.journal.presences.items():
                    found.setdefault(id, []).append((presence, source))
        return found

    def poll(self, deadline: float, *, backfill: bool = True) -> bool:
        changed = False
        now = time.monotonic()
        if now >= self._next_tick and deadline < math.inf:
            self._next_tick = now + TICK_SECONDS
            if now >= self._next_watch - TICK_SECONDS / 2:
                changed = self.watch()
            else:
                self._enqueue(self._active)
        if self.crawler.poll(deadline):
            self._restock()
            changed = True
        while self._queue:
            changed |= self._take_turn(deadline)
            if time.monotonic() >= deadline:
                return changed
        if self.loading and self.crawler.scanned:
            self.loading, changed = False, True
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
        self.crawler.pinned = {source.path for source in self.living}
        self.crawler.watch(thorough=thorough)
        recent = time.time() - _ACTIVE_SECONDS
        self._active = [
            source
            for source in self.sources
            if source.modified > recent or source in self.living or (source.pattern and source.pattern.live)
        ]
        self._enqueue(self.sources)
        return any([source.poll_companions() for source in (self.sources if thorough else self._active)])  # noqa: C419

    def _enqueue(self, sources: list[Source]) -> None:
        """A file that has just changed goes ahead of the backlog."""
        due = [source for source in sources if source not in self._queued and not source.unchanged()]
        self._queue.extendleft(reversed(due))
        self._queued.update(due)

    def _take_turn(self, deadline: float) -> bool:
        source = self._queue.popleft()
        self._queued.discard(source)
        changed = source.poll(min(deadline, time.monotonic() + _TURN_SECONDS))
        if changed and not self.loading and source not in self._active:
            self._active.append(source)
        self._follow_up(source)
        return changed

    def _follow_up(self, source: Source) -> None:
        if source.displaced:
            self.crawler.relist(source.path)
        elif source.behind and source not in self._queued:
            self._queued.add(source)
            self._queue.append(source)
        if source.backfilling:
            self._backfills[source] = None
        else:
            self._backfills.pop(source, None)

    def _restock(self) -> None:
        """Match the new selection to the sources: by inode first, so that a renamed file is not read again."""
        located = []
        for found in self.crawler.selection.files:
            try:
                status = os.stat(found.path)
            except OSError:
                continue
            located.append((found, (status.st_dev, status.st_ino)))
        by_inode = {(source.identity, source.found.root.path): source for source in self.sources}
        same = [by_inode.pop((identity, found.root.path), None) for found, identity in located]
        by_path = {source.path: source for source in by_inode.values()}
        sources = []
        for (found, identity), source in zip(located, same, strict=True):
            if source is None or not source.fits(found):
                source = by_path.pop(found.path, None) or Source(found, self._store)
            source.settle(found, identity)
            sources.append(source)
        gone = set(self.sources) - set(sources)
        for source in gone:
            source.close()
            self._backfills.pop(source, None)
        self.sources = sources
        self._active = [source for source in self._active if source not in gone]
        self._queue = deque(source for source in sources if source.behind or source in self._queued)
        self._queued = set(self._queue)
