"""Pixels become cells, in the colours and glyphs that the terminal has."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from systemscape.scene.cells import DEFAULT, INDEXED, Depth, Look, Style
from systemscape.scene.paint import Pixels
from systemscape.scene.palette import RGB_BITS, Ink

Planes = NDArray[np.uint32]  # (4, rows, columns): glyphs, foregrounds, backgrounds and styles

_HALVES = np.array([ord(glyph) for glyph in " ▀▄█"], np.uint32)
# A glyph for no ink, then for each Ink. Where blocks can be used, only the inks before Ink.ROAD are strokes.
_ASCII = np.array([ord(glyph) for glyph in "    .~..|_+=#!* "], np.uint32)
_FINE = np.array([ord(glyph) for glyph in "   ░.·∙.│─"], np.uint32)


def to_planes(picture: Pixels, look: Look) -> Planes:
    planes = np.zeros((4, len(picture) // 2, picture.shape[1]), np.uint32)
    if look.ascii_only:
        _as_strokes(planes, picture, look.depth)
    elif look.depth in (Depth.BASIC, Depth.NONE):
        _as_line_art(planes, picture, look.depth)
    else:
        _as_blocks(planes, reduce(picture, look.depth))
    return planes


def _as_blocks(planes: Planes, colours: Pixels) -> None:
    """The darker pixel is the background, so a wall stays one colour behind its windows and fewer escapes are sent."""
    upper, lower = colours[::2], colours[1::2]
    _HALVES.take((upper > lower).view(np.uint8) + 2 * (upper < lower).view(np.uint8), out=planes[0], mode="clip")
    np.maximum(upper, lower, out=planes[1])
    np.minimum(upper, lower, out=planes[2])


def _as_line_art(planes: Planes, picture: Pixels, depth: Depth) -> None:
    """With few colours or none, outlines are thin lines and only what shines is solid."""
    upper, lower = picture[::2], picture[1::2]
    front, back = np.maximum(upper, lower), np.minimum(upper, lower)
    solid = (upper >= Ink.ROAD).view(np.uint8) + 2 * (lower >= Ink.ROAD).view(np.uint8)
    planes[0] = np.where(solid, _HALVES.take(solid), _FINE.take(front >> 24, mode="clip"))
    planes[1] = reduce(front, depth)
    planes[2] = reduce(np.zeros_like(back), depth)


def _as_strokes(planes: Planes, picture: Pixels, depth: Depth) -> None:
    upper, lower = picture[::2], picture[1::2]
    front, back = np.maximum(upper, lower), np.minimum(upper, lower)
    _ASCII.take(front >> 24, out=planes[0], mode="clip")
    # A stroke needs a surface behind it; where both pixels are strokes, a darker shade of one serves.
    behind = np.where(back < Ink.STAR, back, back >> 2 & 0x3F3F3F) * (depth is not Depth.BASIC)
    planes[1], planes[2] = reduce(front, depth), reduce(behind, depth)
    planes[3] = ((front >= Ink.SIGN) | (front >> 24 == Ink.BEAM >> 24)) * Style.REVERSE


def reduce(pixels: Pixels, depth: Depth) -> Pixels:
    """Colours as `Cells` holds them."""
    if depth is Depth.TRUECOLOUR:
        return pixels & np.uint32(RGB_BITS)
    if depth is Depth.NONE:
        return np.full_like(pixels, DEFAULT)
    return _table(depth).take(pixels >> 9 & 0x7C00 | pixels >> 6 & 0x3E0 | pixels >> 3 & 0x1F)


@cache
def _table(depth: Depth) -> Pixels:
    """The terminal's colour for each of five bits a channel. It keeps hue before brightness, which avoids mud."""
    channels = np.indices((32, 32, 32)).reshape(3, -1) * 8 + 4  # (3, colours)
    high, low = channels.max(0), channels.min(0)
    if depth is Depth.PALETTE:
        cube = 16 + np.array([36, 6, 1]) @ np.digitize(channels, (52, 115, 155, 195, 235))
        grey = np.where(high < 8, 16, np.where(low > 244, 231, 232 + ((channels.mean(0) - 3) // 10).clip(0, 23)))
        index = np.where((high - low < 30) | (high < 64), grey, cube)
    else:
        hue = np.array([1, 2, 4]) @ (channels > low + (high - low) * 0.55) + 8 * (high > 200)
        grey = np.array([0, 8, 7, 15])[np.digitize(high, (56, 140, 215))]
        index = np.where((high - low < 48) | (high < 56), grey, hue)
    table: Pixels = (index + INDEXED).astype(np.uint32)
    return table
