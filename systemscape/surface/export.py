"""Copies one project's rows out of the files that cannot be mounted, into a new private folder."""

import os
import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from pathlib import Path, PurePosixPath

import orjson

from systemscape.collect.database import Database, Unreadable
from systemscape.harnesses.exports import EXPORTS, HEADERS, Fields, Index, PromptLog, Table, Tables
from systemscape.harnesses.parser import SHAPE_ERRORS, UnknownSchema
from systemscape.harnesses.prompts import SUFFIX, prompt_record
from systemscape.model import Json
from systemscape.surface.rows import Notes, columns_of, first_record, json_rows, table_rows
from systemscape.surface.stores import Refusal, manifest_of, stores

Shape = Mapping[str, type | tuple[type, ...]]  # fields, and the types that they may have


@dataclass(slots=True)
class Exported:
    rows: dict[Path, int] = field(default_factory=dict)  # by the file written
    notes: Notes = field(default_factory=Notes)


def export(
    harness: str, project: Path | str, home: Path, out: Path, *, logs: Sequence[Path] = (), environ: Mapping[str, str]
) -> Exported:
    """Raises Refusal, and then leaves nothing behind. `environ` only names more stores to keep out of."""
    manifest = manifest_of(harness)
    if harness not in EXPORTS:
        raise Refusal(f"{manifest.title} has nothing to export: `surface plan` mounts all of its history")
    for folder in (home, *logs):
        if not folder.is_dir():
            raise Refusal(f"{folder} is not a folder")
    for owner, store in stores(home, {}) + stores(Path(environ.get("HOME") or home), environ):
        if out.resolve().is_relative_to(store):
            raise Refusal(f"--out {out} is inside {owner.title}'s store, which is never written to")
    root = (home / manifest.homes[0]).resolve()
    found = [(kind, path) for kind in EXPORTS[harness] for path in sorted(root.glob(kind.glob))]
    if not found:
        raise Refusal(f"{root} has no {EXPORTS[harness][0].glob}")
    try:
        out.mkdir(mode=0o700)
    except OSError as error:
        raise Refusal(f"--out {out} must be a new folder in one that exists: {error.strerror}") from None
    try:
        return _Job(harness, project, out).run(found, [root, *logs])
    except BaseException:
        shutil.rmtree(out)
        raise


class _Job:
    def __init__(self, harness: str, project: Path | str, out: Path) -> None:
        self._harness, self._project, self._out = harness, project, out
        self._spellings = {os.path.abspath(project), os.path.realpath(project)}
        self._folders: dict[str, str] = {}  # of each session whose own log was found
        self._done = Exported()

    def run(self, found: list[tuple[PromptLog | Index | Tables, Path]], logs: list[Path]) -> Exported:
        self._find_folders(logs)
        for kind, path in found:
            try:
                if path.resolve() != path or not path.is_file():
                    raise Refusal(f"{path} is a link or not a regular file; nothing was written")
                if isinstance(kind, Tables):
                    self._copy_tables(kind, path)
                elif isinstance(kind, Index):
                    self._write_lines(path.name, self._index_rows(kind, path))
                else:
                    self._write_lines(self._harness + SUFFIX, self._prompts(kind, path))
            except UnknownSchema as error:
                raise Refusal(f"{path} has an unknown schema ({error}); nothing was written") from None
            except (OSError, Unreadable, sqlite3.Error) as error:
                raise Refusal(f"cannot export {path}: {error}; nothing was written") from None
        self._done.notes = +self._done.notes
        if not self._done.rows:
            notes = "".join(f"; left out: {note} ({count})" for note, count in self._done.notes.items())
            raise Refusal(f"no rows belong to {self._project}{notes}; nothing was written")
        return self._done

    def _ours(self, folder: object) -> bool:
        """A session begun in a subfolder or an inner worktree is the project's too."""
        return isinstance(folder, str) and any(
            map(PurePosixPath(os.path.normpath(folder)).is_relative_to, self._spellings)
        )

    def _find_folders(self, logs: list[Path]) -> None:
        if headers := HEADERS.get(self._harness):
            for path in (path for folder in logs for path in folder.glob(headers.glob)):
                try:
                    record = first_record(path)
                    self._folders[reduce(getitem, headers.session, record)] = reduce(getitem, headers.project, record)
                except (OSError, *SHAPE_ERRORS):
                    self._done.notes["session logs that name no project"] += 1

    def _create(self, name: str) -> int:
        return os.open(self._out / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)

    def _count(self, name: str, rows: int) -> None:
        if rows:
            self._done.rows[self._out / name] = rows
        else:
            (self._out / name).unlink()

    def _write_lines(self, name: str, records: Iterable[Json]) -> None:
        rows = 0
        with open(self._create(name), "wb") as file:
            for record in records:
                file.write(_dumps(record) + b"\n")
                rows += 1
        self._count(name, rows)

    def _shaped(self, rows: Iterable[Json | None], shape: Shape, path: Path) -> Iterator[Json]:
        """The rows that have these fields. If there are rows and none has, the format has changed."""
        good = bad = 0
        for row in rows:
            if row and all(isinstance(row.get(name), kinds) for name, kinds in shape.items()):
                good += 1
                yield row
            else:
                bad += 1
        if bad and not good:
            raise UnknownSchema(f"no row has {', '.join(shape)}")
        self._done.notes[f"malformed rows of {path.name}"] += bad

    def _index_rows(self, index: Index, path: Path) -> Iterator[Json]:
        rows = self._shaped(json_rows(path, self._done.notes), {index.project or index.session: str}, path)
        return (row for row in rows if self._ours(self._folder_of(row, index)))

    def _folder_of(self, row: Json, names: Fields | Index) -> str | None:
        return row[names.project] if names.project else self._folders.get(row[names.session])

    def _prompts(self, log: PromptLog, path: Path) -> Iterator[Json]:
        names = log.fields
        rows: Iterable[Json | None] = json_rows(path, self._done.notes)
        if log.table:
            database = Database(path, frozenset({log.table}))
            session = [names.session] * (names.session in columns_of(database, log.table))
            rows = table_rows(database, log.table, [names.text, names.time, names.project, *session])
        shape: Shape = {names.text: str, names.time: (int, float), names.project or names.session: str}
        for row in self._shaped(rows, shape, path):
            id = str(row.get(names.session) or "")
            folder = self._folder_of(row, names)
            if folder is None:
                self._done.notes["prompts whose session log was not found; --logs names its folder"] += 1
            elif self._ours(folder):
                try:
                    yield prompt_record(
                        self._harness, id, folder, row[names.time] / names.per_second, row[names.text], row
                    )
                except (OverflowError, OSError, ValueError):
                    self._done.notes[f"malformed rows of {path.name}"] += 1

    def _copy_tables(self, kind: Tables, path: Path) -> None:
        source = Database(path, frozenset(table.name for table in kind.tables))
        present = _known_columns(source, kind)
        sessions = {
            row[table.session]
            for table in present
            if table.project
            for row in table_rows(source, table.name, (table.session, table.project))
            if self._ours(row[table.project])
        }
        os.close(self._create(path.name))
        with closing(sqlite3.connect(self._out / path.name)) as copy, copy:
            for table, columns in present.items():
                copy.execute(f"CREATE TABLE {table.name} ({', '.join(columns)}, PRIMARY KEY (id))")
                for column in (name for name in columns if name.endswith("_id")):
                    copy.execute(f"CREATE INDEX {table.name}_{column} ON {table.name} ({column})")
                insert = f"INSERT OR REPLACE INTO {table.name} VALUES ({', '.join(':' + name for name in columns)})"
                for id in sorted(sessions, key=str):
                    copy.executemany(insert, table_rows(source, table.name, columns, f"{table.session} = ?", id))
            rows = copy.total_changes
        self._done.notes[f"the newest rows of {path.name}: {source.omitted}"] += bool(source.omitted)
        self._count(path.name, rows)


def _known_columns(source: Database, kind: Tables) -> dict[Table, list[str]]:
    present = {table: columns for table in kind.tables if (columns := columns_of(source, table.name))}
    names = {table.name for table in present}
    if not any(table.project for table in present):
        raise UnknownSchema("no table of sessions")
    for table, columns in present.items():
        if missing := [name for name in table.required if name not in columns]:
            raise UnknownSchema(f"{table.name} has no column {missing[0]}")
        if missing := [name for name in table.needs if name not in names]:
            raise UnknownSchema(f"no table {missing[0]}")
    return {table: [name for name in table.required + table.optional if name in present[table]] for table in present}


def _dumps(record: Json) -> bytes:
    try:
        return orjson.dumps(record)
    except orjson.JSONEncodeError:  # half an emoji, as JavaScript writes when it cuts one
        import json

        return json.dumps(record).encode()
