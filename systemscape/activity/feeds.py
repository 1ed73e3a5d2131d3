"""Carrying a file's records to its parser, for each kind of storage."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from systemscape.activity.journal import Journal
from systemscape.collect.database import Database, Unreadable
from systemscape.collect.files import Stamp, modified_at, read_whole
from systemscape.collect.lines import Lines
from systemscape.collect.tailer import COLD_BYTES, Changed, Reset, Tailer
from systemscape.harnesses.parser import SHAPE_ERRORS, DatabaseParser, Parser, UnknownSchema
from systemscape.model import Json
from systemscape.model.records import decode

_COMPANION_BYTES = 1 << 20
_UNENDED_SECONDS = 2  # after this long, a last line that is a whole record but has no newline is taken as it is


class Feed:
    """One reading of one file."""

    def __init__(self, path: str, parser: Parser, journal: Journal) -> None:
        self.path = path
        self.parser = parser
        self.journal = journal
        self.behind = True
        self.at_rest = False  # nothing can happen until the file itself changes
        self.fault = ""
        self._companions = dict.fromkeys(parser.companions(), 0.0)

    def poll(self, deadline: float) -> bool:
        """True if the parser was given anything. Raises Changed or OSError."""
        raise NotImplementedError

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
                    self.parser.feed_companion(path, read_whole(path, _COMPANION_BYTES))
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
        self._past_gap = False
        self._tried = 0  # how far the file went when its unended line last failed to parse

    def poll(self, deadline: float) -> bool:
        tailer, fed = self.tailer, False
        for lines in tailer.poll(deadline):
            if tailer.gap_bytes and not self._past_gap:
                self._past_gap = True
                self.journal.mind_gap()
            fed |= self._take(lines)
        self.behind, self.fault = tailer.behind, tailer.fault
        if tailer.buffer.partial and tailer.stamp and time.time() - tailer.stamp.modified > _UNENDED_SECONDS:
            fed |= self.finish()
        self.at_rest = not self.behind and (
            not tailer.buffer.partial.endswith((b"}", b"\r")) or self._tried == tailer.buffer.offset
        )
        return fed

    def finish(self) -> bool:
        buffer = self.tailer.buffer
        if self.behind or self._tried == buffer.offset or not buffer.partial.rstrip().endswith(b"}"):
            return False
        self._tried = buffer.offset
        try:
            decode(buffer.partial)
        except ValueError:
            return False
        return self._take(buffer.take_partial())

    def _take(self, batch: Lines) -> bool:
        journal, feed = self.journal, self.parser.feed
        lines, offset, number = batch
        if self.tailer.stamp:
            journal.modified = self.tailer.stamp.modified
        for line in lines:  # the hottest loop in the program, so `_feed` is written out
            if len(line) > 3 or line.strip(b" \t\r\xef\xbb\xbf"):
                journal.offset, journal.line = offset, number
                record = None
                try:
                    record = decode(line)
                    if type(record) is not dict:
                        raise TypeError
                    feed(record, offset)
                except SHAPE_ERRORS:
                    if line.strip():
                        journal.reject("not JSON" if record is None else "a record of the wrong shape")
            offset += len(line) + 1
            number = number and number + 1
        return bool(lines)


class DocumentFeed(Feed):
    """A document is read whole, once. A new version needs a new feed, which gives way if it is half-written."""

    _stamp: Stamp | None = None

    def poll(self, deadline: float) -> bool:
        stamp = Stamp.of(os.stat(self.path))
        if self._stamp:
            if stamp != self._stamp:
                raise Changed(Reset.REWRITTEN)
            return False
        content = read_whole(self.path, COLD_BYTES)
        self._stamp, self.behind, self.at_rest = stamp, False, True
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
        self._inode = os.stat(path).st_ino
        self._pass: Iterator[tuple[int, Json]] | None = None
        self._retry = False

    def poll(self, deadline: float) -> bool:
        database, fed = self._database, False
        if self._pass is None:
            if not database.changed() and not self._retry:
                return False
            if os.stat(self.path).st_ino != self._inode:
                raise Changed(Reset.REPLACED)
            self.journal.modified = database.modified
            self._pass = self.parser.changes(database.query)
        self.fault, self._retry = "", False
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
            self.fault, self._retry = str(error), True
        except (UnknownSchema, *SHAPE_ERRORS) as error:
            self.fault = f"unknown database schema ({error})"
        finally:
            database.release()
        self._pass, self.behind = None, False
        return fed
