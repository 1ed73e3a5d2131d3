"""Finding a phrase. Two quick looks rule pages out: at their bytes, then at what their parser says of them.

Only clean, masked text can match.
"""

from typing import Any

from systemscape.model import Sink
from systemscape.transcript.book import Book, Walk
from systemscape.transcript.calls import encode
from systemscape.transcript.generic import GenericParser
from systemscape.transcript.listener import DeafLog, DeafSink, feed
from systemscape.transcript.messages import INTERRUPTED, Place
from systemscape.transcript.opening import Reel
from systemscape.transcript.phrases import Phrase
from systemscape.transcript.steps import Steps
from systemscape.transcript.tapes import PAGE_BYTES

_SMALL_BYTES, _LARGE_BYTES = 1 << 20, 32 << 20


class _Words(DeafLog, DeafSink):
    """Keeps whatever a parser says that a message might show."""

    def __init__(self) -> None:
        self.heard: list[Any] = []

    def session(self, id: str) -> Sink:
        return self

    def _hear(self, *facts: Any, **named: Any) -> None:
        """The first fact is a key or a time."""
        self.heard.append([fact for fact in (*facts[1:], *named.values()) if type(fact) is not float])

    prompt = reply = note = fail_turn = wait = call = result = _hear
    reasoning = compaction = script = replace = patch = _hear

    def end_turn(self, at: float, *, interrupted: bool = False, certain: bool = True) -> None:
        self.heard.append(INTERRUPTED * interrupted)

    def nested(self, key: str, call: Any) -> None:
        self.heard.append(tuple(call))

    def warn(self, message: str) -> None:
        self.heard.append(message)


def _spoken(reel: Reel, start: int) -> Steps[bytes]:
    """What the messages of a page are made from, as JSON. This is far quicker than making them."""
    words = _Words()
    parser = reel.start(words)
    for offset, line in (*reel.head[: bool(start)], *(yield from reel.tape.lines(start)).lines):
        feed(parser, line, offset)
    return encode(words.heard)


def _may_hold(book: Book, phrase: Phrase, offset: int) -> Steps[bool]:
    """Whether the lines from this one to the end of its page may hold the phrase. A larger log has quicker looks."""
    survey, start = book.within(offset)
    reel = survey.reel
    if book.size <= _SMALL_BYTES:
        return True
    if book.everything or reel.parser is GenericParser:
        return phrase.may_be_in((yield from reel.tape.page_bytes(start)))
    if book.size > _LARGE_BYTES:
        # The only names of fields that a message shows are those of a call's arguments.
        names = survey.argument_names if survey.reached > start + PAGE_BYTES else None
        in_names = names is None or phrase.may_name(names)
        if not phrase.may_be_in((yield from reel.tape.page_bytes(start)), in_names=in_names):
            return False
    return phrase.may_be_in((yield from _spoken(reel, start)))


def search(book: Book, phrase: Phrase, place: Place, *, backward: bool = False, until: Place | None = None) -> Walk:
    """The messages past a place that hold the phrase, as far as the page of `until`."""
    signs: dict[int, bool] = {}  # by the offset of a page's first line

    def has_sign(offset: int) -> Steps[bool]:
        if offset not in signs:
            signs[offset] = yield from _may_hold(book, phrase, offset)
        return signs[offset]

    for number in book.numbers(place, backward=backward):
        if until and (number < until.offset // PAGE_BYTES if backward else number > until.offset // PAGE_BYTES):
            return
        survey, start = book.within(number * PAGE_BYTES)
        tape, base, page = survey.reel.tape, survey.reel.base, start // PAGE_BYTES
        if (own := tape.first_line(page)) is not None:
            # A page's messages may end in the next page that has a line, so a sign there counts too.
            after = yield from tape.nearest(range(page + 1, tape.pages))
            if (
                page in survey.late
                or (yield from has_sign(base + own))
                or (after and (yield from has_sign(base + after)))
            ):
                for message in book.in_page(number, place, backward=backward):
                    for found in phrase.looks(message) if message else [False]:
                        yield message if found else None
                        if found:
                            break
        yield None
