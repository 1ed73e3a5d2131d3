"""Checking what the monitor announces and counts against what the simulator wrote."""

from collections import Counter
from collections.abc import Iterator
from struct import Struct

from systemscape.activity import Monitor
from systemscape.demo.simulator import Tally
from systemscape.model import Kind

# The hash of a key, and of what it last said. As objects they would outweigh the store whose memory is being watched.
_ENTRY = Struct("qq")


class Audit:
    def __init__(self, monitor: Monitor, written: Tally, memory_seconds: float) -> None:
        """A session silent for `memory_seconds` is forgotten: its events would then count as too many."""
        self.announced: Counter[Kind] = Counter()
        self._monitor = monitor
        self._written = written
        self._memory_seconds = memory_seconds
        self._versions: dict[str, bytearray] = {}  # by session: an entry for each event
        self._heard: dict[str, float] = {}
        self._repeats: list[str] = []
        self._excused: Counter[str] = Counter()  # differences that have been reported
        monitor.news()

    def listen(self) -> None:
        for event in self._monitor.news():
            origin = event.origin
            versions = self._versions.setdefault(origin.session, bytearray())
            entry = _ENTRY.pack(hash(event.key), hash((event.excerpt, event.cause, event.paths, event.tool)))
            if (place := versions.rfind(entry[: _ENTRY.size // 2])) < 0:
                self.announced[event.kind] += 1
                place = len(versions)
            elif versions.startswith(entry, place):
                self._repeats.append(f"{origin.agent} {event.kind} {event.key}")
            versions[place : place + _ENTRY.size] = entry
            self._heard[origin.session] = self._monitor.clock()

    def differences(self) -> dict[str, int]:
        """Announced less written. The simulator does not count plain events, such as a subagent's task."""
        heard, written = self.announced, self._written
        found = {
            "prompts": heard[Kind.PROMPT] - written.prompts,
            "replies": heard[Kind.REPLY] - written.replies,
            "calls": heard[Kind.TOOL] - written.calls,
            "failures": heard[Kind.FAILURE] - written.failures,
            "commits": heard[Kind.RECEIPT] - written.commits,
        }
        return {name: number - self._excused[name] for name, number in found.items() if number != self._excused[name]}

    def faults(self) -> Iterator[str]:
        """Those since the last call."""
        if differences := self.differences():
            self._excused.update(differences)
            yield f"announced less written: {differences}"
        if self._repeats:
            yield f"{len(self._repeats)} announced twice, such as {self._repeats[0]}"
            self._repeats.clear()
        sessions = {session.id: session for session in self._monitor.sessions()}
        for id, session in sessions.items():
            announced = len(self._versions.get(id, ())) // _ENTRY.size
            if session.counts.events != announced and not session.partial:
                yield f"{session.agent} session {id} counts {session.counts.events} events, and announced {announced}"
        forgotten = self._monitor.clock() - self._memory_seconds
        for id in [id for id, at in self._heard.items() if at < forgotten and id not in sessions]:
            del self._heard[id], self._versions[id]
