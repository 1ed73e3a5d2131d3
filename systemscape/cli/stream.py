"""JSON output: one document, or one object a line for ever."""

import os
import select
import stat
import sys
import time
from collections.abc import Iterable
from itertools import chain, islice

import orjson

from systemscape.activity import Monitor
from systemscape.activity.documents import SCHEMA, coverage_json, event_json, iso, session_json
from systemscape.model import Coverage, Event, Json, Session

HEARTBEAT_SECONDS = 10  # coverage is sent at least this often, which shows a listener that the link is alive
_PREVIEW_SECONDS = 1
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
    stream, listener = _Stream(monitor), select.poll()
    if not stat.S_ISCHR(os.fstat(sys.stdout.fileno()).st_mode):  # macOS cannot poll a terminal
        listener.register(sys.stdout, 0)  # only errors and hang-ups are reported
    # A long history takes a while to read, so meanwhile the sessions go out as they stand.
    sent_at = time.monotonic()
    while monitor.loading or not monitor.rest:
        if listener.poll(monitor.rest * 1000):
            return
        monitor.poll(time.monotonic() + _SLICE_SECONDS)
        if time.monotonic() - sent_at >= _PREVIEW_SECONDS:
            stream.preview()
            sent_at = time.monotonic()
    monitor.drain()
    monitor.news()
    stream.preview()
    stream.update(monitor.events()[::-1])
    stream.cover()
    while not listener.poll(monitor.rest * 1000):
        if monitor.poll(time.monotonic() + _SLICE_SECONDS):
            stream.update(monitor.news())
            if monitor.coverage() != stream.coverage:
                stream.cover()
        if time.monotonic() - stream.covered_at >= HEARTBEAT_SECONDS:
            stream.cover()


class _Stream:
    """What has been sent, so that only changes follow."""

    def __init__(self, monitor: Monitor) -> None:
        self.coverage: Coverage | None = None
        self.covered_at = 0.0
        self._monitor = monitor
        self._sent: dict[str, Session] = {}

    def preview(self) -> None:
        self.cover(snapshot=True)
        self.update(())

    def cover(self, **marks: bool) -> None:
        self.coverage, self.covered_at = self._monitor.coverage(), time.monotonic()
        _send([{"coverage": coverage_json(self.coverage) | {"now": iso(self._monitor.clock()), **marks}}])

    def update(self, events: Iterable[Event]) -> None:
        sent, private = self._sent, self._monitor.private
        self._sent = sessions = {session.id: session for session in self._monitor.sessions()}
        changed = (new for id, new in sessions.items() if (old := sent.get(id)) is not new and old != new)
        _send(
            chain(
                ({"session": session_json(session, private)} for session in changed),
                ({"event": event_json(event, private)} for event in events),
                ({"session": session_json(sent[id], private) | _GONE} for id in sent.keys() - sessions.keys()),
            )
        )


def _send(objects: Iterable[Json]) -> None:
    sys.stdout.buffer.writelines(orjson.dumps(item, option=orjson.OPT_APPEND_NEWLINE) for item in objects)
    sys.stdout.buffer.flush()
