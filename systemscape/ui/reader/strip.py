"""The overview strip: the whole log in one column, with its prompts, edits and failures, and the part in view."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import urwid

from systemscape.transcript import Transcript
from systemscape.transcript.survey import Mark
from systemscape.ui.reader.rows import Span, text_widget
from systemscape.ui.reader.styles import DIM, PLAIN, style

COLUMNS = 4
LOOKS: dict[Mark, Span] = {
    Mark.FAILURE: (style("dark red"), "━"),
    Mark.PROMPT: (style("dark green"), "─"),
    Mark.COMPACTION: (style("brown"), "━"),
    Mark.EDIT: (style("dark magenta"), "·"),
    Mark.REPLY: (style("light blue"), "·"),
    Mark.TOOL: (DIM, "·"),
}


class Strip(urwid.Widget):
    """Each row stands for an equal share of the messages, and shows the most notable of them."""

    _sizing = frozenset({urwid.BOX})
    no_cache = ("render",)

    def __init__(self, transcript: Transcript, extent: Callable[[], tuple[int, int]]) -> None:
        super().__init__()
        self._transcript = transcript
        self._extent = extent
        self._notable: list[int] = []  # the offset of the message that each row shows

    def offset_on(self, row: int) -> int | None:
        return self._notable[row] if 0 <= row < len(self._notable) else None

    def _offset(self, index: int) -> int:
        for survey in self._transcript.book.surveys:
            if index < len(survey.marks):
                break
            index -= len(survey.marks)
        return survey.reel.base + survey.mark_offsets[index]

    def render(self, size: Any, focus: bool = False) -> urwid.Canvas:
        marks = b"".join(survey.marks for survey in self._transcript.book.surveys)
        rows = size[1] if marks else 0
        first, last = (bisect_left(range(len(marks)), at, key=self._offset) for at in self._extent())
        spans: list[Span] = []
        self._notable = []
        for row in range(rows):
            start = row * len(marks) // rows
            end = max(start + 1, (row + 1) * len(marks) // rows)
            mark, index = next((mark, at) for mark in LOOKS if (at := marks.find(mark, start, end)) >= 0)
            repeated = row and start == (row - 1) * len(marks) // rows  # a short log has more rows than messages
            self._notable.append(self._offset(index))
            in_view = start <= last and min(first, len(marks) - 1) < end
            spans += [(PLAIN, "  "), (PLAIN, " ") if repeated else LOOKS[mark], (DIM, "▐\n" if in_view else "\n")]
        canvas = urwid.CompositeCanvas(text_widget(spans, wrap="clip").render(size[:1]))
        canvas.pad_trim_top_bottom(0, size[1] - canvas.rows())
        return canvas
