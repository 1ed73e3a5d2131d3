"""The islands, and the light that towers cast on them."""

from functools import lru_cache

import numpy as np

from systemscape.scene.camera import View
from systemscape.scene.daylight import Light
from systemscape.scene.layout import GRID, PITCH, Layout
from systemscape.scene.paint import Glaze, Pixels, glaze
from systemscape.scene.palette import Ink, mix


def draw_land(picture: Pixels, view: View, layout: Layout, light: Light, first: int, last: int) -> None:
    """Look up the plot under each pixel of those rows. Shores are found on the picture, so never thin to nothing."""
    first, last = max(first, view.horizon + 1), min(last, view.height)
    if last - first < 2:
        return
    farness = view.drop / (np.arange(first, last, dtype=np.float32)[:, None] + (0.5 - view.horizon))  # (rows, 1)
    away = (farness - 1) * (view.distance / PITCH)
    across = farness * ((np.arange(view.width, dtype=np.float32) + (0.5 - view.width / 2)) / (view.scale * PITCH))
    centre = GRID // 2 + 0.5
    x = across * view.cos + (away * view.sin + (view.pose.x / PITCH + centre))
    z = across * -view.sin + (away * view.cos + (view.pose.z / PITCH + centre))
    plots = x.astype(np.int32) * GRID + z.clip(0, GRID - 1).astype(np.int32)
    paving = layout.land.take(plots, mode="clip")  # (rows, width)
    land = paving > 0
    strip = picture[first:last]
    even, odd, shore, quay = light.land
    thickness = min(max(1, round(view.scale * 0.22)), len(land) - 1)
    np.copyto(strip[thickness:], np.uint32(quay | Ink.LAND), where=land[:-thickness])
    np.copyto(strip, np.uint32(even | Ink.LAND), where=land)
    np.copyto(strip, np.uint32(odd | Ink.LAND), where=paving > 1)
    far_shore = mix(shore, even, 0.55 * light.blends)
    np.copyto(strip[1:], np.uint32(far_shore | Ink.SHORE), where=land[1:] > land[:-1])
    np.copyto(strip[:-1], np.uint32(shore | Ink.SHORE), where=land[:-1] > land[1:])


@lru_cache(maxsize=96)
def pool(colour: int, radius: int, depth: int, strength: float) -> Glaze:
    """A pool of light, in a few flat steps so that little of it changes when it moves."""
    down, across = np.ogrid[-depth : depth + 1, -radius : radius + 1]
    glow = np.clip(1 - np.hypot(down / (depth + 0.5), across / (radius + 0.5)), 0, 1)
    steps = 4 + radius // 4
    return glaze(colour, (np.rint(glow * steps) / steps) ** 1.8 * strength)
