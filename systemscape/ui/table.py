"""Sessions as the rows of a table, for flat mode and for the strip under the scene."""

import re
import time
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import urwid
from urwid.widget.table import TableLayout

from systemscape.activity.states import INTERRUPTED
from systemscape.model import Session, State
from systemscape.text import age, count, plural, width
from systemscape.ui.lines import Line, Span, clip, line_width
from systemscape.ui.memo import Memo
from systemscape.ui.wording import VERB_CELLS, place, state_role, title, within

SPARK_CELLS = 10
_WORDY_COLUMNS = 100  # from here up a guess is spelt out
_WORD_CELLS, _MARK_CELLS = len("? needs you~"), len("?~")
_WORDY_DOING = 40  # cells; with fewer, the reason and the tool's name give way to what it is about
_TOOL_NAME = re.compile(r"^\w+: ")
_BRIEF_SECONDS = 3  # a call that has run for less is not timed
_FULL_CONTEXT = 0.85
_ALARM = "alarm"  # the one role with a background, which shows on a space


class Widths(NamedTuple):
    """In cells; 0 leaves a column out."""

    state: int
    age: int
    place: int
    host: int
    title: int
    agent: int
    doing: int
    spark: int
    context: int


_HEADINGS = ("  STATE", "AGE", "PROJECT", "HOST", "SESSION", "AGENT", "DOING", "30 MINUTES", "CONTEXT")
_PRIORITIES = Widths(state=8, age=7, place=4, host=3, title=6, agent=2, doing=5, spark=1, context=0)
_LEAST = Widths(_WORD_CELLS, 3, len("PROJECT"), 0, len("SESSION"), VERB_CELLS, 0, 0, 0)
_AGE, _DOING = map(Widths._fields.index, ("age", "doing"))
_RIGHT_ALIGNED = [name in ("age", "context") for name in Widths._fields]


def _context(session: Session) -> Line:
    size, window = session.tokens.context, session.context_window
    if not size:
        return ()
    share = (("warning" if size >= _FULL_CONTEXT * window else "dim", f"{size / window:.0%} "),) if window else ()
    return (*share, ("dim", f"{count(size):>4}"))


def _state(session: Session, cells: int) -> Line:
    role = state_role(session)
    mark, guess, word = session.state.mark(), "" if session.certain else " probably", f" {session.state.word}"
    if cells <= _WORD_CELLS:  # a guess must still read as one
        guess, word = "", word * (cells > _MARK_CELLS) + "~" * (not session.certain)
    if role == State.NEEDS_YOU:
        return ((_ALARM, f"{mark}{guess}{word} "[:cells]),)
    return ((role, mark), ("dim", guess), (role, word))


def _flags(session: Session) -> list[Span]:
    flags: list[Span] = []
    if session.stale:
        flags.append(("warning", "stale "))
    if any(clash.active for clash in session.clashes):
        flags.append((State.FAILED, "!clash "))
    if session.seen:
        flags.append(("dim", "seen "))
    return flags


def _doing(session: Session, lasting: str, cells: int) -> Line:
    text = within(session.project, session.doing) or session.reason
    if cells < _WORDY_DOING:
        text = _TOOL_NAME.sub("", text) if session.state is State.WORKING else text
    elif session.doing and session.reason and session.state in (State.NEEDS_YOU, State.FAILED, State.QUIET):
        text = f"{session.reason}: {text}"
    if session.doing and session.state is State.DONE and session.reason == INTERRUPTED:
        text = f"{session.reason}: {text}"
    role = state_role(session) if session.state.rank < State.WORKING.rank else "dim"
    subagents = f" ↳ {plural(session.subagents, 'subagent')}" if cells >= 50 else f" ↳{session.subagents}"
    tail = (f" {lasting}" if lasting else "") + (subagents if session.subagents else "")
    head = (*_flags(session), (None if session.state is State.WORKING else role, text))
    room = min(line_width(head), max(0, cells - width(tail)))
    return (*clip(head, room), ("dim", tail))


@lru_cache(maxsize=64)
def _allocate(natural: Widths, columns: int, figures: bool) -> Widths:
    """Cap what the cells need to a share of the screen, and drop the columns that matter least."""
    roomy = columns >= 150
    if columns < _WORDY_COLUMNS:
        natural = natural._replace(state=_WORD_CELLS if columns >= 60 else _MARK_CELLS)
    if not figures:
        natural = natural._replace(spark=0, context=0)
    capped = natural._replace(
        place=min(natural.place, 28 if roomy else max(10, columns // 7 + 1)),
        host=min(natural.host, 12),
        title=min(natural.title, 40 if roomy else max(13, columns // 5 + 1)),
        agent=min(natural.agent, 16 if roomy else 8),
    )
    specs = [urwid.TableColumn(width=cells, priority=rank) for cells, rank in zip(capped, _PRIORITIES, strict=True)]
    specs[_DOING] = urwid.TableColumn(
        width=(urwid.WHSettings.WEIGHT, 1), min_width=max(14, min(columns // 5, 36)), priority=_PRIORITIES.doing
    )
    return Widths(*TableLayout(specs, dividechars=_gap(columns)).widths(max(0, columns - 2 * _margin(columns))))


def _gap(columns: int) -> int:
    return 2 if columns >= 100 else 1


def _margin(columns: int) -> int:
    return int(columns >= 30)


@lru_cache(maxsize=512)
def _cell(cell: Line, size: int, gap: int, right_aligned: bool) -> Line:
    """In as few spans as can be, since each costs its share all the way to the terminal."""
    padding = max(0, size - line_width(cell)) if right_aligned else 0
    spans: list[Span] = []
    for role, text in ((None, " " * (gap + padding)), *clip(cell, size - padding)):
        if spans and _ALARM not in (role, spans[-1][0]) and not (text.strip() and spans[-1][1].strip()):
            before, start = spans.pop()
            role, text = role if text.strip() else before, start + text
        if text:
            spans.append((role, text))
    return tuple(spans)


def _placed(cells: Sequence[Line], widths: Widths, columns: int) -> list[Line]:
    placed, gap, usual_gap = [], _margin(columns), _gap(columns)
    for cell, size, right_aligned in zip(cells, widths, _RIGHT_ALIGNED, strict=True):
        placed.append(_cell(cell, size, gap, right_aligned) if size else ())
        gap = usual_gap if size else gap
    return placed


def lay(cells: Sequence[Line], widths: Widths, columns: int) -> Line:
    return tuple(chain(*_placed(cells, widths, columns)))


@lru_cache(maxsize=8)
def headings(widths: Widths, columns: int) -> Line:
    return lay([(("dim", heading),) for heading in _HEADINGS], widths, columns)


class _Row:
    """Of one version of a session. Only its ages, its sparkline and its layout can change."""

    def __init__(self, session: Session) -> None:
        over = session.state is State.ENDED
        self._session = session
        self._names: tuple[Line, ...] = (
            (("dim" if over else "place", session.place), ("dim", place(session).removeprefix(session.place))),
            (("warning" if session.stale else "dim", session.host),),
            (
                ("dim", "↳ " * bool(session.parent)),
                ("dim" if over else "strong" if session.calling else None, title(session)),
            ),
            (("dim", session.agent),),
        )
        self._context = _context(session)
        self._age_role = state_role(session) if session.calling else "dim"
        self._version: tuple[Hashable, ...] = ()
        self._cells: list[Line] = []
        self.line: Line = ()
        self.asked: Hashable = None  # what `update` was last called for
        state = 0 if session.certain else len("? ") + max(len(session.label) + session.calling, len("probably working"))
        place_cells, host, title_cells, agent = map(line_width, self._names)
        context = max(line_width(self._context), len("CONTEXT")) if self._context else 0
        spark = 0 if over else SPARK_CELLS
        self.needs = Widths(
            state, 0, place_cells, host and max(host, len("HOST")), title_cells, agent, 0, spark, context
        )

    def update(self, now: float, widths: Widths, columns: int, chosen: bool, spark: Line) -> None:
        session = self._session
        running = now - (session.doing_since or now) if session.state is State.WORKING else 0
        waited, lasting = age(now - session.since), age(running) if running >= _BRIEF_SECONDS else ""
        if self._version == (version := (waited, lasting, widths, columns, chosen, spark)):
            return
        if version[2:] != self._version[2:]:
            cells = (_state(session, widths.state), (), *self._names, (), spark, self._context)
            self._cells = _placed(cells, widths, columns)
        gap = _gap(columns)
        if widths.age:
            self._cells[_AGE] = _cell(((self._age_role, waited),), widths.age, gap, True)
        if widths.doing and version[1:] != self._version[1:]:
            self._cells[_DOING] = _cell(_doing(session, lasting, widths.doing), widths.doing, gap, False)
        line = tuple(chain(*self._cells))
        if chosen:
            line = tuple((role if role == _ALARM else "selected", text) for role, text in clip(line, columns))
        self._version, self.line = version, line


class Table:
    def __init__(self, spark_of: Callable[[Session], Line] | None = None) -> None:
        """Without a source of sparklines, it leaves out the context size too."""
        self.widths = _LEAST  # of the last lines
        self._spark_of = spark_of
        self._rows_of = Memo(_Row)
        self._natural = _LEAST
        self._minute = 0
        self._measured: set[Widths] = set()  # the needs that `_natural` meets

    def lines(
        self, sessions: Sequence[Session], now: float, columns: int, selected: str | None
    ) -> list[tuple[Line, str | None]]:
        """Each with its session's id. All ages step together, once a second."""
        rows, second = self._rows_of(sessions), int(now)
        widths = self.widths = self._measure({row.needs for row in rows}, columns)
        asked = (second, widths, columns, selected)
        for session, row in zip(sessions, rows, strict=True):
            if row.asked != asked:
                row.asked = asked
                spark = self._spark_of(session) if self._spark_of and widths.spark else ()
                row.update(second, widths, columns, session.id == selected, spark)
        return [(row.line, session.id) for session, row in zip(sessions, rows, strict=True)]

    def _measure(self, needs: set[Widths], columns: int) -> Widths:
        """Columns shrink only as a minute turns, so that the table does not twitch."""
        if self._minute != (minute := int(time.monotonic() // 60)):
            self._natural, self._minute, self._measured = _LEAST, minute, set()
        if new := needs - self._measured:
            self._natural = Widths(*map(max, self._natural, *new))
            self._measured |= new
        return _allocate(self._natural, columns, self._spark_of is not None)
