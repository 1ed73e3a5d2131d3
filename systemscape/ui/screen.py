"""The urwid screen: it shows text, alone or over the scene, and writes what changed at once."""

import os
import select
import time
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import TextIO

import numpy as np
import urwid

from systemscape.scene.cells import DEFAULT, INDEXED, Cells, Depth, Look, Style
from systemscape.scene.reduction import reduce
from systemscape.ui import theme
from systemscape.ui.compose import Layer, Pen, Typesetter, blank, compose
from systemscape.ui.encode import RESET_PEN, diff, encode
from systemscape.ui.link import Link
from systemscape.ui.outlet import Outlet
from systemscape.ui.page import Page, Spans

_BEGIN_UPDATE, _END_UPDATE = b"\x1b[?2026h", b"\x1b[?2026l"
_HIDE_CURSOR, _SHOW_CURSOR = b"\x1b[?25l", b"\x1b[?25h"
# Without wrapping, the last cell can be painted, and a glyph that a terminal thinks wider cannot scroll the screen.
_WRAP_OFF, _WRAP_ON = b"\x1b[?7l", b"\x1b[?7h"
_ERASE = b"\x1b[2J"
_CANCEL = b"\x18\x1b\\"  # ends whatever escape was cut short
_STOP_SECONDS = 0.5  # how long a stalled terminal may hold up the exit
_ANSWER_SECONDS = 1.0
_ESCAPE_SECONDS = 0.04  # how long a lone Esc waits to become a sequence
_PALETTE_COLUMNS = {Depth.BASIC: 0, Depth.NONE: 1}  # of urwid's palette entries; 4 is true colour


def _colour(number: int, is_indexed: bool, rgb: Sequence[int | None], depth: Depth) -> int:
    """Reduced to what the terminal has, as the scene's colours already are."""
    red, green, blue = rgb
    if red is None or green is None or blue is None or depth is Depth.NONE:
        return DEFAULT
    if is_indexed and (number < 16 or depth is not Depth.BASIC):
        return INDEXED + number
    return int(reduce(np.array([red << 16 | green << 8 | blue], np.uint32), depth)[0])


class Screen(urwid.display.raw.Screen):
    def __init__(self, keyboard: TextIO, outlet: Outlet, look: Look, *, may_deepen: bool = False) -> None:
        """With `may_deepen`, true colour is taken up if the terminal reports it, as it does over ssh."""
        super().__init__(keyboard, outlet, bracketed_paste_mode=False, focus_reporting=False)
        self.set_input_timeouts(complete_wait=_ESCAPE_SECONDS)
        self.outlet = outlet
        self.link: Link | None = None  # set where the terminal is at the far end of ssh
        self._keyboard = keyboard
        self._look = look
        self._may_deepen = may_deepen
        self._theme: theme.Palette = ()
        self._pen_of = lru_cache(maxsize=4096)(self._pen)
        self._typesetter: Typesetter | None = None
        self._layer: Layer | None = None
        self._shown: Cells | Page | None = None
        self._size = (0, 0)
        self._cursor: tuple[int, int] | None = None
        self._shown_cursor: tuple[int, int] | None = None
        self._stopping = False
        self.scene: tuple[Cells, int] | None = None  # the picture behind the text, and its top row
        self.use(theme.OWN)

    @property
    def look(self) -> Look:
        if self._may_deepen and self.terminal_properties.colors == 1 << 24:
            self._look, self._may_deepen = replace(self._look, depth=Depth.TRUECOLOUR), False
            self._pen_of.cache_clear()
            self.clear()
        return self._look

    @property
    def cleared(self) -> bool:
        """Whether the next frame must be drawn whole: at the start, on resuming, or after Ctrl-L."""
        return self._shown is None

    def use(self, palette: theme.Palette) -> None:
        if palette is not self._theme:
            self._theme = palette
            self.register_palette(palette)
            self._pen_of.cache_clear()
            self.clear()

    def get_cols_rows(self) -> tuple[int, int]:
        columns, rows = super().get_cols_rows()
        return columns or 80, rows or 24  # a serial line or a bare pty states no size

    def clear(self) -> None:
        self._shown = self._layer = self._typesetter = None

    def draw_screen(self, size: tuple[int, int], canvas: urwid.Canvas) -> None:
        self._begin(size, canvas.cursor)
        if self.scene:
            self._typesetter = self._typesetter or Typesetter(self._pen_of, size[0], self._look.ascii_only)
            self._layer = self._typesetter.layer(canvas.content())
            self.draw_scene()
        elif page := self._page():
            self._present(page, page.turn(page.read(canvas.content())))

    def draw_lines(self, size: tuple[int, int], lines: Sequence[Spans]) -> None:
        """A screenful of ready-made lines, with no scene and no dialog, needs no canvas."""
        self._begin(size, None)
        if page := self._page():
            self._present(page, page.turn(lines))

    def draw_scene(self) -> None:
        """Show the scene under the text as last drawn, at no cost in urwid. A busy terminal misses the frame."""
        if self._layer and self.scene and self.started and not self.outlet.busy:
            frame = compose(self._layer, *self.scene)
            data = encode(frame, diff(self._shown if isinstance(self._shown, Cells) else blank(*self._size), frame))
            self._present(frame, data and data + RESET_PEN)

    def _begin(self, size: tuple[int, int], cursor: tuple[int, int] | None) -> None:
        if size != self._size or (self.scene is None) != isinstance(self._shown, Page):
            self.clear()
        self._size, self._cursor = size, cursor

    def _page(self) -> Page | None:
        if not self.started or self.outlet.busy:
            return None
        return (
            self._shown if isinstance(self._shown, Page) else Page(self._pen_of, self._size[0], self._look.ascii_only)
        )

    def _present(self, shown: Cells | Page, data: bytes) -> None:
        opening = b""
        if self._shown is None:
            opening, self._shown_cursor = _HIDE_CURSOR + _WRAP_OFF + RESET_PEN + _ERASE, None
        if self._cursor and (opening or data or self._cursor != self._shown_cursor):
            data += b"\x1b[%d;%dH%b" % (self._cursor[1] + 1, self._cursor[0] + 1, _SHOW_CURSOR)
        elif self._shown_cursor and not self._cursor:
            data += _HIDE_CURSOR
        self._shown, self._shown_cursor = shown, self._cursor
        if self.link and self.scene and data:
            # On a fresh screen the question goes first, so that it measures the link and not the frame.
            question = self.link.ask(time.monotonic())
            opening, data = (question + opening, data) if opening else (opening, data + question)
        if data := opening + data:
            self.send(data if self.modes.synchronized_output is False else _BEGIN_UPDATE + data + _END_UPDATE)

    def send(self, data: str | bytes) -> None:
        """Queue raw escapes, in order with the frames."""
        self.outlet.write(data)
        self.outlet.flush()

    def flush(self) -> None:
        self.outlet.drain(_STOP_SECONDS if self._stopping else 0)

    def stop(self) -> None:
        if self.started:
            if self.outlet.busy:
                self.outlet.discard()
                self.outlet.write(_CANCEL + _END_UPDATE)
            self._swallow_answer()
            self.outlet.write(_WRAP_ON)
        self._stopping = True
        try:
            super().stop()
        finally:
            self._stopping = False

    def _swallow_answer(self) -> None:
        """One that came after the exit would be typed at the shell's prompt."""
        deadline = time.monotonic() + _ANSWER_SECONDS
        with suppress(OSError):
            while self.link and self.link.awaits(clock := time.monotonic()) and clock < deadline:
                ready, _, _ = select.select([self._keyboard], [], [], deadline - clock)
                if ready and os.read(self._keyboard.fileno(), 1) in (b"R", b""):
                    self.link.answered(clock)

    def _pen(self, attribute: Hashable) -> Pen:
        depth = self._look.depth
        spec = self.resolve_attr(attribute, _PALETTE_COLUMNS.get(depth, 4))
        rgb = spec.get_rgb_values()
        styles = zip(Style, (spec.bold, spec.faint, spec.italics, spec.underline, spec.standout), strict=True)
        return Pen(
            _colour(spec.foreground_number, not spec.foreground_true, rgb[:3], depth),
            _colour(spec.background_number, not spec.background_true, rgb[3:], depth),
            sum(style for style, is_on in styles if is_on),
        )
