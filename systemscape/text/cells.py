"""Measuring and cutting clean text in terminal cells."""

import re
import unicodedata

_ASCII_FORMS = str.maketrans("…·×✗✓●↳—–‘’“”│─", "~.xx+*>--''\"\"|-")
_NARROW = re.compile("[ -~\xa0-\xac\xae-\u02ff\u2010-\u2027\u2190-\u21ff\u2500-\u259f●✗✓]*")


def is_narrow(text: str) -> bool:
    """Whether each character is one cell wide and joins with nothing, so that the text needs no measuring."""
    return _NARROW.fullmatch(text) is not None


def width(text: str) -> int:
    if text.isascii() or is_narrow(text):
        return len(text)
    import wcwidth  # slow to import, and most output never needs it

    return wcwidth.width(text, control_codes="ignore")


def cut(text: str, cells: int, ellipsis: str = "…") -> str:
    """At most `cells` wide, with the ellipsis where something was dropped. A wide character is never halved."""
    if width(text) <= cells:
        return text
    room = cells - width(ellipsis)
    if room < 0:
        return ""
    if text.isascii() or is_narrow(text):
        return text[:room] + ellipsis
    import wcwidth

    kept = []
    for grapheme in wcwidth.iter_graphemes(text):
        room -= width(grapheme)
        if room < 0:
            break
        kept.append(grapheme)
    return "".join(kept) + ellipsis


def fit(text: str, cells: int, *, right: bool = False) -> str:
    """Exactly `cells` wide: cut, or padded with spaces."""
    text = cut(text, cells)
    padding = " " * (cells - width(text))
    return padding + text if right else text + padding


def to_ascii(text: str) -> str:
    """The nearest ASCII of the same width, so that columns still line up."""
    if text.isascii():
        return text
    import wcwidth

    forms = []
    for grapheme in wcwidth.iter_graphemes(text.translate(_ASCII_FORMS)):
        base = unicodedata.normalize("NFKD", grapheme)[0]
        forms.append(grapheme if grapheme.isascii() else (base if base.isascii() else "?") * width(grapheme))
    return "".join(forms)
