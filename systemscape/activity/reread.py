"""Fetching the whole record behind an event, for the overlay."""

import json
import os
from typing import Any, NamedTuple

from systemscape.activity.feeds import DatabaseFeed, LineFeed
from systemscape.activity.source import Source
from systemscape.collect.database import Database, Unreadable
from systemscape.collect.files import read_whole
from systemscape.collect.tailer import Changed
from systemscape.collect.windows import COLD_BYTES
from systemscape.harnesses.parser import SHAPE_ERRORS, UnknownSchema
from systemscape.model import Event
from systemscape.model.records import decode
from systemscape.text import Gate

SHOWN_CHARS = 64 << 10  # the overlay has to open at once; the reader shows the rest
CHANGED = "The source has changed since this was read, so only the excerpt is shown."


class Reread(NamedTuple):
    text: str
    line: int | None = None
    note: str = ""  # why this is less than the whole record


def reread(event: Event, source: Source, gate: Gate) -> Reread:
    try:
        record = _fetch(event, source)
    except (Changed, Unreadable, UnknownSchema, *SHAPE_ERRORS):
        record = None
    except OSError as error:
        return Reread(
            event.text, event.line, f"The source cannot be read ({error.strerror}), so only the excerpt is shown."
        )
    if record is None:
        return Reread(event.text, event.line, CHANGED)
    pieces, size = [], 0
    try:
        for piece in json.JSONEncoder(ensure_ascii=False, indent=2, default=repr).iterencode(
            _gated(record, gate, [SHOWN_CHARS])
        ):
            pieces.append(piece)
            size += len(piece)
    except RecursionError:
        return Reread(event.text, event.line, "The record is nested too deeply to show.")
    note = "The record is long, and is cut here: v opens all of it." if size >= SHOWN_CHARS else ""
    return Reread(gate.body("".join(pieces)), event.line, note)


def _fetch(event: Event, source: Source) -> Any:
    """The record, or None unless the file is provably still the one that the event came from."""
    feed = source.feed
    if feed is None:
        return None
    if isinstance(feed, LineFeed):
        return decode(feed.tailer.line_at(event.offset))
    if isinstance(feed, DatabaseFeed):
        database = Database(source.path, feed.parser.tables)
        try:
            return feed.parser.fetch(database.query, event.offset)
        finally:
            database.release()
    return (
        decode(read_whole(source.path, COLD_BYTES)) if os.stat(source.path).st_mtime == feed.journal.modified else None
    )


def _gated(value: Any, gate: Gate, room: list[int]) -> Any:
    """Strings are gated before they are escaped, as escapes could hide a credential's shape. `room` counts down."""
    if type(value) is str:
        text = value if len(value) <= room[0] else value[: max(0, room[0])].rpartition(" ")[0] + "…"
        room[0] -= len(value)
        return gate.body(text)
    room[0] -= 8
    if type(value) is list:
        return [_gated(item, gate, room) for item in value if room[0] > 0]
    if type(value) is dict:
        return {key: _gated(item, gate, room) for key, item in value.items() if room[0] > 0}
    return value
