"""What a transcript is made of. Text is gated when it is first asked for, since most of a log is never looked at."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import NamedTuple

from systemscape.model import Action, Cause, Tokens
from systemscape.model.events import FAULTS
from systemscape.text import Gate

INTERRUPTED = "Interrupted"  # the note for a turn that was stopped and does not say so
_OPENING_CHARS = 16 * 1024
_LONG_CHARS, _LONG_LINES = 64 * 1024, 2000  # past either, a text is too slow to gate and lay out whole
_SLIP_CHARS = 2048
_KEY_CHARS, _CREDENTIAL_CHARS, _NEAR_CHARS = 16 * 1024, 5 * 1024, 256  # how far from a slip one may start or end


class Refused(Exception):
    """The file cannot be shown. The message is one clean line."""


class Role(StrEnum):
    PROMPT = "prompt"
    REPLY = "reply"
    REASONING = "reasoning"
    TOOL = "tool"  # a call with its result
    FAILURE = "failure"  # of a turn
    COMPACTION = "compaction"
    NOTE = "note"
    INJECTED = "injected"
    RECORD = "record"  # a record that begins no message
    MALFORMED = "malformed"


HIDDEN_ROLES = frozenset({Role.INJECTED, Role.RECORD, Role.MALFORMED})


class Form(Enum):
    """How a part is meant to be read."""

    PROSE = auto()  # Markdown
    CODE = auto()
    ARGUMENTS = auto()
    DIFF = auto()
    NESTED = auto()  # the heading of a call that a script made
    OUTPUT = auto()
    ERROR = auto()
    REMARK = auto()
    JSON = auto()


class Place(NamedTuple):
    """Where a message begins, and so its order."""

    offset: int  # of its first record, in the transcript
    ordinal: int = 0  # among the messages of that record


START, END = Place(-1), Place(1 << 62)


class Slip(NamedTuple):
    """A few rows of a long text."""

    whole: str  # not gated
    start: int
    end: int
    gate: Gate

    @property
    def raw(self) -> str:
        return self.whole[self.start : self.end]

    @property
    def text(self) -> str:
        """It is gated with its surroundings and then cut out, since a credential may lie across its edge."""
        whole, start, end = self.whole, self.start, self.end
        first = max(0, start - _KEY_CHARS)
        if "-----" not in whole[first:start]:  # only a private key runs over many lines
            first = max(0, start - _CREDENTIAL_CHARS)
            first = whole.rfind("\n", first, max(0, start - _NEAR_CHARS)) + 1 or first
        last = whole.find("\n", end + _NEAR_CHARS, end + _CREDENTIAL_CHARS) + 1 or end + _CREDENTIAL_CHARS
        around = self.gate.body(whole[first:last])
        if around == whole[first:last]:
            return self.raw.removesuffix("\n")
        before, through = (len(self.gate.body(whole[first:at])) for at in (start, end))
        return around[before:through].removesuffix("\n")


class Part:
    """A stretch of a message's body."""

    def __init__(self, form: Form, source: str | Callable[[], str], gate: Gate, *, nested: bool = False) -> None:
        self.form = form
        self.nested = nested  # it belongs to the nested call named above it
        self._source = source
        self._gate = gate

    @cached_property
    def _raw(self) -> str:
        return self._source if isinstance(self._source, str) else self._source()

    @cached_property
    def is_long(self) -> bool:
        return len(self._raw) > _LONG_CHARS or self._raw.count("\n") > _LONG_LINES

    def slips(self) -> Iterator[Slip]:
        """The text in pieces that cost nothing until they are read. Each ends with a line or a word, if it can."""
        raw, start = self._raw, 0
        while start < len(raw):
            end = start + _SLIP_CHARS
            if end < len(raw):
                end = raw.rfind("\n", start, end) + 1 or raw.rfind(" ", start, end) + 1 or end
            yield Slip(raw, start, end, self._gate)
            start = end

    @cached_property
    def text(self) -> str:
        return self._gate.body(self._raw).strip("\n").rstrip()

    @cached_property
    def opening(self) -> tuple[str, int]:
        """The start of the text, cheap however long the rest is, and the number of lines that it leaves out."""
        if len(self._raw) <= _OPENING_CHARS:
            return self.text, 0
        # Half of the window is dropped after gating, as its edge may have halved a credential.
        start = self._gate.body(self._raw[:_OPENING_CHARS]).strip("\n")
        start = start[: len(start) // 2]
        return start, max(1, self._raw.count("\n") - self._raw.endswith("\n") - start.count("\n"))


class Picture(NamedTuple):
    """Base64, or a path or URL, as the record gave it. Neither is fit to be shown as text."""

    data: str
    path: str


@dataclass(slots=True, eq=False)
class Message:
    place: Place
    role: Role
    at: float = 0  # epoch seconds; 0 if the log has none
    label: str = ""  # the speaker, the tool or the type of record
    summary: Part | None = None  # of a call: its command, file or question
    parts: list[Part] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)  # of every record that it was made from
    actor: str = ""  # who, where it is not the log's main session
    action: Action | None = None
    finished: bool = False  # the call has its result
    cause: Cause | None = None
    seconds: float | None = None
    tokens: Tokens | None = None

    @property
    def failed(self) -> bool:
        return self.role is Role.FAILURE or self.cause in FAULTS

    @property
    def text(self) -> str:
        """The summary and the whole body."""
        return "\n".join(part.text for part in (self.summary, *self.parts) if part and part.text)


@dataclass(slots=True)
class Diagnostic:
    """Something wrong or left out. Repeats are counted under the first."""

    message: str
    source: str
    line: int | None = None
    count: int = 1

    @property
    def where(self) -> str:
        return f"{self.source}:{self.line}" if self.source and self.line else self.source or f"line {self.line or 1}"

    def __str__(self) -> str:
        return f"{self.where}: {self.message}" + f" ({self.count:,} times)" * (self.count > 1)
