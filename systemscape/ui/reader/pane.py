"""The scrolling messages: a list box over lines that are made as they come into view, with a pinned header."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import urwid

from systemscape.transcript import END, START, Message, Phrase, Picture, Place, Transcript
from systemscape.ui.reader.blocks import Block, Fold, lay_out, usual_fold
from systemscape.ui.reader.pictures import Gallery, Shown
from systemscape.ui.reader.rows import Row, Span, text_widget
from systemscape.ui.reader.styles import DIM, PLAIN, accent

GUTTER = 2  # columns, for the bar beside the current message
_KEPT_BLOCKS = 100
_KEPT_ROWS = 400  # of each block


class Position(NamedTuple):
    place: Place
    line: int = 0


class _Bookmark(NamedTuple):
    """Where the user last moved to."""

    first: Message  # in view
    line: int
    row: int  # of that line
    current: Message | None


class _Walker(urwid.ListWalker[Position, Row]):
    def __init__(self, pane: "Pane") -> None:
        self._pane = pane
        self.focus: Position | None = None

    def _item(self, position: Position | None) -> tuple[Any, Any]:
        return (None, None) if position is None else (self._pane.row(position), position)

    def get_focus(self) -> tuple[Any, Any]:
        return self._item(self.focus)

    def set_focus(self, position: Position | None) -> None:
        self.focus = position
        self._modified()

    def get_next(self, position: Position) -> tuple[Any, Any]:
        if position.line + 1 < len(self._pane.block(position.place).lines):
            return self._item(Position(position.place, position.line + 1))
        block = self._pane.beside(position.place, backward=False)
        return self._item(Position(block.message.place) if block else None)

    def get_prev(self, position: Position) -> tuple[Any, Any]:
        if position.line:
            return self._item(Position(position.place, position.line - 1))
        block = self._pane.beside(position.place, backward=True)
        return self._item(Position(block.message.place, len(block.lines) - 1) if block else None)


class Pane(urwid.Widget):
    _sizing = frozenset({urwid.BOX})
    no_cache = ("render",)

    def __init__(self, transcript: Transcript, gallery: Gallery) -> None:
        super().__init__()
        self.transcript = transcript
        self.current: Message | None = None
        self.following = True  # the end of the log is in view, and stays there
        self.phrase: Phrase | None = None  # to highlight
        self._gallery = gallery
        self._size = (80, 24)  # of the list box
        self._fold_all: Fold | None = None
        self._folds: dict[Place, Fold] = {}
        self._blocks: dict[Place, Block] = {}
        self._walker = _Walker(self)
        self._list = urwid.ListBox(self._walker)
        self._screen: list[tuple[Position, int]] = []  # for each row in view, its line and which row of the line it is
        self._version = -1
        self._bookmark: _Bookmark | None = None  # it outlasts a layout that has no such place, as a private one
        self._retry: Callable[[], None] | None = None  # a move to a message that is still being reached
        self._agent = transcript.facts.agent
        self._crossings: dict[int, int] = {}

    # Lines.

    def _picture(self, picture: Picture, room: int) -> Shown:
        return self._gallery.lay_out(picture, self.transcript.picture_folders, room)

    def _block_of(self, message: Message) -> Block:
        if message.place not in self._blocks:
            fold = self._folds.get(message.place) or self._fold_all or usual_fold(message)
            others = 0 if message.place.ordinal else self._crossings.get(message.place.offset, 0)
            self._blocks[message.place] = lay_out(message, fold, self._size[0], self._agent, others, self._picture)
        return self._blocks[message.place]

    def block(self, place: Place) -> Block:
        return self._blocks[place]

    def beside(self, place: Place, *, backward: bool) -> Block | None:
        known = self._blocks[place].neighbours if place in self._blocks else {}
        if not (message := known.get(backward) or self.transcript.book.beside(place, backward=backward)):
            return None
        known[backward] = message
        return self._block_of(message)

    def row(self, position: Position) -> Row:
        block = self._blocks[position.place]
        if position.line not in block.rows:
            if len(block.rows) >= _KEPT_ROWS:
                block.rows.clear()
            block.rows[position.line] = Row(block.lines[position.line], self.phrase.pattern if self.phrase else None)
        return block.rows[position.line]

    # Scrolling.

    def _put(self, position: Position, row: int) -> None:
        """Scroll so that the line starts on that row, as nearly as the ends allow."""
        lowest = 1 - self.row(position).rows(self._size[:1])
        self._retry = self._bookmark = None
        self._walker.set_focus(position)
        self._list.change_focus(self._size, position, max(lowest, min(row, self._size[1] - 1)))
        middle, top, bottom = self._list.calculate_visible(self._size)
        assert middle and top and bottom
        lines = [*((at, rows) for _, at, rows in reversed(top.fill)), (middle.focus_pos, middle.focus_rows)]
        lines += [(at, rows) for _, at, rows in bottom.fill]
        self._screen = [(at, part) for at, rows in lines for part in range(rows)][top.trim :][: self._size[1]]
        at_end = not bottom.trim and self._walker.get_next(lines[-1][0])[0] is None
        self.following = at_end and (self.following or not self.transcript.book.errand)
        places = [at.place for at, _ in self._screen if at.line + 1 < len(self._blocks[at.place].lines) or not at.line]
        if places and not (self.current and self.current.place in places):
            above = self.current and self.current.place < places[0]
            self.current = self._blocks[places[0 if above else -1]].message
        if len(self._blocks) > _KEPT_BLOCKS + len(self._screen):
            self._blocks = {at.place: self._blocks[at.place] for at, _ in lines}

    def scroll(self, rows: int) -> None:
        """By less than a screenful."""
        if self._screen:
            at = min(max(rows, 0), len(self._screen) - 1)
            position, part = self._screen[at]
            self._put(position, at - rows - part)

    def page(self, pages: int) -> None:
        self.scroll(pages * max(1, self._size[1] - 2))

    def to_start(self) -> None:
        if block := self.beside(START, backward=False):
            self.following = False
            self.select(block.message, 0)
        elif self.transcript.book.errand:
            self._retry = self.to_start

    def to_end(self) -> None:
        block = self.beside(END, backward=True)
        self.current, self.following = block.message if block else None, True
        if block:
            self._put(Position(block.message.place, len(block.lines) - 1), self._size[1] - 1)
        else:
            self._screen = []
            self._walker.set_focus(None)

    def select(self, message: Message, row: int | None = None) -> None:
        """Make it the current message, with its header on that row, or else scrolling no further than it takes."""
        block, height = self._block_of(message), self._size[1]
        self.current = message
        if row is None:
            lines = range(min(height, len(block.lines)))
            lowest = max(
                0, height - sum(self.row(Position(message.place, line)).rows(self._size[:1]) for line in lines)
            )
            row = self._row_of(Position(message.place))
            if row is None:
                row = 0 if self._screen and message.place <= self._screen[0][0].place else lowest
            row = min(row, lowest)
        self._put(Position(message.place), row)

    def point(self, message: Message) -> None:
        """Make a message that is in view the current one."""
        self.current, self._bookmark = message, None

    def centre(self, message: Message) -> None:
        self.select(message, self._size[1] // 4)

    def step(self, *, backward: bool) -> None:
        if self.current and (block := self.beside(self.current.place, backward=backward)):
            self.select(block.message)
        elif self.transcript.book.errand:
            self._retry = partial(self.step, backward=backward)
        elif backward:
            self.to_start()
        else:
            self.to_end()

    def _row_of(self, position: Position) -> int | None:
        return self._screen.index((position, 0)) if (position, 0) in self._screen else None

    def message_on(self, row: int) -> tuple[Message, bool] | None:
        """The message on a row, and whether that row shows its header."""
        if not 0 <= row < len(self._screen):
            return None
        position = self._screen[row][0]
        return self._blocks[position.place].message, not (row and position.line)

    @property
    def extent(self) -> tuple[int, int]:
        """The offsets of the first message in view, and of the last or the end of the log."""
        if not self._screen:
            return 0, 0
        return self._screen[0][0].place.offset, (END if self.following else self._screen[-1][0].place).offset

    # Folding and finding.

    def toggle(self) -> None:
        if message := self.current:
            row = self._row_of(Position(message.place)) or 0
            self._folds[message.place] = Fold.OPEN if self._block_of(message).hides else Fold.SHUT
            del self._blocks[message.place]
            self.select(message, row)

    def fold_all(self, fold: Fold) -> None:
        """Asked for twice, it puts the usual folds back."""
        row = self.current and self._row_of(Position(self.current.place))
        self._fold_all = None if fold is self._fold_all and not self._folds else fold
        self._folds, self._blocks = {}, {}
        if self.current:
            self.select(self.current, row or 0)

    def highlight(self, phrase: Phrase | None) -> None:
        self.phrase = phrase
        for block in self._blocks.values():
            block.rows.clear()
        self._walker.set_focus(self._walker.focus)

    def show_match(self, message: Message, after: int | None, *, backward: bool) -> int | None:
        """Unfold a message and scroll to its next line that matches. With no line to start after, always succeed."""
        assert self.phrase
        if self._folds.get(message.place) is not Fold.OPEN:
            self._folds[message.place] = Fold.OPEN
            self._blocks.pop(message.place, None)
        lines = self._block_of(message).lines
        numbers = range(len(lines))[:after][::-1] if backward else range(0 if after is None else after + 1, len(lines))
        number = next((number for number in numbers if lines[number].holds(self.phrase)), None)
        if number is None and after is not None:
            return None
        before = self.phrase.pattern.split(lines[number or 0].text, 1)[0]
        depth = max(before.count("\n"), len(before) * 9 // 8 // self._size[0])  # about the row that it is on
        self.current = message
        self._put(Position(message.place, number or 0), self._size[1] // 3 - depth)
        return number or 0

    def _again(self, message: Message) -> Message | None:
        """The message as it is now, or as it was while that is slow to reach."""
        book = self.transcript.book
        return book.near(message.place) or (message if book.errand and not book.private else None)

    def sync(self, size: tuple[int, int] | None = None) -> None:
        """Lay everything out afresh if the log or the size has changed, keeping the reader's place."""
        size = (max(1, size[0] - GUTTER), size[1]) if size else self._size
        if (size, self.transcript.version) == (self._size, self._version):
            return
        mark = self._bookmark
        if self._screen and not (mark or self.following):
            top, row = self._screen[0]
            mark = _Bookmark(self._blocks[top.place].message, top.line, row, self.current)
        self._size, self._version, self._blocks = size, self.transcript.version, {}
        self._crossings = self.transcript.crossings()
        current = mark.current if mark else self.current
        last, retry = self._screen and self._screen[-1][0].place, self._retry
        self.current = current and self._again(current)
        if mark and (message := self._again(mark.first)):
            block = self._block_of(message)
            same = message.place == mark.first.place and mark.line < len(block.lines)
            self._put(Position(message.place, mark.line * same), -mark.row * same)
            self._bookmark = None if self.following and not self.transcript.private else mark
        else:
            kept = self.current if current and current.place != last else None
            self.to_end()
            if kept and any(at.place == kept.place for at, _ in self._screen):
                self.current = kept
        if retry:
            retry()

    def render(self, size: Any, focus: bool = False) -> urwid.Canvas:
        self.sync(size)
        blocks = [(self._blocks[at.place], at.line) for at, _ in self._screen]
        self._gallery.show(shown for block, line in blocks for lines, shown in block.images if line in lines)
        if not blocks:
            words = "Reading…" if self.transcript.book.errand else "No messages. Press a to show every record."
            hint = text_widget([(DIM, words)], align="center")
            return urwid.CompositeCanvas(urwid.Filler(hint).render(size))
        body = urwid.CompositeCanvas(self._list.render(self._size))
        top = self._screen[0][0]
        blank = Position(top.place, len(blocks[0][0].lines) - 1), 0  # a header is not pinned over nothing
        if 0 < top.line < len(blocks[0][0].lines) - 1 and self._screen[1:2] != [blank] and size[1] > 2:
            pinned = urwid.CompositeCanvas(self.row(Position(top.place)).render(self._size[:1]))
            body.overlay(pinned, 0, 0)
        bar: list[Span] = []
        for block, line in blocks:
            chosen = self.current and block.message.place == self.current.place
            lit = chosen and (line + 1 < len(block.lines) or not line)
            bar.append((accent(block.message), "▌\n") if lit else (PLAIN, "\n"))
        gutter = urwid.CompositeCanvas(text_widget(bar, wrap="clip").render((GUTTER,)))
        gutter.pad_trim_top_bottom(0, size[1] - gutter.rows())
        canvas = urwid.CanvasJoin([(gutter, None, False, GUTTER), (body, None, False, self._size[0])])
        canvas.pad_trim_left_right(0, size[0] - canvas.cols())
        return canvas
