"""Deciding when to call the user: once for each change, never for old history, and not too often."""

from collections.abc import Sequence
from typing import NamedTuple

from systemscape.activity.states import INTERRUPTED, SLOW_COMMAND, STALLED_SECONDS
from systemscape.model import Session, State

LONG_TURN_SECONDS = 60
SPACING_SECONDS = 3  # changes that come faster are gathered into one alert
_ACTIVE = (State.NEEDS_YOU, State.WORKING, State.QUIET)


class Alert(NamedTuple):
    state: State
    session: str
    text: str  # made of fixed words and counts only


class _Known(NamedTuple):
    state: State | None  # None for a state that is too much of a guess to count
    active_since: float


class Lookout:
    def __init__(self, now: float) -> None:
        self._began = now
        self._known: dict[str, _Known] = {}
        self._due: dict[str, Session] = {}
        self._last_alert = -float("inf")

    def observe(self, sessions: Sequence[Session]) -> None:
        """They come by urgency, so the ended, which never alert, are last."""
        known = {}
        for session in sessions:
            if session.state is State.ENDED:
                break
            before = self._known.get(session.id)
            if before and before.state is session.state and session.reason != SLOW_COMMAND:
                known[session.id] = before
                continue
            if session.stale and before:
                known[session.id] = before
                continue
            state = None if session.reason == SLOW_COMMAND else session.state
            carried_on = before and (before.state is None or before.state in _ACTIVE)
            known[session.id] = _Known(state, before.active_since if before and carried_on else session.since)
            if before is None or before.state is not state:
                self._due.pop(session.id, None)
                if state and self._deserves(session, before):
                    self._due[session.id] = session
        self._known = known
        self._due = {id: session for id, session in self._due.items() if id in known}

    def take(self, now: float) -> list[Alert]:
        if not self._due or 0 <= now - self._last_alert < SPACING_SECONDS:
            return []
        due, self._due, self._last_alert = sorted(self._due.values(), key=lambda session: session.urgency), {}, now
        first = due[0]
        words = "is done" if first.state is State.DONE else "failed" if first.state is State.FAILED else "needs you"
        harness = first.agent.partition(":")[0] + (f" on {first.host}" if first.host else "")
        text = f"{harness} {'' if first.certain else 'probably '}{words}"
        return [Alert(first.state, first.id, text + (f" (and {len(due) - 1} more)" if due[1:] else ""))]

    def _deserves(self, session: Session, before: _Known | None) -> bool:
        # A wait can be recognised some time after it began, so a session already known is given that much grace.
        if session.since < self._began - (2 * STALLED_SECONDS if before else 0):
            return False
        if session.state is State.NEEDS_YOU:
            return True
        if session.parent:  # its parent deals with it
            return False
        if session.state is State.DONE and before and (before.state is None or before.state in _ACTIVE):
            return session.reason != INTERRUPTED and session.since - before.active_since > LONG_TURN_SECONDS
        return session.state is State.FAILED
