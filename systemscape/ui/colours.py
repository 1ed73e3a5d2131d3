"""Reducing a frame's colours to those that the terminal has."""

from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from systemscape.scene.cells import DEFAULT, INDEXED, Cells, Depth

_CUBE_LEVELS = np.array([0, 95, 135, 175, 215, 255])
_GREY_LEVELS = np.arange(8, 248, 10)
_CUBE_START, _GREY_START = 16, 232
_RGB_KEYS = 1 << 15  # five bits a channel


def _nearest(levels: NDArray[np.int64], values: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, values)


def _to_palette(rgb: NDArray[np.int64]) -> NDArray[np.int64]:
    """The nearer of the colour cube and the grey ramp, for each column of (3, n). Themes redefine the first 16."""
    cube = _nearest(_CUBE_LEVELS, rgb)
    grey = _nearest(_GREY_LEVELS, rgb.sum(axis=0) // 3)
    cube_error = ((_CUBE_LEVELS[cube] - rgb) ** 2).sum(axis=0)
    grey_error = ((_GREY_LEVELS[grey] - rgb) ** 2).sum(axis=0)
    return np.where(grey_error < cube_error, _GREY_START + grey, _CUBE_START + 36 * cube[0] + 6 * cube[1] + cube[2])


def _to_basic(rgb: NDArray[np.int64]) -> NDArray[np.int64]:
    """By hue, not distance: the nearest of 16 colours to most soft tints is a grey, and the hue is the message."""
    high, low = rgb.max(axis=0), rgb.min(axis=0)
    lit = 2 * rgb > high + low
    hue = lit[0] + 2 * lit[1] + 4 * lit[2] + 8 * (high > 215)
    grey = np.array([0, 8, 7, 15])[np.searchsorted([64, 150, 225], high)]
    return np.where((high < 64) | (4 * (high - low) < high), grey, hue)


@cache
def _table(depth: Depth) -> NDArray[np.uint32]:
    """The reduced colour for each RGB key, then for each palette number, then for the default."""
    keys = np.arange(_RGB_KEYS)
    rgb = np.stack([keys >> 10, keys >> 5 & 31, keys & 31]) * 255 // 31
    if depth is Depth.PALETTE:
        numbers = np.concatenate([_to_palette(rgb), np.arange(256)])
    else:
        cube = _CUBE_LEVELS[np.indices((6, 6, 6)).reshape(3, -1)]
        upper = np.concatenate([cube, np.tile(_GREY_LEVELS, (3, 1))], axis=1)
        numbers = np.concatenate([_to_basic(rgb), np.arange(_CUBE_START), _to_basic(upper)])
    return np.append(numbers + INDEXED, DEFAULT).astype(np.uint32)


def _reduce(colours: NDArray[np.uint32], depth: Depth) -> NDArray[np.uint32]:
    if depth is Depth.NONE:
        return np.full_like(colours, DEFAULT)
    rgb_keys = (colours >> 9 & 0x7C00) | (colours >> 6 & 0x3E0) | (colours >> 3 & 0x1F)
    other_keys = (colours & 0xFF) + (colours >> 25 << 8) + _RGB_KEYS
    return _table(depth).take(np.where(colours < INDEXED, rgb_keys, other_keys))


def reduce(cells: Cells, depth: Depth) -> Cells:
    if depth is Depth.TRUECOLOUR:
        return cells
    return replace(cells, foreground=_reduce(cells.foreground, depth), background=_reduce(cells.background, depth))
