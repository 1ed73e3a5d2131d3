"""Private mode: the same values with no prompt, command, title, path or name in them."""

import zlib
from dataclasses import replace
from functools import lru_cache

from systemscape.model import Coverage, Event, Origin, Session
from systemscape.text import plural

_COLOURS = "amber azure coral copper ebony fern flint hazel indigo ivory jade lilac maple onyx pearl slate".split()  # noqa: SIM905
_SITES = "bay brook cove dale field gate glen grove heath hill isle moor park point quay wharf".split()  # noqa: SIM905


def alias(name: str) -> str:
    """The same for the same name, in every run."""
    return f"{zlib.crc32(name.encode('utf-8', 'replace')):08x}"


@lru_cache(maxsize=1024)
def place_alias(district: str) -> str:
    number = int(alias(district), 16)
    return f"{_COLOURS[number & 15]}-{_SITES[number >> 4 & 15]}-{number >> 8 & 63}"


def veil_session(session: Session) -> Session:
    place = place_alias(session.district)
    return replace(
        session,
        agent=_harness(session.agent),
        title=f"session {alias(session.id)[:4]}",
        project=place,
        place=place,
        doing="",
        last_failure="",
        worktree="",
        branch="",
        model="",
        source="",
        clashes=tuple(clash._replace(path="") for clash in session.clashes),
    )


def veil_event(event: Event, district: str) -> Event:
    """A tool is named by what it does, as its own name can be a server's or a project's."""
    origin = _origin(event.origin.agent, event.origin.session, district, event.origin.host)
    tool = event.tool and str(event.action or "tool")
    return Event(
        event.key, event.at, origin, event.kind, b"", event.offset, event.line, tool, event.action, event.cause
    )


@lru_cache(maxsize=256)
def _origin(agent: str, session: str, district: str, host: str) -> Origin:
    return Origin(_harness(agent), session, place_alias(district), "", host)


def veil_coverage(coverage: Coverage) -> Coverage:
    notes = (f"{plural(len(coverage.notes), 'note')} hidden in private mode",) if coverage.notes else ()
    hosts = tuple(host._replace(status="connected" if host.up else "not connected") for host in coverage.hosts)
    return replace(coverage, notes=notes, roots=(), hosts=hosts)


def _harness(agent: str) -> str:
    return agent.partition(":")[0]
