"""Plain text output: the sessions by urgency, the events, and what was not read."""

import sys
import time
from collections.abc import Iterator, Sequence

from systemscape.activity import Monitor
from systemscape.model import Coverage, Event, Session
from systemscape.text import age, cut, fit, plural, to_ascii, width

_COLUMN_CELLS = 40


def print_report(monitor: Monitor, *, ascii_only: bool) -> None:
    monitor.drain()
    lines = _report(monitor.sessions(), monitor.events(), monitor.coverage(), monitor.clock())
    sys.stdout.writelines(f"{to_ascii(line) if ascii_only else line}\n" for line in lines)


def _report(sessions: Sequence[Session], events: Sequence[Event], coverage: Coverage, now: float) -> Iterator[str]:
    if not sessions:
        yield "No agent history was found. `systemscape sources` says where it looked. Try `systemscape --demo`."
    rows = [
        (
            f"{session.state.mark()} {session.label}{' (stale)' * session.stale}",
            age(now - session.since),
            cut(f"{session.host}:{session.place}" if session.host else session.place, _COLUMN_CELLS),
            cut(session.title, _COLUMN_CELLS),
            session.agent,
        )
        for session in sessions
    ]
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    for session, row in zip(sessions, rows, strict=True):
        clash = next((f" [also edited by another session: {c.path}]" for c in session.clashes if c.active), "")
        doing = ": ".join(filter(None, (session.reason, session.doing)))
        yield "  ".join([*map(fit, row, widths), doing + clash])

    yield ""
    places = {session.id: session.place for session in sessions}
    for event in events:
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(event.at))
        what = ": ".join(filter(None, (event.cause, event.tool, event.text)))
        yield f"{when}  {event.origin.agent}  {places.get(event.origin.session, '')}  {event.kind}  {what}"

    yield from [""] * bool(events)
    gaps = {
        "pending file": coverage.pending_files,
        "omitted file": coverage.omitted_files,
        "malformed line": coverage.malformed_lines,
        "skipped line": coverage.skipped_lines,
        "error": coverage.errors,
    }
    totals = [plural(len(sessions), "session"), plural(len(events), "event"), plural(coverage.files, "file")]
    yield ", ".join(totals + [plural(number, noun) for noun, number in gaps.items() if number])
    yield from (f"note: {note}" for note in coverage.notes)
