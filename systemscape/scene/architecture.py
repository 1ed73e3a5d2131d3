"""The shape of a tower at a given size, as a grid of parts that have yet to be coloured.

Windows are laid out in whole pixels, so a larger tower has more of them and never a blurred or shimmering one.
"""

import random
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Parts = NDArray[np.int16]


class Part(IntEnum):
    """0 is no part."""

    LEFT = 1
    RIGHT = 2  # reached as LEFT + 1
    LEFT_EDGE = 3
    RIGHT_EDGE = 4
    CORNER = 5
    TERRACE = 6
    TERRACE_RIM = 7
    ROOF = 8
    ROOF_RIM = 9
    LEFT_CROWN = 10
    RIGHT_CROWN = 11
    MAST = 12
    WINDOWS = 13  # from here up, four for each floor from the ground: left, right, its failure, its commit


_MAST, _WINDOWS = int(Part.MAST), int(Part.WINDOWS)  # numpy is slow to take an enum


class Plan(NamedTuple):
    parts: Parts  # (rows, width)
    mask: NDArray[np.bool_]  # where there is one
    foot: int  # the row of the middle of its base


# Each tier is the share of the height at which it ends, and its share of the width. Then comes the mast's length.
_DESIGNS = (
    (((0.72, 1.0), (0.9, 0.72), (1.0, 0.44)), 0.6),
    (((1.0, 1.0),), 0.0),
    (((0.84, 1.0), (1.0, 0.64)), 0.4),
    (((0.2, 1.0), (1.0, 0.8)), 0.3),
    (((0.5, 1.0), (0.82, 0.8), (1.0, 0.58)), 0.0),
    (((0.92, 1.0), (1.0, 0.6)), 0.0),
    (((0.8, 1.0), (0.88, 0.78), (0.95, 0.54), (1.0, 0.3)), 0.7),
)
_GLAZING = ((1, 0), (1, 1, 0), (1,))  # punched, paired and ribbon windows
DESIGNS = len(_DESIGNS) * len(_GLAZING)
BLOCK = 1  # the design that is a plain box
_BAYS = 64  # columns of windows that differ in which are lit
_CHANCE = np.frombuffer(random.Random(1).randbytes(_BAYS * _BAYS), np.uint8).reshape(_BAYS, _BAYS)


def floors_in(height: float, depth: int, grain: int) -> int:
    """Those that show however the height is rounded. From the rounded one, colours would shuffle in a move."""
    return max(1, (int(height) - 2 - depth // 2) // (2 * grain))


@lru_cache(maxsize=512)
def draft(design: int, width: int, left: int, height: int, depth: int, grain: int, dark: bool) -> Plan:
    """All in pixels: `left` is the width of the left face, `depth` the roof's from the near corner to the far, and
    `grain` the side of a window. Most lights of a `dark` tower are out.
    """
    tiers, mast_share = _DESIGNS[design % len(_DESIGNS)]
    if width < 5 or height < 8:
        tiers = ((1.0, 1.0),)
    elif width < 9 and len(tiers) > 2:  # a setback is a whole pixel, and there is room for one
        tiers = (tiers[0], (1.0, 0.66))
    mast = round(mast_share * min(width * 0.8, height / 3)) if width >= 4 else 0
    foot = height + max(depth // 2 + 1, mast)
    parts = np.zeros((foot + depth - depth // 2 + 1, width), np.int16)
    base, walls = 0, _walls(grain, dark, 64 << ((height + depth) // 64).bit_length())
    for ends, share in tiers:
        inset = min(round(width * (1 - share) / 2), (width - 1) // 2)
        wide, top = width - 2 * inset, round(height * ends)
        near, deep = round(left * wide / width), round(depth * wide / width)
        level, rows = top + deep // 2, top - base + deep + 1  # of its first row, above the foot
        lid, under, sole = _ends(wide, near, deep, ends == 1.0, grain)
        start = len(walls) // 2 - 1 - level
        tier = walls[start : start + rows].take(_columns(design, wide, near, grain), axis=1)
        np.copyto(tier[: len(lid)], lid[:rows], where=under[:rows])
        tier[rows - len(sole) :] *= sole
        there = parts[foot - level : foot - level + rows, inset : inset + wide]
        if base:
            np.copyto(there, tier, where=tier > 0)
        else:
            there[:] = tier
        base = top
    if mast:
        thick = max(1, grain - 1)
        parts[foot - height - mast : foot - height, (width - thick) // 2 : (width + thick) // 2] = _MAST
    return Plan(parts, parts > 0, foot)


@lru_cache(maxsize=8)
def _walls(grain: int, dark: bool, height: int) -> Parts:
    """Every column that a wall may have, from that far above the ground to as far below it.

    First is a bare one for each Part. Then come the glazed: for each face, for each kind of window, for each bay.
    """
    level = np.arange(height - 1, -height - 1, -1)[:, None] - 1
    floor = level // (2 * grain)
    right, kind, bay = np.indices((2, 3, _BAYS)).reshape(3, -1)
    marked = (kind > 0) & (not dark)  # a failure or a commit always has a window to show in
    on = ((_CHANCE[floor % _BAYS, bay] < (90 if dark else 232)) | marked) & (level >= 0) & (level // grain % 2 == 1)
    glazed = np.where(on, _WINDOWS + np.where(kind, kind + 1, right) + 4 * floor, Part.LEFT + right)
    return np.hstack((np.tile(np.arange(_WINDOWS), (len(level), 1)), glazed)).astype(np.int16)


@lru_cache(maxsize=1024)
def _columns(design: int, width: int, left: int, grain: int) -> NDArray[np.intp]:
    """Which column of `_walls` each one of this wall is."""
    glazing = _GLAZING[design // len(_DESIGNS)]
    bare = {left: Part.CORNER, 0: Part.LEFT_EDGE, width - 1: Part.RIGHT_EDGE} if width > 4 else {0: Part.LEFT_EDGE}
    columns, windows = [], []
    for column in range(width):
        right = column >= left
        out = column - left if right else left - 1 - column  # from the near corner
        bay = (out - right) // grain if width > 4 else 0
        if width > 2 and column in bare:
            columns.append(bare[column].value)
        elif width < 5 or glazing[(bay - (not right)) % len(glazing)]:
            lights = (bay // (3 if len(glazing) == 1 else len(glazing)) * 2 + right + design * 3) % _BAYS
            columns.append(_WINDOWS + right * 3 * _BAYS + lights)
            windows.append(column)
        else:
            columns.append(Part.LEFT + right)
    for kind, marked in ((1, windows[:grain]), (2, windows[grain:][-grain:])):
        for column in marked:
            columns[column] += kind * _BAYS
    return np.array(columns)


@lru_cache(maxsize=512)
def _ends(
    width: int, left: int, depth: int, top: bool, grain: int
) -> tuple[Parts, NDArray[np.bool_], NDArray[np.bool_]]:
    """A tier's roof with the band under it, where that replaces the wall, and what is left of its lowest rows."""
    middles = np.arange(width) + 0.5
    side = depth * left / width
    near = np.rint(np.interp(middles, (0, left, width), (side, depth, depth - side)))
    far = np.rint(np.interp(middles, (0, width - left, width), (side, 0, depth - side)))
    band = grain if top and width > 2 else 0
    row = np.arange(depth + 1 + band)[:, None]
    lid = np.where(row == near, Part.ROOF_RIM if top else Part.TERRACE_RIM, Part.ROOF if top else Part.TERRACE)
    lid = np.where(row > near, np.where(middles < left, Part.LEFT_CROWN, Part.RIGHT_CROWN), lid)
    return (lid * (row >= far)).astype(np.int16), row <= near + band, row[: depth + 1] <= near
