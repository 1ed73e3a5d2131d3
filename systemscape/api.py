"""The Python API: open one log, or follow what the agents on this machine do."""

import os
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from systemscape.activity import Monitor
from systemscape.collect import Scope
from systemscape.model import Action, Cause, Event, Kind, Record, Session, State
from systemscape.text import Gate
from systemscape.transcript import Diagnostic, Form, Message, Part, Refused, Role, Transcript

__all__ = [
    "Action",
    "Cause",
    "Diagnostic",
    "Event",
    "Form",
    "Kind",
    "Message",
    "Part",
    "Record",
    "Refused",
    "Role",
    "Session",
    "State",
    "Transcript",
    "events",
    "open_log",
    "sessions",
]

StrPath = str | os.PathLike[str]
_SLICE_SECONDS = 0.05


def open_log(
    path: StrPath, format: str = "auto", *, session: str | None = None, show_secrets: bool = False
) -> Transcript:
    """One log, indexed to its end. `session` picks one from a database. Raises Refused."""
    transcript = Transcript(path, format, gate=Gate(masking=not show_secrets), session=session)
    transcript.drain()
    return transcript


def _monitor(home: StrPath | None, show_secrets: bool) -> Monitor:
    if home is not None and not os.path.isdir(home):
        raise NotADirectoryError(f"no such folder: {os.fspath(home)}")
    scope = Scope(home=Path.home(), environ=os.environ) if home is None else Scope(home=Path(home))
    return Monitor(scope, gate=Gate(masking=not show_secrets))


def sessions(home: StrPath | None = None, *, show_secrets: bool = False) -> list[Session]:
    """Every session as it stands, most urgent first. With `home`, only the usual places under it are searched."""
    with closing(_monitor(home, show_secrets)) as monitor:
        monitor.drain()
        return monitor.sessions()


def events(home: StrPath | None = None, *, follow: bool = False, show_secrets: bool = False) -> Iterator[Event]:
    """The events so far, oldest first; then, with `follow`, each new or revised one, for ever."""
    with closing(_monitor(home, show_secrets)) as monitor:
        monitor.drain()
        monitor.news()
        yield from reversed(monitor.events())
        while follow:
            time.sleep(monitor.rest)
            monitor.poll(time.monotonic() + _SLICE_SECONDS)
            yield from monitor.news()
