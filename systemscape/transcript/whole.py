"""One whole log: its messages by place, read a page at a time, while a survey of the file runs in slices."""

import math
import os
import time
from bisect import bisect_left, bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from functools import lru_cache, partial
from types import TracebackType
from typing import NamedTuple, Self

from systemscape import harnesses
from systemscape.harnesses.parser import DatabaseParser, UnknownSchema
from systemscape.model import Record
from systemscape.text import Gate
from systemscape.transcript import stores
from systemscape.transcript.calls import indented
from systemscape.transcript.messages import HIDDEN_ROLES, Diagnostic, Form, Message, Part, Place, Refused
from systemscape.transcript.opening import Opened, Reel, open_reels
from systemscape.transcript.pages import Page, read_page
from systemscape.transcript.search import Phrase, may_hold
from systemscape.transcript.survey import Survey
from systemscape.transcript.tapes import PAGE_BYTES, SHORTEST_BYTES, WHOLE_LINE_BYTES, Change

START = Place(-1)
END = Place(1 << 62)
_CHECK_SECONDS = 0.2
_REST_FOR_WORK = 20  # a log that must be read afresh at each change gets a twentieth of the time
_CACHED_BYTES = 3 << 20
_LEAST_CACHED_PAGES = 3
_BARREN_PAGES = 64


class Facts(NamedTuple):
    agent: str
    title: str = ""
    project: str = ""
    model: str = ""
    context: int = 0  # tokens


class Transcript:
    """Iterate over it for the messages of the chosen branch. Raises Refused for a file that it cannot show."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        format: str = "auto",
        *,
        gate: Gate = Gate(),
        private: bool = False,
        session: str | None = None,
    ) -> None:
        self.path = os.path.abspath(path)
        self.gate, self.private = gate, private
        self.everything = False  # also show injected text, malformed lines and records that begin no message
        self.version = 0  # moves when messages may have changed
        self._asked = format
        self._reels: list[Reel] = []
        self._coming: Opened | None = None  # the file as it is now, which takes over once it has loaded
        self._spent = 0.0  # seconds of work since the file was last read afresh
        self._adopt(self._open(session))

    def _open(self, session: str | None) -> Opened:
        try:
            return open_reels(self.path, self._asked, session)
        except Refused as refusal:
            reason = str(refusal) if self.private else f"{self.path}: {refusal}"
            raise Refused(self.gate.name(reason)) from None

    def _adopt(self, opened: Opened) -> None:
        self.close()
        self._reels, self._warnings = opened.reels, opened.warnings
        self.session = opened.session
        self.format = self._reels[-1].parser.format
        self.surveys = [Survey(reel) for reel in self._reels]
        self.loading = self._reels[-1].tape.loading  # its end is not yet in reach, and asking for a message waits
        self.branched = False  # the branches are known
        self._pages: OrderedDict[int, Page] = OrderedDict()
        self._work: Iterator[None] | None = self._survey()
        self._next_check = 0.0
        self._lost = ""
        self.version += 1

    def reload(self, session: str | None = None) -> None:
        """Read the file afresh, or another session of a database. Raises Refused, and then stays as it was."""
        self._adopt(self._open(session or self.session))

    def sessions(self) -> list[str]:
        """The ids of a database's sessions, newest first; none for any other log. Raises Refused."""
        parser = self._reels[-1].parser
        try:
            return stores.sessions(self.path, parser) if issubclass(parser, DatabaseParser) else []
        except (OSError, UnknownSchema):
            raise Refused("the database can no longer be read") from None

    def close(self) -> None:
        for reel in (*self._reels, *(self._coming.reels if self._coming else ())):
            reel.tape.close()
        self._coming = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self.close()

    # Surveying and following.

    def _survey(self) -> Iterator[None]:
        """What the screen needs soonest comes first: the end of the log, then its branches, then all else."""
        if coming := self._coming:
            yield from coming.reels[-1].tape.load()
            self._coming = None
            self._adopt(coming)
        if self._reels[-1].tape.loading:
            size = self.size
            yield from self._reels[-1].tape.load()
            self._grown(size)
        self.loading = False
        for tree in (survey.tree for survey in self.surveys):
            version = tree.version
            yield from tree.run()
            self.version += version != tree.version
        self.branched = True
        for survey in self.surveys:
            retracted, late = len(survey.retracted), len(survey.reunited)
            yield from survey.run()
            if late != len(survey.reunited):
                self._pages.clear()
            self.version += (retracted, late) != (len(survey.retracted), len(survey.reunited))

    def _grown(self, size: int) -> None:
        # The last two pages that hold a record may show what was the end of the file.
        stale = [number for number in sorted(self._pages) if self._pages[number].weight or number >= size // PAGE_BYTES]
        for number in [number for number in self._pages if number >= min(stale[-2:], default=0)]:
            del self._pages[number]
        self.version += 1

    def _finish_loading(self) -> None:
        while self.loading:
            self.poll(0)

    @property
    def surveyed(self) -> bool:
        return self._work is None

    @property
    def progress(self) -> float:
        return sum(survey.reached for survey in self.surveys) / max(1, sum(reel.tape.size for reel in self._reels))

    @property
    def rest(self) -> float:
        """Seconds until `poll` next has something to do."""
        return 0 if self._work else max(0, self._next_check - time.monotonic())

    def poll(self, deadline: float) -> bool:
        """Do a slice of work, until `time.monotonic()` passes the deadline. True if there was any."""
        began = time.monotonic()
        changed = self._work is None and began >= self._next_check and self.refresh()
        if self._work is None:
            return changed
        for _ in self._work:
            if time.monotonic() >= deadline:
                break
        else:
            self._work = None
        if self._spent:
            self._spent += time.monotonic() - began
            if self._work is None:
                self._next_check, self._spent = time.monotonic() + max(_CHECK_SECONDS, _REST_FOR_WORK * self._spent), 0
        return True

    def drain(self) -> None:
        """Finish the survey now."""
        if self._work:
            self.poll(math.inf)

    def refresh(self) -> bool:
        """Take in what has been written since the file was last looked at."""
        if self._coming:
            return False
        began, size, lost = time.monotonic(), self.size, self._lost
        try:
            change = self._reels[-1].tape.refresh()
            if change is Change.RESET:
                opened = self._open(self.session)
                self._spent = time.monotonic() - began
                if opened.reels[-1].tape.loading:
                    self._coming = opened
                else:
                    self._adopt(opened)
        except (OSError, Refused):
            change, self._lost = Change.NONE, "it has changed, and can no longer be read"
        if change is Change.GROWN:
            self._grown(size)
        if change is not Change.NONE:
            self._work = self._survey()
        self._next_check = time.monotonic() + _CHECK_SECONDS
        return change is not Change.NONE or lost != self._lost

    # Messages.

    def _surveyed_at(self, offset: int) -> Survey:
        return self.surveys[max(0, bisect_right(self._reels, offset, key=lambda reel: reel.base) - 1)]

    @property
    def size(self) -> int:
        return self._reels[-1].base + self._reels[-1].tape.size

    def locate(self, offset: int) -> Place:
        """The place of the record that an event of this file points to."""
        self._finish_loading()
        reel = self._reels[-1]
        return Place(reel.base + reel.tape.locate(offset))

    def _page(self, number: int) -> Page:
        if number not in self._pages:
            survey = self._surveyed_at(number * PAGE_BYTES)
            reel = survey.reel
            local = number - reel.base // PAGE_BYTES
            page = read_page(reel, local, survey.late.get(local, ()), self.gate, self.private)
            self._pages[number] = page
            if number + 2 < self.size // PAGE_BYTES and all(one.role in HIDDEN_ROLES for one in page.messages):
                survey.silent.add(local)
            weights = [kept.weight for kept in self._pages.values() if kept.weight]
            while len(weights) > _LEAST_CACHED_PAGES and sum(weights) > _CACHED_BYTES:
                if self._pages.popitem(last=False)[1].weight:
                    del weights[0]
        self._pages.move_to_end(number)
        return self._pages[number]

    def _shows(self, message: Message, page: Page) -> bool:
        if message.role in HIDDEN_ROLES and not self.everything:
            return False
        survey = self._surveyed_at(message.place.offset)
        offset = message.place.offset - survey.reel.base
        if message.place in page.orphans and offset in survey.reunited:
            return False
        retracted = page.keys.get(message.place) in survey.retracted and not self.everything
        return not retracted and survey.tree.shows(offset)

    def _numbers(self, place: Place, backward: bool) -> range:
        self._finish_loading()
        last = self.size // PAGE_BYTES
        first = min(max(0, place.offset // PAGE_BYTES), last)
        return range(first, -1, -1) if backward else range(first, last + 1)

    def _in_page(self, number: int, place: Place, backward: bool) -> Iterator[Message]:
        survey = self._surveyed_at(number * PAGE_BYTES)
        start = number * PAGE_BYTES - survey.reel.base
        if not survey.tree.shows_any(start, start + PAGE_BYTES):
            return
        if survey.is_silent(start // PAGE_BYTES) and not self.everything:
            return
        page = self._page(number)
        split = (bisect_left if backward else bisect_right)(page.messages, place, key=lambda message: message.place)
        for index in range(split - 1, -1, -1) if backward else range(split, len(page.messages)):
            if self._shows(page.messages[index], page):
                yield page.messages[index]

    def walk(self, place: Place = START, *, backward: bool = False) -> Iterator[Message]:
        """The messages after a place, or those before it, nearest first."""
        barren = 0
        for number in self._numbers(place, backward):
            barren += 1
            for message in self._in_page(number, place, backward):
                barren = 0
                yield message
            if barren == _BARREN_PAGES:
                self.drain()  # the survey crosses a long stretch of hidden records far faster than pages do

    def __iter__(self) -> Iterator[Message]:
        return self.walk()

    def near(self, place: Place) -> Message | None:
        """The message at a place, or the one that its record went into, or else the nearest."""
        survey = self._surveyed_at(place.offset)
        if (call := survey.reunited.get(place.offset - survey.reel.base)) is not None:
            place = Place(survey.reel.base + call)
        here = next(self.walk(Place(place.offset, place.ordinal - 1)), None)
        if here and here.place.offset == place.offset:
            return here
        earlier = self.walk(place, backward=True)
        before = [message for _, message in zip(range(64), earlier, strict=False)]
        return next((one for one in before if place.offset in one.offsets), here or next(iter(before), None))

    def search(
        self, phrase: Phrase, place: Place, *, backward: bool = False, until: Place | None = None
    ) -> Iterator[Message | None]:
        """The messages past a place that hold the phrase, as far as the page of `until`.

        It yields None after each page, so that it can be paused.
        """
        glance = lru_cache(maxsize=4)(partial(self._glance, phrase))
        for number in self._numbers(place, backward):
            # A page's messages may end in the next page that has a line, so a sign there counts too.
            onward = (sign for sign in map(glance, range(number + 1, self.size // PAGE_BYTES + 1)) if sign is not None)
            survey = self._surveyed_at(number * PAGE_BYTES)
            distant = number - survey.reel.base // PAGE_BYTES in survey.late
            if glance(number) is not None and (glance(number) or distant or next(onward, False)):
                yield from (one for one in self._in_page(number, place, backward) if phrase.is_in(one))
            if until and number == until.offset // PAGE_BYTES:
                return
            yield None

    def _glance(self, phrase: Phrase, number: int) -> bool | None:
        survey = self._surveyed_at(number * PAGE_BYTES)
        page = number - survey.reel.base // PAGE_BYTES
        return may_hold(phrase, survey, page, self.size, whole_records=self.everything)

    # Records.

    def record(self, offset: int) -> Record:
        """One of a message's records, exactly as it was written: nothing in it is cleaned or masked."""
        survey = self._surveyed_at(offset)
        tape, local = survey.reel.tape, offset - survey.reel.base
        type, ids = self._page(offset // PAGE_BYTES).identities.get(offset, ("", ()))
        return Record(tape.path, survey.line(local), tape.native(local), tape.line(local)[0], type, ids)

    def records(self, message: Message) -> list[Record]:
        return [self.record(offset) for offset in message.offsets]

    def raw_part(self, record: Record) -> Part:
        """A record as indented JSON, fit to be shown."""
        return Part(Form.JSON, "" if self.private else indented(record.raw), self.gate)

    # The file as a whole.

    @property
    def facts(self) -> Facts:
        found = {name: value for survey in self.surveys for name, value in survey.facts.items()}
        agent = harnesses.formats()[self.format][0].title if self.format in harnesses.formats() else "Agent"
        context = found["context"] if type(found.get("context")) is int else 0
        if self.private:
            return Facts(agent, context=context)
        title = found.get("title") or next((one.facts["prompt"] for one in self.surveys if "prompt" in one.facts), "")
        project, model = str(found.get("project", "")), str(found.get("model", ""))
        return Facts(agent, self.gate.excerpt(str(title)), self.gate.name(project), self.gate.excerpt(model), context)

    @property
    def picture_folders(self) -> list[str]:
        """Where a relative image path may start, best first."""
        project = next((str(one.facts["project"]) for one in reversed(self.surveys) if "project" in one.facts), "")
        return [folder for folder in (project, os.path.dirname(self.path), os.curdir) if folder]

    @property
    def diagnostics(self) -> list[Diagnostic]:
        gate, private = self.gate, self.private
        source = "" if private else gate.name(self.path)
        found = [
            Diagnostic(gate.name(warning.partition(":")[0] if private else warning), source)
            for warning in (*self._warnings, self._lost, self._reels[-1].tape.problem)
            if warning
        ]
        for survey in self.surveys:
            source = "" if private else gate.name(survey.reel.tape.path)
            for fault in survey.faults():
                words = [fault.problem, "" if private else gate.excerpt(fault.subject)]
                message = ": ".join(filter(None, words)) or "a warning about a record"
                found.append(Diagnostic(message, source, fault.line, fault.count))
            if cut := survey.reel.tape.cut:
                message = f"a line of more than {WHOLE_LINE_BYTES >> 20} MiB is not shown whole"
                found.append(Diagnostic(message, source, survey.line(min(cut)), len(cut)))
            if (flooded := survey.reel.tape.flooded) is not None:
                message = f"a flood of lines of under {SHORTEST_BYTES} bytes is skipped"
                found.append(Diagnostic(message, source, survey.line(flooded)))
        return found

    # Branches.

    @property
    def branches(self) -> int:
        """How many there are. The live one is number 0, and the abandoned ones follow, newest first."""
        return 1 + sum(len(survey.tree.tips) for survey in self.surveys)

    def _tips(self) -> list[tuple[Survey, int]]:
        return [(survey, tip) for survey in reversed(self.surveys) for tip in survey.tree.tips]

    @property
    def branch(self) -> int:
        return next((number for number, (one, tip) in enumerate(self._tips(), 1) if one.tree.leaf == tip), 0)

    @branch.setter
    def branch(self, number: int) -> None:
        self.drain()
        self.choose(number)
        self.drain()

    def choose(self, number: int) -> None:
        """Begin to switch to a branch. It shows once the transcript is `branched` again."""
        chosen, leaf = [(None, None), *self._tips()][number]
        for survey in self.surveys:
            survey.tree.leaf = leaf if survey is chosen else None
        self.branched, self._work = False, self._survey()

    def reveal(self, place: Place) -> None:
        """Choose a branch that the place is on."""
        survey = self._surveyed_at(place.offset)
        if not survey.tree.shows(place.offset - survey.reel.base):
            tip = (survey, survey.tree.tip_below(place.offset - survey.reel.base))
            self.branch = self._tips().index(tip) + 1 if tip in self._tips() else 0

    def crossings(self) -> dict[int, int]:
        """The offsets at which the chosen branch parts from others, and how many others."""
        return {one.reel.base + at: others for one in self.surveys for at, others in one.tree.crossings.items()}
