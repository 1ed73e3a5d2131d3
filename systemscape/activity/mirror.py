"""What one remote machine has told us, checked and cleaned again, and set to our clock."""

import math
from collections import deque
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

from systemscape.activity import districts
from systemscape.activity.ledger import NAME_CHARS, differs
from systemscape.harnesses.parser import SHAPE_ERRORS, iso_seconds
from systemscape.model import Action, Cause, Clash, Counts, Coverage, Event, Json, Kind, Origin, Session, State, Tokens
from systemscape.model.records import decode
from systemscape.text import EXCERPT_CHARS, Gate

SESSION_LIMIT = 1_024
_SKEW_SECONDS = 2  # a smaller difference between the clocks is only the link's delay
_PATH_CHARS = 512
_LIST_LIMIT = 8
_TOTALS = ("files", "pending_files", "omitted_files", "malformed_lines", "skipped_lines", "errors")
_GATE = Gate()  # masks whatever the flags say here: the other side was asked to, as well


class _Thread:
    """One remote session."""

    __slots__ = ("cut_until", "events", "floors", "latest", "origin", "session", "told")

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.told: Json | None = None  # its latest description
        self.session: Session | None = None
        self.events: dict[str, Event] = {}
        self.floors = bytearray()
        self.latest = 0.0
        self.cut_until = -math.inf


class Mirror:
    def __init__(self, host: str, capacity: int) -> None:
        self.host = host
        self.threads: dict[str, _Thread] = {}
        self.coverage = Coverage()
        self.news: deque[Event] | None = None
        self.malformed = 0
        self.cut = False  # events or sessions have been left out
        self.heard = False  # something has come over this connection
        self.synced = False  # and all that existed at its start has
        self._capacity = capacity
        self._size = 0
        self._skew = 0.0  # what to add to its times
        self._stale = False
        self._changed: set[_Thread] = set()
        self._unconfirmed: set[str] = set()

    def disconnect(self) -> None:
        self.heard = self.synced = False
        self._unconfirmed = set(self.threads)

    def take(self, line: bytes, now: float, *, prompt: bool) -> None:
        """`prompt` says that the line did not wait in a backlog, so that its time can be trusted."""
        try:
            ((kind, body),) = decode(line).items()
            if kind == "event":
                self._take_event(body, now)
            elif kind == "session":
                self._take_session(body)
            elif kind == "coverage":
                self._take_coverage(body, now, prompt or not self.heard)
            self.heard = True
        except SHAPE_ERRORS:
            self.malformed += self.heard and bool(line.strip())  # a login script may print a greeting first

    def build(self, now: float) -> bool:
        """Bring the sessions up to date. True if any may have changed."""
        if self._stale is self.heard:
            self._stale = not self.heard
            self._changed.update(self.threads.values())
        changed, self._changed = self._changed, set()
        for thread in changed:
            try:
                thread.session = self._session(thread, thread.told, now) if thread.told else None
            except SHAPE_ERRORS:
                self.malformed, thread.told = self.malformed + 1, None
        return bool(changed)

    def _thread(self, id: str) -> _Thread:
        id = self._tag(id)
        if id not in self.threads:
            if len(self.threads) >= SESSION_LIMIT:
                self.cut = True
                self._remove(min(self.threads, key=lambda other: self.threads[other].latest))
            self.threads[id] = _Thread(Origin("", id, host=self.host))
        return self.threads[id]

    def _remove(self, id: str) -> None:
        thread = self.threads.pop(id)
        self._size -= len(thread.events)
        self._changed.add(thread)

    def _tag(self, id: str) -> str:
        return f"{self.host}:{_GATE.excerpt(id)}"

    def _time(self, stamp: Any, now: float) -> float:
        moment = iso_seconds(stamp)
        if moment <= 0:
            raise ValueError("not a time")
        return min(moment + self._skew, now + _SKEW_SECONDS)

    def _take_session(self, body: Json) -> None:
        thread = self._thread(body["id"])
        self._unconfirmed.discard(thread.origin.session)
        if body.get("gone"):
            self._remove(thread.origin.session)
        else:
            thread.told = _trimmed(body)
            self._changed.add(thread)

    def _take_event(self, body: Json, now: float) -> None:
        thread = self._thread(body["session"])
        origin = replace(
            thread.origin, agent=_text(body, "agent"), project=_path(body, "project"), source=_path(body, "source")
        )
        origin = thread.origin = thread.origin if origin == thread.origin else origin
        event = Event(
            self._tag(body["key"]),
            self._time(body["at"], now),
            origin,
            Kind(body["kind"]),
            _text(body, "text", EXCERPT_CHARS).encode(),
            line=_number(body.get("line")) or None,
            tool=_text(body, "tool") or None,
            action=Action(body["action"]) if body.get("action") else None,
            cause=Cause(body["cause"]) if body.get("cause") else None,
            paths=tuple(_GATE.name(path[:_PATH_CHARS]) for path in (body.get("paths") or ())[:_LIST_LIMIT]),
        )
        if known := thread.events.get(event.key):
            if not differs(known, event):
                return
            event.at = known.at
        elif not self.synced and event.at <= thread.cut_until + 0.001:
            return  # we had it once, and let it go
        else:
            thread.floors.append(event.band)
            self._size += 1
        thread.events[event.key] = event
        thread.latest = max(thread.latest, event.at)
        self._changed.add(thread)
        if self.news is not None:
            self.news.append(event)
        if self._size > self._capacity:
            self._evict(max(self.threads.values(), key=lambda other: len(other.events)))

    def _evict(self, thread: _Thread) -> None:
        count = min(len(thread.events), self._capacity // 20 + 1, len(thread.events) // 2 + 1)
        for key in list(islice(thread.events, count)):
            thread.cut_until = max(thread.cut_until, thread.events.pop(key).at)
        del thread.floors[:count]
        self._size -= count
        self.cut = True

    def _take_coverage(self, body: Json, now: float, prompt: bool) -> None:
        self.coverage = Coverage(
            *(_number(body.get(total)) for total in _TOTALS),  # type: ignore[arg-type]
            limited=bool(body.get("limited")),  # type: ignore[misc]
            notes=tuple(f"{self.host}: {_GATE.excerpt(note)}" for note in (body.get("notes") or ())[:_LIST_LIMIT]),
        )
        if prompt and (theirs := iso_seconds(body.get("now"))) and abs(now - theirs - self._skew) > _SKEW_SECONDS:
            self._skew = now - theirs
            self._changed.update(self.threads.values())
        if not body.get("snapshot"):
            for id in self._unconfirmed & self.threads.keys():
                self._remove(id)
            self.synced, self._unconfirmed = True, set()

    def _session(self, thread: _Thread, body: Json, now: float) -> Session:
        since, state, project = self._time(body["since"], now), State(body["state"]), body["project"]
        stale = self._stale and state is not State.ENDED
        lost = stale and state is State.WORKING
        return Session(
            id=thread.origin.session,
            agent=body["agent"],
            state=State.QUIET if lost else state,
            since=since,
            started=self._time(body["started"] or body["since"], now),
            latest=self._time(body["latest"] or body["since"], now),
            certain=body["certain"] and not stale,
            reason="host out of reach" if lost else body["reason"],
            doing=body["doing"],
            doing_since=self._time(body["doing_since"], now) if body["doing_since"] and not stale else None,
            last_failure=body["last_failure"],
            title=body["title"],
            project=project,
            district=districts.key(project, self.host),
            place=body["district"] or districts.names([project])[project],
            worktree=body["worktree"],
            branch=body["branch"],
            model=body["model"],
            parent=self._tag(body["parent"]) if body["parent"] else None,
            subagents=0 if stale else body["subagents"],
            tokens=body["tokens"],
            context_window=body["context_window"] or None,
            rate_limit=body["rate_limit"],
            counts=body["counts"],
            floors=bytes(thread.floors),
            clashes=tuple(
                clash._replace(session=self._tag(clash.session), active=clash.active and not stale)
                for clash in body["clashes"]
            ),
            source=body["source"],
            host=self.host,
            stale=stale,
            partial=body["partial"],
        )


def _trimmed(body: Json) -> Json:
    """Only the fields that a session has, each of the right type and a bounded size."""
    names = (
        "agent",
        "state",
        "since",
        "started",
        "latest",
        "doing_since",
        "reason",
        "title",
        "district",
        "worktree",
        "branch",
        "model",
    )
    tokens, counts, rate = body.get("tokens") or {}, body.get("counts") or {}, body.get("rate_limit")
    return {
        **{name: _text(body, name) for name in names},
        **{name: _text(body, name, EXCERPT_CHARS) for name in ("doing", "last_failure", "parent")},
        **{name: _path(body, name) for name in ("project", "source")},
        **{name: _number(body.get(name)) for name in ("subagents", "context_window")},
        **{name: body.get(name) is True for name in ("certain", "partial")},
        "rate_limit": float(rate) if type(rate) in (int, float) and 0 <= rate <= 1000 else None,  # type: ignore[arg-type, operator]
        "tokens": Tokens(*(_number(tokens.get(name)) for name in Tokens._fields)),
        "counts": Counts(*(_number(counts.get(name)) for name in Counts._fields)),
        "clashes": [
            Clash(_text(clash, "session", EXCERPT_CHARS), _path(clash, "path"), clash.get("active") is True)
            for clash in (body.get("clashes") or ())[:_LIST_LIMIT]
        ],
    }


def _text(body: Json, name: str, limit: int = NAME_CHARS) -> str:
    text = body.get(name)
    return _clean(text[: 4 * limit], limit) if text else ""


def _path(body: Json, name: str) -> str:
    return _text(body, name, _PATH_CHARS)


_clean = lru_cache(maxsize=4096)(_GATE.excerpt)  # a session repeats most of its words in every line


def _number(value: Any) -> int:
    return value if type(value) is int and 0 <= value < 1 << 53 else 0
