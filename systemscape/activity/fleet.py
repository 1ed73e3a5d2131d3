"""The remote machines: a link and a mirror for each, read in turn."""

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
_TICK_SECONDS = 0.1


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
        self._pairs = [(link, Mirror(host, capacity // len(links))) for host, link in links.items()]
        self._program = program
        self._clock = clock
        self._due: deque[tuple[Link, Mirror]] = deque()
        self._next_tick = 0.0
        self._told: object = None

    @property
    def rest(self) -> float:
        return 0 if self._due else max(0, self._next_tick - time.monotonic())

    def poll(self, deadline: float) -> bool:
        """A piece from each host in turn. True if anything has changed."""
        now, changed = self._clock(), False
        ticked = time.monotonic() >= self._next_tick
        if ticked:
            self._next_tick = time.monotonic() + _TICK_SECONDS
            self._due.extend(pair for pair in self._pairs if pair not in self._due)
        elif not self._due:
            return False
        while self._due:
            link, mirror = pair = self._due.popleft()
            waited = link.backlog
            for line in link.read():
                mirror.take(line, now, prompt=not waited and not link.backlog)
            if not link.open and mirror.heard:
                mirror.disconnect()
            if link.backlog:
                self._due.append(pair)
            changed |= mirror.build(now)
            if time.monotonic() >= deadline:
                break
        if changed:
            threads = (thread for _, mirror in self._pairs for thread in mirror.threads.values())
            self.sessions = [thread.session for thread in threads if thread.session]
        told, self._told = (
            self._told,
            [(mirror.heard, mirror.coverage, mirror.malformed, link.trouble) for link, mirror in self._pairs],
        )
        return changed or told != self._told

    def drain(self) -> bool:
        """Wait until each host has sent what exists, has failed, or has had its time."""
        end = time.monotonic() + DRAIN_SECONDS
        while time.monotonic() < end and not all(mirror.synced or link.trouble for link, mirror in self._pairs):
            time.sleep(self.rest)
            self.poll(end)
        return True

    def events(self, session: str | None, start: float, end: float, limit: int | None) -> list[Event]:
        if session is None:
            threads = [thread for _, mirror in self._pairs for thread in mirror.threads.values()]
        else:
            threads = [mirror.threads[session] for _, mirror in self._pairs if session in mirror.threads]
        return newest_first([(thread.latest, thread.events) for thread in threads], start, end, limit)

    def news(self) -> list[Event]:
        fresh: list[Event] = []
        for _, mirror in self._pairs:
            fresh += mirror.news or ()
            mirror.news = deque(maxlen=EVENT_LIMIT)
        return fresh

    def extend(self, local: Coverage) -> Coverage:
        """This machine's coverage, with the hosts' added."""
        hosts = tuple(_host(link, mirror) for link, mirror in self._pairs)
        parts = [local, *(mirror.coverage for _, mirror in self._pairs)]
        notes = [f"{host.name}: {host.status}" for host in hosts if not host.up]
        for link, mirror in self._pairs:
            if unusable := mirror.malformed + link.buffer.skipped:
                notes.append(f"{mirror.host}: {plural(unusable, 'line')} from it made no sense")
            if mirror.cut:
                notes.append(f"{mirror.host}: only its latest events are held here")
        return replace(
            local,
            files=sum(part.files for part in parts),
            pending_files=sum(part.pending_files for part in parts),
            omitted_files=sum(part.omitted_files for part in parts),
            malformed_lines=sum(part.malformed_lines for part in parts)
            + sum(mirror.malformed for _, mirror in self._pairs),
            skipped_lines=sum(part.skipped_lines for part in parts)
            + sum(link.buffer.skipped for link, _ in self._pairs),
            errors=sum(part.errors for part in parts)
            + sum(not mirror.heard and bool(link.trouble) for link, mirror in self._pairs),
            limited=any(part.limited for part in parts) or any(mirror.cut for _, mirror in self._pairs),
            notes=(*notes, *(note for part in parts for note in part.notes)),
            hosts=hosts,
        )

    def reread(self, event: Event) -> Reread:
        """A remote path is never opened here."""
        origin = event.origin
        there = f"{self._program} view -- {shlex.quote(origin.source)}"
        command = shlex.join(["ssh", "-t", origin.host, there])
        return Reread(
            f"{event.text}\n\n{command}",
            event.line,
            f"The record is on {origin.host}. This is its excerpt, and the command that reads it there.",
        )

    def close(self) -> None:
        for link, _ in self._pairs:
            link.close()


def over_ssh(hosts: Sequence[str], program: str, environ: Mapping[str, str], *, private: bool = False) -> Fleet:
    command = f"{program} --json --follow{' --private' * private}"
    return Fleet({host: Link(ssh_command(host, command), environ) for host in hosts}, program)


def _host(link: Link, mirror: Mirror) -> Host:
    return Host(
        mirror.host, mirror.heard, "connected" if mirror.heard else Gate().excerpt(link.trouble) or "connecting"
    )
