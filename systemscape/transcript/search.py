"""Finding a phrase. Two quick looks rule pages out: at their bytes, then at what their parser says of them.

Only clean, masked text can match.
"""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from systemscape.model import Sink
from systemscape.transcript.calls import encode
from systemscape.transcript.generic import GenericParser
from systemscape.transcript.listener import DeafLog, DeafSink, feed
from systemscape.transcript.messages import INTERRUPTED, Message
from systemscape.transcript.opening import Reel
from systemscape.transcript.survey import Survey
from systemscape.transcript.tapes import PAGE_BYTES

_WORDS = re.compile(r"[A-Za-z0-9_]+|[^\x00-\x7f]")
_SMALL_BYTES, _LARGE_BYTES = 1 << 20, 32 << 20
_MOST_WORDS = 12
_GAP_BYTES = 32  # between two words, for each character there: JSON escapes, twice over, and colour codes


def _spellings(word: str) -> set[bytes]:
    """How JSON may hold a word, in bytes whose ASCII is in lower case."""
    if word.isascii():
        return {word.lower().encode()}
    spellings = set()
    for form in (word, word.lower(), word.upper()):
        units = form.encode("utf-16-be").hex(" ", 2).split()
        spellings.add(form.encode().lower())
        spellings |= {"".join(f"{slash}u{unit}" for unit in units).encode() for slash in ("\\", "\\\\")}
    return spellings


class Phrase:
    """Literal text, in any case."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.pattern = re.compile(re.escape(text), re.IGNORECASE)
        words = list(_WORDS.finditer(text))[:_MOST_WORDS]
        self._words = [_spellings(word[0]) for word in sorted(words, key=lambda word: -len(word[0]))]
        # Words of a longer phrase may come from a name, as "exit code 1" does.
        self._name = text.lower() if re.fullmatch(r"\w+", text, re.ASCII) else ""
        self._as_value = re.compile(self._name.encode() + rb'(?!\w{0,64}+":)')
        self._pairs = [
            re.compile(
                b"(?:%s).{0,%d}?(?:%s)"
                % (
                    b"|".join(map(re.escape, _spellings(first[0]))),
                    _GAP_BYTES * max(1, second.start() - first.end()),
                    b"|".join(map(re.escape, _spellings(second[0]))),
                )
            )
            for first, second in pairwise(words)
        ]

    def is_in(self, message: Message) -> bool:
        return bool(self.pattern.search(message.label) or self.pattern.search(message.text))

    def may_name(self, names: Iterable[str]) -> bool:
        return any(self._name in str(name).lower() for name in names)

    def may_be_in(self, raw: bytes, *, in_names: bool = True) -> bool:
        """False if no record in these bytes holds the phrase; without `in_names`, other than in a field's name."""
        raw = raw.lower()
        return (
            all(any(spelling in raw for spelling in word) for word in self._words)
            and (in_names or self._as_value.search(raw) is not None)
            and all(pair.search(raw) for pair in self._pairs)
        )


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


def _spoken(reel: Reel, start: int) -> bytes:
    """What the messages of a page are made from, as JSON. This is far quicker than making them."""
    words = _Words()
    parser = reel.start(words)
    for offset, line in (*reel.head[: bool(start)], *reel.tape.lines(start).lines):
        feed(parser, line, offset)
    return encode(words.heard)


def may_hold(phrase: Phrase, survey: Survey, page: int, log_bytes: int, *, whole_records: bool) -> bool | None:
    """Whether the lines that start in a page may hold the phrase; None if no line starts there.

    The larger the log, the more is ruled out by its bytes.
    """
    reel = survey.reel
    if (start := reel.tape.first_line(page)) is None:
        return None
    if log_bytes <= _SMALL_BYTES:
        return True
    if whole_records or reel.parser is GenericParser:
        return phrase.may_be_in(reel.tape.page_bytes(start))
    if log_bytes > _LARGE_BYTES:
        # The only names of fields that a message shows are those of a call's arguments.
        names = survey.argument_names if survey.reached > start + PAGE_BYTES else None
        if not phrase.may_be_in(reel.tape.page_bytes(start), in_names=names is None or phrase.may_name(names)):
            return False
    return phrase.may_be_in(_spoken(reel, start))
