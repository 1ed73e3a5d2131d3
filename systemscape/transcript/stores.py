"""A SQLite store: which parser reads it, which sessions it holds, and one of them as a tape."""

from collections.abc import Generator, Iterable
from contextlib import closing, suppress
from itertools import groupby
from operator import itemgetter

from systemscape.collect.database import Database, Unreadable
from systemscape.harnesses.parser import SHAPE_ERRORS, DatabaseParser, Parser, UnknownSchema
from systemscape.model import Json, Sink
from systemscape.transcript.calls import encode
from systemscape.transcript.listener import DeafLog, DeafSink
from systemscape.transcript.messages import Refused
from systemscape.transcript.steps import Steps
from systemscape.transcript.storage import Rows, RowTape

SIGNATURE = b"SQLite format 3\0"


class _Roll(DeafLog):
    id = ""  # of the last session to be mentioned

    def session(self, id: str) -> Sink:
        self.id = id
        return DeafSink()


def _recent(path: str, kind: type[DatabaseParser], *, tails_only: bool) -> Generator[tuple[str, int, Json], None, None]:
    """What the live view would read, newest session first: each record, after its session and its offset."""
    database, roll = Database(path, kind.tables), _Roll()
    parser = kind(path, roll)
    parser.tails_only = tails_only
    try:
        for offset, record in parser.changes(database.query):
            with suppress(*SHAPE_ERRORS):
                parser.feed(record, offset)
            if roll.id:
                yield roll.id, offset, record
    except Unreadable as error:
        raise Refused(f"the database cannot be read: {error}") from None
    finally:
        database.release()


def sessions(path: str, kind: type[DatabaseParser]) -> Steps[list[str]]:
    """Their ids, newest first. Raises Refused."""
    ids: dict[str, None] = {}
    try:
        for id, _, _ in _recent(path, kind, tails_only=False):
            ids[id] = None
            yield
    except (OSError, UnknownSchema):
        raise Refused("the database can no longer be read") from None
    return list(ids)


def recognise(path: str, parsers: Iterable[type[Parser]]) -> tuple[type[DatabaseParser], str, RowTape]:
    """The parser whose tables the database has, the newest session, and the last few records of that."""
    for kind in parsers:
        if issubclass(kind, DatabaseParser):
            with suppress(UnknownSchema), closing(_recent(path, kind, tails_only=True)) as recent:
                for newest, records in groupby(recent, itemgetter(0)):
                    rows = [(offset, encode(record)) for _, offset, record in records]
                    return kind, newest, RowTape(path, (row for row in rows), lambda: False)
                raise Refused("the database holds no session")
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
