"""Splitting a stream of bytes into numbered lines. A line that has no end yet waits."""

from collections.abc import Iterator
from io import BytesIO
from typing import NamedTuple

from systemscape.collect.oversize import LINE_BYTES, Shrinker


class Lines(NamedTuple):
    """Neighbouring lines. Each has its newline, but for one that comes alone, joined from pieces."""

    lines: list[bytes]
    offset: int  # of the first
    number: int | None  # of the first, from 1; None after bytes that were passed over uncounted


class LineBuffer:
    def __init__(self) -> None:
        self.offset = 0  # of the next byte to be fed
        self.number: int | None = 1  # of the line in progress
        self.partial = b""
        self.shrunk = 0
        self.skipped = 0
        self._start = 0  # the offset of the line in progress
        self._shrinker: Shrinker | None = None
        self._adrift = False  # inside a line that was passed over or given up

    @property
    def unended(self) -> bytes:
        """The line in progress, shrunk if it is huge."""
        return (self._shrinker.finish() or b"") if self._shrinker else self.partial

    def feed(self, piece: bytes) -> Iterator[Lines]:
        """Take a piece of at most LINE_BYTES, and yield the lines that it completes."""
        self.offset += len(piece)
        rest = BytesIO(piece).readlines()  # several times as fast as `split`
        if piece.endswith(b"\n") and not (self.partial or self._shrinker or self._adrift):  # as most appends are
            whole = Lines(rest, self._start, self.number)
            self._start, self.number = self.offset, self.number and self.number + len(rest)
            yield whole
            return
        if not piece or piece.endswith(b"\n"):
            rest.append(b"")  # the last is always the line in progress
        first = rest.pop(0).removesuffix(b"\n")
        if self._shrinker:
            self._shrinker.feed(first)
        elif not self._adrift:
            self.partial += first
            if len(self.partial) > LINE_BYTES:
                self._shrinker = Shrinker()
                self._shrinker.feed(self.partial)
                self.partial = b""
        if self._shrinker and self._shrinker.given_up:
            self.skipped += 1
            self._shrinker, self._adrift = None, True
        if not rest:
            return
        ended = Lines(self._end_line(), self._start, self.number)
        self.partial = rest.pop()
        self._start = self.offset - len(self.partial)
        following = Lines(rest, self.offset - len(piece) + len(first) + 1, self.number and self.number + 1)
        self.number = self.number and self.number + 1 + len(rest)
        yield ended
        yield following

    def take_partial(self) -> Lines:
        """Treat the line in progress as whole. Whatever else arrives before its newline is a line of its own."""
        lines = Lines(self._end_line(), self._start, self.number)
        self.partial, self._start = b"", self.offset
        return lines

    def pass_over(self, size: int, newlines: int | None) -> None:
        """Leave out that many bytes, the line in progress, and the rest of the line that they end in."""
        self.offset += size
        self.number = None if newlines is None else self.number and self.number + newlines
        self.partial, self._shrinker, self._adrift = b"", None, True

    def _end_line(self) -> list[bytes]:
        lines = [] if self._adrift else [self.unended]
        self.shrunk += self._shrinker is not None
        self._shrinker, self._adrift = None, False
        return lines
