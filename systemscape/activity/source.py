"""One selected file, from its first look to its last: tail first, then backfill, and a new reading after each reset."""

import math
import os
from collections import Counter
from collections.abc import Container, Mapping

from systemscape.activity.feeds import DatabaseFeed, DocumentFeed, Feed, LineFeed
from systemscape.activity.journal import Journal
from systemscape.activity.ledger import Ledger
from systemscape.activity.sniffing import Unplaced, sniff
from systemscape.activity.store import Store
from systemscape.collect.gaps import Gap
from systemscape.collect.selection import Found
from systemscape.collect.tailer import Changed, Reset, Tailer
from systemscape.collect.windows import COLD_BYTES, TAIL_BYTES
from systemscape.harnesses.manifest import Manifest, Storage
from systemscape.harnesses.parser import DatabaseParser


class Source:
    """`feed` is the reading on screen. `rebuild` is a fuller or newer one, which replaces it on catching up."""

    def __init__(self, found: Found, store: Store, *, tail_first: bool = True, window: int | None = COLD_BYTES) -> None:
        self.found = found
        self.path = found.path
        self.modified = found.modified
        self.feed: Feed | None = None
        self.gaps: list[Gap] = []
        self.pending = True  # not yet read to the end
        self.resets: Counter[Reset] = Counter()
        self.displaced = False  # its path now names another file, or none: it may have been moved
        self.forsaken: dict[str, float] = {}  # sessions whose events it may have let go, and when each began
        self.stirred_at = -math.inf  # when it was last seen to change, by the monotonic clock
        self.shared = found.rule.database and not found.sidecar  # a new session can start in it
        self._rule = found.rule
        self._store = store
        self._found_at = found.modified
        self._window = window
        self._tail_first = tail_first
        self._rebuild: Feed | None = None
        self._stale = False  # the feed has stopped, and waits for the rebuild
        self._overtaken = False  # the feed describes a file that is no more
        self._stopped: Unplaced | OSError | None = None  # why the last try failed
        self._stamp = (0.0, 0, 0)
        self._still = False  # a poll can find nothing unless the file changes

    @property
    def manifest(self) -> Manifest | None:
        return self._rule.manifest

    @property
    def journal(self) -> Journal | None:
        return self.feed.journal if self.feed else None

    @property
    def identity(self) -> tuple[int, int] | None:
        """The device and inode of the file that is being read."""
        feed = self._rebuild if self._stale else self.feed
        return feed.identity if feed else None

    @property
    def behind(self) -> bool:
        """Whether the reading on screen has yet to reach the end of the file."""
        return not self._stopped and not self.displaced and (self.feed is None or self._stale or self.feed.behind)

    @property
    def backfilling(self) -> bool:
        return not self._stopped and not self.displaced and self._rebuild is not None

    @property
    def echo(self) -> bool:
        return bool(self._rule.pattern and self._rule.pattern.parser.echo)

    @property
    def partial(self) -> bool:
        """Whether part of the file is left out of the reading on screen."""
        return bool(self.feed and self.feed.partial)

    @property
    def midway(self) -> bool:
        """Whether a session in it has a call or a question open."""
        ledgers = self.feed.journal.ledgers.values() if self.feed else ()
        return any(ledger.turn.calls or ledger.turn.waits for ledger in ledgers)

    def speaks_for(self, sessions: Container[str]) -> bool:
        """Whether it is a live sidecar of one of them, by what it says or by its name."""
        if not (self.feed and self._rule.pattern and self._rule.pattern.live):
            return False
        names = self.feed.journal.presences or [self.path.rpartition("/")[2].partition(".")[0]]
        return any(name in sessions for name in names)

    def due(self) -> bool:
        """The quick check that spares an idle file a whole poll. After a yes, it has to be polled."""
        try:
            status = os.stat(self.path)
        except OSError:
            return True
        before, self._stamp = self._stamp, (status.st_ctime, status.st_size, status.st_ino)
        if before != self._stamp or self._still:
            return before != self._stamp
        return isinstance(self._stopped, OSError) if self._stopped or not self.feed else self.feed.restless()

    def poll(self, deadline: float) -> bool:
        """Follow the file. True if anything on screen may have changed."""
        return self._attempt(deadline, rebuild=self._stale)

    def backfill(self, deadline: float) -> bool:
        return self._attempt(deadline, rebuild=True)

    def finish(self) -> bool:
        return self._account(bool(self.feed and self.feed.finish()))

    def poll_companions(self) -> bool:
        return bool(self.feed and self.feed.poll_companions()) and self._account(True)

    def may_move_to(self, found: Found) -> bool:
        """Whether a file on its inode can be this log. A parser may have taken the session's id from the name."""
        before, now = (os.path.basename(path).rstrip(".0123456789") for path in (self.path, found.path))
        if os.path.dirname(found.path) != os.path.dirname(self.path) and os.path.exists(self.path):
            return False  # it was replaced where it is, and another session's log of that name took the freed inode
        return isinstance(self.feed, LineFeed) and before == now and found.root.key == self.found.root.key

    def settle(self, found: Found, identity: tuple[int, int]) -> bool:
        """Discovery has found it, perhaps under another name. True if it has to be polled."""
        moved, displaced = found.path != self.path, self.displaced
        self.found, self.path, self.displaced = found, found.path, False
        if moved:
            for feed in (self.feed, self._rebuild):
                if isinstance(feed, LineFeed):
                    feed.move(found.path)
            self._account(True)
        if self.identity not in (identity, None):
            self._reset(Reset.REPLACED)
        return moved or displaced or self.behind

    def inherit(self, forsaken: Mapping[str, float]) -> bool:
        """If it is a copy of one of those sessions, whose events counted only in the original, start it again."""
        ledgers = self.feed.journal.ledgers if self.feed else {}
        if all(ledgers[id].first != forsaken[id] for id in forsaken.keys() & ledgers.keys()):
            return False
        self._restart()
        return True

    def close(self) -> None:
        if self.feed:
            self._forsake(self.feed, {})
        for feed in filter(None, (self.feed, self._rebuild)):
            feed.journal.close()

    def _attempt(self, deadline: float, *, rebuild: bool) -> bool:
        self._stopped, fed = None, False
        try:
            fed = self._catch_up(deadline) if rebuild else self._follow(deadline)
        except Changed as change:
            if change.reset is Reset.REPLACED and self.identity:
                self.displaced = True
            else:
                self._reset(change.reset)
        except (FileNotFoundError, NotADirectoryError):
            self.displaced = True
        except (Unplaced, OSError) as failure:
            self._stopped = failure.with_traceback(None)
        return self._account(fed)

    def _follow(self, deadline: float) -> bool:
        if self.feed is None:
            self.feed = self._open(TAIL_BYTES if self._tail_first else self._window)
            self.feed.journal.shown = True
        fed = self.feed.poll(deadline)
        if self._tail_first and not self.feed.behind:
            self._tail_first = False
            if self.feed.abridged:
                # Finding where a window starts takes a pass over a compressed file, and this one has no need.
                tailer = self.feed.tailer if isinstance(self.feed, LineFeed) else None
                small = tailer and not tailer.fault and tailer.buffer.offset <= (self._window or 0)
                self._rebuild = self._open(None if small else self._window)
        return fed

    def _catch_up(self, deadline: float) -> bool:
        assert self.feed
        rebuild = self._rebuild = self._rebuild or self._open(self._window)
        rebuild.poll(deadline)
        # A backfill that ran on ahead, unseen, would take new records for old ones.
        if rebuild.behind and (self._stale or not rebuild.has_reached(self.feed)):
            return False
        self._rebuild, self._stale = None, False
        if isinstance(rebuild, DocumentFeed) and rebuild.journal.malformed and not self.feed.journal.malformed:
            rebuild.fall_back_on(self.feed.journal)
        else:
            rebuild.journal.succeed(self.feed.journal)
            if self._overtaken:
                self._forsake(self.feed, rebuild.journal.ledgers)
        self.feed, self._overtaken = rebuild, False
        return True

    def _forsake(self, feed: Feed, successors: Mapping[str, Ledger]) -> None:
        """If the events that go with it turn up again, here or in a copy, they are no news."""
        for id, ledger in feed.journal.ledgers.items():
            if ledger.latest and not (id in successors and ledger.events.keys() <= successors[id].events.keys()):
                self._store.retire(ledger.id, ledger.latest)
                self.forsaken[id] = ledger.first

    def _reset(self, reset: Reset) -> None:
        self.resets[reset] += 1
        self._overtaken = self.feed is not None
        self._restart()

    def _restart(self) -> None:
        if self._rebuild:
            self._rebuild.journal.close()
        self._rebuild, self._stale, self._tail_first = None, self.feed is not None, False

    def _account(self, fed: bool) -> bool:
        """Pass on what has changed. True if anything has."""
        feed, stopped, before = self.feed, self._stopped, (self.gaps, self.pending)
        self.pending = self.behind or self.backfilling
        gap = Gap.of_error(self.path, stopped) if isinstance(stopped, OSError) else stopped and stopped.gap
        self.gaps = [*([gap] if gap else ()), *(feed.gaps(final=not self.pending) if feed else ())]
        self._still = bool(feed and not stopped and not isinstance(feed, DatabaseFeed) and not feed.restless())
        changed = fed or before != (self.gaps, self.pending)
        if feed and changed:
            self.modified = feed.journal.modified
            ledgers = feed.journal.ledgers.values()
            self.shared |= len(ledgers) > 1
            for ledger in ledgers:
                if ledger.dirty or len(ledgers) == 1:
                    ledger.dirty = False
                    self._store.touched.add(ledger)
        return changed

    def _open(self, window: int | None) -> Feed:
        root = self.found.root
        if root.manifest is None:
            self._rule = sniff(self.path, self.found.rule)
        manifest, pattern = self._rule.manifest, self._rule.pattern
        assert manifest and pattern
        agent = f"{manifest.name}:{self._store.gate.name(root.profile)}" if root.profile else manifest.name
        journal = Journal(self._store, self, manifest.name, agent, self.path, self._found_at)
        parser = pattern.parser(self.path, journal)
        feed: Feed
        if isinstance(parser, DatabaseParser):
            parser.tails_only = window == TAIL_BYTES
            feed = DatabaseFeed(self.path, parser, journal)
        elif pattern.storage is Storage.DOCUMENT:
            feed = DocumentFeed(self.path, parser, journal)
        else:
            tailer = Tailer(self.path, window, mutable_head=pattern.mutable_head, identity=self.identity)
            feed = LineFeed(tailer, parser, journal)
        feed.poll_companions()
        return feed
