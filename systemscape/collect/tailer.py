"""Following one growing file, plain or zstd, as lines of bytes."""

import os
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from typing import BinaryIO, NamedTuple

from systemscape.collect.files import Stamp, open_regular
from systemscape.collect.frames import MAGIC, PIECE_BYTES, Corrupt, Frames, Oversize
from systemscape.collect.lines import LineBuffer, Lines
from systemscape.collect.oversize import LINE_BYTES
from systemscape.collect.windows import COLD_BYTES, HEAD_BYTES, Breaks, breaks_from_end, breaks_in, window_start

INFLATED_LIMIT_BYTES = 2 << 30  # of a whole compressed file, which has to be decompressed to find its end
COUNTED_BYTES = 512 << 20  # the lines in a longer gap are left uncounted
BLANK = b" \t\r\n\0\xef\xbb\xbf"  # with the bytes of a BOM, and the NULs that a crash leaves
_CHECKPOINT_BYTES = 256
_LEAST_READ_BYTES = 4096  # a buffer much larger than what was appended costs more than the read


class Reset(StrEnum):
    """Why what was read no longer describes the file."""

    REPLACED = "replaced"
    TRUNCATED = "truncated"
    REWRITTEN = "rewritten"


class Changed(Exception):
    """The file has to be read afresh, by a new Tailer."""

    def __init__(self, reset: Reset) -> None:
        self.reset = reset


class Checkpoint(NamedTuple):
    """Small samples of what was read, to prove that the file has only grown since."""

    head: bytes = b""
    before: bytes = b""  # the bytes that end at `position`
    position: int = 0


class Tailer:
    """With a `window`, the first read takes the file's head and that many bytes of its end, and leaves a gap.

    Only the full window, of COLD_BYTES, is worth reading the gap for, to count its lines.
    """

    def __init__(
        self, path: str, window: int | None = None, *, mutable_head: int = 0, identity: tuple[int, int] | None = None
    ) -> None:
        self.path = path
        self.buffer = LineBuffer()
        self.identity = identity  # of the file; if not given, of the first one found under the path
        self.stamp: Stamp | None = None
        self.behind = True  # there may be bytes that it has not read
        self.gap_bytes = 0
        self.fault = ""  # why it has stopped for good
        self._window = window
        self._mutable_head = mutable_head
        self._checkpoint = Checkpoint()
        self._frames: Frames | None = None
        self._resume: int | None = None  # where the gap ends; known before any line is read
        self._measured = 0  # how much of a compressed file has been passed through to find its end
        self._breaks: deque[Breaks] = deque()  # in the last of that
        self._ceiling = INFLATED_LIMIT_BYTES, f"it holds more than {INFLATED_LIMIT_BYTES >> 30} GiB once decompressed"

    @property
    def unfinished(self) -> bool:
        """Whether the file ends inside a line or a frame."""
        return bool(self.buffer.unended.strip(BLANK) or (self._frames and self._frames.torn))

    def poll(self, deadline: float) -> Iterator[Lines]:
        """Yield new lines until the end of the file, or the deadline; at least one piece is read.

        Raises Changed or OSError. No descriptor is kept between polls.
        """
        with open_regular(self.path, follow=False) as file:
            before, self.stamp = self.stamp, self._verify(file)
            if self.stamp == before and not self.behind:
                return
            self.behind = not self.fault
            try:
                while self.behind:
                    yield from self._advance(file)
                    if time.monotonic() >= deadline:
                        break
            except Corrupt as error:
                self.fault, self.behind = str(error), False
            finally:
                self._mark(file)

    def line_at(self, offset: int) -> bytes:
        """The line that starts there, shrunk if it is huge; empty if it is too long. Raises Changed or OSError."""
        with open_regular(self.path, follow=False) as file:
            stamp = self._verify(file)
            other = Tailer(self.path)
            other.stamp = stamp
            other._frames = Frames() if self._frames else None
            other.buffer.offset = 0 if self._frames else offset
            with suppress(Corrupt):
                while other.buffer.offset < offset + COLD_BYTES and (piece := other._read(file, PIECE_BYTES)):
                    before = max(0, min(len(piece), offset - other.buffer.offset))
                    other.buffer.offset += before
                    for batch in other.buffer.feed(piece[before:]):
                        return b"".join(batch.lines[:1])
        return other.buffer.unended

    def _advance(self, file: BinaryIO) -> Iterator[Lines]:
        buffer = self.buffer
        if self._resume is None:
            self._locate(file)
            return
        resume = self._resume
        # The head is at least one whole line, where the metadata is.
        in_head = buffer.offset < HEAD_BYTES or (
            buffer.number == 1 and buffer.offset < LINE_BYTES and not self.gap_bytes
        )
        if in_head or buffer.offset >= resume:
            piece = self._read(file, HEAD_BYTES if in_head else PIECE_BYTES)
            yield from buffer.feed(piece)
        elif self._frames or (self._window == COLD_BYTES and resume <= COUNTED_BYTES):
            gap = resume - buffer.offset
            piece = self._read(file, min(gap, LINE_BYTES))
            passed = piece[:gap]
            self.gap_bytes += len(passed)
            buffer.pass_over(len(passed), passed.count(b"\n"))
            yield from buffer.feed(piece[gap:])
        else:
            self.gap_bytes = resume - buffer.offset
            buffer.pass_over(self.gap_bytes, None)

    def _read(self, file: BinaryIO, size: int) -> bytes:
        if self._frames:
            piece = self._frames.read(file)
            self.behind = bool(piece)
            if self.buffer.offset > self._ceiling[0]:
                raise Corrupt(self._ceiling[1])
        else:
            assert self.stamp
            size = min(size, max(_LEAST_READ_BYTES, self.stamp.size + 1 - self.buffer.offset))
            piece = os.pread(file.fileno(), size, self.buffer.offset)
            self.behind = len(piece) == size
        return piece

    def _locate(self, file: BinaryIO) -> None:
        """Take one step toward knowing where the gap ends."""
        assert self.stamp
        if self._frames is None:
            magic = os.pread(file.fileno(), len(MAGIC), 0)
            if magic == MAGIC:
                self._frames = Frames()
            elif MAGIC.startswith(magic):
                self.behind = False  # too short to tell
                return
        if self._window is None:
            self._resume = 0
        elif self._frames is None:
            self._resume = window_start(self.stamp.size, self._window, breaks_from_end(file, self.stamp.size))
        elif not self._measure(file, self._frames):
            self._resume = window_start(self._measured, self._window, reversed(self._breaks))
            self._frames, self._breaks = Frames(), deque()

    def _measure(self, file: BinaryIO, frames: Frames) -> bool:
        """Pass one more piece of a compressed file. False at its end."""
        try:
            piece = frames.read(file)
        except Oversize as error:
            return self._stop_at(self._measured - error.given_bytes, str(error))
        except Corrupt:
            return False  # the read proper will reach it, and report it
        if breaks := breaks_in(piece, self._measured):
            self._breaks.append(breaks)
        self._measured += len(piece)
        while self._breaks and self._breaks[0][1] < self._measured - COLD_BYTES:
            self._breaks.popleft()
        return bool(piece) if self._measured <= INFLATED_LIMIT_BYTES else self._stop_at(0, self._ceiling[1])

    def _stop_at(self, size: int, fault: str) -> bool:
        """Its true end is out of reach. Take a head's worth past that size, and never go through the rest again."""
        self._measured, self._ceiling = size, (size + HEAD_BYTES, fault)
        self._breaks = deque([(max(0, size - COLD_BYTES), size)])
        return False

    def _verify(self, file: BinaryIO) -> Stamp:
        stamp = Stamp.of(os.fstat(file.fileno()))
        self.identity = self.identity or stamp.identity
        if stamp.identity != self.identity:
            raise Changed(Reset.REPLACED)
        if self.stamp and stamp != self.stamp:
            head, before, position = self._checkpoint
            # An overwritten head matters only if nothing was appended to say the same.
            fixed = self._mutable_head if stamp.size > self.stamp.size else 0
            if stamp.size < max(position, self.stamp.size):
                raise Changed(Reset.TRUNCATED)
            if os.pread(file.fileno(), len(head), 0)[fixed:] != head[fixed:]:
                raise Changed(Reset.REWRITTEN)
            if os.pread(file.fileno(), len(before), position - len(before)) != before:
                raise Changed(Reset.REWRITTEN)
        return stamp

    def _mark(self, file: BinaryIO) -> None:
        position = self._frames.position if self._frames else self.buffer.offset
        sample = max(0, min(_CHECKPOINT_BYTES, position - self._mutable_head))
        head, head_size = self._checkpoint.head, min(position, self._mutable_head + _CHECKPOINT_BYTES)
        if len(head) != head_size or self._mutable_head:
            head = os.pread(file.fileno(), head_size, 0)
        self._checkpoint = Checkpoint(head, os.pread(file.fileno(), sample, position - sample), position)


def first_lines(path: str, count: int) -> list[bytes]:
    """The first few lines that are not blank, from the first few MiB of a file."""
    tailer = Tailer(path)
    found: list[bytes] = []
    while tailer.behind and len(found) < count and tailer.buffer.offset < 4 * LINE_BYTES:
        found += [line for batch in tailer.poll(0) for line in batch.lines if line.strip()]
    return [*found, *([tailer.buffer.unended] if tailer.unfinished else ())][:count]
