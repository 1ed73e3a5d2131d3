"""The help screen: the keys, what the marks mean, and what was and was not read."""

from collections.abc import Iterator

import urwid

from systemscape import __version__
from systemscape.model import Coverage, State
from systemscape.text import plural
from systemscape.ui.keys import KEYS
from systemscape.ui.lines import Line
from systemscape.ui.panel import framed, labelled, scrolling, text
from systemscape.ui.wording import looked_in

TWO_COLUMNS_FROM = 116
_LABEL_CELLS = 12
_STATES = {
    State.NEEDS_YOU: "a question, plan or approval is open",
    State.FAILED: "the turn died, or one command keeps failing",
    State.WORKING: "a turn is open, with signs of life",
    State.QUIET: "a turn is open, and silent for minutes",
    State.DONE: "the turn finished: your move",
    State.ENDED: "the process is gone",
}
_PICTURE = {
    "district": "a project",
    "tower": "a session; each floor is an event",
    "roof, beam": "its state",
    "arc": "from a parent to its subagent",
    "road": "two sessions edited one file",
    "ridges": "this host's CPU and memory over two hours",
}


def _heading(title: str) -> list[urwid.Widget]:
    return [urwid.Divider(), text((("strong", title),))]


def _keys() -> Iterator[urwid.Widget]:
    for title, keys in KEYS.items():
        yield from _heading(title)
        for key in keys:
            yield labelled(((State.WORKING, key.label),), ((None, key.help),), _LABEL_CELLS)


def _meanings() -> Iterator[urwid.Widget]:
    yield from _heading("States")
    for state, meaning in _STATES.items():
        yield labelled(((state, f"{state.mark()} {state.word}"),), ((None, meaning),), _LABEL_CELLS)
    yield labelled((("dim", "probably, ~"),), ((None, "inferred, not proved"),), _LABEL_CELLS)
    yield from _heading("The city")
    for thing, meaning in _PICTURE.items():
        yield labelled((("place", thing),), ((None, meaning),), _LABEL_CELLS)


def _coverage(coverage: Coverage) -> Iterator[urwid.Widget]:
    yield text((("strong", "Coverage"),))
    yield text(((None, f"Following {plural(coverage.files, 'file')}."),))
    gaps = {
        "still being read": (coverage.pending_files, "file"),
        "left out": (coverage.omitted_files, "older file"),
        "malformed": (coverage.malformed_lines, "line"),
        "skipped": (coverage.skipped_lines, "line"),
        "while reading": (coverage.errors, "error"),
    }
    for fate, (number, noun) in gaps.items():
        if number:
            yield text((("warning", f"{plural(number, noun)} {fate}."),))
    links = {f"{host.name}: {host.status}": host.failed for host in coverage.hosts}
    for link, failed in links.items():
        yield text(((State.FAILED if failed else None, link),))
    for note in (note for note in coverage.notes if note not in links):
        yield labelled((("dim", "·"),), ((None, note),), 2)
    yield from _heading("Looked in") if coverage.roots else ()
    yield from (text((("dim", roots),)) for roots in looked_in(coverage.roots))


class Help(urwid.WidgetWrap[urwid.Widget]):
    def __init__(self, coverage: Coverage, columns: int) -> None:
        self._coverage = coverage
        keys, told = [*_keys()][1:], urwid.Pile([*_coverage(coverage)])
        self._told = urwid.WidgetPlaceholder[urwid.Widget](told)
        if columns >= TWO_COLUMNS_FROM:
            body: list[urwid.Widget] = [
                urwid.Columns([urwid.Pile(keys), urwid.Pile([self._told, *_meanings()])], dividechars=2)
            ]
            title: Line = (("strong", f"systemscape {__version__}"),)
        else:
            body = [*keys, urwid.Divider(), self._told, *_meanings()]
            title = (("strong", "Help"), ("dim", ": scroll for coverage"))
        super().__init__(framed(scrolling(urwid.SimpleListWalker(body)), title))

    def follow(self, coverage: Coverage) -> bool:
        """Returns whether that changed it."""
        if changed := coverage != self._coverage:
            self._coverage, self._told.original_widget = coverage, urwid.Pile([*_coverage(coverage)])
        return changed
