"""Local days, and the sessions as they stood at a past moment."""

import datetime
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

from systemscape.activity.evidence import Life
from systemscape.activity.states import Case, judge
from systemscape.activity.turn import OpenCall, Outcome, Turn
from systemscape.model import Band, Cause, Counts, Event, Kind, Session, State
from systemscape.model.events import bands


class Day(NamedTuple):
    date: datetime.date
    start: float
    end: float
    first: float  # the time of its first event
    last: float
    partial: bool = False  # some of its events were not read, or are no longer held


def day_of(moment: float) -> Day:
    date = datetime.date.fromtimestamp(moment)
    start, end = (
        datetime.datetime.combine(day, datetime.time()).timestamp() for day in (date, date + datetime.timedelta(1))
    )
    return Day(date, start, end, moment, moment)


def days(times: Iterable[float], cuts: Sequence[tuple[float, float]]) -> list[Day]:
    """The days that those times fall in, oldest first. A day is partial if it meets one of the spans that were cut."""
    ordered, found, index = sorted(times), [], 0
    while index < len(ordered):
        day = day_of(ordered[index])
        index = max(index + 1, bisect_left(ordered, day.end, index))
        partial = any(start < day.end and end >= day.start for start, end in cuts)
        found.append(day._replace(last=ordered[index - 1], partial=partial))
    return found


class _Player:
    """One session's events of a day, played into a Turn for the same judge as the live view's."""

    def __init__(self, session: Session, events: list[Event]) -> None:
        self._session = session
        self._events = events  # oldest first
        self._played = 0
        self._turn = Turn()
        self._floors = bytearray()
        self._prompts = self._calls = 0
        self._shown: Session | None = None

    def at(self, moment: float) -> Session | None:
        events, played = self._events, self._played
        if played < len(events) and events[played].at <= moment:
            self._advance(bisect_right(events, moment, played, key=attrgetter("at")))
        if not self._played or (played == self._played and self._shown and self._shown.state is State.ENDED):
            return self._shown
        latest, turn, floors = events[self._played - 1].at, self._turn, self._floors
        # With hindsight, it was alive if it went on.
        life = Life(True, True) if self._played < len(events) else Life()
        verdict = judge(Case(turn, latest, life, unattended=True, is_subagent=bool(self._session.parent)), moment)
        certain = verdict.certain or verdict.state is State.WORKING
        shown = self._shown
        if shown is None or played != self._played or (shown.state, shown.certain) != (verdict.state, certain):
            self._shown = replace(
                self._session,
                **verdict._replace(certain=certain, reason=str(verdict.reason))._asdict(),
                latest=latest,
                last_failure=turn.error.text if turn.error else "",
                floors=bytes(floors),
                counts=Counts(
                    len(floors), self._prompts, self._calls, floors.count(Band.FAILURE), floors.count(Band.COMMIT)
                ),
                subagents=0,
                clashes=(),
                pid=None,
                seen=False,
                stale=False,
            )
        return self._shown

    def _advance(self, end: int) -> None:
        """All the events are counted, but only the last turn among them is played."""
        events, start = self._events, self._played
        kinds = [event.kind for event in events[start:end]]
        self._floors += bands(events[start:end])
        self._prompts += kinds.count(Kind.PROMPT)
        self._calls += kinds.count(Kind.TOOL)
        for number in range(end - 1, start, -1):
            if events[number].kind is Kind.PROMPT and events[number - 1].kind is Kind.REPLY:
                self._turn, start = Turn(), number
                break
        for number in range(start, end):
            self._play(events[number], events[number + 1] if number + 1 < len(events) else None)
        if (failure := self._floors.rfind(Band.FAILURE)) >= 0:
            self._turn.error = events[failure]
        self._played = end

    def _play(self, event: Event, following: Event | None) -> None:
        turn = self._turn
        # The store keeps no results, so the next event closes a call.
        for call in list(turn.calls.values()):
            turn.result(call.event, event.at, event.cause if event.key.startswith(call.event.key) else None)
        turn.calls.clear()
        if event.kind is Kind.PROMPT:
            turn.prompt(event)
        elif event.kind is Kind.TOOL:
            turn.call(OpenCall(event))
        elif event.cause is Cause.API:
            turn.end(event.at, Outcome.DIED)
        elif event.cause is Cause.INTERRUPTED:
            turn.end(event.at, Outcome.INTERRUPTED)
        elif event.kind is Kind.REPLY:
            turn.said = event
            turn.work(event.at)
            if following is None or following.kind in (Kind.PROMPT, Kind.EVENT):
                turn.end(event.at, Outcome.FINISHED)


class Replay:
    """One day. It only moves forward."""

    def __init__(self, day: Day, sessions: Iterable[tuple[Session, list[Event]]]) -> None:
        """Each session comes with its events of that day, newest first."""
        self.day = day
        self.moment = day.start
        self._players = [_Player(session, events[::-1]) for session, events in sessions if events]

    def at(self, moment: float) -> list[Session]:
        self.moment = moment
        return sorted(filter(None, (player.at(moment) for player in self._players)), key=attrgetter("urgency"))
