"""Plots on a grid. A district is an island of plots, and a plot is kept until it is given back."""

import math

import numpy as np
from numpy.typing import NDArray

PITCH = 2.6  # world units from one plot to the next; a tower is about one unit wide
GRID = 96  # plots a side: room for every tower that is drawn to be an island of its own
HOME_YAW = 0.56  # radians: the usual view, from which two faces of each tower show
Plot = tuple[int, int]

_X, _Z = np.indices((GRID, GRID), dtype=np.float32) - GRID // 2
_ACROSS = _X * math.cos(HOME_YAW) - _Z * math.sin(HOME_YAW)
_AWAY = _X * math.sin(HOME_YAW) + _Z * math.cos(HOME_YAW)
_FROM_CENTRE = _ACROSS**2 + (1.2 * _AWAY) ** 2  # the city grows wider than deep, as a screen is
_BORDER = np.maximum(abs(_X), abs(_Z)) >= GRID // 2 - 1  # always water, so that a look-up can clip to it


def position(plot: Plot) -> tuple[float, float]:
    return (plot[0] - GRID // 2) * PITCH, (plot[1] - GRID // 2) * PITCH


def _around(plot: Plot, reach: int) -> tuple[slice, slice]:
    return slice(max(plot[0] - reach, 0), plot[0] + reach + 1), slice(max(plot[1] - reach, 0), plot[1] + reach + 1)


def _cheapest(cost: NDArray[np.float32]) -> Plot:
    return divmod(int(cost.argmin()), GRID)


class Layout:
    def __init__(self) -> None:
        self.districts: dict[str, list[Plot]] = {}
        self.land = np.zeros((GRID, GRID), np.uint8)  # 0 for water, else which of two pavings
        self._neighbours = np.zeros((GRID, GRID), np.int16)  # plots taken within one step

    def claim(self, district: str, count: int, beside: Plot | None = None) -> list[Plot]:
        """Free plots for a district, from back to front. Water always parts it from the others."""
        own = self.districts.setdefault(district, [])
        foreign = self._neighbours.copy()
        for plot in own:
            foreign[_around(plot, 1)] -= 1
        barred = (foreign > 0) | (self.land > 0) | _BORDER
        heart = beside or (own[0] if own else self._site(barred, count))
        cost = (_ACROSS - _ACROSS[heart]) ** 2 + (1.15 * (_AWAY - _AWAY[heart])) ** 2 + _FROM_CENTRE * 0.002
        cost[barred] = np.inf
        plots = []
        for _ in range(count):
            plot = _cheapest(cost)
            cost[plot] = np.inf
            self.land[plot] = 1 + sum(plot) % 2
            self._neighbours[_around(plot, 1)] += 1
            plots.append(plot)
        own += plots
        return sorted(plots, key=lambda plot: -_AWAY[plot])

    def release(self, district: str, plot: Plot) -> None:
        self.districts[district].remove(plot)
        if not self.districts[district]:
            del self.districts[district]
        self.land[plot] = 0
        self._neighbours[_around(plot, 1)] -= 1

    @staticmethod
    def _site(barred: NDArray[np.bool_], count: int) -> Plot:
        """The most central plot with room around it for an island of that size."""
        crowded = barred.copy()
        for _ in range(max(1, round(math.sqrt(count) / 2))):
            for lines in (crowded, crowded.T):
                lines[1:] |= lines[:-1].copy()
                lines[:-1] |= lines[1:].copy()
        return _cheapest((_FROM_CENTRE + crowded * 1e5 + barred * 1e7).astype(np.float32))
