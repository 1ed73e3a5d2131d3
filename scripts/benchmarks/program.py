"""The real program on a pseudo-terminal. Output is only recorded while it runs, and emulated afterwards."""

import os
import re
import select
import signal
import subprocess
import sys
import termios
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import psutil
import pyte

from benchmarks.bench import MIB, Unmeasured

SYSTEMSCAPE = (sys.executable, "-m", "systemscape")
FRAME_START = b"\x1b[?2026h"
SAMPLE_SECONDS = 0.05
SETTLE_PATIENCE_SECONDS = 180
BUSY_SHARE = 0.3  # of a core: more than any screen takes, and less than reading does
# What a modern terminal says when it is asked about its modes, its model and its cursor.
ANSWERS = {
    re.compile(rb"\x1b\[\?(\d+)\$p"): rb"\033[?\1;2$y",
    re.compile(rb"\x1b\[0?c"): rb"\033[?62;22c",
    re.compile(rb"\x1b\[6n"): rb"\033[1;1R",
}
NOT_EMULATED = re.compile(rb"\x1b\[[?>=][\d;]*\$?[a-z]|\x1b[P_].*?\x1b\\")
# Opening a terminal makes it the controlling one of a new session.
ADOPT_TERMINAL = ("/bin/sh", "-c", 'exec "$@" <"$0" >"$0" 2>&1')


def environment(home: Path) -> dict[str, str]:
    return {
        "HOME": str(home),
        "PATH": os.defpath,
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
    }


def cpu_seconds(process: psutil.Process) -> float:
    """With the children that it has waited for."""
    times = process.cpu_times()
    # Linux has a clock for each process, where `times` counts in hundredths of a second.
    own = time.clock_gettime(~process.pid << 3 | 2) if sys.platform == "linux" else times.user + times.system
    return own + times.children_user + times.children_system


class Cost(NamedTuple):
    percent: float  # of one core
    bytes_per_second: float
    frames_per_second: float


class Program:
    """Every time here is monotonic."""

    def __init__(
        self, home: Path, *arguments: str, size: tuple[int, int] = (200, 65), command: Sequence[str] = SYSTEMSCAPE
    ) -> None:
        self._master, self._slave = os.openpty()
        termios.tcsetwinsize(self._master, size[::-1])
        self._screen = pyte.Screen(*size)
        self._stream = pyte.ByteStream(self._screen)
        self._unread: deque[tuple[float, bytes]] = deque()
        self._rows: dict[int, str] = {}
        self._emulated_to = 0.0
        self.peak_mib = 0.0
        self.started = time.monotonic()
        line = [*ADOPT_TERMINAL, os.ttyname(self._slave), *command, *arguments]
        self._child = subprocess.Popen(line, env=environment(home), start_new_session=True)
        self._process = psutil.Process(self._child.pid)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._child.send_signal(signal.SIGKILL)
        self._child.wait()
        os.close(self._master)
        os.close(self._slave)

    @property
    def resident_mib(self) -> float:
        return self._process.memory_info().rss / MIB

    def press(self, keys: str) -> float:
        os.write(self._master, keys.encode())
        return time.monotonic()

    def watch(self, seconds: float) -> Cost:
        """Be its terminal for that long."""
        began, cpu, output = time.monotonic(), cpu_seconds(self._process), []
        while (left := began + seconds - time.monotonic()) > 0:
            if select.select([self._master], [], [], min(left, SAMPLE_SECONDS))[0]:
                output.append(os.read(self._master, MIB))
                self._unread.append((time.monotonic(), output[-1]))
                for question, answer in ANSWERS.items():
                    for asked in question.finditer(output[-1]):
                        os.write(self._master, asked.expand(answer))
            elif self._child.poll() is not None:
                last_words = b"".join(data for _, data in self._unread)[-300:].decode(errors="replace")
                raise Unmeasured(f"the program exited with status {self._child.returncode}: {last_words!r}")
        self.peak_mib = max(self.peak_mib, self.resident_mib)
        elapsed, written = time.monotonic() - began, b"".join(output)
        spent = cpu_seconds(self._process) - cpu
        return Cost(100 * spent / elapsed, len(written) / elapsed, written.count(FRAME_START) / elapsed)

    def settle(self, quiet_seconds: float = 1.0) -> float:
        """Wait until it has finished reading, and return when that was."""
        recent: deque[tuple[float, float]] = deque(maxlen=round(quiet_seconds / SAMPLE_SECONDS))
        deadline = time.monotonic() + SETTLE_PATIENCE_SECONDS
        while len(recent) != recent.maxlen or sum(percent for _, percent in recent) / len(recent) > 100 * BUSY_SHARE:
            percent = self.watch(SAMPLE_SECONDS).percent
            recent.append((time.monotonic(), percent))
            if time.monotonic() > deadline:
                raise Unmeasured("the program never came to rest")
        return max((at for at, percent in recent if percent > 100 * BUSY_SHARE), default=recent[0][0])

    def shown(self, *texts: str, since: float = 0, patience: float = 10, on: bool = True) -> float:
        """Seconds from `since`, or from the start, until all of these were on the screen, or off it.

        Ask in order of time.
        """
        since = since or self.started
        while self._emulated_to < since or any(self._has(text) != on for text in texts):
            if self._unread:
                self._emulate()
            elif time.monotonic() < since + patience:
                self.watch(0.5)
            else:
                raise Unmeasured(f"{texts} was not on the screen within {patience:g} s")
        return self._emulated_to - since

    def _has(self, text: str) -> bool:
        return any(text in row for row in self._rows.values())

    def _emulate(self) -> None:
        self._emulated_to, data = self._unread.popleft()
        self._stream.feed(NOT_EMULATED.sub(b"", data))
        for row in self._screen.dirty:
            cells = self._screen.buffer[row]
            self._rows[row] = "".join([cells[column].data for column in range(self._screen.columns)])
        self._screen.dirty.clear()
