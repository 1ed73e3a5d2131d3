"""Drawing: urwid's rows of text become cell arrays, and are laid over the scene's."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import wcwidth
from numpy.typing import NDArray

from systemscape.scene.cells import CLUSTER, DEFAULT, INDEXED, WIDE_TAIL, Cells
from systemscape.text import is_narrow, to_ascii, width

SCENE = "scene"  # the display attribute of the cells that the scene shows through
SPACE = ord(" ")

Run = tuple[Hashable, Any, bytes]  # of a canvas row: display attribute, character set, UTF-8

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f]")
_ASCII_DRAWING = str.maketrans("╭╮╰╯┌┐└┘├┤━▁▂▃▄▅▆▇█▌▐↑↓", "++++++++++=_.,:=+*#||^v")


class Pen(NamedTuple):
    foreground: int = DEFAULT
    background: int = DEFAULT
    style: int = 0


@dataclass(frozen=True, slots=True)
class Layer:
    """A screenful of text, with a hole where the scene goes."""

    cells: Cells
    hole: NDArray[np.bool_]  # (rows, columns)


class _Row(NamedTuple):
    planes: NDArray[np.uint32]  # (5, columns): glyph, foreground, background, style, hole
    clusters: list[str]


def blank(columns: int, rows: int) -> Cells:
    """What a cleared terminal shows."""
    shape = (rows, columns)
    colours = np.full(shape, DEFAULT, np.uint32)
    return Cells(np.full(shape, SPACE, np.uint32), colours, colours.copy(), np.zeros(shape, np.uint8), [])


def printable(text: str, ascii_only: bool) -> str:
    text = text if text.isprintable() else _CONTROLS.sub("", text)
    return to_ascii(text.translate(_ASCII_DRAWING)) if ascii_only else text


def graphemes(text: str) -> Iterator[tuple[str, int]]:
    """Those that cover any cells, and how many."""
    return ((grapheme, cells) for grapheme in wcwidth.iter_graphemes(text) if (cells := width(grapheme)))


def _glyphs(text: str, clusters: list[str]) -> bytes:
    """One little-endian 32-bit glyph for each cell that the text covers."""
    if is_narrow(text):
        return text.encode("utf-32-le")
    glyphs: list[int] = []
    for grapheme, cells in graphemes(text):
        if len(grapheme) == 1:
            glyphs.append(ord(grapheme))
        else:
            glyphs.append(CLUSTER + len(clusters))
            clusters.append(grapheme)
        glyphs += [WIDE_TAIL] * (cells - 1)
    return np.array(glyphs, "<u4").tobytes()


class Typesetter:
    """Turns a canvas's rows into a Layer. Only rows that the last canvas lacked cost anything."""

    def __init__(self, pen_of: Callable[[Hashable], Pen], columns: int, ascii_only: bool) -> None:
        self._pen_of = pen_of
        self._columns = columns
        self._ascii_only = ascii_only
        self._rows: dict[tuple[Run, ...], _Row] = {}

    def layer(self, content: Iterable[Sequence[Run]]) -> Layer:
        known, self._rows = self._rows, {}
        planes: list[NDArray[np.uint32]] = []
        clusters: list[str] = []
        for runs in map(tuple, content):
            row = self._rows[runs] = known.get(runs) or known.setdefault(runs, self._set(runs))
            planes.append(row.planes)
            if row.clusters:
                planes[-1] = row.planes.copy()
                planes[-1][0, row.planes[0] >= CLUSTER] += len(clusters)
                clusters += row.clusters
        glyphs, foreground, background, styles, hole = np.concatenate(planes, axis=1).reshape(5, len(planes), -1)
        cells = Cells(glyphs, foreground, background, styles.astype(np.uint8), clusters)
        return Layer(cells, hole.astype(np.bool_))

    def _set(self, runs: Sequence[Run]) -> _Row:
        clusters: list[str] = []
        pieces, pens = [], []
        # Spaces past the end make up a short row, and show whether a wide character straddles the edge.
        for attribute, _, data in (*runs, (None, None, b" " * (self._columns + 1))):
            pieces.append(_glyphs(printable(data.decode(errors="replace"), self._ascii_only), clusters))
            pens.append((0, *self._pen_of(attribute), attribute == SCENE))
        planes = np.array(pens, np.uint32).T.repeat([len(piece) // 4 for piece in pieces], axis=1)
        planes[0] = np.frombuffer(b"".join(pieces), "<u4")
        edge = self._columns
        while planes[0, edge] == WIDE_TAIL:
            edge -= 1
            planes[0, edge + 1] = SPACE
        planes[0, edge] = SPACE
        return _Row(planes[:, : self._columns].copy(), clusters)


def darken(cells: Cells) -> Cells:
    """Halves the brightness of RGB colours, in place."""
    for colours in (cells.foreground, cells.background):
        np.copyto(colours, colours >> 1 & 0x7F7F7F, where=colours < INDEXED)
    return cells


def compose(layer: Layer, scene: Cells, top: int) -> Cells:
    """The layer, with the scene in its hole. The scene is as wide as the layer, and starts at row `top`."""
    text = layer.cells
    band = slice(top, top + len(scene.glyphs))
    hole = layer.hole[band]
    covered = not hole.all()
    glyphs = scene.glyphs
    if scene.clusters and text.clusters:
        glyphs = np.where(glyphs >= CLUSTER, glyphs + len(text.clusters), glyphs)
    if covered:
        # A wide character with text over one half loses the other half too.
        halved = (glyphs[:, 1:] == WIDE_TAIL) & (hole[:, 1:] != hole[:, :-1])
        glyphs = glyphs.copy()
        glyphs[:, 1:][halved] = glyphs[:, :-1][halved] = SPACE
    frame = Cells(
        text.glyphs.copy(),
        text.foreground.copy(),
        text.background.copy(),
        text.styles.copy(),
        text.clusters + scene.clusters,
    )
    where = hole if covered else True
    np.copyto(frame.glyphs[band], glyphs, where=where)
    np.copyto(frame.foreground[band], scene.foreground, where=where)
    np.copyto(frame.background[band], scene.background, where=where)
    np.copyto(frame.styles[band], scene.styles, where=where)
    return frame
