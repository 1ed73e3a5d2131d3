"""A search that runs in slices, wraps round the ends of the log, and steps through the matches within a message."""

import time

from systemscape.transcript import END, START, Phrase, Place
from systemscape.transcript.book import Walk
from systemscape.transcript.search import search
from systemscape.ui.reader.pane import Pane


class Finder:
    def __init__(self, pane: Pane, text: str) -> None:
        self.phrase = Phrase(text)
        self.outcome = ""
        self._pane = pane
        self._work: Walk | None = None
        self._backward = False
        self._shown: tuple[Place, int] | None = None  # the message and the line of the last match

    @property
    def busy(self) -> bool:
        return self._work is not None

    def find(self, *, backward: bool) -> None:
        current, self.outcome = self._pane.current, ""
        if current is None:
            self.outcome = "no match"
            return
        if self._shown and self._shown[0] == current.place:
            if (line := self._pane.show_match(current, self._shown[1], backward=backward)) is not None:
                self._shown = current.place, line
                return
            start = current.place
        else:
            start = Place(current.place.offset, current.place.ordinal + (1 if backward else -1))
        self._backward, self._work = backward, self._search(start, backward)

    def stop(self) -> None:
        self._work, self.outcome = None, ""

    def _search(self, start: Place, backward: bool) -> Walk:
        book = self._pane.transcript.book
        yield from search(book, self.phrase, start, backward=backward)
        self.outcome = "from the end" if backward else "from the start"
        yield from search(book, self.phrase, END if backward else START, backward=backward, until=start)
        self.outcome = "no match"

    def poll(self, deadline: float) -> bool:
        """Search on. True once it has ended, with or without a match."""
        if self._work is None:
            return False
        for message in self._work:
            if message:
                self._pane.sync()
                self._shown = message.place, self._pane.show_match(message, None, backward=self._backward) or 0
                break
            if time.monotonic() >= deadline:
                return False
        self._work = None
        return True
