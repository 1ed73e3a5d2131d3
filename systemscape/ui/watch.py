"""What is being watched: now or a past day, still or replayed, filtered, and which session is selected."""

import heapq
import math
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import attrgetter

from systemscape.activity import Day, Monitor
from systemscape.model import Event, Session, State

SPEEDS = (1, 10, 30, 60, 120, 300, 600, 1200, 3600)
_REPLAY_SECONDS = 120  # a replay starts at the slowest speed that gets through its day in this long
_LULL_FACTOR = 10  # how much faster a replay goes while nothing is at work
_FIELDS: dict[str, Callable[[Session], str]] = {
    "project": lambda session: f"{session.place} {session.worktree} {session.project}",
    "agent": lambda session: session.agent,
    "host": lambda session: session.host or "local",
    "state": lambda session: f"{session.label} {session.state}",
}
_STATE = attrgetter("state")


def count_living(sessions: Sequence[Session]) -> int:
    """By urgency, the ended come last, the latest of them first."""
    return bisect(sessions, False, key=lambda session: session.state is State.ENDED)


def matches(session: Session, query: str) -> bool:
    """Every word must be found: anywhere, or in one field where it is written as `agent:codex`."""
    for word in query.casefold().split():
        name, colon, value = word.partition(":")
        if colon and name in _FIELDS:
            found = value in _FIELDS[name](session).casefold()
        else:
            texts = (session.title, session.doing, session.reason, session.branch, session.model, session.host)
            fields = (field(session) for name, field in _FIELDS.items() if name != "host")  # "local" is no name
            found = word in " ".join([*texts, *fields]).casefold()
        if not found:
            return False
    return True


@dataclass(slots=True)
class Playback:
    moment: float
    speed: int
    playing: bool = True


class Watch:
    def __init__(self, monitor: Monitor) -> None:
        self.monitor = monitor
        self.query = ""
        self.day: Day | None = None  # the day that the user chose; None is now
        self.replay: Playback | None = None
        self.selected: str | None = None
        self.everyone: list[Session] = []  # before the filter, by urgency
        self.sessions: list[Session] = []  # after it
        self.shown_day: Day | None = None  # the chosen day, or the latest active one if nothing is recent
        self.tally: Counter[State] = Counter()  # of everyone
        self.calling = False  # someone wants the user
        self.ticking_until = 0.0  # after this, no age is counted in seconds
        self._taken: list[Session] = []  # the monitor's sessions at the last refresh
        self._by_id: dict[str, Session] = {}
        self._feed: list[Event] = []
        self._feed_limit = 0

    @property
    def now(self) -> float:
        """The moment that is shown."""
        if self.replay:
            return self.replay.moment
        return min(self.day.end - 1, self.monitor.clock()) if self.day else self.monitor.clock()

    @property
    def active(self) -> bool:
        return self.calling or self.tally[State.WORKING] > 0

    def find(self, session_id: str | None) -> Session | None:
        return self._by_id.get(session_id or "")

    def follow(self) -> None:
        """Take in what the monitor has read, which is often no more than events."""
        if self.day or not self.everyone or self.monitor.sessions() is not self._taken:
            self.refresh()
        self._feed_limit = 0

    def refresh(self) -> None:
        self._taken = self.monitor.sessions()
        if self.day:
            self.everyone, self.shown_day = self.monitor.sessions_at(self.day, self.now), self.day
        else:
            self.everyone, self.shown_day = self.monitor.current()
        self.sessions = [each for each in self.everyone if matches(each, self.query)] if self.query else self.everyone
        self._by_id = {session.id: session for session in self.everyone}
        living = count_living(self.everyone)
        self.tally = Counter(map(_STATE, self.everyone[:living]))
        self.tally[State.ENDED] = len(self.everyone) - living
        urgent = self.everyone[: self.tally[State.NEEDS_YOU] + self.tally[State.FAILED]]
        self.calling = any(session.calling for session in urgent)
        times = [max(each.since, each.doing_since or 0) for each in self.everyone[: living + 1]]
        self.ticking_until = max(times, default=0) + 61
        if self.selected and all(session.id != self.selected for session in self.sessions):
            self.selected = None
        self._feed_limit = 0

    def events(self, session_id: str | None, *, start: float = 0.0, limit: int | None = None) -> list[Event]:
        """Newest first, and none from after the moment shown."""
        if self.day:
            return self.monitor.events(session_id, start=max(start, self.day.start), end=self.now + 1e-3, limit=limit)
        return self.monitor.events(session_id, start=start, end=math.inf, limit=limit)

    def feed(self, limit: int) -> list[Event]:
        """The latest events of the sessions that pass the filter."""
        if limit > self._feed_limit:
            self._feed_limit, before = limit, self._feed
            if self.query:
                each = [self.events(session.id, limit=limit) for session in self.sessions]
                self._feed = list(islice(heapq.merge(*each, key=lambda event: -event.at), limit))
            else:
                self._feed = self.events(None, limit=limit)
            if self.monitor.private:  # veiling makes new events, and the screen knows a line by its event
                known = {event.key: event for event in before}
                self._feed = [known[event.key] if known.get(event.key) == event else event for event in self._feed]
        return self._feed[:limit]

    def step(self, steps: int, start: str | None = None) -> None:
        """Move the selection. With none, it lands on `start`, or else on the most urgent session."""
        ids = [session.id for session in self.sessions]
        if self.selected in ids:
            self.selected = ids[min(max(ids.index(self.selected) + steps, 0), len(ids) - 1)]
        elif ids:
            self.selected = start if start in ids else ids[0]

    def next_calling(self) -> bool:
        ids = [session.id for session in self.sessions if session.calling]
        if ids:
            self.selected = ids[(ids.index(self.selected) + 1) % len(ids)] if self.selected in ids else ids[0]
        return bool(ids)

    def step_day(self, steps: int) -> bool:
        """To the nearest day with activity; past the last comes now. False if there is nowhere to go."""
        days, now = self.monitor.days(), self.monitor.clock()
        start = self.shown_day.start if self.shown_day else now
        if steps < 0:
            if not (earlier := [day for day in days if day.end <= start]):
                return False
            self.day = earlier[-1]
        elif self.day:
            self.day = next((day for day in days if day.start > start and day.end <= now), None)
        else:
            return False
        self.replay = None
        return True

    def start_replay(self) -> bool:
        days = self.monitor.days()
        if not (day := self.shown_day or (days[-1] if days else None)):
            return False
        enough = (speed for speed in SPEEDS if speed * _REPLAY_SECONDS >= day.last - day.first)
        self.day, self.replay = day, Playback(day.first, next(enough, SPEEDS[-1]))
        return True

    def stop_replay(self) -> None:
        self.replay = None
        if self.day and self.day.end > self.monitor.clock():
            self.day = None

    def pause_replay(self) -> None:
        """Or play on; at the end, from the start."""
        if self.replay and self.day:
            if self.replay.moment >= self.day.last:
                self.replay.moment = self.day.first
            self.replay.playing = not self.replay.playing

    def change_speed(self, steps: int) -> None:
        if self.replay:
            self.replay.speed = SPEEDS[min(max(SPEEDS.index(self.replay.speed) + steps, 0), len(SPEEDS) - 1)]

    def play(self, seconds: float) -> None:
        """Move a replay on by this much real time."""
        if self.replay and self.day and self.replay.playing:
            at_work = not self.everyone or any(session.state is State.WORKING for session in self.everyone)
            moment = self.replay.moment + seconds * self.replay.speed * (1 if at_work else _LULL_FACTOR)
            self.replay.moment, self.replay.playing = min(moment, self.day.last), moment < self.day.last
