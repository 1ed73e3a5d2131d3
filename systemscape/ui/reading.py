"""Hosting the reader on this terminal. The reader itself is imported only when one opens."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from systemscape.text import Gate
from systemscape.ui import theme
from systemscape.ui.terminal import SLICE_SECONDS, Terminal

if TYPE_CHECKING:
    from systemscape.ui.reader import Reader


def open_reader(path: Path, terminal: Terminal, gate: Gate, **options: Any) -> "Reader":
    from systemscape.ui.reader import Reader

    return Reader(
        path,
        gate=gate,
        look=terminal.screen.look,
        write=terminal.screen.send,
        in_tmux=terminal.tmux is not None,
        kitty=lambda: terminal.kitty_graphics,
        **options,
    )


def show_reader(reader: "Reader", terminal: Terminal) -> float:
    """One tick of a reader that fills the screen. Returns the seconds until the next."""
    if terminal.screen.cleared and terminal.ready:  # Ctrl-Z has reset the terminal's modes and images
        reader.release()
    if reader.poll(time.monotonic() + SLICE_SECONDS) or terminal.owed:
        terminal.screen.use(theme.OWN)
        terminal.screen.scene = None
        terminal.draw(reader)
    return reader.rest


class Reading:
    """The reader as a program of its own."""

    def __init__(self, path: Path, format: str, gate: Gate, private: bool, terminal: Terminal) -> None:
        self._terminal = terminal
        self.widget = open_reader(path, terminal, gate, format=format, private=private, on_close=terminal.quit)

    def tick(self) -> float:
        return show_reader(self.widget, self._terminal)
