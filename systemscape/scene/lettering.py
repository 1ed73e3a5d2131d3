"""Styled text as cells."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import wcwidth
from numpy.typing import NDArray

from systemscape import text
from systemscape.scene.cells import CLUSTER, WIDE_TAIL, Depth, Look, Style
from systemscape.scene.palette import PANEL, TEXT
from systemscape.scene.reduction import Planes, reduce


class Span(NamedTuple):
    words: str
    colour: int = TEXT
    bold: bool = False
    chip: bool = False  # dark letters on the colour


Line = tuple[Span, ...]


class Card(NamedTuple):
    planes: Planes  # (4, lines, width)
    clusters: tuple[str, ...]
    high: int
    wide: int
    lines: tuple[Line, ...]  # that it was set from


@lru_cache(maxsize=256)
def typeset(lines: tuple[Line, ...], widest: int, look: Look, mirrored: bool = False) -> Card:
    """A panel as wide as its longest line, with each line cut to `widest` cells.

    If `mirrored`, the spans of each line run from its right edge.
    """
    clusters: list[str] = []
    rows = []
    for line in lines:
        cells: list[tuple[int, int, int, int]] = []
        for span in line:
            words = text.cut(span.words, widest - len(cells))
            colours = (PANEL, span.colour) if span.chip else (span.colour, PANEL)
            style = Style.BOLD * span.bold + Style.REVERSE * (span.chip and look.depth is Depth.NONE)
            letters = [(glyph, *colours, style) for glyph in _glyphs(words, look, clusters)]
            cells = letters + cells if mirrored else cells + letters
        rows.append(cells[:widest])
    width = max(map(len, rows))
    blank = (ord(" "), TEXT, PANEL, 0)
    rows = [[blank] * (width - len(row)) + row if mirrored else row + [blank] * (width - len(row)) for row in rows]
    padded = np.array(rows, np.uint32).reshape(len(rows), width, 4)
    planes = np.ascontiguousarray(padded.transpose(2, 0, 1))
    planes[1:3] = reduce(planes[1:3], look.depth)
    return Card(planes, tuple(clusters), len(rows), width, lines)


def _glyphs(words: str, look: Look, clusters: list[str]) -> Iterable[int]:
    if look.ascii_only or words.isascii():
        return map(ord, text.to_ascii(words))
    glyphs = []
    for grapheme in wcwidth.iter_graphemes(words):
        if cells := text.width(grapheme):
            if len(grapheme) > 1:
                clusters.append(grapheme)
            glyphs.append(CLUSTER + len(clusters) - 1 if len(grapheme) > 1 else ord(grapheme))
            glyphs += [WIDE_TAIL] * (cells - 1)
    return glyphs


def lay(planes: Planes, clusters: list[str], row: int, column: int, card: Card) -> None:
    """The card must fit."""
    cells = planes[:, row : row + card.high, column : column + card.wide]
    cells[:] = card.planes
    if card.clusters:
        glyphs: NDArray[np.uint32] = cells[0]
        glyphs[glyphs >= CLUSTER] += len(clusters)
        clusters += card.clusters
