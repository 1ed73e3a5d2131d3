"""The source-detail overlay: one session's facts, its recent events, and the record behind the selected one."""

import re
from collections.abc import Iterator
from typing import Any

import urwid
from wcwidth import wrap

from systemscape.model import Event, Session, State
from systemscape.text import age, count, cut, fit, plural
from systemscape.ui.chrome import Hints, hint_line
from systemscape.ui.lines import Line, Sheet, clip, join, line_width
from systemscape.ui.panel import framed, labelled, scrolling, text
from systemscape.ui.theme import BAND_ROLES
from systemscape.ui.watch import Watch
from systemscape.ui.wording import VERB_CELLS, event_text, place, state_role, text_role, title, verb, when

_RECENT_EVENTS = 500
_LABEL_CELLS = 8
_PIECE_CHARS = 2000  # a longer line of a record is laid out in pieces, as they come into view
_SHOWN_CLASHES = 3
_WRAPPED_LINES = 3
_JSON_KEY = re.compile(r'\s*"[^"\\]{0,80}":')
_DOT = ("dim", " · ")
_HINTS: Hints = (("x", "seen"), ("o", "pane"), ("v", "reader"), ("arrows", "scroll"), ("j/k", "event"))
_LOCAL_KEYS = ("o", "v")


def _listed(*parts: str) -> Line:
    return join([((None, part),) for part in parts if part], _DOT)


def _facts(session: Session, watch: Watch) -> Iterator[tuple[int, str, Line]]:
    """Each with the priority of keeping it on a short screen."""
    tokens, counts, now = session.tokens, session.counts, watch.now
    state: Line = ((state_role(session), f"{session.state.mark()} {session.label}"),)
    remarks = _listed(session.reason, "seen" * session.seen, "stale: its host is out of reach" * session.stale)
    yield 9, "State", join([(*state, ("dim", f" for {age(now - session.since)}")), remarks], _DOT)
    lasting = f" {age(now - session.doing_since)}" if session.doing_since else ""
    yield 8, "Doing", ((None, session.doing), ("dim", lasting)) if session.doing else ()
    where = _listed(session.project, session.branch, session.host and f"on {session.host}")
    yield 7, "Project", join([(("place", place(session)),), where], _DOT)
    parent = watch.find(session.parent)
    family = (
        plural(session.subagents, "subagent") if session.subagents else "",
        parent and f"for {title(parent)}",
    )
    name = "" if watch.monitor.private else watch.monitor.gate.name(session.id)
    yield 6, "Session", _listed(session.agent, session.model, *(each or "" for each in family), name)
    totals = zip(tokens, ("in", "out", "cache read", "cache write"), strict=False)
    window = f" ({tokens.context / session.context_window:.0%})" if session.context_window else ""
    context = f"context {count(tokens.context)}{window}" if tokens.context else ""
    limit = "" if session.rate_limit is None else f"rate limit {session.rate_limit:.0f}% used"
    yield 3, "Tokens", _listed(context, limit, *(f"{count(number)} {noun}" for number, noun in totals if number))
    work = zip(counts[1:], ("prompt", "tool call", "failure", "commit"), strict=True)
    yield 2, "Work", _listed(*(plural(*each) for each in work if each[0]), "partial totals" * session.partial)
    yield 4, "Failure", ((State.FAILED, session.last_failure),) if session.last_failure else ()
    for clash in sorted(session.clashes, key=lambda clash: not clash.active)[:_SHOWN_CLASHES]:
        other = watch.find(clash.session)
        also = f" also edited by {title(other) if other else 'another session'}"
        yield 5 if clash.active else 1, "Clash", ((State.FAILED if clash.active else None, clash.path), ("dim", also))


def _fact_lines(label: str, value: Line, columns: int, depth: int) -> list[Line]:
    """A long first span, such as a question or an error, wraps onto as many as `depth` lines."""
    (role, long), *rest = value
    parts = wrap(long, max(2, columns - _LABEL_CELLS)) or [""]
    parts[depth - 1 :] = [" ".join(parts[depth - 1 :])] if len(parts) >= depth else []
    lines: list[Line] = [(("dim", fit("" if n else label, _LABEL_CELLS)), (role, part)) for n, part in enumerate(parts)]
    return [*lines[:-1], (*lines[-1], *rest)]


def _record_line(line: str) -> urwid.Widget:
    key = _JSON_KEY.match(line)
    end = key.end() if key else 0
    return text((("dim", line[:end]), (None, line[end:])), urwid.WrapMode.ANY)


def _event_line(event: Event, now: float, chosen: bool, columns: int) -> Line:
    line: Line = (
        ("dim", f"{when(event, now)} "),
        (BAND_ROLES[event.band], verb(event).ljust(VERB_CELLS + 1)),
        (text_role(event.band), event_text(event)),
    )
    return tuple(("selected", part) for _, part in clip(line, columns)) if chosen else line


class Details(urwid.WidgetPlaceholder[urwid.Widget]):
    def __init__(self, watch: Watch, session: Session) -> None:
        super().__init__(urwid.SolidFill())
        self._watch = watch
        self.session = session
        self._events: list[Event] = []
        self._index = 0
        self._top = 0  # the first event on screen
        self._event_rows = range(0)  # of the panel
        self._layout: object = None  # what the panel was last built from
        self._upper = Sheet()
        self._read: tuple[str, bool] | None = None  # the event whose record is shown, and whether privately
        self._record: urwid.Widget = urwid.SolidFill()
        self._line: int | None = None
        self._note = ""
        self.refresh()

    @property
    def event(self) -> Event | None:
        return self._events[self._index] if self._events else None

    def refresh(self) -> None:
        """Take in what the session has done since. The selection stays on its event."""
        self.session = self._watch.find(self.session.id) or self.session
        key = self.event and self.event.key
        self._events = self._watch.events(self.session.id, limit=_RECENT_EVENTS)
        self._index = next((index for index, event in enumerate(self._events) if event.key == key), 0)

    def step(self, steps: int) -> None:
        self._index = max(0, min(self._index + steps, len(self._events) - 1))

    def arrange(self, columns: int, rows: int) -> bool:
        """Fit the panel to this size. Returns whether anything in it changed."""
        self._reread()
        inner_columns, inner_rows = max(1, columns - 4), rows - 2
        facts = [fact for fact in _facts(self.session, self._watch) if fact[2]]
        kept = sorted(facts, key=lambda fact: -fact[0])[: max(1, inner_rows * 2 // 5)]
        depth = _WRAPPED_LINES if inner_rows >= 30 else 1
        lines = [line for fact in facts if fact in kept for line in _fact_lines(*fact[1:], inner_columns, depth)]
        ruled = inner_rows >= 14
        if ruled:
            lines.append(
                _rule(f"Event {self._index + 1} of {len(self._events)}" if self._events else "", inner_columns)
            )
        listed = min(len(self._events), max(1, (inner_rows - len(lines)) // 3), 12)
        self._top = max(0, min(max(self._top, self._index - listed + 1), self._index, len(self._events) - listed))
        self._event_rows = range(len(lines) + 1, len(lines) + 1 + listed)
        for index in range(self._top, self._top + listed):
            lines.append(_event_line(self._events[index], self._watch.now, index == self._index, inner_columns))
        if ruled:
            lines.append(_rule(self._note or "Record", inner_columns))
        changed = self._upper.show([clip(line, inner_columns) for line in lines])

        name = title(self.session)
        layout = (columns, rows, len(lines), name, self._record)
        if layout != self._layout:
            self._layout, changed = layout, True
            heading: Line = (("strong", cut(name, max(1, columns - 6))),)
            self.original_widget = framed(self._pile(inner_columns, inner_rows), heading)
        return changed

    def _pile(self, columns: int, rows: int) -> urwid.Widget:
        source = self.event.origin.source if self.event else self.session.source
        pointer = (source or "hidden") + (f":{self._line}" if self._line else "")
        # It wraps, but leaves the record most of the room. Its end says the most.
        cells = max(2, columns - _LABEL_CELLS) * max(1, (rows - len(self._upper.lines)) // 3)
        if len(pointer) > cells:
            pointer = "…" + pointer[1 - cells :]
        row = urwid.Padding(labelled((("dim", "Source:"),), (("place", pointer),), _LABEL_CELLS), right=1)
        parts: list[Any] = [(len(self._upper.lines), self._upper), ("pack", row), self._record]
        if rows >= 10:
            offered = tuple(hint for hint in _HINTS if not (self.session.host and hint[0] in _LOCAL_KEYS))
            forms = (hint_line(offered[start:]) for start in range(len(offered)))
            hints = next((form for form in forms if line_width(form) <= columns), ())
            parts.append(("pack", urwid.Padding(urwid.Text([*hints] or "", align="right"), right=1)))
        return urwid.Pile(parts, focus_item=2)

    def _reread(self) -> None:
        monitor, event = self._watch.monitor, self.event
        if event is None and self._read:
            self._read, self._record, self._line, self._note = None, urwid.SolidFill(), None, ""
        if event is None or self._read == (event.key, monitor.private):
            return
        self._read = (event.key, monitor.private)
        reread = monitor.reread(event)
        self._line, self._note = reread.line or event.line, reread.note
        pieces = [
            line[start : start + _PIECE_CHARS]
            for line in reread.text.split("\n")
            for start in range(0, len(line) or 1, _PIECE_CHARS)
        ]
        walker = urwid.RecordListWalker(range(len(pieces)), lambda index: _record_line(pieces[index]), key=int)
        self._record = scrolling(walker)

    def mouse_event(
        self, size: tuple[()] | tuple[int] | tuple[int, int], event: str, button: int, col: int, row: int, focus: bool
    ) -> bool | None:
        if event == "mouse press" and row in self._event_rows:
            wheel = {4: -1, 5: 1}
            self.step(wheel.get(button, self._top + row - self._event_rows.start - self._index))
            return True
        return self.original_widget.mouse_event(size, event, button, col, row, focus)


def _rule(label: str, columns: int) -> Line:
    label = f"{label} " if label else ""
    return (("dim", label), ("rule", "─" * (columns - len(label))))
