"""A log's messages by place. They are read a page at a time, and only the last few pages are kept."""

from bisect import bisect_left, bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from itertools import filterfalse, islice

from systemscape.model import Record
from systemscape.text import Gate
from systemscape.transcript.messages import HIDDEN_ROLES, Message, Place
from systemscape.transcript.opening import Reel
from systemscape.transcript.pages import Page, read_page
from systemscape.transcript.steps import Steps, complete
from systemscape.transcript.survey import Survey
from systemscape.transcript.tapes import PAGE_BYTES

_CACHED_BYTES = 3 << 20
_LEAST_CACHED_PAGES = 3
_PATIENCE_STEPS = 4  # with no message, before a look round is left to the background
_NEAR_MESSAGES = 64  # how far before a record its message may begin

Walk = Iterator[Message | None]  # None marks a step that found nothing, at which it can be paused


class Book:
    """The files of a log lie end to end, and pages are numbered through them all."""

    def __init__(self, reels: list[Reel], gate: Gate, *, private: bool, everything: bool) -> None:
        self.surveys = [Survey(reel) for reel in reels]
        self.everything = everything  # also show injected text, malformed lines and records that begin no message
        self.errand: Walk | None = None  # a look round that was too slow for a frame, for the owner to finish
        self._reels, self._gate, self.private = reels, gate, private
        self._pages: OrderedDict[int, Page] = OrderedDict()

    @property
    def size(self) -> int:
        return self._reels[-1].base + self._reels[-1].tape.size

    def within(self, offset: int) -> tuple[Survey, int]:
        """The survey of the file that holds an offset, and the offset in that file."""
        survey = self.surveys[max(0, bisect_right(self._reels, offset, key=lambda reel: reel.base) - 1)]
        return survey, offset - survey.reel.base

    def forget(self, old_size: int = 0) -> None:
        """Drop the pages that may show what was the end of the log: the last two that hold a record, or else all."""
        held = [number for number in sorted(self._pages) if self._pages[number].weight and old_size]
        first = min([*held[-2:], old_size // PAGE_BYTES])
        self._pages = OrderedDict((number, page) for number, page in self._pages.items() if number < first)
        self.errand = None

    def _page(self, number: int) -> Steps[Page]:
        if number not in self._pages:
            survey, start = self.within(number * PAGE_BYTES)
            local = start // PAGE_BYTES
            page = yield from read_page(survey.reel, local, survey.late.get(local, ()), self._gate, self.private)
            self._pages[number] = page
            if number + 2 < self.size // PAGE_BYTES and all(one.role in HIDDEN_ROLES for one in page.messages):
                survey.silent.add(local)
                if not page.messages:
                    survey.empty.add(local)
            weights = [kept.weight for kept in self._pages.values() if kept.weight]
            while len(weights) > _LEAST_CACHED_PAGES and sum(weights) > _CACHED_BYTES:
                if self._pages.popitem(last=False)[1].weight:
                    del weights[0]
        self._pages.move_to_end(number)
        return self._pages[number]

    def _shows(self, message: Message, page: Page) -> bool:
        if message.role in HIDDEN_ROLES and not self.everything:
            return False
        survey, offset = self.within(message.place.offset)
        if message.place in page.orphans and offset in survey.reunited:
            return False
        retracted = page.keys.get(message.place) in survey.retracted and not self.everything
        return not retracted and survey.tree.shows(offset)

    def numbers(self, place: Place, *, backward: bool) -> Iterator[int]:
        """The pages from that of a place on, but for those that are known to show nothing."""
        here = max(0, min(place.offset, self.size)) // PAGE_BYTES
        for survey in reversed(self.surveys) if backward else self.surveys:
            base, pages = survey.reel.base // PAGE_BYTES, range(survey.reel.tape.pages)
            pages = pages[: max(0, here - base + 1)][::-1] if backward else pages[max(0, here - base) :]
            for page in filterfalse((survey.empty if self.everything else survey.silent).__contains__, pages):
                if survey.tree.shows_any(page * PAGE_BYTES, (page + 1) * PAGE_BYTES):
                    yield base + page

    def in_page(self, number: int, place: Place, *, backward: bool) -> Walk:
        page = yield from self._page(number)
        split = (bisect_left if backward else bisect_right)(page.messages, place, key=lambda message: message.place)
        for index in range(split - 1, -1, -1) if backward else range(split, len(page.messages)):
            if self._shows(page.messages[index], page):
                yield page.messages[index]

    def walk(self, place: Place, *, backward: bool = False) -> Walk:
        """The messages after a place, or those before it, nearest first."""
        for number in self.numbers(place, backward=backward):
            known = number in self._pages
            yield from self.in_page(number, place, backward=backward)
            if not known:
                yield None

    def _nearby(self, place: Place, *, backward: bool) -> Iterator[Message]:
        """A walk that ends where the next message is slow to reach, and leaves the way there as the errand."""
        walk, patience = self.walk(place, backward=backward), 0 if self.errand else _PATIENCE_STEPS
        for message in walk:
            if message:
                yield message
            elif (patience := patience - 1) < 0:
                self.errand = self.errand or walk
                return

    def beside(self, place: Place, *, backward: bool) -> Message | None:
        """The next message, or the one before. While there is an errand, None may only mean not yet."""
        return next(self._nearby(place, backward=backward), None)

    def near(self, place: Place) -> Message | None:
        """The message at a place, or the one that its record went into, or else the nearest; None as for `beside`."""
        survey, offset = self.within(place.offset)
        if offset in survey.reunited:
            place = Place(survey.reel.base + survey.reunited[offset])
        here = self.beside(Place(place.offset, place.ordinal - 1), backward=False)
        if here and here.place.offset == place.offset:
            return here
        before = list(islice(self._nearby(place, backward=True), _NEAR_MESSAGES))
        nearest = here or (None if self.errand else next(iter(before), None))
        return next((one for one in before if place.offset in one.offsets), nearest)

    def record(self, offset: int) -> Record:
        survey, local = self.within(offset)
        tape = survey.reel.tape
        type, ids = complete(self._page(offset // PAGE_BYTES)).identities.get(offset, ("", ()))
        return Record(tape.path, survey.line(local), tape.native(local), complete(tape.line(local))[0], type, ids)
