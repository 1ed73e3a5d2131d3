"""Reads a SQLite database that its harness may be writing, without creating, changing or copying a file."""

import fcntl
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import repeat
from operator import methodcaller
from typing import TYPE_CHECKING, Any, NamedTuple

from systemscape.harnesses.parser import UnknownSchema
from systemscape.model import Json

if TYPE_CHECKING:
    from sqlite3 import Connection

_SCHEMA_TABLES = frozenset({"sqlite_master", "sqlite_schema"})
_SHARED_LOCK = 510, 0x40000002  # the length and start of the bytes on which SQLite's readers take a shared lock
_INDEX_HEADER_BYTES = 48  # at the start of the -shm file; they count the commits
_BUSY_SECONDS = 0.01


class Unreadable(Exception):
    """The database is busy or corrupt, or it changed under the read. A later try may succeed."""


class _Stamp(NamedTuple):
    inode: int = 0
    size: int = 0
    modified_ns: int = 0


def _stamp(path: str) -> _Stamp:
    status = os.stat(path)
    return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns)


class Database:
    """Only `tables` and the schema can be read. Call `release` after each short run of queries."""

    def __init__(self, path: str | os.PathLike[str], tables: frozenset[str]) -> None:
        self.path = os.path.realpath(path)  # SQLite keeps the -wal file beside the target of a link
        self.modified = 0.0  # as of the last call of `changed`
        self.omitted = ""  # what the last connection could not see
        self._tables = tables | _SCHEMA_TABLES
        self._seen: tuple[_Stamp, _Stamp, bytes] | None = None
        self._held = ExitStack()
        self._connection: Connection | None = None
        self._unlocked_at: tuple[_Stamp, _Stamp] | None = None  # the files as they were when opened with no lock

    def changed(self) -> bool:
        """Whether anything was written since the last call. Raises OSError if the database is gone."""
        main, wal = self._stamps()
        header = b""
        if wal.size:
            # A commit becomes visible only when the index says so, which is after the last write to the -wal file.
            self.release()  # closing any descriptor of a file drops all of this process's locks on it
            with suppress(OSError), open(self.path + "-shm", "rb", buffering=0) as index:
                header = index.read(_INDEX_HEADER_BYTES)
        self.modified = max(main.modified_ns, wal.modified_ns) / 1e9
        before, self._seen = self._seen, (main, wal, header)
        return before != self._seen

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Json]:
        """Rows by column name. Raises Unreadable, or UnknownSchema for a missing table or column."""
        import sqlite3

        try:
            cursor = (self._connection or self._connect()).execute(sql, parameters)
            rows = cursor.fetchall()
            if self._unlocked_at and self._unlocked_at != self._stamps():
                raise Unreadable("it changed while it was being read")
        except (sqlite3.Error, OSError, Unreadable) as error:
            self.release()
            if str(error).startswith(("no such table", "no such column")):
                raise UnknownSchema(str(error)) from None
            raise Unreadable(str(error)) from None
        names = [column[0] for column in cursor.description or ()]
        return list(map(dict, map(zip, repeat(names), rows)))

    def release(self) -> None:
        """Drop the connection and its locks. The next query connects again."""
        self._connection = self._unlocked_at = None
        self._held.close()

    def _stamps(self) -> tuple[_Stamp, _Stamp]:
        main = _stamp(self.path)
        try:
            return main, _stamp(self.path + "-wal")
        except FileNotFoundError:
            return main, _Stamp()

    def _connect(self) -> "Connection":
        import sqlite3
        from urllib.parse import quote

        stamps = self._stamps()
        if stamps[1].size:
            # A writer that quits deletes its -wal file, which SQLite would create again for us.
            # It leaves the file alone while a reader holds this lock.
            descriptor = os.open(self.path, os.O_RDONLY)
            self._held.callback(os.close, descriptor)
            try:
                fcntl.lockf(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB, *_SHARED_LOCK)
            except (BlockingIOError, PermissionError):
                raise Unreadable("database is locked") from None
            stamps = self._stamps()
        shared = stamps[1].size > 0 and os.path.exists(self.path + "-shm")
        self._unlocked_at = None if shared else stamps
        self.omitted = (
            "its -wal file has no -shm file beside it, and is not read" if stamps[1].size and not shared else ""
        )
        mode = "mode=ro&readonly_shm=1" if shared else "mode=ro&immutable=1"
        uri = f"file://{quote(os.fsencode(self.path))}?{mode}"
        connection = sqlite3.connect(uri, timeout=_BUSY_SECONDS, isolation_level=None, uri=True)
        self._held.callback(connection.close)
        connection.text_factory = methodcaller("decode", "utf-8", "replace")
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.set_authorizer(self._authorize)
        self._connection = connection
        return connection

    def _authorize(self, action: int, first: str | None, second: str | None, *_: str | None) -> int:
        import sqlite3

        allowed = (
            action in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION)
            or (action == sqlite3.SQLITE_READ and first in self._tables)
            or (action == sqlite3.SQLITE_PRAGMA and first == "table_info" and second in self._tables)
        )
        return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY
