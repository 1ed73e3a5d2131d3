"""A command that streams lines from another machine, kept running: never waited on, and retried with back-off."""

import os
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from systemscape.collect.lines import LineBuffer

LINE_BYTES = 256 << 10  # a longer line is skipped
RATE_BYTES = 1 << 20  # a second; a host that sends more is made to wait
BURST_SECONDS = 48  # how much of that rate it may take at once: enough for a full store
SILENCE_SECONDS = 30  # three missed heartbeats
FIRST_RETRY_SECONDS = 1
LAST_RETRY_SECONDS = 60
_LINE_TOLL_BYTES = 256  # counted for each line, as a flood of tiny ones costs far more than its size
_PIECE_BYTES = 32 << 10
_BATCH_LINES = 64
_COMPLAINT_BYTES = 2048
_NOT_FOUND = 127  # a shell's exit status
_SSH_OPTIONS = (
    "BatchMode=yes",  # never ask for a password: the terminal is the scene's
    "ConnectTimeout=10",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
    "ControlMaster=no",  # share the user's connection, but never carry their sessions, which would end with ours
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
)


def ssh_command(host: str, command: str) -> list[str]:
    return ["ssh", "-T", "-a", "-x", *(f"-o{option}" for option in _SSH_OPTIONS), "--", host, command]


class Link:
    def __init__(
        self, command: Sequence[str], environ: Mapping[str, str], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.trouble = ""  # why the last connection ended; it quotes the other side, so it is not clean
        self.skipped = 0  # lines that were too long
        self._command = command
        self._environ = environ
        self._clock = clock
        self._process: subprocess.Popen[bytes] | None = None
        self._buffer = LineBuffer()
        self._lines: deque[bytes] = deque()
        self._complaint = b""  # the start of the last line on its stderr
        self._opened_at = self._heard_at = self._retry_at = self._paid_until = 0.0
        self._delay = FIRST_RETRY_SECONDS

    @property
    def open(self) -> bool:
        return self._process is not None

    def read(self) -> list[bytes] | None:
        """A few whole lines; or None if there is nothing more to do for now."""
        now = self._clock()
        if self._process is None:
            if now >= self._retry_at:
                self._connect(now)
            return None
        if self._paid_until > now + BURST_SECONDS or not (self._lines or self._receive(self._process, now)):
            return None
        lines = [self._lines.popleft() for _ in range(min(len(self._lines), _BATCH_LINES))]
        self._paid_until += len(lines) * _LINE_TOLL_BYTES / RATE_BYTES
        return lines

    def close(self) -> None:
        if self._process:
            with suppress(OSError), self._process as process:  # leaving it closes the pipes and reaps the process
                os.killpg(process.pid, signal.SIGKILL)  # with its ProxyCommand
            self._process = None

    def _connect(self, now: float) -> None:
        self._buffer, self._complaint = LineBuffer(), b""
        self._opened_at = self._heard_at = now
        try:
            self._process = process = subprocess.Popen(
                self._command,
                bufsize=0,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=self._environ,
                start_new_session=True,  # so that it has no terminal to take
            )
        except OSError as error:
            self._drop(f"cannot run {self._command[0]}: {error.strerror}", now)
            return
        for pipe in filter(None, (process.stdout, process.stderr)):
            os.set_blocking(pipe.fileno(), False)

    def _receive(self, process: subprocess.Popen[bytes], now: float) -> bool:
        assert process.stdout and process.stderr
        if piece := process.stdout.read(_PIECE_BYTES):
            self._heard_at, self._paid_until = now, max(now, self._paid_until) + len(piece) / RATE_BYTES
            self._lines.extend(line.removesuffix(b"\n") for batch in self._buffer.feed(piece) for line in batch.lines)
            if len(self._buffer.partial) > LINE_BYTES:
                self._buffer.pass_over(0, None)
                self.skipped += 1
            return True
        status = None if piece is None else process.poll()  # before stderr is read, so that its last words are there
        if said := process.stderr.read(_PIECE_BYTES):
            said = self._complaint + said
            self._complaint = said[said.rstrip().rfind(b"\n") + 1 :][:_COMPLAINT_BYTES]
        if status is not None:
            self._drop(_explain(status, self._complaint.decode(errors="replace").strip()), now)
        elif now - self._heard_at > SILENCE_SECONDS:
            self._drop(f"no answer for {SILENCE_SECONDS} s", now)
        return False

    def _drop(self, trouble: str, now: float) -> None:
        self.close()
        if self._heard_at - self._opened_at > SILENCE_SECONDS:  # it had been working
            self._delay = FIRST_RETRY_SECONDS
        self.trouble, self._retry_at = trouble, now + self._delay
        self._delay = min(2 * self._delay, LAST_RETRY_SECONDS)


def _explain(status: int, complaint: str) -> str:
    if status == _NOT_FOUND:
        return "systemscape was not found there: install it, or give --remote-command"
    if "Permission denied (" in complaint:
        return "it asks for a password or refuses your key: ssh must log in unprompted"
    return complaint or "the link closed"
