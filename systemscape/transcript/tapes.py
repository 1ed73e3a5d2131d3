"""A log as lines that can be read from any page, however it is stored. Nothing here knows what a line means."""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import accumulate
from typing import NamedTuple

from systemscape.collect.oversize import Shrinker
from systemscape.transcript.steps import Steps, complete

PAGE_BYTES = 128 << 10
WHOLE_LINE_BYTES = 32 << 20  # a longer line has its strings cut
OVERSIZE = b"(this line is too long to read)"
_STEP_PAGES = 16  # of one long line
_OPENING_PAGES = 16
_USUAL_LINE_BYTES = 8192
_SHAPES = b"x" * ord("\n") + b"\n" + b"x" * (255 - ord("\n"))

Line = tuple[int, bytes]  # its offset, and its bytes without the newline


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
    shortest = 16  # bytes; where a page's lines are shorter than this on average, those that are shorter are skipped

    def __init__(self, path: str) -> None:
        self.path = path
        self.size = 0
        self.problem = ""  # with the file as a whole
        self.cut: dict[int, tuple[bytes, int, bool]] = {}  # by offset, what `line` gave for those too long to keep
        self.flooded: int | None = None  # the offset of the first page whose short lines were skipped
        self._floods: dict[int, Stretch] = {}  # by offset, the pages that hold nothing else
        self._lineless: set[int] = set()  # pages that lie within one line

    @property
    def pages(self) -> int:
        return self.size // PAGE_BYTES + 1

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

    def _find_newline(self, start: int, size: int) -> int:
        near = self.read(start, min(size, _USUAL_LINE_BYTES)).find(b"\n")
        return near if near >= 0 else self.read(start, size).find(b"\n")

    def first_line(self, page: int) -> int | None:
        """The offset of the first line that starts in a page."""
        if page == 0:
            return 0 if self.size else None
        if page in self._lineless:
            return None
        before = page * PAGE_BYTES - 1
        start = before + self._find_newline(before, PAGE_BYTES) + 1
        if start == before and before + PAGE_BYTES < self.size:
            self._lineless.add(page)
        return start if before < start < self.size else None

    def nearest(self, pages: range) -> Steps[int | None]:
        """The offset of the first line in the first of these pages in which any starts."""
        looks = 0
        for page in pages:
            if page not in self._lineless:
                if (start := self.first_line(page)) is not None:
                    return start
                if not (looks := looks + 1) % _STEP_PAGES:
                    yield
        return None

    def opening(self) -> Iterator[Line]:
        """The first lines, shrunk, as far as they are quick to reach."""
        start = 0
        for _ in range(_OPENING_PAGES):
            lines, start, _, closed = self._within(start)
            yield from lines
            if not closed:
                reach = range(start // PAGE_BYTES + 1, (start + WHOLE_LINE_BYTES) // PAGE_BYTES + 2)
                if self.size - start > WHOLE_LINE_BYTES and complete(self.nearest(reach)) is None:
                    return
                raw, end, _ = complete(self.line(start, PAGE_BYTES))
                if raw.strip():
                    yield start, raw
                start = end
            if start >= self.size:
                return

    def page_bytes(self, start: int) -> Steps[bytes]:
        """The same as `lines`, unsplit."""
        raw = self.read(start, PAGE_BYTES - start % PAGE_BYTES)
        whole = raw.rfind(b"\n") + 1
        return raw if whole == len(raw) else raw[:whole] + (yield from self.line(start + whole))[0]

    def count_lines(self, start: int, end: int) -> int:
        return sum(self.read(at, min(PAGE_BYTES, end - at)).count(b"\n") for at in range(start, end, PAGE_BYTES))

    def lines(self, start: int, whole_bytes: int = WHOLE_LINE_BYTES) -> Steps[Stretch]:
        """The lines that start between this one and the end of its page."""
        if start in self._floods:
            return self._floods[start]
        lines, end, newlines, closed = self._within(start)
        flood = not lines and newlines >= PAGE_BYTES // self.shortest
        if not closed:
            last, after, closed = yield from self.line(end, whole_bytes)
            if last and not last.isspace() and not (flood and closed and len(last) < self.shortest):
                lines.append((end, last))
            end, newlines = after, newlines + closed
        stretch = Stretch(lines, end, newlines, closed)
        if flood and not lines and end < self.size:
            self._floods[start] = stretch
        return stretch

    def _within(self, start: int) -> Stretch:
        """The lines that also end in the page. It is not `closed` if another starts where it ends."""
        raw = self.read(start, PAGE_BYTES - start % PAGE_BYTES)
        if not raw:  # the file has shrunk
            return Stretch([], max(start, self.size), 0, True)
        whole, most = raw.rfind(b"\n") + 1, PAGE_BYTES // self.shortest
        pieces = raw.split(b"\n", most)[:-1]
        lines: Iterator[Line]
        if len(pieces) < most:
            starts = accumulate((len(piece) + 1 for piece in pieces), initial=start)
            lines, newlines = zip(starts, pieces, strict=False), len(pieces)
        else:
            lines, newlines = self._among_flood(start, raw[:whole]), raw.count(b"\n")
        kept = [line for line in lines if line[1] and not line[1].isspace()]
        return Stretch(kept, start + whole, newlines, whole == len(raw))

    def _among_flood(self, start: int, raw: bytes) -> Iterator[Line]:
        """The lines that are long enough to be records, of a page that has too many to look at each."""
        shape, end = raw.translate(_SHAPES), 0
        rest = bytearray(raw)
        while (at := shape.find(b"x" * self.shortest, end)) >= 0:
            end = shape.index(b"\n", at)
            rest[at:end] = b" " * (end - at)
            yield start + at, raw[at:end]
        if (self.flooded is None or start < self.flooded) and not rest.isspace():
            self.flooded = start

    def line(self, start: int, whole_bytes: int = WHOLE_LINE_BYTES) -> Steps[tuple[bytes, int, bool]]:
        """One line, the offset after it, and whether a newline closed it."""
        if (known := self.cut.get(start)) and (known[2] or known[1] == self.size):
            return known
        length = self._find_newline(start, PAGE_BYTES - start % PAGE_BYTES)
        onward = range(start // PAGE_BYTES + 1, self.pages)
        following = start + length + 1 if length >= 0 else (yield from self.nearest(onward))
        after = self.size if following is None else following
        closed = self.read(after - 1, 1) == b"\n"
        end = after - closed
        if end - start > whole_bytes:
            shrunk = yield from self._shrink(start, end)
            if end - start > WHOLE_LINE_BYTES:
                self.cut[start] = shrunk or OVERSIZE, after, closed
                return self.cut[start]
            if shrunk:
                return shrunk, after, closed
        return self.read(start, end - start), after, closed

    def _shrink(self, start: int, end: int) -> Steps[bytes | None]:
        shrinker = Shrinker()
        for number, at in enumerate(range(start, end, PAGE_BYTES), 1):
            shrinker.feed(self.read(at, min(PAGE_BYTES, end - at)))
            if shrinker.given_up:
                break
            if not number % _STEP_PAGES:
                yield
        return shrinker.finish()
