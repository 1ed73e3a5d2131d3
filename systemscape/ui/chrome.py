"""The lines around the picture: the header, the urgency strip, the legend, and what shows when there is no picture."""

import time
from collections.abc import Sequence
from functools import lru_cache
from itertools import product
from textwrap import wrap

from systemscape.model import Band, Coverage, State
from systemscape.text import cut
from systemscape.ui.lines import Line, Span, join, line_width, spread
from systemscape.ui.table import Table
from systemscape.ui.theme import BAND_ROLES
from systemscape.ui.watch import Watch
from systemscape.ui.wording import looked_in

_MARGIN: Span = (None, " ")
_STATES = tuple(State)  # an enum is slow to go through
_PROGRESS_CELLS = 16
_NOTICE_CELLS = 72

Hints = tuple[tuple[str, str], ...]  # keys and what they do; the first are dropped first
TOUR_HINTS: Hints = (("/", "filter"), ("j/k", "select"), ("enter", "details"), ("space", "pause"), ("f", "flat"))
PAUSED_HINTS: Hints = (("arrows", "look"), ("j/k", "select"), ("enter", "details"), ("space", "tour"), ("f", "flat"))
FLAT_HINTS: Hints = (("x", "seen"), ("/", "filter"), ("j/k", "select"), ("enter", "details"), ("f", "scene"))
REPLAY_HINTS: Hints = (("[ ]", "day"), ("< >", "speed"), ("space", "pause"), ("esc", "stop"))
DAY_HINTS: Hints = (("enter", "details"), ("r", "replay"), ("[ ]", "day"), ("esc", "now"))
_ALWAYS: Hints = (("q", "quit"), ("?", "help"))


def warnings(coverage: Coverage, loading: bool) -> Line:
    """What the counts cannot be trusted for."""
    down = [host.name for host in coverage.hosts if host.failed]
    spans: list[Span] = []
    if down:
        spans.append((State.FAILED, f"{cut(', '.join(down), 24)} down" if len(down) < 3 else f"{len(down)} hosts down"))
    unread = coverage.omitted_files or coverage.skipped_lines or coverage.malformed_lines or coverage.errors
    if loading or coverage.pending_files:
        spans.append(("dim", "reading…"))
    elif unread or coverage.limited:
        spans.append(("warning", "! partial"))
    return tuple(spans)


def _badges(watch: Watch) -> list[Span]:
    spans: list[Span] = []
    if watch.query:
        spans.append(("badge", f" /{cut(watch.query, 16)} {len(watch.sessions)} of {len(watch.everyone)} "))
    if watch.monitor.private:
        spans.append(("badge", " PRIVATE "))
    if day := watch.shown_day:
        date = time.strftime("%a %e %b", time.localtime(day.first)).replace("  ", " ")
        spans.append(("badge", f" {'' if watch.day else 'last active '}{date}{', partial' if day.partial else ''} "))
    return spans


def _counts(counts: tuple[int, ...], calling: bool, worded: int) -> Line:
    """The first `worded` states are spelt out."""
    parts: list[Line] = []
    for state, number in zip(State, counts, strict=True):
        word = "need you" if state is State.NEEDS_YOU and number > 1 else state.word
        text = f"{state.mark()} {number} {word}" if state.rank < worded else f"{state.mark()}{number}"
        if number:
            parts.append((("alarm", f" {text} ") if state is State.NEEDS_YOU and calling else (state, text),))
    return join(parts, (None, "  " if worded else " "))


@lru_cache(maxsize=8)
def _header(counts: tuple[int, ...], calling: bool, must: Line, extras: Line, columns: int) -> Line:
    """Gives up, in turn: the load, the name, the lesser words, the clock, the mode, and the last words."""
    _, mode, clock = extras
    forms: list[tuple[bool, int, Line]] = [(True, len(State), extras), (True, len(State), (mode, clock))]
    forms += [(False, len(State), (mode, clock)), (False, 2, (mode, clock)), (False, 1, (mode,))]
    forms += [(False, 0, (mode,)), (False, 0, ())]
    for named, worded, kept in forms:
        name: Line = (("strong", "systemscape "),) if named or not any(counts) else ()
        left = (_MARGIN, *join([name, _counts(counts, calling, worded)]))
        right = join([(span,) for span in (*must, *kept) if span[1]])
        if line := spread(left, (*right, _MARGIN), columns):
            return line
    return join([_counts(counts, calling, 0), *((span,) for span in must)], _MARGIN)


@lru_cache(maxsize=1)
def _clock(form: str, minute: float) -> str:
    return time.strftime(form, time.localtime(minute * 60))


def header(watch: Watch, notes: Line, load: str, mode: str, columns: int) -> Line:
    clock = "" if watch.day and not watch.replay else _clock("%H:%M" if watch.day else "%a %H:%M", watch.now // 60)
    extras = (("dim", load), ("dim" if mode == "TOUR" else "strong", mode), (None, clock))
    counts = tuple([watch.tally[state] for state in _STATES])
    return _header(counts, watch.calling, (*_badges(watch), *notes), extras, columns)


def strip(watch: Watch, table: Table, columns: int, rows: int) -> list[tuple[Line, str | None]]:
    """The most urgent sessions, and the selected one whatever its rank."""
    shown = watch.sessions[:rows]
    if (chosen := watch.find(watch.selected)) and chosen not in shown:
        shown[-1:] = [chosen]
    lines = table.lines(shown, watch.now, columns, watch.selected)
    return [*lines, *[((), None)] * (rows - len(lines))]


def legend(ascii_only: bool) -> Line:
    mark = "= " if ascii_only else "━ "
    return join([((BAND_ROLES[band], mark), ("dim", band.name.lower())) for band in Band if band], _MARGIN)


def progress(watch: Watch) -> Line:
    """How far a replay has come."""
    if not (watch.replay and watch.day):
        return ()
    first, last = watch.day.first, watch.day.last
    done = round(_PROGRESS_CELLS * (watch.now - first) / (last - first)) if last > first else _PROGRESS_CELLS
    start, end = (time.strftime("%H:%M", time.localtime(moment)) for moment in (first, last))
    bar: Line = ((State.WORKING, "━" * done), ("rule", "─" * (_PROGRESS_CELLS - done)))
    return (("dim", f"{start} "), *bar, ("dim", f" {end}"))


def hint_line(hints: Hints) -> Line:
    return join([((None, key), ("dim", f" {action}")) for key, action in hints])


@lru_cache(maxsize=8)
def footer(left: Line, hints: Hints, columns: int) -> Line:
    hints = (*hints, *_ALWAYS)
    for kept, start in product((left, ()), range(len(hints))):
        if line := spread((_MARGIN, *kept), (*hint_line(hints[start:]), _MARGIN), columns):
            return line
    return ()


def notice(lines: Sequence[Line], columns: int, rows: int) -> list[Line]:
    """A block of text in the middle of the screen."""
    indent: Span = (None, " " * max(0, (columns - max(map(line_width, lines))) // 2))
    return [*[()] * ((rows - len(lines)) * 2 // 5), *((indent, *line) for line in lines)][:rows]


def nothing_to_show(watch: Watch, coverage: Coverage, columns: int, rows: int) -> list[Line]:
    if watch.everyone:
        return [(("strong", "No session matches the filter."),), (("dim", "Esc clears it."),)]
    if watch.monitor.loading:
        return [(("dim", "Reading agent history…"),)]
    if watch.day:
        return [(("dim", "Nothing had happened yet."),)]
    offer: list[Line] = [
        (("strong", "No agent history found."),),
        ((None, "Start an agent, and it appears here."),),
        ((None, "For a look now: "), (State.WORKING, "systemscape --demo")),
    ]
    room, cells = rows - len(offer) - 2, max(1, min(columns - 2, _NOTICE_CELLS))
    places = [line for roots in looked_in(coverage.roots) for line in wrap(roots, cells, break_on_hyphens=False)]
    if room < 2 or not places:
        return offer
    if len(places) > room:
        places[room - 1 :] = ["and more: press ?"]
    return [*offer, (), ((None, "Looked in:"),), *((("dim", line),) for line in places)]
