"""The city as pixels, from the back to the front."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from systemscape.model import State
from systemscape.scene import ground, roads, signs
from systemscape.scene.camera import View
from systemscape.scene.cells import Depth
from systemscape.scene.daylight import Light
from systemscape.scene.focus import Focus
from systemscape.scene.paint import Glaze, Pixels, Points, fill, glaze, lighten, overlap, stamp, wash
from systemscape.scene.palette import RGB_BITS, WHITE, Ink, mix
from systemscape.scene.skyline import PLAIN_BELOW, Placed, Skyline

_GLOW = {State.NEEDS_YOU: 1.0, State.FAILED: 1.0, State.WORKING: 0.8, State.QUIET: 0.3, State.DONE: 0.65}
_FLAT_GLOW = {State.NEEDS_YOU: 0x875F00, State.FAILED: 0x5F0000, State.WORKING: 0x005F87, State.DONE: 0x005F00}


@dataclass(slots=True)
class Still:
    """The picture without its passing effects."""

    pixels: Pixels
    view: View
    light: Light
    placed: dict[str, Placed]  # from the back to the front
    clashes: list[tuple[Points, Points]]  # the red roads
    grain: int  # the side of a window, and the thickness of other fine things


def draw(skyline: Skyline, backdrop: Pixels, view: View, light: Light, t: float, focus: Focus, emblems: bool) -> Still:
    picture = backdrop.copy()
    grain = 1 + (min(view.width / 1.5, view.height) > 220)
    placed, first, last = skyline.place(view, light, t, grain, focus)
    shining = [one for one in placed if one.lit and not one.mood.dark and not one.plain]
    callers = [one for one in placed if one.mood.calling]
    for one in shining if light.blends else ():
        lighten(picture, one.foot + one.width // 3, one.left, one.facade.reflection)
    ground.draw_land(picture, view, skyline.city.layout, light, first, last)
    unlit = picture.copy() if light.blends and not light.stars else None
    for one in shining:
        if one.mood.state in _GLOW:
            _pool(picture, one, light, fading=focus.shadows.get(one.tower, 0) > 0.2)
    if unlit is not None:  # on sunlit water, a glow would be mud
        np.copyto(picture, unlit, where=unlit <= RGB_BITS)
    for start, end, active in skyline.roads:
        if not active:
            roads.draw_old(picture, roads.route(view, start, end))
    front = next((one.row for one in placed if one.tower is focus.subject), math.inf)
    for one in callers:
        if one.row > front:  # behind every tower, so that it does not cover the subject
            _beam(picture, one, light)
    for one in placed:
        if one.mood.calling and one.row <= front:
            _beam(picture, one, light)
        if veil := focus.veils.get(one.tower):
            _ghost(picture, one, 1 - round(veil * 4) * 0.2 if light.blends else 0)
        elif one.width > 2 or not one.mood.dark or one.mood.stale:  # a thinner ended one would be only a speck
            stamp(picture, one.top, one.left, one.facade.pixels, one.facade.mask)
    callers.sort(key=lambda one: one.mood.state is State.NEEDS_YOU)
    for one in () if focus.shadows else callers:  # a caller shines through whatever hides it
        if light.blends:
            _ghost(picture, one, 0.7)
        crown = one.roof - one.top + (one.width // 2 if light.blends else (one.foot - one.roof) // 2)
        solid = slice(crown if one.width > PLAIN_BELOW else None)
        stamp(picture, one.top, one.left, one.facade.pixels[solid], one.facade.mask[solid])
    clashes = [roads.route(view, start, end) for start, end, active in skyline.roads if active]
    for line in clashes:  # nor may a tower hide a clash
        roads.draw_clash(picture, line, grain + (view.scale > 4.5))
    for one in sorted(shining, key=lambda one: one.mood.calling) if emblems else ():
        if one.tower not in focus.veils:
            _emblem(picture, one, grain)
    return Still(picture, view, light, {one.tower.session.id: one for one in placed}, clashes, grain)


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
