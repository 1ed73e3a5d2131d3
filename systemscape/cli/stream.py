"""JSON output: one document, or one object a line for ever."""

import select
import sys
import time
from collections.abc import Iterable
from itertools import islice

import orjson

from systemscape.activity import Monitor
from systemscape.activity.documents import SCHEMA, coverage_json, event_json, iso, session_json
from systemscape.model import Coverage, Json, Session

HEARTBEAT_SECONDS = 10  # coverage is sent at least this often, which shows a listener that the link is alive
_SLICE_SECONDS = 0.05
_GONE = {"state": "ended", "reason": "no longer followed", "certain": False, "gone": True}
_BATCH = 512  # objects are encoded a few at a time, as a full store would take as much memory again


def print_document(monitor: Monitor) -> None:
    monitor.drain()
    write, private = sys.stdout.buffer.write, monitor.private
    write(b'{"schema":%d,"events":[' % SCHEMA)
    events = (event_json(event, private) for event in monitor.events())
    comma = b""
    while batch := list(islice(events, _BATCH)):
        write(comma + orjson.dumps(batch)[1:-1])
        comma = b","
    sessions = [session_json(session, private) for session in monitor.sessions()]
    write(b"]," + orjson.dumps({"sessions": sessions, "coverage": coverage_json(monitor.coverage())})[1:] + b"\n")


def follow(monitor: Monitor) -> None:
    """What exists, between two coverage lines; then what happens. It returns when nobody is listening."""
    monitor.drain()
    monitor.news()
    private = monitor.private
    events = monitor.events()[::-1]
    sent: dict[str, Session] = {}
    covered: Coverage | None = None
    covered_at = 0.0
    listener = select.poll()
    listener.register(sys.stdout, 0)  # only errors and hang-ups are reported
    _send([{"coverage": coverage_json(monitor.coverage()) | {"now": iso(monitor.clock()), "snapshot": True}}])
    sys.stdout.buffer.flush()
    changed = True
    while True:
        if changed:
            sessions = {session.id: session for session in monitor.sessions()}
            _send({"session": session_json(new, private)} for id, new in sessions.items() if sent.get(id) != new)
            _send({"event": event_json(event, private)} for event in events)
            _send({"session": session_json(sent[id], private) | _GONE} for id in sent.keys() - sessions.keys())
            sent = sessions
        if (changed and monitor.coverage() != covered) or time.monotonic() - covered_at >= HEARTBEAT_SECONDS:
            covered, covered_at = monitor.coverage(), time.monotonic()
            _send([{"coverage": coverage_json(covered) | {"now": iso(monitor.clock())}}])
        sys.stdout.buffer.flush()
        if listener.poll(monitor.rest * 1000):
            return
        changed = monitor.poll(time.monotonic() + _SLICE_SECONDS)
        events = monitor.news() if changed else []


def _send(objects: Iterable[Json]) -> None:
    sys.stdout.buffer.writelines(orjson.dumps(item, option=orjson.OPT_APPEND_NEWLINE) for item in objects)
