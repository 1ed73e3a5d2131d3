"""Having the terminal move rows that have only moved, so that a new line in a feed costs one line."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple, Self, TypeVar

Row = TypeVar("Row")
_LEAST_ROWS = 3  # fewer are as cheap to paint


class Scroll(NamedTuple):
    top: int
    bottom: int  # exclusive
    down: int  # rows; negative is up

    @classmethod
    def between(cls, old: Sequence[Hashable], new: Sequence[Hashable]) -> Self | None:
        """The one move that puts most rows in place. Each row is named by something equal for equal rows."""
        was = {name: row for row, name in enumerate(old)}
        moves = {row: row - was[name] for row, name in enumerate(new) if name != old[row] and name in was}
        steps = list(moves.values())
        down = max(dict.fromkeys(steps), key=steps.count, default=0)
        rows = [row for row, move in moves.items() if move == down]
        return cls(rows[0] - max(down, 0), rows[-1] + 1 - min(down, 0), down) if len(rows) >= _LEAST_ROWS else None

    def escape(self) -> bytes:
        """Inserts or deletes lines within margins, which every terminal since the VT102 can do."""
        first, action = self.top + 1, b"L" if self.down > 0 else b"M"
        return b"\x1b[%d;%dr\x1b[%dH\x1b[%d%b\x1b[r" % (first, self.bottom, first, abs(self.down), action)

    def apply(self, rows: list[Row], blank: Row) -> list[Row]:
        """What the terminal shows afterwards."""
        top, bottom, down = self
        opened = [blank] * abs(down)
        moved = opened + rows[top : bottom - down] if down > 0 else rows[top - down : bottom] + opened
        return rows[:top] + moved + rows[bottom:]
