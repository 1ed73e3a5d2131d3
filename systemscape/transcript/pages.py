"""The messages that begin in one page of a log.

A fresh parser reads the log's head, the page before, the page itself and the page after. So a call meets its result
across the edge of a page, and any page can be shown before the rest of the file has been read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from systemscape.model import Action, Cause, NestedCall, Sink, Tokens, Wait
from systemscape.model.events import FAULTS
from systemscape.text import Gate
from systemscape.transcript.calls import Call, raw_part
from systemscape.transcript.listener import DeafLog, DeafSink, feed
from systemscape.transcript.messages import INTERRUPTED, Form, Message, Part, Picture, Place, Role
from systemscape.transcript.opening import Reel
from systemscape.transcript.steps import Steps
from systemscape.transcript.tapes import Line, Tape

_LABEL_CHARS = 60
_STEP_LINES = 512  # more than a usual page has
_SPENDERS = (Role.REPLY, Role.TOOL, Role.REASONING, Role.COMPACTION)


@dataclass(slots=True)
class Page:
    messages: list[Message]
    keys: dict[Place, str]
    orphans: set[Place]  # results whose calls were not seen
    identities: dict[int, tuple[str, tuple[str, ...]]]  # each record's native type and ids
    weight: int  # the bytes of the records that were read for it


@dataclass(slots=True)
class _Draft:
    message: Message
    key: str = ""
    text: str = ""
    call: Call | None = None
    remarks: tuple[str, ...] = ()


def _nearest(tape: Tape, pages: range) -> Steps[list[Line]]:
    """The lines of the first of these pages in which any line starts."""
    start = yield from tape.nearest(pages)
    return [] if start is None else (yield from tape.lines(start)).lines


def read_page(reel: Reel, number: int, late: Sequence[int], gate: Gate, private: bool) -> Steps[Page]:
    """`late` are the offsets of results, further on, whose calls are in this page."""
    tape = reel.tape
    own = yield from _nearest(tape, range(number, number + 1))
    if not own:
        return Page([], {}, set(), {}, 0)
    before = yield from _nearest(tape, range(number - 1, -1, -1))
    after = yield from _nearest(tape, range(number + 1, tape.pages))
    for offset in sorted(set(late)):
        if offset > (after or own)[-1][0]:
            after = [*after, (offset, (yield from tape.line(offset))[0])]
    scribe = _Scribe(reel, gate, private)
    yield from scribe.read([line for line in reel.head if line[0] < (before or own)[0][0]])
    scribe.forget()
    yield from scribe.read(before)
    yield from scribe.read(own, own=True)
    yield from scribe.read(after)
    return scribe.page(own, sum(len(raw) for _, raw in own + after))


class _Scribe(DeafLog):
    def __init__(self, reel: Reel, gate: Gate, private: bool) -> None:
        self._reel, self._gate, self._private = reel, gate, private
        self._voices: dict[str, _Voice] = {}
        self._drafts: list[_Draft] = []
        self._keyed: dict[tuple[Role, str], _Draft] = {}
        self._said: set[tuple[Role, float, str]] = set()
        self._spends: dict[str, Message] = {}
        self._identities: dict[int, tuple[str, tuple[str, ...]]] = {}
        self._problems: dict[int, str] = {}
        # About the record being fed.
        self._offset = self._ordinal = 0
        self._touched: _Draft | None = None
        self._pictures: list[Picture] = []
        self._remarks: list[str] = []
        self.usage: dict[str, Tokens] = {}
        self.interrupted_at: float | None = None
        self._parser = reel.start(self)

    def read(self, lines: list[Line], own: bool = False) -> Steps[None]:
        for number, (offset, raw) in enumerate(lines, 1):
            if not number % _STEP_LINES:
                yield
            self._offset, self._ordinal, self._touched = self._reel.base + offset, 0, None
            problem = feed(self._parser, raw, self._reel.tape.native(offset))
            if problem and own:
                self._problems[self._offset] = problem
            if self._pictures or self._remarks or self.usage or self.interrupted_at is not None:
                self._settle()

    def forget(self) -> None:
        """The head is far away: what follows must not be attached to its messages."""
        self._drafts, self._keyed, self._said, self._spends = [], {}, set(), {}

    def _settle(self) -> None:
        """Give what was said about the record as a whole to the last message that it touched."""
        if self.interrupted_at is not None and not (self._touched and self._touched.message.role is Role.NOTE):
            latest = self._drafts[-1] if self._drafts else None
            if not (latest and latest.message.role is Role.NOTE):
                self.draft(Role.NOTE, "", self.interrupted_at).text = INTERRUPTED
        if self._pictures or self._remarks:
            draft = self._touched or self.draft(Role.NOTE, "", 0)
            draft.message.pictures += [picture for picture in self._pictures if picture not in draft.message.pictures]
            draft.remarks += tuple(remark for remark in self._remarks if remark not in draft.remarks)
        for key, tokens in self.usage.items():
            recent = (draft.message for draft in self._drafts[:-4:-1] if draft.message.role in _SPENDERS)
            if spender := self._spends.get(key) or next((one for one in recent if not one.tokens), None):
                spender.tokens, self._spends[key] = tokens, spender
        self._pictures, self._remarks, self.usage, self.interrupted_at = [], [], {}, None

    def _next_place(self) -> Place:
        self._ordinal += 1
        return Place(self._offset, self._ordinal - 1)

    def draft(self, role: Role, key: str, at: float, actor: str = "") -> _Draft:
        """The message of that key, begun here if it is new."""
        draft = self._keyed.get((role, key))
        if draft is None:
            draft = _Draft(Message(self._next_place(), role, at, actor=actor), key)
            self._drafts.append(draft)
            if key:
                self._keyed[role, key] = draft
        if self._offset not in draft.message.offsets[-1:]:
            draft.message.offsets.append(self._offset)
        self._touched = draft
        return draft

    def tool(self, key: str, actor: str = "") -> tuple[_Draft, Call]:
        draft = self.draft(Role.TOOL, key, 0, actor)
        draft.call = draft.call or Call()
        draft.message.actor = actor or draft.message.actor
        return draft, draft.call

    def move_here(self, draft: _Draft) -> None:
        if draft.message.place.offset != self._offset:
            draft.message.place = self._next_place()

    def retract(self, key: str) -> None:
        for role in Role:
            if draft := self._keyed.pop((role, key), None):
                self._drafts.remove(draft)

    def _aside(self, role: Role, at: float, text: str) -> None:
        if (role, at, text) not in self._said and (text.strip() or role is Role.COMPACTION):
            if at:  # a log that rewrites a message repeats its reasoning
                self._said.add((role, at, text))
            self.draft(role, "", at).text = text

    def session(self, id: str) -> Sink:
        if id not in self._voices:
            self._voices[id] = _Voice(self, guest=bool(self._voices))
        return self._voices[id]

    def identify(self, type: str, *ids: str) -> None:
        self._identities[self._offset] = (str(type), ids)

    def reasoning(self, at: float, text: str) -> None:
        self._aside(Role.REASONING, at, text)

    def injected(self, at: float, text: str) -> None:
        self._aside(Role.INJECTED, at, text)

    def compaction(self, at: float, summary: str) -> None:
        latest = self._drafts[-1] if self._drafts else None
        if latest and latest.message.role is Role.COMPACTION and not (latest.text and summary):
            latest.text += summary  # a boundary and its summary are one event
            latest.message.offsets.append(self._offset)
        else:
            self._aside(Role.COMPACTION, at, summary)

    def image(self, *, data: str = "", path: str = "") -> None:
        self._pictures.append(Picture(str(data or ""), str(path or "")))

    def warn(self, message: str) -> None:
        self._remarks.append(message)

    def script(self, key: str, code: str) -> None:
        self.tool(key)[1].script = _text(code)

    def nested(self, key: str, call: NestedCall) -> None:
        self.tool(key)[1].merge(call._replace(error=_text(call.error), output=_text(call.output)))

    def replace(self, key: str, path: str, before: str, after: str) -> None:
        self.tool(key)[1].edits[_text(path), _text(before), _text(after)] = None

    def patch(self, key: str, text: str) -> None:
        self.tool(key)[1].edits[_text(text),] = None

    def page(self, own: list[Line], weight: int) -> Page:
        raws = {self._reel.base + offset: raw for offset, raw in own}
        drafts = [draft for draft in self._drafts if draft.message.place.offset in raws]
        messages = [self._finish(draft) for draft in drafts]
        begun = {message.place.offset for message in messages}
        messages += [self._bare(offset, raw) for offset, raw in raws.items() if offset not in begun]
        messages.sort(key=lambda message: message.place)
        keys = {draft.message.place: draft.key for draft in drafts if draft.key}
        orphans = {draft.message.place for draft in drafts if draft.call and not draft.call.announced}
        return Page(
            messages, keys, orphans, {at: self._identities[at] for at in raws if at in self._identities}, weight
        )

    def _bare(self, offset: int, raw: bytes) -> Message:
        problem = self._problems.get(offset)
        message = Message(Place(offset), Role.MALFORMED if problem else Role.RECORD, offsets=[offset])
        message.label = problem or ""
        if not self._private:
            message.label = problem or self._gate.excerpt(self._identities.get(offset, ("",))[0], _LABEL_CHARS)
            message.parts = [raw_part(raw, self._gate)]
        return message

    def _finish(self, draft: _Draft) -> Message:
        message, gate = draft.message, self._gate
        if self._private:
            message.label, message.actor, message.pictures = "", "another session" * bool(message.actor), []
            return message
        message.label, message.actor = (gate.excerpt(name, _LABEL_CHARS) for name in (message.label, message.actor))
        if draft.call:
            message.summary = Part(Form.CODE, draft.call.summary, gate)
            message.parts = list(draft.call.parts(gate, message.cause in FAULTS))
        elif draft.text:
            form = {Role.FAILURE: Form.ERROR, Role.INJECTED: Form.OUTPUT}.get(message.role, Form.PROSE)
            message.parts = [Part(form, draft.text, gate)]
        message.parts += [Part(Form.REMARK, remark, gate) for remark in draft.remarks]
        return message


def _text(value: Any) -> str:
    """A record of an odd shape can put anything where a parser passes text."""
    return value if type(value) is str else "" if value is None else str(value)


class _Voice(DeafSink):
    """One session's part in a page."""

    def __init__(self, scribe: _Scribe, guest: bool) -> None:
        self._scribe = scribe
        self._guest = guest
        self._actor = ""

    def describe(self, **facts: Any) -> None:
        self._actor = _text(facts.get("agent")) or self._actor
        if self._guest and facts.get("parent") and not self._actor:
            self._actor = "subagent"

    def _say(self, role: Role, key: str, at: float, text: str) -> None:
        self._scribe.draft(role, key, at, self._actor).text = _text(text)

    def prompt(self, key: str, at: float, text: str) -> None:
        self._say(Role.PROMPT, key, at, text)

    def reply(self, key: str, at: float, text: str) -> None:
        self._say(Role.REPLY, key, at, text)

    def note(self, key: str, at: float, text: str) -> None:
        self._say(Role.NOTE, key, at, text)

    def fail_turn(self, key: str, at: float, text: str) -> None:
        self._say(Role.FAILURE, key, at, text)

    def wait(self, key: str, at: float, wait: Wait, text: str = "", *, certain: bool = True) -> None:
        if certain:
            self._say(Role.NOTE, f"{key} wait", at, f"{wait.capitalize()}: {text}".removesuffix(": "))

    def end_turn(self, at: float, *, interrupted: bool = False, certain: bool = True) -> None:
        if interrupted:
            self._scribe.interrupted_at = at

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
        draft, call = self._scribe.tool(key, self._actor)
        message = draft.message
        message.at, message.label, message.action = message.at or at, _text(tool), action
        call.announced, call.summary = True, _text(summary)
        call.arguments = call.arguments if arguments is None else arguments

    def result(self, key: str, at: float, output: str, cause: Cause | None = None, paths: Sequence[str] = ()) -> None:
        draft, call = self._scribe.tool(key, self._actor)
        message = draft.message
        if not call.announced:  # its call is out of reach, and so is whatever page would show the two together
            self._scribe.move_here(draft)
        elif at and message.at and at >= message.at:
            message.seconds = at - message.at
        message.at, message.finished, message.cause = message.at or at, True, cause
        call.output = _text(output) or call.output

    def usage(self, key: str, input: int, output: int, cache_read: int = 0, cache_write: int = 0) -> None:
        self._scribe.usage[key] = Tokens(*(int(number or 0) for number in (input, output, cache_read, cache_write)))

    def retract(self, key: str) -> None:
        self._scribe.retract(key)
