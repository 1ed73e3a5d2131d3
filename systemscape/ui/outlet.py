"""The one queue that all output goes through. It never blocks while the screen runs."""

import asyncio
import os
import select
import termios
import time
from collections.abc import Callable
from contextlib import suppress

import urwid

_MAX_QUEUED_BYTES = 64 << 20  # a terminal that has been stalled for days must not cost memory without end


class Outlet:
    def __init__(self, descriptor: int, loop: asyncio.AbstractEventLoop) -> None:
        """`descriptor` is a non-blocking opening of the terminal, which no other process shares."""
        self._descriptor = descriptor
        self._loop = loop
        self._queue = bytearray()
        self._waiting = False
        self.on_drained: Callable[[], None] = lambda: None

    def fileno(self) -> int:
        return self._descriptor

    @property
    def busy(self) -> bool:
        """Whether the terminal has yet to take what it was last sent."""
        return self._waiting

    def write(self, data: str | bytes) -> None:
        if len(self._queue) < _MAX_QUEUED_BYTES:
            self._queue += data.encode() if isinstance(data, str) else data

    def flush(self) -> None:
        """Send what the terminal takes now, and the rest when it has room."""
        try:
            while self._queue:
                del self._queue[: os.write(self._descriptor, self._queue)]
        except BlockingIOError:
            pass
        except OSError:  # the terminal is gone
            self._queue.clear()
            self._loop.call_soon(_hang_up)
        if self._queue and not self._waiting:
            self._waiting = True
            self._loop.add_writer(self._descriptor, self.flush)
        elif self._waiting and not self._queue:
            self._waiting = False
            self._loop.remove_writer(self._descriptor)
            self.on_drained()

    def drain(self, seconds: float) -> None:
        """Wait for the queue to empty, but no longer than this."""
        deadline = time.monotonic() + seconds
        self.flush()
        while self._queue and (left := deadline - time.monotonic()) > 0:
            select.select([], [self._descriptor], [], left)
            self.flush()

    def discard(self) -> None:
        """Forget what is queued, here and in the kernel. It may be cut in the middle of an escape."""
        self._queue.clear()
        with suppress(termios.error):
            termios.tcflush(self._descriptor, termios.TCOFLUSH)


def _hang_up() -> None:
    raise urwid.InputClosedError("the terminal has closed")
