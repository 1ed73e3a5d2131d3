"""The towers that stand for the sessions, and what has just happened to them."""

import heapq
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

from systemscape.model import Band, Session, State
from systemscape.scene.layout import TALL, WIDE, Layout, Plot, position

MOST_TOWERS = 256
RISE_SECONDS = 2.0
FOUNDING_SECONDS = 1.9  # the first sessions are read in batches, and are laid out together
LOWEST = 2.6  # world units
DORMANT = 0.36  # of its height, that an ended tower keeps while others are alive


class Happening(Enum):
    """The value is how many seconds it lasts."""

    PULSE = 1.4
    FAILURE = 1.8
    COMMIT = 2.6


@dataclass(eq=False, slots=True)
class Tower:
    session: Session
    district: str
    plot: Plot
    seed: int  # picks its architecture
    goal: float  # the height that it has, or is on its way to; 0 once its session has left
    start: float  # the height that it set out from
    moved: float  # when it set out
    happenings: dict[Happening, tuple[float, Band]] = field(default_factory=dict)  # when each began
    x: float = field(init=False)
    z: float = field(init=False)

    def __post_init__(self) -> None:
        self.stand(self.plot)

    def stand(self, plot: Plot) -> None:
        self.plot, (self.x, self.z) = plot, position(plot)

    @property
    def breadth(self) -> float:
        """From its left corner to its right, in world units."""
        return 1.25 if self.session.parent else 1.65 + self.seed % 3 * 0.1

    def height(self, t: float) -> float:
        left = 1 - (t - self.moved) / RISE_SECONDS
        return self.goal if left <= 0 else self.goal + (self.start - self.goal) * min(left, 1) ** 3


def height_for(session: Session) -> float:
    """Grows with the log of the work, in steps, so that a tower is mostly at rest."""
    work = max(session.counts.events, len(session.floors))
    return LOWEST + round(min(math.log2(1 + work / 5), 11) * 1.9) / 4


def needs_you(session: Session) -> bool:
    return session.state is State.NEEDS_YOU and not session.seen


def _standing(session: Session) -> tuple[object, ...]:
    """All that decides whether its tower is drawn, where, and in what order."""
    return session.urgency, session.state, session.district


def _largest_first(sessions: list[Session]) -> list[tuple[str, list[Session]]]:
    districts: dict[str, list[Session]] = {}
    for session in sessions:
        districts.setdefault(session.district, []).append(session)
    return sorted(districts.items(), key=lambda item: (-len(item[1]), item[0]))


class City:
    def __init__(self) -> None:
        self.layout = Layout()
        self.towers: dict[str, Tower] = {}
        self.standing: list[Tower] = []  # by urgency, without those that are sinking
        self.living: list[Tower] = []  # those of them that have not ended
        self.calling: list[Session] = []  # drawn or not
        self.omitted = 0
        self.fresh: dict[str, None] = {}  # those that have begun to need the user and await the camera, in order
        self.version = 0  # changes with any session
        self.outline = 0  # changes with the skyline
        self.rising_until = self.busy_until = -math.inf
        self._sessions: list[Session] = []  # as last given
        self._lively = False
        self._founded = math.inf  # when the first towers came

    def update(self, sessions: Sequence[Session], t: float) -> None:
        before, self._sessions = self._sessions, list(sessions)
        changes = [(old, new) for old, new in zip(before, sessions, strict=False) if old is not new]
        if len(before) != len(sessions) or any(_standing(old) != _standing(new) for old, new in changes):
            self._rearrange(sessions, t)
        else:  # the usual case: some have done more work
            for _, session in changes:
                if tower := self.find(session.id):
                    self._revise(tower, session, t)
            self.version += bool(changes)
        if len(before) != len(sessions) or any(old.calling or new.calling for old, new in changes):
            self.calling = [session for session in sessions if session.calling]
        self.sweep(t)

    def _rearrange(self, sessions: Sequence[Session], t: float) -> None:
        if len(sessions) > MOST_TOWERS:
            shown = heapq.nsmallest(MOST_TOWERS, sessions, key=lambda session: session.urgency)
        else:
            shown = list(sessions)
        self.omitted = len(sessions) - len(shown)
        wanted = {session.id: session for session in shown}
        changed = self._dismiss(wanted, t)
        if shown:
            self._founded = min(self._founded, t)
        opening = not self.towers or self.founding(t)
        lively = any(session.state is not State.ENDED for session in shown)
        turned, self._lively = lively != self._lively, lively
        arrivals: list[Session] = []
        for session in wanted.values():
            tower = self.towers.get(session.id)
            if tower and tower.district != session.district:
                self._remove(tower)
                tower = None
            if tower is None:
                arrivals.append(session)
                if needs_you(session):
                    self.fresh[session.id] = None
            elif tower.session is not session or not tower.goal or turned:
                self._revise(tower, session, t)
                changed = True
        for district, newcomers in _largest_first(arrivals):
            self._build(district, newcomers, t)
        if arrivals and len(arrivals) < len(self.towers) and self.founding(t):
            self._replan(self.layout.aspect)
        if opening:  # a log that is still being read passes through old states, and none of that is news
            self.fresh.clear()
        if changed or arrivals:
            self.standing = sorted((self.towers[id] for id in wanted), key=lambda tower: tower.session.urgency)
            self.living = [tower for tower in self.standing if tower.session.state is not State.ENDED]
            self.fresh = {id: None for id in self.fresh if id in wanted and needs_you(wanted[id])}
            self.version += 1

    def suit(self, width: int, height: int) -> None:
        """Lay the islands out again if the picture has turned from wide to tall, or back."""
        aspect = TALL if height > width * 1.15 else WIDE
        if aspect != self.layout.aspect:
            self._replan(aspect)

    def founding(self, t: float) -> bool:
        return t < self._founded + FOUNDING_SECONDS

    def find(self, id: str | None) -> Tower | None:
        """The tower of a session that has not left."""
        tower = None if id is None else self.towers.get(id)
        return tower if tower and tower.goal else None

    def sweep(self, t: float) -> None:
        """Give back the plots of towers that have sunk."""
        if len(self.towers) > len(self.standing):
            for tower in [tower for tower in self.towers.values() if not tower.goal and not tower.height(t)]:
                self._remove(tower)

    def settle(self, *, stopped: bool) -> None:
        for tower in self.towers.values():
            tower.moved = -math.inf
            tower.happenings.clear()
        self.rising_until = self.busy_until = -math.inf
        if self.towers and stopped:  # time may never pass
            self._founded = -math.inf
        self.version += 1

    def _replan(self, aspect: float) -> None:
        self.layout = Layout(aspect)
        for district, sessions in _largest_first([tower.session for tower in self.towers.values()]):
            for session, plot in self._allot(district, sessions):
                self.towers[session.id].stand(plot)
        self.outline += 1
        self.version += 1

    def _dismiss(self, wanted: dict[str, Session], t: float) -> bool:
        gone = [tower for id, tower in self.towers.items() if id not in wanted]
        # When most leave at once it is another day or another filter, and the newcomers should have the centre.
        exodus = len(gone) > max(3, len(self.towers) // 2) or len(gone) > MOST_TOWERS // 4
        for tower in gone:
            if exodus:
                self._remove(tower)
            elif tower.goal:
                self._resize(tower, 0, t)
        return bool(gone)

    def _allot(self, district: str, sessions: list[Session], beside: Plot | None = None) -> list[tuple[Session, Plot]]:
        def family(session: Session) -> Session:
            return by_id.get(session.parent or "", session)

        # The ended and the tall go at the back, where they hide nothing that matters. Subagents follow their parent.
        by_id = {session.id: session for session in sessions}
        sessions.sort(
            key=lambda session: (
                session.state is not State.ENDED,
                -height_for(family(session)),
                family(session).id,
                session.parent is not None,
                session.id,
            )
        )
        return list(zip(sessions, self.layout.claim(district, len(sessions), beside), strict=True))

    def _build(self, district: str, sessions: list[Session], t: float) -> None:
        parent = self.find(sessions[0].parent) if len(sessions) < 5 else None
        beside = parent.plot if parent and parent.district == district else None
        for order, (session, plot) in enumerate(self._allot(district, sessions, beside)):
            seed = zlib.crc32(session.id.encode(errors="replace"))
            tower = self.towers[session.id] = Tower(session, district, plot, seed, 0, 0, t)
            self._resize(tower, self._goal(session), t + order / len(sessions) * 0.6)

    def _revise(self, tower: Tower, session: Session, t: float) -> None:
        before, tower.session = tower.session, session
        if (goal := self._goal(session)) != tower.goal:
            self._resize(tower, goal, t)
        if needs_you(session) and not needs_you(before):
            self.fresh[session.id] = None
        failed = session.state is State.FAILED and before.state is not State.FAILED
        for happening, happened in (
            (Happening.PULSE, session.counts.events > before.counts.events or len(session.floors) > len(before.floors)),
            (Happening.FAILURE, failed or session.counts.failures > before.counts.failures),
            (Happening.COMMIT, session.counts.commits > before.counts.commits),
        ):
            # One at a time, so that a flood of events cannot make a tower flash.
            if happened and t >= tower.happenings.get(happening, (-math.inf,))[0] + happening.value:
                tower.happenings[happening] = t, Band(session.floors[-1]) if session.floors else Band.OTHER
                self.busy_until = max(self.busy_until, t + happening.value)

    def _goal(self, session: Session) -> float:
        return height_for(session) * (DORMANT if self._lively and session.state is State.ENDED else 1)

    def _resize(self, tower: Tower, goal: float, t: float) -> None:
        tower.start, tower.goal, tower.moved = tower.height(t), goal, t
        self.rising_until = max(self.rising_until, t + RISE_SECONDS)
        self.busy_until = max(self.busy_until, self.rising_until)
        self.outline += 1

    def _remove(self, tower: Tower) -> None:
        del self.towers[tower.session.id]
        self.layout.release(tower.district, tower.plot)
        self.outline += 1
        self.version += 1
