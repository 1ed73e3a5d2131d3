"""Samples of what must not grow."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

import psutil

MEMORY_SLACK_MIB = 8
POLL_SLACK = 1.5  # times as long, as other work on the machine slows a core


class Vitals(NamedTuple):
    mib: float
    descriptors: float
    poll_us: float = 0  # of processor time, for each event

    @classmethod
    def of(cls, process: psutil.Process, poll_us: float = 0) -> "Vitals":
        return cls(process.memory_info().rss / (1 << 20), process.num_fds(), poll_us)

    @classmethod
    def typical(cls, samples: Sequence["Vitals"]) -> "Vitals":
        return cls._make(map(median, zip(*samples, strict=True)))

    def __str__(self) -> str:
        poll = f", {self.poll_us:.0f} µs of polling an event" if self.poll_us else ""
        return f"{self.mib:.1f} MiB, {self.descriptors:.0f} descriptors{poll}"


def growth(samples: Sequence[Vitals]) -> Iterator[str]:
    """Faults, from the last quarter against the second. The first is spent filling the store and the caches."""
    quarter = max(1, len(samples) // 4)
    early, late = Vitals.typical(samples[quarter : 2 * quarter]), Vitals.typical(samples[-quarter:])
    print(f"second quarter: {early}\nlast quarter:   {late}")
    if late.mib > early.mib + MEMORY_SLACK_MIB:
        yield "memory grew"
    if late.descriptors > early.descriptors:
        yield "descriptors grew"
    if late.poll_us > early.poll_us * POLL_SLACK:
        yield "poll time grew"
