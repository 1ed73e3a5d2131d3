"""The bounded store behind every ledger: who owns each key, and which events have to go."""

import os
from collections import defaultdict, deque
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from systemscape.model import Event
from systemscape.text import Gate

if TYPE_CHECKING:
    from systemscape.activity.ledger import Ledger
    from systemscape.activity.spends import Spends

EVENT_LIMIT = 50_000
NAME_CHARS = 120
_EVICTED_TOGETHER = 250
_REMEMBERED_TEXTS = 1_024
_RETIRED_LIMIT = 4_096
_ANNOTATION_LIMIT = 8_192


class Annotation(NamedTuple):
    """What other files say about a session."""

    title: str = ""
    project: str = ""
    parent: str = ""


class Store:
    def __init__(self, gate: Gate, now: float, capacity: int = EVENT_LIMIT) -> None:
        self.gate = gate
        # Agents name the same commands and files again and again, so the events share one gated copy.
        self.excerpt = lru_cache(_REMEMBERED_TEXTS)(lambda text: gate.excerpt(text).encode())
        self.names: dict[str, str] = {}
        self.path = lru_cache(_REMEMBERED_TEXTS)(
            lambda base, path: gate.name(os.path.normpath(os.path.join(base, path)))
        )
        self.now = now
        self.capacity = capacity
        self.size = 0
        self.evicted = self.revisions = 0
        self.ledgers: set[Ledger] = set()
        self.touched: set[Ledger] = set()  # changed since the sessions were last built
        self.news: deque[Event] | None = None  # None until someone wants it
        self.annotations: dict[str, Annotation] = {}
        self.annotated: set[str] = set()  # since the sessions were last built
        # By harness and then by key: who holds each event or spend that is still retained.
        self.owners: dict[str, dict[str, Ledger]] = defaultdict(dict)
        self.spenders: dict[str, dict[str, Spends]] = defaultdict(dict)
        self._retired: dict[str, float] = {}  # a session no longer followed, and the time of its last event

    def name(self, raw: str) -> str:
        """Of a tool or a type: gated once, and shared by every event that uses it."""
        name = self.names.get(raw)
        if name is None:
            name = self.gate.excerpt(raw, NAME_CHARS)
            if len(self.names) < _REMEMBERED_TEXTS and len(raw) <= NAME_CHARS:
                self.names[raw] = name
        return name

    def annotate(self, session: str, new: Annotation) -> None:
        if old := self.annotations.pop(session, None):
            new = Annotation(*(now or before for now, before in zip(new, old, strict=True)))
        self.annotations[session] = new
        self.annotated.add(session)
        if len(self.annotations) > _ANNOTATION_LIMIT:
            oldest = next(iter(self.annotations))
            del self.annotations[oldest]
            self.annotated.discard(oldest)

    def make_room(self) -> None:
        """The oldest events of the largest ledger go first, so that a noisy session cannot evict the others."""
        wanted = self.size - self.capacity + min(_EVICTED_TOGETHER, self.capacity // 100)
        for ledger in sorted(self.ledgers, key=lambda ledger: len(ledger.events), reverse=True):
            count = min(wanted, (len(ledger.events) + 1) // 2)
            ledger.evict(count)
            self.evicted += count
            wanted -= count
            if wanted <= 0:
                break

    def retire(self, session: str, latest: float) -> None:
        self._retired[session] = max(latest, self._retired.pop(session, 0))
        if len(self._retired) > _RETIRED_LIMIT:
            del self._retired[next(iter(self._retired))]

    def announced_until(self, session: str) -> float:
        """If a session comes back, its events up to this time are no news."""
        return self._retired.get(session, 0)
