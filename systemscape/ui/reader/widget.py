"""The reader as one box widget, which shows either a log or the browser."""

import os
from collections.abc import Callable
from typing import Any

import urwid

from systemscape.scene.cells import Look
from systemscape.text import Gate
from systemscape.transcript import Refused, Transcript
from systemscape.ui.reader.browser import Browser
from systemscape.ui.reader.log import LogView
from systemscape.ui.reader.pictures import Gallery

# urwid asks the terminal for drags only. Turning hovering off turns all tracking off, so drags are asked for again.
_HOVER_ON, _HOVER_OFF, _DRAGS_ON = "\x1b[?1003h", "\x1b[?1003l", "\x1b[?1002h"


class Reader(urwid.Widget):
    """Raises Refused for a file that it cannot show. `write` sends raw escapes to the terminal.

    `p` calls `on_private`; without one, the reader hides or shows its text in place.
    """

    _sizing = frozenset({urwid.BOX})
    _selectable = True
    no_cache = ("render",)

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        gate: Gate,
        look: Look,
        format: str = "auto",
        at_offset: int | None = None,
        session: str | None = None,
        private: bool = False,
        write: Callable[[str], None],
        kitty: Callable[[], bool],
        in_tmux: bool,
        on_close: Callable[[], None],
        on_private: Callable[[], None] | None = None,
    ) -> None:
        super().__init__()
        self._gate, self._format, self._private = gate, format, private
        self._write, self._on_close, self._on_private = write, on_close, on_private or self._toggle_private
        self._gallery = Gallery(look, write, kitty, in_tmux)
        self._hovering = False
        self._log: LogView | None = None
        self._browser: Browser | None = None
        self._view: LogView | Browser
        path = os.path.abspath(path)
        if os.path.isdir(path):
            self._view = self._browser = self._new_browser(path, "")
        else:
            self._show(Transcript(path, format, gate=gate, private=private, session=session), at_offset)

    def _new_browser(self, folder: str, chosen: str) -> Browser:
        return Browser(folder, chosen, self._gate, self._private, self._open, self._leave_browser, self.leave)

    def _show(self, transcript: Transcript, at_offset: int | None = None) -> None:
        if self._log:
            self._log.transcript.close()
        self._view = self._log = LogView(
            transcript, self._gallery, at_offset, self._browse, self.leave, self._on_private
        )

    def _open(self, path: str) -> str:
        """Each file of a folder has its own format, so the one that was asked for serves only where none is found."""
        refusal = ""
        for format in dict.fromkeys(("auto", self._format)):
            try:
                self._show(Transcript(path, format, gate=self._gate, private=self._private))
            except Refused as error:
                refusal = str(error).removeprefix(self._gate.name(path) + ": ")
            else:
                return ""
        return refusal

    def _browse(self) -> None:
        assert self._log
        self._gallery.show(())
        self._view = self._browser = self._browser or self._new_browser(*os.path.split(self._log.transcript.path))

    def _leave_browser(self) -> None:
        if self._log:
            self._view = self._log
        else:
            self.leave()

    def _toggle_private(self) -> None:
        self._private = not self._private
        for view in (self._log, self._browser):
            if view:
                view.hide_text(self._private)

    def release(self, then: str = _DRAGS_ON) -> None:
        """Undo what it has asked of the terminal. The next frame asks again."""
        self._gallery.show(())
        if self._hovering:
            self._hovering = False
            self._write(_HOVER_OFF + then)

    def leave(self) -> None:
        self.release()
        self._on_close()

    @property
    def rest(self) -> float:
        """Seconds until `poll` next has something to do."""
        return self._view.rest

    def poll(self, deadline: float) -> bool:
        """Do a slice of work, until `time.monotonic()` passes the deadline. True if the screen should be drawn."""
        return self._view.poll(deadline)

    def close(self) -> None:
        self.release(then="")
        if self._log:
            self._log.transcript.close()

    def keypress(self, size: Any, key: str) -> str | None:
        if (unused := self._view.keypress(size, key)) != "p":
            return unused
        self._on_private()
        return None

    def mouse_event(self, size: Any, event: str, button: int, col: int, row: int, focus: bool) -> bool:
        return self._view.mouse_event(size, event, button, col, row, focus)

    def render(self, size: Any, focus: bool = False) -> urwid.Canvas:
        if not self._hovering:
            self._hovering = True
            self._write(_HOVER_ON)
        return urwid.CompositeCanvas(self._view.render(size, focus))
