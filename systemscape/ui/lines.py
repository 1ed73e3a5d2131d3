"""Lines of styled spans, and a widget that shows a screenful of them for next to nothing."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import partial

import urwid

from systemscape.text import cut, width
from systemscape.ui.compose import Run
from systemscape.ui.memo import Memo

Span = tuple[str | None, str]  # a role of the theme, and clean text
Line = tuple[Span, ...]

GAP: Span = (None, "  ")


def line_width(line: Line) -> int:
    return sum(width(text) for _, text in line)


def clip(line: Line, cells: int, padding: str | None = None) -> Line:
    """Exactly `cells` wide."""
    kept: list[Span] = []
    for role, text in line:
        size = width(text)
        if size > cells:
            kept.append((role, text := cut(text, cells)))
            cells -= width(text)
            break
        kept.append((role, text))
        cells -= size
    return (*kept, (padding, " " * cells)) if cells else tuple(kept)


def join(parts: Sequence[Line], between: Span = GAP) -> Line:
    return tuple(span for part in parts if part for span in (between, *part))[1:]


def faded(line: Line) -> Line:
    return (("rule", "".join(text for _, text in line)),)


def spread(left: Line, right: Line, cells: int) -> Line | None:
    """One at each edge, or None if both do not fit."""
    room = cells - line_width(left) - line_width(right)
    return (*left, (None, " " * room), *right) if room >= (2 if left and right else 0) else None


def _runs(columns: int, line: Line) -> list[Run]:
    return [(role, None, text.encode()) for role, text in clip(line, columns) if text]


class _SheetCanvas(urwid.Canvas):
    def __init__(self, rows: list[list[Run]], columns: int) -> None:
        super().__init__()
        self._rows = rows
        self._columns = columns

    def cols(self) -> int:
        return self._columns

    def rows(self) -> int:
        return len(self._rows)

    def content(
        self,
        trim_left: int = 0,
        trim_top: int = 0,
        cols: int = 0,
        rows: int = 0,
        attr: Mapping[Hashable, Hashable] | None = None,
    ) -> Iterator[list[Run]]:
        wanted = self._rows[trim_top : trim_top + rows if rows else None]
        if not trim_left and cols in (0, self._columns) and not attr:
            return iter(wanted)
        texts = [b"".join(data for _, _, data in row) for row in wanted]
        roles = [[(role, len(data)) for role, _, data in row] for row in wanted]
        return urwid.TextCanvas(texts, roles, maxcol=self._columns, check_width=False).content(
            trim_left, 0, cols, 0, attr
        )


class Sheet(urwid.Widget):
    """A box of ready-made lines. A Table of the same text takes some 17 ms to render, and this a hundredth of that."""

    _sizing = frozenset([urwid.Sizing.BOX])

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self._columns = 0
        self._runs_of = Memo(partial(_runs, 0))

    def show(self, lines: list[Line]) -> bool:
        """Returns whether they differ from those shown."""
        if lines == self.lines:
            return False
        self.lines = lines
        self._invalidate()
        return True

    def screenful(self, rows: int) -> list[Line]:
        return self.lines[:rows] + [()] * (rows - len(self.lines))

    def render(self, size: tuple[int, int], focus: bool = False) -> urwid.Canvas:  # type: ignore[override]
        columns, rows = size
        if columns != self._columns:
            self._columns, self._runs_of = columns, Memo(partial(_runs, columns))
        return _SheetCanvas(self._runs_of(self.screenful(rows)), columns)
