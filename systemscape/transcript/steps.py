"""Work that can be paused, so that no frame waits for it: a generator that yields between its steps."""

import time
from collections.abc import Generator, Iterator
from typing import TypeVar

_T = TypeVar("_T")
Steps = Generator[None, None, _T]


def complete(steps: Steps[_T]) -> _T:
    """Take every step now."""
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: _T = end.value
        return result


def advance(steps: Iterator[None], deadline: float) -> bool:
    """Take steps until `time.monotonic()` passes the deadline. True if none is left."""
    return all(time.monotonic() < deadline for _ in steps)
