"""The city as pixels, from the back to the front."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from systemscape.model import State
from systemscape.scene import ground, links, signs
from systemscape.scene.architecture import DESIGNS, Shape
from systemscape.scene.camera import NEAREST, View
from systemscape.scene.city import City, Tower
from systemscape.scene.daylight import Light
from systemscape.scene.facade import HAZE_LEVELS, SHADOW_LEVELS, TURN_LEVELS, Facade, Mood
from systemscape.scene.focus import Focus
from systemscape.scene.framing import SHORE
from systemscape.scene.paint import Glaze, Pixels, Points, fill, glaze, lighten, overlap, plot, stamp, wash
from systemscape.scene.palette import ARC_COLOUR, RGB_BITS, WHITE, Ink, mix

_GLOW = {State.NEEDS_YOU: 0.95, State.FAILED: 0.85, State.WORKING: 0.55, State.QUIET: 0.2, State.DONE: 0.4}


@dataclass(slots=True)
class Placed:
    """Where a tower is on the picture, in pixels."""

    tower: Tower
    mood: Mood
    facade: Facade
    nearness: float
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
    arcs: list[tuple[Points, Points]]
    grain: int  # the side of a window, and the thickness of other fine things


class Raster:
    def __init__(self, city: City) -> None:
        self._city = city
        self._facades: dict[Tower, Facade] = {}
        self._roads: list[tuple[Tower, Tower, bool]] = []
        self._version = -1

    def draw(self, backdrop: Pixels, view: View, light: Light, t: float, focus: Focus, emblems: bool) -> Still:
        city = self._city
        if self._version != city.version:
            self._version, self._roads = city.version, links.roads(city)
            self._facades = {tower: self._facades.get(tower) or Facade() for tower in city.towers.values()}
        picture = backdrop.copy()
        grain = 1 + (min(view.width / 1.5, view.height) > 220)
        placed, first, last = self._place(view, light, t, grain, focus)
        if light.blends:
            for one in placed:
                if one.lit:
                    lighten(picture, one.foot + one.width // 3, one.left, one.facade.reflection)
        ground.draw_land(picture, view, city.layout, light, first, last)
        if light.blends:
            for one in placed:
                if one.lit and not one.mood.dark and one.mood.state in _GLOW:
                    radius = 2 * round(one.width * (0.95 if one.mood.calling else 0.6)) + 1
                    depth = min(max(1, round(radius * (one.foot - view.horizon) / view.focal * 1.2)), radius)
                    glow = ground.pool(one.mood.glow, radius, depth, _GLOW[one.mood.state])
                    wash(picture, one.foot - depth, one.column - radius, glow)
        for start, end, active in self._roads:
            links.draw_road(picture, view, light, start, end, active)
        for one in placed:
            if one.mood.calling:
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
        by_id = {one.tower.session.id: one for one in placed}
        arcs = _arcs(picture, by_id)
        if emblems:
            for one in sorted(placed, key=lambda one: one.mood.calling):
                if one.tower not in focus.veils and one.lit:
                    _emblem(picture, one, grain)
        return Still(picture, view, by_id, arcs, grain)

    def _place(self, view: View, light: Light, t: float, grain: int, focus: Focus) -> tuple[list[Placed], int, int]:
        """The towers in view, and the rows between which there may be land."""
        placed = []
        farthest, nearest, lifeless = NEAREST, 0.0, not self._city.living
        for tower, facade in self._facades.items():
            x, y, nearness = view.project(tower.x, tower.z)
            farthest, nearest = min(farthest, nearness), max(nearest, nearness)
            size = view.size(nearness)
            # Whole cells up and down: windows then keep to one half of their cells, and do not flicker in a move.
            foot, roof = round(y / 2) * 2, round((y - tower.height(t) * size * view.stretch) / 2) * 2
            column, width, height = round(x), max(2, round(tower.breadth * size)), foot - roof
            if nearness >= NEAREST or not -width < column < view.width + width or foot - height - width > view.height:
                continue
            if not height and t < tower.moved + 1:
                continue
            height = max(height, 2)
            angle = (view.pose.yaw + math.atan((x - view.width / 2) / view.focal) * 0.5) % (math.pi / 2)
            lean = angle / (math.pi / 2)
            depth = round(width * min((y - view.horizon) / view.focal, 0.55) * 0.85)
            mood = Mood.of(tower.session, lifeless or tower is focus.subject)
            shape = Shape(tower.seed // 3 % DESIGNS, width, round(width * lean), height, depth, grain, mood.dark)
            shadow = round(focus.shadows.get(tower, 0) * SHADOW_LEVELS)
            haze = min(max(int((1.1 - nearness) * 1.8 * HAZE_LEVELS), 0), HAZE_LEVELS)
            facade.refresh(shape, tower.session.floors, (light, mood, haze, int(lean * TURN_LEVELS), shadow))
            top = foot - facade.plan.foot
            left, lit = column - width // 2, shadow < 2
            placed.append(
                Placed(tower, mood, facade, nearness, column, foot, foot - height, width, top, left, lit, top)
            )
        placed.sort(key=lambda one: one.nearness)
        reach = SHORE / view.distance
        first = view.horizon + view.drop / (1 / farthest + reach)
        last = view.horizon + view.drop / max(1 / max(nearest, 0.01) - reach, 0.1) + view.scale * 0.3
        return placed, int(first) - 2, int(last) + 3


@lru_cache(maxsize=16)
def _halo(colour: int, core: int, length: int, faintest: float) -> Glaze:
    """It fades in steps from its foot to `faintest` at its top."""
    reach = 2 * core + 3
    out = np.maximum(abs(np.arange(core + 2 * reach) - (core + 2 * reach - 1) / 2) - (core - 1) / 2, 0)
    along = faintest + (1 - faintest) * np.ceil(np.linspace(0.01, 1, length)[:, None] * 6) / 6
    return glaze(colour, along * np.where(out > 1, 0.6 * (1 - out / (reach + 1)) ** 2.2, 1 - out * 0.2))


def beam_core(one: Placed) -> int:
    return 1 + one.width // 12


def _beam(picture: Pixels, one: Placed, light: Light) -> None:
    """To the top of the sky for one that needs the user; a short flare for a failure."""
    colour, core, failed = one.mood.colour, beam_core(one), one.mood.state is State.FAILED
    left = one.column - core // 2
    if failed:
        length = max(6, len(picture) // 4)
        if light.blends:
            wash(picture, one.roof - length, left - 2 * core - 3, _halo(colour, core, length, -0.1))
        fill(picture, one.roof - length // 3, left, length // 3, core, colour | Ink.BEAM)
        return
    if light.blends:
        wash(picture[: max(one.roof, 0)], 0, left - 2 * core - 3, _halo(one.mood.glow, core, len(picture), 0.5))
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


def _arcs(picture: Pixels, placed: dict[str, Placed]) -> list[tuple[Points, Points]]:
    arcs: list[tuple[Points, Points]] = []
    for child in reversed(placed.values()):
        parent = placed.get(child.tower.session.parent or "")
        if (
            parent
            and (parent.lit or child.lit)
            and child.mood.state.rank <= State.QUIET.rank
            and len(arcs) < links.MOST_ARCS
        ):
            rows, columns = links.arc(child.roof - parent.roof, child.column - parent.column)
            arcs.append((rows + parent.roof - 1, columns + parent.column))
            plot(picture, *arcs[-1], ARC_COLOUR | Ink.ARC)
    return arcs


def _emblem(picture: Pixels, one: Placed, grain: int) -> None:
    loud, roomy = one.mood.calling, min(picture.shape) >= 100
    wanted = loud or (roomy and one.width >= 8 * grain)
    if wanted and (sign := signs.emblem(one.mood.state, one.mood.colour, grain, loud=loud, roomy=roomy)):
        height, width = sign.mask.shape
        one.peak, one.badge = one.roof - one.width // 6 - height - 2 * grain, width
        stamp(picture, one.peak, one.column - width // 2, *sign)
