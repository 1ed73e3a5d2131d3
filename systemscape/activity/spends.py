"""The tokens that one ledger has spent, with each request counted once however many files tell of it."""

from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from systemscape.activity.ledger import Ledger

Spend = tuple[int, int, int, int]  # input, output, cache read, cache write
_SPARE = 256  # requests that are kept by key, beyond one for each event
_SPARE_WHEN_FULL = 16  # once its events are being evicted: a database can hold a thousand such ledgers


class Spends:
    __slots__ = ("_cache_read", "_cache_write", "_input", "_kept", "_ledger", "_output", "_owners")

    def __init__(self, ledger: "Ledger", owners: "dict[str, Spends]") -> None:
        self._ledger = ledger
        self._owners = owners  # shared by the harness's files
        self._kept: dict[str, Spend] = {}
        self._input = self._output = self._cache_read = self._cache_write = 0  # with those no longer kept

    @property
    def total(self) -> Spend:
        return self._input, self._output, self._cache_read, self._cache_write

    def add(self, key: str, spend: Spend) -> None:
        """Where two files disagree, the greater figure is the later one, as a running total only grows."""
        owner, kept, ledger = self._owners.setdefault(key, self), self._kept, self._ledger
        if key in kept:
            self._deduct(kept[key])
        elif owner is not self:
            if owner._ledger.journal.reader is not ledger.journal.reader:
                spend = max(spend, owner._kept[key], key=sum)
                owner._ledger.touch()
                if not ledger.is_older(owner._ledger):
                    owner.add(key, spend)
                    return
                owner._deduct(owner._kept.pop(key))
            self._owners[key] = self
        input, output, cache_read, cache_write = kept[key] = spend
        self._input += input
        self._output += output
        self._cache_read += cache_read
        self._cache_write += cache_write
        if len(kept) > len(ledger.events) + 2 * _SPARE:
            self.trim(_SPARE)

    def trim(self, spare: int = _SPARE_WHEN_FULL) -> None:
        self._forget(len(self._kept) - len(self._ledger.events) - spare)

    def close(self) -> None:
        self._forget(len(self._kept))

    def _deduct(self, spend: Spend) -> None:
        input, output, cache_read, cache_write = spend
        self._input -= input
        self._output -= output
        self._cache_read -= cache_read
        self._cache_write -= cache_write

    def _forget(self, count: int) -> None:
        for key in list(islice(self._kept, max(0, count))):
            del self._kept[key]
            if self._owners.get(key) is self:
                del self._owners[key]
