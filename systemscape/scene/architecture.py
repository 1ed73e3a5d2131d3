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
    NOTHING = 0
    LEFT = 1
    RIGHT = 2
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


class Shape(NamedTuple):
    """All in pixels."""

    design: int
    width: int
    left: int  # how much of the width the left face takes
    height: int
    depth: int  # of its roof, from the near corner to the far
    grain: int  # the side of a window
    dark: bool  # most of its lights are out


class Plan(NamedTuple):
    parts: Parts  # (rows, width)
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
_CHANCE = np.frombuffer(random.Random(1).randbytes(64 * 64), np.uint8).reshape(64, 64)


def floors_in(height: float, depth: int, grain: int) -> int:
    """Those that show however the height is rounded. From the rounded one, colours would shuffle in a move."""
    return max(1, (int(height) - 2 - depth // 2) // (2 * grain))


def draft(shape: Shape) -> Plan:
    design, width, left, height, depth, grain, dark = shape
    tiers, mast_share = _DESIGNS[design % len(_DESIGNS)]
    if width < 5 or height < 8:
        tiers = ((1.0, 1.0),)
    elif width < 9 and len(tiers) > 2:  # a setback is a whole pixel, and there is room for one
        tiers = (tiers[0], (1.0, 0.66))
    mast = round(mast_share * min(width * 0.8, height / 3)) if width >= 4 else 0
    foot = height + max(depth // 2 + 1, mast)
    parts = np.zeros((foot + depth - depth // 2 + 1, width), np.int16)
    base = 0
    for ends, share in tiers:
        inset = min(round(width * (1 - share) / 2), (width - 1) // 2)
        wide, top = width - 2 * inset, round(height * ends)
        near, deep = round(left * wide / width), round(depth * wide / width)
        first = foot - top - deep // 2
        lid, under, sole = _ends(wide, near, deep, ends == 1.0, grain)
        rows = top - base + deep + 1
        level = top + deep // 2  # of its first row, above the foot
        wall = _storeys(design, wide, near, grain, dark, 64 * (1 + (height + depth) // 64))
        start = len(wall) - _BASEMENT - level
        tier = wall.take(np.arange(start, start + rows), axis=0, mode="clip")
        np.copyto(tier[: len(lid)], lid[:rows], where=under[:rows])
        tier[rows - len(sole) :] *= sole
        np.copyto(parts[first : first + rows, inset : inset + wide], tier, where=tier > 0)
        base = top
    thick = max(1, grain - 1)
    parts[foot - height - mast : foot - height, (width - thick) // 2 : (width + thick) // 2] = Part.MAST
    return Plan(parts, foot)


_BASEMENT = 1  # bare rows under the lowest floor; further ones repeat the last


@lru_cache(maxsize=256)
def _columns(design: int, width: int, left: int, grain: int) -> tuple[Parts, Parts, NDArray[np.intp]]:
    """For each column: its bare wall, its window (0 for none), and which window that is."""
    glazing = _GLAZING[design // len(_DESIGNS)]
    bare, lit, bays = [], [], []
    for column in range(width):
        right = column >= left
        out = column - left if right else left - 1 - column  # from the near corner
        bay = (out - right) // grain if width > 4 else 0
        part = Part.RIGHT if right else Part.LEFT
        if width > 4 and column in (0, width - 1):
            part = Part.RIGHT_EDGE if column else Part.LEFT_EDGE
        elif width > 4 and column == left:
            part = Part.CORNER
        elif width > 2 and column == 0:
            part = Part.LEFT_EDGE
        glazed = part in (Part.LEFT, Part.RIGHT) and (width < 5 or glazing[(bay - (not right)) % len(glazing)])
        bare.append(part)
        lit.append(Part.WINDOWS + right if glazed else 0)
        bays.append((bay // (3 if len(glazing) == 1 else len(glazing)) * 2 + right + design * 3) % 64)
    windows = [column for column in range(width) if lit[column]]
    for column in windows[:grain]:
        lit[column] = Part.WINDOWS + 2
    for column in windows[grain:][-grain:]:
        lit[column] = Part.WINDOWS + 3
    return np.array(bare, np.int16), np.array(lit, np.int16), np.array(bays)


@lru_cache(maxsize=256)
def _storeys(design: int, width: int, left: int, grain: int, dark: bool, rows: int) -> Parts:
    """(rows, width): a wall of any height, from the top down to the ground."""
    bare, lit, bays = _columns(design, width, left, grain)
    level = np.arange(rows - _BASEMENT, -_BASEMENT, -1)[:, None] - 1
    floor = level // (2 * grain)
    marked = (lit > Part.WINDOWS + 1) & (not dark)  # a failure or a commit always has a window to show in
    on = ((_CHANCE[floor % 64, bays] < (90 if dark else 232)) | marked) & (lit > 0)
    return np.where(on & (level >= 0) & (level % (2 * grain) >= grain), lit + 4 * floor, bare).astype(np.int16)


@lru_cache(maxsize=256)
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
