"""What a log alone says about a session's present moment."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from systemscape.model import Action, Cause, Event, Wait

STREAK_FAILURES = 3
ASKING = {Action.ASK: Wait.QUESTION, Action.PLAN: Wait.PLAN}
_STEERING_SECONDS = 120  # a prompt after a longer silence starts a turn of its own
_OPEN_LIMIT = 256  # calls or waits; a log that never closes them must not grow without end
_SHELL, _ERROR = Action.SHELL, Cause.ERROR  # an enum's attributes are slow to look up


class Outcome(Enum):
    FINISHED = auto()
    SEEMS_FINISHED = auto()
    INTERRUPTED = auto()
    DIED = auto()


_GOING_ON = (None, Outcome.SEEMS_FINISHED)


@dataclass(slots=True)
class OpenCall:
    event: Event
    paths: Sequence[str] = ()  # as the log gave them
    commits: bool = False  # its command mentions a commit
    running: bool = False


class OpenWait(NamedTuple):
    at: float
    wait: Wait
    text: str
    certain: bool


class Turn:
    __slots__ = (
        "began",
        "calls",
        "error",
        "exited",
        "latest",
        "outcome",
        "said",
        "streak",
        "streak_at",
        "streak_of",
        "waits",
    )

    def __init__(self) -> None:
        self.began = 0.0  # 0 until a first turn opens
        self.latest = 0.0  # the last sign of work, which is the end of a turn that is over
        self.outcome: Outcome | None = Outcome.FINISHED  # None while the turn is open
        self.exited = 0.0
        self.calls: dict[str, OpenCall] = {}
        self.waits: dict[str, OpenWait] = {}
        self.said: Event | None = None  # the latest prompt, reply or call
        self.error: Event | None = None  # the latest failure that was not the user's doing
        self.streak = 0  # how many times running the last command has failed
        self.streak_of = b""
        self.streak_at = 0.0

    @property
    def plain(self) -> bool:
        """Whether it may still be going on, with nothing in it that calls for the user."""
        if self.waits or self.exited or self.streak >= STREAK_FAILURES or self.outcome not in _GOING_ON:
            return False
        return ASKING.keys().isdisjoint([call.event.action for call in self.calls.values()])

    def work(self, at: float) -> None:
        if 0 < self.exited < at:  # it quit, perhaps in mid-turn, and was resumed
            self.end(self.exited, Outcome.INTERRUPTED)
        if self.outcome is not None:
            if self.outcome is not Outcome.SEEMS_FINISHED or not self.began:
                self.began = at
            self.outcome, self.exited = None, 0
        if at > self.latest:
            self.latest = at

    def prompt(self, event: Event) -> None:
        """It may steer an open turn. But what it finds waiting for the user was left behind by a killed process."""
        if self.calls:
            self.calls = {
                key: call for key, call in self.calls.items() if call.running and call.event.action not in ASKING
            }
        if self.outcome is not None or (not self.calls and event.at - self.latest > _STEERING_SECONDS):
            self.outcome = Outcome.FINISHED
        self.waits.clear()
        self.streak = 0
        self.said = event
        self.work(event.at)

    def call(self, call: OpenCall) -> None:
        event = self.said = call.event
        self.work(event.at)
        if self.streak and event.action is _SHELL and event.excerpt != self.streak_of:
            self.streak = 0
        self.calls[event.key] = call
        if len(self.calls) > _OPEN_LIMIT:
            del self.calls[next(iter(self.calls))]

    def wait(self, key: str, wait: OpenWait) -> None:
        self.waits[key] = wait
        if len(self.waits) > _OPEN_LIMIT:
            del self.waits[next(iter(self.waits))]

    def result(self, call: Event, at: float, cause: Cause | None) -> None:
        """An open call has closed."""
        if at > self.latest:
            self.latest = at
        if call.action is not _SHELL:
            return
        if cause is not _ERROR:
            self.streak = 0
            return
        self.streak = self.streak + 1 if call.excerpt == self.streak_of else 1
        self.streak_of = call.excerpt
        if self.streak == STREAK_FAILURES:
            self.streak_at = at

    def end(self, at: float, outcome: Outcome) -> None:
        if self.outcome in (Outcome.DIED, Outcome.INTERRUPTED) and outcome is not Outcome.DIED:
            return  # a closing record that follows the error or the interrupt
        if self.outcome is not Outcome.FINISHED or outcome is not Outcome.SEEMS_FINISHED:
            self.outcome = outcome
        self.latest = max(self.latest, at)
        self.calls.clear()
        if outcome is Outcome.INTERRUPTED:
            self.streak = 0
        if self.waits:
            finished = outcome in (Outcome.FINISHED, Outcome.SEEMS_FINISHED)
            self.waits = {key: open for key, open in self.waits.items() if finished and open.wait is Wait.QUESTION}
