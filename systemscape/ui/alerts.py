"""Delivering alerts: the bell, a desktop notification, a tmux message."""

import os
from collections.abc import Sequence
from contextlib import suppress

from systemscape.ui.terminal import Terminal
from systemscape.ui.tmux import Tmux

_TITLE = "systemscape"


def deliver(text: str, channels: Sequence[str], terminal: Terminal) -> None:
    if "bell" in channels:
        terminal.screen.bell()
    if "desktop" in channels:
        terminal.screen.notify(_TITLE, text)  # urwid picks the escape, and wraps it for tmux
        if terminal.tmux:
            terminal.errands.submit(_notify_around, terminal.tmux, text)
    if "tmux" in channels and terminal.tmux:
        terminal.errands.submit(terminal.tmux.message, f"{_TITLE}: {text}")


def _notify_around(tmux: Tmux, text: str) -> None:
    """By default tmux drops wrapped escapes, and from a hidden window always does before 3.4. Go to its clients."""
    if tmux.passes_through():
        return
    for client, is_iterm in tmux.clients():
        escape = f"\x1b]9;{_TITLE}: {text}\x1b\\" if is_iterm else f"\x1b]777;notify;{_TITLE};{text}\x1b\\"
        with suppress(OSError), open(os.open(client, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK), "wb", 0) as device:
            device.write(escape.encode())
