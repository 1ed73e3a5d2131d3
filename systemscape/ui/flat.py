"""Flat mode: sessions by urgency, over a live feed of events."""

from collections.abc import Hashable

from systemscape.model import Event, Session
from systemscape.text import fit
from systemscape.ui import table
from systemscape.ui.lines import GAP, Line
from systemscape.ui.sparks import Sparks
from systemscape.ui.table import Table, Widths
from systemscape.ui.theme import BAND_ROLES
from systemscape.ui.watch import Watch, count_living
from systemscape.ui.wording import VERB_CELLS, event_text, text_role, title, verb, when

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


class Flat:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._table = Table(Sparks(watch).of)
        self._top = 0  # the first session on screen
        self._layout: Hashable = None  # what every line of the feed was made for
        self._fed: dict[str, tuple[object, tuple[Line, str | None]]] = {}  # by key, with what else it was made from

    def lines(self, columns: int, rows: int) -> list[tuple[Line, str | None]]:
        """Each with the session that a click on it selects."""
        watch = self._watch
        sessions = watch.sessions
        headed = columns >= _HEADINGS_FROM[0] and rows >= _HEADINGS_FROM[1]
        airy = rows >= _AIRY_FROM_ROWS
        room = rows - headed
        if rows >= _FEED_FROM_ROWS:
            # The living may take three quarters of the screen, and the ended only fill up to two fifths.
            living = count_living(sessions)
            room = min(max(living, rows * 2 // 5), rows * 3 // 4 - headed)
        elif len(sessions) > room > 2:
            room -= 1
        shown = self._scroll(sessions, room)

        listed, widths = self._table.lines(shown, watch.now, columns, watch.selected), self._table.widths
        lines: list[tuple[Line, str | None]] = [((), None)] * airy
        lines += [(table.headings(widths, columns), None)] * headed + listed

        above, below = self._top, len(sessions) - self._top - len(shown)
        more = "".join(f" {arrow} {number} more " for arrow, number in (("↑", above), ("↓", below)) if number)
        lines += [((), None)] * airy
        lines.append(((("rule", "──"), ("dim", more), ("rule", "─" * (columns - 2 - len(more)))), None))
        return [*lines, *self._feed(widths, columns, max(0, rows - len(lines)))][:rows]

    def _feed(self, widths: Widths, columns: int, rows: int) -> list[tuple[Line, str | None]]:
        watch, now = self._watch, self._watch.now
        layout = (widths, columns, now // 60)  # with time, an event is given by its date
        known = self._fed if layout == self._layout else {}
        self._layout, self._fed, lines = layout, {}, []
        for event in watch.feed(rows):
            owner = watch.find(event.origin.session)
            version, entry = (event, owner and owner.place, owner and owner.title), known.get(event.key)
            if entry is None or entry[0] != version:
                entry = version, (_feed_line(event, owner, now, widths, columns), owner.id if owner else None)
            self._fed[event.key] = entry
            lines.append(entry[1])
        return lines

    def _scroll(self, sessions: list[Session], room: int) -> list[Session]:
        """Those on screen: the selection stays in view, and with none the most urgent do."""
        chosen = self._watch.selected
        index = next((index for index, session in enumerate(sessions) if session.id == chosen), 0) if chosen else 0
        self._top = max(0, min(max(self._top, index - room + 1), index, len(sessions) - room))
        return sessions[self._top : self._top + room]
