"""Inline images: Kitty's protocol with Unicode placeholders where the terminal has it, and half blocks elsewhere."""

import base64
import io
import itertools
import os
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import unquote

import urwid

from systemscape import harnesses
from systemscape.collect.files import open_regular
from systemscape.scene.cells import Depth, Look
from systemscape.transcript import Picture
from systemscape.ui.reader.rows import Line

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_COLUMNS, MOST_ROWS = 80, 12
MOST_BYTES = 32 << 20
MOST_PIXELS = 16_000_000
_SIGNATURES = {b"\x89PNG\r\n\x1a\n": "PNG", b"\xff\xd8\xff": "JPEG", b"GIF87a": "GIF", b"GIF89a": "GIF", b"BM": "BMP"}
_CELL_PIXELS = 10, 20  # a guess, which decides only how sharp an upload is and how large a small image looks
_KEPT_IMAGES = 24
_PLACEHOLDER = "\U0010eeee"
_NUMBERS = "\u0305\u030d\u030e\u0310\u0312\u033d\u033e\u033f\u0346\u034a\u034b\u034c"  # Kitty's marks for 0 to 11
_CHUNK_CHARS = 4096
_SHADES = " .:-=+*#%@"


class BadImage(Exception):
    """Why an image is not shown."""


def _kind(start: bytes) -> str:
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    raise BadImage("not a PNG, JPEG, BMP or GIF")


def _file_bytes(path: str, folders: Sequence[str]) -> bytes:
    path = unquote(path.removeprefix("file://")) if path.startswith("file:///") else path
    if "://" in path or path.startswith("blob:"):
        raise BadImage("a URL, which is never fetched")
    for candidate in (os.path.join(folder, path) for folder in folders):
        if not os.path.isfile(candidate):
            continue
        if harnesses.is_auth(candidate):
            raise BadImage("it lies among credentials")
        with open_regular(candidate) as file:
            start = file.read(8)
            _kind(start)
            if os.fstat(file.fileno()).st_size > MOST_BYTES:
                raise BadImage(f"larger than {MOST_BYTES >> 20} MiB")
            return start + file.read(MOST_BYTES)
    raise BadImage("no such regular file")


def load(picture: Picture, folders: Sequence[str]) -> tuple["Image", str]:
    """The image, shrunk to what can be shown of it, and a caption. Raises BadImage."""
    from PIL import Image

    encoded = picture.data or picture.path * picture.path.startswith("data:")
    try:
        if len(encoded) * 3 // 4 > MOST_BYTES:
            raise BadImage(f"larger than {MOST_BYTES >> 20} MiB")
        data = base64.b64decode(encoded.rpartition(",")[2]) if encoded else _file_bytes(picture.path, folders)
        kind = _kind(data)
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data), formats=[kind]) as image:
            caption = f"{kind} image, {image.width}×{image.height}"
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            image.thumbnail((MOST_COLUMNS * _CELL_PIXELS[0], MOST_ROWS * _CELL_PIXELS[1]))
            return image.convert("RGBA"), caption
    except Image.DecompressionBombError:
        raise BadImage(f"more than {MOST_PIXELS // 10**6} megapixels") from None
    except (OSError, ValueError, SyntaxError, EOFError):
        raise BadImage("damaged or unreadable") from None


@dataclass(eq=False)
class Shown:
    """An image at one size."""

    caption: str
    lines: list[Line] = field(default_factory=list)
    number: int = 0  # Kitty's id for it; 0 where it is drawn as text
    upload: list[str] = field(default_factory=list)


def _pixels(image: "Image", columns: int, rows: int, look: Look) -> list[Line]:
    from PIL import Image

    flat = Image.alpha_composite(Image.new("RGBA", image.size, "gray"), image).convert("RGB")
    if look.ascii_only or look.depth is Depth.NONE:
        greys = flat.convert("L").resize((columns, rows), Image.Resampling.BOX).tobytes()
        shades = "".join(_SHADES[grey * len(_SHADES) // 256] for grey in greys)
        plain = urwid.AttrSpec("default", "default")
        return [Line([(plain, shades[row * columns :][:columns])], clip=True) for row in range(rows)]
    colours = flat.resize((columns, 2 * rows), Image.Resampling.BOX).tobytes().hex(" ", 3).split()
    pairs = (
        zip(colours[at:][:columns], colours[at + columns :], strict=False) for at in range(0, len(colours), 2 * columns)
    )
    return [
        Line([(urwid.AttrSpec(f"#{top}", f"#{bottom}", 16777216), "▀") for top, bottom in row], clip=True)
        for row in pairs
    ]


class Gallery:
    """Lays images out, and keeps the terminal supplied with exactly those that are on screen."""

    def __init__(self, look: Look, write: Callable[[str], None], kitty: Callable[[], bool], in_tmux: bool) -> None:
        """`kitty` may have to ask the terminal, so it is called only when there is an image."""
        self._look, self._write, self._in_tmux = look, write, in_tmux
        self._has_kitty = kitty
        self._colours = itertools.cycle([16 + (os.getpid() + step) % 240 for step in range(240)])
        self._family = os.getpid() % len(_NUMBERS)  # the id's top byte: readers in other panes share the terminal
        self._kept: OrderedDict[tuple[int, int], Shown] = OrderedDict()
        self._uploaded: set[Shown] = set()

    @cached_property
    def _kitty(self) -> bool:
        # A placeholder names its image by a colour of the 256, which must reach the terminal unchanged.
        return not self._look.ascii_only and self._look.depth in (Depth.TRUECOLOUR, Depth.PALETTE) and self._has_kitty()

    def lay_out(self, picture: Picture, folders: Sequence[str], room: int) -> Shown:
        key = hash(picture), min(room, MOST_COLUMNS)
        if key not in self._kept:
            self._kept[key] = self._lay_out(picture, folders, max(1, key[1]))
            if len(self._kept) > _KEPT_IMAGES:
                self._kept.popitem(last=False)
        return self._kept[key]

    def _lay_out(self, picture: Picture, folders: Sequence[str], room: int) -> Shown:
        try:
            image, caption = load(picture, folders)
        except BadImage as reason:
            return Shown(f"image not shown: {reason}")
        pixel = _CELL_PIXELS[0] if self._kitty else 1
        scale = min(1 / pixel, room / image.width, 2 * MOST_ROWS / image.height)  # columns for each pixel
        columns, rows = max(1, round(image.width * scale)), max(1, round(image.height * scale / 2))
        if not self._kitty:
            return Shown(caption, _pixels(image, columns, rows, self._look))
        colour = next(self._colours)
        number, pen = self._family << 24 | colour, urwid.AttrSpec(f"h{colour}", "default", 256)
        # A cell with no marks continues the one on its left.
        marks = (_NUMBERS[row] + _NUMBERS[0] + _NUMBERS[self._family] for row in range(rows))
        lines = [Line([(pen, _PLACEHOLDER + mark + _PLACEHOLDER * (columns - 1))], clip=True) for mark in marks]
        image.save(png := io.BytesIO(), "PNG", compress_level=1)
        text = base64.b64encode(png.getvalue()).decode()
        upload = [
            f"a=T,U=1,f=100,i={number},c={columns},r={rows}," * (not at)
            + f"q=2,m={int(at + _CHUNK_CHARS < len(text))};{text[at : at + _CHUNK_CHARS]}"
            for at in range(0, len(text), _CHUNK_CHARS)
        ]
        return Shown(caption, lines, number, upload)

    def show(self, visible: Iterable[Shown]) -> None:
        """Upload what has come into view, and release what has left it."""
        wanted = {shown for shown in visible if shown.number}
        commands = [f"a=d,d=I,q=2,i={shown.number}" for shown in self._uploaded - wanted]
        commands += [command for shown in wanted - self._uploaded for command in shown.upload]
        self._uploaded = wanted
        if commands:
            self._write("".join(map(self._escape, commands)))

    def _escape(self, command: str) -> str:
        escape = f"\x1b_G{command}\x1b\\"
        return "\x1bPtmux;" + escape.replace("\x1b", "\x1b\x1b") + "\x1b\\" if self._in_tmux else escape
