"""One session as one file tells it: the sink that gates, dedupes and counts a parser's signals."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from systemscape.activity.spends import Spends
from systemscape.activity.store import NAME_CHARS, Store
from systemscape.activity.turn import OpenCall, OpenWait, Outcome, Turn
from systemscape.model import Action, Cause, Counts, Event, Kind, Origin, Tokens, Wait
from systemscape.model.events import FAULTS, bands, differs
from systemscape.text import EXCERPT_CHARS

if TYPE_CHECKING:
    from systemscape.activity.journal import Journal

_EARLIEST = 946_684_800  # the year 2000; an earlier time is a placeholder
_AHEAD_SECONDS = 86_400  # a later time is a wrong clock
_EDITED_LIMIT = 512
_PATHS_PER_CALL = 64
_TOKEN_LIMIT = 1 << 40
_COMMIT_LINE = re.compile(r"^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.*)", re.MULTILINE)
_FAILED, _COMMITTED = ":failure", ":commit"
_PROMPT, _REPLY, _TOOL, _FAILURE, _RECEIPT, _EVENT = Kind  # an enum's attributes are slow to look up
_SHELL = Action.SHELL


class Ledger:
    # Past thirty attributes, Python looks each one up slowly unless they are slots.
    __slots__ = (  # noqa: RUF023
        "id", "journal", "origin", "origins", "turn", "events", "edited", "title", "opening", "parent", "model",
        "branch", "alias", "started", "first", "latest", "context_tokens", "context_window", "rate_limit",
        "unattended", "cut_until", "dirty", "_store", "_gate", "_owners", "_announced_until", "_facts", "_stamp",
        "_names", "_spends", "_tally", "_faults", "_floors",
    )  # fmt: skip

    def __init__(self, id: str, journal: "Journal", store: Store) -> None:
        self.id = id
        self.journal = journal
        self.origin = Origin(journal.agent, id, source=journal.source)
        self.origins = {journal.agent: self.origin}
        self.turn = Turn()
        self.events: dict[str, Event] = {}
        self.edited: dict[str, None] = {}  # the latest last
        self.title = self.opening = self.parent = self.model = self.branch = self.alias = ""
        self.started = self.first = self.latest = 0.0  # of the file; of its first event; of its last
        self.context_tokens = self.context_window = 0
        self.rate_limit: float | None = None
        self.unattended = False
        self.cut_until = 0.0  # events up to this time may have been evicted
        self.dirty = True  # a signal has come since this was last cleared
        self._store = store
        self._gate = store.gate
        self._names = store.names
        self._owners = store.owners[journal.harness]
        self._announced_until = store.announced_until(id)
        self._facts: dict[str, str] = {}  # as last given, so that a repeat costs no gating
        self._stamp = 0.0  # the last time that a record gave
        self._spends = Spends(self, store.spenders[journal.harness])
        self._tally = dict.fromkeys(Kind, 0)
        self._faults = 0
        self._floors: bytearray | None = None
        store.ledgers.add(self)

    # What it adds up to

    @property
    def counts(self) -> Counts:
        tally = self._tally
        return Counts(sum(tally.values()), tally[_PROMPT], tally[_TOOL], self._faults, tally[_RECEIPT])

    @property
    def tokens(self) -> Tokens:
        return Tokens(*self._spends.total, self.context_tokens)

    @property
    def floors(self) -> bytes:
        floors = self._floors = self._floors or bytearray()
        newest = islice(reversed(self.events.values()), len(self.events) - len(floors))
        floors += bands(newest)[::-1]
        return bytes(floors)

    # The Sink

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
        if project and self._is_new("project", project):
            self.locate(self._gate.name(project))
        if title and self._is_new("title", title):
            self.title = self._gate.excerpt(title, NAME_CHARS)
        if parent and self._is_new("parent", parent):
            self.parent = self._gate.name(parent)
        if model and self._is_new("model", model):
            self.model = self._gate.excerpt(model, NAME_CHARS)
        if branch and self._is_new("branch", branch):
            self.branch = self._gate.excerpt(branch, NAME_CHARS)
        if agent and self._is_new("agent", agent):
            agent = self._gate.excerpt(agent, NAME_CHARS)
            self.origin = self.origins.setdefault(agent, replace(self.origin, agent=agent))
        if alias:
            self.alias = self._gate.name(alias)
        if started:
            self.started = self._time(started)
        if context_window and _is_quantity(context_window):
            self.context_window = int(context_window)
        if rate_limit is not None and 0 <= rate_limit <= 1000:
            self.rate_limit = float(rate_limit)
        if unattended is not None:
            self.unattended = bool(unattended)

    def prompt(self, key: str, at: float, text: str) -> None:
        if event := self._add(key, at, _PROMPT, text):
            self.turn.prompt(event)
            self.opening = self.opening or self._gate.excerpt(text, NAME_CHARS)

    def reply(self, key: str, at: float, text: str) -> None:
        if event := self._add(key, at, _REPLY, text):
            turn = self.turn
            turn.said = event
            if turn.outcome is None:
                turn.work(event.at)

    def note(self, key: str, at: float, text: str) -> None:
        self._add(key, at, _EVENT, text)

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
        added = self._add(key, at, _TOOL, summary, self._names.get(tool) or self._store.name(tool), action)
        if known := self.turn.calls.get(key):
            self.turn.call(OpenCall(added or self.events[key], paths, "commit" in summary, known.running))
        elif added:
            self.turn.call(OpenCall(added, paths, "commit" in summary))

    def running(self, key: str) -> None:
        if call := self.turn.calls.get(key):
            call.running = self.dirty = True

    def result(self, key: str, at: float, output: str, cause: Cause | None = None, paths: Sequence[str] = ()) -> None:
        turn, self.dirty = self.turn, True
        opened = turn.calls.pop(key, None)
        call = opened.event if opened else self.events.get(key)
        if turn.waits:
            turn.waits.pop(key, None)
        if opened:
            turn.result(opened.event, self._time(at), cause)
        if cause:
            tool = call.tool if call else "tool"  # the call lies in a part that was not read
            self._fail(key + _FAILED, at, output, cause, tool)
        elif paths or (opened and opened.paths):
            self._edit(key, paths or (opened.paths if opened else ()))
        # A script can commit and then fail at its next command.
        if call and (opened.commits if opened else b"commit" in call.excerpt) and call.action is _SHELL:
            made = key + _COMMITTED not in self.events and _COMMIT_LINE.search(output, 0, 1 << 16)
            if made:
                self.commit(key, at, f"{made[1]} {made[2]} (inferred)")

    def commit(self, key: str, at: float, text: str) -> None:
        self._add(key + _COMMITTED, at, _RECEIPT, text)

    def usage(self, key: str, input: int, output: int, cache_read: int = 0, cache_write: int = 0) -> None:
        """A count that cannot be one is reported, and costs nothing else in its record."""
        spend, self.dirty = (input, output, cache_read, cache_write), True
        try:
            plain = 0 <= input | output | cache_read | cache_write < _TOKEN_LIMIT
        except TypeError:
            plain = False
        if plain:
            self._spends.add(key, spend)
        elif all(map(_is_quantity, spend)):
            self.usage(key, *map(int, spend))
        else:
            self.journal.reject("not a count of tokens")

    def context(self, tokens: int) -> None:
        if type(tokens) is int and 0 <= tokens < _TOKEN_LIMIT:
            self.context_tokens, self.dirty = tokens, True
        elif _is_quantity(tokens):
            self.context(int(tokens))

    def retract(self, key: str) -> None:
        self.turn.calls.pop(key, None)
        self._release(key)
        self._disown(key)

    def begin_turn(self, at: float) -> None:
        self.turn.work(self._time(at))

    def end_turn(self, at: float, *, interrupted: bool = False, certain: bool = True) -> None:
        finished = Outcome.FINISHED if certain else Outcome.SEEMS_FINISHED
        self.turn.end(self._time(at), Outcome.INTERRUPTED if interrupted else finished)

    def fail_turn(self, key: str, at: float, text: str) -> None:
        if self._fail(key, at, text, Cause.API, None):
            self.turn.end(self._time(at), Outcome.DIED)

    def wait(self, key: str, at: float, wait: Wait, text: str = "", *, certain: bool = True) -> None:
        self.turn.wait(key, OpenWait(self._time(at), wait, self._gate.excerpt(text), certain))

    def resume(self, key: str) -> None:
        self.dirty = True
        self.turn.waits.pop(key, None)

    def exit(self, at: float) -> None:
        self.turn.exited = max(self._time(at), self.turn.latest)

    # Keeping house

    def locate(self, project: str) -> None:
        for origin in self.origins.values():
            origin.project = project

    def demote_prompts(self) -> None:
        """It has turned out to be a subagent's log, so no human typed them."""
        if self._tally[_PROMPT]:
            for key, event in self.events.items():
                if event.kind is _PROMPT:
                    event.kind = _EVENT  # for the news, which holds this one
                    self.events[key] = replace(event)  # for a screen, which knows a line by its event
            self._tally[_EVENT] += self._tally[_PROMPT]
            self._tally[_PROMPT], self._floors = 0, None

    def evict(self, count: int) -> None:
        """Forget the oldest events. Their counts stay."""
        for key in list(islice(self.events, count)):
            self.cut_until = max(self.cut_until, self.events.pop(key).at)
            self._release(key)
        self._store.size -= count
        if self._floors:
            del self._floors[:count]
        self._spends.trim()
        self.touch()

    def close(self) -> None:
        for key in self.events:
            self._release(key)
        self._spends.close()
        self._store.size -= len(self.events)
        self.events, self._floors = {}, None  # now, as a cycle keeps the ledger until a full collection
        self._store.ledgers.discard(self)
        self.touch()

    def touch(self) -> None:
        self._store.touched.add(self)

    def is_older(self, other: "Ledger") -> bool:
        """Of two files that hold one key, the older is the original."""
        ours, theirs = self.started or self.first, other.started or other.first
        return (ours, self.journal.found_at) < (theirs, other.journal.found_at)

    def _is_new(self, name: str, value: str) -> bool:
        if self._facts.get(name) == value:
            return False
        self._facts[name], self.dirty = value, True
        return True

    def _time(self, at: float) -> float:
        self.dirty = True
        if _EARLIEST < at < self._store.now + _AHEAD_SECONDS:
            self._stamp = at
            return at
        if at:
            self.journal.bad_times += 1
        return self._stamp or min(self.journal.modified, self._store.now)

    def _add(
        self,
        key: str,
        at: float,
        kind: Kind,
        text: str,
        tool: str | None = None,
        action: Action | None = None,
        cause: Cause | None = None,
    ) -> Event | None:
        """Make an event, and keep it unless an older file does. None if this file has told of it before."""
        if type(key) is not str:
            raise TypeError("a key is text")
        journal, store, events = self.journal, self._store, self.events
        if cause:
            excerpt = (self._gate.ends(text) or cause).encode()
        else:
            excerpt = store.excerpt(text) if len(text) <= EXCERPT_CHARS else self._gate.excerpt(text).encode()
        at = self._time(at)
        event = Event(key, at, self.origin, kind, excerpt, journal.offset, journal.line, tool, action, cause)
        if key in events:
            self._revise(events[key], event)
            return None
        if not self.first:
            self.first = at
        copied = self._owners.setdefault(key, self) is not self
        if not copied or self._claim(key):
            events[key] = event
            self._count(event, 1)
            if at > self.latest:
                self.latest = at
            if store.news is not None and not copied and journal.shown and at > self._announced_until:
                store.news.append(event)
            if store.size > store.capacity:
                store.make_room()
        return event

    def _revise(self, old: Event, new: Event) -> None:
        new.at, new.paths = old.at, new.paths or old.paths
        if new.kind is not old.kind or new.band is not old.band:
            self._floors = None
        self._count(old, -1)
        self._count(new, 1)
        self.events[new.key] = new
        if self.turn.said is old:
            self.turn.said = new
        if self.journal.shown and differs(old, new):
            self._store.revisions += 1
            if self._store.news is not None:
                self._store.news.append(new)

    def _count(self, event: Event, step: int) -> None:
        self._tally[event.kind] += step
        self._store.size += step
        if event.cause and event.cause in FAULTS:
            self._faults += step

    def _claim(self, key: str) -> bool:
        """Take a key from a younger file, or from this file's earlier reading."""
        owner = self._owners[key]
        if owner.journal.reader is not self.journal.reader:
            if not self.is_older(owner):
                return False
            owner._disown(key)
        self._owners[key] = self
        return True

    def _disown(self, key: str) -> None:
        if event := self.events.pop(key, None):
            self._count(event, -1)
            self._floors = None
            for path in event.paths:
                self.edited.pop(path, None)
        self.touch()

    def _release(self, key: str) -> None:
        if self._owners.get(key) is self:
            del self._owners[key]

    def _fail(self, key: str, at: float, text: str, cause: Cause, tool: str | None) -> bool:
        added = self._add(key, at, _FAILURE, text, tool, None, cause)
        if cause in FAULTS:
            self.turn.error = added or self.events[key]
        return bool(added)

    def _edit(self, key: str, paths: Sequence[str]) -> None:
        call = self.events.get(key)
        if call is None:
            return
        project, place = self.origin.project, self._store.path
        whole: tuple[str, ...] = (place(project, paths[0]),)
        if len(paths) > 1:
            whole = tuple(dict.fromkeys([place(project, path) for path in paths[:_PATHS_PER_CALL]]))
        if whole != call.paths:
            call.paths = whole
            if self._store.news is not None and self.journal.shown and call.at > self._announced_until:
                self._store.news.append(call)
        for path in whole:
            self.edited.pop(path, None)
            self.edited[path] = None
        while len(self.edited) > _EDITED_LIMIT:
            del self.edited[next(iter(self.edited))]


def _is_quantity(tokens: float) -> bool:
    return isinstance(tokens, (int, float)) and 0 <= tokens < _TOKEN_LIMIT
