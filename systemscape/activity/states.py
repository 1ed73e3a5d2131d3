"""Deciding a session's state from its log, its process and its subagents. docs/states.md gives the rules in words."""

from collections.abc import Callable
from typing import NamedTuple

from systemscape.activity.evidence import Life
from systemscape.activity.turn import ASKING, STREAK_FAILURES, OpenCall, OpenWait, Outcome, Turn
from systemscape.model import Action, Event, Kind, State, Status, Wait

BELIEF_SECONDS = 4  # an end of turn that the log only implies is believed after this long
HINT_SECONDS = 2  # a call that may need approval is taken to be waiting after this long
LAUNCH_SECONDS = 6  # a command that is allowed to run has a process well within this
STALLED_SECONDS = 30  # an edit takes a moment, so one that is open this long is waiting for someone
QUIET_SECONDS = 120
BUSY_SECONDS = 600  # how long a harness's own "busy" explains a silent log
LINGER_SECONDS = 600  # how long `done` and `failed` outlive their process
SUBAGENT_LINGER_SECONDS = 60
SILENT_SECONDS = 3_600
ABANDONED_SECONDS = 86_400  # with no process to be found, even a question is given up at last
_LAG_SECONDS = 1  # a log is written a little later than the harness's word on its state

SLOW_COMMAND = "may need approval"  # a mere guess, which raises no alert
INTERRUPTED = "interrupted"


class Verdict(NamedTuple):
    state: State
    reason: str
    certain: bool
    since: float
    doing: str = ""
    doing_since: float | None = None


class Case(NamedTuple):
    """Everything that bears on a session's state."""

    turn: Turn
    latest: float  # its last sign of life
    life: Life = Life()
    runs: Callable[[Life, OpenCall], bool] = lambda life, call: False
    unattended: bool = False
    is_subagent: bool = False
    subagents: int = 0  # at work now
    subagent_call: OpenCall | None = None  # the oldest that is open in them


def judge(case: Case, now: float) -> Verdict:
    turn, life = case.turn, case.life
    presence = life.presence
    # Its word on itself counts unless the log has moved on without it.
    current = presence and (presence.status is Status.BUSY or presence.at >= turn.latest - _LAG_SECONDS or life.alive)
    status = presence.status if presence and current and not case.is_subagent else None
    gone = life.alive is False or (bool(turn.exited) and not life.alive)

    if gone:
        return _after_exit(case, now)
    verdict = _waiting(case, status, now) or _failing(case, status) or _working(case, status, now) or _at_rest(case)
    if life.alive and not (case.is_subagent and verdict.state in (State.DONE, State.FAILED, State.QUIET)):
        return verdict
    silence = now - max(case.latest, presence.at if presence and status else 0)
    limit = ABANDONED_SECONDS if verdict.state is State.NEEDS_YOU else SILENT_SECONDS
    if case.is_subagent and verdict.state in (State.DONE, State.FAILED):
        limit = SUBAGENT_LINGER_SECONDS if verdict.state is State.DONE else LINGER_SECONDS
        if silence > limit:
            return Verdict(State.ENDED, verdict.reason, verdict.certain, case.latest, verdict.doing)
    if silence > limit and not case.subagents:
        return Verdict(State.ENDED, "no sign of life", silence > ABANDONED_SECONDS, case.latest, _last_words(turn))
    return verdict._replace(certain=False) if silence > LINGER_SECONDS else verdict


def _after_exit(case: Case, now: float) -> Verdict:
    turn, life = case.turn, case.life
    certain = life.proved or bool(turn.exited)
    left = min(now, life.gone_at or turn.exited or case.latest)
    # A harness may log nothing of an interrupt that comes before the reply.
    if turn.outcome is None and (case.is_subagent or not _says_idle(case)):
        return Verdict(State.ENDED, "stopped in mid-turn", certain, left, _last_words(turn))
    verdict = _failing(case, None) or _at_rest(case)
    if case.is_subagent and verdict.state is State.DONE:
        linger, left = SUBAGENT_LINGER_SECONDS, case.latest
    else:
        linger = LINGER_SECONDS
    return verdict if now - left < linger else Verdict(State.ENDED, "exited", certain, left, verdict.doing)


def _waiting(case: Case, status: Status | None, now: float) -> Verdict | None:
    turn, life = case.turn, case.life
    waits = dict(turn.waits)
    for key, call in turn.calls.items():
        if call.event.action in ASKING and key not in waits:
            waits[key] = OpenWait(call.event.at, ASKING[call.event.action], call.event.text, True)
    stated = next((wait for wait in waits.values() if wait.certain), None)

    if life.presence and status is Status.WAITING:
        held = next(
            (call for call in turn.calls.values() if not call.running and call.event.action is not Action.SPAWN), None
        )
        held = held or case.subagent_call
        wait = life.presence.wait or Wait.DIALOG
        doing = _words(held.event) if held and wait is not Wait.DIALOG else ""
        if stated:
            wait, doing = stated.wait, stated.text or doing
        return Verdict(State.NEEDS_YOU, wait, life.proved, life.presence.at, doing)
    overruled = life.presence and status and (not stated or life.presence.at > stated.at + _LAG_SECONDS)
    if overruled or _reopened(case):
        return None
    if stated:
        call_of = next((turn.calls.get(key) for key, wait in waits.items() if wait is stated), None)
        doing = stated.text or (_words(call_of.event) if call_of else "")
        return Verdict(State.NEEDS_YOU, stated.wait, True, stated.at, doing)
    if case.unattended or (case.is_subagent and life.presence and life.presence.status):
        return None  # where a parent's harness says when it waits, the parent is the one that calls

    for key, call in turn.calls.items():
        event, waited = call.event, now - call.event.at
        if call.running:
            continue
        if key in waits:
            reason = waits[key].wait.value if waited >= HINT_SECONDS else ""
        elif waited < (STALLED_SECONDS if event.action is Action.EDIT else LAUNCH_SECONDS):
            continue
        elif event.action is Action.EDIT:
            reason = Wait.APPROVAL
        else:  # a command that has started no process, where we would see one
            reason = SLOW_COMMAND if event.action is Action.SHELL and life.pid and not life.shared else ""
        if reason and not (event.action is not Action.EDIT and case.runs(life, call)):
            return Verdict(State.NEEDS_YOU, reason, False, event.at, _words(event), event.at)
    return None


def _failing(case: Case, status: Status | None) -> Verdict | None:
    turn, presence = case.turn, case.life.presence
    error = turn.error.text if turn.error else ""
    if turn.outcome is Outcome.DIED:
        retrying = presence and status is Status.BUSY and presence.at > turn.latest
        return None if retrying else Verdict(State.FAILED, "the turn died", True, turn.latest, error)
    if turn.streak >= STREAK_FAILURES:
        doing = f"{turn.streak_of.decode()}: {error}"
        return Verdict(State.FAILED, f"failed {turn.streak} times", True, turn.streak_at, doing)
    return None


def _working(case: Case, status: Status | None, now: float) -> Verdict | None:
    turn, life = case.turn, case.life
    calls = list(turn.calls.values())
    call = next((call for call in reversed(calls) if call.event.action is Action.SHELL), calls[-1] if calls else None)
    silence = now - case.latest
    began = turn.began or case.latest

    def working(reason: str, certain: bool) -> Verdict:
        if call:
            return Verdict(State.WORKING, reason, certain, began, _words(call.event), call.event.at)
        return Verdict(State.WORKING, reason, certain, began, _last_words(turn))

    if case.subagents:
        return working("waiting for subagents", life.proved)
    if status and _says_idle(case):
        return None
    if life.presence and status is Status.BUSY:
        silence = now - max(case.latest, life.presence.at)
        if turn.outcome is not None and life.presence.at > turn.latest:
            began = life.presence.at
        if call and life.alive:
            return working("running", True)
        if silence < BUSY_SECONDS:
            return working("running" if call else "thinking", life.proved and silence < QUIET_SECONDS)
    elif turn.outcome is Outcome.SEEMS_FINISHED:
        return working("thinking", False) if silence < BELIEF_SECONDS else None
    elif turn.outcome is not None or _reopened(case):
        return None
    if silence < QUIET_SECONDS:
        # A process that is alive may still be showing an approval dialog over an open call.
        return working("running" if call else "thinking", life.proved and (not call or _sure(case, call)))
    if call and call.event.action is not Action.EDIT and case.runs(life, call):
        return working("running", life.proved and not life.shared)
    quiet = working("nothing written", life.proved)
    return quiet._replace(state=State.QUIET, since=case.latest)


def _sure(case: Case, call: OpenCall) -> bool:
    life = case.life
    if call.running or case.unattended or (case.is_subagent and life.presence and life.presence.status is Status.BUSY):
        return True
    return not life.shared and call.event.action is Action.SHELL and case.runs(life, call)


def _at_rest(case: Case) -> Verdict:
    turn, presence = case.turn, case.life.presence
    if turn.outcome is None or not turn.began:
        since = max(case.latest, presence.at if presence else case.life.launched)
        return Verdict(State.DONE, "idle", case.life.proved, since, _last_words(turn))
    reason = INTERRUPTED if turn.outcome is Outcome.INTERRUPTED else "finished"
    certain = turn.outcome is not Outcome.SEEMS_FINISHED or bool(presence and presence.status is Status.IDLE)
    return Verdict(State.DONE, reason, certain, min(turn.latest, case.latest), _last_words(turn))


def _says_idle(case: Case) -> bool:
    presence = case.life.presence
    return bool(presence and presence.status is Status.IDLE and presence.at >= case.turn.latest - _LAG_SECONDS)


def _reopened(case: Case) -> bool:
    """The process that has the session is younger than its last record, so whatever was open is not any more."""
    return case.life.launched > case.latest + _LAG_SECONDS


def _words(event: Event) -> str:
    return f"{event.tool}: {event.text}".removesuffix(": ") if event.kind is Kind.TOOL else event.text


def _last_words(turn: Turn) -> str:
    return _words(turn.said) if turn.said else ""
