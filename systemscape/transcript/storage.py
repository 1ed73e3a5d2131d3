"""The tape for each way in which a log is stored: a plain file, zstd frames, or rows."""

import os
from array import array
from bisect import bisect_right
from collections.abc import Callable, Generator, Iterator
from functools import lru_cache
from types import ModuleType
from typing import BinaryIO

from systemscape.collect.files import Stamp, open_regular
from systemscape.collect.frames import Corrupt, Frames, is_zstd
from systemscape.transcript.tapes import PAGE_BYTES, Change, Tape

_UNPACKED_BYTES = 512 << 20
_CHECKPOINT_BYTES = 256
_FIRST_BYTES = 1 << 20  # of a tape that must be loaded: what is read at once

# Native offsets and records. It returns what went wrong, if anything.
Rows = Generator[tuple[int, bytes], None, str | None]


class _Followed(Tape):
    """A tape over an open file, which may grow, shrink or be replaced."""

    def __init__(self, path: str, file: BinaryIO) -> None:
        super().__init__(path)
        self._file = file
        self._stamp = Stamp.of(os.fstat(file.fileno()))
        self._checkpoint = self._last_bytes()

    def _last_bytes(self) -> bytes:
        size = min(self._stamp.size, _CHECKPOINT_BYTES)
        return os.pread(self._file.fileno(), size, self._stamp.size - size)

    def _grow(self) -> None:
        raise NotImplementedError

    def refresh(self) -> Change:
        try:
            stamp = Stamp.of(os.stat(self.path))
        except OSError:
            stamp = Stamp.of(os.fstat(self._file.fileno()))  # it was moved or deleted, and is still open here
        if stamp == self._stamp:
            return Change.NONE
        appended = stamp.identity == self._stamp.identity and stamp.size > self._stamp.size
        if not appended or self._last_bytes() != self._checkpoint:
            return Change.RESET
        self._stamp = stamp
        self._checkpoint = self._last_bytes()
        self._grow()
        return Change.GROWN

    def close(self) -> None:
        self._file.close()


class PlainTape(_Followed):
    def __init__(self, path: str, file: BinaryIO) -> None:
        super().__init__(path, file)
        self._grow()

    def _grow(self) -> None:
        self.size = self._stamp.size

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), max(0, min(size, self.size - offset)), offset)


def _zstd() -> ModuleType:
    from systemscape.collect.zstandard import zstd

    return zstd


class _Pack:
    """Bytes kept in memory, each page compressed by itself, for a log that cannot be read from the middle."""

    def __init__(self) -> None:
        self.size = 0
        self._pages: list[bytes] = []
        self._last = bytearray()
        self._page = lru_cache(maxsize=4)(lambda number: _zstd().decompress(self._pages[number]))

    def append(self, piece: bytes) -> None:
        self.size += len(piece)
        self._last += piece
        while len(self._last) >= PAGE_BYTES:
            self._pages.append(_zstd().compress(self._last[:PAGE_BYTES], 1))
            del self._last[:PAGE_BYTES]

    def read(self, offset: int, size: int) -> bytes:
        numbers = range(offset // PAGE_BYTES, min((offset + size - 1) // PAGE_BYTES, len(self._pages)) + 1)
        pages = b"".join(self._page(number) if number < len(self._pages) else self._last for number in numbers)
        return pages[offset % PAGE_BYTES :][: max(0, size)]


class ZstdTape(_Followed):
    def __init__(self, path: str, file: BinaryIO) -> None:
        super().__init__(path, file)
        self._pack = _Pack()
        self._frames: Frames | None = Frames()
        self._grow()

    def _grow(self) -> None:
        self.loading = self._frames is not None
        self.load_to(self.size + _FIRST_BYTES)

    def load(self) -> Iterator[None]:
        try:
            while self.loading and self._frames and (piece := self._frames.read(self._file)):
                if self.size + len(piece) > _UNPACKED_BYTES:
                    raise Corrupt(f"it unpacks to more than {_UNPACKED_BYTES >> 20} MiB")
                self._pack.append(piece)
                self.size = self._pack.size
                yield
            if self.loading and self._frames:
                self.problem = "the last zstd frame is unfinished" * self._frames.torn
        except Corrupt as error:
            self.problem, self._frames = f"{error}; the rest is not read", None
        self.loading = False

    def read(self, offset: int, size: int) -> bytes:
        return self._pack.read(offset, min(size, self.size - offset))


class RowTape(Tape):
    """Records that were never lines: the rows of a database, or the items of a document."""

    has_lines = False

    def __init__(self, path: str, rows: Rows, changed: Callable[[], bool]) -> None:
        super().__init__(path)
        self._rows, self._changed = rows, changed
        self._pack = _Pack()
        self._offsets, self._natives = array("q"), array("q")
        self.loading = True
        self.load_to(_FIRST_BYTES)

    def load(self) -> Iterator[None]:
        while self.loading:
            try:
                native, row = next(self._rows)
            except StopIteration as end:
                self.loading, self.problem = False, end.value or ""
                return
            self._offsets.append(self.size)
            self._natives.append(native)
            self._pack.append(row + b"\n")
            self.size = self._pack.size
            yield

    def close(self) -> None:
        self._rows.close()

    def read(self, offset: int, size: int) -> bytes:
        return self._pack.read(offset, size)

    def refresh(self) -> Change:
        return Change.RESET if self._changed() else Change.NONE

    def native(self, offset: int) -> int:
        return self._natives[bisect_right(self._offsets, offset) - 1]

    def locate(self, native: int) -> int:
        return self._offsets[self._natives.index(native)] if native in self._natives else self.size


def open_tape(path: str, *, follow: bool = True) -> Tape:
    """Raises OSError."""
    file = open_regular(path, follow=follow)
    return (ZstdTape if is_zstd(file.read(4)) else PlainTape)(path, file)
