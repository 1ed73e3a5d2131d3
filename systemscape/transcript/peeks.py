"""A short look at the start of a file, for a listing: its format, and what it is about."""

import os
from typing import Any, NamedTuple

from systemscape import harnesses
from systemscape.collect.files import open_regular
from systemscape.collect.frames import Corrupt, Torn, decompressed, is_zstd
from systemscape.harnesses.manifest import PathClass
from systemscape.model import Sink
from systemscape.text import Gate
from systemscape.transcript.listener import DeafLog, DeafSink, feed
from systemscape.transcript.opening import DETECTED_LINES, objects_among, parser_of, values_of
from systemscape.transcript.tapes import PAGE_BYTES

_LONGEST_BYTES = 2 << 20  # of a first line, or of a document
_POSSIBLE_ENDINGS = (".json", ".db", ".zst", ".zstd")  # of a file that may be a log, and is opened only on request
_BARRED = {PathClass.AUTH: "credentials", PathClass.CONFIG: "settings", PathClass.CACHE: "cache"}


class Peek(NamedTuple):
    format: str = ""  # empty if it is not recognised
    title: str = ""
    barred: str = ""  # what it is, if it is not to be opened


class _Opening(DeafLog, DeafSink):
    title = first_words = ""

    def session(self, id: str) -> Sink:
        return self

    def describe(self, **facts: Any) -> None:
        self.title = facts.get("title") or self.title

    def prompt(self, key: str, at: float, text: str) -> None:
        self.first_words = self.first_words or text

    note = prompt


def peek(path: str, gate: Gate) -> Peek:
    """Only a file that is named like a log is opened, since any other may hold a key."""
    if place := harnesses.off_limits(path):
        return Peek(barred=_BARRED[place])
    if not harnesses.is_named_like_a_log(path):
        possible = os.path.realpath(path).lower().endswith(_POSSIBLE_ENDINGS)
        return Peek(harnesses.database_format(path), barred="" if possible else "not a log")
    try:
        with open_regular(path) as file:
            start = file.read(PAGE_BYTES)
            if is_zstd(start):
                start = next(decompressed(file), b"")
            elif b"\n" not in start:  # a first prompt with a screenshot in it
                start += file.readline(_LONGEST_BYTES)
            if start.lstrip(b"\xef\xbb\xbf").startswith((b"{\n", b"{\r\n")):
                start = (start + file.read(_LONGEST_BYTES)).replace(b"\n", b"")
    except (OSError, Corrupt, Torn):
        return Peek()
    lines = start.split(b"\n")[:DETECTED_LINES]
    format = harnesses.detect(objects_among(list(values_of(lines))))
    if format is None:
        return Peek()
    heard = _Opening()
    parser = parser_of(format)(path, heard)
    for number, line in enumerate(lines):
        feed(parser, line, number)
    return Peek(format, gate.excerpt(str(heard.title or heard.first_words)))
