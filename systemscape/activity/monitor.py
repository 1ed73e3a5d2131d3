"""The live picture behind every screen and output: poll it, then ask it."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING

from systemscape.activity import districts, history, privacy
from systemscape.activity.alerts import Alert, Lookout
from systemscape.activity.coverage import cover
from systemscape.activity.evidence import Inspector
from systemscape.activity.history import Day, Replay
from systemscape.activity.processes import HostProcesses, ProcessTable
from systemscape.activity.reread import CHANGED, Reread, reread
from systemscape.activity.roster import Again, Roster
from systemscape.activity.shelf import Shelf
from systemscape.activity.store import EVENT_LIMIT, Store
from systemscape.collect import Scope
from systemscape.collect.crawler import Crawler
from systemscape.collect.selection import FILE_LIMIT
from systemscape.model import Coverage, Event, Session, State
from systemscape.text import Gate

if TYPE_CHECKING:
    from systemscape.activity.fleet import Fleet

SHOWN_SECONDS = 86_400
CITY_SESSIONS = 24
_CROWD_SESSIONS = 12
_BUILD_SECONDS = 0.1  # during a backlog, how often the sessions are rebuilt
_HIDDEN = Reread("", None, "Records are hidden in private mode.")


class Monitor:
    def __init__(
        self,
        scope: Scope,
        gate: Gate | None = None,
        *,
        clock: Callable[[], float] = time.time,
        processes: ProcessTable | None = None,
        private: bool = False,
        fleet: "Fleet | None" = None,
        event_limit: int = EVENT_LIMIT,
        file_limit: int = FILE_LIMIT,
        since: float = 0,
    ) -> None:
        """Logs last written before `since` are ignored. `fleet` adds the sessions of other machines."""
        self.gate = gate or Gate()
        self.clock = clock
        self.private = private
        self._fleet = fleet
        self._store = Store(self.gate, clock(), event_limit)
        self.shelf = Shelf(Crawler(scope, file_limit=file_limit, since=since), self._store)
        self._processes = processes or HostProcesses()
        self._roster = Roster(self._store, Inspector(self._processes))
        self._lookout = Lookout(clock())
        self._seen: dict[str, tuple[State, float]] = {}
        self._sessions: list[Session] = []
        self._veiled: dict[str, tuple[Session, Session]] = {}
        self._veiled_list: list[Session] | None = None
        self._coverage: Coverage | None = None
        self._replay: Replay | None = None
        self._unbuilt = False
        self._judged_at, self._built_at = 0.0, -math.inf

    @property
    def loading(self) -> bool:
        return self.shelf.loading

    @property
    def rest(self) -> float:
        """Seconds until `poll` next has something to do."""
        return min(self.shelf.rest, self._fleet.rest) if self._fleet else self.shelf.rest

    @property
    def beat(self) -> int:
        """Seconds between two steps of a list of the sessions. Many timers at once are costly, and only noise."""
        return 2 if self._roster.count_living() > _CROWD_SESSIONS else 1

    def poll(self, deadline: float, *, patient: bool = False) -> bool:
        """Work until `time.monotonic()` passes the deadline. True if anything visible has changed.

        If it is `patient`, a session that only goes on working is described again on the next `beat`, though its
        events are there at once.
        """
        store = self._store
        now = store.now = self.clock()
        before = store.size, store.revisions
        self._unbuilt |= self.shelf.poll(deadline)
        changed = bool(self._fleet and self._fleet.poll(deadline))
        if self._sessions and not self.shelf.rest and time.monotonic() - self._built_at < _BUILD_SECONDS:
            return self._publish() if changed else False
        beat = self.beat if patient else 1
        if now // beat != self._judged_at // beat:  # with the ages on screen, so that both take one frame
            return self._build(changed, Again.OVERDUE)
        if patient and self._unbuilt and not changed and self._roster.put_off(self.shelf.presences()):
            self._unbuilt, self._coverage = False, None
            return (store.size, store.revisions) != before
        return self._build(changed, None)

    def drain(self, *, backfill: bool = True) -> None:
        """Read everything within the limits, now. Without `backfill`, a big file's head and tail are enough."""
        self._store.now = self.clock()
        shelf = self.shelf
        if not shelf.loading:
            shelf.watch(thorough=True)
        while shelf.poll(math.inf, backfill=backfill) or shelf.crawler.busy:
            pass
        for source in shelf.sources:
            source.finish()
        self._unbuilt = True
        self._build(bool(self._fleet and self._fleet.drain()), Again.LIVING)

    def close(self) -> None:
        if self._fleet:
            self._fleet.close()

    def sessions(self) -> list[Session]:
        """By urgency. It is the same list until something changes."""
        if not self.private:
            return self._sessions
        if self._veiled_list is None:
            pairs = ((session, self._veiled.get(session.id)) for session in self._sessions)
            self._veiled = {s.id: old if old and old[0] is s else (s, privacy.veil_session(s)) for s, old in pairs}
            self._veiled_list = [veiled for _, veiled in self._veiled.values()]
        return self._veiled_list

    def current(self) -> tuple[list[Session], Day | None]:
        """The last 24 hours and everything alive.

        With none of that, the latest day with any activity, and as many days before it as it takes to make a city.
        """
        self._replay = None  # the view is live again, and a replay would hold on to a day of evicted events
        sessions, recent, ended = self.sessions(), self.clock() - SHOWN_SECONDS, State.ENDED
        shown = [session for session in sessions if session.latest >= recent or session.state is not ended]
        if shown or not sessions or self.loading:
            return sessions if len(shown) == len(sessions) else shown, None
        times = sorted((session.latest for session in sessions), reverse=True)[:CITY_SESSIONS]
        day, start = history.day_of(times[0]), history.day_of(times[-1]).start
        shown = [session for session in sessions if session.latest >= start]
        first = max(day.start, min(session.started for session in shown if session.latest >= day.start))
        return shown, day._replace(first=first, partial=any(session.partial for session in shown))

    def events(
        self, session: str | None = None, *, start: float = 0, end: float = math.inf, limit: int | None = None
    ) -> list[Event]:
        """Newest first."""
        return self._veil(self._events(session, start, end, limit))

    def news(self) -> list[Event]:
        """Events that are new or revised since the last call, oldest first. The first call only starts the watch."""
        pending, self._store.news = self._store.news or (), deque(maxlen=4 * EVENT_LIMIT)
        members = self._roster.members
        latest = {
            (event.origin.session, event.key): event
            for event in pending
            if event.origin.session not in members or not members[event.origin.session].echoes(event)
        }
        return self._veil([*latest.values(), *(self._fleet.news() if self._fleet else ())])

    def alerts(self) -> list[Alert]:
        return self._lookout.take(self.clock())

    def mark_seen(self, id: str) -> None:
        """Until its state next changes."""
        self._seen.update(
            (session.id, (session.state, session.since)) for session in self._sessions if session.id == id
        )
        self._publish()

    def coverage(self) -> Coverage:
        if self._coverage is None:
            self._coverage = cover(self.shelf.sources, self._store, self.shelf.crawler)
        coverage = self._fleet.extend(self._coverage) if self._fleet else self._coverage
        return privacy.veil_coverage(coverage) if self.private else coverage

    def reread(self, event: Event) -> Reread:
        if self.private:
            return _HIDDEN
        if self._fleet and event.origin.host:
            return self._fleet.reread(event)
        member = self._roster.members.get(event.origin.session)
        for ledger in member.ledgers if member else ():
            if event.key in ledger.events:
                return reread(ledger.events[event.key], ledger.journal.reader, self.gate)
        return Reread(event.text, event.line, CHANGED)

    def path_of(self, event: Event) -> str | None:
        """Its file on this machine, by its real name: `origin.source` has been cleaned for display."""
        member = self._roster.members.get(event.origin.session)
        journals = (ledger.journal for ledger in (member.ledgers if member else ()) if event.key in ledger.events)
        return next((journal.reader.path for journal in journals), None)

    def days(self) -> list[Day]:
        ledgers = [ledger for member in self._roster.members.values() for ledger in member.ledgers]
        times = [event.at for ledger in ledgers for event in ledger.events.values()]
        times += [event.at for event in self._fleet.events(None, 0, math.inf, None)] if self._fleet else ()
        cuts = [
            (ledger.first, ledger.latest if ledger.journal.reader.partial else ledger.cut_until) for ledger in ledgers
        ]
        if self.shelf.crawler.selection.omitted:
            followed = (source.modified for source in self.shelf.sources if not source.found.sidecar)
            cuts.append((0, min(followed, default=0)))
        return history.days(times, cuts)

    def sessions_at(self, day: Day, moment: float) -> list[Session]:
        replay = self._replay
        if replay is None or replay.day != day or moment < replay.moment:
            end = math.nextafter(day.end, 0)
            played = ((session, self._events(session.id, day.start, end, None)) for session in self._sessions)
            replay = self._replay = Replay(day, played)
        sessions = replay.at(moment)
        return [*map(privacy.veil_session, sessions)] if self.private else sessions

    def _events(self, session: str | None, start: float, end: float, limit: int | None) -> list[Event]:
        events = self._roster.events(session, start, end, limit)
        if self._fleet and (remote := self._fleet.events(session, start, end, limit)):
            return sorted(events + remote, key=attrgetter("at"), reverse=True)[:limit]
        return events

    def _veil(self, events: list[Event]) -> list[Event]:
        if not self.private:
            return events
        return [privacy.veil_event(event, districts.key(event.origin.project, event.origin.host)) for event in events]

    def _build(self, changed: bool, again: Again | None) -> bool:
        read, self._unbuilt = self._unbuilt, False
        if not read and not again:
            return self._publish() if changed else False
        self._built_at = time.monotonic()
        if again:
            self._judged_at = self._store.now
            again = Again.EVERYONE if self._processes.refresh() else again
        if read:
            self._coverage = None
        if self._roster.refresh(self.shelf.presences() if read else None, again=again):
            self.shelf.living = self._roster.living()
            changed = True
        return (self._publish() if changed else False) or read

    def _publish(self) -> bool:
        sessions = self._roster.sessions
        if self._fleet or self._seen:
            sessions = [*sessions, *(self._fleet.sessions if self._fleet else ())]
            states = {session.id: (session.state, session.since) for session in sessions}
            self._seen = {id: state for id, state in self._seen.items() if states.get(id) == state}
            marked = (replace(session, seen=True) if session.id in self._seen else session for session in sessions)
            sessions = sorted(marked, key=attrgetter("urgency"))
        self._sessions, self._veiled_list = sessions, None
        self._lookout.observe(sessions)
        return True
