"""A road between two sessions that edited one file."""

import math
from itertools import pairwise

import numpy as np

from systemscape.model import Band
from systemscape.scene.camera import View
from systemscape.scene.city import City, Tower
from systemscape.scene.layout import PITCH
from systemscape.scene.paint import Pixels, Points, plot
from systemscape.scene.palette import BAND_COLOURS, Ink, mix

MOST_ROADS = 12


def between(city: City) -> list[tuple[Tower, Tower, bool]]:
    """Each pair once, and whether both are active. The active come first."""
    pairs: dict[tuple[Tower, Tower], bool] = {}
    for tower in city.standing:
        for clash in tower.session.clashes:
            if (other := city.find(clash.session)) and other is not tower:
                pair = (tower, other) if tower.plot < other.plot else (other, tower)
                pairs[pair] = pairs.get(pair, False) or clash.active
    return [(*pair, pairs[pair]) for pair in sorted(pairs, key=lambda pair: not pairs[pair])[:MOST_ROADS]]


def route(view: View, start: Tower, end: Tower) -> tuple[Points, Points]:
    """The rows and columns of a line out of each front door and along the streets."""
    if start.z > end.z:
        start, end = end, start
    door, kerb = PITCH * 0.25, PITCH * 0.52
    corners = [(start.x, start.z - door), (start.x, start.z - kerb)]
    if start.z != end.z:
        corners += [(end.x + kerb, start.z - kerb), (end.x + kerb, end.z), (end.x + door, end.z)]
    else:
        corners += [(end.x, end.z - kerb), (end.x, end.z - door)]
    columns, rows, _ = zip(*(view.project(*corner) for corner in corners), strict=True)
    lengths = [0.0]
    for (x0, y0), (x1, y1) in pairwise(zip(columns, rows, strict=True)):
        lengths.append(lengths[-1] + max(abs(x1 - x0), abs(y1 - y0)))
    steps = np.arange(math.ceil(lengths[-1]) + 1)
    return np.interp(steps, lengths, rows).astype(np.intp), np.interp(steps, lengths, columns).astype(np.intp)


def draw_old(picture: Pixels, line: tuple[Points, Points]) -> None:
    plot(picture, *line, mix(BAND_COLOURS[Band.EDIT], 0, 0.25) | Ink.ROAD)


def draw_clash(picture: Pixels, line: tuple[Points, Points], thickness: int) -> None:
    """With a dark edge, so that it shows on a pool of light and over a tower."""
    (rows, columns), colour = line, BAND_COLOURS[Band.FAILURE]
    plot(picture, rows + thickness, columns, mix(colour, 0, 0.7) | Ink.WALL)
    for down in range(thickness):
        plot(picture, rows + down, columns, colour | Ink.ROAD)
