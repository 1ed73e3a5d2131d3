"""Finding room for a label: never over another, never off the pane, and never far from where it was a frame ago."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from systemscape.scene.lettering import Card

HOLD_SECONDS = 1.5  # a label that has lost its place stays away this long, so that it cannot blink
JOURNEY_COST = 0.7  # of each column that a label would slide, in places down its list of spots
ROOMY_ROWS = 30
Spot = tuple[int, int]  # a top left corner, down and across from the cell that a label belongs to
Area = int  # a set of cells: a bit for each, row after row


class Box(NamedTuple):
    """In cells; `bottom` and `right` are just outside it."""

    top: int
    left: int
    bottom: int
    right: int


class Pace(Enum):
    STOPPED = auto()  # time may stand still from here on, so no label waits for it
    DRIFTING = auto()
    SWEEPING = auto()  # a label that came now would soon have to go again, so only callers come


class Beat(NamedTuple):
    """One frame's place in time."""

    t: float
    pace: Pace
    shift: int  # the most columns that the city can have moved by since the frame before
    slide: int  # and those that a label may gain on it


class Wish(NamedTuple):
    row: int  # the cell that it belongs to
    column: int
    cards: Sequence[Card]  # its wordings, the best first
    spots: Callable[[int, int], Sequence[Spot]]  # for a card that high and wide, the best first
    stem: bool = False  # if it is above that cell, a line comes down from it
    insist: bool = False  # it covers towers if it must


@dataclass(slots=True)
class Habit:
    """What a label did last."""

    box: Box | None = None  # None while it is away
    anchor: Spot = (0, 0)  # the cell that it belonged to
    form: int = 0  # which card
    spot: int = 0  # which spot it is at, or on its way to
    heading: Spot = (0, 0)  # its last step down, and its last step across
    leftward: bool = False  # it lies to the left of that cell
    swept: bool = False  # it has been through a move
    held_until: float = -math.inf  # it neither comes back nor leaves a spot that is free before this


class Pinboard:
    """The pane while one frame's labels are put on it."""

    def __init__(self, columns: int, rows: int, beat: Beat, before: Area) -> None:
        """`before` is what the last frame's labels took."""
        self.columns, self.rows = columns, rows
        self.taken: Area = 0
        self.sliding = False  # some label has yet to reach its spot
        self._beat, self._before = beat, before
        self._beacons = self._roofs = self._bodies = 0

    def area(self, boxes: Iterable[tuple[int, int, int, int]]) -> Area:
        cells, columns, rows = 0, self.columns, self.rows
        for top, left, bottom, right in boxes:
            if top < 0 or left < 0 or bottom > rows or right > columns:
                top, left, bottom, right = max(top, 0), max(left, 0), min(bottom, rows), min(right, columns)
            if top < bottom and left < right:
                cells |= ((1 << right) - (1 << left)) * _first_column(bottom - top, columns) << top * columns
        return cells

    def spare(self, beacons: Area, roofs: Area, bodies: Area) -> None:
        """What labels should leave in sight, the most precious first."""
        self._beacons, self._roofs, self._bodies = beacons, beacons | roofs, beacons | bodies

    def take(self, box: Box, gap: int = 0) -> None:
        """With a blank column to each side, and `gap` rows above and below."""
        self.taken |= self.area([(box.top - gap, box.left - 1, box.bottom + gap, box.right + 1)])

    def grant(self, wish: Wish, habit: Habit) -> Box | None:
        """Where the label is in this frame, with the card `habit.form`. It slides to a new spot, or else it goes."""
        t, pace, _, _ = self._beat
        held = pace is not Pace.STOPPED and t < habit.held_until
        may_look = wish.insist or pace is not Pace.SWEEPING or (habit.box is not None and not wish.stem)
        if not habit.box and (held or not may_look):
            return None
        goal = self._kept(wish, habit, held=held) or (self._sought(wish, habit) if may_look else None)
        box = self._towards(goal, wish, habit, habit.box) if goal and habit.box else goal
        if not box:
            habit.held_until = t + HOLD_SECONDS
        elif abs(offset := box.left + box.right - 2 * wish.column) > (box.right - box.left) / 2:
            habit.leftward = offset < 0
        habit.box, habit.anchor, habit.swept = box, (wish.row, wish.column), pace is Pace.SWEEPING
        return box

    def _kept(self, wish: Wish, habit: Habit, *, held: bool) -> Box | None:
        """Its own spot, while that will do. At the end of a move, it looks for a better."""
        if not habit.box or (habit.swept and self._beat.pace is not Pace.SWEEPING):
            return None
        card = wish.cards[habit.form]
        spots = wish.spots(card.high, card.wide)  # there may be fewer than when it chose
        avoid = 0 if held else self._beacons if wish.insist else self._roofs
        return self._try(wish, card, spots[min(habit.spot, len(spots) - 1)], self.taken | avoid, self._beacons)

    def _sought(self, wish: Wish, habit: Habit) -> Box | None:
        """The best spot that is free, and of those much alike, the nearest."""
        was = habit.box
        others = self._before & ~self.area([(was.top - 1, was.left - 1, was.bottom + 1, was.right + 1)] if was else [])
        tiers = [self._bodies | others, self._roofs | others]
        if wish.insist or not wish.stem:  # it may push a lesser label aside
            tiers.append(self._roofs)
        # Words that shrank in a move grow again when it ends.
        forms = range(habit.form if was and self._beat.pace is Pace.SWEEPING else 0, len(wish.cards))
        if wish.insist:  # what it says matters more than what it covers
            tries = [(form, avoid) for form in forms for avoid in tiers] + [(forms[-1], self._beacons), (forms[-1], 0)]
        else:
            tries = [(form, avoid) for avoid in tiers for form in forms]
        for form, avoid in tries:
            card, barred = wish.cards[form], self.taken | avoid
            # Given a choice, a stem does not pass behind another label, where it would seem to be that one's.
            uncrossed = self._beacons | (self.taken if avoid == tiers[0] or self.rows < ROOMY_ROWS else 0)
            best: tuple[float, int, Box] | None = None
            for index, spot in enumerate(wish.spots(card.high, card.wide)):
                if best and index >= best[0]:
                    break
                if box := self._try(wish, card, spot, barred, uncrossed):
                    journey = 2 * abs(box.top - was.top) + abs(box.left - was.left) if was else 0
                    found = index + journey * JOURNEY_COST, index, box
                    best = min(best or found, found)
            if best:
                _, habit.spot, box = best
                habit.form, habit.held_until = form, self._beat.t + HOLD_SECONDS
                return box
        return None

    def _try(self, wish: Wish, card: Card, spot: Spot, barred: Area, uncrossed: Area) -> Box | None:
        top, left, high, wide = wish.row + spot[0], wish.column + spot[1], card.high, card.wide
        if wish.insist and not 0 <= top <= self.rows - high:
            top = 0 if top < 0 else self.rows - high
        if not 0 <= left <= self.columns - wide and 0 <= wish.column < self.columns:
            left = 0 if left < 0 else self.columns - wide
        if not self._clear(top, left, high, wide, barred):
            return None
        box = Box(top, left, top + high, left + wide)
        if (
            wish.stem
            and hangs(box, wish)
            and not self._clear(box.bottom, wish.column, wish.row - box.bottom, 1, uncrossed)
        ):
            return None
        return box

    def _clear(self, top: int, left: int, high: int, wide: int, barred: Area) -> bool:
        inside = 0 <= top <= self.rows - high and 0 <= left <= self.columns - wide
        return inside and not barred >> top * self.columns + left & ((1 << wide) - 1) * _first_column(
            high, self.columns
        )

    def _towards(self, goal: Box, wish: Wish, habit: Habit, was: Box) -> Box | None:
        """One step of the way, round any label that is in it."""
        _, pace, shift, slide = self._beat
        high, wide = goal.bottom - goal.top, goal.right - goal.left
        # If its words have changed, the end by its tower stays put.
        top = min(was.top, self.rows - high)
        left = min(
            max(was.right - wide if was.left + was.right < 2 * wish.column else was.left, 0), self.columns - wide
        )
        rise = min(abs(wish.row - habit.anchor[0]), (shift + 1) // 2) + (slide + 2) // 3
        reach = min(abs(wish.column - habit.anchor[1]), shift) + slide
        far = abs(goal.top - top) > rise or abs(goal.left - left) > reach
        down, across = _step(goal.top - top, habit.heading[0], rise), _step(goal.left - left, habit.heading[1], reach)
        steps = [(down, across), (goal.top - top, goal.left - left)][: 2 - far]
        steps += [(0, across)] * bool(across) + [(down, 0)] * bool(down)
        if pace is Pace.SWEEPING:  # what is in its way will pass
            steps += [(0, 0), (-1, across), (1, across)]
        for step in steps:
            if self._clear(top + step[0], left + step[1], high, wide, self.taken):
                habit.heading = step[0] or habit.heading[0], step[1] or habit.heading[1]
                self.sliding |= far or step != (down, across)
                return Box(top + step[0], left + step[1], top + step[0] + high, left + step[1] + wide)
        return goal if pace is Pace.STOPPED else None


def hangs(box: Box, wish: Wish) -> bool:
    """Whether the box is straight above the cell that it belongs to."""
    return box.bottom <= wish.row and box.left <= wish.column < box.right


def _step(distance: int, heading: int, reach: int) -> int:
    """It does not turn back for one cell, which may be only rounding."""
    return 0 if distance * heading < 0 and abs(distance) == 1 else min(max(distance, -reach), reach)


@lru_cache(maxsize=128)
def _first_column(rows: int, columns: int) -> Area:
    return ((1 << rows * columns) - 1) // ((1 << columns) - 1)
