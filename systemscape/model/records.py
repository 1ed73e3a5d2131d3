"""One native record, exactly as its harness wrote it, and how its bytes become a value."""

from dataclasses import dataclass
from typing import Any

import orjson

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Record:
    """Nothing in a record has been through the text gate."""

    source: str
    line: int | None  # counted from 1; None where it is not known
    offset: int  # in decompressed bytes; a row number in a database
    raw: bytes
    type: str = ""
    ids: tuple[str, ...] = ()


def decode(raw: bytes) -> Any:
    """Parse JSON, or raise ValueError."""
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        # orjson refuses a BOM, and the lone surrogates that JavaScript writes when it cuts an emoji.
        # A crash can leave NUL bytes in front of the next record.
        import json

        try:
            return json.loads(raw.lstrip(b"\0").decode("utf-8-sig", "replace"))
        except RecursionError:
            raise ValueError("nested too deeply") from None
