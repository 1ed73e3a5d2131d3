"""What a parser may say, in terms that belong to no harness.

Text is passed raw and whole: the receiver cleans, masks and cuts it. Times are epoch seconds, or 0 for "not
recorded". A key is unique within its harness, and is the same in every copy of a record (a fork, a resume, a re-read),
so that the copy counts once. A signal sent again under its key revises the first.
"""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from systemscape.model.events import Action, Cause


class Wait(StrEnum):
    """What the user is needed for."""

    APPROVAL = "needs approval"
    QUESTION = "has a question"
    PLAN = "has a plan to review"
    DIALOG = "has a dialog open"


class Status(StrEnum):
    BUSY = "busy"
    IDLE = "idle"
    WAITING = "waiting"


class Presence(NamedTuple):
    """A harness's own statement of what a session is doing now."""

    at: float
    status: Status | None = None
    wait: Wait | None = None
    pid: int | None = None
    launched: float = 0  # about when the process started
    start_ticks: str = ""  # exactly when, as field 22 of /proc/<pid>/stat
    namespace: str = ""  # text that names the pid's namespace, such as "pid:[4026531836]"
    project: str = ""


class NestedCall(NamedTuple):
    """A call made by a script. `arguments` is None where the log left them out."""

    id: str
    tool: str
    arguments: Any = None
    status: str = ""
    seconds: float | None = None
    error: str = ""
    cost: float | None = None
    output: str = ""


class Sink(Protocol):
    """Hears about one session."""

    def describe(
        self,
        *,
        project: str = "",
        title: str = "",
        parent: str = "",
        model: str = "",
        branch: str = "",
        agent: str = "",
        alias: str = "",
        started: float = 0,
        context_window: int = 0,
        rate_limit: float | None = None,
        unattended: bool | None = None,
    ) -> None:
        """State facts; the latest wins, and an empty value changes nothing.

        With no title, the first prompt serves. `agent` replaces the harness's name from here on. `alias` is a second
        id under which `Log.annotate` can give the session its project. `started` is when this file was begun: of two
        files with the same key, the older owns it. `unattended` says that calls never wait for approval.
        """

    def prompt(self, key: str, at: float, text: str) -> None:
        """A human's prompt. It opens a turn."""

    def reply(self, key: str, at: float, text: str) -> None:
        """The model's words. It does not end the turn."""

    def note(self, key: str, at: float, text: str) -> None:
        """Anything else worth a line in the feed: a slash command, a compaction, a subagent's task."""

    def call(
        self,
        key: str,
        at: float,
        tool: str,
        action: Action,
        summary: str,
        arguments: Any = None,
        paths: Sequence[str] = (),
    ) -> None:
        """A tool call. It opens a turn, and stays open until its result or the turn's end.

        `summary` is the command, the file or the question. `paths` are the files that it will have changed if it
        succeeds, absolute or relative to the project. An open ASK or PLAN call needs the user.
        """

    def running(self, key: str) -> None:
        """The open call has begun to run, so it is not waiting for approval."""

    def result(self, key: str, at: float, output: str, cause: Cause | None = None, paths: Sequence[str] = ()) -> None:
        """Close the call of that key; with a cause, as a failure. `paths` replaces those given with the call.

        The receiver infers a commit from the output of a SHELL call, unless `commit` came first under the same key.
        """

    def commit(self, key: str, at: float, text: str) -> None:
        """A commit that the harness itself recorded. `key` is that of the call which made it."""

    def usage(self, key: str, input: int, output: int, cache_read: int = 0, cache_write: int = 0) -> None:
        """The spend of one request, in counters that do not overlap."""

    def context(self, tokens: int) -> None:
        """The size of the conversation now."""

    def retract(self, key: str) -> None:
        """The event of that key did not happen after all."""

    def begin_turn(self, at: float) -> None:
        """The agent is at work: this opens a turn, or shows life in the open one."""

    def end_turn(self, at: float, *, interrupted: bool = False, certain: bool = True) -> None:
        """The turn is over, and open calls close. An end that is not certain is believed after a few seconds."""

    def fail_turn(self, key: str, at: float, text: str) -> None:
        """The turn died of an API error or a rate limit."""

    def wait(self, key: str, at: float, wait: Wait, text: str = "", *, certain: bool = True) -> None:
        """The user is needed, until `resume` or `result` of that key, the next prompt or the end of the turn.

        A QUESTION outlasts a turn that ends normally. A wait that is not certain must have the key of an open call,
        and gives way to evidence that the call runs.
        """

    def resume(self, key: str) -> None:
        """The wait of that key is over."""

    def exit(self, at: float) -> None:
        """The program has quit. Later activity undoes this."""


class Detail(Protocol):
    """Hears what only a reader of the whole transcript wants, about the record being fed."""

    def identify(self, type: str, *ids: str) -> None:
        """The record's native type and ids."""

    def link(self, id: str, parent: str | None, *, forks: bool = True) -> None:
        """Its place in a tree. Of siblings that `fork`, only the one above the file's last record is live."""

    def reasoning(self, at: float, text: str) -> None: ...

    def injected(self, at: float, text: str) -> None:
        """Text that the harness put into the conversation, or an audit record: hidden until asked for."""

    def compaction(self, at: float, summary: str) -> None: ...

    def image(self, *, data: str = "", path: str = "") -> None:
        """An image, as base64 or as a path or URL."""

    def script(self, key: str, code: str) -> None:
        """The program that the call of that key runs, as written."""

    def nested(self, key: str, call: NestedCall) -> None:
        """A call made by the script of that key. Calls with one id are merged."""

    def replace(self, key: str, path: str, before: str, after: str) -> None:
        """An edit made by the call of that key."""

    def patch(self, key: str, text: str) -> None:
        """An edit made by the call of that key, already in the form of a diff."""

    def warn(self, message: str) -> None:
        """Something that the reader should know about this record, such as a part left out."""


class Log(Protocol):
    """Hears about one file, which may hold or mention many sessions."""

    @property
    def detail(self) -> Detail | None:
        """None while following live, so that a parser can skip the work."""

    def session(self, id: str) -> Sink:
        """The sink for that native id. Files that name the same id make up one session."""

    def annotate(self, id: str, *, title: str = "", project: str = "", parent: str = "") -> None:
        """Facts about a session that lives in another file. They never make a session appear."""

    def presence(self, id: str, presence: Presence | None) -> None:
        """What that session is doing now, until this file says otherwise or goes away."""

    def drop(self, id: str) -> None:
        """That session has been deleted from this file."""

    def omitted(self, message: str) -> None:
        """A limit made the parser leave something out."""

    def unknown(self, type: str) -> None:
        """A record of a type that the parser has never heard of."""
