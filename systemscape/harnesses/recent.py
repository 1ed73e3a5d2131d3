"""What a parser remembers between records, kept small however long the file."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Recent(dict[K, V]):
    """A dict that forgets its oldest entries. Write to it with `put`."""

    __slots__ = ("_limit",)

    def __init__(self, limit: int = 256) -> None:
        self._limit = limit

    def put(self, key: K, value: V) -> None:
        self[key] = value
        if len(self) > self._limit:
            del self[next(iter(self))]
