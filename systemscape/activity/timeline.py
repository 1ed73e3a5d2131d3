"""Merging the events of many sessions by time."""

import math
from collections.abc import Callable, Collection, Iterable
from itertools import islice, takewhile
from operator import attrgetter, itemgetter

from systemscape.model import Event

_DISORDER_SECONDS = 3_600  # how far a log's times are allowed to step backwards
_NEAR_DISORDER_SECONDS = 5  # the same, when only the latest few are wanted, several times a second
_time_of = attrgetter("at")

Run = tuple[float, dict[str, Event]]  # the time of a log's latest event, and its events in order, which breaks ties


def newest_first(runs: Iterable[Run], start: float, end: float, limit: int | None) -> list[Event]:
    found: list[Event] = []
    for latest, events in sorted(runs, key=itemgetter(0), reverse=True):
        if latest < start:
            break
        floor = start - (_NEAR_DISORDER_SECONDS if limit else _DISORDER_SECONDS)
        found += islice((event for event in _back_to(floor, events) if start <= event.at <= end), limit)
        if limit and len(found) >= limit:
            found.sort(key=_time_of, reverse=True)
            del found[limit:]
            start = found[-1].at
    found.sort(key=_time_of, reverse=True)
    return found


class Latest:
    """The last few events of all. They are wanted several times a second, and few sessions change in between."""

    def __init__(self, runs_of: Callable[[Collection[str] | None], Iterable[Run]]) -> None:
        """`runs_of` gives the runs of those sessions, or of all."""
        self._runs_of = runs_of
        self._events: list[Event] = []
        self._changed: set[str] = set()

    def outdate(self, sessions: Iterable[str]) -> None:
        self._changed.update(sessions)
        if len(self._changed) > len(self._events):
            self._events, self._changed = [], set()

    def take(self, limit: int) -> list[Event]:
        changed, self._changed, events = self._changed, set(), self._events
        if changed and events:
            fresh = newest_first(self._runs_of(changed), events[-1].at, math.inf, limit)
            events = fresh + [event for event in events if event.origin.session not in changed]
            events.sort(key=_time_of, reverse=True)
        self._events = events[:limit] if len(events) >= limit else newest_first(self._runs_of(None), 0, math.inf, limit)
        return self._events.copy()


def _back_to(floor: float, events: dict[str, Event]) -> Iterable[Event]:
    return takewhile(lambda event: event.at >= floor, reversed(events.values()))
