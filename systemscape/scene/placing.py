"""Finding room for a label: never over another, never off the pane, and where it was last time if it can."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from systemscape.scene.lettering import Card

HOLD_SECONDS = 1.5  # a label that has lost its place stays away this long, so that it cannot blink
ROOMY_ROWS = 30
Spot = tuple[int, int]  # a top left corner, down and across from the cell that a label belongs to


class Box(NamedTuple):
    """In cells; `bottom` and `right` are just outside it."""

    top: int
    left: int
    bottom: int
    right: int


class Area:
    """A set of cells, as one bit mask a row."""

    def __init__(self, rows: int) -> None:
        self._rows = [0] * rows

    def plus(self, boxes: Iterable[Box]) -> "Area":
        larger = Area(0)
        larger._rows = self._rows.copy()
        for box in boxes:
            larger.add(box)
        return larger

    def add(self, box: Box) -> None:
        lines, bits = slice(max(box.top, 0), max(box.bottom, 0)), _bits(box.left, box.right)
        self._rows[lines] = [line | bits for line in self._rows[lines]]

    def meets(self, top: int, left: int, bottom: int, right: int) -> bool:
        return any(map(_bits(left, right).__and__, self._rows[top:bottom]))


def _bits(left: int, right: int) -> int:
    return (1 << max(right, left, 0)) - (1 << max(left, 0))


_NOWHERE = Area(0)


class Pace(Enum):
    STOPPED = auto()  # time may stand still from here on, so no label waits for it
    DRIFTING = auto()
    SWEEPING = auto()  # a label that came now would soon have to go again, so only callers come


class Wish(NamedTuple):
    row: int  # the cell that it belongs to
    column: int
    cards: Sequence[Card]  # its wordings, the best first
    spots: Callable[[int, int], Sequence[Spot]]  # for a card that high and wide, the best first
    stem: bool = False  # a line comes down from it to that cell
    shy: bool = False  # it would rather go than cover any of a living tower
    insist: bool = False  # it covers towers if it must, and is pushed in from an edge


@dataclass(slots=True)
class Habit:
    """What a label did last."""

    choice: tuple[int, int] | None = None  # which card, and which spot
    wide: int = 0  # that card's width at the time
    swept: bool = False  # it has kept its spot through a move
    returns: float = -math.inf  # when it took its spot, or may next look for one


class Board:
    """The pane while one frame's labels are put on it."""

    def __init__(self, columns: int, rows: int, t: float, pace: Pace) -> None:
        self.columns, self.rows = columns, rows
        self._t, self._pace = t, pace
        self._taken = Area(rows)
        self._beacons = self._roofs = self._bodies = Area(rows)

    def spare(self, beacons: list[Box], roofs: list[Box], bodies: list[Box]) -> None:
        """What labels should leave in sight, the most precious first."""
        self._beacons = Area(self.rows).plus(beacons)
        self._roofs = self._beacons.plus(roofs)
        self._bodies = self._beacons.plus(bodies)

    def take(self, box: Box) -> None:
        self._taken.add(box)

    def vacant(self, top: int, left: int, high: int, wide: int) -> bool:
        """With a blank column to each side."""
        inside = 0 <= top <= self.rows - high and 0 <= left <= self.columns - wide
        return inside and not self._taken.meets(top, left - 1, top + high, left + wide + 1)

    def grant(self, wish: Wish, habit: Habit) -> tuple[int, int, Card] | None:
        """A top, a left and a card: as before while that will do, or else the best that is free."""
        t, moving, sweeping = self._t, self._pace is not Pace.STOPPED, self._pace is Pace.SWEEPING
        if habit.choice and habit.choice[0] < len(wish.cards):
            card, new = wish.cards[habit.choice[0]], moving and t < habit.returns + HOLD_SECONDS
            avoid = _NOWHERE if new else self._beacons if wish.insist else self._bodies if wish.shy else self._roofs
            if habit.swept and not sweeping:  # the one time that it gives up a spot that would do, for a better
                avoid = self._bodies
            habit.swept = sweeping and wish.insist
            spots = wish.spots(card.high, card.wide)  # there may be fewer than when it chose
            if found := self._try(wish, card, spots[min(habit.choice[1], len(spots) - 1)], avoid):
                return found
            # One that is crowded out waits; one whose own words have outgrown its spot just moves.
            habit.choice, habit.returns = None, t + HOLD_SECONDS * (card.wide == habit.wide)
        if not wish.insist and (sweeping or (moving and t < habit.returns)):
            return None
        forms = range(len(wish.cards))
        if wish.insist:  # what it says matters more than what it covers
            tries = [(form, avoid) for form in forms for avoid in (self._bodies, self._roofs)]
            tries += [(forms[-1], self._beacons), (forms[-1], _NOWHERE)]
        else:
            tries = [(form, avoid) for avoid in (self._bodies, self._roofs)[: 2 - wish.shy] for form in forms]
        for form, avoid in tries:
            card = wish.cards[form]
            for index, spot in enumerate(wish.spots(card.high, card.wide)):
                if found := self._try(wish, card, spot, avoid):
                    habit.choice, habit.wide, habit.returns = (form, index), card.wide, t
                    return found
        habit.choice, habit.returns = None, t + HOLD_SECONDS
        return None

    def _try(self, wish: Wish, card: Card, spot: Spot, avoid: Area) -> tuple[int, int, Card] | None:
        top, left, high, wide = wish.row + spot[0], wish.column + spot[1], card.high, card.wide
        if wish.insist:
            top = min(max(top, 0), self.rows - high)
        if not wish.stem and 0 <= wish.column < self.columns:
            left = min(max(left, 0), self.columns - wide)
        if not self.vacant(top, left, high, wide) or avoid.meets(top, left, top + high, left + wide):
            return None
        stem = top + high, wish.column, wish.row, wish.column + 1
        # Given a choice, a stem does not pass behind another label, where it would seem to be that one's.
        fussy = avoid is self._bodies or self.rows < ROOMY_ROWS
        if wish.stem and (self._beacons.meets(*stem) or (fussy and self._taken.meets(*stem))):
            return None
        return top, left, card
