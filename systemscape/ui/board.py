"""The main screen: the header, the scene or the flat table, the strip and the footer."""

import time
from collections.abc import Callable
from operator import itemgetter

from systemscape.model import Coverage
from systemscape.scene.cells import Depth, Look
from systemscape.ui import chrome
from systemscape.ui.compose import SCENE
from systemscape.ui.flat import FEED_FROM_ROWS, Flat
from systemscape.ui.lines import Line, Sheet, faded
from systemscape.ui.load import Load
from systemscape.ui.table import Table
from systemscape.ui.tour import Tour
from systemscape.ui.watch import Watch

SCENE_FROM = (60, 16)  # columns and rows; below either, flat mode takes over
SCENE_TOP = 1
_FOOTER_FROM_ROWS = 12
_MESSAGE_SECONDS = 5


class Board(Sheet):
    _selectable = True

    def __init__(self, watch: Watch, tour: Tour, *, flat: bool, demo: bool, look: Look) -> None:
        super().__init__()
        self.watch = watch
        self.tour = tour
        self.flat = flat  # as the user chose
        self.load = Load()
        self.coverage = Coverage()
        self.loading = True  # as of that coverage
        self.dimmed = False  # a dialog is over it
        self.scene_rows = 0  # 0 while there is no picture
        self.has_feed = False
        self.on_mouse: Callable[[int, int, int], None] = lambda button, column, row: None
        self._flat = Flat(watch)
        self._strip = Table()
        self._demo: Line = (("badge", " DEMO "),) * demo
        self._legend = () if look.depth is Depth.NONE else chrome.legend(look.ascii_only)
        self._body: list[tuple[Line, str | None]] = []  # the rows under the header, each with its session
        self._message = ("", 0.0)  # and when it expires

    def is_flat(self, columns: int, rows: int) -> bool:
        return self.flat or columns < SCENE_FROM[0] or rows < SCENE_FROM[1]

    @property
    def message(self) -> str:
        return self._message[0] if time.monotonic() < self._message[1] else ""

    def say(self, message: str) -> None:
        self._message = (message, time.monotonic() + _MESSAGE_SECONDS)

    def session_at(self, column: int, row: int) -> str | None:
        if SCENE_TOP <= row < SCENE_TOP + self.scene_rows:
            return self.tour.stage.pick(column, row - SCENE_TOP)
        return self._body[row - 1][1] if 0 < row <= len(self._body) else None

    def arrange(self, columns: int, rows: int) -> bool:
        """Returns whether any line changed."""
        watch, flat = self.watch, self.is_flat(columns, rows)
        message = self.message
        footed = rows >= _FOOTER_FROM_ROWS or (bool(message) and rows > 1)
        room = rows - 1 - footed
        self.scene_rows, self.has_feed = 0, flat and room >= FEED_FROM_ROWS
        body: list[tuple[Line, str | None]]
        if not watch.sessions:
            notice = chrome.notice(chrome.nothing_to_show(watch, self.coverage, columns, room), columns, room)
            body = [(line, None) for line in notice]
        elif flat:
            body = self._flat.lines(columns, room)
        else:
            strip_rows = min(max(rows // 12 + 1, 2), 5)
            self.scene_rows = room - strip_rows
            hole: Line = ((SCENE, " " * columns),)
            body = [*[(hole, None)] * self.scene_rows, *chrome.strip(watch, self._strip, columns, strip_rows)]
        if self.dimmed:
            body[self.scene_rows :] = [(faded(line), None) for line, _ in body[self.scene_rows :]]
        self._body = body
        lines = [self._header(columns), *map(itemgetter(0), body), *[()] * (room - len(body))]
        if footed:
            lines.append(((None, " "), ("badge", f" {message} ")) if message else self._footer(columns, flat))
        return self.show(lines)

    def _header(self, columns: int) -> Line:
        replay, load, mode = self.watch.replay, "", ""
        if replay:
            mode = f"{'REPLAY' if replay.playing else 'PAUSED'} {replay.speed}×"
        elif self.scene_rows:
            mode = "TOUR" if self.tour.stage.touring else "PAUSED"
        if self.scene_rows and self.load.cpu and not self.watch.day:
            load = f"cpu {self.load.cpu[-1]:.0%}  mem {self.load.memory[-1]:.0%}"
        notes = (*chrome.warnings(self.coverage, self.loading), *self._demo)
        return chrome.header(self.watch, notes, load, mode, columns)

    def _footer(self, columns: int, flat: bool) -> Line:
        if self.dimmed:
            return chrome.footer((), (("esc", "close"),), columns)
        if self.watch.replay:
            return chrome.footer(chrome.progress(self.watch), chrome.REPLAY_HINTS, columns)
        hints = chrome.FLAT_HINTS if flat else chrome.TOUR_HINTS if self.tour.stage.touring else chrome.PAUSED_HINTS
        hints = chrome.DAY_HINTS if self.watch.day else hints if self.watch.sessions else ()
        return chrome.footer(self._legend if self.scene_rows else (), hints, columns)

    def keypress(self, size: tuple[int, ...], key: str) -> str | None:
        return key

    def mouse_event(self, size: tuple[int, ...], event: str, button: int, col: int, row: int, focus: bool) -> bool:
        if event == "mouse press":
            self.on_mouse(button, col, row)
        return True
