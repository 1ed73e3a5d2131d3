"""Plots on a grid. A district is an island of plots, and a plot is kept until it is given back."""

import math

import numpy as np
from numpy.typing import NDArray

PITCH = 2.3  # world units from one plot to the next; a tower is a little over one unit wide
FINE = 5  # parts of a plot, along a side; an island has a quay of one part all round
SHORE = PITCH * 0.92  # from the middle of a plot to the corner of its quay
GRID = 96  # plots a side: room for every tower that is drawn to be an island of its own
HOME_YAW = 0.56  # radians: the usual view, from which two faces of each tower show
Plot = tuple[int, int]

_X, _Z = np.indices((GRID, GRID), dtype=np.float32) - GRID // 2
_ACROSS = _X * math.cos(HOME_YAW) - _Z * math.sin(HOME_YAW)
_AWAY = _X * math.sin(HOME_YAW) + _Z * math.cos(HOME_YAW)
_BORDER = np.maximum(abs(_X), abs(_Z)) >= GRID // 2 - 1  # always water, so that a look-up can clip to it
# The plots around one that another island would rather not have: more behind and before it, where towers overlap.
_REACH = 5
_MIDDLE = (slice(GRID // 2 - _REACH, GRID // 2 + _REACH + 1),) * 2
_STRAIT = np.hypot(_ACROSS / 2.4, _AWAY / 4.2)[_MIDDLE] < 1
WIDE, TALL = 1.2, 0.42  # how much wider than deep the city grows, for each shape of pane


def position(plot: Plot) -> tuple[float, float]:
    return (plot[0] - GRID // 2) * PITCH, (plot[1] - GRID // 2) * PITCH


def _cheapest(cost: NDArray[np.float32]) -> Plot:
    return divmod(int(cost.argmin()), GRID)


def _off_mooring(count: int) -> NDArray[np.float32]:
    """How far each plot is from a mooring for islands of that size.

    Moorings are laid like bricks, so that from the usual view each island is seen between the two in front of it.
    """
    side = math.sqrt(max(count, 6))
    pitch, course = 1.9 + side * 1.3, 4 + side * 0.75
    row = np.rint(_AWAY / course)
    across = (_ACROSS / pitch + row / 2 + 0.5) % 1 - 0.5
    return np.asarray(np.maximum(np.hypot(across * pitch, _AWAY - row * course) - 0.7, 0), np.float32)


def _by_openness(plots: list[Plot]) -> list[Plot]:
    """The last are at the front and side by side, so that towers on the last few do not hide each other."""
    where = tuple(np.transpose(plots))
    across, cost, order = _ACROSS[where], _AWAY[where], []
    for _ in plots:
        order.append(best := int(cost.argmin()))
        cost += 5 * np.maximum(0.75 - abs(across - across[best]), 0)
        cost[best] = np.inf
    return [plots[index] for index in reversed(order)]


class Layout:
    def __init__(self, aspect: float = WIDE) -> None:
        self.aspect = aspect
        self.districts: dict[str, list[Plot]] = {}
        self.land = np.zeros((GRID, GRID), np.bool_)
        self.ground = np.zeros((GRID * FINE,) * 2, np.int8)  # how many plots, with their quays, cover each part
        self._astray = np.zeros((GRID, GRID), np.float32)  # from a mooring
        self._neighbours = np.zeros((GRID, GRID), np.int16)  # plots taken within one step
        self._straits = np.zeros((GRID + 2 * _REACH,) * 2, np.int16)  # and within a strait; with a margin

    def claim(self, district: str, count: int, beside: Plot | None = None) -> list[Plot]:
        """Free plots for a district, from the most hidden to the most open. Water always parts it from the others."""
        own = self.districts.setdefault(district, [])
        for plot in own:
            self._count(plot, -1)
        barred = (self._neighbours > 0) | self.land | _BORDER
        crowded = self._straits[_REACH:-_REACH, _REACH:-_REACH] > 0
        heart = beside or (own[0] if own else self._site(barred, crowded, count))
        # Off the middle of its plot, so that three make a row across the view, and six a block.
        x, z = abs(_X - _X[heart] - 0.2) * 0.72, abs(_Z - _Z[heart] + 0.08)
        cost = np.maximum(x, z) + 0.2 * (x + z) + crowded * np.float32(1.5)
        cost[barred] = np.inf
        plots = []
        for _ in range(count):
            plots.append(_cheapest(cost))
            cost[plots[-1]], self.land[plots[-1]] = np.inf, True
        own += plots
        for plot in own:
            self._count(plot, 1)
        return _by_openness(plots)

    def release(self, district: str, plot: Plot) -> None:
        self.districts[district].remove(plot)
        if not self.districts[district]:
            del self.districts[district]
        self.land[plot] = False
        self._count(plot, -1)

    def _count(self, plot: Plot, change: int) -> None:
        x, z = plot
        self._neighbours[x - 1 : x + 2, z - 1 : z + 2] += change
        self.ground[x * FINE - 1 : (x + 1) * FINE + 1, z * FINE - 1 : (z + 1) * FINE + 1] += change
        self._straits[x : x + len(_STRAIT), z : z + len(_STRAIT)] += _STRAIT * np.int16(change)

    def _site(self, barred: NDArray[np.bool_], crowded: NDArray[np.bool_], count: int) -> Plot:
        """The free mooring that leaves the city largest on the screen, or else the plot nearest to one."""
        if not self.land.any():
            self._astray = _off_mooring(count)
            return GRID // 2, GRID // 2
        spans = []
        for axis, room, margin in ((_ACROSS, self.aspect, 3), (_AWAY, 1.0, 6)):
            taken = axis[self.land]
            spans.append((np.maximum(axis, taken.max()) - np.minimum(axis, taken.min()) + margin) / room)
        cost = np.maximum(*spans) + 0.1 * (spans[0] + spans[1]) + 6 * self._astray
        cost += 0.03 * abs(_ACROSS) + 0.01 * _AWAY  # the first and largest island stays in the middle, at the back
        cost[crowded] += 1e3
        cost[barred] = np.inf
        return _cheapest(cost)
