"""One pass over a whole log, in slices, that keeps offsets only: its lines, outline and faults."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from systemscape.collect.oversize import LINE_BYTES
from systemscape.model import Action, Cause, NestedCall, Sink
from systemscape.model.events import FAULTS
from systemscape.transcript.branches import Tree
from systemscape.transcript.listener import NOT_JSON, DeafLog, DeafSink, feed
from systemscape.transcript.opening import Reel
from systemscape.transcript.tapes import PAGE_BYTES

_MOST_DIAGNOSTICS = 200  # kinds of them, for each file
_MOST_OPEN_CALLS = _MOST_NAMES = 4096
_UNFINISHED = "the last line is unfinished"


class Mark(IntEnum):
    """A message in the outline."""

    TOOL = 0
    REPLY = 1
    EDIT = 2
    COMPACTION = 3
    PROMPT = 4
    FAILURE = 5


@dataclass(slots=True)
class Fault:
    """`subject` is text from a record, and not yet gated."""

    problem: str
    subject: str
    line: int | None
    count: int = 1


class Survey(DeafLog, DeafSink):
    """Of one file. It hears the first session itself, and the others through a sink that drops their facts."""

    def __init__(self, reel: Reel) -> None:
        self.reel = reel
        self.tree = Tree(reel)
        self.facts: dict[str, Any] = {}
        self.retracted: set[str] = set()
        self.argument_names: set[str] | None = set()  # at any depth; None once there are too many to keep
        self.mark_offsets = array("q")
        self.marks = bytearray()
        # Results too far from their calls for a page to see both, with the offset of each one's call.
        self.reunited: dict[int, int] = {}
        self.late: dict[int, list[int]] = {}  # the offsets of those results, by the page of the call
        self.reached = 0  # bytes of the tape that have been read
        self.silent: set[int] = set()  # whole pages in which no message begins but hidden ones
        self.empty: set[int] = set()  # those of them in which no record begins
        self._voiced = self._filled = -1  # the last pages in which a message may begin, and a record does
        self._spoke = False  # a message may begin in the chunk being read
        self._faults: dict[tuple[str, str], Fault] = {}
        self._unfinished = False
        self._open_calls: dict[str, int] = {}
        self._chunk_offsets = array("q")
        self._chunk_lines = array("q")
        self._line = 1
        self._offset = 0
        self._marked = ""  # the key of the last mark
        self._main: str | None = None
        self._guest = _Guest(self)
        self._parser = reel.start(self)

    def run(self) -> Iterator[None]:
        """Read on to the end of the tape, yielding after each chunk."""
        tape, parser = self.reel.tape, self._parser
        self._unfinished = False
        while self.reached < tape.size and not self._unfinished:
            lines, end, newlines, closed = yield from tape.lines(self.reached, LINE_BYTES)
            self._chunk_offsets.append(self.reached)
            self._chunk_lines.append(self._line)
            for self._offset, raw in lines:
                if problem := feed(parser, raw, tape.native(self._offset)):
                    if problem is NOT_JSON and not closed and self._offset == lines[-1][0]:
                        self._unfinished, end = True, self._offset
                    else:
                        self._fault(problem)
            page = self.reached // PAGE_BYTES
            self._voiced, self._filled = page if self._spoke else self._voiced, page if lines else self._filled
            self.silent.update(range(page + (self._voiced == page), end // PAGE_BYTES))
            self.empty.update(range(page + (self._filled == page), end // PAGE_BYTES))
            self._line, self._spoke = self._line + newlines, False
            self.reached = end
            yield

    def line(self, offset: int) -> int | None:
        """The number of the line at an offset, once the survey has come that far."""
        if offset >= self.reached + PAGE_BYTES or not self._chunk_offsets or not self.reel.tape.has_lines:
            return None
        chunk = bisect_right(self._chunk_offsets, offset) - 1
        return self._chunk_lines[chunk] + self.reel.tape.count_lines(self._chunk_offsets[chunk], offset)

    def faults(self) -> list[Fault]:
        return [*self._faults.values(), *[Fault(_UNFINISHED, "", self._line)] * self._unfinished]

    def _fault(self, problem: str, subject: str = "") -> None:
        kind = (problem, subject[:1024])
        if kind not in self._faults and len(self._faults) >= _MOST_DIAGNOSTICS:
            kind = ("further problems, not listed", "")
        if fault := self._faults.get(kind):
            fault.count += 1
        else:
            self._faults[kind] = Fault(*kind, self.line(self._offset))

    def _mark(self, mark: Mark, key: str = "") -> None:
        self._spoke = True
        if not key or key != self._marked:  # a message that streams is told again and again
            self._marked = key
            self.mark_offsets.append(self._offset)
            self.marks.append(mark)
        if self.retracted:
            self.retracted.discard(key)

    def _name(self, arguments: Any) -> None:
        if self.argument_names is None:
            return
        if type(arguments) is dict:
            self.argument_names.update(arguments)
            if len(self.argument_names) > _MOST_NAMES:
                self.argument_names = None
        elif type(arguments) is not list:
            return
        for value in arguments.values() if type(arguments) is dict else arguments:
            if type(value) is not str:
                self._name(value)

    def nested(self, key: str, call: NestedCall) -> None:
        self._name(call.arguments)

    def _voice(self, *arguments: Any, **keywords: Any) -> None:
        self._spoke = True

    reasoning = image = wait = end_turn = _voice

    def session(self, id: str) -> Sink:
        if self._main is None:
            self._main = id
        return self if id == self._main else self._guest

    def unknown(self, type: str) -> None:
        self._fault("unknown record type", str(type))

    def warn(self, message: str) -> None:
        self._spoke = True
        self._fault("", message)

    def omitted(self, message: str) -> None:
        self._fault("", message)

    def compaction(self, at: float, summary: str) -> None:
        self._mark(Mark.COMPACTION)

    def describe(self, **facts: Any) -> None:
        for name, value in facts.items():
            if value:
                self.facts[name] = value

    def context(self, tokens: int) -> None:
        self.facts["context"] = tokens

    def retract(self, key: str) -> None:
        self.retracted.add(key)

    def prompt(self, key: str, at: float, text: str) -> None:
        if not self.facts.get("prompt"):
            self.facts["prompt"] = text[:4096]
        self._mark(Mark.PROMPT, key)

    def reply(self, key: str, at: float, text: str) -> None:
        self._mark(Mark.REPLY, key)

    def note(self, key: str, at: float, text: str) -> None:
        self._mark(Mark.TOOL, key)

    def fail_turn(self, key: str, at: float, text: str) -> None:
        self._mark(Mark.FAILURE, key)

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
        self._mark(Mark.EDIT if action is Action.EDIT else Mark.TOOL, key)
        self._name(arguments)
        self._open_calls.setdefault(key, self._offset)
        if len(self._open_calls) > _MOST_OPEN_CALLS:
            del self._open_calls[next(iter(self._open_calls))]

    def result(self, key: str, at: float, output: str, cause: Cause | None = None, paths: Sequence[str] = ()) -> None:
        if cause in FAULTS:
            self._mark(Mark.FAILURE)
        self._spoke = True
        call = self._open_calls.pop(key, self._offset)
        if self._offset // PAGE_BYTES - call // PAGE_BYTES > 1:
            self.reunited[self._offset] = call
            self.late.setdefault(call // PAGE_BYTES, []).append(self._offset)


class _Guest(DeafSink):
    """A session other than the file's own."""

    def __init__(self, survey: Survey) -> None:
        for signal in ("prompt", "reply", "note", "fail_turn", "call", "result", "retract", "wait", "end_turn"):
            setattr(self, signal, getattr(survey, signal))
