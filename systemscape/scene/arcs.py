"""An arc from a parent to each subagent at work. It is drawn in Braille dots, which are finer than pixels."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from systemscape.model import State
from systemscape.scene.cells import Look, Style
from systemscape.scene.paint import Points
from systemscape.scene.palette import ARC_COLOUR, WHITE, Ink
from systemscape.scene.raster import Still
from systemscape.scene.reduction import Planes, reduce

MOST_ARCS = 24
_BRAILLE = 0x2800
_DOTS = ((0x01, 0x08), (0x02, 0x10), (0x04, 0x20), (0x40, 0x80))  # the bit for each row and column of a cell


class Arc(NamedTuple):
    """The cells that it passes through, from the parent on."""

    rows: Points
    columns: Points
    dots: NDArray[np.uint32]


@lru_cache(maxsize=128)
def _leap(down: int, across: int) -> Arc:
    """From the cell (0, 0) to that one."""
    lift = abs(across) * 0.14 + abs(down) * 0.3 + 1
    way = np.linspace(0, 1, math.ceil(abs(across) * 3 + abs(down) * 4 + lift * 16))
    rows = np.floor((down * way - 4 * lift * way * (1 - way)) * 4 + 3.5).astype(int).tolist()
    columns = np.floor(across * (way * way * (3 - 2 * way) * 0.4 + way * 0.6) * 2 + 1).astype(int).tolist()
    cells: dict[tuple[int, int], int] = {}
    for row, column in zip(rows, columns, strict=True):
        cell = row // 4, column // 2
        cells[cell] = cells.get(cell, _BRAILLE) | _DOTS[row % 4][column % 2]
    places = np.array(list(cells), np.intp)
    return Arc(places[:, 0], places[:, 1], np.array(list(cells.values()), np.uint32))


def between(still: Still) -> list[Arc]:
    """Those of the nearest subagents, without the cells that are off the picture or under an emblem."""
    found: list[Arc] = []
    upper = still.pixels[::2]
    for child in reversed(still.placed.values()):
        parent = still.placed.get(child.tower.session.parent or "")
        if parent and (parent.lit or child.lit) and child.mood.state.rank <= State.QUIET.rank:
            rows, columns, dots = _leap((child.roof - parent.roof) // 2, child.column - parent.column)
            rows, columns = rows + (parent.roof // 2 - 1), columns + parent.column
            shown = (rows >= 0) & (rows < len(upper)) & (columns >= 0) & (columns < upper.shape[1])
            shown[shown] = upper[rows[shown], columns[shown]] < Ink.BEAM
            if shown.any() and len(found) < MOST_ARCS:
                found.append(Arc(rows[shown], columns[shown], dots[shown]))
    return found


def draw(planes: Planes, arcs: list[Arc], look: Look, t: float | None) -> None:
    """Given the time, a spark runs along each."""
    pink, white = reduce(np.array([ARC_COLOUR, WHITE], np.uint32), look.depth)
    for rows, columns, dots in arcs:
        planes[0, rows, columns] = ord("o") if look.ascii_only else dots
        planes[1, rows, columns] = pink
        planes[3, rows, columns] = Style.BOLD
        if t is not None:
            at = int(t / 2 % 1 * len(rows))
            planes[:2, rows[at], columns[at]] = ord("*" if look.ascii_only else "•"), white
