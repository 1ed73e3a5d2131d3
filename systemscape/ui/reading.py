"""Hosting the reader on this terminal. It is imported only when one opens."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from systemscape.text import Gate
from systemscape.ui import theme
from systemscape.ui.terminal import SLICE_SECONDS, Terminal

if TYPE_CHECKING:
    from systemscape.ui.reader import Reader


def open_reader(
    path: Path, terminal: Terminal, gate: Gate, *, kitty: bool, on_close: Callable[[], None], **place: Any
) -> "Reader":
    from systemscape.ui.reader import Reader

    screen = terminal.screen
    in_tmux = terminal.tmux is not None
    return Reader(
        path, gate=gate, look=screen.look, write=screen.send, kitty=kitty, in_tmux=in_tmux, on_close=on_close, **place
    )


def show_reader(reader: "Reader", terminal: Terminal) -> float:
    """One tick of a reader that fills the screen. Returns the seconds until the next."""
    if reader.poll(time.monotonic() + SLICE_SECONDS) or terminal.owed:
        terminal.screen.use(theme.OWN)
        terminal.screen.scene = None
        terminal.draw(reader)
    return reader.rest


class Reading:
    """The reader as a program of its own."""

    def __init__(self, path: Path, format: str, gate: Gate, private: bool, terminal: Terminal) -> None:
        self._open = partial(open_reader, path, terminal, gate, on_close=terminal.quit, format=format)
        self._terminal = terminal
        self._private = private
        self._asked = False
        self.widget = self._open(kitty=False, private=private, on_private=self._toggle_private)

    def _reopen(self) -> None:
        self.widget.close()
        kitty = self._terminal.kitty_graphics
        self.widget = self._open(kitty=kitty, private=self._private, on_private=self._toggle_private)
        self._terminal.draw(self.widget)

    def _toggle_private(self) -> None:
        self._private = not self._private
        self._reopen()

    def tick(self) -> float:
        rest = show_reader(self.widget, self._terminal)
        if not self._asked:  # only now, so that the first frame never waits for the terminal's answer
            self._asked = True
            if self._terminal.kitty_graphics:
                self._reopen()
                return 0
        return rest
