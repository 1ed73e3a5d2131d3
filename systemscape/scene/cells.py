"""A picture as terminal cells: what the scene hands to the screen."""

from dataclasses import dataclass
from enum import IntFlag, StrEnum

import numpy as np
from numpy.typing import NDArray

# A colour is 0xRRGGBB, or INDEXED plus a number of the terminal's palette, or DEFAULT for the terminal's own.
INDEXED = 1 << 24
DEFAULT = 2 << 24
WIDE_TAIL = 0  # the glyph of the cell that a wide character's right half covers
CLUSTER = 0x110000  # a glyph from here up is `clusters[glyph - CLUSTER]`: a character with its combining marks


class Depth(StrEnum):
    TRUECOLOUR = "24bit"
    PALETTE = "256"
    BASIC = "16"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Look:
    """What the terminal can show."""

    depth: Depth = Depth.TRUECOLOUR
    ascii_only: bool = False


class Style(IntFlag):
    BOLD = 1
    FAINT = 2
    ITALIC = 4
    UNDERLINE = 8
    REVERSE = 16


@dataclass(slots=True)
class Cells:
    glyphs: NDArray[np.uint32]  # (rows, columns) of code points
    foreground: NDArray[np.uint32]  # (rows, columns) of colours
    background: NDArray[np.uint32]  # (rows, columns) of colours
    styles: NDArray[np.uint8]  # (rows, columns) of Style bits
    clusters: list[str]
