"""Which words are shown over the city, and the spots that each would like."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from systemscape import text
from systemscape.model import Session, State
from systemscape.scene import wording
from systemscape.scene.cells import Look
from systemscape.scene.city import City, Tower
from systemscape.scene.count import MARGIN, Count
from systemscape.scene.layout import HOME_YAW, SHORE
from systemscape.scene.lettering import Card, Span, typeset
from systemscape.scene.palette import MUTED
from systemscape.scene.placing import ROOMY_ROWS, Beat, Box, Habit, Pace, Pinboard, Spot, Wish, hangs
from systemscape.scene.raster import Still
from systemscape.scene.skyline import Placed

CELLS_PER_LABEL, MOST_LABELS, MOST_SPARED = 600, 28, 48
_COUNT_ROWS = 24  # a scene this high may have the large count, right beside a beam
_UNDER_COUNT = (8, 10, 12)  # rows down from an emblem
_LIFTS = (1, 2, 3, 4, 5, 7, 9, 11, 13)  # the lengths of a stem, in rows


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


class Labeller:
    def __init__(self, city: City, look: Look) -> None:
        self._city, self._look = city, look
        self._habits: dict[tuple[str, str], Habit] = {}
        self._before: dict[tuple[str, str], Habit] = {}
        self._cards: dict[str, tuple[Session, object, list[Card]]] = {}  # and what they were made from
        self._board = Pinboard(0, 0, Beat(0, Pace.STOPPED, 0, 0), 0)

    @property
    def sliding(self) -> bool:
        """Whether a label is on its way to a new spot."""
        return self._board.sliding

    def arrange(self, still: Still, beat: Beat, now: float, subject: str | None, count: Count) -> list[Label]:
        """The caption first, then callers, district names and the rest, each where the earlier ones leave room."""
        columns, rows = still.view.width, still.view.height // 2
        resized = (columns, rows) != (self._board.columns, self._board.rows)
        self._before, self._habits = {} if resized else self._habits, {}
        self._cards = {id: made for id, made in self._cards.items() if ("tower", id) in self._before}
        self._board = Pinboard(columns, rows, beat, 0 if resized else self._board.taken)
        if columns < 16 or rows < 4:
            return []
        living = self._city.living or self._city.standing
        in_view = [
            one
            for tower in living
            if (one := still.placed.get(tower.session.id))
            and 0 <= one.column < columns
            and 0 <= one.roof < rows * 2 - 2
        ]
        self._spare(still, in_view[:MOST_SPARED], subject, crowded := len(in_view) > MOST_SPARED)
        labels = [*self._count(count), *self._caption(subject, now), *self._omitted()]
        room = min(2 + columns * rows // CELLS_PER_LABEL, MOST_LABELS)
        named = [one for one in in_view if one.tower.session.id != subject and not (crowded and one.plain)]
        callers = [one for one in named if one.tower.session.calling][:room]
        few = len(self._city.calling) <= (room + 1) // 2
        for one in callers:
            asks = rows >= 18 and one.mood.state is State.NEEDS_YOU
            labels += self._caller(one, now, full=few and (asks or rows >= ROOMY_ROWS))
        labels += self._districts(still, room if crowded else room + 3, subject)
        others = [
            one
            for one in named
            if one.lit and not one.tower.session.calling and one.tower.session.parent in (None, subject)
        ]
        for one in others[: room - len(callers) if self._city.living else 1 + room // 3]:
            labels += self._flag(one, now, full=rows >= 40 and len(living) <= room * 0.7)
        return labels

    def _spare(self, still: Still, living: list[Placed], subject: str | None, crowded: bool) -> None:
        """The subject and the top half of each caller; then roofs and whole callers; then towers and red roads."""
        beacons, roofs, bodies = [], [], []
        for one in living:
            top, right = one.peak // 2, one.left + one.width
            bodies.append(body := (top, one.left, one.foot // 2 + 1, right))
            if not (crowded and one.plain):  # or there would be no room for a district's name
                roofs.append(body if one.mood.calling else (top, one.left, one.roof // 2 + 2, right))
            if one.badge and one.mood.state is State.FAILED:  # a name just over its emblem would be taken for its own
                roofs.append(flare := (top - 3, one.left, top, right))
                bodies.append(flare)
            if one.tower.session.id == subject:
                beacons.append(body)
            if one.mood.calling:
                half, top = max(one.badge // 2, 1), 0 if one.mood.state is State.NEEDS_YOU else top
                beacons.append((top, one.column - half, (one.roof + one.foot) // 4, one.column + half + 1))
        for rows, columns in still.clashes:
            bodies.append((int(rows.min()) // 2, int(columns.min()), int(rows.max()) // 2 + 1, int(columns.max())))
        self._board.spare(*map(self._board.area, (beacons, roofs, bodies)))

    def _count(self, count: Count) -> Iterator[Label]:
        if tally := count.tally:
            bottom = (MARGIN + len(tally.sign.mask) + 1) // 2
            self._board.take(Box(0, count.left, bottom, count.left + tally.width), gap=1)
            if tally.words:
                lines = tuple((Span(words.center(tally.width), tally.colour, bold=True),) for words in tally.words)
                yield self._put(bottom, count.left, typeset(lines, tally.width, self._look), gap=1)

    def _caption(self, subject: str | None, now: float) -> Iterator[Label]:
        columns, rows = self._board.columns, self._board.rows
        if tower := self._city.find(subject):
            widest = min(columns - 2, 84)
            lines = wording.caption(
                tower.session, now, widest, self._look.ascii_only, min(max(rows // 8, 1 + (rows >= 10)), 4)
            )
            card = typeset(lines, widest, self._look)
            margin = rows >= ROOMY_ROWS
            left = max(1, (columns - 60) // 2 if columns >= 110 else margin * 2 - 1)
            yield self._put(rows - len(lines) - margin, left, card, subject, gap=1)

    def _omitted(self) -> Iterator[Label]:
        columns, rows = self._board.columns, self._board.rows
        if self._city.omitted:
            card = typeset(((Span(f" {self._city.omitted:,} more not drawn ", MUTED),),), columns, self._look)
            if not self._board.taken & self._board.area([(rows - 1, columns - card.wide, rows, columns)]):
                yield self._put(rows - 1, columns - card.wide, card)

    def _cards_for(self, session: Session, now: float, forms: Sequence[tuple[int, bool]]) -> list[Card]:
        """Each form is a width, and whether it says what the session is doing."""
        source = int(now) if session.calling else 0, forms
        made = self._cards.get(session.id)
        if not made or made[0] is not session or made[1] != source:
            columns, cards = self._board.columns, []
            doubt = 0 if session.certain else min(max(columns // 12, 9), 16)  # room for "probably working"
            for width, full in forms:
                widest = min(width + doubt, columns - 2)
                lines = wording.label(session, now, widest, self._look.ascii_only, full=full)
                cards.append(typeset(lines, widest, self._look))
            made = self._cards[session.id] = session, source, cards
        return made[2]

    def _caller(self, one: Placed, now: float, *, full: bool) -> Iterator[Label]:
        """Beside its emblem; or else further up its beam or, for a failure, on a stem."""
        session, side = one.tower.session, max(one.width, one.badge) // 2 + 2
        roomy, wide = self._board.rows >= ROOMY_ROWS, min(max(self._board.columns // 2, 38), 54)
        forms = (wide, full), (34, full and roomy), (26, False), (wording.CHIP_ONLY, False)
        cards = self._cards_for(session, now, forms if self._board.rows < 16 else forms[:-1])
        failed = session.state is State.FAILED
        climb = 5 if roomy else 12  # in a small pane the only room is in the sky

        def spots(high: int, wide: int) -> list[Spot]:
            if failed:
                return _beside(side, wide, high) + _above(high, wide)[3:12]
            return _beside(side, wide, climb, _UNDER_COUNT if self._board.rows >= _COUNT_ROWS else ())

        wish = Wish(one.peak // 2, one.column, cards, spots, stem=failed, insist=True)
        return self._grant(wish, ("tower", session.id), one)

    def _flag(self, one: Placed, now: float, *, full: bool) -> Iterator[Label]:
        session, wide = one.tower.session, min(max(self._board.columns // 3, 30), 44)
        cards = self._cards_for(session, now, ((wide, full), (wide, False), (26, False)))
        return self._grant(Wish(one.peak // 2, one.column, cards, _above, stem=True), ("tower", session.id), one)

    def _districts(self, still: Still, room: int, subject: str | None) -> Iterator[Label]:
        """Each name lies on the water off its island's nearest shore."""
        view = still.view
        # The front is that of the nearest of four sides, so that a name does not hop as the view sways.
        side = HOME_YAW + round((view.pose.yaw - HOME_YAW) / (math.pi / 2)) * (math.pi / 2)
        sin, cos = math.sin(side), math.cos(side)
        islands: dict[str, list[Tower]] = {}
        for tower in self._city.standing:
            islands.setdefault(tower.district, []).append(tower)
        if self._board.rows < ROOMY_ROWS and (visited := self._city.find(subject)):
            del islands[visited.district]  # the caption names it, just where its name would lie
        for district, towers in list(islands.items())[:room]:
            first = towers[0].session
            place = f"{first.host}:{first.place}" if first.host and first.place else first.place
            if not (place and any(one.lit for tower in towers if (one := still.placed.get(tower.session.id)))):
                continue
            card = _nameplate(place, min(24, max(view.width // 5, 12)), self._look)
            front = min(towers, key=lambda tower: tower.x * sin + tower.z * cos)
            column, row, _ = view.project(front.x - view.sin * SHORE, front.z - view.cos * SHORE)
            yield from self._grant(Wish(int(row) // 2, int(column), (card,), _offshore), ("district", district))

    def _grant(self, wish: Wish, key: tuple[str, str], one: Placed | None = None) -> Iterator[Label]:
        habit = self._before.get(key)
        habit = self._habits[key] = habit if habit and habit.form < len(wish.cards) else Habit()
        if box := self._board.grant(wish, habit):
            # A label that touched a caller's, or a district's name, would read as part of it.
            self._board.take(box, gap=wish.insist or (not one and self._board.rows >= ROOMY_ROWS))
            stem = Stem(wish.column, wish.row, one.mood.colour) if one and wish.stem and hangs(box, wish) else None
            if stem:
                self._board.take(Box(box.bottom, stem.column, stem.end, stem.column + 1))
            card = wish.cards[habit.form]
            if wish.insist and habit.leftward:  # at the far end, a caller's chip would seem to be another tower's
                card = typeset(card.lines, card.wide, self._look, mirrored=True)
            yield Label(box, card, one.tower.session.id if one else None, stem)

    def _put(self, top: int, left: int, card: Card, session: str | None = None, gap: int = 0) -> Label:
        box = Box(top, left, top + card.high, left + card.wide)
        self._board.take(box, gap)
        return Label(box, card, session)


@lru_cache(maxsize=64)
def _nameplate(place: str, widest: int, look: Look) -> Card:
    return typeset(((Span(f" {text.cut(place, widest)} ", MUTED, bold=True),),), widest + 2, look)


@lru_cache(maxsize=64)
def _beside(side: int, wide: int, climb: int, lower: tuple[int, ...] = ()) -> list[Spot]:
    downs = (*range(1, -climb - 1, -1), 3, 6, *lower)
    return [(down, across) for down in downs for across in (side, 1 - side - wide)]


@lru_cache(maxsize=64)
def _above(high: int, wide: int) -> list[Spot]:
    return [(-lift - high, across) for lift in _LIFTS for across in (-1, 2 - wide, -wide // 2)]


@lru_cache(maxsize=32)
def _offshore(_: int, wide: int) -> list[Spot]:
    near = [(down, across) for down in (1, 0, -1, -2) for across in (-wide // 2, 1 - wide, -1, -3 - wide, 3)]
    # A tower of a nearer island may stand in front of all those.
    return near + [(down, across) for step in (7, 12) for down in (1, 0, -1) for across in (-step - wide, step)]
