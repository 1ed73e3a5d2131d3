"""A line of styled text with a hanging margin, and the widget that wraps it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import urwid

from systemscape.text import width
from systemscape.transcript import Phrase, Slip
from systemscape.ui.reader.styles import MATCH, PLAIN

Span = tuple[urwid.AttrSpec, str]
_LONGEST_CHARS = 4096  # of a line that is laid out at once


class Deferred:
    """The spans of a slip of a long text, made only when they are asked for."""

    __slots__ = ("_paint", "slip")

    def __init__(self, slip: Slip, paint: Callable[[str], list[Span]]) -> None:
        self.slip, self._paint = slip, paint

    def __iter__(self) -> Iterator[Span]:
        return iter(self._paint(self.slip.text))


class Line(NamedTuple):
    spans: Iterable[Span] = ()
    lead: Sequence[Span] = ()  # the margin of its first row
    hang: Sequence[Span] | None = None  # that of the rows it wraps onto, where it differs
    clip: bool = False  # for a header or a row of pixels, which must not wrap

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.spans)

    def holds(self, phrase: Phrase) -> bool:
        if type(self.spans) is Deferred:
            return phrase.is_in_slip(self.spans.slip)
        return bool(phrase.pattern.search(self.text))

    def inside(self, margin: Sequence[Span]) -> "Line":
        return Line(self.spans, (*margin, *self.lead), self.hang and (*margin, *self.hang), self.clip)


def pieces(text: str) -> Iterator[str]:
    """The lines of a text. One too long to lay out between two key presses comes in several pieces."""
    for line in text.split("\n"):
        start = 0
        while len(line) - start > _LONGEST_CHARS:
            end = line.rfind(" ", start + _LONGEST_CHARS // 2, start + _LONGEST_CHARS) + 1 or start + _LONGEST_CHARS
            yield line[start:end]
            start = end
        yield line[start:]


def plain(text: str, style: urwid.AttrSpec = PLAIN, margin: Sequence[Span] = ()) -> list[Line]:
    return [Line(((style, line),), margin) for line in pieces(text)]


def _highlighted(line: Line, pattern: re.Pattern[str]) -> list[Span]:
    edges = [edge for match in pattern.finditer(line.text) for edge in match.span()]
    spans, at = [], 0
    for style, text in line.spans:
        first = bisect_right(edges, at)
        cuts = [at, *edges[first : bisect_left(edges, at + len(text))], at + len(text)]
        for number, (start, end) in enumerate(pairwise(cuts), first):  # past an odd number of edges is a match
            spans.append((MATCH if number % 2 else style, text[start - at : end - at]))
        at += len(text)
    return spans


def text_widget(spans: Iterable[Span], **options: Any) -> urwid.Text:
    return urwid.Text([span for span in spans if span[1]] or "", **options)


class Row(urwid.Widget):
    _sizing = frozenset({urwid.FLOW})

    def __init__(self, line: Line, pattern: re.Pattern[str] | None = None) -> None:
        super().__init__()
        self._line = line
        self._margin = sum(width(text) for _, text in line.lead)
        spans = _highlighted(line, pattern) if pattern else line.spans
        self._text = text_widget(spans, wrap="clip" if line.clip else "space")

    def _indent(self, columns: int) -> int:
        return min(self._margin, columns // 2)

    def rows(self, size: tuple[int], focus: bool = False) -> int:
        return self._text.rows((size[0] - self._indent(size[0]),))

    def render(self, size: Any, focus: bool = False) -> urwid.Canvas:
        indent, line = self._indent(size[0]), self._line
        body = self._text.render((size[0] - indent,))
        if not indent:
            return urwid.CompositeCanvas(body)
        hang = [(PLAIN, "\n"), *(line.lead if line.hang is None else line.hang)]
        margin = text_widget([*line.lead, *hang * (body.rows() - 1)], wrap="clip").render((indent,))
        joined = urwid.CanvasJoin([(margin, None, False, indent), (body, None, False, size[0] - indent)])
        joined.set_depends([])  # a row never changes
        return joined
