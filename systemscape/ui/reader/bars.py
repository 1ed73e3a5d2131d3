"""The lines above and below a view, and a scrolling sheet of text."""

from collections.abc import Sequence

import urwid

from systemscape.text import cut, width
from systemscape.ui.reader.rows import Line, Row, Span, text_widget
from systemscape.ui.reader.styles import DIM, PLAIN

Hints = Sequence[tuple[str, str]]  # keys and what they do; the first are dropped first
_SHEET_KEYS = {"j": "down", "k": "up", " ": "page down", "g": "home", "G": "end"}


def _width(spans: Sequence[Span]) -> int:
    return sum(width(text) for _, text in spans)


def bar(left: Sequence[Span], right: Sequence[Sequence[Span]], columns: int, keep: int = 0) -> urwid.Text:
    """One row. The items on the right give way, first to last, until the left has `keep` cells or all it wants."""
    wanted = min(_width(left), keep or columns)
    items = [[(PLAIN, "  "), *item] for item in right if _width(item)]
    while items and wanted + sum(map(_width, items)) > columns - 2:
        del items[0]
    room = columns - 2 - sum(map(_width, items))
    spans = [(PLAIN, " ")]
    for style, text in left:
        spans.append((style, cut(text, max(0, room))))
        room -= width(spans[-1][1])
    return text_widget([*spans, (PLAIN, " " * room), *(span for item in items for span in item)], wrap="clip")


def hinted(hints: Hints) -> list[list[Span]]:
    return [[(PLAIN, key), (DIM, f" {action}")] for key, action in hints]


def framed(top: urwid.Widget, body: urwid.Widget, bottom: urwid.Widget, size: tuple[int, int]) -> urwid.Canvas:
    """The body between two bars. It starts on row `body_rows(size).start`."""
    rule = [text_widget([(DIM, "─" * size[0])], wrap="clip")] * (body_rows(size).start == 2)
    parts = [widget.render(size[:1]) for widget in (top, *rule)]
    parts += [body.render((size[0], len(body_rows(size))), True), bottom.render(size[:1], True)]
    canvas = urwid.CanvasCombine([(part, None, part is parts[-1]) for part in parts])
    canvas.pad_trim_top_bottom(0, size[1] - canvas.rows())
    return canvas


def body_rows(size: tuple[int, int]) -> range:
    top = 2 if size[1] >= 16 else 1
    return range(top, max(top + 1, size[1] - 1))


class Leaflet(urwid.Padding[urwid.ListBox[int]]):
    """Lines to read over the messages: raw records, diagnostics or help."""

    def __init__(self, title: str, lines: Sequence[Line]) -> None:
        self.title = title
        walker = urwid.RecordListWalker(range(len(lines)), lambda number: Row(lines[number]), key=int)
        super().__init__(urwid.ListBox(walker, wheel="view"), left=1, right=1)

    def press(self, size: tuple[int, int], key: str) -> None:
        self.original_widget.keypress((max(1, size[0] - 2), size[1]), _SHEET_KEYS.get(key, key))
