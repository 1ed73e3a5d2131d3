"""Where the words go: never over each other, never off the pane, and where they were last time if they can."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from systemscape import text
from systemscape.model import Session
from systemscape.scene import wording
from systemscape.scene.cells import Look
from systemscape.scene.city import City, Tower
from systemscape.scene.framing import SHORE
from systemscape.scene.layout import HOME_YAW
from systemscape.scene.lettering import Card, Span, typeset
from systemscape.scene.palette import MUTED
from systemscape.scene.raster import Placed, Still
from systemscape.scene.signs import MARGIN, Tally

HOLD_SECONDS = 1.5  # a label that has lost its place stays away this long, so that it cannot blink
CELLS_PER_LABEL, MOST_LABELS = 1000, 20


class Box(NamedTuple):
    """In cells; `bottom` and `right` are just outside it."""

    top: int
    left: int
    bottom: int
    right: int


class Stem(NamedTuple):
    """A line from a label down to its tower."""

    column: int
    end: int  # the row just past it
    colour: int


class Label(NamedTuple):
    box: Box
    card: Card
    session: str | None = None
    stem: Stem | None = None


@dataclass(slots=True)
class _Habit:
    """What a label did last."""

    spot: int | None = None
    returns: float = -math.inf
    source: tuple[Session, int, bool] | None = None  # what the card was made from
    card: Card | None = None


def _clear(top: int, left: int, bottom: int, right: int, boxes: Sequence[Box]) -> bool:
    for box in boxes:  # noqa: SIM110  (a generator would double the cost of placing labels)
        if top < box[2] and box[0] < bottom and left <= box[3] and box[1] <= right:
            return False
    return True


class Labeller:
    def __init__(self, city: City, look: Look) -> None:
        self._city, self._look = city, look
        self._habits: dict[tuple[str, str], _Habit] = {}
        self._before: dict[tuple[str, str], _Habit] = {}
        self._roofs: list[Box] = []
        self._beacons: list[Box] = []
        self._moving = False
        self._size = (0, 0)
        self._taken: list[Box] = []
        self._t = 0.0

    def arrange(
        self, still: Still, t: float, now: float, subject: str | None, tally: Tally | None, *, moving: bool
    ) -> list[Label]:
        """The caption first, then callers, district names and the rest, each where the earlier ones leave room."""
        columns, rows = size = still.view.width, still.view.height // 2
        self._before, self._habits = self._habits if size == self._size else {}, {}
        self._size, self._taken, self._t, self._moving = size, [], t, moving
        if columns < 16 or rows < 4:
            return []
        labels = [*self._count(tally), *self._caption(subject, now), *self._omitted()]
        living = [tower.session for tower in self._city.living or self._city.standing]
        in_view = [
            one
            for session in living
            if (one := still.placed.get(session.id)) and 0 <= one.column < columns and 0 <= one.roof < rows * 2 - 2
        ]
        self._spare(in_view[:MOST_LABELS], still.placed.get(subject or ""))
        room = min(2 + columns * rows // CELLS_PER_LABEL, MOST_LABELS)
        named = [one for one in in_view if one.tower.session.id != subject]
        callers = [one for one in named if one.tower.session.calling][:room]
        for one in callers:
            labels += self._tower(one, now, full=rows >= 18 and len(self._city.calling) <= room // 2)
        labels += self._districts(still, room + 2)
        others = [
            one
            for one in named
            if one.lit and not one.tower.session.calling and (subject or not one.tower.session.parent)
        ]
        for one in others[: room - len(callers)]:
            labels += self._tower(one, now, full=rows >= 40 and (len(living) <= room or subject is not None))
        return labels

    def _spare(self, living: list[Placed], subject: Placed | None) -> None:
        """Note what labels should leave in sight: roofs, the top half of each caller, and all of the subject."""
        self._beacons = [
            Box(one.peak // 2 - 4, one.column - half, (one.roof + one.foot) // 4, one.column + half)
            for one in living
            if one.tower.session.calling and (half := max(one.badge // 2, 1))
        ]
        if self._taken:  # nor may a stem cross the count
            self._beacons += [box for box in self._taken if not box.top]
        self._roofs = [Box(one.peak // 2, one.left + 1, one.roof // 2 + 2, one.left + one.width - 1) for one in living]
        self._roofs += self._beacons
        if subject:
            self._roofs.append(Box(subject.peak // 2, subject.left, subject.foot // 2, subject.left + subject.width))

    def _habit(self, kind: str, id: str) -> _Habit:
        habit = self._habits[kind, id] = self._before.get((kind, id)) or _Habit()
        if not self._moving:  # time may stand still from here on, so there is no waiting for it
            habit.returns = -math.inf
        return habit

    def _count(self, tally: Tally | None) -> Iterator[Label]:
        if tally:
            high, wide = tally.sign.mask.shape
            self._taken.append(Box(0, 0, (MARGIN + high + 1) // 2, MARGIN + wide))
            if tally.words:
                card = typeset(((Span(f" {tally.words} ", tally.colour, bold=True),),), self._size[0], self._look)
                yield self._put((MARGIN + high // 2) // 2, MARGIN + wide + 1, card)

    def _caption(self, subject: str | None, now: float) -> Iterator[Label]:
        columns, rows = self._size
        if tower := self._city.find(subject):
            widest = min(columns - 2, 84)
            lines = wording.caption(
                tower.session, now, widest, self._look.ascii_only, min(max(rows // 8, 1 + (rows >= 10)), 4)
            )
            card = typeset(lines, widest, self._look)
            margin = rows >= 30
            left = max(1, (columns - 60) // 2 if columns >= 110 else margin * 2 - 1)
            yield self._put(rows - len(lines) - margin, left, card, subject)

    def _omitted(self) -> Iterator[Label]:
        columns, _ = self._size
        if self._city.omitted:
            card = typeset(((Span(f" {self._city.omitted:,} more not drawn ", MUTED),),), columns, self._look)
            left = columns - card.planes.shape[2]
            if _clear(0, left, 1, columns, self._taken):
                yield self._put(0, left, card)

    def _tower(self, one: Placed, now: float, *, full: bool) -> Iterator[Label]:
        session = one.tower.session
        habit = self._habit("tower", session.id)
        if self._t < habit.returns and not session.calling:
            return
        second = int(now) if session.calling else 0
        if not (habit.card and habit.source and habit.source[0] is session and habit.source[1:] == (second, full)):
            columns = self._size[0]
            widest = min(columns - 2, max(columns // 4, 26), 46) if session.calling else min(max(columns // 5, 18), 36)
            if not session.certain:  # room for "probably working"
                widest = min(widest + min(columns // 12, 16), columns - 2)
            lines = wording.label(session, now, widest, self._look.ascii_only, full=full)
            habit.card, habit.source = typeset(lines, widest, self._look), (session, second, full)
        _, lines_high, wide = habit.card.planes.shape
        peak, side = one.peak // 2, max(one.width, one.badge) // 2 + 2
        if session.calling:  # beside the emblem, clear of the beam
            lifts = [1, -1, -3, 3, -5, -7]
            spots = [
                (peak + lift, left) for lift in lifts for left in (one.column + side, one.column - side - wide + 1)
            ]
        else:  # a flag on a pole
            lifts = [1, 3, 5, 7, 9, 11, 13]
            spots = [
                (peak - lift - lines_high, left) for lift in lifts for left in (one.column - 1, one.column - wide + 2)
            ]
        stem = None if session.calling else Stem(one.column, peak, one.mood.colour)
        if spot := self._choose(habit, spots, lines_high, wide, stem, insist=session.calling):
            yield self._put(*spot, habit.card, session.id)._replace(stem=stem)
            if stem:
                self._taken.append(Box(spot[0] + lines_high, one.column + 1, peak, one.column))

    def _districts(self, still: Still, room: int) -> Iterator[Label]:
        """Each name lies on the water off its island's nearest shore."""
        view = still.view
        # The front is that of the nearest of four sides, so that a name does not hop as the view sways.
        side = HOME_YAW + round((view.pose.yaw - HOME_YAW) / (math.pi / 2)) * (math.pi / 2)
        sin, cos = math.sin(side), math.cos(side)
        islands: dict[str, list[Tower]] = {}
        for tower in self._city.standing:
            islands.setdefault(tower.district, []).append(tower)
        for district, towers in list(islands.items())[:room]:
            habit = self._habit("district", district)
            session = towers[0].session
            lit = any(one.lit for tower in towers if (one := still.placed.get(tower.session.id)))
            if self._t < habit.returns or not (session.place and lit):
                continue
            name = text.cut(session.place, min(24, max(view.width // 5, 10)))
            card = typeset(((Span(f" {name} ", MUTED, bold=True),),), view.width, self._look)
            wide = card.planes.shape[2]
            front = min(towers, key=lambda tower: tower.x * sin + tower.z * cos)
            column, row, _ = view.project(front.x - view.sin * SHORE, front.z - view.cos * SHORE)
            top, left = int(row) // 2, int(column) - wide // 2
            spots = [(top + down, left + across) for down in (1, 0, -1) for across in (0, -wide // 2, wide // 2)]
            if spot := self._choose(habit, spots, 1, wide):
                yield self._put(*spot, card)

    def _choose(
        self,
        habit: _Habit,
        spots: list[tuple[int, int]],
        high: int,
        wide: int,
        stem: Stem | None = None,
        *,
        insist: bool = False,
    ) -> tuple[int, int] | None:
        """Its old spot while that is free, or else the first free one. One that insists is pushed in from an edge."""
        columns, rows = self._size
        if insist:
            spots = spots + [(min(max(top, 0), rows - high), min(max(left, 0), columns - wide)) for top, left in spots]

        def free(index: int, avoid: Sequence[Box]) -> bool:
            top, left = spots[index]
            edges = top, left, top + high, left + wide
            inside = 0 <= top <= rows - high and 0 <= left <= columns - wide
            if not (inside and _clear(*edges, self._taken) and _clear(*edges, avoid)):
                return False
            return not stem or _clear(top + high, stem.column + 1, stem.end, stem.column, self._beacons)

        if habit.spot is not None and habit.spot < len(spots):
            new = self._t < habit.returns + HOLD_SECONDS
            if free(habit.spot, () if new else self._beacons if insist else self._roofs):
                return spots[habit.spot]
            if self._moving and not insist:
                habit.spot, habit.returns = None, self._t + HOLD_SECONDS
                return None
        for avoid in (self._roofs, self._beacons, ()) if insist else (self._roofs,):
            for index in sorted(range(len(spots)), key=lambda index: index != habit.spot):
                if free(index, avoid):
                    habit.spot, habit.returns = index, self._t
                    return spots[index]
        habit.spot, habit.returns = None, self._t + HOLD_SECONDS / 2
        return None

    def _put(self, top: int, left: int, card: Card, session: str | None = None) -> Label:
        _, high, wide = card.planes.shape
        self._taken.append(Box(top, left, top + high, left + wide))
        return Label(self._taken[-1], card, session)
