"""Decides what the camera looks at: the tour, or what the user asks for."""

import math
import random
from collections.abc import Callable

from systemscape.scene import framing
from systemscape.scene.camera import STILL, Pose, resting, travel
from systemscape.scene.city import City, Tower, needs_you
from systemscape.scene.framing import Size
from systemscape.scene.layout import HOME_YAW

KEY_SECONDS, SELECT_SECONDS, BREAK_SECONDS = 0.45, 1.0, 3.0
TURN_RADIANS, TILT_STEP, ZOOM_STEP = math.pi / 16, 0.15, 0.2
TOUR_DRIFT, CALM_DRIFT = 0.012, 0.004  # radians a second
SWAY = 0.3  # radians either side of the usual view
TOUR_SPEED, LONGEST_MOVE_SECONDS = 0.11, 8.5  # lengths of the picture a second; its output goes with its speed
VISITS_PER_ROUND = 4
# How soon a session is due another visit, by the rank of its state.
_APPEAL = (8.0, 5.0, 2.0, 1.2, 1.2, 0.2)


class Director:
    """Requests take effect at the next `pose`, which knows the time and the size of the picture."""

    def __init__(self, city: City) -> None:
        self.subject: str | None = None
        self.calm = False
        self._city = city
        self._touring = True
        self._whole = True  # the camera is to keep the whole city in view
        self._requests: list[Callable[[], None]] = []
        self._move = resting(Pose(), 0)
        self._t = 0.0
        self._size: Size = (0, 0)
        self._outline = -1  # the skyline that the shot was framed for
        self._empty = True
        self._until = -math.inf  # when the tour's shot ends
        self._protected_until = -math.inf  # a break-off is seen through before the next one
        self._visits_left = VISITS_PER_ROUND
        self._visited: dict[str, float] = {}
        self._chance = random.Random(0)

    @property
    def touring(self) -> bool:
        return self._touring

    @touring.setter
    def touring(self, touring: bool) -> None:
        if touring != self._touring:
            self._touring = touring
            self._requests.append(self._resume if touring else self._halt)

    @property
    def settled(self) -> bool:
        stale = self._whole and self._outline != self._city.outline
        return not self._requests and not stale and not self.sweeping

    @property
    def sweeping(self) -> bool:
        """Whether the camera is on its way somewhere, and not just drifting."""
        return self._t < self._move.ends and not self._idle

    @property
    def _idle(self) -> bool:
        return self.calm and self._touring and self.subject is None

    @property
    def arrived(self) -> bool:
        """Whether the camera is at its subject, or nearly."""
        return self._t >= self._move.ends - 0.25 * self._move.seconds or not self._touring

    @property
    def shot(self) -> tuple[Pose, Pose]:
        """Where the camera's move ends, and where it will have drifted to when the next begins."""
        move = self._move
        return move.goal, move.at(max(move.ends, self._until))

    def select(self, id: str | None) -> None:
        self.touring = False
        self.subject = id
        if id is not None:
            self._whole = False
            self._requests.append(lambda: self._reframe(SELECT_SECONDS))

    def overview(self) -> None:
        self.touring = False
        self.subject, self._whole = None, True
        self._requests.append(lambda: self._go(self._wide(self._nearest_home(), 0), SELECT_SECONDS))

    def nudge(self, turn: float = 0, tilt: float = 0, zoom: float = 0) -> None:
        def apply() -> None:
            goal = self._move.goal
            widest = self._wide(goal.yaw, goal.tilt).zoom - 3 * ZOOM_STEP
            goal = goal._replace(
                yaw=goal.yaw + turn * TURN_RADIANS,
                tilt=min(max(goal.tilt + tilt * TILT_STEP, -0.75), 0.45),
                zoom=min(max(goal.zoom + zoom * ZOOM_STEP, min(widest, goal.zoom)), -1.5),
            )
            self._go(self._wide(goal.yaw, goal.tilt) if self._whole else goal, KEY_SECONDS)

        self.touring = False
        self._whole &= not zoom
        self._requests.append(apply)

    def pose(self, t: float, size: Size, *, at_once: bool = False) -> Pose:
        if self._touring and t > self._until + 1:  # frames were not drawn, so nor did the camera go on
            self._move = resting(self._move.at(self._t), t)
        self._t = t
        resized, self._size = size != self._size, size
        if resized:
            self._city.suit(*size)
        replanned = self._whole and self._outline != self._city.outline and self._city.founding(t)
        if replanned or (self._empty and (resized or self._city.standing)):
            self._open()
        elif resized:
            self._reframe(0)
        self._empty = not self._city.standing
        for request in self._requests:
            request()
        self._requests.clear()
        if self._touring:
            self._tour()
        elif self.subject is not None and not self._city.find(self.subject):  # it has left, or is not drawn
            self.subject, self._whole, self._outline = None, True, -1
        if self._whole and self._outline != self._city.outline:
            self._follow_skyline()
        if at_once and t < self._move.ends:
            self._move = resting(self._move.goal, t, self._move.drift)
        return self._move.at(t)

    def _open(self) -> None:
        """There was nothing to see, so the camera can start where it likes."""
        drift = STILL._replace(yaw=TOUR_DRIFT) if self._touring else STILL
        self._move = resting(self._wide(self._nearest_home(), 0), self._t, drift)
        self._until = self._t + 9

    def _halt(self) -> None:
        here, soon = self._move.at(self._t), self._move.at(self._t + KEY_SECONDS / 3)
        self._move = self._move.towards(soon if self._t < self._move.ends else here, self._t, KEY_SECONDS)

    def _resume(self) -> None:
        self._until = self._t

    def _tour(self) -> None:
        city, t = self._city, self._t
        if city.fresh and t >= self._protected_until:
            id = next(iter(city.fresh))
            del city.fresh[id]
            self._visit(city.towers[id], BREAK_SECONDS)
            self._protected_until = t + BREAK_SECONDS + 3
        elif t >= self._until or (self.subject is not None and not city.find(self.subject)):
            tower = self._next() if self._visits_left > 0 and not self.calm else None
            if tower:
                self._visit(tower)
            else:
                self._survey()

    def _next(self) -> Tower | None:
        """The most overdue: the urgent come first and come back soonest, but everyone has a turn."""
        standing, living = self._city.standing, self._city.living
        # A newcomer counts as having waited a while already.
        self._visited = {tower.session.id: self._visited.get(tower.session.id, self._t - 90) for tower in standing}
        here = self._move.at(self._t)

        def due(tower: Tower) -> float:
            waited = self._t - self._visited[tower.session.id]
            journey = math.hypot(tower.x - here.x, tower.z - here.z)
            return (waited - 30) * _APPEAL[tower.session.urgency[0]] / (1 + min(journey / 60, 0.4))

        choices = [tower for tower in (living if len(living) > 2 else standing) if tower.session.id != self.subject]
        return max(choices, key=due, default=None)

    def _visit(self, tower: Tower, seconds: float | None = None) -> None:
        here = self._move.at(self._t)
        home = self._nearest_home()
        yaws = [home + SWAY * step / 4 for step in range(-4, 5)]
        fancy = here.yaw + self._chance.uniform(-0.14, 0.14)
        aside = framing.side_of(tower, self._city.standing, here.yaw) + self._chance.uniform(-0.04, 0.04)
        yaws.sort(key=lambda yaw: abs(yaw - fancy))
        poses = [framing.close_up(tower, self._size, yaw, 0, aside) for yaw in yaws]
        goal = framing.clearest(tower, self._city.standing, self._size, poses)
        self.subject, self._whole = tower.session.id, False
        self._visited[tower.session.id] = self._t
        self._visits_left -= 1
        self._shoot(goal, self._chance.uniform(9, 12) + 3 * needs_you(tower.session), seconds)

    def _survey(self) -> None:
        home = self._nearest_home()
        side = math.copysign(1, home - self._move.at(self._t).yaw)
        yaw = self._move.at(self._t).yaw + side * self._chance.uniform(0.05, 0.1 if self.calm else 0.3)
        self.subject, self._whole = None, True
        self._visits_left = min(self._chance.randint(VISITS_PER_ROUND - 1, VISITS_PER_ROUND), len(self._city.standing))
        self._shoot(self._wide(yaw, 0), self._chance.uniform(14, 18) * (2 if self.calm else 1))

    def _shoot(self, goal: Pose, stay: float, seconds: float | None = None) -> None:
        here = self._move.at(self._t)
        if seconds is None:
            seconds = 12 if self.calm else min(2.5 + travel(here, goal, self._size) / TOUR_SPEED, LONGEST_MOVE_SECONDS)
        drift = math.copysign(CALM_DRIFT if self.calm else TOUR_DRIFT, goal.yaw - here.yaw)
        # It drifts through the pose that was framed, which comes halfway through its stay.
        goal = goal._replace(yaw=goal.yaw - drift * stay / 2)
        self._move = self._move.towards(goal, self._t, seconds, STILL._replace(yaw=drift))
        self._until = self._move.ends + stay

    def _follow_skyline(self) -> None:
        now = self._destination()
        goal = self._wide(now.yaw, now.tilt)
        if abs(goal.zoom - now.zoom) > 0.04 or math.hypot(goal.x - now.x, goal.z - now.z) > 0.5:
            self._go(goal, max(2.0, self._move.ends - self._t))

    def _reframe(self, seconds: float) -> None:
        now = self._destination()
        if tower := self._city.find(self.subject):
            turns = (0, 0.12, -0.12, 0.24, -0.24)
            poses = [framing.close_up(tower, self._size, now.yaw + turn, now.tilt) for turn in turns]
            self._go(framing.clearest(tower, self._city.standing, self._size, poses), seconds)
        elif self._whole:
            self._go(self._wide(now.yaw, now.tilt), seconds)

    def _destination(self) -> Pose:
        return self._move.at(max(self._t, self._move.ends))

    def _go(self, goal: Pose, seconds: float) -> None:
        self._move = self._move.towards(goal, self._t, seconds, self._move.drift if self._touring else STILL)

    def _wide(self, yaw: float, tilt: float) -> Pose:
        self._outline = self._city.outline
        return framing.overview(self._city.standing, self._size, yaw, tilt)

    def _nearest_home(self) -> float:
        return HOME_YAW + round((self._move.at(self._t).yaw - HOME_YAW) / math.tau) * math.tau
