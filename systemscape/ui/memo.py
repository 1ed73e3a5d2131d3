"""Carrying results over from one frame to the next."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Memo(Generic[T, R]):
    """Maps a function over items, but for those of the last call. It knows them by identity, as hashing costs more."""

    def __init__(self, function: Callable[[T], R]) -> None:
        self._function = function
        self._items: Sequence[T] = ()  # held, so that their ids are not reused
        self._results: dict[int, R] = {}

    def __call__(self, items: Sequence[T]) -> list[R]:
        known, ids = self._results, list(map(id, items))
        results = [known[key] if key in known else self._function(item) for key, item in zip(ids, items, strict=True)]
        self._items, self._results = items, dict(zip(ids, results, strict=True))
        return results
