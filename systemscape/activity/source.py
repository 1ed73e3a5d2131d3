"""One selected file, from its first look to its last: tail first, then backfill, and a new reading after each reset."""

import os
from collections import Counter
from contextlib import suppress

from systemscape import harnesses
from systemscape.activity.feeds import DatabaseFeed, DocumentFeed, Feed, LineFeed
from systemscape.activity.journal import Journal
from systemscape.activity.store import Store
from systemscape.collect.selection import Found
from systemscape.collect.tailer import COLD_BYTES, TAIL_BYTES, Changed, Reset, Tailer, first_lines
from systemscape.harnesses.manifest import Manifest, Pattern, Storage
from systemscape.harnesses.parser import DatabaseParser
from systemscape.model import Coverage, Event, Json, Session
from systemscape.model.records import decode
from systemscape.text import Gate

_SNIFFED_RECORDS = 20


class Unrecognised(Exception):
    """Its first records are in no known format."""


class Source:
    """`feed` is the reading on screen. `rebuild` is a fuller or newer one, which replaces it on catching up."""

    def __init__(self, found: Found, store: Store, *, tail_first: bool = True, window: int | None = COLD_BYTES) -> None:
        self.found = found
        self.path = found.path
        self.manifest: Manifest | None = found.rule.manifest
        self.pattern: Pattern | None = found.rule.pattern
        self.feed: Feed | None = None
        self.rebuild: Feed | None = None
        self.error = ""
        self.resets: Counter[Reset] = Counter()
        self.identity: tuple[int, int] | None = None
        self.displaced = False  # its path now names another file, or none: it may have been moved
        self.modified = found.modified
        self._store = store
        self._found_at = found.modified
        self._window = window
        self._tail_first = tail_first
        self._stale = False  # the feed describes a file that is no more
        self._stamp = (0, 0, 0)
        self._refused_at = -1.0  # the mtime at which it could not be recognised

    @property
    def journal(self) -> Journal | None:
        return self.feed.journal if self.feed else None

    @property
    def behind(self) -> bool:
        """Whether the reading on screen has yet to reach the end of the file."""
        if self.error or self.displaced:
            return False
        return self.feed is None or self._stale or self.feed.behind

    @property
    def echo(self) -> bool:
        return bool(self.pattern and self.pattern.parser.echo)

    @property
    def partial(self) -> bool:
        """Whether part of the file is left out of the reading on screen."""
        feed = self.feed
        return isinstance(feed, LineFeed) and bool(feed.tailer.gap_bytes or feed.tailer.buffer.skipped or feed.fault)

    @property
    def backfilling(self) -> bool:
        return bool(self.rebuild and not self.error and not self.displaced)

    def unchanged(self) -> bool:
        """The quick check that spares an idle file a whole poll."""
        try:
            status = os.stat(self.path)
        except OSError:
            return False
        stamp, self._stamp = self._stamp, (status.st_ctime_ns, status.st_size, status.st_ino)
        feed = self.feed
        return stamp == self._stamp and not self.error and feed is not None and feed.at_rest

    def poll(self, deadline: float) -> bool:
        """Follow the file. True if anything on screen may have changed."""
        return self._guarded(deadline, backfill=self._stale)

    def backfill(self, deadline: float) -> bool:
        return self._guarded(deadline, backfill=True)

    def finish(self) -> bool:
        return bool(self.feed and self.feed.finish() and self._touch())

    def poll_companions(self) -> bool:
        return bool(self.feed and self.feed.poll_companions() and self._touch())

    def fits(self, found: Found) -> bool:
        """Whether a file on its inode can be this log. A parser may have taken the session's id from the name."""
        before, now = os.path.basename(self.path), os.path.basename(found.path)
        return before.rstrip(".0123456789") == now.rstrip(".0123456789")

    def settle(self, found: Found, identity: tuple[int, int]) -> None:
        """Discovery has found it again, perhaps under another name."""
        if found.path != self.path:
            for feed in filter(None, (self.feed, self.rebuild)):
                feed.path = found.path
                feed.journal.move(found.path)
                if isinstance(feed, LineFeed):
                    feed.tailer.path = found.path
            self._touch()
        self.found, self.path, self.displaced = found, found.path, False
        if self.identity and identity != self.identity:
            self._reset(Reset.REPLACED)
        self.identity = identity

    def close(self) -> None:
        if self.feed:
            for ledger in self.feed.journal.ledgers.values():
                self._store.retire(ledger.id, ledger.latest)
        for feed in filter(None, (self.feed, self.rebuild)):
            feed.journal.close()

    def _guarded(self, deadline: float, *, backfill: bool) -> bool:
        error, self.error = self.error, ""
        try:
            return (self._catch_up(deadline) if backfill else self._follow(deadline)) or bool(error)
        except Changed as change:
            if change.reset is Reset.REPLACED and self.identity:
                self.displaced = True
            else:
                self._reset(change.reset)
        except FileNotFoundError:
            self.displaced = True
        except Unrecognised:
            self.error = "not in any known format"
        except OSError as failure:
            self.error = failure.strerror or str(failure)
        return self.error != error

    def _follow(self, deadline: float) -> bool:
        first = self.feed is None
        if self.feed is None:
            self.feed = self._open(TAIL_BYTES if self._tail_first else self._window)
            self.feed.journal.shown = True
        feed = self.feed
        before = feed.behind, feed.fault
        if not feed.poll(deadline) and not first and before == (feed.behind, feed.fault):
            return False
        self.modified = feed.journal.modified
        if self._tail_first and not feed.behind:
            self._tail_first = False
            if feed.tailer.gap_bytes if isinstance(feed, LineFeed) else feed.journal.omissions:
                self.rebuild = self._open(self._window)
        return self._touch()

    def _catch_up(self, deadline: float) -> bool:
        assert self.feed
        rebuild = self.rebuild = self.rebuild or self._open(self._window)
        rebuild.poll(deadline)
        if rebuild.behind:
            return False
        self.rebuild, self._stale = None, False
        if isinstance(rebuild, DocumentFeed) and rebuild.journal.malformed and not self.feed.journal.malformed:
            rebuild.journal.close()  # caught half-written: the last good version stands until the next change
            rebuild.journal = self.feed.journal
        else:
            rebuild.journal.succeed(self.feed.journal)
        self.feed, self.modified = rebuild, rebuild.journal.modified
        return self._touch()

    def _reset(self, reset: Reset) -> None:
        self.resets[reset] += 1
        if self.rebuild:
            self.rebuild.journal.close()
        self.rebuild, self._stale, self._tail_first = None, self.feed is not None, False

    def _touch(self) -> bool:
        ledgers = self.feed.journal.ledgers.values() if self.feed else ()
        for ledger in ledgers:
            if ledger.dirty or len(ledgers) == 1:
                ledger.dirty = False
                self._store.touched.add(ledger)
        return True

    def _open(self, window: int | None) -> Feed:
        if self.found.root.manifest is None:
            self._classify()
        manifest, pattern, root = self.manifest, self.pattern, self.found.root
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
            tailer = Tailer(self.path, window, numbered=window != TAIL_BYTES, mutable_head=pattern.mutable_head)
            feed = LineFeed(tailer, parser, journal)
        feed.poll_companions()
        return feed

    def _classify(self) -> None:
        """Under a root given by flag, a log's place is only a hint, and its content decides."""
        hint = self.found.rule.pattern
        if hint and (hint.sidecar or hint.storage is not Storage.LINES):
            return
        modified = os.stat(self.path).st_mtime
        if modified == self._refused_at or harnesses.is_auth(self.path):
            raise Unrecognised
        records: list[Json] = []
        for line in first_lines(self.path, _SNIFFED_RECORDS):
            with suppress(ValueError):
                records += [record] if type(record := decode(line)) is dict else []
        if name := harnesses.detect(records):
            manifest, pattern = of_format(name, Storage.LINES)
            if hint is None or hint.parser is not pattern.parser:
                self.manifest, self.pattern = manifest, pattern
        elif hint is None:
            self._refused_at = modified
            raise Unrecognised


def of_format(name: str, storage: Storage) -> tuple[Manifest, Pattern]:
    manifest, parser = harnesses.formats()[name]
    patterns = [pattern for pattern in manifest.patterns if pattern.parser.format == parser.format]
    return manifest, next((pattern for pattern in patterns if pattern.storage is storage), patterns[0])


def read_alone(
    path: str | os.PathLike[str], format: str, gate: Gate | None = None
) -> tuple[list[Session], list[Event], Coverage]:
    from systemscape.activity.alone import read_alone

    return read_alone(path, format, gate or Gate())
