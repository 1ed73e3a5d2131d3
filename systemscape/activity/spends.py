"""The tokens that one ledger has spent, with each request counted once however many files tell of it."""

from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from systemscape.activity.ledger import Ledger

Spend = tuple[int, int, int, int]  # input, output, cache read, cache write
_SPARE = 256  # requests that are kept by key, beyond one for each event
_SPARE_WHEN_FULL = 16  # once its events are being evicted: a database can hold a thousand such ledgers


class Spends:
    __slots__ = ("_folded", "_kept", "_ledger", "_owners")

    def __init__(self, ledger: "Ledger", owners: "dict[str, Spends]") -> None:
        self._ledger = ledger
        self._owners = owners  # shared by the harness's files
        self._kept: dict[str, Spend] = {}
        self._folded = (0, 0, 0, 0)  # the sum of those that are no longer kept

    @property
    def total(self) -> Spend:
        return _sum(self._folded, *self._kept.values())

    def add(self, key: str, spend: Spend) -> None:
        """Where two files disagree, the greater figure is the later one, as a running total only grows."""
        owner, kept, ledger = self._owners.setdefault(key, self), self._kept, self._ledger
        if owner is not self and key not in kept:
            if owner._ledger.journal.reader is not ledger.journal.reader:
                spend = max(spend, owner._kept[key], key=sum)
                owner._ledger.touch()
                if not ledger.is_older(owner._ledger):
                    owner._kept[key] = spend
                    return
                del owner._kept[key]
            self._owners[key] = self
        kept[key] = spend
        if len(kept) > len(ledger.events) + 2 * _SPARE:
            self.trim(_SPARE)

    def trim(self, spare: int = _SPARE_WHEN_FULL) -> None:
        self._fold(len(self._kept) - len(self._ledger.events) - spare)

    def close(self) -> None:
        self._fold(len(self._kept))

    def _fold(self, count: int) -> None:
        oldest = list(islice(self._kept, max(0, count)))
        self._folded = _sum(self._folded, *map(self._kept.pop, oldest))
        for key in oldest:
            if self._owners.get(key) is self:
                del self._owners[key]


def _sum(*spends: Spend) -> Spend:
    input, output, cache_read, cache_write = map(sum, zip(*spends, strict=True))
    return input, output, cache_read, cache_write
