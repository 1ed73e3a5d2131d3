"""Keeping pace with a slow ssh link.

sshd reads the pty as fast as it is written and queues megabytes, so a full pty is no sign of a slow link. Asking the
terminal where its cursor is gives one: the answer comes back only once everything before the question has arrived.
"""

import math

QUESTION = b"\x1b7\x1b[2;1H\x1b[6n\x1b8"  # from the second row, because an answer from the first reads as F3
_ASK_SECONDS = 0.25  # between questions, while the link keeps up
_LATE_SECONDS = 0.1  # past the link's best round trip
_WARY_SECONDS = 10.0  # after a late answer, each frame waits for the one before it for this long
_LOST_SECONDS = 10.0


class Link:
    """Every `clock` here is monotonic seconds. A terminal that never answers is asked once, and never waited for."""

    def __init__(self) -> None:
        self._asked = -math.inf
        self._open = False
        self._best = math.inf  # round trip
        self._wary_until = -math.inf

    def awaits(self, clock: float) -> bool:
        """Whether an answer is on its way."""
        return self._open and self._best < math.inf and clock - self._asked < _LOST_SECONDS

    def behind(self, clock: float) -> bool:
        """Whether another frame would only queue."""
        return self.awaits(clock) and (clock < self._wary_until or clock - self._asked > self._best + _LATE_SECONDS)

    def ask(self, clock: float) -> bytes:
        """The question, if it is time for one."""
        if self._open and (self._best == math.inf or self.awaits(clock)):
            return b""
        if clock >= self._wary_until and clock - self._asked < _ASK_SECONDS:
            return b""
        self._asked, self._open = clock, True
        return QUESTION

    def answered(self, clock: float) -> None:
        if self._open:
            self._open = False
            self._best = min(self._best, clock - self._asked)
            if clock - self._asked > self._best + _LATE_SECONDS:
                self._wary_until = clock + _WARY_SECONDS
