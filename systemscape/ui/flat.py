"""Flat mode: sessions by urgency, over a live feed of events."""

import time
from functools import lru_cache
from itertools import groupby

from systemscape.model import Band, Event, Kind, Session, State
from systemscape.text import fit
from systemscape.ui import table
from systemscape.ui.lines import Line
from systemscape.ui.theme import BAND_ROLES
from systemscape.ui.watch import Watch

_BUCKET_SECONDS = 120
_BARS = " ▁▂▃▄▅▆▇"
_BAR_STEPS = (1, 2, 4, 7, 12, 20, 35)  # events in a bucket: one scale for all sessions, so that they compare
_FEED_FROM_ROWS = 12
_HEADINGS_FROM = (60, 12)  # columns, rows
_KIND_WORDS = {Kind.RECEIPT: "commit", Kind.FAILURE: "failed"}


def kind_word(event: Event) -> str:
    if event.cause and event.band is not Band.FAILURE:
        return event.cause
    return (event.tool or "tool") if event.kind is Kind.TOOL else _KIND_WORDS.get(event.kind, event.kind)


def event_text(event: Event) -> str:
    """Without the tool's name, which has a column."""
    return event.text.removeprefix(f"{event.tool}: ") if event.kind is Kind.TOOL else event.text


def text_role(band: Band) -> str | None:
    return {Band.FAILURE: State.FAILED, Band.PROMPT: "strong", Band.OTHER: "dim"}.get(band)


@lru_cache(maxsize=256)
def _feed_line(at: float, place: str, title: str, band: Band, word: str, text: str, columns: int) -> Line:
    clock = time.strftime(" %H:%M:%S  " if columns >= 60 else " %H:%M ", time.localtime(at))
    return (
        ("dim", clock),
        ("place", fit(place, min(columns // 8, 18)) + "  " if columns >= 60 else ""),
        ("dim", fit(title, min(columns // 6, 30)) + "  " if columns >= 100 else ""),
        (BAND_ROLES[band], fit(word, 11 if columns >= 100 else 7) + " "),
        (text_role(band), text),
    )


def sparkline(events: list[Event], last_bucket: int) -> Line:
    """A bar for every two minutes, red where something failed."""
    counts, failed = [0] * table.SPARK_CELLS, [False] * table.SPARK_CELLS
    for event in events:
        index = min(int(event.at // _BUCKET_SECONDS) - last_bucket, 0) + table.SPARK_CELLS - 1
        counts[index] += 1
        if event.cause:
            failed[index] |= event.band is Band.FAILURE
    bars = [_BARS[sum(number >= step for step in _BAR_STEPS)] for number in counts]
    return tuple(
        (State.FAILED if is_red else State.WORKING, "".join(bar for _, bar in run))
        for is_red, run in groupby(zip(failed, bars, strict=True), key=lambda pair: pair[0])
    )


class Flat:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._top = 0  # the first session on screen
        self._sparks: dict[str, tuple[tuple[int, int], Line]] = {}

    def lines(self, columns: int, rows: int) -> list[tuple[Line, str | None]]:
        """Each with the session that a click on it selects."""
        watch = self._watch
        sessions, now = watch.sessions, watch.now
        headed = columns >= _HEADINGS_FROM[0] and rows >= _HEADINGS_FROM[1]
        room = rows - headed
        if rows >= _FEED_FROM_ROWS:
            # The living may take three quarters of the screen, and the ended only fill up to half.
            living = sum(session.state is not State.ENDED for session in sessions)
            room = min(max(living, rows // 2), rows * 3 // 4 - headed)
        elif len(sessions) > room > 2:
            room -= 1
        shown = self._scroll(sessions, room)

        widths = table.measure(shown, columns, figures=True)
        lines: list[tuple[Line, str | None]] = [(table.headings(widths, columns), None)] * headed
        known, self._sparks = self._sparks, {}
        for session in shown:
            spark = self._spark(session, now, known) if widths.spark else ()
            line = table.row(session, now, widths, columns, chosen=session.id == watch.selected, spark=spark)
            lines.append((line, session.id))

        above, below = self._top, len(sessions) - self._top - len(shown)
        more = "".join(f" {arrow} {number} more " for arrow, number in (("↑", above), ("↓", below)) if number)
        lines.append(((("rule", "──"), ("dim", more), ("rule", "─" * (columns - 2 - len(more)))), None))
        for event in watch.feed(max(0, rows - len(lines))):
            owner = watch.find(event.origin.session)
            names = (owner.place, table.title(owner)) if owner else ("", event.origin.agent)
            line = _feed_line(event.at, *names, event.band, kind_word(event), event_text(event), columns)
            lines.append((line, owner and owner.id))
        return lines[:rows]

    def _scroll(self, sessions: list[Session], room: int) -> list[Session]:
        """Those on screen: the selection stays in view, and with none the most urgent do."""
        chosen = self._watch.selected
        index = next((index for index, session in enumerate(sessions) if session.id == chosen), 0) if chosen else 0
        self._top = max(0, min(max(self._top, index - room + 1), index, len(sessions) - room))
        return sessions[self._top : self._top + room]

    def _spark(self, session: Session, now: float, known: dict[str, tuple[tuple[int, int], Line]]) -> Line:
        bucket = int(now // _BUCKET_SECONDS)
        start = (bucket - table.SPARK_CELLS + 1) * _BUCKET_SECONDS
        if session.latest < start:
            return ()
        version = (bucket, session.counts.events)
        entry = known.get(session.id)
        if entry is None or entry[0] != version:
            entry = (version, sparkline(self._watch.events(session.id, start=start), bucket))
        self._sparks[session.id] = entry
        return entry[1]
