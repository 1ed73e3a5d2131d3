"""A session as it stands at one moment. Every string here has been through the text gate."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class State(StrEnum):
    """Most urgent first."""

    NEEDS_YOU = "needs_you"
    FAILED = "failed"
    WORKING = "working"
    QUIET = "quiet"
    DONE = "done"
    ENDED = "ended"

    def __init__(self, _: str) -> None:
        self.rank = len(type(self).__members__)

    @property
    def word(self) -> str:
        return self.replace("_", " ")

    def mark(self, ascii_only: bool = False) -> str:
        return ("?x*~+." if ascii_only else "?✗●…✓·")[self.rank]


_CALLING = (State.NEEDS_YOU, State.FAILED)
_WORKING_RANK, _DONE_RANK = State.WORKING.rank, State.DONE.rank


class Tokens(NamedTuple):
    """The first four are totals and never overlap. `context` is the size of the latest request."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    context: int = 0


class Counts(NamedTuple):
    """Totals that outlive the events they count. `failures` leaves out refusals and interrupts."""

    events: int = 0
    prompts: int = 0
    tool_calls: int = 0
    failures: int = 0
    commits: int = 0


class Clash(NamedTuple):
    """A file that another session edited too."""

    session: str
    path: str
    active: bool  # both sessions are active, so they may be undoing each other's work


_NO_TOKENS, _NO_COUNTS = Tokens(), Counts()


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    agent: str  # "claude", "claude:profile", "archive:7"
    state: State
    since: float  # when it entered this state; every time is in epoch seconds
    started: float
    latest: float  # its last activity
    certain: bool = True  # false where the state is inferred: say "probably"
    reason: str = ""  # why it is in this state, in a few words that quote no record: "needs approval"
    doing: str = ""  # the open call, the question, the error or the last reply: "Bash: make test"
    doing_since: float | None = None  # when the open call began
    last_failure: str = ""
    title: str = ""
    project: str = ""  # the working folder
    district: str = ""  # an opaque key, equal for one repository and its worktrees
    place: str = ""  # the district's name
    worktree: str = ""
    branch: str = ""
    model: str = ""
    parent: str | None = None
    subagents: int = 0  # those at work now
    tokens: Tokens = _NO_TOKENS
    context_window: int | None = None  # only where the log states it
    rate_limit: float | None = None  # percent used, only where the log states it
    counts: Counts = _NO_COUNTS
    floors: bytes = b""  # the Band of each retained event, oldest first
    clashes: tuple[Clash, ...] = ()
    source: str = ""
    host: str = ""  # empty for this machine
    pid: int | None = None  # its own process, where one is proved alive
    seen: bool = False  # the user has acknowledged this state
    stale: bool = False  # its host is out of reach, so the state is only the last one known
    partial: bool = False  # some of its log was not read, so the totals are too low

    @property
    def label(self) -> str:
        """The state in words, with a guess worded as a guess."""
        return self.state.word if self.certain else f"probably {self.state.word}"

    @property
    def calling(self) -> bool:
        """Whether it wants the user's attention and has not had it."""
        return self.state in _CALLING and not self.seen

    @property
    def urgency(self) -> tuple[int, float, str]:
        """A sort key. The longest wait comes first; working sessions hold their order; the rest go newest first."""
        rank = _DONE_RANK if self.seen and self.state in _CALLING else self.state.rank
        return rank, self.since if rank <= _WORKING_RANK else -self.since, self.id
