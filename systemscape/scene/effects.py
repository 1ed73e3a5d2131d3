"""What passes over the still picture: events climbing towers, failures, commits, and light on the move."""

import math
import random
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from systemscape.model import Band, State
from systemscape.scene.cells import Depth
from systemscape.scene.city import Happening
from systemscape.scene.daylight import Light
from systemscape.scene.paint import Pixels, Points, fill, overlap, plot
from systemscape.scene.palette import BAND_COLOURS, PANEL, RGB_BITS, WHITE, Ink, mix
from systemscape.scene.raster import Still, beam_core
from systemscape.scene.skyline import Placed

GLINTS, GLINT_SPEED = 12, 2.0  # pixels a second; they step in turn, so one moves in each frame at 24 a second
_SPARKS = np.arange(14) * (math.tau / 14)
_RING = np.linspace(0, math.tau, 160)


def animate(picture: Pixels, still: Still, t: float, restful: bool) -> None:
    """When `restful`, only what has really just happened moves."""
    for one in still.placed.values():
        for happening, (began, band) in one.tower.happenings.items():
            if 0 <= (way := (t - began) / happening.value) < 1:
                if happening is Happening.FAILURE:
                    _shock(picture, one, way)
                elif happening is Happening.COMMIT:
                    _firework(picture, one, way)
                else:
                    _pulse(picture, one, way, band, still.grain)
        if one.mood.calling and one.mood.state is State.NEEDS_YOU and not restful:
            _signal(picture, one, t)
    if not restful:
        _glints(picture, still.view.horizon, still.light, t)
        for rows, columns in still.clashes:  # traffic, both ways
            at = int(t / 2 % 1 * len(rows))
            for car in (at, -1 - at):
                fill(picture, int(rows[car]), int(columns[car]), still.grain, still.grain, WHITE | Ink.SPARK)


def _glints(picture: Pixels, horizon: int, light: Light, t: float) -> None:
    """Ripples cross the open water, so that the picture is alive while the camera lingers."""
    height, width = picture.shape
    starts, columns, phases = _ripples(width, height, horizon)
    places = starts + (columns + (phases + t * GLINT_SPEED).astype(np.intp)) % width
    colour = mix(light.water[2], light.water[0], 0.1) if light.blends else light.water[1]
    pixels = picture.reshape(-1)
    pixels[places[pixels.take(places) <= RGB_BITS]] = (
        light.land[1] if light.depth is Depth.BASIC else colour
    ) | Ink.STAR


@lru_cache(maxsize=2)
def _ripples(width: int, height: int, horizon: int) -> tuple[Points, Points, NDArray[np.float64]]:
    """For each of their pixels: where its row starts in the picture, its first column, and its turn to step."""
    chance, pixels = random.Random(4), []
    for glint in range(GLINTS):
        near = (glint + 3.5) / (GLINTS + 3)
        row, left = horizon + int((height - horizon) * near), int((glint * 0.382 + chance.random() * 0.1) * width)
        pixels += [(row * width, left + step, glint / GLINTS) for step in range(2 + int(near * width / 36))]
    starts, columns, phases = zip(*pixels, strict=True)
    return np.array(starts), np.array(columns), np.array(phases)


def _pulse(picture: Pixels, one: Placed, way: float, band: Band, grain: int) -> None:
    """A ring of light climbs the tower, wherever the tower is not hidden."""
    pixels = one.facade.pixels
    row = one.foot - int((one.foot - one.roof) * way * (0.5 + way / 2))
    for offset, colour in ((0, mix(BAND_COLOURS[band], WHITE, 0.7)), (grain, BAND_COLOURS[band])):
        line = row + offset - one.top
        if 0 <= line <= len(pixels) - grain and (windows := overlap(picture, row + offset, one.left, grain, one.width)):
            under, own = picture[windows[0]], pixels[line : line + grain][windows[1]]
            under[(under == own) & (own > 0)] = (colour if one.lit else mix(colour, PANEL, 0.5)) | Ink.ROOF


def _shock(picture: Pixels, one: Placed, way: float) -> None:
    """A red ring spreads from the roof and thins out."""
    radius = one.width * (0.6 + 1.3 * (1 - (1 - way) ** 2))
    angles = _RING[:: 1 + int(way**3 * 12)]
    rows, columns = one.roof + np.sin(angles) * radius * 0.3, one.column + np.cos(angles) * radius
    plot(picture, rows.astype(np.intp), columns.astype(np.intp), BAND_COLOURS[Band.FAILURE] | Ink.SPARK)


def _firework(picture: Pixels, one: Placed, way: float) -> None:
    colour, reach = BAND_COLOURS[Band.COMMIT], max(one.width, 5)
    burst = (way - 0.25) / 0.75
    if burst < 0:
        fill(picture, int(one.roof - reach * 2 * way * 4), one.column, 2, 1, WHITE | Ink.SPARK)
        return
    for trail, tint in ((0.62, mix(colour, 0, 0.4)), (0.82, colour), (1.0, mix(WHITE, colour, burst))):
        if burst < trail + 0.1:
            radius = reach * 1.3 * (1 - (1 - burst) ** 3) * trail
            rows = one.roof - reach * (2 - 0.6 * burst**2) + np.sin(_SPARKS) * radius
            columns = one.column + 0.5 + np.cos(_SPARKS) * radius
            plot(picture, rows.astype(np.intp), columns.astype(np.intp), tint | Ink.SPARK)


def _signal(picture: Pixels, one: Placed, t: float) -> None:
    """A bead of light climbs the beam every two seconds."""
    core = beam_core(one)
    row = int(one.peak - 3 - (t / 2 + one.tower.seed % 8 / 8) % 1 * len(picture) * 0.5)
    edge = one.width > 6
    fill(picture, row, one.column - core // 2 - edge, 2 + edge, core + 2 * edge, WHITE | Ink.SPARK)


def bracket(picture: Pixels, one: Placed) -> None:
    """Corner marks around the tower that the caption speaks of."""
    arm, gap = max(2, one.width // 4), 2 + one.width // 8
    left, right = one.left - gap, one.left + one.width + gap - 1
    top, bottom = one.roof - gap - one.width // 8, one.foot + gap + one.width // 8
    for row, upright in ((top, top), (bottom, bottom - arm + 1)):
        for column, level in ((left, left), (right, right - arm + 1)):
            fill(picture, row, level, 1, arm, WHITE | Ink.SPARK)
            fill(picture, upright, column, arm, 1, WHITE | Ink.SPARK)
