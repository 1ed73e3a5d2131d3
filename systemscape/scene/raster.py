"""The city as pixels, from the back to the front."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from systemscape.model import Session, State
from systemscape.scene import ground, roads, signs
from systemscape.scene.architecture import BLOCK, DESIGNS, Shape, floors_in
from systemscape.scene.camera import View
from systemscape.scene.cells import Depth
from systemscape.scene.city import City, Tower
from systemscape.scene.daylight import Light
from systemscape.scene.facade import HAZE_LEVELS, SHADOW_LEVELS, TURN_LEVELS, Facade, Mood
from systemscape.scene.focus import Focus
from systemscape.scene.layout import SHORE
from systemscape.scene.paint import Glaze, Pixels, Points, fill, glaze, lighten, overlap, stamp, wash
from systemscape.scene.palette import RGB_BITS, WHITE, Ink, mix

_GLOW = {State.NEEDS_YOU: 1.0, State.FAILED: 1.0, State.WORKING: 0.8, State.QUIET: 0.3, State.DONE: 0.65}
_FLAT_GLOW = {State.NEEDS_YOU: 0x875F00, State.FAILED: 0x5F0000, State.WORKING: 0x005F87, State.DONE: 0x005F00}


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


@dataclass(slots=True)
class Still:
    """The picture without its passing effects."""

    pixels: Pixels
    view: View
    placed: dict[str, Placed]  # from the back to the front
    clashes: list[tuple[Points, Points]]  # the red roads
    grain: int  # the side of a window, and the thickness of other fine things


class _Build(NamedTuple):
    """What changes with a tower's session, and not with the camera."""

    facade: Facade
    mood: Mood
    design: int
    breadth: float


class Raster:
    def __init__(self, city: City) -> None:
        self._city = city
        self._builds: dict[Tower, _Build] = {}
        self._roads: list[tuple[Tower, Tower, bool]] = []
        self._version = -1

    def draw(self, backdrop: Pixels, view: View, light: Light, t: float, focus: Focus, emblems: bool) -> Still:
        city = self._city
        if self._version != city.version:
            self._version, self._roads = city.version, roads.between(city)
            self._builds = {tower: self._build(tower) for tower in city.towers.values()}
        picture = backdrop.copy()
        grain = 1 + (min(view.width / 1.5, view.height) > 220)
        placed, first, last = self._place(view, light, t, grain, focus)
        if light.blends:
            for one in placed:
                if one.lit and not one.mood.dark:
                    lighten(picture, one.foot + one.width // 3, one.left, one.facade.reflection)
        ground.draw_land(picture, view, city.layout, light, first, last)
        for one in placed:
            if one.lit and not one.mood.dark and one.mood.state in _GLOW:
                _pool(picture, one, light, fading=focus.shadows.get(one.tower, 0) > 0.2)
        for start, end, active in self._roads:
            if not active:
                roads.draw_old(picture, roads.route(view, start, end))
        for one in placed if focus.subject else ():  # behind every tower, so that none covers the subject
            if one.mood.calling:
                _beam(picture, one, light)
        for one in placed:
            if one.mood.calling and not focus.subject:
                _beam(picture, one, light)
            if veil := focus.veils.get(one.tower):
                _ghost(picture, one, 1 - round(veil * 4) * 0.2 if light.blends else 0)
            else:
                stamp(picture, one.top, one.left, one.facade.pixels, one.facade.mask)
        for one in placed:  # a caller shines through whatever hides it
            if one.mood.calling and not focus.shadows:
                if light.blends:
                    _ghost(picture, one, 0.7)
                crown = one.roof - one.top + (one.width // 2 if light.blends else (one.foot - one.roof) // 2)
                stamp(picture, one.top, one.left, one.facade.pixels[:crown], one.facade.mask[:crown])
        clashes = [roads.route(view, start, end) for start, end, active in self._roads if active]
        for line in clashes:  # nor may a tower hide a clash
            roads.draw_clash(picture, line, grain + (view.scale > 4.5))
        if emblems:
            for one in sorted(placed, key=lambda one: one.mood.calling):
                if one.tower not in focus.veils and one.lit:
                    _emblem(picture, one, grain)
        return Still(picture, view, {one.tower.session.id: one for one in placed}, clashes, grain)

    def _build(self, tower: Tower) -> _Build:
        facade = self._builds[tower].facade if tower in self._builds else Facade()
        lifeless = not self._city.living
        design = BLOCK if tower.session.state is State.ENDED and not lifeless else tower.seed // 3 % DESIGNS
        return _Build(facade, Mood.of(tower.session, lifeless), design, tower.breadth)

    def _place(self, view: View, light: Light, t: float, grain: int, focus: Focus) -> tuple[list[Placed], int, int]:
        """The towers in view, and the rows between which there may be land."""
        placed = []
        rows, lean = [], view.pose.yaw / (math.pi / 2) % 1
        turn = int(lean * TURN_LEVELS)
        for tower, (facade, mood, design, breadth) in self._builds.items():
            x, y, size = view.project(tower.x, tower.z)
            rows.append(y)
            column, width, tall = round(x), round(breadth * size), tower.height(t) * size * view.stretch
            outside = not -2 * width <= column < view.width + 2 * width or y - tall - width > view.height
            if outside and not _reaches_out(tower.session):
                continue
            # Whole cells up and down: windows then keep to one half of their cells, and do not flicker in a move.
            foot = round(y / 2) * 2
            height = foot - round((y - tall) / 2) * 2
            if not height and t < tower.moved + 1:
                continue
            height, width, squash = height or 2, max(width, 2), view.squash(y, size)
            depth = round(width * min(squash, 0.45) * 0.62)
            shadow = round(focus.shadows.get(tower, 0) * SHADOW_LEVELS)
            lit = shadow < 2
            if tower is focus.subject:
                mood = Mood.of(tower.session, recalled=True)
            if mood.dark and width < 7:  # the fewer the pixels, the further it must recede for the living to stand out
                shadow = max(shadow, 1 + (width < 5) + (width < 4))
            shape = Shape(design, width, round(width * lean), height, depth, grain, mood.dark or not lit)
            haze = min(int((1.05 - size / view.scale) * 2.5 * HAZE_LEVELS), HAZE_LEVELS) if size < view.scale else 0
            facade.refresh(
                shape, floors_in(tall, depth, grain), tower.session.floors, (light, mood, haze, turn, shadow)
            )
            top, left = foot - facade.plan.foot, column - width // 2
            placed.append(
                Placed(tower, mood, facade, y, squash, column, foot, foot - height, width, top, left, lit, top)
            )
        placed.sort(key=lambda one: one.row)
        reach = SHORE * view.pace + view.scale * 0.3 + 2
        return placed, int(min(rows, default=view.height) - reach), int(max(rows, default=0) + reach)


def _reaches_out(session: Session) -> bool:
    """Whether it may have a beam or an arc, which can be in view when its tower is not."""
    return session.calling or (session.state is not State.ENDED and bool(session.parent or session.subagents))


def _pool(picture: Pixels, one: Placed, light: Light, *, fading: bool) -> None:
    radius = 2 * round(one.width * (1.0 if one.mood.calling else 0.85)) + 1
    size = max(2, round(radius * min(one.squash * 1.1, 0.7))), radius
    if light.blends:
        ground.draw_pool(picture, one.foot, one.column, size, one.mood.glow, _GLOW[one.mood.state] / (1 + fading))
    elif light.depth is Depth.PALETTE:
        ground.draw_flat_pool(picture, one.foot, one.column, size, _FLAT_GLOW.get(one.mood.state, light.land[0]))


@lru_cache(maxsize=16)
def _halo(colour: int, core: int, length: int, faintest: float) -> Glaze:
    """It fades from its foot to `faintest` at its top. Its bands are flat, so only their edges change as it moves."""
    across = np.pad(np.pad(np.full(core + 2, 0.8), (core + 1) // 2, constant_values=0.34), core, constant_values=0.12)
    along = faintest + (1 - faintest) * np.ceil(np.linspace(0.01, 1, length)[:, None] * 6) / 6
    return glaze(colour, along * across)


def beam_core(one: Placed) -> int:
    return 1 + one.width // 12


def _beam(picture: Pixels, one: Placed, light: Light) -> None:
    """To the top of the sky for one that needs the user; a short flare for a failure."""
    colour, core, failed = one.mood.colour, beam_core(one), one.mood.state is State.FAILED
    left, reach = one.column - core // 2, 1 + (core + 1) // 2 + core
    if failed:
        length = max(6, len(picture) // 4)
        if light.blends:
            wash(picture, one.roof - length, left - reach, _halo(colour, core, length, -0.1))
        fill(picture, one.roof - length // 3, left, length // 3, core, colour | Ink.BEAM)
        return
    if light.blends:
        wash(picture[: max(one.roof, 0)], 0, left - reach, _halo(one.mood.glow, core, len(picture), 0.5))
    if one.width > 6:
        fill(picture, 0, left - 1, one.roof, core + 2, colour | Ink.BEAM)
    fill(picture, 0, left, one.roof, core, mix(colour, WHITE, 0.62 * (light.blends and one.width > 6)) | Ink.BEAM)


def _ghost(picture: Pixels, one: Placed, opacity: float) -> None:
    if opacity and (windows := overlap(picture, one.top, one.left, *one.facade.mask.shape)):
        there, here = windows
        under, taken = picture[there], np.uint16(opacity * 256)
        over = one.facade.pixels[here] & RGB_BITS | under & 0xFF000000
        blend = (under.view(np.uint8) * (256 - taken) + over.view(np.uint8) * taken) >> 8
        np.copyto(under, blend.astype(np.uint8).view(np.uint32), where=one.facade.mask[here])


def _emblem(picture: Pixels, one: Placed, grain: int) -> None:
    loud, roomy = one.mood.calling, min(picture.shape) >= 100
    wanted = loud or (roomy and one.width >= 8 * grain)
    if wanted and (sign := signs.emblem(one.mood.state, one.mood.colour, grain, loud=loud, roomy=roomy)):
        height, width = sign.mask.shape
        one.peak, one.badge = one.roof - one.width // 6 - height - 2 * grain, width
        stamp(picture, one.peak, one.column - width // 2, *sign)
