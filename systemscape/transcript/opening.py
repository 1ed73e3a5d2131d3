"""From a path to what can be read: its format, its tape, and the earlier files that it continues."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from systemscape import harnesses
from systemscape.collect.files import Stamp, open_regular, read_companion
from systemscape.harnesses import codex_lineage
from systemscape.harnesses.parser import SHAPE_ERRORS, DatabaseParser, Parser
from systemscape.model import Json, Log
from systemscape.model.records import decode
from systemscape.transcript import stores
from systemscape.transcript.calls import encode
from systemscape.transcript.generic import GenericParser, records_of
from systemscape.transcript.messages import Refused
from systemscape.transcript.steps import complete
from systemscape.transcript.storage import RowTape, open_tape
from systemscape.transcript.tapes import PAGE_BYTES, WHOLE_LINE_BYTES, Line, Tape

_HEAD_LINES = 8
DETECTED_LINES = 64
_SHORTEST_RECORD_BYTES = 48  # no harness fills a page with shorter ones
_NO_RECORD = "no JSON record at its start; to read on all the same, name its format with --format"
_UNRECOGNISED = "not a known agent log; name its format with --format, or try --format generic"


def _format_names() -> list[str]:
    return [*harnesses.formats(), GenericParser.format]


@dataclass(eq=False)
class Reel:
    """A tape and the parser that reads it."""

    tape: Tape
    parser: type[Parser]
    base: int = 0  # the offset of its first byte in the transcript: always the start of a page
    _companions: dict[str, bytes] = field(default_factory=dict)
    _head: list[Line] = field(default_factory=list)
    _head_of_size = 0

    @property
    def head(self) -> list[Line]:
        if len(self._head) < _HEAD_LINES and self._head_of_size != self.tape.size:
            self._head, self._head_of_size = list(islice(self.tape.opening(), _HEAD_LINES)), self.tape.size
        return self._head

    def start(self, log: Log) -> Parser:
        parser = self.parser(self.tape.path, log)
        for path in parser.companions():
            with suppress(OSError, *SHAPE_ERRORS):
                if path not in self._companions:
                    self._companions[path] = read_companion(path)
                parser.feed_companion(path, self._companions[path])
        return parser


@dataclass(slots=True)
class Opened:
    reels: list[Reel]  # oldest first; the last is the file that was asked for
    warnings: list[str] = field(default_factory=list)
    session: str | None = None  # of a database
    ending: Reel | None = None  # the last few records alone, to show while the rest loads


def _lines(tape: Tape) -> Iterator[bytes]:
    start = 0
    while start < tape.size:
        lines, start, *_ = complete(tape.lines(start, PAGE_BYTES))
        yield from (raw for _, raw in lines)


def values_of(lines: Iterable[bytes]) -> Iterator[Any]:
    for line in lines:
        with suppress(ValueError):
            yield decode(line)


def objects_among(values: list[Any]) -> list[Json]:
    return [value for value in values if type(value) is dict]


def _document(tape: Tape) -> list[Any]:
    """The one value of a file that is laid out over many lines, if it is such a file."""
    first = next(tape.opening(), (0, b""))[1]
    if not first.lstrip(b"\xef\xbb\xbf \t").startswith((b"{", b"[")) or list(values_of([first])):
        return []
    if tape.loading and tape.size <= WHOLE_LINE_BYTES:
        tape.load_to(WHOLE_LINE_BYTES + 1)
        return _document(tape)
    if tape.size > WHOLE_LINE_BYTES:
        if len(first.strip()) <= len(b"\xef\xbb\xbf{"):
            raise Refused(f"a JSON document of more than {WHOLE_LINE_BYTES >> 20} MiB")
        return []
    return list(values_of([tape.read(0, tape.size)]))


def parser_of(format: str) -> type[Parser]:
    if format == GenericParser.format:
        return GenericParser
    if format not in harnesses.formats():
        raise Refused(f"unknown format; the formats are {', '.join(_format_names())}")
    return harnesses.formats()[format][1]


def _open_database(path: str, format: str, session: str | None) -> Opened:
    parsers = map(parser_of, harnesses.formats() if format == "auto" else [format])
    parser, newest, ending = stores.recognise(path, parsers)
    session = session or newest
    if not (tape := stores.session_tape(path, parser, session)).size:
        raise Refused(tape.problem or "the database holds no such session")
    return Opened([Reel(tape, parser)], session=session, ending=Reel(ending, parser) if session == newest else None)


def _open_file(path: str, format: str, held: ExitStack) -> Opened:
    stamp = Stamp.of(os.stat(path))
    tape = open_tape(path)
    held.callback(tape.close)
    document = _document(tape)
    values = document or list(values_of(raw for _, raw in islice(tape.opening(), DETECTED_LINES)))
    if not values and (format == "auto" or (tape.problem and not tape.size)):
        raise Refused(tape.problem or (_NO_RECORD if tape.size else "it is empty"))
    detected = harnesses.detect(objects_among(values))
    if format == "auto" and not detected:
        raise Refused(_UNRECOGNISED)
    parser = parser_of(detected if format == "auto" and detected else format)
    if issubclass(parser, DatabaseParser):
        raise Refused("not a SQLite database")
    opened = Opened([Reel(tape, parser)])
    if detected and parser.format not in (detected, GenericParser.format):
        opened.warnings.append(f"it looks like {detected}, and not {parser.format}")

    if parser is not GenericParser:
        tape.shortest = _SHORTEST_RECORD_BYTES
    elif len(values) == 1 and not document and tape.size <= WHOLE_LINE_BYTES:
        document = [value for value in values_of([tape.read(0, tape.size)]) if records_of(value) != [value]]
    if document:
        records = records_of(document[0]) if parser is GenericParser else document
        rows = ((number, encode(record)) for number, record in enumerate(records))
        opened.reels[0].tape = RowTape(path, rows, lambda: Stamp.of(os.stat(path)) != stamp)
        tape.close()
    elif parser is not GenericParser and objects_among(values):
        try:
            opened.reels[:0] = [Reel(base, parser) for base in _bases(path, objects_among(values)[0], held)]
        except (codex_lineage.Broken, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            opened.warnings.append(f"its earlier history is not shown: {reason}")
    return opened


def _bases(path: str, header: Json, held: ExitStack) -> list[Tape]:
    """The files that this one continues, oldest first, each cut where the next takes over."""
    tapes: list[Tape] = []
    with ExitStack() as chain:
        lineage = codex_lineage.Lineage(path, header)
        while base := lineage.next_base():
            if harnesses.is_auth(base.path):
                raise codex_lineage.Broken("it lies among credentials")
            tape = open_tape(base.path, follow=False)
            chain.callback(tape.close)
            tape.load_to(base.size)
            ends_a_line = tape.read(base.size - 1, 1) == b"\n"
            tape.size, tape.problem, tape.loading = min(tape.size, base.size), "", False
            lineage.check(ends_a_line, _lines(tape))
            tapes.insert(0, tape)
        held.enter_context(chain.pop_all())
    return tapes


def _first_bytes(path: str) -> bytes:
    """Raises Refused for a file that must not be opened."""
    if harnesses.is_auth(path):
        raise Refused("a credential file, which is never opened")
    with open_regular(path) as file:
        return file.read(len(stores.SIGNATURE))


def open_reels(path: str, format: str, session: str | None) -> Opened:
    """Raises Refused, with a reason that does not name the path."""
    try:
        if format != "auto":
            parser_of(format)
        with ExitStack() as held:
            is_database = _first_bytes(path) == stores.SIGNATURE
            opened = _open_database(path, format, session) if is_database else _open_file(path, format, held)
            held.pop_all()
    except OSError as error:
        raise Refused(error.strerror or str(error)) from None
    for earlier, later in zip(opened.reels, opened.reels[1:], strict=False):
        later.base = earlier.base + earlier.tape.pages * PAGE_BYTES
    return opened
