"""Chooses the rows of opencode's database to read, so that a pass costs what changed and not what is stored.

A record is a session's row, or a message with all of its parts. No index covers the time of an update, so new
messages are found by rowid, and a message is read again on each pass for as long as it can still change.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import orjson

from systemscape.harnesses.parser import Query, UnknownSchema
from systemscape.harnesses.recent import Recent
from systemscape.model import Json, Log
from systemscape.model.records import decode

TABLES = ("session", "session_v2", "message", "session_message", "part")  # an offset is rowid × 4 + the place here
MOST_SESSIONS = 256
MOST_MESSAGES = 2000  # of one session, on its first read
MOST_BYTES = 32 << 20  # past this, a cold read takes only the ends of the last day's sessions
LAST_MESSAGES = 20
FINAL = ("completed", "error")  # of a call's statuses
_DAY_MS = 24 * 3600_000
_REMEMBERED = 4096  # sessions
_BATCH, _OVERLAP = 128, 4
_RETITLED = 32  # the most recently active sessions, whose rows are checked on each pass
_ABANDONED_MS = 6 * 3600_000  # an unfinished message this much older than the newest is no longer checked
_START = -1, ""
# A message's parts come with it as one value, since a query or even a row for each costs more than parsing it.
# JSON holds no raw control character, so those can part the parts, and each one's id from its data.
_BETWEEN_PARTS = b"\x1e" * 8  # a long separator is found several times as fast
_PARTS = (
    f"(SELECT CAST(group_concat(id || char(31) || ifnull(data, ''), x'{_BETWEEN_PARTS.hex()}') AS BLOB) "
    "FROM part WHERE message_id = message.id {}) AS parts"
)
# Only a reader wants reasoning, and half of all parts only mark a step. Those may give their type late, and a call,
# which has a state, might have the same words among its arguments. The first test spares text and tools a search.
_EVENTFUL = """AND (
    data GLOB '{"type":"t*' OR data IS NULL
    OR data NOT GLOB '{"type":"reasoning"*' AND (data NOT GLOB '*type":"step-*' OR data GLOB '*state":*')
)"""
_FACTS = "rowid AS row, id, parent_id, directory, title, time_created"


@dataclass(slots=True)
class _Progress:
    after: tuple[int, str]  # the time and id of the last message that can no longer change
    table: str
    order: str = "time_created"  # or "row", once the clock has been set back: `after` then holds a rowid
    row: int = 0  # of that message
    latest_ms: int = 0
    unsettled: Recent[str, int] = field(default_factory=Recent)  # the messages after it: the hash of what was read


class Rows:
    """Moves on only once a record has been taken, so a pass that is abandoned loses nothing."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._census: list[list[Json]] = []  # enough of each session table to show that a row has come or gone
        self._session_tables: list[str] = []
        self._message_tables: list[str] = []
        self._marks: dict[str, tuple[int, str]] = {}  # by table: the rowid and id of the last row seen
        self._progress: Recent[str, _Progress] = Recent(_REMEMBERED)
        self._facts: Recent[str, Json] = Recent(_REMEMBERED)
        self._active: Recent[str, None] = Recent(_RETITLED)
        self._due: dict[str, None] = {}  # sessions with news
        self._open: set[str] = set()  # sessions with an unsettled message
        self._backlog: list[tuple[str, int]] = []  # of the cold read, newest last: id and time of update
        self._bytes = 0
        self._newest_ms = 0

    def changes(self, query: Query, tails_only: bool) -> Iterator[tuple[int, Json]]:
        self._check_schema(query)
        self._notice(query)
        self._drop_deleted(query)
        self._open = {id for id in self._open if self._lively(id)}
        self._due.update(dict.fromkeys(self._open))
        for row in self._sessions(query, list(self._active)):
            yield from self._describe(row)
        for id in list(self._due):
            yield from self._follow(query, id, MOST_MESSAGES)
            del self._due[id]
        while self._backlog:
            id, updated = self._backlog[-1]
            spent = tails_only or self._bytes > MOST_BYTES
            if spent and updated < self._newest_ms - _DAY_MS:
                self._log.omitted(f"{len(self._backlog)} older sessions are past the first {MOST_BYTES >> 20} MiB")
                self._backlog.clear()
                break
            yield from self._follow(query, id, LAST_MESSAGES if spent else MOST_MESSAGES, cold=True)
            self._backlog.pop()

    def transcript(self, query: Query, id: str) -> Iterator[tuple[int, Json]]:
        self._check_schema(query)
        for row in self._sessions(query, [id]):
            yield _offset(row), row
        table = self._table_of(query, id)
        for rows, taken in _batches(query, id, _Progress(_START, table)):
            for row in rows[:taken]:
                record = _record(row, table, id)
                yield _offset(record), record

    def fetch(self, query: Query, offset: int) -> Json | None:
        table = TABLES[offset % 4]
        columns = f"session_id, {_message_columns(table)}" if "message" in table else f"'{table}' AS 'table', {_FACTS}"
        for row in query(f"SELECT {columns} FROM {table} WHERE rowid = ?", (offset // 4,)):
            return _record(row, table, row["session_id"]) if "message" in table else row
        return None

    def _check_schema(self, query: Query) -> None:
        rows = query(f"SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name IN {TABLES}", ())
        tables = {row["name"]: row["sql"] for row in rows}
        self._session_tables = [name for name in ("session_v2", "session") if name in tables]
        self._message_tables = ["message"] if "message" in tables and "part" in tables else []
        # Version 1 has a table of this name too, in some releases without the columns for messages.
        if "session_v2" in tables or "time_created" in tables.get("session_message", ""):
            self._message_tables.append("session_message")
        if not (self._session_tables and self._message_tables):
            raise UnknownSchema("no tables of sessions and messages")

    def _notice(self, query: Query) -> None:
        """Find the sessions that have new messages."""
        if not self._marks:
            marks = {table: _last_row(query, table) for table in self._message_tables}
            newest = self._newest(query, MOST_SESSIONS + 1)
            if len(newest) > MOST_SESSIONS:
                self._log.omitted(f"only the newest {MOST_SESSIONS} sessions are read")
            self._backlog, self._marks = list(newest.items())[:MOST_SESSIONS][::-1], marks
            return
        for table in self._message_tables:
            last, mark = _last_row(query, table), self._marks.get(table, (0, ""))
            if last == mark:
                continue
            if mark[0] and query(f"SELECT id FROM {table} WHERE rowid = ?", mark[:1]) != [{"id": mark[1]}]:
                # An undo has deleted the last rows, and their rowids may have been used again.
                ids = list(self._newest(query, _RETITLED))
                for id in ids:
                    if id in self._progress and self._progress[id].order == "row":
                        self._progress.pop(id, None)
            else:
                # An import adds every message at once, so this is bounded as the cold read is.
                news = f"SELECT session_id, time_created FROM {table} WHERE rowid > ? ORDER BY rowid DESC LIMIT ?"
                firsts = f"SELECT session_id, min(time_created) AS at FROM ({news}) GROUP BY 1 ORDER BY 2 DESC"
                rows = query(f"{firsts} LIMIT {MOST_SESSIONS}", (mark[0], MOST_MESSAGES * 10))
                ids = [row["session_id"] for row in rows]
                for row in rows:
                    self._mind_clock(self._progress.get(row["session_id"]), table, row["at"])
            self._due.update(dict.fromkeys(ids))
            self._marks[table] = last

    def _drop_deleted(self, query: Query) -> None:
        census = [
            query(f"SELECT id, (SELECT count(*) FROM {table}) AS size FROM {table} ORDER BY rowid DESC LIMIT 1", ())
            for table in self._session_tables
        ]
        if census != self._census:
            known = list(self._facts)
            for id in set(known) - {row["id"] for row in self._sessions(query, known)}:
                self._log.drop(id)
                for memory in (self._facts, self._progress, self._active):
                    memory.pop(id, None)
            self._census = census

    @staticmethod
    def _mind_clock(progress: _Progress | None, table: str, at: object) -> None:
        """A new message that is older than the last one would never be reached in the order of time."""
        by_time = progress and progress.row and progress.table == table and progress.order != "row"
        if progress and by_time and type(at) is int and at < progress.latest_ms:
            progress.order, progress.after = "row", (progress.row, progress.after[1])

    def _newest(self, query: Query, most: int) -> dict[str, int]:
        times = "SELECT id, CAST(time_updated AS INT) AS at FROM "
        every = " UNION ALL ".join(times + table for table in self._session_tables)
        rows = query(f"SELECT id, max(at) AS at FROM ({every}) GROUP BY id ORDER BY at DESC LIMIT ?", (most,))
        return {row["id"]: row["at"] or 0 for row in rows}

    def _lively(self, id: str) -> bool:
        return id in self._progress and self._progress[id].latest_ms > self._newest_ms - _ABANDONED_MS

    def _sessions(self, query: Query, ids: list[str]) -> list[Json]:
        found: dict[str, Json] = {}
        for table in self._session_tables if ids else ():
            sql = f"SELECT '{table}' AS 'table', {_FACTS} FROM {table} WHERE id IN ({','.join('?' * len(ids))})"
            found = {row["id"]: row for row in query(sql, ids)} | found
        return list(found.values())

    def _describe(self, row: Json) -> Iterator[tuple[int, Json]]:
        if self._facts.get(row["id"]) != row:
            yield _offset(row), row
            self._facts.put(row["id"], row)

    def _table_of(self, query: Query, id: str) -> str:
        """Version 2 imports the old messages and version 1 may go on beside it, so each session is read from one."""
        sql = "SELECT 1 FROM session_message WHERE session_id = ? AND type IN ('user', 'assistant') LIMIT 1"
        return self._message_tables[-1 if len(self._message_tables) > 1 and query(sql, (id,)) else 0]

    def _follow(self, query: Query, id: str, most: int, *, cold: bool = False) -> Iterator[tuple[int, Json]]:
        sessions = self._sessions(query, [id])
        if not sessions:
            self._open.discard(id)
            return
        yield from self._describe(sessions[0])
        table = self._table_of(query, id)
        progress = self._progress.pop(id, None)
        if progress is None or (progress.order == "row" and progress.table != table):
            progress = _Progress(self._start(query, table, sessions[0], most), table)
        elif progress.table != table:
            progress.table, progress.row = table, 0
        self._progress.put(id, progress)
        if not cold or len(self._active) < _RETITLED:  # a cold read goes from newest to oldest
            self._active.pop(id, None)
            self._active.put(id, None)
        self._open.add(id)
        waiting, place, unsettled = False, TABLES.index(table), progress.unsettled
        for rows, taken in _batches(query, id, progress, _EVENTFUL):
            last_reply = _last_reply(rows)
            for position, row in enumerate(rows[:taken]):
                raw = row["data"] or b"", row.get("parts") or b""
                self._bytes += len(raw[0]) + len(raw[1])
                record = _record(row, table, id)
                if position >= last_reply and not waiting:
                    waiting = not _is_settled(record, followed=row is not rows[-1])
                digest = hash(raw) if waiting or unsettled else None
                if digest is None or unsettled.get(row["id"]) != digest:
                    yield row["row"] * 4 + place, record
                if type(row["time_created"]) is int:
                    progress.latest_ms = row["time_created"]
                if not waiting:
                    progress.after, progress.row = (row[progress.order], row["id"]), row["row"]
                    if unsettled:
                        unsettled.pop(row["id"], None)
                elif digest is not None:
                    unsettled.put(row["id"], digest)
        # One message from the future must not make every other session look abandoned.
        self._newest_ms = max(self._newest_ms, min(progress.latest_ms, int(time.time() * 1000)))
        if not waiting:
            progress.unsettled.clear()
            self._open.discard(id)

    def _start(self, query: Query, table: str, session: Json, most: int) -> tuple[int, str]:
        """Where to begin: after what a fork copied from a session that is still here, and not too far back."""
        id, created = session["id"], session["time_created"]
        start = _START
        timed = "session_id = ? AND time_created < ''"  # every number sorts before any text
        times = f"SELECT time_created, id FROM {table} WHERE {timed} ORDER BY time_created"
        # A copy has a new id and its old time.
        for first in query(f"{times} LIMIT 1", (id,)):
            original = (
                f"SELECT 1 FROM {session['table']} AS s WHERE time_created < ?1 AND EXISTS "
                f"(SELECT 1 FROM {table} WHERE session_id = s.id AND time_created = ?2) LIMIT 1"
            )
            if (
                type(created) is int
                and first["time_created"] < created
                and query(original, (created, first["time_created"]))
            ):
                start = created, ""
        for row in query(f"{times} DESC, id DESC LIMIT 1 OFFSET {most}", (id,)):
            if row["time_created"] >= start[0]:
                self._log.omitted(f"only the last {most:,} messages of some sessions are read")
                start = row["time_created"], row["id"]
        return start


def _offset(row: Json) -> int:
    return int(row["row"]) * 4 + TABLES.index(row["table"])


def _last_row(query: Query, table: str) -> tuple[int, str]:
    rows = query(f"SELECT rowid AS row, id FROM {table} ORDER BY rowid DESC LIMIT 1", ())
    return (rows[0]["row"], rows[0]["id"]) if rows else (0, "")


def _message_columns(table: str, condition: str = "") -> str:
    own = "type" if table == "session_message" else _PARTS.format(condition)
    return f"rowid AS row, id, time_created, CAST(data AS BLOB) AS data, {own}"


def _batches(query: Query, session: str, progress: _Progress, parts: str = "") -> Iterator[tuple[list[Json], int]]:
    """The later messages in order, and how many of each batch to take: the rest show what follows, and come again."""
    table, order, after = progress.table, progress.order, progress.after
    sql = (
        f"SELECT {_message_columns(table, parts)} FROM {table} WHERE session_id = ? AND ({order}, id) > (?, ?) "
        f"ORDER BY {order}, id LIMIT {_BATCH}"
    )
    while len(rows := query(sql, (session, *after))) == _BATCH:
        yield rows, _BATCH - _OVERLAP
        after = rows[-_OVERLAP - 1][order], rows[-_OVERLAP - 1]["id"]
    yield rows, len(rows)


def _value(raw: bytes | None) -> Any:
    """JSON that cannot be read stays text, which the parser then reports."""
    try:
        return orjson.loads(raw or b"")
    except ValueError:
        with suppress(ValueError):
            return decode(raw or b"")
    return (raw or b"").decode(errors="replace")


def _record(row: Json, table: str, session: str) -> Json:
    record = row.copy()
    record["table"], record["session_id"], record["data"] = table, session, _value(row["data"])
    if "parts" in row:
        record["parts"] = parts = []
        for part in sorted(row["parts"].split(_BETWEEN_PARTS)) if row["parts"] else ():
            id, _, data = part.partition(b"\x1f")
            parts.append({"id": id.decode("utf-8", "replace"), "data": _value(data)})
    return record


def _role(row: Json, data: Any) -> Any:
    return row.get("type") or (data.get("role") if type(data) is dict else None)


def _is_complete(record: Json) -> bool:
    """Whether a reply has ended, with no call open."""
    try:
        data, apart = record["data"], "parts" in record
        for row in record["parts"] if apart else data["content"]:
            part = row["data"] if apart else row
            if part["type"] == "tool" and part["state"]["status"] not in FINAL:
                return False
        return bool(data["time"]["completed"])
    except (LookupError, TypeError):
        return False


def _last_reply(rows: list[Json]) -> int:
    """The position of the last reply or end of a turn. Nothing before it can change, even what a crash left open."""
    for position in reversed(range(len(rows))):
        if _role(rows[position], _value(rows[position]["data"])) in ("assistant", "idle"):
            return position
    return 0


def _is_settled(record: Json, *, followed: bool) -> bool:
    """Whether a message with no reply after it can no longer change. Its parts are written after it."""
    if _role(record, record["data"]) == "assistant":
        return _is_complete(record)
    return followed or record.get("type") == "idle"
