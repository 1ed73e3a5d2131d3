"""Merging the events of many sessions by time."""

from collections.abc import Iterable
from itertools import islice, takewhile
from operator import attrgetter, itemgetter

from systemscape.model import Event

_DISORDER_SECONDS = 3_600  # how far a log's times are allowed to step backwards
_time_of = attrgetter("at")


def newest_first(
    runs: Iterable[tuple[float, dict[str, Event]]], start: float, end: float, limit: int | None
) -> list[Event]:
    """Each run is the time of its latest event, and its events in the order of its log, which breaks ties."""
    found: list[Event] = []
    for latest, events in sorted(runs, key=itemgetter(0), reverse=True):
        if latest < start or (limit and len(found) >= limit and found[-1].at >= latest):
            break
        recent = takewhile(lambda event: event.at >= start - _DISORDER_SECONDS, reversed(events.values()))
        found += islice((event for event in recent if start <= event.at <= end), limit)
        if limit:
            found = sorted(found, key=_time_of, reverse=True)[:limit]
    found.sort(key=_time_of, reverse=True)
    return found
