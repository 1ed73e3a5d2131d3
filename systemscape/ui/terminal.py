"""The terminal and the loop: one owner that restores it on every exit, and one timer."""

import asyncio
import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any, Protocol

import urwid

from systemscape.scene.cells import Depth
from systemscape.ui.lines import Sheet
from systemscape.ui.link import Link
from systemscape.ui.look import detect_look
from systemscape.ui.options import Options
from systemscape.ui.outlet import Outlet
from systemscape.ui.screen import Screen
from systemscape.ui.tmux import Tmux

SLICE_SECONDS = 0.012  # of reading between two looks at the keyboard
_QUERY_SECONDS = 0.2
_EXIT_CODES = {signal.SIGINT: 0, signal.SIGTERM: 128 + signal.SIGTERM, signal.SIGHUP: 128 + signal.SIGHUP}


class Program(Protocol):
    @property
    def widget(self) -> urwid.Widget: ...

    def tick(self) -> float:
        """Do what is due, and draw what changed. Returns the seconds until something is next due."""


class _Loop(urwid.MainLoop):
    """Draws when the program says so, rather than after every event."""

    on_idle: Callable[[], None]

    def entering_idle(self) -> None:
        self.on_idle()


class Terminal:
    def __init__(self, screen: Screen, loop: asyncio.AbstractEventLoop, environ: Mapping[str, str]) -> None:
        self.screen = screen
        self.environ = environ
        self.tmux = Tmux.around(environ)
        self.errands = ThreadPoolExecutor(1)  # for tmux commands, which must not hold up a frame
        self.touched = time.monotonic()  # when the user last pressed or clicked
        self._loop = loop
        self._main = _Loop(
            urwid.SolidFill(), screen=screen, event_loop=urwid.AsyncioEventLoop(loop=loop), input_filter=self._on_input
        )
        self._main.on_idle = screen.outlet.on_drained = self._wake_if_owed
        self._program: Program | None = None
        self._timer: asyncio.Handle | None = None
        self._owed = True  # the text may have changed since it was last drawn
        self._exit_code = 0

    @property
    def size(self) -> tuple[int, int]:
        if self._main.screen_size is None:
            self._main.screen_size = self.screen.get_cols_rows()
        return self._main.screen_size

    @property
    def owed(self) -> bool:
        return self._owed or self.screen.cleared

    @property
    def ready(self) -> bool:
        """Whether a frame drawn now would be shown."""
        return self.screen.started and not self.screen.outlet.busy

    @property
    def keeping_up(self) -> bool:
        """Whether there is room for a frame that only moves the picture on."""
        return self.ready and not (self.screen.link and self.screen.link.behind(time.monotonic()))

    @cached_property
    def kitty_graphics(self) -> bool:
        if self.tmux:
            return self.tmux.shows_kitty_graphics()
        if self.environ.get("TERM") in ("xterm-kitty", "xterm-ghostty"):
            return True
        # blessed asks questions of its own as it starts, and by default waits five seconds for each.
        os.environ.setdefault("BLESSED_QUERY_TIMEOUT_SECONDS", str(_QUERY_SECONDS))
        import blessed  # slow to import, and only the reader shows images

        self.screen.outlet.drain(_QUERY_SECONDS)
        if not self.ready:
            return False
        asker = blessed.Terminal()
        answer = asker.does_kitty_graphics()
        keys, _ = self.screen.parse_input(None, None, list(asker.flushinp().encode()), wait_for_more=False)
        self._loop.call_soon(self.press, keys)  # those typed meanwhile
        return answer

    def draw(self, widget: urwid.Widget) -> None:
        """Render the widget and show it, or owe it until the terminal has room."""
        self._main.widget = widget
        self._owed = not self.ready
        if self._owed:
            return
        if isinstance(shown := widget.base_widget, Sheet) and not self.screen.scene:
            self.screen.draw_lines(self.size, shown.screenful(self.size[1]))
        else:
            # urwid caches a canvas only for as long as someone holds it.
            self._canvas = widget.render(self.size, focus=True)
            self.screen.draw_screen(self.size, self._canvas)

    def run(self, program: Program) -> int:
        gc.freeze()  # what the imports made is never garbage, and a full collection would stall a frame
        gc.enable()
        self._program = program
        self._main.widget = program.widget
        for number, code in _EXIT_CODES.items():
            self._loop.add_signal_handler(number, self.quit, code)
        try:
            self._main.run()
        except urwid.InputClosedError:
            return _EXIT_CODES[signal.SIGHUP]
        finally:
            self.errands.shutdown(wait=False, cancel_futures=True)
        return self._exit_code

    def press(self, keys: list[Any]) -> None:
        """Act on keys and clicks as if the terminal had sent them."""
        self._main.process_input(self._on_input(keys, []))

    def quit(self, code: int = 0) -> None:
        self._exit_code = code
        raise urwid.ExitMainLoop

    def _on_input(self, events: list[Any], _raw: list[int]) -> list[Any]:
        keys = [event for event in events if event[0] != "cursor position"]
        if self.screen.link and len(keys) < len(events):
            self.screen.link.answered(time.monotonic())
            self._schedule(0)
        if any(key != "window resize" for key in keys):
            self.touched = time.monotonic()
        if keys:
            self._owed = True
            self._schedule(0)
        return keys

    def _wake_if_owed(self) -> None:
        if self.owed and self.ready:
            self._schedule(0)

    def _schedule(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_later(seconds, self._tick)

    def _tick(self) -> None:
        self._timer = None
        if self._program:
            self._schedule(self._program.tick())


def _reopen(flags: int) -> int:
    """An opening of our own, so that making it non-blocking does not upset the shell that shares standard output."""
    try:
        return os.open(os.ttyname(sys.stdout.fileno()), flags | os.O_NOCTTY)
    except OSError:  # after su, the device belongs to another user
        return os.open(os.ctermid(), flags)


@contextmanager
def open_terminal(options: Options, environ: Mapping[str, str]) -> Iterator[Terminal]:
    urwid.set_encoding("utf-8")  # ASCII is a matter for the output alone
    look = detect_look(options, environ)
    may_deepen = options.colors == "auto" and look.depth is not Depth.NONE and not Tmux.around(environ)
    with ExitStack() as stack:
        keyboard = stack.enter_context(open(_reopen(os.O_RDONLY)))
        descriptor = _reopen(os.O_WRONLY | os.O_NONBLOCK)
        stack.callback(os.close, descriptor)
        for number in _EXIT_CODES:  # closing the loop would leave them all fatal, with cleaning up still to do
            stack.callback(signal.signal, number, signal.getsignal(number))
        loop = asyncio.new_event_loop()
        stack.callback(loop.close)
        screen = Screen(keyboard, Outlet(descriptor, loop), look, may_deepen=may_deepen)
        if environ.get("SSH_TTY") and not Tmux.around(environ):  # tmux drops frames for a slow client by itself
            screen.link = Link()
        yield Terminal(screen, loop, environ)
