"""Flat mode: sessions by urgency, over a live feed of events."""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial

from systemscape.model import Event, Session
from systemscape.text import fit
from systemscape.ui import table
from systemscape.ui.lines import GAP, Line
from systemscape.ui.memo import Memo
from systemscape.ui.sparks import Sparks
from systemscape.ui.table import Table, Widths
from systemscape.ui.theme import BAND_ROLES
from systemscape.ui.watch import Watch, count_living
from systemscape.ui.wording import VERB_CELLS, event_text, text_role, title, verb, when

FEED_FROM_ROWS = 12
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
    before, after = _beside_clock(place, event.origin.host, name, widths, columns)
    return (("dim", before + fit(clock, widths.state)), *after, *said)


@lru_cache(maxsize=64)
def _beside_clock(place: str, host: str, name: str, widths: Widths, columns: int) -> tuple[str, Line]:
    cells = ((), (), (("place", place),), (("dim", host),), (("dim", name),), (), (), (), ())
    first, *rest = table.lay(cells, widths._replace(agent=0, doing=0, spark=0, context=0), columns)
    return first[1][widths.state :], (*rest, GAP)


def _names_of(owner: Session | None) -> Hashable:
    return owner and (owner.place, title(owner))


class Flat:
    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._table = Table(Sparks(watch).of)
        self._top = 0  # the first session on screen
        self._sessions: list[Session] = []
        self._asked: Hashable = None  # what else the lines above the feed were made for
        self._upper: list[tuple[Line, str | None]] = []
        self._layout: Hashable = None  # what every line of the feed was made for
        self._fed: Callable[[list[Event]], list[tuple[Line, str | None]]] = lambda events: []
        self._names: dict[str, Hashable] = {}  # by session, as the feed gave them

    def lines(self, columns: int, rows: int) -> list[tuple[Line, str | None]]:
        """Each with the session that a click on it selects."""
        watch = self._watch
        beat = 1 if watch.day else watch.monitor.beat
        moment = watch.now // beat * beat
        asked = (moment, columns, rows, watch.selected)
        if watch.sessions is not self._sessions or asked != self._asked:
            self._sessions, self._asked = watch.sessions, asked
            self._upper = self._list(moment, columns, rows)
            if any(_names_of(watch.find(id)) != names for id, names in self._names.items()):
                self._layout = None
        return [*self._upper, *self._feed(self._table.widths, columns, max(0, rows - len(self._upper)))][:rows]

    def _list(self, moment: float, columns: int, rows: int) -> list[tuple[Line, str | None]]:
        """The table, and the rule under it."""
        watch, sessions = self._watch, self._sessions
        headed = columns >= _HEADINGS_FROM[0] and rows >= _HEADINGS_FROM[1]
        airy = rows >= _AIRY_FROM_ROWS
        room = rows - headed
        if rows >= FEED_FROM_ROWS:
            # The living may take three quarters of the screen, and the ended only fill up to two fifths.
            living = count_living(sessions)
            room = min(max(living, rows * 2 // 5), rows * 3 // 4 - headed)
        elif len(sessions) > room > 2:
            room -= 1
        shown = self._scroll(sessions, room)

        listed, widths = self._table.lines(shown, moment, columns, watch.selected), self._table.widths
        lines: list[tuple[Line, str | None]] = [((), None)] * airy
        lines += [(table.headings(widths, columns), None)] * headed + listed

        above, below = self._top, len(sessions) - self._top - len(shown)
        more = "".join(f" {arrow} {number} more " for arrow, number in (("↑", above), ("↓", below)) if number)
        lines += [((), None)] * airy
        lines.append(((("rule", "──"), ("dim", more), ("rule", "─" * (columns - 2 - len(more)))), None))
        return lines

    def _feed(self, widths: Widths, columns: int, rows: int) -> list[tuple[Line, str | None]]:
        layout = (widths, columns, self._watch.now // 60)  # with time, an event is given by its date
        if layout != self._layout:
            self._layout, self._fed = layout, Memo(partial(self._entry, widths, columns))
            self._names.clear()
        return self._fed(self._watch.feed(rows))

    def _entry(self, widths: Widths, columns: int, event: Event) -> tuple[Line, str | None]:
        owner = self._watch.find(event.origin.session)
        self._names[event.origin.session] = _names_of(owner)
        return _feed_line(event, owner, self._watch.now, widths, columns), owner.id if owner else None

    def _scroll(self, sessions: list[Session], room: int) -> list[Session]:
        """Those on screen: the selection stays in view, and with none the most urgent do."""
        chosen = self._watch.selected
        index = next((index for index, session in enumerate(sessions) if session.id == chosen), 0) if chosen else 0
        self._top = max(0, min(max(self._top, index - room + 1), index, len(sessions) - room))
        return sessions[self._top : self._top + room]
