"""Lettering in pixels: the emblem over a tower, and the count that can be read across a room."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from systemscape.model import Session, State
from systemscape.scene.paint import Pixels
from systemscape.scene.palette import PANEL, STATE_COLOURS, Ink

Mask = NDArray[np.bool_]

_FIGURES = {
    "0": ".####. ##..## ##..## ##..## ##..## ##..## .####.",
    "1": ".##. ###. .##. .##. .##. .##. ####",
    "2": ".####. ##..## ....## ...##. ..##.. .##... ######",
    "3": "#####. ....## ....## .####. ....## ....## #####.",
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
    State.FAILED: "##.## .###. ..#.. .###. ##.##",
    State.QUIET: "#.#.#",
    State.DONE: "....# ...#. #.#.. .#...",
}


class Sign(NamedTuple):
    pixels: Pixels
    mask: Mask


def _bitmap(drawing: str) -> Mask:
    return np.array([[dot == "#" for dot in line] for line in drawing.split()])


def _write(text: str, font: dict[str, str], scale: int) -> Mask:
    letters = np.hstack([np.pad(_bitmap(font[letter]), ((0, 0), (0, 1))) for letter in text])[:, :-1]
    return letters.repeat(scale, 0).repeat(scale, 1)


def _badge(lettering: Mask, margin: int, ground: int, ink: int) -> Sign:
    pixels = np.where(np.pad(lettering, margin), ink, ground).astype(np.uint32)
    mask = np.ones(pixels.shape, bool)
    mask[:: len(mask) - 1, :: mask.shape[1] - 1] = False
    return Sign(pixels, mask)


@lru_cache(maxsize=32)
def emblem(state: State, colour: int, scale: int, loud: bool) -> Sign | None:
    """A loud one is cut out of a solid badge."""
    if state not in _EMBLEMS:
        return None
    mark = _write("!", {"!": _EMBLEMS[state]}, scale)
    if loud:
        return _badge(mark, scale + 1, colour | Ink.SIGN, PANEL | Ink.WALL)
    return Sign(np.full(mark.shape, colour | Ink.SIGN, np.uint32), mark)


def tally(calling: Sequence[Session], width: int, height: int) -> Sign | None:
    """How many need the user, or else how many have failed. None where there are none, or the picture is small."""
    scale = min(width // 95, height // 56)
    for state in (State.NEEDS_YOU, State.FAILED):
        if scale and (sessions := [session for session in calling if session.state is state]):
            return _tally(state, len(sessions), not any(session.certain for session in sessions), scale)
    return None


@lru_cache(maxsize=4)
def _tally(state: State, count: int, guess: bool, scale: int) -> Sign:
    verb = "NEEDS" if count == 1 else "NEED"
    lines = ["FAILED"] if state is State.FAILED else [f"{verb} YOU"] if guess or scale == 1 else [verb, "YOU"]
    lines = ["PROBABLY"] * guess + lines
    small = (scale + 1) // 2
    figure = _write(str(count), _FIGURES, max(scale, len(lines) * small))
    words = [_write(line, _LETTERS, small) for line in lines]
    left, pitch = figure.shape[1] + 3 * small, 7 * small
    lettering = np.zeros((len(figure), left + max(word.shape[1] for word in words)), bool)
    lettering[:, : figure.shape[1]] = figure
    top = (len(figure) - pitch * len(words) + 2 * small) // 2
    for line, word in enumerate(words):
        lettering[top + line * pitch :][: len(word), left : left + word.shape[1]] = word
    return _badge(lettering, 1 + small, STATE_COLOURS[state] | Ink.SIGN, PANEL | Ink.WALL)
