"""Shrinking a huge JSON line as it streams past, by cutting each string in it short."""

LINE_BYTES = 1 << 20  # a longer line is shrunk
STRING_BYTES = 64 << 10
SHRUNK_BYTES = 2 << 20  # a line still longer than this is given up
_LONGEST_ESCAPE = len(b"\\u0000")


class Shrinker:
    def __init__(self) -> None:
        self._kept: bytearray | None = bytearray()
        self._inside = False  # a string
        self._room = STRING_BYTES  # what that string may still keep; negative once it is cut
        self._carry = b""  # a backslash whose escape goes on in the next piece

    @property
    def given_up(self) -> bool:
        return self._kept is None

    def feed(self, piece: bytes) -> None:
        for start in range(0, len(piece), STRING_BYTES):
            if self._kept is not None:
                self._take(self._kept, piece[start : start + STRING_BYTES])

    def finish(self) -> bytes | None:
        """The shrunk line, or None if it is still too long."""
        return None if self._kept is None else bytes(self._kept)

    def _take(self, kept: bytearray, piece: bytes) -> None:
        """The piece is so short that a string which lies wholly inside it needs no cut."""
        piece = self._carry + piece
        # The same length as the piece, with every quote left in it a real one.
        plain = piece.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in piece else piece
        self._carry = b"\\" if plain.endswith(b"\\") else b""
        first, last = plain.find(b'"'), plain.rfind(b'"')
        if first >= 0:
            self._keep(kept, piece[:first])
            kept += piece[first : last + 1]
            self._inside, self._room = self._inside != plain.count(b'"') % 2, STRING_BYTES
        self._keep(kept, piece[last + 1 : len(piece) - len(self._carry)])
        if len(kept) > SHRUNK_BYTES:
            self._kept = None

    def _keep(self, kept: bytearray, run: bytes) -> None:
        if not self._inside:
            kept += run
        elif self._room >= 0:
            kept += run[: self._room]
            self._room -= len(run)
            if self._room < 0:
                _end_cleanly(kept)


def _end_cleanly(kept: bytearray) -> None:
    """Drop an escape or a character that the cut may have halved, and mark the cut."""
    while (backslash := kept.rfind(b"\\", -_LONGEST_ESCAPE)) >= 0:
        del kept[backslash:]
    while 0x80 <= kept[-1] < 0xC0:
        kept.pop()
    if kept[-1] >= 0xC0:
        kept.pop()
    kept += "…".encode()
