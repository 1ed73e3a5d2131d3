"""All that one reading of one file has said: its ledgers, its word on live processes, and what it could not use."""

from collections import Counter
from typing import TYPE_CHECKING

from systemscape.activity.ledger import Ledger
from systemscape.activity.store import NAME_CHARS, Annotation, Store
from systemscape.activity.turn import Turn
from systemscape.model import Presence
from systemscape.model.events import differs

if TYPE_CHECKING:
    from systemscape.activity.source import Source

SESSION_LIMIT = 1_024  # in one file; the least recently mentioned go
_NAME_LIMIT = 256


class Journal:
    """The Log that a parser writes to while following live."""

    detail = None

    def __init__(self, store: Store, reader: "Source", harness: str, agent: str, path: str, found_at: float) -> None:
        self.reader = reader  # the same for every reading of the file
        self.harness = harness
        self.agent = agent
        self.source = store.gate.name(path)
        self.found_at = found_at  # the file's mtime when it was first seen
        self.modified = found_at
        self.shown = False  # it is the reading on screen, and not one still being built behind it
        self.offset = 0  # of the record being fed
        self.line: int | None = None
        self.ledgers: dict[str, Ledger] = {}
        self.presences: dict[str, Presence] = {}
        self.unknown_types: Counter[str] = Counter()
        self.omissions: dict[str, None] = {}
        self.malformed = 0
        self.first_malformed = ""
        self.bad_times = 0
        self._store = store

    def session(self, id: str) -> Ledger:
        ledger = self.ledgers.pop(id, None) or Ledger(self._store.gate.name(id), self, self._store)
        self.ledgers[id] = ledger
        if len(self.ledgers) > SESSION_LIMIT:
            self.drop(next(iter(self.ledgers)))
            self.omitted(f"only its latest {SESSION_LIMIT:,} sessions are kept")
        return ledger

    def drop(self, id: str) -> None:
        if ledger := self.ledgers.pop(id, None):
            ledger.close()

    def annotate(self, id: str, *, title: str = "", project: str = "", parent: str = "") -> None:
        gate = self._store.gate
        self._store.annotate(
            gate.name(id), Annotation(gate.excerpt(title, NAME_CHARS), gate.name(project), gate.name(parent))
        )

    def presence(self, id: str, presence: Presence | None) -> None:
        gate = self._store.gate
        if presence is None:
            self.presences.pop(gate.name(id), None)
        elif type(presence.pid) in (int, type(None)) and type(presence.namespace) is type(presence.start_ticks) is str:
            self.presences[gate.name(id)] = presence._replace(
                at=min(float(presence.at or self.modified), self._store.now),
                launched=float(presence.launched),
                project=gate.name(presence.project),
            )
        else:
            raise TypeError("not a process")

    def omitted(self, message: str) -> None:
        if len(self.omissions) < _NAME_LIMIT:
            self.omissions[self._store.gate.excerpt(message)] = None

    def unknown(self, type: str) -> None:
        name = self._store.name(str(type))
        self.unknown_types[name if name in self.unknown_types or len(self.unknown_types) < _NAME_LIMIT else "…"] += 1

    def reject(self, why: str) -> None:
        """The record being fed is not JSON, or is of the wrong shape."""
        self.malformed += 1
        self.first_malformed = (
            self.first_malformed or f"{f'line {self.line}' if self.line else f'offset {self.offset}'}: {why}"
        )

    def mind_gap(self) -> None:
        """Records were passed over, so whatever was open before them has probably closed."""
        for ledger in self.ledgers.values():
            ledger.turn = Turn()

    def move(self, path: str) -> None:
        self.source = self._store.gate.name(path)
        for ledger in self.ledgers.values():
            for origin in ledger.origins.values():
                origin.source, ledger.dirty = self.source, True

    def succeed(self, old: "Journal") -> None:
        """Take the place of an earlier reading. Only what that one never held is news."""
        self.shown = True
        if (news := self._store.news) is not None:
            for id, ledger in self.ledgers.items():
                before = old.ledgers.get(id)
                known = before.events if before else {}
                announced = self._store.announced_until(ledger.id)
                floor = max(before.cut_until if before else 0, announced)
                last = next(reversed(known), None)
                for key, event in ledger.events.items():
                    if (event.at > announced and differs(known[key], event)) if key in known else event.at > floor:
                        news.append(event)
                    if key == last and event.at >= announced:
                        floor = 0  # what follows is new whatever its time: the clock may have been set back
        old.close()

    def close(self) -> None:
        for ledger in self.ledgers.values():
            ledger.close()
