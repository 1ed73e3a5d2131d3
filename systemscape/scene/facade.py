"""A tower in colour: its state on the roof and its events in the windows."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from systemscape.model import Band, Session, State
from systemscape.scene.architecture import Plan
from systemscape.scene.cells import Depth
from systemscape.scene.daylight import Light
from systemscape.scene.paint import Pixels
from systemscape.scene.palette import BAND_COLOURS, RGB_BITS, STATE_COLOURS, WHITE, Ink, mix

MOST_STOREYS = 32
HAZE_LEVELS, TURN_LEVELS, SHADOW_LEVELS = 4, 2, 3
_FAILED, _COMMITTED = 8, 16  # flags beside a Band


class Mood(NamedTuple):
    """How a session's tower is lit."""

    state: State
    calling: bool
    stale: bool
    dark: bool  # most of its lights are out

    @staticmethod
    def of(session: Session, recalled: bool) -> "Mood":
        """An ended tower is lit again when `recalled`: while it is the subject, or no living one has to stand out."""
        dark = session.stale or (session.state is State.ENDED and not recalled)
        return Mood(session.state, session.calling and not session.stale, session.stale, dark)

    @property
    def colour(self) -> int:
        return mix(STATE_COLOURS[self.state], 0x606470, 0.65) if self.stale else STATE_COLOURS[self.state]

    @property
    def glow(self) -> int:
        """The light that it casts. Amber thinned over blue water would be olive, so its glow is orange."""
        return 0xFF9018 if self.state is State.NEEDS_YOU else self.colour


# After the mood: levels of haze, of the lit face's turn to the light, and of shadow; and whether it is plain.
Lighting = tuple[Light, Mood, int, int, int, bool]


def storeys(floors: bytes) -> bytes:
    """The events merged into a few runs: the commonest Band of each, flagged if it holds a failure or a commit.

    A run is a power of two long, so that a new event leaves the older runs as they are.
    """
    run = 1 << ((max(len(floors), 1) - 1) // MOST_STOREYS).bit_length()
    failure, commit = int(Band.FAILURE), int(Band.COMMIT)
    merged = bytearray()
    for start in range(0, len(floors), run):
        events = floors[start : start + run]
        merged.append(
            _commonest(events[:: 1 + run // 16]) | _FAILED * (failure in events) | _COMMITTED * (commit in events)
        )
    return bytes(merged or [0])


@lru_cache(maxsize=2048)
def _commonest(events: bytes) -> int:
    return max(set(events) - {0} or {0}, key=events.count)


@lru_cache(maxsize=512)
def spread(merged: bytes, floors: int) -> NDArray[np.uint8]:
    """The runs fitted to that many floors. No flag is lost."""
    runs, starts = np.frombuffer(merged, np.uint8), np.arange(floors) * len(merged) // floors
    return np.asarray(runs[starts] | np.bitwise_or.reduceat(runs, starts) & (_FAILED | _COMMITTED), np.uint8)


@lru_cache(maxsize=256)
def _paints(light: Light, mood: Mood, haze: int, turn: int, shadow: int, plain: bool) -> tuple[Pixels, Pixels]:
    """The colour of each Part, and (32, 4) colours for the windows of each kind of floor."""
    shade, sunny, glint = light.walls
    colour, ended = mood.colour, mood.state is State.ENDED
    lean = (turn + 0.5) / TURN_LEVELS
    left, right = mix(shade, sunny, 0.06 + 0.24 * lean), mix(shade, sunny, 0.6 + 0.4 * lean)
    if not light.blends:
        left, right = shade, sunny
    corner, rim = mix(right, glint, 0.4), mix(sunny, glint, 0.45)
    edges, terrace = (left, right), mix(sunny, glint, 0.15)
    roof, roof_rim, crowns = colour, mix(colour, WHITE, 0.45), (mix(colour, 0, 0.5), mix(colour, 0, 0.2))
    if ended:
        if mood.dark and light.blends:  # three flat tones, close to that of the ground
            left, right = mix(left, light.land[0], 0.15), mix(right, shade, 0.3)
            rim = terrace = mix(sunny, light.land[0], 0.05)
        elif mood.dark and light.depth is Depth.PALETTE:
            right, rim, terrace = mix(shade, sunny, 0.4), mix(shade, sunny, 0.8), mix(shade, sunny, 0.8)
        roof, roof_rim, crowns, corner, edges = terrace, rim, (left, right), right, (left, right)
    elif mood.calling and light.depth is not Depth.BASIC:
        ember = 0xC86400 if mood.state is State.NEEDS_YOU else 0xB01030
        left, right = mix(0x180C14, ember, 0.34), mix(0x180C14, ember, 0.78)
        corner, rim, terrace = mix(ember, colour, 0.8), colour, mix(ember, colour, 0.3)
        edges = mix(left, ember, 0.4), mix(ember, colour, 0.2)
        if not light.blends:  # the nearest of the 256 would make amber red, and red magenta
            left, right = edges = (0x875F00, 0xAF8700) if mood.state is State.NEEDS_YOU else (0x5F0000, 0xAF0000)
            corner, terrace = colour, right
    elif plain and light.depth is not Depth.BASIC:  # a dark sliver under a bright roof
        left, right = (mix(shade, colour, 0.1), mix(sunny, colour, 0.12)) if light.blends else (shade, sunny)
        roof = roof_rim = mix(shade, colour, 0.8)
        edges = crowns = left, right
    elif light.blends:
        left, right = mix(left, colour, 0.1), mix(mix(right, shade, 0.2), colour, 0.22)
        corner, rim, edges = mix(corner, colour, 0.3), mix(rim, colour, 0.55), (left, right)
    if mood.state is State.QUIET or mood.stale:
        roof_rim, roof = colour, mix(colour, shade, 0.3)
    if light.depth is Depth.BASIC:
        corner = right = rim = glint if mood.dark or shadow > 1 else colour
        edges, roof_rim = (rim, rim), rim if ended else colour
        roof, crowns = colour, (colour, colour)
    lid, eave = (
        (Ink.WALL, Ink.EAVE) if mood.dark or ended or (shadow > 1 and not light.blends) else (Ink.ROOF, Ink.ROOF)
    )
    side = Ink.SUNNY_WALL if mood.calling else Ink.WALL
    if plain:  # in line art it is one upright stroke, or nothing if it is dark
        side, eave = (side, Ink.WALL) if mood.dark else (Ink.EDGE, eave)
    parts = [
        (left, Ink.WALL), (right, side), (edges[0], Ink.EDGE), (edges[1], Ink.EDGE), (corner, side),
        (terrace, Ink.WALL), (rim, Ink.EAVE),
        (roof, lid), (roof_rim, eave), (crowns[0], lid), (crowns[1], lid), (rim, Ink.EDGE),
    ]  # fmt: skip
    mist = haze / HAZE_LEVELS * (0.4 if ended else 0.0 if mood.calling else 0.2) * light.blends
    gloom = shadow / SHADOW_LEVELS * (0.32 if light.blends else 0.3 * (light.depth is Depth.PALETTE))
    shine = 0.44 - 0.08 * shadow if mood.dark else 1.0 if mood.state is State.WORKING else 0.8

    def distant(tint: int) -> int:
        return mix(mix(tint, light.air[0], mist), shade * light.blends, gloom)

    def window(band: Band, wall: int, share: float) -> int:
        tint = BAND_COLOURS[band]
        if plain:  # windows in so few pixels would be confetti
            return distant(wall) | Ink.WALL
        if mood.calling and band < Band.FAILURE and light.blends:
            tint = mix(tint, mix(colour, WHITE, 0.55), 0.7)
        if light.depth is Depth.BASIC and (mood.dark or shadow > 1):
            return glint | Ink.EMBER
        return distant(mix(wall, tint, share * shine * (1 - gloom * 0.4))) | (Ink.EMBER if mood.dark else Ink.WINDOW)

    lit = [(window(band, left, 0.62 if light.blends else 1), window(band, right, 1)) for band in Band]
    windows = np.zeros((4, 8, 4), np.uint32)  # flags, band, place
    windows[:, : len(lit)] = [pair * 2 for pair in lit]
    windows[1::2, :, 2], windows[2:, :, 3] = lit[Band.FAILURE][1], lit[Band.COMMIT][1]
    colours = [0, *(distant(tint) | ink for tint, ink in parts)]
    return np.array(colours, np.uint32), windows.reshape(32, 4)


class Facade:
    """One tower's pixels, made again only as far as they have changed."""

    pixels: Pixels  # (rows, width)
    mask: NDArray[np.bool_]

    def __init__(self) -> None:
        self._plan: Plan | None = None
        self._coat: tuple[bytes, int, Lighting] | None = None
        self._colours: Pixels = np.zeros(0, np.uint32)  # of each Part
        self._reflection: Pixels | None = None
        self._foot = 0

    def refresh(self, plan: Plan, merged: bytes, floors: int, lighting: Lighting) -> None:
        if (coat := (merged, floors, lighting)) != self._coat:
            (colours, windows), kinds = _paints(*lighting), spread(merged, floors)
            spare = windows[merged[-1] % _FAILED, 1:2]  # for any window above the top floor
            self._coat, self._colours = coat, np.concatenate((colours, windows.take(kinds, 0).ravel(), spare))
        elif plan is self._plan:
            return
        self._plan, self._reflection, self.mask, self._foot = plan, None, plan.mask, plan.foot
        self.pixels = self._colours.take(plan.parts, mode="clip")

    @property
    def reflection(self) -> Pixels:
        """Upside down, squat, dim and broken by ripples."""
        if self._reflection is None:
            upturned = self.pixels[self._foot - 1 :: -2]
            fade = _fade(len(upturned))
            self._reflection = (((upturned & RGB_BITS).view(np.uint8) * fade) >> 8).astype(np.uint8).view(np.uint32)
        return self._reflection


@lru_cache(maxsize=128)
def _fade(rows: int) -> NDArray[np.uint16]:
    return (np.linspace(170, 70, rows) * (np.arange(rows) % 2 * 0.45 + 0.55)).astype(np.uint16)[:, None]
