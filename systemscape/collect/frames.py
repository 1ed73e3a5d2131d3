"""A series of zstd frames as a stream of bytes, decompressed in bounded pieces."""

from collections.abc import Iterator
from typing import BinaryIO

MAGIC = b"\x28\xb5\x2f\xfd"
FRAME_LIMIT_BYTES = 512 << 20
PIECE_BYTES = 128 << 10
_INPUT_BYTES = 32 << 10
_HELD_PIECES = 32  # a frame's output is held back until its checksum is seen, unless there is more than this


class Corrupt(Exception):
    """A frame is damaged or too large, and nothing after it can be found."""


class Oversize(Corrupt):
    """A frame holds too much."""

    def __init__(self, message: str, given_bytes: int) -> None:
        super().__init__(message)
        self.given_bytes = given_bytes  # how much of it had been read


class Torn(Exception):
    """The file ends inside a frame."""


def is_zstd(first_bytes: bytes) -> bool:
    return first_bytes.startswith(MAGIC)


class Frames:
    """Keeps its place between reads, so that an unfinished frame waits for the rest."""

    def __init__(self, limit_bytes: int = FRAME_LIMIT_BYTES) -> None:
        from systemscape.collect.zstandard import zstd

        self._zstd = zstd
        self._limit_bytes = limit_bytes
        self._frame: zstd.ZstdDecompressor | None = None
        self._frame_bytes = 0
        self._input = b""
        self._held: list[bytes] = []
        self._ready: list[bytes] = []
        self.position = 0  # of the next compressed byte to read

    @property
    def torn(self) -> bool:
        return self._frame is not None

    def read(self, file: BinaryIO) -> bytes:
        """The next piece, or nothing at the end of the file."""
        while not self._ready:
            if not self._input and (self._frame is None or self._frame.needs_input):
                file.seek(self.position)
                self._input = file.read(_INPUT_BYTES)
                self.position += len(self._input)
                if not self._input:
                    return b""
            self._decompress()
        return self._ready.pop(0)

    def _decompress(self) -> None:
        frame = self._frame = self._frame or self._zstd.ZstdDecompressor()
        try:
            piece = frame.decompress(self._input, PIECE_BYTES)
        except self._zstd.ZstdError as error:
            raise Corrupt(f"damaged zstd frame ({str(error).rpartition(': ')[2]})") from None
        self._input = b""
        self._frame_bytes += len(piece)
        if self._frame_bytes > self._limit_bytes:
            given = self._frame_bytes - len(piece) - sum(map(len, self._held))
            raise Oversize(f"a zstd frame holds more than {self._limit_bytes >> 20} MiB", given)
        if piece:
            self._held.append(piece)
        if frame.eof or len(self._held) > _HELD_PIECES:
            self._ready, self._held = self._held, []
        if frame.eof:
            self._input, self._frame, self._frame_bytes = frame.unused_data, None, 0


def decompressed(file: BinaryIO) -> Iterator[bytes]:
    """Every piece of a file, from its start. Raises Corrupt or Torn after the last good one."""
    frames = Frames()
    while piece := frames.read(file):
        yield piece
    if frames.torn:
        raise Torn("the last zstd frame is unfinished")
