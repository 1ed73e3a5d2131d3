"""Simulated time: actors take turns, and what they write reaches the disk together."""

import heapq
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from math import inf
from pathlib import Path
from random import Random
from typing import NamedTuple, Protocol

Actor = Iterator[float]  # acts, then yields the seconds until it acts again


class Buffered(Protocol):
    def flush(self) -> None: ...


class Program(NamedTuple):
    """A simulated process."""

    name: str
    folder: str
    log: str
    started: float


@dataclass(slots=True)
class Tally:
    """What has been written, to check a reader against."""

    sessions: int = 0
    prompts: int = 0
    replies: int = 0
    calls: int = 0
    failures: int = 0
    commits: int = 0
    bytes: int = 0

    @property
    def events(self) -> int:
        return self.prompts + self.replies + self.calls + self.failures + self.commits


@lru_cache(maxsize=1)  # the records of one moment share their time
def _iso(ms: int) -> str:
    return time.strftime(f"%Y-%m-%dT%H:%M:%S.{ms % 1000:03}Z", time.gmtime(ms // 1000))


class Simulator:
    """The same seed and the same times give the same files."""

    def __init__(self, home: Path, now: float, seed: int = 0) -> None:
        self.home = home
        self.now = now
        self.random = Random(seed)
        self.tally = Tally()
        self.programs: dict[int, Program] = {}  # by pid
        self.unflushed: set[Buffered] = set()
        self._queue: list[tuple[float, int, Actor]] = []
        self._order = count()

    def start(self, actor: Actor, at: float | None = None) -> None:
        """Have an actor begin now, or at any other time: in the past, it writes history."""
        heapq.heappush(self._queue, (self.now if at is None else at, next(self._order), actor))

    @property
    def due(self) -> float:
        return self._queue[0][0] if self._queue else inf

    def advance(self, until: float) -> None:
        while self.due <= until:
            self.now, _, actor = heapq.heappop(self._queue)
            if (pause := next(actor, None)) is not None:
                self.start(actor, self.now + pause)
        self.now = until
        self.flush()

    def skip(self, seconds: float) -> None:
        """Move the clock with nothing done meanwhile, as a suspend or a clock change does."""
        self.now += seconds
        self._queue = [(at + seconds, order, actor) for at, order, actor in self._queue]

    def flush(self) -> None:
        while self.unflushed:
            self.unflushed.pop().flush()

    @property
    def iso(self) -> str:
        return _iso(self.ms)

    @property
    def ms(self) -> int:
        return int(self.now * 1000)

    def hex(self, digits: int = 24) -> str:
        return self.random.randbytes((digits + 1) // 2).hex()[:digits]

    def uuid(self) -> str:
        digits = self.random.randbytes(15).hex()
        return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-a{digits[15:18]}-{digits[18:]}"
