"""The text of the sheets that open over a log: raw records, diagnostics and help."""

from systemscape.model import Record
from systemscape.text import Gate, fit
from systemscape.transcript import Form, Part, Transcript
from systemscape.transcript.calls import indented
from systemscape.transcript.steps import Steps
from systemscape.ui.reader import markup, strip
from systemscape.ui.reader.keys import KEYS
from systemscape.ui.reader.rows import Line, plain
from systemscape.ui.reader.styles import CAUTION, CODE, DIM, PLAIN, STRONG


def heading(record: Record, gate: Gate) -> list[Line]:
    where = f":{record.line}" if record.line else f" at offset {record.offset}"
    identity = gate.name("  ".join(map(str, record.ids)))
    return [
        Line([(STRONG, gate.name(record.type)), (DIM, f"  {identity}")]),
        Line([(DIM, f"Source: {gate.name(record.source)}{where}")]),
    ]


def raw_json(records: list[Record], gate: Gate) -> Steps[list[Line]]:
    lines: list[Line] = []
    for record in records:
        raw = Part(Form.JSON, (yield from indented(record.raw)), gate)
        lines += [*heading(record, gate), *(markup.long_text(raw) if raw.is_long else markup.json(raw.text)), Line()]
        yield
    return lines


def diagnostics(transcript: Transcript) -> list[Line]:
    lines: list[Line] = []
    for found in transcript.diagnostics:
        times = f"  {found.count:,} times, first at" * (found.count > 1)
        lines.append(Line([(PLAIN, found.message), (DIM, times)], [(CAUTION, "! ")], [(PLAIN, "  ")]))
        lines += [*plain(found.where, DIM, [(PLAIN, "  ")]), Line()]
    closing = "Press a in the log to see every record." if lines else "Nothing is wrong with this log."
    return lines + plain(closing if transcript.surveyed else "Still reading…", DIM)


def keys() -> list[Line]:
    rows = [Line([(PLAIN, key.help)], [(CODE, fit(key.label, 17))], [(PLAIN, "")]) for key in KEYS]
    legend = [span for kind, look in strip.LOOKS.items() for span in (look, (DIM, f" {kind.name.lower()}  "))]
    about = plain("The strip on the right is the whole log. Point at it to preview, and click to jump.", DIM)
    return [*rows, Line(), *about, Line(legend)]
