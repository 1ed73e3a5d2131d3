"""Where each tower is on the picture, and how it looks from there."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from systemscape.model import Session, State
from systemscape.scene import roads
from systemscape.scene.architecture import BLOCK, DESIGNS, draft, floors_in
from systemscape.scene.camera import View
from systemscape.scene.city import City, Tower
from systemscape.scene.daylight import Light
from systemscape.scene.facade import HAZE_LEVELS, SHADOW_LEVELS, TURN_LEVELS, Facade, Mood, storeys
from systemscape.scene.focus import Focus
from systemscape.scene.layout import SHORE

PLAIN_BELOW = 4  # pixels: on a thinner tower, colours and glow are only noise; a caller is never thinner


@dataclass(slots=True)
class Placed:
    """Where a tower is on the picture, in pixels."""

    tower: Tower
    mood: Mood
    facade: Facade
    row: float  # of its foot, unrounded
    squash: float  # of the ground there
    column: int  # of its middle
    foot: int
    roof: int
    width: int
    top: int  # the corner of its facade's pixels
    left: int
    lit: bool  # it is not in shadow
    peak: int  # the highest row of it or its emblem
    badge: int = 0  # the width of its emblem

    @property
    def plain(self) -> bool:
        return self.width < PLAIN_BELOW


class _Build(NamedTuple):
    """What changes with a tower's session, and not with the camera."""

    mood: Mood
    design: int
    breadth: float
    storeys: bytes
    parent: str | None
    reaches_out: bool  # it may have a beam or an arc, which can be in view when it is not


class Skyline:
    def __init__(self, city: City) -> None:
        self.version = 0  # changes when a session has changed in a way that shows
        self.city = city
        self._builds: dict[Tower, tuple[Session, _Build, Facade]] = {}
        self.roads: list[tuple[Tower, Tower, bool]] = []
        self._seen, self._lifeless = -1, False

    def follow(self) -> None:
        """Catch up with the sessions that have changed."""
        city = self.city
        if self._seen == city.version:
            return
        before, lifeless, between = self._builds, not city.living, roads.between(city)
        shows, turned = between != self.roads or len(before) != len(city.towers), lifeless != self._lifeless
        self._seen, self._lifeless, self.roads, self._builds = city.version, lifeless, between, {}
        for tower in city.towers.values():
            made = before.get(tower)
            if not made or made[0] is not tower.session or turned:
                build = _build(tower, lifeless)
                shows |= not made or made[1] != build
                made = tower.session, build, made[2] if made else Facade()
            self._builds[tower] = made
        self.version += shows

    def place(self, view: View, light: Light, t: float, grain: int, focus: Focus) -> tuple[list[Placed], int, int]:
        """The towers in view from the back to the front, and the rows between which there may be land."""
        placed = []
        rows, lean = [], view.pose.yaw / (math.pi / 2) % 1
        turn = int(lean * TURN_LEVELS)
        shadows, scale = focus.shadows, view.scale
        for tower, (_, (usual, design, breadth, merged, _, reaches_out), facade) in self._builds.items():
            x, y, size = view.project(tower.x, tower.z)
            rows.append(y)
            column, width, tall = round(x), round(breadth * size), tower.height(t) * size * view.stretch
            if not reaches_out and (
                not -2 * width <= column < view.width + 2 * width or y - tall - width > view.height
            ):
                continue
            # Whole cells up and down: windows then keep to one half of their cells, and do not flicker in a move.
            foot = round(y / 2) * 2
            height = foot - round((y - tall) / 2) * 2
            if not height and t < tower.moved + 1:
                continue
            mood = Mood.of(tower.session, recalled=True) if tower is focus.subject else usual
            height, width, squash = height or 2, max(width, PLAIN_BELOW if mood.calling else 2), view.squash(y, size)
            depth = round(width * 0.62 * min(squash, 0.45))
            shadow = round(shadows[tower] * SHADOW_LEVELS) if tower in shadows else 0
            lit = shadow < 2
            if mood.dark and width < 7:  # the fewer the pixels, the further it must recede for the living to stand out
                shadow = max(shadow, 1 + (width < 5) + (width < 4))
            plan = draft(design, width, round(width * lean), height, depth, grain, mood.dark or not lit)
            haze = min(int((1.05 - size / scale) * 2.5 * HAZE_LEVELS), HAZE_LEVELS) if size < scale else 0
            lighting = light, mood, haze, turn, shadow, width < PLAIN_BELOW
            facade.refresh(plan, merged, floors_in(tall, depth, grain), lighting)
            top, left = foot - plan.foot, column - width // 2
            placed.append(
                Placed(tower, mood, facade, y, squash, column, foot, foot - height, width, top, left, lit, top)
            )
        placed.sort(key=lambda one: one.row)
        reach = SHORE * view.pace + view.scale * 0.3 + 2
        return placed, int(min(rows, default=view.height) - reach), int(max(rows, default=0) + reach)


def _build(tower: Tower, lifeless: bool) -> _Build:
    session = tower.session
    ended = session.state is State.ENDED
    design = BLOCK if ended and not lifeless else tower.seed // 3 % DESIGNS
    reaches_out = session.calling or (not ended and bool(session.parent or session.subagents))
    return _Build(
        Mood.of(session, lifeless), design, tower.breadth, storeys(session.floors), session.parent, reaches_out
    )
