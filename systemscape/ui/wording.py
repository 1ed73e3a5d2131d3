"""How sessions and events are put in a few words, the same on every screen."""

import os
import time
from collections.abc import Sequence

from systemscape.model import Action, Band, Cause, Event, Kind, Session, State

VERB_CELLS = 6
_DAY_SECONDS = 86_400
_CAUSE_VERBS = {Cause.DENIED: "denied", Cause.INTERRUPTED: "halted"}
_KIND_VERBS = {Kind.RECEIPT: "commit", Kind.FAILURE: "failed"}
_TEXT_ROLES = {Band.FAILURE: State.FAILED.value, Band.PROMPT: "strong", Band.OTHER: "dim"}


def place(session: Session) -> str:
    return f"{session.place}/{session.worktree}" if session.worktree else session.place


def title(session: Session) -> str:
    return session.title or session.branch or "untitled"


def state_role(session: Session) -> str:
    return "dim" if session.seen or session.stale else session.state


def within(project: str, text: str) -> str:
    """With the project's own paths made relative."""
    return f" {text}".replace(f" {project}/", " ")[1:] if len(project) > 1 else text


def when(event: Event, now: float, *, brief: bool = False) -> str:
    """Its time of day, or its date if that alone would mislead: in eight cells, or in six if brief."""
    local = time.localtime(event.at)
    if now - event.at >= _DAY_SECONDS:
        return time.strftime("%e %b", local).ljust(6 if brief else 8)
    return f"{local.tm_hour:02}:{local.tm_min:02}" + (" " if brief else f":{local.tm_sec:02}")


def verb(event: Event) -> str:
    """What happened, in the same word whatever the harness calls its tool."""
    if event.cause in _CAUSE_VERBS:
        return _CAUSE_VERBS[event.cause]
    if event.kind is Kind.TOOL and event.action not in (None, Action.OTHER):
        return str(event.action)
    return _KIND_VERBS.get(event.kind, event.kind)


def event_text(event: Event) -> str:
    """A tool is named only where the verb does not say what it does."""
    text = event.text.removeprefix(f"{event.tool}: ") if event.kind is Kind.TOOL else event.text
    text = within(event.origin.project, text)
    return f"{event.tool} {text}" if event.tool and verb(event) == Kind.TOOL and text != event.tool else text


def text_role(band: Band) -> str | None:
    return _TEXT_ROLES.get(band)


def looked_in(roots: Sequence[str]) -> list[str]:
    """One path for each root, but for those that share the first root's home, which are listed after it once."""
    home = roots[0].partition(f"{os.sep}.")[0] + os.sep if roots else ""
    under = [root.removeprefix(home) for root in roots if root.startswith(home)]
    if len(under) < 2:
        return list(roots)
    return [f"{home}  {'  '.join(under)}", *(root for root in roots if not root.startswith(home))]
