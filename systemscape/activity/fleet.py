"""The remote machines: a link and a mirror for each, read in turn."""

import re
import shlex
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from systemscape.activity.mirror import Mirror
from systemscape.activity.reread import Reread
from systemscape.activity.timeline import newest_first
from systemscape.collect.link import Link, ssh_command
from systemscape.model import Coverage, Event, Host, Session
from systemscape.text import Gate, plural

EVENT_LIMIT = 50_000  # shared evenly between the hosts
DRAIN_SECONDS = 20  # how long a one-shot command waits for a host
_ROUND_SECONDS = 0.2  # between two looks at the links, and between two lists of sessions
_DRAIN_ROUND_SECONDS = 0.01
_NOTE_LIMIT = 40
_CONNECTED = "connected"


class Remote:
    def __init__(self, link: Link, mirror: Mirror) -> None:
        self.link = link
        self.mirror = mirror
        self.coverage = Coverage()
        self.overdue = False  # a one-shot command stopped waiting before it had finished or failed
        self._basis: object = None
        self.settle(0)

    def read(self, now: float) -> bool:
        """True if there may be more."""
        lines = self.link.read()
        for line in lines or ():
            self.mirror.take(line, now)
        if self.mirror.heard and not self.link.open:
            self.mirror.disconnect(now)
        return lines is not None

    def settle(self, now: float) -> bool:
        """True if its sessions or its coverage have changed."""
        link, mirror = self.link, self.mirror
        self.overdue &= not mirror.synced and not link.trouble
        basis = self._status(), mirror.coverage, mirror.malformed, mirror.cut, link.skipped
        changed, self._basis = basis != self._basis, basis
        if changed:
            self.coverage = self._cover()
        return mirror.settle(now) or changed

    def _status(self) -> str:
        mirror = self.mirror
        if self.overdue:
            return "slow: it did not send everything in time"
        if not mirror.heard:
            return self.link.trouble or "connecting"
        if mirror.slow:
            return "slow: its lines arrive late"
        return _CONNECTED if mirror.synced else "still sending its history"

    def _cover(self) -> Coverage:
        link, mirror, own = self.link, self.mirror, self.mirror.coverage
        status = Gate().excerpt(self._status())
        notes = {
            status: status != _CONNECTED,
            f"{plural(mirror.malformed, 'line')} from it made no sense": mirror.malformed,
            f"{plural(link.skipped, 'line')} from it skipped as too long": link.skipped,
            "only its latest events and sessions are held here": mirror.cut,
        }
        return replace(
            own,
            malformed_lines=own.malformed_lines + mirror.malformed,
            skipped_lines=own.skipped_lines + link.skipped,
            errors=own.errors + bool(link.trouble and not mirror.heard),
            limited=own.limited or mirror.cut or bool(link.skipped) or self.overdue,
            pending_files=own.pending_files if mirror.synced else own.files * mirror.heard,
            notes=(*filter(notes.get, notes), *own.notes),
            hosts=(Host(mirror.host, mirror.heard, status, bool(link.trouble and not mirror.heard)),),
        )


class Fleet:
    def __init__(
        self,
        links: Mapping[str, Link],
        program: str = "systemscape",
        clock: Callable[[], float] = time.time,
        capacity: int = EVENT_LIMIT,
    ) -> None:
        """`program` is how systemscape is started on those hosts, for the command that the overlay suggests."""
        self.sessions: list[Session] = []
        self._remotes = [Remote(link, Mirror(host, capacity // len(links))) for host, link in links.items()]
        self._mirrors = [remote.mirror for remote in self._remotes]
        self._program = re.sub(r"(systemscape)\s+--.*", r"\1", program)  # flags such as --root are not for view
        self._clock = clock
        self._due: deque[Remote] = deque()
        self._next_round = 0.0

    @property
    def rest(self) -> float:
        return 0 if self._due else max(0, self._next_round - time.monotonic())

    def poll(self, deadline: float) -> bool:
        """A few lines from each host in turn. True if anything has changed."""
        overdue = False
        if time.monotonic() >= self._next_round:
            overdue = bool(self._due)  # a backlog that outlasts a round must not hold the sessions back
            self._begin_round()
        elif not self._due:
            return False
        self._read(deadline)
        return (overdue or not self._due) and self._settle()

    def drain(self, seconds: float = DRAIN_SECONDS) -> bool:
        """Wait until each host has sent what exists, has failed, or has had its time. True if anything has changed."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._begin_round()
            self._read(min(end, self._next_round))
            if all(remote.mirror.synced or remote.link.trouble for remote in self._remotes):
                break
            time.sleep(0 if self._due else _DRAIN_ROUND_SECONDS)
        for remote in self._remotes:
            remote.overdue = True
        return self._settle()

    def events(self, session: str | None, start: float, end: float, limit: int | None) -> list[Event]:
        if session is None:
            replicas = [replica for mirror in self._mirrors for replica in mirror.replicas.values()]
        else:
            replicas = [mirror.replicas[session] for mirror in self._mirrors if session in mirror.replicas]
        return newest_first([(replica.latest, replica.events) for replica in replicas], start, end, limit)

    def news(self) -> list[Event]:
        fresh: list[Event] = []
        for mirror in self._mirrors:
            fresh += mirror.news or ()
            mirror.news = deque(maxlen=EVENT_LIMIT)
        return fresh

    def extend(self, local: Coverage) -> Coverage:
        """This machine's coverage, with the hosts' added."""
        parts = [*(remote.coverage for remote in self._remotes), local]
        noted: dict[str, list[str]] = {}  # many hosts tend to say the same
        for remote in self._remotes:
            for note in remote.coverage.notes:
                noted.setdefault(note, []).append(remote.mirror.host)
        notes = [f"{_listed(hosts)}: {note}" for note, hosts in noted.items()]
        if len(notes) > _NOTE_LIMIT:
            notes[_NOTE_LIMIT:] = [f"and {len(notes) - _NOTE_LIMIT:,} more: see `systemscape sources` on each host"]
        return Coverage(
            files=sum(part.files for part in parts),
            pending_files=sum(part.pending_files for part in parts),
            omitted_files=sum(part.omitted_files for part in parts),
            malformed_lines=sum(part.malformed_lines for part in parts),
            skipped_lines=sum(part.skipped_lines for part in parts),
            errors=sum(part.errors for part in parts),
            limited=any(part.limited for part in parts),
            notes=(*notes, *local.notes),
            roots=local.roots,
            hosts=tuple(host for part in parts for host in part.hosts),
        )

    def reread(self, event: Event) -> Reread:
        """A remote path is never opened here."""
        origin = event.origin
        command = shlex.join(["ssh", "-t", origin.host, f"{self._program} view -- {shlex.quote(origin.source)}"])
        note = f"The record is on {origin.host}. This is its excerpt, and the command that reads it there."
        return Reread(f"{event.text}\n\n{command}", event.line, note)

    def close(self) -> None:
        for remote in self._remotes:
            remote.link.close()

    def _begin_round(self) -> None:
        self._next_round = time.monotonic() + _ROUND_SECONDS
        waiting = set(self._due)
        self._due.extend(remote for remote in self._remotes if remote not in waiting)

    def _read(self, deadline: float) -> None:
        while self._due:
            remote = self._due.popleft()
            if remote.read(self._clock()):
                self._due.append(remote)
            if time.monotonic() >= deadline:
                break

    def _settle(self) -> bool:
        now = self._clock()
        if not sum(remote.settle(now) for remote in self._remotes):
            return False
        replicas = (replica for mirror in self._mirrors for replica in mirror.replicas.values())
        self.sessions = [replica.session for replica in replicas if replica.session]
        return True


def _listed(hosts: Sequence[str]) -> str:
    return ", ".join(hosts) if len(hosts) <= 3 else f"{hosts[0]} and {len(hosts) - 1} more"


def over_ssh(hosts: Sequence[str], program: str, environ: Mapping[str, str], *, private: bool = False) -> Fleet:
    command = f"{program} --json --follow{' --private' * private}"
    return Fleet({host: Link(ssh_command(host, command), environ) for host in hosts}, program)
