"""The one gate for text from logs: strip what a terminal would act on or hide, mask credentials, and only then cut."""

import re
from dataclasses import dataclass

from systemscape.text.secrets import mask, suspect

EXCERPT_CHARS = 240
WINDOW_CHARS = 1024  # how much of a text an excerpt looks at
_END_CHARS = 140
_KEY_CHARS = 16 << 10  # longer than any private key
_SPACING_CHARS = 32  # how much white space a start can lose and still fill an excerpt
_LOOKAHEAD_CHARS = 32  # past the cut: enough to see the sign of a credential that begins before it

_ESCAPES = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]{0,64}+[ -/]{0,4}+[@-~]"  # control sequences
    r"|\x1b[\]PX^_][^\x07\x1b\n]{0,4096}+(?:\x07|\x1b\\)"  # strings: titles, links, the clipboard
    r"|\x1b[ -/]{0,4}+[0-~]"
)
_UUID = re.compile("[0-9a-f-]{0,36}").fullmatch  # most ids, and no credential that could be recognised
_BREAKS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_SURROGATES = re.compile("[\ud800-\udfff]")
# Controls but tab and newline; then directional marks, joiners, fillers, variation selectors and tags.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]"
)


def _strip(text: str) -> str:
    if _is_plain(text.replace("\n", "")):
        return text
    text = _HIDDEN.sub("", _BREAKS.sub("\n", _ESCAPES.sub("", text)))
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable()


@dataclass(frozen=True, slots=True)
class Gate:
    masking: bool = True

    def excerpt(self, text: str, limit: int = EXCERPT_CHARS) -> str:
        """The start of a text, as one line of at most `limit` characters."""
        # Most texts hold nothing to strip and no sign of a credential, and a look at their start settles it.
        reach = limit + _LOOKAHEAD_CHARS
        line = text[: reach + _SPACING_CHARS]
        if "  " in line or not line.isprintable():
            line = " ".join(line.split())
        if (
            (len(line) < reach < len(text) - _SPACING_CHARS)
            or not line.isprintable()
            or (not line.isascii() and _HIDDEN.search(line))
            or (self.masking and suspect(line))
        ):
            line = self._line(text, max(WINDOW_CHARS, reach))
        line = line.strip()
        return line if len(line) <= limit else line[: limit - 1] + "…"

    def ends(self, text: str) -> str:
        """An excerpt of both ends of a text. A failed command's output tends to end on the cause."""
        start = self.excerpt(text)
        if len(start) < EXCERPT_CHARS and not start.endswith("…"):
            return start
        tail = text[-WINDOW_CHARS:]
        if len(text) > WINDOW_CHARS:
            # Without its start, a line may be a credential that matches no pattern. So may the lines of a key.
            tail = "" if "PRIVATE KEY" in text[-_KEY_CHARS:] else tail.partition("\n")[2]
        end = self._line(tail, WINDOW_CHARS)[-_END_CHARS:]
        if len(end) < _END_CHARS:
            return start
        return f"{start[: EXCERPT_CHARS - _END_CHARS - 3].removesuffix('…')} … {end.partition(' ')[2] or end}"

    def _line(self, text: str, window: int) -> str:
        line = " ".join(_strip(text[:window]).split())
        if len(text) > window:
            # The window may have halved its last word, and half a credential matches no pattern.
            line = (line.rpartition(" ")[0] or line * (len(line) > window // 2)) + "…"
        return mask(line) if self.masking else line

    def name(self, text: str) -> str:
        """A path or an id: one line, with its spaces kept, and cut only past any real path's length."""
        if _UUID(text):
            return text
        text = text[: 4 * WINDOW_CHARS]
        return (mask(text) if self.masking else text) if _is_plain(text) else self.body(text).replace("\n", " ")

    def body(self, text: str) -> str:
        """A whole text with its line breaks, and with tabs as spaces."""
        text = _strip(text).expandtabs(4)
        return mask(text) if self.masking else text
