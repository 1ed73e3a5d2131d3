"""Sessions as the rows of a table, for flat mode and for the strip under the scene."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import urwid
from urwid.widget.table import TableLayout

from systemscape.model import Session, State
from systemscape.text import age, count, plural, width
from systemscape.ui.lines import Line, Span, clip

SPARK_CELLS = 15
_WORDY_COLUMNS = 72  # from here up a state is spelt out in full
_FULL_CONTEXT = 0.85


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


_HEADINGS = ("  STATE", "AGE", "PROJECT", "HOST", "SESSION", "AGENT", "DOING", "LAST 30 MIN", "CONTEXT")
_RIGHT_ALIGNED = (Widths._fields.index("age"), Widths._fields.index("context"))


def place(session: Session) -> str:
    return f"{session.place}/{session.worktree}" if session.worktree else session.place


def title(session: Session) -> str:
    return session.title or session.branch or "untitled"


def state_role(session: Session) -> str:
    return "dim" if session.seen or session.stale else session.state


def context(session: Session) -> Line:
    size, window = session.tokens.context, session.context_window
    if not size:
        return ()
    share = (("warning" if size >= _FULL_CONTEXT * window else "dim", f" {size / window:4.0%}"),) if window else ()
    return (("dim", count(size)), *share)


def _state(session: Session, cells: int) -> Line:
    text = f"{session.state.mark()} {session.label}"
    if width(text) > cells:  # a guess must still read as one
        text = session.state.mark() + (f" {session.state.word}" if cells > 2 else "") + "~" * (not session.certain)
    alarming = session.calling and session.state is State.NEEDS_YOU and not session.stale
    return (("alarm" if alarming else state_role(session), text),)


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
    text = session.doing or session.reason
    if session.doing and session.reason and session.state in (State.NEEDS_YOU, State.FAILED, State.QUIET):
        text = f"{session.reason}: {session.doing}"
    role = state_role(session) if session.state.rank < State.WORKING.rank else "dim"
    subagents = f" ↳ {plural(session.subagents, 'subagent')}" if cells >= 50 else f" ↳{session.subagents}"
    tail = (f" {lasting}" if lasting else "") + (subagents if session.subagents else "")
    head = (*_flags(session), (None if session.state is State.WORKING else role, text))
    room = min(sum(width(text) for _, text in head), max(0, cells - width(tail)))
    return (*clip(head, room), ("dim", tail))


@lru_cache(maxsize=64)
def _allocate(natural: Widths, columns: int) -> Widths:
    """Grow the columns that matter, and drop those that matter least."""
    state, _, place_, host, title_, agent, _, spark, context_ = natural
    roomy = columns >= 150
    wanted = (  # width, and the priority of keeping it
        (state, 9),
        (3, 8),
        (min(place_, 28 if roomy else max(8, columns // 7)), 5),
        (min(host, 12), 3),
        (min(title_, 40 if roomy else max(10, columns // 5 + 2)), 7),
        (min(agent, 16 if roomy else 8), 2),
        (0, 6),
        (spark, 1),
        (context_, 0),
    )
    doing = urwid.TableColumn(width=(urwid.WHSettings.WEIGHT, 1), min_width=max(10, min(columns // 4, 36)), priority=6)
    specs = [urwid.TableColumn(width=cells, priority=priority) for cells, priority in wanted]
    specs[Widths._fields.index("doing")] = doing
    return Widths(*TableLayout(specs, dividechars=_gap(columns)).widths(max(0, columns - 2 * _margin(columns))))


def _gap(columns: int) -> int:
    return 2 if columns >= 100 else 1


def _margin(columns: int) -> int:
    return int(columns >= 30)


@lru_cache(maxsize=1024)
def _needs(session: Session) -> tuple[int, ...]:
    """The widths of a session's own cells."""
    titled = width(title(session)) + 2 * bool(session.parent)
    used = sum(width(text) for _, text in context(session))
    return len(session.label) + 2, width(place(session)), width(session.host), titled, width(session.agent), used


def measure(sessions: Sequence[Session], columns: int, *, figures: bool) -> Widths:
    """`figures` asks for the sparkline and the context size."""
    needs = map(max, zip((11, 7, 0, 7, 5, 0), *map(_needs, sessions), strict=True)) if sessions else (11, 7, 0, 7, 5, 0)
    state, place_, host, title_, agent, used = needs
    if columns < _WORDY_COLUMNS:
        state = 2 if columns < 50 else min(state, 12)
    spark, used = (SPARK_CELLS, used and max(used, 7)) if figures else (0, 0)
    return _allocate(Widths(state, 3, place_, host and max(host, 4), title_, agent, 0, spark, used), columns)


def _lay(cells: Sequence[Line], widths: Widths, columns: int) -> Line:
    spans: list[Span] = []
    for index, (cell, size) in enumerate(zip(cells, widths, strict=True)):
        if size:
            spans.append((None, " " * (_gap(columns) if spans else _margin(columns))))
            padding = size - sum(width(text) for _, text in cell) if index in _RIGHT_ALIGNED else 0
            spans += clip(((None, " " * padding), *cell), size)
    return tuple(spans)


@lru_cache(maxsize=8)
def headings(widths: Widths, columns: int) -> Line:
    return _lay([(("dim", heading),) for heading in _HEADINGS], widths, columns)


@lru_cache(maxsize=256)
def _row(session: Session, waited: str, lasting: str, spark: Line, widths: Widths, columns: int, chosen: bool) -> Line:
    over = session.state is State.ENDED
    cells: tuple[Line, ...] = (
        _state(session, widths.state),
        ((state_role(session) if session.calling else "dim", waited),),
        (("dim" if over else "place", session.place), ("dim", place(session).removeprefix(session.place))),
        (("warning" if session.stale else "dim", session.host),),
        (
            ("dim", "↳ " * bool(session.parent)),
            ("dim" if over else "strong" if session.calling else None, title(session)),
        ),
        (("dim", session.agent),),
        _doing(session, lasting, widths.doing),
        spark,
        context(session),
    )
    line = _lay(cells, widths, columns)
    if chosen:
        return tuple((role if role == "alarm" else "selected", text) for role, text in clip(line, columns))
    return line


def row(session: Session, now: float, widths: Widths, columns: int, *, chosen: bool, spark: Line = ()) -> Line:
    running = session.state is State.WORKING and session.doing_since is not None
    lasting = age(now - (session.doing_since or 0)) if running else ""
    return _row(session, age(now - session.since), lasting, spark, widths, columns, chosen)
