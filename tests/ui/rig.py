"""Logs to look at, and the screens running on a pty behind a terminal emulator."""

import asyncio
import fcntl
import json
import os
import struct
import subprocess
import termios
import time
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import pyte
import urwid

from systemscape.scene.cells import Look
from systemscape.ui.app import App
from systemscape.ui.options import Options
from systemscape.ui.outlet import Outlet
from systemscape.ui.screen import Screen
from systemscape.ui.terminal import Terminal
from tests.harnesses.native import START, Claude, stamp
from tests.support import read_home
from tests.ui.tmux import command, until

_numbers = count(1)


class Log:
    """A Claude Code transcript, written a record at a time."""

    def __init__(self, home, project, prompt, ago=30):
        self.id = f"00000000-0000-4000-8000-{next(_numbers):012}"
        self._builder = Claude(self.id, prefix=self.id, cwd=f"/src/{project}", gitBranch="trunk")
        self.path = home / ".claude" / "projects" / f"-src-{project}" / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.write("user", prompt, ago)

    def write(self, role, content, ago=0, **message):
        at = time.time() - ago
        if role == "assistant":
            message |= {"id": f"reply-{next(_numbers)}", "model": "opus", "usage": {"input_tokens": 42_000}}
        self._builder.add(role, timestamp=stamp(at - START), message={"role": role, "content": content, **message})
        with self.path.open("a") as file:
            print(json.dumps(self._builder.records[-1]), file=file)
        os.utime(self.path, (at, at))
        return self

    def call(self, tool, ago=0, **arguments):
        block = {"type": "tool_use", "id": f"call-{next(_numbers)}", "name": tool, "input": arguments}
        return self.write("assistant", [block], ago, stop_reason="tool_use")

    def ask(self, question, ago=0):
        return self.call("AskUserQuestion", ago, questions=[{"question": question}])

    def finish(self, reply, ago=0):
        return self.write("assistant", [{"type": "text", "text": reply}], ago, stop_reason="end_turn")


def team(home):
    """One session that asks, one that works and one that is done."""
    return (
        Log(home, "ledger", "Migrate refunds").ask("Drop the old column?", ago=20),
        Log(home, "storefront", "Redesign cart").call("Bash", ago=5, command="make bundle"),
        Log(home, "gateway", "Rotate certificates").finish("All rotated.", ago=10),
    )


class Display:
    """The far side of a pty."""

    def __init__(self, columns, rows):
        self.master, self.slave = os.openpty()
        os.set_blocking(self.master, False)
        self.cells = pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self.cells)
        self.received = b""
        self._fed = 0
        self.resize(columns, rows)

    def resize(self, columns, rows):
        self.cells.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def read(self):
        """What has arrived since the last call."""
        before = len(self.received)
        with suppress(OSError):
            while data := os.read(self.master, 1 << 16):
                self.received += data
        return self.received[before:]

    def lines(self):
        self.read()
        self._stream.feed(self.received[self._fed :])
        self._fed = len(self.received)
        return [
            "".join(self.cells.buffer[y][x].data for x in range(self.cells.columns)) for y in range(self.cells.lines)
        ]

    def text(self):
        return "\n".join(self.lines())

    def close(self):
        for descriptor in (self.master, self.slave):
            with suppress(OSError):
                os.close(descriptor)


class Rig:
    """The application in this process, a tick at a time."""

    def __init__(self, display, terminal, app):
        self.display, self.terminal, self.app = display, terminal, app

    def tick(self):
        """Returns the bytes that it sent."""
        before = len(self.display.received)
        self.app.tick()
        until(lambda: (self.display.read(), self.terminal.screen.flush(), self.terminal.ready)[-1])
        termios.tcdrain(self.display.slave)
        self.display.read()
        return self.display.received[before:]

    def press(self, *keys):
        """Returns the screen's text afterwards."""
        self.terminal.press(list(keys))
        self.tick()
        return self.display.text()

    def resize(self, columns, rows):
        self.display.resize(columns, rows)
        return self.press("window resize")

    def shows(self, text):
        until(lambda: (self.tick(), text in self.display.text())[-1], self.display.text)


@contextmanager
def rigged(home, columns=110, rows=30, look=None, environ=None, **options):
    urwid.set_encoding("utf-8")
    with ExitStack() as stack:
        display = Display(columns, rows)
        stack.callback(display.close)
        output = os.open(os.ttyname(display.slave), os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
        stack.callback(os.close, output)
        loop = asyncio.new_event_loop()
        stack.callback(loop.close)
        screen = Screen(stack.enter_context(open(display.slave, closefd=False)), Outlet(output, loop), look or Look())
        screen.term = "xterm-256color"
        terminal = Terminal(screen, loop, environ or {})
        monitor = read_home(home)
        stack.callback(monitor.close)
        stack.enter_context(screen.start())
        display.read()
        display.received = b""  # the emulator does not know the start-up queries
        rig = Rig(display, terminal, App(monitor, Options(**{"fps": 0, **options}), terminal))
        stack.callback(rig.app.widget.close_reader)
        rig.tick()
        yield rig


@contextmanager
def spawned(home, *arguments, columns=100, rows=30, program=None, **environ):
    """The real process, with the pty as its controlling terminal."""
    display = Display(columns, rows)
    process = subprocess.Popen(
        program or command("--home", home, *arguments),
        stdin=display.slave,
        stdout=display.slave,
        stderr=display.slave,
        env={"HOME": str(home), "TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8", **environ},
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    try:
        yield display, process
    finally:
        process.kill()
        process.wait()
        display.close()
