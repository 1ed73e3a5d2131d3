"""The islands, and the light that towers cast on them."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from systemscape.scene.camera import View
from systemscape.scene.daylight import Light
from systemscape.scene.layout import FINE, GRID, PITCH, Layout
from systemscape.scene.paint import Glaze, Pixels, glaze, overlap, wash
from systemscape.scene.palette import Ink, mix

POOL_STEPS = 6


def draw_land(picture: Pixels, view: View, layout: Layout, light: Light, first: int, last: int) -> None:
    """Look up the plot under each pixel of those rows. Shores are found on the picture, so never thin to nothing."""
    first, last = max(first, view.horizon + 1), min(last, view.height)
    if last - first < 2:
        return
    beyond, size = view.survey(np.arange(first, last, dtype=np.float32)[:, None] + (0.5 - view.horizon))  # (rows, 1)
    part, side = PITCH / FINE, len(layout.ground)
    away = beyond / part
    across = (np.arange(view.width, dtype=np.float32) + (0.5 - view.width / 2)) / (size * part)
    centre = (GRID // 2 + 0.5) * FINE
    x = across * view.cos + (away * view.sin + (view.pose.x / part + centre))
    z = across * -view.sin + (away * view.cos + (view.pose.z / part + centre))
    parts = x.astype(np.int32) * side
    parts += np.minimum(z.astype(np.int32).view(np.uint32), side - 1).view(np.int32)  # a negative reads as huge
    land = layout.ground.take(parts, mode="clip") > 0  # (rows, width)
    strip = picture[first:last]
    paving, shore, quay = light.land
    thickness = min(max(1, round(view.scale * 0.2)), len(land) - 1)
    np.copyto(strip[thickness:], np.uint32(quay | Ink.LAND), where=land[:-thickness])
    np.copyto(strip, np.uint32(paving | Ink.LAND), where=land)
    far_shore = mix(shore, paving, 0.55 * light.blends)
    np.copyto(strip[1:], np.uint32(far_shore | Ink.SHORE), where=land[1:] > land[:-1])
    np.copyto(strip[:-1], np.uint32(shore | Ink.SHORE), where=land[:-1] > land[1:])


def draw_pool(picture: Pixels, row: int, column: int, size: tuple[int, int], colour: int, strength: float) -> None:
    """`size` is its two radii, down and across."""
    wash(picture, row - size[0], column - size[1], _pool(colour, size, strength))


def draw_flat_pool(picture: Pixels, row: int, column: int, size: tuple[int, int], colour: int) -> None:
    """Where colours cannot blend, it is one colour, on the paving alone."""
    inner = _glow(size) > 0.4
    if windows := overlap(picture, row - size[0], column - size[1], *inner.shape):
        under = picture[windows[0]]
        under[inner[windows[1]] & (under >> 24 == Ink.LAND >> 24)] = colour | Ink.LAND


def _glow(size: tuple[int, int]) -> NDArray[np.float64]:
    down, across = np.ogrid[-size[0] : size[0] + 1, -size[1] : size[1] + 1]
    return np.asarray(np.clip(1 - np.hypot(down / (size[0] + 0.5), across / (size[1] + 0.5)), 0, 1))


@lru_cache(maxsize=96)
def _pool(colour: int, size: tuple[int, int], strength: float) -> Glaze:
    """In a few flat steps, so that little of it changes when it moves."""
    return glaze(colour, (np.ceil(_glow(size) * POOL_STEPS) / POOL_STEPS) ** 1.9 * strength)
