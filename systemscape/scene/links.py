"""Lines between towers: an arc from parent to subagent, and a road between two that edited one file."""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np

from systemscape.model import Band
from systemscape.scene.camera import NEAREST, View
from systemscape.scene.city import City, Tower
from systemscape.scene.daylight import Light
from systemscape.scene.layout import PITCH
from systemscape.scene.paint import Pixels, Points, plot
from systemscape.scene.palette import BAND_COLOURS, Ink, mix

MOST_ARCS, MOST_ROADS = 24, 12


@lru_cache(maxsize=128)
def arc(down: int, across: int) -> tuple[Points, Points]:
    """The rows and columns of a line one pixel thick that leaps from (0, 0) to that point."""
    lift = abs(across) * 0.2 + abs(down) * 0.3 + 2
    way = np.linspace(0, 1, int(abs(across) + abs(down) + 4 * lift) + 2)
    sweep = way * way * (3 - 2 * way) * 0.4 + way * 0.6
    rows = np.rint(down * way - 4 * lift * way * (1 - way)).astype(np.intp).tolist()
    columns = np.rint(across * sweep).astype(np.intp).tolist()
    kept = [(0, 0)]
    for previous, point in pairwise(zip(rows, columns, strict=True)):
        if abs(point[0] - kept[-1][0]) > 1 or abs(point[1] - kept[-1][1]) > 1:
            kept.append(previous)
    points = np.array(kept, np.intp)
    return points[:, 0], points[:, 1]


def roads(city: City) -> list[tuple[Tower, Tower, bool]]:
    """Each pair once, and whether both are active. The active come last, to be drawn on top."""
    pairs: dict[tuple[Tower, Tower], bool] = {}
    for tower in city.standing:
        for clash in tower.session.clashes:
            if (other := city.find(clash.session)) and other is not tower:
                pair = (tower, other) if tower.plot < other.plot else (other, tower)
                pairs[pair] = pairs.get(pair, False) or clash.active
    return [(*pair, pairs[pair]) for pair in sorted(pairs, key=lambda pair: not pairs[pair])[:MOST_ROADS]][::-1]


def draw_road(picture: Pixels, view: View, light: Light, start: Tower, end: Tower, active: bool) -> None:
    """Out of each front door and along the streets."""
    kerb = PITCH * 0.42
    corners = [(start.x, start.z), (start.x, start.z - kerb)]
    if start.z != end.z:
        corners += [(end.x - kerb, start.z - kerb), (end.x - kerb, end.z), (end.x, end.z)]
    else:
        corners += [(end.x, end.z - kerb), (end.x, end.z)]
    columns, rows, nearness = zip(*(view.project(*corner) for corner in corners), strict=True)
    if max(nearness) >= NEAREST:
        return
    lengths = [0.0]
    for (x0, y0), (x1, y1) in pairwise(zip(columns, rows, strict=True)):
        lengths.append(lengths[-1] + max(abs(x1 - x0), abs(y1 - y0)))
    steps = np.arange(math.ceil(lengths[-1]) + 1)
    down, across = np.interp(steps, lengths, rows).astype(np.intp), np.interp(steps, lengths, columns).astype(np.intp)
    colour = BAND_COLOURS[Band.FAILURE] if active else mix(BAND_COLOURS[Band.EDIT], light.land[0], 0.4)
    plot(picture, down, across, colour | Ink.ROAD)
    if active and view.scale > 5:
        plot(picture, down + 1, across, mix(colour, 0, 0.4) | Ink.ROAD)
