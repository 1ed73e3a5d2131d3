"""A phrase to look for: in clean text, and more loosely in the bytes of JSON."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from systemscape.transcript.messages import Message, Slip

_WORDS = re.compile(r"[A-Za-z0-9_]+|[^\x00-\x7f]")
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

    def is_in_slip(self, slip: Slip) -> bool:
        return self.may_be_in(slip.raw.encode(errors="replace")) and bool(self.pattern.search(slip.text))

    def looks(self, message: Message) -> Iterator[bool]:
        """Whether each piece of a message holds the phrase. A long text is gated only where it may."""
        yield bool(self.pattern.search(message.label))
        for part in filter(None, (message.summary, *message.parts)):
            if part.is_long:
                yield from (self.is_in_slip(slip._replace(end=slip.end + len(self.text))) for slip in part.slips())
            else:
                yield bool(self.pattern.search(part.text))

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
