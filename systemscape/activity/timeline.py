"""Merging the events of many sessions by time."""

from collections.abc import Iterable
from itertools import islice, takewhile
from operator import attrgetter, itemgetter

from systemscape.model import Event

_DISORDER_SECONDS = 3_600  # how far a log's times are allowed to step backwards
_NEAR_DISORDER_SECONDS = 5  # the same, when only the latest few are wanted, several times a second
_time_of = attrgetter("at")


def newest_first(
    runs: Iterable[tuple[float, dict[str, Event]]], start: float, end: float, limit: int | None
) -> list[Event]:
    """Each run is the time of its latest event, and its events in the order of its log, which breaks ties."""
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


def _back_to(floor: float, events: dict[str, Event]) -> Iterable[Event]:
    return takewhile(lambda event: event.at >= floor, reversed(events.values()))
