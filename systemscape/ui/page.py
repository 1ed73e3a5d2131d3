"""A screen of text alone. Few of its runs change at a time, so retyping those beats diffing every cell."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from systemscape.text import cut, is_narrow
from systemscape.ui.compose import Pen, Run, graphemes, printable
from systemscape.ui.encode import RESET_PEN, pen_escape
from systemscape.ui.memo import Memo
from systemscape.ui.scroll import Scroll

_ERASE_REST = b"\x1b[K"
_BLANK_PEN = pen_escape(Pen())

Spans = tuple[tuple[Hashable, str], ...]  # of a row: display attributes and texts
Piece = tuple[int, int, bytes, bytes]  # a run in its place: first column, end column, pen, text


@dataclass(frozen=True, slots=True, eq=False)
class _Row:
    pieces: tuple[Piece, ...] = ()  # without the blank ones at its end


_BLANK_ROW = _Row()


class Page:
    """What a terminal shows, from when it was cleared."""

    def __init__(self, pen_of: Callable[[Hashable], Pen], columns: int, ascii_only: bool) -> None:
        self._pen_of = pen_of
        self._columns = columns
        self._ascii_only = ascii_only
        self._piece_of = lru_cache(1024)(self._piece)
        self._rows_of = Memo(self._row)
        self._decoded: dict[tuple[Run, ...], Spans] = {}
        self._shown: list[_Row] = []

    def read(self, content: Iterable[Sequence[Run]]) -> list[Spans]:
        """A canvas's rows. One that the last canvas had is the same object, which is how a scroll is found."""
        known, rows = self._decoded, list(map(tuple, content))
        self._decoded = {
            runs: known.get(runs) or tuple([(attribute, data.decode(errors="replace")) for attribute, _, data in runs])
            for runs in rows
        }
        return [self._decoded[runs] for runs in rows]

    def turn(self, lines: Sequence[Spans]) -> bytes:
        """What makes the terminal show these instead, from any cursor position. It finds and leaves the pen reset."""
        rows = self._rows_of(lines)
        shown, self._shown = self._shown or [_BLANK_ROW] * len(rows), rows
        parts: list[bytes] = []
        if scroll := Scroll.between(shown, rows):
            shown = scroll.apply(shown, _BLANK_ROW)
            parts.append(scroll.escape())
        for number, (old, new) in enumerate(zip(shown, rows, strict=True), 1):
            if old is not new:
                parts += _retype(number, old.pieces, new.pieces)
        return b"".join(parts)

    def _row(self, spans: Spans) -> _Row:
        pieces, column = [], 0
        for attribute, text in spans:
            piece = self._piece_of(attribute, text, column)
            if piece[1] > column:
                pieces.append(piece)
                column = piece[1]
        while pieces and _is_blank(pieces[-1]):
            pieces.pop()
        return _Row(tuple(pieces))

    def _piece(self, attribute: Hashable, text: str, start: int) -> Piece:
        pen, ascii_only = pen_escape(self._pen_of(attribute)), self._ascii_only
        text = cut(printable(text, ascii_only), self._columns - start, "~" if ascii_only else "…")
        if is_narrow(text):
            return start, start + len(text), pen, text.encode()
        typed, column = [], start
        for grapheme, cells in graphemes(text):
            column += cells
            # Terminals disagree on the widths of the rest.
            typed.append(grapheme if is_narrow(grapheme) else f"{grapheme}\x1b[{column + 1}G")
        return start, column, pen, "".join(typed).encode()


def _is_blank(piece: Piece) -> bool:
    return piece[2] == _BLANK_PEN and not piece[3].strip(b" ")


def _retype(number: int, old: Sequence[Piece], new: Sequence[Piece]) -> list[bytes]:
    parts: list[bytes] = []
    kept, inked, cursor, held = set(old), old[-1][1] if old else 0, -1, _BLANK_PEN
    end = new[-1][1] if new else 0
    for piece in (*new, (end, inked, _BLANK_PEN, _ERASE_REST)) if end < inked else new:
        start, stop, pen, text = piece
        if piece in kept or (start >= inked and _is_blank(piece)):
            continue
        if start != cursor:
            parts.append(b"\x1b[%d;%dH" % (number, start + 1) if cursor < 0 else b"\x1b[%dG" % (start + 1))
        if pen != held:
            parts.append(pen)
        parts.append(text)
        cursor, held = stop, pen
    return parts if held == _BLANK_PEN else [*parts, RESET_PEN]
