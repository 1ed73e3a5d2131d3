"""Sparklines: a bar for every three minutes of a session, red where something failed."""

from bisect import bisect
from collections.abc import Hashable, Iterable
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from systemscape.activity.store import EVENT_LIMIT
from systemscape.model import Event, Session, State
from systemscape.model.events import FAULTS
from systemscape.ui.lines import Line, Span
from systemscape.ui.table import SPARK_CELLS
from systemscape.ui.watch import Watch

_BUCKET_SECONDS = 180
_BARS = "▁▂▃▄▅▆▇"
_BAR_STEPS = (1, 4, 8, 16, 32, 64)  # events in a bucket: one scale for all sessions, so that they compare


def _bar(events: list[Event]) -> Span:
    failed = any(event.cause in FAULTS for event in events if event.cause)
    return State.FAILED if failed else State.WORKING if events else "rule", _BARS[bisect(_BAR_STEPS, len(events))]


@lru_cache(maxsize=256)
def _merged(bars: Iterable[Span]) -> Line:
    return tuple((role, "".join(bar for _, bar in run)) for role, run in groupby(bars, key=itemgetter(0)))


class _Known(NamedTuple):
    version: Hashable  # of the session's events
    earlier: Hashable  # of those before the last bar
    past: Line
    line: Line


class Sparks:
    """Only the last bar is counted again at each event."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._bucket = 0
        self._known: dict[str, _Known] = {}

    def of(self, session: Session) -> Line:
        bucket = int(self._watch.now // _BUCKET_SECONDS)
        first = bucket - SPARK_CELLS + 1
        if session.latest < first * _BUCKET_SECONDS:
            return ()
        if bucket != self._bucket:
            self._bucket, self._known = bucket, {}
        # A remote session arrives ahead of its events, and all its times move when its clock is corrected.
        total, held, known = session.counts.events, len(session.floors), self._known.get(session.id)
        if known is None or known.version != (total, held, session.started):
            latest = self._watch.events(session.id, start=bucket * _BUCKET_SECONDS, limit=EVENT_LIMIT)
            earlier = total - len(latest), held - len(latest), session.started
            past = known.past if known and known.earlier == earlier else self._past(session, first)
            line = _merged((*past, _bar(latest)))
            known = self._known[session.id] = _Known((total, held, session.started), earlier, past, line)
        return known.line

    def _past(self, session: Session, first: int) -> Line:
        buckets: dict[int, list[Event]] = {}
        for event in self._watch.events(session.id, start=first * _BUCKET_SECONDS):
            buckets.setdefault(int(event.at // _BUCKET_SECONDS), []).append(event)
        return tuple(_bar(buckets.get(bucket, [])) for bucket in range(first, self._bucket))
