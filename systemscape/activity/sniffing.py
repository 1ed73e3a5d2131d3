"""Telling a file's format from its content, for a root given by flag, where a file's place is only a hint."""

import os
from contextlib import suppress

from systemscape import harnesses
from systemscape.collect.files import open_regular, read_whole
from systemscape.collect.gaps import Gap, Weight
from systemscape.collect.rules import Rule
from systemscape.collect.tailer import first_lines
from systemscape.collect.windows import COLD_BYTES
from systemscape.harnesses.manifest import Manifest, Pattern, Storage
from systemscape.model.records import decode

_SNIFFED_RECORDS = 20
_SQLITE_MAGIC = b"SQLite format 3\0"


class Unplaced(Exception):
    """The file will not be read as it stands. With no gap, it is only empty so far."""

    def __init__(self, gap: Gap | None = None) -> None:
        self.gap = gap


def sniff(path: str, hint: Rule) -> Rule:
    """Raises Unplaced or OSError."""
    if harnesses.is_auth(path):
        raise Unplaced(Gap(Weight.REMARK, path, "a place for credentials, never opened"))
    if hint.pattern and (hint.sidecar or hint.pattern.storage is not Storage.LINES):
        return hint
    with open_regular(path, follow=False) as file:
        if file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC:
            rules = (Rule(manifest, pattern) for manifest in harnesses.manifests() for pattern in manifest.patterns)
            return next(rule for rule in rules if rule.database and not rule.sidecar)
    whole = path.endswith(".json") and os.stat(path).st_size <= COLD_BYTES
    if whole and (rule := _detect([read_whole(path, COLD_BYTES)], Storage.DOCUMENT)):
        return rule
    lines = first_lines(path, _SNIFFED_RECORDS)
    if not lines:
        raise Unplaced
    rule = _detect(lines, Storage.LINES)
    if hint.pattern and (rule is None or (rule.pattern and rule.pattern.parser is hint.pattern.parser)):
        return hint
    if rule is None:
        advice = "`systemscape view --format generic` shows any JSON"
        raise Unplaced(Gap(Weight.FAULT, path, "not in any known format", advice))
    return rule


def of_format(name: str, storage: Storage) -> tuple[Manifest, Pattern]:
    manifest, parser = harnesses.formats()[name]
    patterns = [pattern for pattern in manifest.patterns if pattern.parser.format == parser.format]
    return manifest, next((pattern for pattern in patterns if pattern.storage is storage), patterns[0])


def _detect(texts: list[bytes], storage: Storage) -> Rule | None:
    values = []
    for text in texts:
        with suppress(ValueError):
            values.append(decode(text))
    name = harnesses.detect([value for value in values if type(value) is dict])
    return Rule(*of_format(name, storage)) if name else None
