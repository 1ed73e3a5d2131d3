"""Hosting the reader on this terminal. It is imported only when one opens."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from systemscape.text import Gate
from systemscape.ui import theme
from systemscape.ui.terminal import SLICE_SECONDS, Terminal

if TYPE_CHECKING:
    from systemscape.ui.reader import Reader


def open_reader(path: Path, terminal: Terminal, gate: Gate, on_close: Callable[[], None], **place: Any) -> "Reader":
    from systemscape.ui.reader import Reader

    return Reader(
        path,
        gate=gate,
        look=terminal.screen.look,
        write=terminal.screen.send,
        kitty=terminal.kitty_graphics,
        in_tmux=terminal.tmux is not None,
        on_close=on_close,
        **place,
    )


class Reading:
    """The program of a reader that fills the screen."""

    def __init__(self, reader: "Reader", terminal: Terminal) -> None:
        self.widget = reader
        self._terminal = terminal

    def tick(self) -> float:
        if self.widget.poll(time.monotonic() + SLICE_SECONDS) or self._terminal.owed:
            self._terminal.screen.use(theme.OWN)
            self._terminal.screen.scene = None
            self._terminal.draw(self.widget)
        return self.widget.rest
