"""The colours that carry meaning, and what a pixel is made of."""

from enum import IntEnum

from systemscape.model import Band, State

# Amber is kept for one meaning, so nothing else in the picture may come near it.
STATE_COLOURS: dict[State, int] = {
    State.NEEDS_YOU: 0xFFBE1E,
    State.FAILED: 0xFF3B52,
    State.WORKING: 0x38C8FF,
    State.QUIET: 0x9498A8,
    State.DONE: 0x8CFFB4,
    State.ENDED: 0x59627E,
}
BAND_COLOURS: dict[Band, int] = {
    Band.OTHER: 0x8496C4,
    Band.PROMPT: 0xFFF6E6,
    Band.READ: 0x5C9DFF,
    Band.EDIT: 0xC78CFF,
    Band.SHELL: 0x4FE3D6,
    Band.FAILURE: 0xFF4D5E,
    Band.COMMIT: 0xC4F54E,
}
ARC_COLOUR = 0xFF9BE8
WHITE = 0xFFFFFF
PANEL = 0x0A0C18  # behind text
TEXT = 0xEEF1FA
MUTED = 0xA3ADCC
RGB_BITS = 0xFFFFFF


class Ink(IntEnum):
    """The top byte of a pixel: what it depicts, so that it can be drawn without colour or without block glyphs.

    Where two pixels share a cell and only one can be shown, the later ink wins. Sky and water have none.
    """

    LAND = 1 << 24
    WALL = 2 << 24
    SUNNY_WALL = 3 << 24
    STAR = 4 << 24
    CREST = 5 << 24
    SHORE = 6 << 24
    EMBER = 7 << 24  # a window of an ended tower
    EDGE = 8 << 24
    EAVE = 9 << 24  # the outline of a roof that is not lit
    ROAD = 10 << 24
    WINDOW = 11 << 24
    ROOF = 12 << 24
    BEAM = 13 << 24
    SPARK = 14 << 24
    SIGN = 15 << 24


def mix(first: int, second: int, share: float) -> int:
    """The colour `share` of the way from the first to the second, without its ink."""
    taken = int(share * 256)
    kept = 256 - taken
    red_blue = ((first & 0xFF00FF) * kept + (second & 0xFF00FF) * taken) >> 8 & 0xFF00FF
    return red_blue | ((first & 0xFF00) * kept + (second & 0xFF00) * taken) >> 8 & 0xFF00
