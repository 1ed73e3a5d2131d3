"""A log as bytes that can be read at any offset, however it is stored. Nothing here knows what a line means."""

import os
import sys
from array import array
from bisect import bisect_right
from collections.abc import Callable, Generator, Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import accumulate
from types import ModuleType
from typing import BinaryIO, NamedTuple

from systemscape.collect.files import Stamp, open_regular
from systemscape.collect.frames import Corrupt, Frames, is_zstd
from systemscape.collect.oversize import Shrinker

PAGE_BYTES = 128 << 10
WHOLE_LINE_BYTES = 32 << 20  # a longer line has its strings cut
UNPACKED_BYTES = 512 << 20
OVERSIZE = b"(this line is too long to read)"
SHORTEST_BYTES = 16  # where a page's lines are shorter than this on average, those that are shorter are skipped
_MOST_LINES = PAGE_BYTES // SHORTEST_BYTES
_SHAPES = b"x" * ord("\n") + b"\n" + b"x" * (255 - ord("\n"))
_CHECKPOINT_BYTES = 256
_FIRST_BYTES = 1 << 20  # of a tape that must be loaded: what is read at once

Line = tuple[int, bytes]  # its offset, and its bytes without the newline
Rows = Generator[
    tuple[int, bytes], None, str | None
]  # native offsets and records; it returns what went wrong, if anything


class Stretch(NamedTuple):
    lines: list[Line]  # but not the blank ones
    end: int
    newlines: int
    closed: bool  # it ends with a newline


class Change(Enum):
    NONE = auto()
    GROWN = auto()
    RESET = auto()  # what was read before may be gone, or different


class Tape:
    has_lines = True  # its lines are those of the file
    loading = False  # it cannot be read from the middle, and `load` has yet to reach its end

    def __init__(self, path: str) -> None:
        self.path = path
        self.size = 0
        self.problem = ""  # with the file as a whole
        self.cut: dict[int, tuple[bytes, int, bool]] = {}  # by offset, what `line` gave for those too long to keep
        self.flooded: int | None = None  # the offset of the first page whose short lines were skipped
        self._floods: dict[int, Stretch] = {}  # by offset, the pages that hold nothing else

    def read(self, offset: int, size: int) -> bytes:
        raise NotImplementedError

    def load(self) -> Iterator[None]:
        """Make more of it readable with each step."""
        return iter(())

    def load_to(self, size: int) -> None:
        steps = self.load()
        while self.loading and self.size < size:
            next(steps, None)

    def refresh(self) -> Change:
        return Change.NONE

    def close(self) -> None: ...

    def native(self, offset: int) -> int:
        """The offset that the line's events have."""
        return offset

    def locate(self, native: int) -> int:
        return min(native, self.size)

    def first_line(self, page: int) -> int | None:
        """The offset of the first line that starts in a page."""
        if page == 0:
            return 0 if self.size else None
        before = page * PAGE_BYTES - 1
        start = before + (self.read(before, 8192).find(b"\n") + 1 or self.read(before, PAGE_BYTES).find(b"\n") + 1)
        return start if before < start < self.size else None

    def page_bytes(self, start: int) -> bytes:
        """The same as `lines`, unsplit."""
        raw = self.read(start, PAGE_BYTES - start % PAGE_BYTES)
        return raw if raw.endswith(b"\n") else raw + self.line(start + len(raw))[0]

    def count_lines(self, start: int, end: int) -> int:
        return sum(self.read(at, min(PAGE_BYTES, end - at)).count(b"\n") for at in range(start, end, PAGE_BYTES))

    def lines(self, start: int, whole_bytes: int = WHOLE_LINE_BYTES) -> Stretch:
        """The lines that start between this one and the end of its page."""
        if start in self._floods:
            return self._floods[start]
        raw = self.read(start, PAGE_BYTES - start % PAGE_BYTES)
        whole = raw.rfind(b"\n") + 1
        pieces = raw.split(b"\n", _MOST_LINES)[:-1]
        if len(pieces) < _MOST_LINES:
            starts = accumulate((len(piece) + 1 for piece in pieces), initial=start)
            lines, newlines = list(zip(starts, pieces, strict=False)), len(pieces)
        else:
            lines, newlines = list(self._among_flood(start, raw[:whole])), raw.count(b"\n")
        end, closed = start + whole, True
        if whole < len(raw):
            last, end, closed = self.line(start + whole, whole_bytes)
            lines.append((start + whole, last))
            newlines += closed
        elif not raw:  # the file has shrunk
            end = max(end, self.size)
        stretch = Stretch([line for line in lines if line[1] and not line[1].isspace()], end, newlines, closed)
        if newlines > _MOST_LINES and end < self.size and sum(len(line) for _, line in lines) < SHORTEST_BYTES:
            stretch = self._floods[start] = stretch._replace(lines=[])
        return stretch

    def _among_flood(self, start: int, raw: bytes) -> Iterator[Line]:
        """The lines that are long enough to be records, of a page that has too many to look at each."""
        shape, end = raw.translate(_SHAPES), 0
        rest = bytearray(raw)
        while (at := shape.find(b"x" * SHORTEST_BYTES, end)) >= 0:
            end = shape.index(b"\n", at)
            rest[at:end] = b" " * (end - at)
            yield start + at, raw[at:end]
        if not rest.isspace():
            self.flooded = start if self.flooded is None else min(start, self.flooded)

    def line(self, start: int, whole_bytes: int = WHOLE_LINE_BYTES) -> tuple[bytes, int, bool]:
        """One line, the offset after it, and whether a newline closed it."""
        if (known := self.cut.get(start)) and (known[2] or known[1] == self.size):
            return known
        end, newline, step = start, -1, 4096
        while newline < 0 and (piece := self.read(end, step)):
            newline = piece.find(b"\n")
            end += len(piece) if newline < 0 else newline
            step = min(4 * step, PAGE_BYTES)
        closed = newline >= 0
        if end - start > whole_bytes:
            shrinker = Shrinker()
            for at in range(start, end, PAGE_BYTES):
                shrinker.feed(self.read(at, min(PAGE_BYTES, end - at)))
            shrunk = shrinker.finish()
            if end - start > WHOLE_LINE_BYTES:
                self.cut[start] = shrunk or OVERSIZE, end + closed, closed
                return self.cut[start]
            if shrunk:
                return shrunk, end + closed, closed
        return self.read(start, end - start), end + closed, closed


class _Followed(Tape):
    """A tape over an open file, which may grow, shrink or be replaced."""

    def __init__(self, path: str, file: BinaryIO) -> None:
        super().__init__(path)
        self._file = file
        self._stamp = Stamp.of(os.fstat(file.fileno()))
        self._checkpoint = self._last_bytes()

    def _last_bytes(self) -> bytes:
        size = min(self._stamp.size, _CHECKPOINT_BYTES)
        return os.pread(self._file.fileno(), size, self._stamp.size - size)

    def _grow(self) -> None:
        raise NotImplementedError

    def refresh(self) -> Change:
        try:
            stamp = Stamp.of(os.stat(self.path))
        except OSError:
            stamp = Stamp.of(os.fstat(self._file.fileno()))  # it was moved or deleted, and is still open here
        if stamp == self._stamp:
            return Change.NONE
        appended = stamp.identity == self._stamp.identity and stamp.size > self._stamp.size
        if not appended or self._last_bytes() != self._checkpoint:
            return Change.RESET
        self._stamp = stamp
        self._checkpoint = self._last_bytes()
        self._grow()
        return Change.GROWN

    def close(self) -> None:
        self._file.close()


class PlainTape(_Followed):
    def __init__(self, path: str, file: BinaryIO) -> None:
        super().__init__(path, file)
        self._grow()

    def _grow(self) -> None:
        self.size = self._stamp.size

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), max(0, min(size, self.size - offset)), offset)


def _zstd() -> ModuleType:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


class _Pack:
    """Bytes kept in memory, each page compressed by itself, for a log that cannot be read from the middle."""

    def __init__(self) -> None:
        self.size = 0
        self._pages: list[bytes] = []
        self._last = bytearray()
        self._page = lru_cache(maxsize=4)(lambda number: _zstd().decompress(self._pages[number]))

    def append(self, piece: bytes) -> None:
        self.size += len(piece)
        self._last += piece
        while len(self._last) >= PAGE_BYTES:
            self._pages.append(_zstd().compress(self._last[:PAGE_BYTES], 1))
            del self._last[:PAGE_BYTES]

    def read(self, offset: int, size: int) -> bytes:
        numbers = range(offset // PAGE_BYTES, min((offset + size - 1) // PAGE_BYTES, len(self._pages)) + 1)
        pages = b"".join(self._page(number) if number < len(self._pages) else self._last for number in numbers)
        return pages[offset % PAGE_BYTES :][: max(0, size)]


class ZstdTape(_Followed):
    def __init__(self, path: str, file: BinaryIO) -> None:
        super().__init__(path, file)
        self._pack = _Pack()
        self._frames: Frames | None = Frames()
        self._grow()

    def _grow(self) -> None:
        self.loading = self._frames is not None
        self.load_to(self.size + _FIRST_BYTES)

    def load(self) -> Iterator[None]:
        try:
            while self.loading and self._frames and (piece := self._frames.read(self._file)):
                if self.size + len(piece) > UNPACKED_BYTES:
                    raise Corrupt(f"it unpacks to more than {UNPACKED_BYTES >> 20} MiB")
                self._pack.append(piece)
                self.size = self._pack.size
                yield
            if self.loading and self._frames:
                self.problem = "the last zstd frame is unfinished" * self._frames.torn
        except Corrupt as error:
            self.problem, self._frames = f"{error}; the rest is not read", None
        self.loading = False

    def read(self, offset: int, size: int) -> bytes:
        return self._pack.read(offset, min(size, self.size - offset))


class RowTape(Tape):
    """Records that were never lines: the rows of a database, or the items of a document."""

    has_lines = False

    def __init__(self, path: str, rows: Rows, changed: Callable[[], bool]) -> None:
        super().__init__(path)
        self._rows, self._changed = rows, changed
        self._pack = _Pack()
        self._offsets, self._natives = array("q"), array("q")
        self.loading = True
        self.load_to(_FIRST_BYTES)

    def load(self) -> Iterator[None]:
        while self.loading:
            try:
                native, row = next(self._rows)
            except StopIteration as end:
                self.loading, self.problem = False, end.value or ""
                return
            self._offsets.append(self.size)
            self._natives.append(native)
            self._pack.append(row + b"\n")
            self.size = self._pack.size
            yield

    def close(self) -> None:
        self._rows.close()

    def read(self, offset: int, size: int) -> bytes:
        return self._pack.read(offset, size)

    def refresh(self) -> Change:
        return Change.RESET if self._changed() else Change.NONE

    def native(self, offset: int) -> int:
        return self._natives[bisect_right(self._offsets, offset) - 1]

    def locate(self, native: int) -> int:
        return self._offsets[self._natives.index(native)] if native in self._natives else self.size


def open_tape(path: str, *, follow: bool = True) -> Tape:
    """Raises OSError."""
    file = open_regular(path, follow=follow)
    return (ZstdTape if is_zstd(file.read(4)) else PlainTape)(path, file)
