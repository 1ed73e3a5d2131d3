"""Lettering in pixels: the emblem over a tower, and the count that can be read across a room."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from systemscape.model import Session, State
from systemscape.scene.paint import Pixels, stamp
from systemscape.scene.palette import PANEL, STATE_COLOURS, Ink

Mask = NDArray[np.bool_]

_FIGURES = {
    "0": ".####. ##..## ##..## ##..## ##..## ##..## .####.",
    "1": "..##.. ####.. ..##.. ..##.. ..##.. ..##.. ######",
    "2": ".####. ##..## ....## ...##. ..##.. .##... ######",
    "3": ".####. ##..## ....## ..###. ....## ##..## .####.",
    "4": "##..## ##..## ##..## ###### ....## ....## ....##",
    "5": "###### ##.... #####. ....## ....## ##..## .####.",
    "6": ".####. ##.... #####. ##..## ##..## ##..## .####.",
    "7": "###### ....## ...##. ...##. ..##.. ..##.. ..##..",
    "8": ".####. ##..## ##..## .####. ##..## ##..## .####.",
    "9": ".####. ##..## ##..## ##..## .##### ....## .####.",
}
_LETTERS = {
    " ": ". . . . .",
    "A": ".##. #..# #### #..# #..#",
    "B": "###. #..# ###. #..# ###.",
    "D": "###. #..# #..# #..# ###.",
    "E": "#### #... ###. #... ####",
    "F": "#### #... ###. #... #...",
    "I": "### .#. .#. .#. ###",
    "L": "#.. #.. #.. #.. ###",
    "N": "#..# ##.# #.## #..# #..#",
    "O": ".##. #..# #..# #..# .##.",
    "P": "###. #..# ###. #... #...",
    "R": "###. #..# ###. #.#. #..#",
    "S": ".### #... .##. ...# ###.",
    "U": "#..# #..# #..# #..# .##.",
    "Y": "#...# .#.#. ..#.. ..#.. ..#..",
}
_EMBLEMS = {
    State.NEEDS_YOU: ".###. ##.## ...## ..##. ..#.. ..... ..#..",
    State.FAILED: "#...# .#.#. ..#.. .#.#. #...#",
    State.DONE: "....## #..##. ####.. .##...",
}


class Sign(NamedTuple):
    pixels: Pixels
    mask: Mask


def _bitmap(drawing: str) -> Mask:
    return np.array([[dot == "#" for dot in line] for line in drawing.split()])


def _write(text: str, font: dict[str, str], scale: int) -> Mask:
    letters = np.hstack([np.pad(_bitmap(font[letter]), ((0, 0), (0, 1))) for letter in text])[:, :-1]
    return letters.repeat(scale, 0).repeat(scale, 1)


def _rounded(lettering: Mask, scale: int) -> Mask:
    """With the steps of a bitmap enlarged that much worn down."""
    reach = scale * 2 // 3
    around = sliding_window_view(np.pad(lettering, reach), (2 * reach + 1,) * 2)
    return np.asarray(around.mean((2, 3)) > 0.5)


def _widened(lettering: Mask, width: int) -> Mask:
    spare = max(width - lettering.shape[1], 0)
    return np.pad(lettering, ((0, 0), (spare // 2, spare - spare // 2)))


def _badge(lettering: Mask, margin: int, ground: int, ink: int) -> Sign:
    pixels = np.where(np.pad(lettering, margin), ink, ground).astype(np.uint32)
    mask: Mask = np.ones_like(pixels, bool)
    mask[:: len(mask) - 1, :: len(mask[0]) - 1] = margin < 2
    return Sign(pixels, mask)


def _outlined(lettering: Mask, colour: int) -> Sign:
    """With a shadow, so that it reads against any sky."""
    body, shadow = np.pad(lettering, (0, 1)), np.pad(lettering, (1, 0))
    return Sign(np.where(body, colour | Ink.SIGN, PANEL | Ink.WALL).astype(np.uint32), body | shadow)


@lru_cache(maxsize=32)
def emblem(state: State, colour: int, scale: int, *, loud: bool, roomy: bool) -> Sign | None:
    """A loud one is cut out of a solid badge."""
    if state not in _EMBLEMS:
        return None
    mark = _write("!", {"!": _EMBLEMS[state]}, scale)
    if loud:
        return _badge(mark, scale * (1 + roomy), colour | Ink.SIGN, PANEL | Ink.WALL)
    return _outlined(mark, colour)


class Tally(NamedTuple):
    sign: Sign
    colour: int
    words: tuple[str, ...]  # to be set under it, where the pane is too small or too plain to letter them in pixels

    @property
    def width(self) -> int:
        return len(self.sign.mask[0])


def tally(calling: Sequence[Session], width: int, height: int, ascii_only: bool) -> Tally | None:
    """How many need the user, or else how many have failed. None where there are none, or the picture is small."""
    scale = min(max(width // 80, width >= 50), height // 76 if ascii_only else max(height - 8, 0) // 40)
    for state in (State.NEEDS_YOU, State.FAILED):
        if scale and (sessions := [session for session in calling if session.state is state]):
            guess = not any(session.certain and not session.stale for session in sessions)
            return _tally(state, len(sessions), guess, scale, ascii_only)
    return None


@lru_cache(maxsize=4)
def _tally(state: State, count: int, guess: bool, scale: int, ascii_only: bool) -> Tally:
    colour, verb = STATE_COLOURS[state], "NEEDS" if count == 1 else "NEED"
    lines = ("PROBABLY",) * guess + ("FAILED" if state is State.FAILED else f"{verb} YOU",)
    if ascii_only:  # a dot has to be a whole cell
        figure = _widened(_write(str(count), _FIGURES, 2 * ((scale + 1) // 2)), max(map(len, lines)))
        return Tally(Sign(np.full(figure.shape, colour | Ink.SIGN, np.uint32), figure), colour, lines)
    small = scale // 2
    figure = _rounded(_write(str(count), _FIGURES, scale), scale)
    badge = _badge(_widened(figure, len(figure)), max(2, scale), colour | Ink.SIGN, PANEL | Ink.WALL)
    if not small:
        return Tally(badge, colour, lines)
    words = [_write(line, _LETTERS, small) for line in (lines if guess else lines[0].split())]
    height, left, pitch = len(badge.mask), badge.mask.shape[1] + 2 * small, 7 * small
    width = left + max(word.shape[1] for word in words) + 2 * small
    pixels = np.full((height, width), PANEL | Ink.WALL, np.uint32)
    pixels[:: height - 1, :: width - 1] = 0
    stamp(pixels, 0, 0, *badge)
    for line, word in enumerate(words):
        top = (height - pitch * len(words) + 2 * small) // 2 + line * pitch
        pixels[top : top + len(word), left : left + word.shape[1]][word] = colour | Ink.SIGN
    return Tally(Sign(pixels, pixels > 0), colour, ())
