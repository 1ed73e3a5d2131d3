"""What one remote machine has told us, set to our clock, and kept across its connections."""

import math
from collections import deque
from dataclasses import replace
from itertools import islice

from systemscape.activity import intake
from systemscape.harnesses.parser import SHAPE_ERRORS, iso_seconds
from systemscape.model import Coverage, Event, Json, Origin, Session, State
from systemscape.model.events import differs
from systemscape.model.records import decode

SESSION_LIMIT = 1_024
FORGOTTEN_SECONDS = 3_600  # out of reach for this long, a session has ended unless it was waiting for the user
_DELAY_SECONDS = 2  # a smaller difference between the clocks is put down to the link
_STEADY_SECONDS = 5  # a larger one is believed once it has held for this long
_AHEAD_SECONDS = 86_400  # a later time is a wrong one
_OUT_OF_REACH = "host out of reach"


class Replica:
    """One remote session."""

    __slots__ = ("confirmed", "cut_until", "events", "floors", "had_until", "latest", "origin", "session")

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.session: Session | None = None
        self.events: dict[str, Event] = {}
        self.floors = bytearray()
        self.confirmed = True  # this connection has mentioned it
        self.latest = 0.0
        self.cut_until = -math.inf  # events up to this time may have been evicted
        self.had_until = -math.inf  # as that stood when the last connection ended


class Mirror:
    def __init__(self, host: str, capacity: int) -> None:
        self.host = host
        self.replicas: dict[str, Replica] = {}
        self.coverage = Coverage()  # the host's own
        self.news: deque[Event] | None = None  # None until someone wants it
        self.malformed = 0
        self.cut = False  # events or sessions have been left out
        self.heard = False  # something has come over this connection
        self.synced = False  # and all that existed at its start has
        self._capacity = capacity
        self._size = 0
        self._now = 0.0
        self._skew = 0.0  # what to add to its times
        self._late: tuple[float, float] | None = None  # a greater skew that is not believed yet, and since when
        self._lost_at = math.inf
        self._changed: set[Replica] = set()

    @property
    def slow(self) -> bool:
        """Whether its lines are arriving late."""
        return self._late is not None

    def take(self, line: bytes, now: float) -> None:
        self._now = now
        try:
            ((kind, body),) = decode(line).items()
            if kind == "event":
                self._take_event(body)
            elif kind == "session":
                self._take_session(body)
            elif kind == "coverage":
                self._take_coverage(body)
            else:
                return
            self.heard, self._lost_at = True, math.inf
        except SHAPE_ERRORS:
            self.malformed += self.heard and bool(line.strip())  # a login script may print a greeting first

    def disconnect(self, now: float) -> None:
        """Each session is stale until the host describes it again."""
        self.heard = self.synced = False
        self._lost_at, self._late = now, None
        for replica in self.replicas.values():
            replica.confirmed, replica.had_until = False, replica.cut_until
            if replica.session and replica.session.state is not State.ENDED:
                self._describe(replica, _stale(replica.session))

    def settle(self, now: float) -> bool:
        """Finish the sessions after a run of lines. True if any has changed since the last call."""
        if now - self._lost_at > FORGOTTEN_SECONDS:
            self._lost_at = math.inf
            for replica in self.replicas.values():
                if replica.session and replica.session.state not in (State.NEEDS_YOU, State.ENDED):
                    self._describe(replica, replace(replica.session, state=State.ENDED, reason=_OUT_OF_REACH))
        changed, self._changed = self._changed, set()
        for replica in changed:
            if replica.session and replica.session.floors != replica.floors:
                replica.session = replace(replica.session, floors=bytes(replica.floors))
        return bool(changed)

    def _describe(self, replica: Replica, session: Session) -> None:
        replica.session = session
        self._changed.add(replica)

    def _replica(self, id: str) -> Replica:
        replica = self.replicas.get(id) or self.replicas.setdefault(id, Replica(Origin("", id, host=self.host)))
        replica.confirmed = True
        return replica

    def _remove(self, id: str) -> None:
        if replica := self.replicas.pop(id, None):
            self._size -= len(replica.events)
            self._changed.add(replica)

    def _take_session(self, body: Json) -> None:
        session = intake.session(body, self.host, self._ours)
        if body.get("gone"):
            self._remove(session.id)
            return
        self._describe(self._replica(session.id), session)
        if len(self.replicas) > SESSION_LIMIT:
            self.cut = True
            by_urgency = sorted(self.replicas.items(), key=lambda item: _urgency(item[1]))
            for id, _ in by_urgency[SESSION_LIMIT - SESSION_LIMIT // 16 :]:
                self._remove(id)

    def _take_event(self, body: Json) -> None:
        id = intake.session_id(body["session"], self.host)
        if id not in self.replicas and len(self.replicas) >= SESSION_LIMIT:
            self.cut = True
            return
        replica = self._replica(id)
        event = intake.event(body, replica.origin, self._ours)
        replica.origin = event.origin
        if known := replica.events.get(event.key):
            if not differs(known, event):
                return
            event.at = known.at
            if event.band is not known.band:
                replica.floors[list(replica.events).index(event.key)] = event.band
        elif not self.synced and event.at <= replica.had_until:
            return
        else:
            replica.floors.append(event.band)
            self._size += 1
        replica.events[event.key] = event
        replica.latest = max(replica.latest, event.at)
        self._changed.add(replica)
        if self.news is not None:
            self.news.append(event)
        if self._size > self._capacity:
            self._evict(max(self.replicas.values(), key=lambda other: len(other.events)))

    def _evict(self, replica: Replica) -> None:
        count = min(self._capacity // 20, len(replica.events) // 2) + 1
        for key in list(islice(replica.events, count)):
            replica.cut_until = max(replica.cut_until, replica.events.pop(key).at)
        del replica.floors[:count]
        self._size -= count
        self._changed.add(replica)
        self.cut = True

    def _take_coverage(self, body: Json) -> None:
        self.coverage = intake.coverage(body)
        if theirs := iso_seconds(body.get("now")):
            self._compare_clocks(self._now - theirs)
        if not self.synced and not body.get("snapshot"):
            self.synced = True
            for id in [id for id, replica in self.replicas.items() if not replica.confirmed]:
                self._remove(id)

    def _compare_clocks(self, skew: float) -> None:
        """A line's delay can only add to the skew, so a fall is believed at once and a rise only if it holds."""
        if self.heard and skew > self._skew + _DELAY_SECONDS:
            if self._late is None or abs(skew - self._late[0]) > _DELAY_SECONDS:
                self._late = skew, self._now
            if self._now - self._late[1] < _STEADY_SECONDS:
                return
        self._late = None
        if abs(skew - self._skew) > _DELAY_SECONDS:
            self._move(skew - self._skew)
            self._skew = skew

    def _move(self, seconds: float) -> None:
        def moved(moment: float) -> float:
            return self._possible(moment + seconds)

        for replica in self.replicas.values():
            replica.latest = moved(replica.latest)
            margin = seconds + 1e-4  # for rounding: times on the wire are whole milliseconds
            replica.cut_until, replica.had_until = replica.cut_until + margin, replica.had_until + margin
            replica.events = {key: replace(event, at=moved(event.at)) for key, event in replica.events.items()}
            if old := replica.session:
                since, started, latest = map(moved, (old.since, old.started, old.latest))
                began = old.doing_since and moved(old.doing_since)
                self._describe(replica, replace(old, since=since, started=started, latest=latest, doing_since=began))

    def _ours(self, theirs: float) -> float:
        return self._possible(theirs + self._skew)

    def _possible(self, moment: float) -> float:
        return moment if 0 < moment < self._now + _AHEAD_SECONDS else self._now


def _stale(session: Session) -> Session:
    if session.state is State.WORKING:
        session = replace(session, state=State.QUIET, reason=_OUT_OF_REACH, since=session.latest)
    clashes = tuple(clash._replace(active=False) for clash in session.clashes)
    return replace(session, stale=True, certain=False, doing_since=None, subagents=0, clashes=clashes)


def _urgency(replica: Replica) -> tuple[float, float, str]:
    return replica.session.urgency if replica.session else (math.inf, 0, "")
