"""Pixels become cells, in the colours and glyphs that the terminal has."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from systemscape.scene.cells import DEFAULT, INDEXED, Depth, Look
from systemscape.scene.paint import Pixels
from systemscape.scene.palette import RGB_BITS, Ink

Planes = NDArray[np.uint32]  # (4, rows, columns): glyphs, foregrounds, backgrounds and styles

_SPACE, _UPPER, _LOWER, _FULL = map(ord, " ▀▄█")
_HALVES = np.array([_SPACE, _UPPER, _LOWER, _FULL], np.uint32)
_STROKES = {
    Ink.STAR: ".", Ink.CREST: "~", Ink.SHORE: ".", Ink.ROAD: "+", Ink.EMBER: ".", Ink.WINDOW: "=", Ink.EDGE: "|",
    Ink.EAVE: "_", Ink.ARC: "o", Ink.BEAM: "!", Ink.ROOF: "#", Ink.SPARK: "*", Ink.SIGN: "@",
}  # fmt: skip
_ASCII = np.array([ord(_STROKES.get(ink, " ")) for ink in Ink], np.uint32)
_INKED = np.array([ink in _STROKES and ink is not Ink.EMBER for ink in Ink], np.uint8)


def to_planes(picture: Pixels, look: Look) -> Planes:
    upper, lower = picture[::2], picture[1::2]
    planes = np.zeros((4, *upper.shape), np.uint32)
    glyphs, foreground, background, _ = planes
    if look.ascii_only:
        front, back = np.maximum(upper, lower), np.minimum(upper, lower)
        _ASCII.take(front >> 24, out=glyphs, mode="clip")
        # A stroke needs a surface behind it; where both pixels are strokes, a darker shade of one serves.
        behind = np.where(back < Ink.STAR, back, back >> 2 & 0x3F3F3F if look.depth is not Depth.BASIC else 0)
        foreground[:], background[:] = reduce(front, look.depth), reduce(behind, look.depth)
    elif look.depth is Depth.NONE:
        inked = _INKED.take(picture >> 24, mode="clip")
        _HALVES.take(inked[::2] + 2 * inked[1::2], out=glyphs, mode="clip")
        planes[1:3] = DEFAULT
    else:
        colours = reduce(picture, look.depth)
        upper, lower = colours[::2], colours[1::2]
        # The darker is the background, so a wall stays one colour behind its windows and fewer escapes are sent.
        np.maximum(upper, lower, out=foreground)
        np.minimum(upper, lower, out=background)
        _HALVES.take((upper > lower).view(np.uint8) + 2 * (upper < lower).view(np.uint8), out=glyphs, mode="clip")
    return planes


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
