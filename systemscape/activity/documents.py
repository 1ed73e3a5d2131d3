"""Events, sessions and coverage as the JSON objects that docs/json.md describes."""

from collections.abc import Iterable
from dataclasses import asdict
from datetime import UTC, datetime

from systemscape.activity import districts, privacy
from systemscape.model import Coverage, Event, Json, Session
from systemscape.text import Gate

SCHEMA = 1
_key_gate = Gate()


def iso(moment: float) -> str:
    return datetime.fromtimestamp(round(moment, 3), UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def _id(id: str, private: bool) -> str:
    """An id can hold a name that someone chose."""
    return privacy.alias(id) + privacy.alias(id[::-1]) if private else id


def event_json(event: Event, private: bool = False) -> Json:
    origin, key = event.origin, event.key
    return {
        "key": _id(key, True) if private or len(key) > 256 or _key_gate.excerpt(key, 256) != key else key,
        "at": iso(event.at),
        "agent": origin.agent,
        "session": _id(origin.session, private),
        "project": origin.project,
        "kind": event.kind,
        "text": event.text,
        "source": origin.source,
        "line": event.line,
        "offset": event.offset,
        "tool": event.tool,
        "action": event.action,
        "cause": event.cause,
        "paths": event.paths,
        "host": origin.host or None,
    }


def session_json(session: Session, private: bool = False) -> Json:
    return {
        "id": _id(session.id, private),
        "agent": session.agent,
        "project": session.project,
        "title": session.title,
        "parent": session.parent and _id(session.parent, private),
        "model": session.model or None,
        "state": session.state,
        "reason": session.reason,
        "certain": session.certain,
        "since": iso(session.since),
        "doing": session.doing,
        "doing_since": iso(session.doing_since) if session.doing_since else None,
        "last_failure": session.last_failure or None,
        "started": iso(session.started),
        "latest": iso(session.latest),
        "district": session.place,
        "worktree": session.worktree or None,
        "branch": session.branch or None,
        "subagents": session.subagents,
        "tokens": session.tokens._asdict(),
        "context_window": session.context_window,
        "rate_limit": session.rate_limit,
        "counts": session.counts._asdict(),
        "clashes": [clash._replace(session=_id(clash.session, private))._asdict() for clash in session.clashes],
        "source": session.source,
        "host": session.host or None,
        "stale": session.stale,
        "partial": session.partial,
    }


def coverage_json(coverage: Coverage) -> Json:
    return asdict(coverage) | {"hosts": [host._asdict() for host in coverage.hosts]}


def document(sessions: Iterable[Session], events: Iterable[Event], coverage: Coverage, private: bool = False) -> Json:
    """With `private`, it veils whatever it is given."""
    if private:
        sessions, coverage = map(privacy.veil_session, sessions), privacy.veil_coverage(coverage)
        events = (privacy.veil_event(event, districts.key(event.origin.project, event.origin.host)) for event in events)
    return {
        "schema": SCHEMA,
        "events": [event_json(event, private) for event in events],
        "sessions": [session_json(session, private) for session in sessions],
        "coverage": coverage_json(coverage),
    }
