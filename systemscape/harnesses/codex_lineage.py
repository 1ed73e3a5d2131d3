"""Codex's `history_base`: a fork or a revert copies nothing, and names a prefix of an earlier rollout instead."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from systemscape.model import Json
from systemscape.model.records import decode

MOST_FILES = 64
MOST_BYTES = 512 << 20
_TREES = ("sessions", "archived_sessions")
_DEEPEST = 12
_MOST_ENTRIES = 262_144
_STAMP_CHARS = len("rollout-2026-01-01T00-00-00-")


class Broken(Exception):
    """A reference is missing, ambiguous, cyclic or malformed, or the chain is past a limit."""


class Base(NamedTuple):
    path: str
    size: int  # of the prefix, decompressed


def _rollout_id(name: str) -> str:
    """A reverted thread's file is named `<thread>_<rollout>`; any other thread is its own rollout."""
    stem = name.removesuffix(".zst")
    if not (stem.startswith("rollout-") and stem.endswith(".jsonl")):
        return ""
    return stem.removesuffix(".jsonl")[_STAMP_CHARS:].rpartition("_")[2]


def _files(folder: str, depth: int) -> Iterator[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            for entry in entries:
                if depth and entry.is_dir(follow_symlinks=False):
                    yield from _files(entry.path, depth - 1)
                elif entry.is_file(follow_symlinks=False):
                    yield entry
    except OSError:
        return


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


class Lineage:
    """Walks back from one rollout. The caller reads each base that `next_base` names, and hands it to `check`."""

    def __init__(self, path: str, header: Json) -> None:
        self._path = os.path.abspath(path)
        self._header = header
        self._seen = {_rollout_id(os.path.basename(path))}
        self._bytes = 0
        self._end_ordinal = 0

    @cached_property
    def _rollouts(self) -> dict[str, set[str]]:
        """The files of the same home, or the siblings of an exported file, by rollout id."""
        folder = os.path.dirname(self._path)
        parts = folder.split(os.sep)
        tree = max((place for place, part in enumerate(parts) if part in _TREES), default=None)
        roots = [(folder, 0)] if tree is None else [(os.sep.join([*parts[:tree], name]), _DEEPEST) for name in _TREES]
        found: dict[str, set[str]] = {}
        for count, entry in enumerate(entry for root, depth in roots for entry in _files(root, depth)):
            if count > _MOST_ENTRIES:
                raise Broken(f"there are more than {_MOST_ENTRIES:,} files to search")
            found.setdefault(_rollout_id(entry.name), set()).add(entry.path)
        return found

    def next_base(self) -> Base | None:
        """The file that the last one read continues, if any. Raises Broken."""
        meta = self._header.get("payload") if self._header.get("type") == "session_meta" else None
        reference = meta.get("history_base") if type(meta) is dict else None
        if reference is None:
            return None
        fields = reference if type(reference) is dict else {}
        rollout, ordinal, size = map(fields.get, ("thread_id", "end_ordinal_exclusive", "end_byte_offset"))
        if not (type(rollout) is str and rollout and _is_count(ordinal) and _is_count(size) and ordinal and size):
            raise Broken("its history_base is malformed")
        if self._header.get("ordinal") != ordinal:
            raise Broken(f"its first ordinal does not follow on from rollout {rollout}")
        if rollout in self._seen:
            raise Broken(f"rollout {rollout} is its own ancestor")
        self._seen.add(rollout)
        self._bytes += size
        self._end_ordinal = ordinal
        if len(self._seen) > MOST_FILES or self._bytes > MOST_BYTES:
            raise Broken(f"it spans more than {MOST_FILES} files or {MOST_BYTES >> 20} MiB")
        found = self._rollouts.get(rollout, set())
        paths = [path for path in found if not (path.endswith(".zst") and path.removesuffix(".zst") in found)]
        if len(paths) != 1:
            raise Broken(f"rollout {rollout} is {'in several files' if paths else 'missing'}")
        return Base(paths[0], size)

    def check(self, ends_a_line: bool, lines: Iterable[bytes]) -> None:
        """Take the prefix that `next_base` named. Its ordinals must run unbroken up to the cutoff. Raises Broken."""
        if not ends_a_line:
            raise Broken("the byte cutoff is not at the end of a record")
        expected = None
        for line in lines:
            try:
                record = decode(line)
                ordinal = record["ordinal"]
            except (ValueError, LookupError, TypeError):
                raise Broken("an earlier record is malformed, or has no ordinal") from None
            if expected is None and _is_count(ordinal):
                self._header, expected = record, ordinal
                if ordinal and not (type(meta := record.get("payload")) is dict and meta.get("history_base")):
                    raise Broken("an earlier rollout lacks its start")
            if expected is None or ordinal != expected:
                raise Broken("the earlier ordinals have a gap")
            expected += 1
        if expected != self._end_ordinal:
            raise Broken("the byte cutoff and the ordinal cutoff disagree")
