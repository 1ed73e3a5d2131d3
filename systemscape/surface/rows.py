"""Reading the rows of a store that may be live, damaged or written by an untrusted container."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from systemscape.collect.database import Database, Unreadable
from systemscape.collect.files import open_regular
from systemscape.collect.lines import LineBuffer
from systemscape.collect.oversize import LINE_BYTES
from systemscape.collect.zstandard import zstd
from systemscape.model import Json
from systemscape.model.records import decode

PAGE_ROWS = 200
PATIENCE_SECONDS = 2.0
RETRY_SECONDS = 0.02

Notes = Counter[str]  # what was left out, and how often


def json_rows(path: Path, notes: Notes) -> Iterator[Json | None]:
    """Each line that is not blank; None for one that is no JSON object."""
    buffer = LineBuffer()
    with open_regular(path, follow=False) as file:
        while True:
            piece = file.read(LINE_BYTES)
            for batch in buffer.feed(piece or b"\n"):
                yield from map(_object, [line for line in batch.lines if line.strip().strip(b"\xef\xbb\xbf")])
            if not piece:
                break
    notes[f"the ends of strings in lines of {path.name} over 1 MiB"] += buffer.shrunk
    notes[f"overlong lines of {path.name}"] += buffer.skipped


def first_record(path: Path) -> Any:
    """Of a log that may be compressed. Raises OSError or ValueError."""
    with open_regular(path, follow=False) as file:
        head = file.read(LINE_BYTES // 4)
    if path.suffix == ".zst":
        try:
            head = zstd.ZstdDecompressor().decompress(head, LINE_BYTES)
        except zstd.ZstdError as error:
            raise ValueError(error) from None
    return decode(head.lstrip().partition(b"\n")[0])


def _object(line: bytes) -> Json | None:
    try:
        row = decode(line)
    except ValueError:
        return None
    return row if isinstance(row, dict) else None


def query(database: Database, sql: str, *parameters: Any) -> list[Json]:
    """One short read, so that the harness is never kept waiting."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return database.query(sql, parameters)
        except Unreadable:
            if time.monotonic() > deadline:
                raise
            time.sleep(RETRY_SECONDS)
        finally:
            database.release()


def columns_of(database: Database, table: str) -> set[str]:
    """Empty if there is no such table."""
    return {column["name"] for column in query(database, f"PRAGMA table_info({table})")}


def table_rows(
    database: Database, table: str, columns: Sequence[str], where: str = "1", *values: Any
) -> Iterator[Json]:
    """The names come from our own declarations, never from the database."""
    sql = f"SELECT rowid AS _row, {', '.join(columns)} FROM {table} WHERE {where} AND rowid > ? ORDER BY rowid LIMIT ?"
    last = -(2**63)
    while True:
        page = query(database, sql, *values, last, PAGE_ROWS)
        for row in page:
            last = row.pop("_row")
            yield row
        if len(page) < PAGE_ROWS:
            return
