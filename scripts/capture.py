"""Runs a command in a private tmux server and saves what it shows as PNG.

    python scripts/capture.py --size 200x65 --wait 3 --keys "f 1.5s shot j j Enter" --out /tmp/x.png -- COMMAND...

--keys holds tmux key names, pauses (`1.5s`), resizes (`80x24`) and `shot`, which saves x-1.png, x-2.png and so on.
The last screen is saved under the name given.
"""

import argparse
import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import wcwidth
from PIL import Image, ImageColor, ImageDraw, ImageFont

Colour = tuple[int, ...]
KEY_GAP_SECONDS = 0.25
SETTLE_SECONDS = 0.6
CELL_WIDTH = 10  # pixels; a cell is twice as tall, so that half blocks are square
FONT_EM_PER_CELL = 1 / 0.602  # DejaVu Sans Mono advances 0.602 em


@dataclass(frozen=True, slots=True)
class Theme:
    foreground: Colour
    background: Colour
    basic: str  # the sixteen colours, in hexadecimal

    def indexed(self, number: int) -> Colour:
        if number < 16:
            return ImageColor.getrgb("#" + self.basic.split()[number])
        if number >= 232:
            return (8 + 10 * (number - 232),) * 3
        levels = ((number - 16) // 36, (number - 16) // 6 % 6, (number - 16) % 6)
        return tuple(level and 55 + 40 * level for level in levels)


DARK = Theme(
    (216, 220, 228),
    (14, 16, 22),
    "1d1f27 e0626c 8fc573 e5b95f 5ea7ef c57bdb 50bccb c8ccd4 6b7280 ff7b86 a9e08c ffd580 7fbfff df9cf2 74dbe8 ffffff",
)
LIGHT = Theme(
    (36, 41, 47),
    (255, 255, 255),
    "24292f cf222e 116329 9a6700 0969da 8250df 1b7c83 d0d7de 6e7781 e5484d 1a7f37 bf8700 218bff a475f9 3192aa ffffff",
)


class Pane:
    """A command in a tmux server of its own, with a scratch HOME and nothing of the caller's environment but PATH."""

    def __init__(self, command: Sequence[str], columns: int, rows: int, env: Mapping[str, str] | None = None) -> None:
        self.columns, self.rows = columns, rows
        self._scratch = tempfile.TemporaryDirectory(prefix="capture-")
        self._environ = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
            "HOME": self._scratch.name,
            "TMUX_TMPDIR": self._scratch.name,
            "TMPDIR": self._scratch.name,
            "LANG": "C.UTF-8",
            "SHELL": "/bin/sh",
        }
        settings = {"TERM": "tmux-256color", "COLORTERM": "truecolor", **(env or {})}
        line = shlex.join(["exec", "env", *(f"{name}={value}" for name, value in settings.items()), *command])
        self.tmux(
            *("start-server", ";", "set", "-g", "status", "off", ";", "set", "-g", "remain-on-exit", "on", ";"),
            *("set", "-s", "escape-time", "0", ";", "new-session", "-d", "-x", str(columns), "-y", str(rows), line),
        )
        self.pid = int(self.tmux("display", "-p", "#{pane_pid}"))

    def tmux(self, *arguments: str) -> str:
        command = ["tmux", "-u", "-L", "capture", "-f", os.devnull, *arguments]
        return subprocess.run(command, env=self._environ, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    def press(self, key: str) -> None:
        self.tmux("send-keys", "--", key)

    def resize(self, columns: int, rows: int) -> None:
        self.columns, self.rows = columns, rows
        self.tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def text(self) -> str:
        return self.tmux("capture-pane", "-p")

    def ansi(self) -> str:
        return self.tmux("capture-pane", "-p", "-e", "-N")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.tmux("kill-server")
        time.sleep(0.2)  # the command tidies its own temporary files, which are in the scratch folder
        self._scratch.cleanup()


@dataclass(frozen=True, slots=True)
class Pen:
    foreground: Colour | None = None
    background: Colour | None = None
    styles: frozenset[int] = frozenset()  # SGR numbers


BOLD, FAINT, ITALIC, UNDERLINE, REVERSE, STRIKE = 1, 2, 3, 4, 7, 9
ESCAPE = re.compile(r"\x1b\[([0-9;:]*)m|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x0e\x0f]")


def _restyle(pen: Pen, parameters: str, theme: Theme) -> Pen:
    codes = (int(code.partition(":")[0] or 0) for code in parameters.split(";"))
    for code in codes:
        colour: Colour | None = None
        if code in (38, 48, 58):
            colour = theme.indexed(next(codes)) if next(codes) == 5 else (next(codes), next(codes), next(codes))
        elif code >= 30 and code % 10 < 8:
            colour = theme.indexed(code % 10 + (8 if code >= 90 else 0))
        if code == 0:
            pen = Pen()
        elif code < 10:
            pen = replace(pen, styles=pen.styles | {code})
        elif code < 30:
            pen = replace(pen, styles=pen.styles - ({BOLD, FAINT} if code == 22 else {code - 20}))
        elif code // 10 in (3, 9):
            pen = replace(pen, foreground=colour)
        elif code // 10 in (4, 10):
            pen = replace(pen, background=colour)
    return pen


def _cells(ansi_text: str, theme: Theme) -> Iterator[tuple[int, int, int, str, Pen]]:
    """Column, row, width, grapheme and pen. A pen carries over from one line to the next, as tmux writes it."""
    pen = Pen()
    for row, line in enumerate(ansi_text.split("\n")):
        column = 0
        for place, piece in enumerate(ESCAPE.split(line)):
            if place % 2:
                pen = pen if piece is None else _restyle(pen, piece, theme)
                continue
            for grapheme in piece if len(piece) < 2 or piece.isascii() else wcwidth.iter_graphemes(piece):
                cells = max(wcwidth.wcswidth(grapheme), 0)
                yield column, row, cells, grapheme, pen
                column += cells


# Block elements as (left, top, right, bottom) in eighths of a cell: a font leaves seams between them.
QUARTERS = ((0, 0, 4, 4), (4, 0, 8, 4), (0, 4, 4, 8), (4, 4, 8, 8))
BLOCKS: dict[str, list[tuple[int, int, int, int]]] = {
    "▀": [(0, 0, 8, 4)],
    "▐": [(4, 0, 8, 8)],
    "▔": [(0, 0, 8, 1)],
    "▕": [(7, 0, 8, 8)],
    **{block: [(0, 7 - n, 8, 8)] for n, block in enumerate("▁▂▃▄▅▆▇█")},
    **{block: [(0, 0, n + 1, 8)] for n, block in enumerate("▏▎▍▌▋▊▉")},
    **{
        block: [quarter for bit, quarter in enumerate(QUARTERS) if bits >> bit & 1]
        for block, bits in zip("▖▗▘▙▚▛▜▝▞▟", (4, 8, 1, 13, 9, 7, 11, 2, 6, 14), strict=True)
    },
}
SHADES = {"░": 0.25, "▒": 0.5, "▓": 0.75}


def _mix(under: Colour, over: Colour, share: float) -> Colour:
    return tuple(round(a + (b - a) * share) for a, b in zip(under, over, strict=True))


@functools.cache
def _font(name: str, cell_width: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(name, cell_width * FONT_EM_PER_CELL)


@functools.cache
def _has(name: str, grapheme: str) -> bool:
    """Whether the font is installed and draws something other than its missing-glyph box."""
    try:
        font = _font(name, CELL_WIDTH)
    except OSError:
        return False
    return bytes(font.getmask(grapheme)) != bytes(font.getmask("\U0010fffd"))


@functools.cache
def _glyph(grapheme: str, cells: int, bold: bool, italic: bool, cell_width: int) -> Image.Image:
    face = "Bold" * bold + "Oblique" * italic
    mono = f"DejaVuSansMono{'-' * bool(face)}{face}.ttf"
    choices = (mono, "DejaVuSansMono.ttf", "DejaVuSans.ttf", "wqy-microhei.ttc", "Symbola_hint.ttf")
    font = _font(next((name for name in choices if _has(name, grapheme)), mono), cell_width)
    mask = Image.new("L", (cells * cell_width, 2 * cell_width))
    ImageDraw.Draw(mask).text((mask.width / 2, round(cell_width * 1.55)), grapheme, 255, font, anchor="ms")
    return mask


def render(ansi_text: str, columns: int, rows: int, theme: Theme = DARK, cell_width: int = CELL_WIDTH) -> Image.Image:
    """A screen of text with SGR escapes, as a terminal would draw it."""
    cell_height = 2 * cell_width
    image = Image.new("RGB", (columns * cell_width, rows * cell_height), theme.background)
    for column, row, cells, grapheme, pen in _cells(ansi_text, theme):
        ink, paper = pen.foreground or theme.foreground, pen.background or theme.background
        if REVERSE in pen.styles:
            ink, paper = paper, ink
        if FAINT in pen.styles:
            ink = _mix(paper, ink, 0.6)
        x, y = column * cell_width, row * cell_height
        end = x + cells * cell_width
        image.paste(_mix(paper, ink, SHADES[grapheme]) if grapheme in SHADES else paper, (x, y, end, y + cell_height))
        for left, top, right, bottom in BLOCKS.get(grapheme, ()):
            xs = (x + left * cell_width // 8, x + right * cell_width // 8)
            image.paste(ink, (xs[0], y + top * cell_height // 8, xs[1], y + bottom * cell_height // 8))
        if cells and grapheme != " " and grapheme not in BLOCKS and grapheme not in SHADES:
            image.paste(ink, (x, y), _glyph(grapheme, cells, BOLD in pen.styles, ITALIC in pen.styles, cell_width))
        for style, drop in ((UNDERLINE, cell_height - 2), (STRIKE, cell_width)):
            if style in pen.styles:
                image.paste(ink, (x, y + drop, end, y + drop + 1))
    return image


def _size(text: str) -> tuple[int, int]:
    columns, rows = text.split("x")
    return int(columns), int(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", type=_size, default=(200, 65), metavar="COLUMNSxROWS")
    parser.add_argument("--wait", type=float, default=3, metavar="SECONDS", help="before the first key")
    parser.add_argument("--keys", default="")
    parser.add_argument("--env", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--light", action="store_true", help="draw on a light terminal")
    parser.add_argument("--text", action="store_true", help="also print each screen as plain text")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("command", nargs="+")
    args = parser.parse_args()
    if not shutil.which("tmux"):
        parser.error("tmux is not installed")
    env = {"COLORFGBG": "0;15"} if args.light else {}
    env.update(setting.split("=", 1) for setting in args.env)

    def save(path: Path) -> None:
        render(pane.ansi(), pane.columns, pane.rows, LIGHT if args.light else DARK).save(path)
        print(pane.text() if args.text else "", path, sep="")

    with Pane(args.command, args.size[0], args.size[1], env) as pane:
        time.sleep(args.wait)
        shots = 0
        for key in args.keys.split():
            if key == "shot":
                shots += 1
                save(args.out.with_stem(f"{args.out.stem}-{shots}"))
            elif re.fullmatch(r"[\d.]+s", key):
                time.sleep(float(key[:-1]))
            elif re.fullmatch(r"\d+x\d+", key):
                pane.resize(*_size(key))
                time.sleep(SETTLE_SECONDS)
            else:
                pane.press(key)
                time.sleep(KEY_GAP_SECONDS)
        time.sleep(SETTLE_SECONDS if args.keys else 0)
        save(args.out)


if __name__ == "__main__":
    main()
