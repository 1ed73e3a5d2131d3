"""Diffing two frames, and encoding the cells that changed as escapes, with no Python for each cell."""

from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from systemscape.scene.cells import CLUSTER, DEFAULT, INDEXED, WIDE_TAIL, Cells, Style
from systemscape.ui.compose import SPACE, Pen

RESET_PEN = b"\x1b[m"
_SHOWS_ON_SPACE = int(Style.UNDERLINE | Style.REVERSE)  # with these, even a space shows its foreground
_STYLE_CODES = {Style.BOLD: 1, Style.FAINT: 2, Style.ITALIC: 3, Style.UNDERLINE: 4, Style.REVERSE: 7}
_STYLE_MARK, _GLYPH_MARK = 1, 2  # bytes that hold the place of rare, long pieces
_TABLED_GLYPHS = 0x2900  # through the block elements and Braille

# Everything that one cell may need, each piece padded with NULs that are squeezed out at the end.
_SLOTS = np.dtype(
    [
        ("row", "<u8"),  # ESC [ row ;
        ("column", "<u8"),  # column H, or ESC [ column G; then the style's mark, in the last byte
        ("open", "<u2"),  # ESC [
        ("foreground", "<u8"),  # 38;2;red
        ("foreground_rest", "<u8"),  # ;green;blue
        ("between", "u1"),  # ;
        ("background", "<u8"),
        ("background_rest", "<u8"),
        ("close", "u1"),  # m
        ("glyph", "<u4"),
    ]
)
_OPEN = np.uint16(int.from_bytes(b"\x1b[", "little"))


def _words(pieces: Iterable[str]) -> NDArray[np.uint64]:
    return np.array([piece.encode() for piece in pieces], "S8").view("<u8")


def _colour_words(base: int) -> NDArray[np.uint64]:
    """By red, then by palette number, then the default. `base` is 30 for a foreground and 40 for a background."""
    reds = (f"{base + 8};2;{red}" for red in range(256))
    basic = (str(base + number % 8 + 60 * (number // 8)) for number in range(16))
    return _words([*reds, *basic, *(f"{base + 8};5;{number}" for number in range(16, 256)), str(base + 9)])


_FOREGROUNDS, _BACKGROUNDS = _colour_words(30), _colour_words(40)
_CHANNELS = _words(f";{level}" for level in range(256))
_GREEN_BLUES = (_CHANNELS[:, None] | _CHANNELS << np.uint64(32)).ravel()
_CODES = np.arange(_TABLED_GLYPHS, dtype=np.uint32)
_UTF8 = np.select(  # one, two or three bytes; encoding them one by one would add 10 ms to the start
    [_CODES < 0x80, _CODES < 0x800],
    [_CODES, 0x80C0 | _CODES >> 6 | (_CODES & 63) << 8],
    0x8080E0 | _CODES >> 12 | (_CODES >> 6 & 63) << 8 | (_CODES & 63) << 16,
)


@cache
def _moves(size: int) -> tuple[NDArray[np.uint64], NDArray[np.uint64], NDArray[np.uint64]]:
    """To a row; on to a column of it; and to a column of the same row."""
    places = range(1, size + 1)
    return _words(f"\x1b[{n};" for n in places), _words(f"{n}H" for n in places), _words(f"\x1b[{n}G" for n in places)


@cache
def _restyle(old: int, new: int) -> bytes:
    codes = sorted({20 + max(code, 2) for style, code in _STYLE_CODES.items() if old & ~new & style})
    if 22 in codes:  # it ends both bold and faint
        old &= ~int(Style.BOLD | Style.FAINT)
    codes += [code for style, code in _STYLE_CODES.items() if new & ~old & style]
    return f"\x1b[{';'.join(map(str, codes))}m".encode()


@lru_cache(maxsize=4096)
def pen_escape(pen: Pen) -> bytes:
    """What takes up this pen, whichever was held before."""
    codes = [b"", *(b"%d" % code for style, code in _STYLE_CODES.items() if pen.style & style)]
    for words, colour in ((_FOREGROUNDS, pen.foreground), (_BACKGROUNDS, pen.background)):
        if colour < INDEXED:
            codes.append(words[colour >> 16].tobytes() + _GREEN_BLUES[colour & 0xFFFF].tobytes())
        elif colour != DEFAULT:
            codes.append(words[(colour >> 16) + (colour & 0xFF)].tobytes())
    return b"\x1b[%bm" % b";".join(codes).replace(b"\0", b"")


def _inked(glyphs: NDArray[np.uint32], styles: NDArray[np.uint8]) -> NDArray[np.bool_]:
    inked: NDArray[np.bool_] = (glyphs != SPACE) | (styles & _SHOWS_ON_SPACE != 0)
    return inked


def diff(old: Cells, new: Cells) -> NDArray[np.intp]:
    """The flat indices of the cells that look different. A wide character counts as its left half."""
    changed = old.glyphs != new.glyphs
    if old.clusters and new.clusters:
        for row, column in np.argwhere((old.glyphs >= CLUSTER) & (new.glyphs >= CLUSTER)):
            before, after = old.glyphs[row, column] - CLUSTER, new.glyphs[row, column] - CLUSTER
            changed[row, column] = old.clusters[before] != new.clusters[after]
    changed |= old.background != new.background
    changed |= old.styles != new.styles
    changed |= (old.foreground != new.foreground) & _inked(new.glyphs, new.styles)
    changed &= new.glyphs != WIDE_TAIL
    return np.flatnonzero(changed)


def _differs(values: NDArray[np.integer], first: int) -> NDArray[np.bool_]:
    """Whether each value differs from the one before it, or from `first`."""
    differs = np.empty(len(values), np.bool_)
    differs[:1] = values[:1] != first
    np.not_equal(values[1:], values[:-1], out=differs[1:])
    return differs


def _colour(
    slots: NDArray[np.void], field: str, table: NDArray[np.uint64], colours: NDArray[np.uint32], due: NDArray[np.bool_]
) -> None:
    is_rgb = colours < INDEXED
    slots[field] = table.take(np.where(is_rgb, colours >> 16, (colours >> 16) + (colours & 0xFF))) * due
    slots[f"{field}_rest"] = _GREEN_BLUES.take(colours & 0xFFFF) * (due & is_rgb)


def _splice(data: bytes, mark: int, pieces: list[bytes]) -> bytes:
    return b"".join(chain.from_iterable(zip(data.split(bytes([mark])), [*pieces, b""], strict=True)))


def encode(frame: Cells, changed: NDArray[np.intp]) -> bytes:
    """What paints the changed cells, from any cursor position and a reset pen."""
    if not len(changed):
        return b""
    glyphs, styles = frame.glyphs.take(changed), frame.styles.take(changed)
    foreground, background = frame.foreground.take(changed), frame.background.take(changed)
    rare = np.flatnonzero(glyphs >= _TABLED_GLYPHS)
    slots = np.empty(len(changed), _SLOTS)

    rows = changed // frame.glyphs.shape[1]
    columns = changed - rows * frame.glyphs.shape[1]
    new_row = _differs(rows, -1)
    jump = _differs(changed - np.arange(len(changed)), -1)
    jump[rare[rare < len(changed) - 1] + 1] = True  # terminals disagree on the widths of these
    to_row, to_column, along_row = _moves(max(frame.glyphs.shape))
    restyled = _differs(styles, 0)
    slots["row"] = to_row.take(rows) * new_row
    moves = np.where(new_row, to_column.take(columns), along_row.take(columns) * jump)
    slots["column"] = moves | restyled * np.uint64(_STYLE_MARK << 56)

    inked = _inked(glyphs, styles)
    new_foreground = np.zeros(len(changed), np.bool_)
    new_foreground[inked] = _differs(foreground[inked], DEFAULT)
    new_background = _differs(background, DEFAULT)
    either = new_foreground | new_background
    slots["open"] = either * _OPEN
    _colour(slots, "foreground", _FOREGROUNDS, foreground, new_foreground)
    slots["between"] = (new_foreground & new_background) * np.uint8(ord(";"))
    _colour(slots, "background", _BACKGROUNDS, background, new_background)
    slots["close"] = either * np.uint8(ord("m"))

    slots["glyph"] = _UTF8.take(glyphs, mode="clip")
    slots["glyph"][rare] = _GLYPH_MARK
    data = slots.tobytes().translate(None, b"\0")
    if sequence := styles[restyled].tolist():
        data = _splice(data, _STYLE_MARK, list(map(_restyle, [0, *sequence], sequence)))
    if len(rare):
        texts = (chr(code) if code < CLUSTER else frame.clusters[code - CLUSTER] for code in glyphs[rare].tolist())
        data = _splice(data, _GLYPH_MARK, [text.encode() for text in texts])
    return data
