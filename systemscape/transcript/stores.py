"""A SQLite store: which parser reads it, which sessions it holds, and one of them as a tape."""

from collections.abc import Iterable
from contextlib import suppress

from systemscape.collect.database import Database, Unreadable
from systemscape.harnesses.parser import SHAPE_ERRORS, DatabaseParser, Parser, UnknownSchema
from systemscape.model import Sink
from systemscape.transcript.calls import encode
from systemscape.transcript.listener import DeafLog, DeafSink
from systemscape.transcript.messages import Refused
from systemscape.transcript.tapes import Rows, RowTape

SIGNATURE = b"SQLite format 3\0"


class _Roll(DeafLog):
    def __init__(self) -> None:
        self.ids: dict[str, None] = {}

    def session(self, id: str) -> Sink:
        self.ids[id] = None
        return DeafSink()


def sessions(path: str, kind: type[DatabaseParser], most: int | None = None) -> list[str]:
    """Those that the live view would read, newest first. Raises Refused, UnknownSchema or OSError."""
    database, roll = Database(path, kind.tables), _Roll()
    parser = kind(path, roll)
    try:
        for offset, record in parser.changes(database.query):
            with suppress(*SHAPE_ERRORS):
                parser.feed(record, offset)
            if len(roll.ids) == most:
                break
    except Unreadable as error:
        raise Refused(f"the database cannot be read: {error}") from None
    finally:
        database.release()
    return list(roll.ids)


def recognise(path: str, parsers: Iterable[type[Parser]]) -> tuple[type[DatabaseParser], str | None]:
    """The parser whose tables the database has, and the newest session."""
    for kind in parsers:
        if issubclass(kind, DatabaseParser):
            with suppress(UnknownSchema):
                return kind, next(iter(sessions(path, kind, 1)), None)
    raise Refused("a SQLite database, but not of a format that can be read")


def session_tape(path: str, kind: type[DatabaseParser], session: str) -> RowTape:
    database = Database(path, kind.tables)
    database.changed()

    def rows() -> Rows:
        try:
            for offset, row in kind(path, DeafLog()).transcript(database.query, session):
                yield offset, encode(row)
        except (Unreadable, UnknownSchema) as error:
            return f"the database cannot be read: {error}"
        finally:
            database.release()
        return database.omitted

    return RowTape(path, rows(), database.changed)
