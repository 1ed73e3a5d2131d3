"""A short look at the start of a file, for a listing: its format, and what it is about."""

from typing import Any, NamedTuple

from systemscape import harnesses
from systemscape.collect.files import open_regular
from systemscape.collect.frames import Corrupt, Torn, decompressed, is_zstd
from systemscape.model import Sink
from systemscape.text import Gate
from systemscape.transcript import stores
from systemscape.transcript.listener import DeafLog, DeafSink, feed
from systemscape.transcript.messages import Refused
from systemscape.transcript.opening import DETECTED_LINES, first_bytes, objects_among, parser_of, values_of
from systemscape.transcript.tapes import PAGE_BYTES

_DOCUMENT_BYTES = 1 << 20


class Peek(NamedTuple):
    format: str = ""  # empty if it is not recognised
    title: str = ""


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
    try:
        first = first_bytes(path)
        if first == stores.SIGNATURE:
            return Peek(stores.recognise(path, map(parser_of, harnesses.formats()))[0].format)
        with open_regular(path) as file:
            start = next(decompressed(file), b"") if is_zstd(first) else file.read(PAGE_BYTES)
            if start.lstrip(b"\xef\xbb\xbf").startswith((b"{\n", b"{\r\n")):
                start = (start + file.read(_DOCUMENT_BYTES)).replace(b"\n", b"")
    except (OSError, Refused, Corrupt, Torn):
        return Peek()
    lines = start.split(b"\n")[:DETECTED_LINES]
    format = harnesses.detect(objects_among(list(values_of(iter(lines)))))
    if format is None:
        return Peek()
    heard = _Opening()
    parser = parser_of(format)(path, heard)
    for number, line in enumerate(lines):
        feed(parser, line, number)
    return Peek(format, gate.excerpt(str(heard.title or heard.first_words)))
