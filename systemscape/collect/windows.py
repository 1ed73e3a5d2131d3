"""Where a first read takes up a big file again, after its head."""

import os
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from systemscape.collect.frames import PIECE_BYTES

HEAD_BYTES = 64 << 10
TAIL_BYTES = 256 << 10  # enough to tell a session's state
COLD_BYTES = 32 << 20
_LONG_LINE_BYTES = 64 << 10  # the most that one line counts toward a tail

Breaks = tuple[int, int]  # the offsets of the first and the last newline in one piece of a file


def breaks_in(piece: bytes, offset: int) -> Breaks | None:
    first = piece.find(b"\n")
    return None if first < 0 else (offset + first, offset + piece.rfind(b"\n"))


def breaks_from_end(file: BinaryIO, size: int) -> Iterator[Breaks]:
    for end in range(size, max(0, size - COLD_BYTES), -PIECE_BYTES):
        start = max(0, end - PIECE_BYTES)
        if breaks := breaks_in(os.pread(file.fileno(), end - start, start), start):
            yield breaks


def window_start(size: int, window: int, breaks: Iterable[Breaks]) -> int:
    """The offset after whose next newline the lines are read. `breaks` run from the end back, for COLD_BYTES.

    A window short of that reaches back over huge lines, as one tool result would otherwise crowd out its own call.
    """
    if window >= COLD_BYTES or size <= window:
        return size - window - 1
    owed, edge = window, size
    for first, last in breaks:
        owed -= min(edge - last, _LONG_LINE_BYTES)
        if owed <= last - first:
            return last - max(0, owed)
        owed, edge = owed - (last - first), first
    return 0 if size <= COLD_BYTES else edge - 1
