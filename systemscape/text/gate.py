"""The one gate for text from logs: strip what a terminal would act on or hide, mask credentials, and only then cut."""

import re
from dataclasses import dataclass

from systemscape.text.secrets import mask, suspect

EXCERPT_CHARS = 240
WINDOW_CHARS = 1024  # how much of a text an excerpt looks at
_LOOKAHEAD_CHARS = 32  # past the cut: enough to see the sign of a credential that begins before it

_ESCAPES = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]{0,64}+[ -/]{0,4}+[@-~]"  # control sequences
    r"|\x1b[\]PX^_][^\x07\x1b\n]{0,4096}+(?:\x07|\x1b\\)"  # strings: titles, links, the clipboard
    r"|\x1b[ -/]{0,4}+[0-~]"
)
_BREAKS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
_SURROGATES = re.compile("[\ud800-\udfff]")
# Controls but tab and newline; then directional marks, joiners, fillers, variation selectors and tags.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff]"
)


def _strip(text: str) -> str:
    text = _HIDDEN.sub("", _BREAKS.sub("\n", _ESCAPES.sub("", text)))
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable()


@dataclass(frozen=True, slots=True)
class Gate:
    masking: bool = True

    def excerpt(self, text: str, limit: int = EXCERPT_CHARS) -> str:
        """The start of a text, as one line of at most `limit` characters."""
        # Most texts are plain and hold no sign of a credential, and a look at their start settles it.
        reach = limit + _LOOKAHEAD_CHARS
        start = text[:reach].replace("\n", " ")
        if _is_plain(start) and "  " not in start and not (self.masking and suspect(start)):
            start = start.strip()
            return start if len(start) <= limit else start[: limit - 1] + "…"

        window = max(WINDOW_CHARS, reach)
        line = " ".join(text[:window].split())
        if not _is_plain(line) and (not line.isprintable() or _HIDDEN.search(line)):
            line = " ".join(_strip(text[:window]).split())
        if len(text) > window and " " in line:
            # The window may have halved its last word, and half a credential matches no pattern.
            line = line.rpartition(" ")[0] + "…"
        if self.masking and suspect(line[:reach]):
            line = mask(line)
        return line if len(line) <= limit else line[: limit - 1] + "…"

    def name(self, text: str) -> str:
        """A path or an id: one line, with its spaces kept, and cut only past any real path's length."""
        text = text[: 4 * WINDOW_CHARS]
        return (mask(text) if self.masking else text) if _is_plain(text) else self.body(text).replace("\n", " ")

    def body(self, text: str) -> str:
        """A whole text with its line breaks, and with tabs as spaces."""
        text = _strip(text).expandtabs(4)
        return mask(text) if self.masking else text
