"""What every parser is: native records in, neutral signals out, and no I/O."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, ClassVar

from systemscape.model import Detail, Json, Log, Sink

# What a record of the wrong shape raises on its way through a parser. The caller counts it and goes on.
SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)

_parse_time = datetime.fromisoformat


class Parser:
    """Reads one file, in order. After the file's first few records, the next may come from anywhere further on."""

    format: ClassVar[str] = ""  # its name for `view --format`; empty for a sidecar
    echo: ClassVar[bool] = False  # it repeats what another log of the same session holds, and gives way to that
    branching: ClassVar[bool] = False  # its records form a tree, which it reports by `Detail.link`

    def __init__(self, path: str, log: Log) -> None:
        self.path = path
        self.log = log
        self.detail = log.detail

    @classmethod
    def recognises(cls, records: Sequence[Json]) -> bool:
        """Whether a file that starts with these records is in this format and no other."""
        return False

    def feed(self, record: Json, offset: int) -> None:
        """Take one record. `offset` is its place in the file, for a key where the record offers none."""
        raise NotImplementedError

    def trace(self, record: Json, offset: int) -> None:
        """As `feed`, for a listener that wants links alone, so it may skip all else."""
        self.feed(record, offset)

    def companions(self) -> Sequence[str]:
        """The paths of small files that describe this one. They come from its path, never from a record."""
        return ()

    def feed_companion(self, path: str, content: bytes) -> None:
        """Take one of the companions: before the first record, and again whenever it changes."""


Query = Callable[[str, Sequence[Any]], list[Json]]  # SQL and parameters to rows by column name


class UnknownSchema(Exception):
    """The database lacks a table or a column that the parser needs."""


class DatabaseParser(Parser):
    """Reads SQLite: it chooses the rows, and each comes back to `feed` as a record."""

    tables: ClassVar[frozenset[str]] = frozenset()  # the only ones that it is allowed to read
    tails_only = False  # set before the first pass: the ends of the latest sessions are enough for now

    def changes(self, query: Query) -> Iterator[tuple[int, Json]]:
        """Yield (offset, record) for what is new or changed since the last pass, in small queries.

        A pass may be paused at any yield, and the database may change meanwhile. Raises UnknownSchema.
        """
        raise NotImplementedError

    def transcript(self, query: Query, session: str) -> Iterator[tuple[int, Json]]:
        """Yield (offset, record) for the whole of one session, in order."""
        raise NotImplementedError

    def fetch(self, query: Query, offset: int) -> Json | None:
        """The record at an offset that `changes` gave, as it is now."""
        raise NotImplementedError


def compacted(sink: Sink, detail: Detail | None, key: str, at: float, summary: str) -> None:
    """A reader is given the summary, and the feed one line."""
    if detail:
        detail.compaction(at, summary)
    else:
        sink.note(key, at, "Compacted the conversation")


def iso_seconds(stamp: Any) -> float:
    """An ISO time as epoch seconds, taken as UTC if it names no zone; 0 if it is missing or unreadable."""
    try:
        moment = _parse_time(stamp)
    except (TypeError, ValueError):
        return 0
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def text_of(content: Any) -> str:
    """The text of a string, or of a list of blocks that keep theirs under `text`."""
    if type(content) is str:
        return content
    if type(content) is list:
        if len(content) == 1 and type(only := content[0]) is dict and type(text := only.get("text")) is str:
            return text
        return "\n".join([text for block in content if type(block) is dict and type(text := block.get("text")) is str])
    return ""
