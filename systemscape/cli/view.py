"""`systemscape view`: one log, or a folder of them, on the screen, as text or as JSON."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import orjson

from systemscape.activity.alone import read_alone
from systemscape.activity.documents import document
from systemscape.model import Coverage, Event, Json, Kind, Origin
from systemscape.text import Gate, to_ascii
from systemscape.transcript import Form, Message, Refused, Role, Transcript
from systemscape.transcript.generic import GenericParser
from systemscape.transcript.wording import clock, mark, speaker
from systemscape.ui.options import Options

Output = Literal["screen", "text", "json"]

_MARGINS = {Form.OUTPUT: "  │ ", Form.ERROR: "  │ ", Form.NESTED: "  ↳ ", Form.REMARK: "  ! "}
_KINDS = {Role.PROMPT: Kind.PROMPT, Role.REPLY: Kind.REPLY}


def _lines(message: Message, agent: str) -> Iterator[str]:
    name = f"{mark(message)} {speaker(message, agent) or 'Note'}"
    notes = [f"({note})" for note in (message.actor, message.cause) if note]
    yield "  ".join(filter(None, [name, *notes, clock(message.at, "%Y-%m-%d %H:%M:%S")]))
    parts = [part for part in message.parts if part.text]
    if message.summary and message.summary.text and all(part.text != message.summary.text for part in parts):
        parts.insert(0, message.summary)
    for part in parts:
        margin = "  " * part.nested + _MARGINS.get(part.form, "  ")
        yield from ((margin + line).rstrip() for line in part.text.split("\n"))
    yield from ("  [image]" for _ in message.pictures)


def _print_text(transcript: Transcript, ascii_only: bool) -> None:
    agent = transcript.facts.agent
    for message in transcript:
        text = "\n".join(_lines(message, agent)) + "\n\n"
        sys.stdout.buffer.write((to_ascii(text) if ascii_only else text).encode())
    sys.stdout.buffer.flush()
    for diagnostic in transcript.diagnostics:
        print(f"systemscape: {diagnostic}", file=sys.stderr)


def _guessed_events(transcript: Transcript) -> list[Event]:
    """The generic format has no harness, so the live view cannot read it."""
    gate = transcript.gate
    origin = Origin(GenericParser.format, gate.name(Path(transcript.path).name), source=gate.name(transcript.path))
    events = []
    for message in transcript:
        record, kind = transcript.book.record(message.place.offset), _KINDS.get(message.role, Kind.EVENT)
        excerpt = gate.excerpt(message.text).encode()
        events.append(Event(str(record.offset), message.at, origin, kind, excerpt, record.offset, record.line))
    return events[::-1]


def _document(transcript: Transcript) -> Json:
    diagnostics = transcript.diagnostics
    if transcript.format == GenericParser.format:
        coverage = Coverage(files=1, malformed_lines=sum(found.count for found in diagnostics if found.line))
        whole = document([], _guessed_events(transcript), coverage, private=transcript.private)
    else:
        read = read_alone(Path(transcript.path), transcript.format, gate=transcript.gate)
        whole = document(*read, private=transcript.private)
    return {**whole, "diagnostics": [asdict(diagnostic) for diagnostic in diagnostics]}


def view(
    path: Path,
    format: str,
    output: Output,
    gate: Gate,
    private: bool,
    options: Options,
    environ: Mapping[str, str],
) -> int:
    try:
        if output == "screen":
            from systemscape.ui.app import run_reader

            return run_reader(path, format, gate, options, environ, private=private)
        if path.is_dir():
            raise Refused("a folder can only be browsed on a terminal: name one file in it")
        with Transcript(path, format, gate=gate, private=private) as transcript:
            transcript.drain()
            if output == "text":
                _print_text(transcript, options.ascii_only)
            else:
                sys.stdout.buffer.write(orjson.dumps(_document(transcript), option=orjson.OPT_APPEND_NEWLINE))
                sys.stdout.buffer.flush()
    except Refused as refusal:
        print(f"systemscape: {refusal}", file=sys.stderr)
        return 2
    return 0
