"""Small readings of a record's fields."""

from typing import Any

import orjson

from systemscape.model.records import decode

_LONGEST_ERROR = 16_384  # characters; a longer one is not searched for JSON


def milli_seconds(stamp: Any) -> float:
    """Epoch milliseconds as seconds; 0 if they are missing."""
    return stamp / 1000 if type(stamp) is int or type(stamp) is float else 0


def string(value: Any) -> str:
    return value if type(value) is str else ""


def between(text: str, opening: str, closing: str) -> str:
    """What follows the first `opening`, up to `closing` or the end."""
    return text.partition(opening)[2].partition(closing)[0]


def inside(text: str, tag: str) -> str:
    return between(text, f"<{tag}>", f"</{tag}>").strip()


def decoded(text: str) -> Any:
    """The JSON within a string, or ValueError."""
    try:
        return orjson.loads(text)
    except ValueError:
        return decode(text.encode("utf-8", "replace"))


def exited(code: object, output: str) -> str:
    """A failed command's text, with the status first, where no excerpt cuts it off."""
    return f"Exit code {code}\n{output.strip()}".rstrip() if code else output


def error_message(error: Any) -> str:
    """The sentence in an error, which providers wrap in objects, and in JSON within text."""
    if type(error) is dict:
        found = (error.get(name) for name in ("message", "error", "detail", "data", "name", "type", "code"))
        return next(filter(None, map(error_message, found)), "")
    text = string(error)
    start, end = text.find("{"), text.rfind("}") + 1
    if not 0 <= start < end <= _LONGEST_ERROR:
        return text
    try:
        message = error_message(decoded(text[start:end]))
    except ValueError:
        return text
    return text[:start] + message + text[end:] if message else text
