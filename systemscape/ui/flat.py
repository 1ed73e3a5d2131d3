"""Flat mode: sessions by urgency, over a live feed of events."""

from bisect import bisect
from collections.abc import Hashable, Iterator
from itertools import groupby
from operator import itemgetter

from systemscape.model import Event, Session, State
from systemscape.model.events import FAULTS
from systemscape.text import fit
from systemscape.ui import table
from systemscape.ui.lines import GAP, Line
from systemscape.ui.table import Widths
from systemscape.ui.theme import BAND_ROLES
from systemscape.ui.watch import Watch
from systemscape.ui.wording import VERB_CELLS, event_text, is_old, text_role, title, verb, when

_BUCKET_SECONDS = 180
_BARS = "▁▂▃▄▅▆▇"
_BAR_STEPS = (1, 4, 8, 16, 32, 64)  # events in a bucket: one scale for all sessions, so that they compare
_FEED_FROM_ROWS = 12
_AIRY_FROM_ROWS = 40
_HEADINGS_FROM = (60, 12)  # columns, rows
_ALIGNED_FROM_COLUMNS = 100


def _feed_line(event: Event, owner: Session | None, now: float, widths: Widths, columns: int) -> Line:
    """Under the table's own columns, where there is room."""
    clock = when(event, now, brief=columns < 60)
    place, name = (owner.place, title(owner)) if owner else ("", event.origin.agent)
    said: Line = (
        (BAND_ROLES[event.band], verb(event).ljust(VERB_CELLS)),
        GAP,
        (text_role(event.band), event_text(event)),
    )
    if columns < _ALIGNED_FROM_COLUMNS:
        return (("dim", f" {clock} "), ("place", fit(place, 12) + " " if columns >= 60 else ""), *said)
    names = (
        (("dim", clock),),
        (),
        (("place", place),),
        (("dim", event.origin.host),),
        (("dim", name),),
        (),
        (),
        (),
        (),
    )
    return (*table.lay(names, widths._replace(agent=0, doing=0, spark=0, context=0), columns), GAP, *said)


def sparkline(events: list[Event], last_bucket: int) -> Line:
    """A bar for every three minutes, red where something failed."""
    counts, roles = [0] * table.SPARK_CELLS, ["rule"] * table.SPARK_CELLS
    for event in events:
        index = min(int(event.at // _BUCKET_SECONDS) - last_bucket, 0) + table.SPARK_CELLS - 1
        counts[index] += 1
        if roles[index] != State.FAILED:
            roles[index] = State.FAILED if event.cause in FAULTS else State.WORKING
    bars = zip(roles, (_BARS[bisect(_BAR_STEPS, number)] for number in counts), strict=True)
    return tuple((role, "".join(bar for _, bar in run)) for role, run in groupby(bars, key=itemgetter(0)))


class Flat:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._ruler = table.Ruler(figures=True)
        self._top = 0  # the first session on screen
        self._fed: dict[Hashable, Line] = {}  # the feed's lines, by all that they were made from
        self._sparks: dict[str, tuple[tuple[int, int], Line]] = {}

    def lines(self, columns: int, rows: int) -> list[tuple[Line, str | None]]:
        """Each with the session that a click on it selects."""
        watch = self._watch
        sessions, now = watch.sessions, watch.now
        headed = columns >= _HEADINGS_FROM[0] and rows >= _HEADINGS_FROM[1]
        airy = rows >= _AIRY_FROM_ROWS
        room = rows - headed
        if rows >= _FEED_FROM_ROWS:
            # The living may take three quarters of the screen, and the ended only fill up to two fifths.
            living = sum(session.state is not State.ENDED for session in sessions)
            room = min(max(living, rows * 2 // 5), rows * 3 // 4 - headed)
        elif len(sessions) > room > 2:
            room -= 1
        shown = self._scroll(sessions, room)

        widths = self._ruler.measure(shown, columns)
        lines: list[tuple[Line, str | None]] = [((), None)] * airy
        lines += [(table.headings(widths, columns), None)] * headed
        known, self._sparks = self._sparks, {}
        for session in shown:
            spark = self._spark(session, now, known) if widths.spark else ()
            line = table.row(session, now, widths, columns, chosen=session.id == watch.selected, spark=spark)
            lines.append((line, session.id))

        above, below = self._top, len(sessions) - self._top - len(shown)
        more = "".join(f" {arrow} {number} more " for arrow, number in (("↑", above), ("↓", below)) if number)
        lines += [((), None)] * airy
        lines.append(((("rule", "──"), ("dim", more), ("rule", "─" * (columns - 2 - len(more)))), None))
        return [*lines, *self._feed(widths, columns, max(0, rows - len(lines)))][:rows]

    def _feed(self, widths: Widths, columns: int, rows: int) -> Iterator[tuple[Line, str | None]]:
        known, self._fed, now = self._fed, {}, self._watch.now
        for event in self._watch.feed(rows):
            owner = self._watch.find(event.origin.session)
            names = owner and (owner.place, owner.title)
            version = (event.key, event.at, event.excerpt, is_old(event, now), names, widths, columns)
            line = self._fed[version] = known.get(version) or _feed_line(event, owner, now, widths, columns)
            yield line, owner.id if owner else None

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
