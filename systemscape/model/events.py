"""One thing that an agent or its user did. Every string here has been through the text gate."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from itertools import product
from operator import attrgetter


class Kind(StrEnum):
    PROMPT = "prompt"  # typed by a human
    REPLY = "reply"
    TOOL = "tool"  # one for each call
    FAILURE = "failure"  # of a call, with `tool` set, or of a turn, without
    RECEIPT = "receipt"  # a commit
    EVENT = "event"  # the rest, slash and ! commands included


class Cause(StrEnum):
    ERROR = "error"
    DENIED = "denied"
    INTERRUPTED = "interrupted"
    API = "api"


class Action(StrEnum):
    """What a tool does, whatever its harness calls it."""

    READ = "read"  # reads, lists, searches or fetches
    EDIT = "edit"
    SHELL = "shell"
    SPAWN = "spawn"  # starts or awaits a subagent
    ASK = "ask"  # puts a question to the user, and blocks until it is answered
    PLAN = "plan"  # asks the user to accept a plan
    OTHER = "other"


class Band(IntEnum):
    """The colour class of an event: a floor of a tower, a mark in the feed."""

    OTHER = 0
    PROMPT = 1
    READ = 2
    EDIT = 3
    SHELL = 4
    FAILURE = 5
    COMMIT = 6


_ACTION_BANDS = {Action.READ: Band.READ, Action.EDIT: Band.EDIT, Action.SHELL: Band.SHELL}
_KIND_BANDS = {Kind.PROMPT: Band.PROMPT, Kind.RECEIPT: Band.COMMIT}
FAULTS = (Cause.ERROR, Cause.API)  # a refusal or an interrupt is the user's own doing, and is not drawn red


def _band(kind: Kind, action: Action | None, cause: Cause | None) -> Band:
    if cause:
        return Band.FAILURE if cause in FAULTS else Band.OTHER
    return _ACTION_BANDS.get(action, Band.OTHER) if action else _KIND_BANDS.get(kind, Band.OTHER)


_BANDS = {traits: _band(*traits) for traits in product(Kind, (None, *Action), (None, *Cause))}


@dataclass(slots=True)
class Origin:
    """Shared by the events of one session in one file, so that a late project name or a move reaches them all."""

    agent: str
    session: str
    project: str = ""
    source: str = ""
    host: str = ""  # empty for this machine


@dataclass(slots=True)
class Event:
    key: str  # the same in every copy of the record, and in every revision
    at: float  # epoch seconds
    origin: Origin
    kind: Kind
    excerpt: bytes  # UTF-8, because one emoji makes a str four bytes a character
    offset: int = 0  # of its record: see Record
    line: int | None = None
    tool: str | None = None
    action: Action | None = None
    cause: Cause | None = None
    paths: tuple[str, ...] = ()  # the files that the call changed

    @property
    def text(self) -> str:
        return self.excerpt.decode()

    @property
    def band(self) -> Band:
        return _BANDS[self.kind, self.action, self.cause]


def bands(events: Iterable[Event]) -> bytes:
    return bytes(map(_BANDS.__getitem__, map(attrgetter("kind", "action", "cause"), events)))


def differs(old: Event, new: Event) -> bool:
    return (old.excerpt, old.cause, old.paths, old.tool) != (new.excerpt, new.cause, new.paths, new.tool)
