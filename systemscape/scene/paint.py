"""Putting things on a picture, clipped to its edges."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint32]  # (height, width) of Ink | 0xRRGGBB; two pixels make one cell
Points = NDArray[np.intp]
Window = tuple[slice, slice]


class Glaze(NamedTuple):
    """Translucent colour. Both arrays are (height, width * 4), in 256ths, one entry for each byte of a pixel."""

    keep: NDArray[np.uint16]
    add: NDArray[np.uint16]


def glaze(colour: int, opacity: NDArray[Any]) -> Glaze:
    """`opacity` is (height, width) of 0..1. The ink underneath is kept."""
    taken = (opacity * 256).astype(np.uint16)[..., None] * _bytes(0x010101)
    height = len(opacity)
    return Glaze((256 - taken).reshape(height, -1), (taken * _bytes(colour)).reshape(height, -1))


def _bytes(pixel: int) -> NDArray[np.uint8]:
    return np.array([pixel], np.uint32).view(np.uint8)


def overlap(picture: NDArray[Any], top: int, left: int, height: int, width: int) -> tuple[Window, Window] | None:
    """The part of a rectangle that is on the picture: in the picture's terms, then in its own."""
    rows, columns = picture.shape
    if top >= 0 and left >= 0 and top + height <= rows and left + width <= columns:
        return (slice(top, top + height), slice(left, left + width)), (slice(height), slice(width))
    y0, x0, y1, x1 = max(top, 0), max(left, 0), min(top + height, rows), min(left + width, columns)
    if y0 >= y1 or x0 >= x1:
        return None
    return (slice(y0, y1), slice(x0, x1)), (slice(y0 - top, y1 - top), slice(x0 - left, x1 - left))


def stamp(picture: Pixels, top: int, left: int, pixels: Pixels, mask: NDArray[np.bool_]) -> None:
    height, width = mask.shape
    under = picture[top : top + height, left : left + width]
    if top >= 0 and left >= 0 and under.shape == mask.shape:  # as for most towers, and there are many
        np.copyto(under, pixels, where=mask)
    elif windows := overlap(picture, top, left, height, width):
        there, here = windows
        np.copyto(picture[there], pixels[here], where=mask[here])


def wash(picture: Pixels, top: int, left: int, coat: Glaze) -> None:
    height, width = coat.keep.shape
    channels = picture.view(np.uint8)
    if windows := overlap(channels, top, left * 4, height, width):
        there, here = windows
        under = channels[there]
        under[:] = (under * coat.keep[here] + coat.add[here]) >> 8


def lighten(picture: Pixels, top: int, left: int, pixels: Pixels) -> None:
    """Keep the brighter of each channel, so that the order of drawing does not matter."""
    if windows := overlap(picture, top, left, *pixels.shape):
        there, here = windows
        under = picture[there].view(np.uint8)
        np.maximum(under, pixels[here].view(np.uint8), out=under)


def fill(picture: Pixels, top: int, left: int, height: int, width: int, pixel: int) -> None:
    picture[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)] = pixel


def plot(picture: Pixels, rows: Points, columns: Points, pixel: int) -> None:
    height, width = picture.shape
    inside = (rows.view(np.uintp) < height) & (columns.view(np.uintp) < width)  # a negative reads as huge
    picture[rows[inside], columns[inside]] = pixel
