"""A command that streams lines from another machine, kept running: never waited on, and retried with back-off."""

import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from systemscape.collect.lines import LineBuffer

RATE_BYTES = 4 << 20  # a second; a host that sends more is made to wait
SILENCE_SECONDS = 30  # three missed heartbeats
FIRST_RETRY_SECONDS = 1
LAST_RETRY_SECONDS = 60
_PIECE_BYTES = 32 << 10
_COMPLAINT_BYTES = 1024
_NOT_FOUND = 127  # a shell's exit status
_SSH_OPTIONS = (
    "BatchMode=yes",  # never ask for a password: the terminal is the scene's
    "ConnectTimeout=10",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
)


def ssh_command(host: str, command: str) -> list[str]:
    return ["ssh", "-T", "-a", "-x", *(f"-o{option}" for option in _SSH_OPTIONS), "--", host, command]


class Link:
    def __init__(self, command: Sequence[str], environ: Mapping[str, str]) -> None:
        self.connections = 0
        self.trouble = ""  # why the last connection ended; it quotes the other side, so it is not clean
        self.buffer = LineBuffer()
        self.backlog = False  # the last read may have left more behind
        self._command = command
        self._environ = environ
        self._process: subprocess.Popen[bytes] | None = None
        self._complaint = b""
        self._opened_at = self._heard_at = self._retry_at = self._paid_until = 0.0
        self._delay: float = FIRST_RETRY_SECONDS

    @property
    def open(self) -> bool:
        return self._process is not None

    def read(self) -> list[bytes]:
        """The whole lines in one piece of what has arrived."""
        now, process = time.monotonic(), self._process
        self.backlog = False
        if process is None:
            if now >= self._retry_at:
                self._connect(now)
            return []
        if self._paid_until > now + 1:
            return []
        assert process.stdout and process.stderr
        piece = process.stdout.read(_PIECE_BYTES)
        if not piece:
            self._complaint = (self._complaint + (process.stderr.read(_PIECE_BYTES) or b""))[-_COMPLAINT_BYTES:]
            if piece is not None and (status := process.poll()) is not None:
                self._drop(_explain(status, self._complaint + (process.stderr.read(_COMPLAINT_BYTES) or b"")))
            elif now - self._heard_at > SILENCE_SECONDS:
                self._drop(f"silent for {SILENCE_SECONDS} s")
            return []
        self._heard_at, self.backlog = now, len(piece) == _PIECE_BYTES
        self._paid_until = max(now, self._paid_until) + len(piece) / RATE_BYTES
        return [line for batch in self.buffer.feed(piece) for line in batch.lines]

    def close(self) -> None:
        if self._process:
            with suppress(OSError), self._process as process:  # leaving it closes the pipes and reaps the process
                process.kill()
            self._process = None

    def _connect(self, now: float) -> None:
        self.connections += 1
        self.buffer, self._complaint = LineBuffer(), b""
        self._opened_at = self._heard_at = now
        try:
            # In a session of its own it has no terminal to take.
            self._process = process = subprocess.Popen(
                self._command,
                bufsize=0,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=self._environ,
                start_new_session=True,
            )
        except OSError as error:
            self._drop(f"cannot run {self._command[0]}: {error.strerror}")
            return
        for pipe in filter(None, (process.stdout, process.stderr)):
            os.set_blocking(pipe.fileno(), False)

    def _drop(self, trouble: str) -> None:
        self.close()
        if self._heard_at - self._opened_at > SILENCE_SECONDS:  # it had been working
            self._delay = FIRST_RETRY_SECONDS
        self.trouble, self._retry_at = trouble, time.monotonic() + self._delay
        self._delay = min(2 * self._delay, LAST_RETRY_SECONDS)


def _explain(status: int, complaint: bytes) -> str:
    last = complaint.decode(errors="replace").strip().rpartition("\n")[2]
    if status == _NOT_FOUND:
        return "systemscape was not found there: install it, or give --remote-command"
    if "Permission denied (" in last:
        return "it asks for a password or refuses your key: ssh must log in unprompted"
    return last or "the link closed"
