"""Carrying a file's records to its parser, for each kind of storage."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from systemscape.activity.journal import Journal
from systemscape.collect.database import Database, Unreadable
from systemscape.collect.files import Stamp, is_settled, modified_at, read_companion, read_whole
from systemscape.collect.gaps import Gap, Weight
from systemscape.collect.lines import Lines
from systemscape.collect.oversize import LINE_BYTES, SHRUNK_BYTES
from systemscape.collect.tailer import BLANK, Changed, Reset, Tailer
from systemscape.collect.windows import COLD_BYTES
from systemscape.harnesses.parser import SHAPE_ERRORS, DatabaseParser, Parser, UnknownSchema
from systemscape.model import Json
from systemscape.model.records import decode
from systemscape.text import plural

_FLOOD_LINES = 4_096  # so many in one piece are probably all blank, which one look settles
_VIEW_MORE = "`systemscape view` shows more of it"


class Feed:
    """One reading of one file."""

    def __init__(self, path: str, parser: Parser, journal: Journal) -> None:
        self.path = path
        self.parser = parser
        self.journal = journal
        self.behind = True
        self.identity: tuple[int, int] | None = None  # the device and inode of the file, once it has been opened
        self.abridged = False  # a wider window would show more
        self.partial = False  # its totals leave something out
        self.skipped = 0  # lines
        self._fault: Gap | None = None
        self._companions = dict.fromkeys(parser.companions(), 0.0)

    def poll(self, deadline: float) -> bool:
        """True if the parser was given anything. Raises Changed or OSError."""
        raise NotImplementedError

    def restless(self) -> bool:
        """Whether a poll may find something although the file itself is as it was."""
        raise NotImplementedError

    def has_reached(self, other: "Feed") -> bool:
        """Whether it has got as far as another reading of the same file."""
        return False

    def gaps(self, *, final: bool) -> Iterator[Gap]:
        """Unless it is `final`, more reading is under way, and only what that cannot mend is told."""
        journal, path = self.journal, self.path
        if self._fault:
            yield self._fault
        yield from (Gap(Weight.LIMIT, path, omission) for omission in journal.omissions)
        if journal.malformed:
            why = f"{plural(journal.malformed, 'malformed line')} (first at {journal.first_malformed})"
            yield Gap(Weight.REMARK, path, why, "`systemscape view`, then e, lists them")
        if journal.bad_times:
            why = "some times are far in the past or the future, and the nearest sound one is used instead"
            yield Gap(Weight.REMARK, path, why)

    def finish(self) -> bool:
        """Nothing more is going to be written: take whatever was waiting."""
        return False

    def poll_companions(self) -> bool:
        fed = False
        for path, known in self._companions.items():
            if (modified := modified_at(path)) != known:
                # One caught half-written is tried again when the rest arrives.
                self._companions[path] = modified
                with suppress(OSError, *SHAPE_ERRORS):
                    self.parser.feed_companion(path, read_companion(path))
                    fed = True
        return fed

    def _feed(self, record: Any, offset: int) -> None:
        self.journal.offset = offset
        try:
            if type(record) is not dict:
                raise TypeError
            self.parser.feed(record, offset)
        except SHAPE_ERRORS:
            self.journal.reject("a record of the wrong shape")


class LineFeed(Feed):
    def __init__(self, tailer: Tailer, parser: Parser, journal: Journal) -> None:
        super().__init__(tailer.path, parser, journal)
        self.tailer = tailer
        self._tried = 0  # how far the file went when its unended line was last looked at

    def poll(self, deadline: float) -> bool:
        tailer, fed = self.tailer, False
        for lines in tailer.poll(deadline):
            self._mind_gap()
            fed |= self._take(lines)
        self._mind_gap()
        assert tailer.stamp
        self.behind, self.identity, self.skipped = tailer.behind, tailer.identity, tailer.buffer.skipped
        self.partial = bool(self.abridged or self.skipped or tailer.fault)
        self._fault = Gap(Weight.FAULT, self.path, tailer.fault) if tailer.fault else None
        # A last line that is a whole record, but has had no newline for a while, is taken as it is.
        return (is_settled(tailer.stamp.modified) and self.finish()) or fed

    def restless(self) -> bool:
        buffer = self.tailer.buffer
        return self.behind or (self._tried != buffer.offset and bool(buffer.unended))

    def has_reached(self, other: Feed) -> bool:
        return isinstance(other, LineFeed) and self.tailer.buffer.offset >= other.tailer.buffer.offset

    def gaps(self, *, final: bool) -> Iterator[Gap]:
        tailer, path = self.tailer, self.path
        yield from super().gaps(final=final)
        if tailer.gap_bytes and final:
            why = f"a first read takes the head and the last {COLD_BYTES >> 20} MiB"
            yield Gap(Weight.LIMIT, path, f"{max(1, tailer.gap_bytes >> 20):,} MiB not read: {why}", _VIEW_MORE)
        if tailer.buffer.shrunk:
            why = f"{plural(tailer.buffer.shrunk, 'line')} over {LINE_BYTES >> 20} MiB read with long strings cut"
            yield Gap(Weight.LIMIT, path, why, _VIEW_MORE)
        if self.skipped:
            why = f"{plural(self.skipped, 'line')} skipped: over {SHRUNK_BYTES >> 20} MiB even with strings cut"
            yield Gap(Weight.LIMIT, path, why)
        if final and not tailer.fault and tailer.unfinished:
            yield Gap(Weight.REMARK, path, "its last record is unfinished")

    def finish(self) -> bool:
        buffer = self.tailer.buffer
        if self.behind or self._tried == buffer.offset:
            return False
        self._tried, line = buffer.offset, buffer.unended
        if not line.rstrip().endswith(b"}"):
            return False
        try:
            decode(line)
        except ValueError:
            return False
        return self._take(buffer.take_partial())

    def move(self, path: str) -> None:
        self.path = self.tailer.path = path
        self.journal.move(path)

    def _mind_gap(self) -> None:
        if self.tailer.gap_bytes and not self.abridged:
            self.abridged = True
            self.journal.mind_gap()

    def _take(self, batch: Lines) -> bool:
        journal, feed = self.journal, self.parser.feed
        lines, offset, number = batch
        if self.tailer.stamp:
            journal.modified = self.tailer.stamp.modified
        if len(lines) > _FLOOD_LINES and not b"".join(lines).strip(BLANK):
            return False
        for line in lines:  # the hottest loop in the program, so `_feed` is written out
            journal.offset, journal.line = offset, number
            if line[-2:] == b"}\n" or line.rstrip(BLANK)[-1:] == b"}":  # which spares junk two slow tries at parsing
                record = None
                try:
                    record = decode(line)
                    feed(record, offset)
                except SHAPE_ERRORS:
                    journal.reject("not JSON" if record is None else "a record of the wrong shape")
            elif line.strip(BLANK):
                journal.reject("not a JSON object")
            offset += len(line)
            number = number and number + 1
        return bool(lines)


class DocumentFeed(Feed):
    """A document is read whole, once. A new version needs a new feed, which gives way if it is half-written."""

    _stamp: Stamp | None = None
    _digest: int | None = None  # of a version so new that the next could have the same size and times
    _outdated = False

    def restless(self) -> bool:
        return self._digest is not None

    def gaps(self, *, final: bool) -> Iterator[Gap]:
        yield from super().gaps(final=final)
        if self._outdated and not self.restless():
            yield Gap(Weight.REMARK, self.path, "its latest version is malformed, so the one before is shown")

    def fall_back_on(self, journal: Journal) -> None:
        """It was caught half-written: the last good version stands until the next change."""
        self.journal.close()
        self.journal, self._outdated = journal, True

    def poll(self, deadline: float) -> bool:
        stamp = Stamp.of(os.stat(self.path))
        if self._stamp:
            if stamp != self._stamp:
                raise Changed(Reset.REWRITTEN)
            if self._digest is not None and is_settled(stamp.modified):
                if hash(read_whole(self.path, COLD_BYTES)) != self._digest:
                    raise Changed(Reset.REWRITTEN)
                self._digest = None
            return False
        content = read_whole(self.path, COLD_BYTES)
        self._stamp, self.identity, self.behind = stamp, stamp.identity, False
        self._digest = None if is_settled(stamp.modified) else hash(content)
        self.journal.modified, self.journal.line = stamp.modified, 1
        try:
            document = decode(content)
        except ValueError:
            self.journal.reject("not JSON")
        else:
            self._feed(document, 0)
        return True


class DatabaseFeed(Feed):
    parser: DatabaseParser

    def __init__(self, path: str, parser: DatabaseParser, journal: Journal) -> None:
        super().__init__(path, parser, journal)
        self._database = Database(path, parser.tables)
        self.identity = Stamp.of(os.stat(path)).identity
        self._pass: Iterator[tuple[int, Json]] | None = None
        self._due = False  # a change was seen, or a pass failed

    def restless(self) -> bool:
        try:
            self._due |= self._database.changed()
        except OSError:
            return True
        return self._due

    def poll(self, deadline: float) -> bool:
        database, fed = self._database, False
        if self._pass is None:
            if not database.changed() and not self._due:
                return False
            if Stamp.of(os.stat(self.path)).identity != self.identity:
                raise Changed(Reset.REPLACED)
            self.journal.modified = database.modified
            self._pass = self.parser.changes(database.query)
        self._fault, self._due = None, False
        try:
            for offset, record in self._pass:
                self._feed(record, offset)
                fed = True
                if time.monotonic() >= deadline:
                    self.behind = True
                    return True
            if database.omitted:
                self.journal.omitted(database.omitted)
        except Unreadable as error:
            self._fault, self._due = Gap(Weight.FAULT, self.path, str(error)), True
        except (UnknownSchema, *SHAPE_ERRORS) as error:
            self._fault = Gap(
                Weight.FAULT, self.path, f"unknown database schema ({error})", "a newer systemscape may read it"
            )
        finally:
            database.release()
        self._pass, self.behind, self.abridged = None, False, bool(self.journal.omissions)
        return fed
