"""One whole log: opening it, surveying it in slices, following it as it changes, and choosing a branch."""

import math
import os
import time
from collections.abc import Iterator
from typing import NamedTuple, Self

from systemscape import harnesses
from systemscape.harnesses.parser import DatabaseParser
from systemscape.model import Record
from systemscape.text import Gate
from systemscape.transcript import stores
from systemscape.transcript.book import Book
from systemscape.transcript.messages import START, Diagnostic, Message, Place, Refused
from systemscape.transcript.opening import Opened, Reel, open_reels
from systemscape.transcript.steps import Steps, advance, complete
from systemscape.transcript.survey import Survey
from systemscape.transcript.tapes import WHOLE_LINE_BYTES, Change

_CHECK_SECONDS = 0.2
_REST_FOR_WORK = 20  # a log that must be read afresh at each change gets a twentieth of the time
_BARREN_STEPS = 64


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
        self.gate = gate
        self.book = Book([], gate, private=private, everything=False)
        self.version = 0  # moves when messages may have changed
        self.session: str | None = None  # of a database
        self._asked = format
        self._reels: list[Reel] = []
        self._coming: Opened | None = None  # the file as it is now, which takes over once it has loaded
        self._spent = 0.0  # seconds of work since the file was last read afresh
        self.reload(session)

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
        self.book = Book(self._reels, self.gate, private=self.private, everything=self.everything)
        self.loading = self._reels[-1].tape.loading  # the book is not yet whole, and iterating waits
        self.branched = False  # the branches are known
        self._work: Iterator[None] | None = self._survey()
        self._next_check = 0.0
        self._lost = ""
        self.version += 1

    def reload(self, session: str | None = None) -> None:
        """Read the file afresh, or another session of a database. Raises Refused, and then stays as it was."""
        opened = self._open(session or self.session)
        if opened.ending and opened.reels[-1].tape.loading:
            self._adopt(Opened([opened.ending], session=opened.session))
            self._coming, self.loading = opened, True
        else:
            self._adopt(opened)

    def listing(self) -> Steps[list[str]]:
        """What `sessions` returns, a step at a time."""
        parser = self._reels[-1].parser
        return (yield from stores.sessions(self.path, parser)) if issubclass(parser, DatabaseParser) else []

    def sessions(self) -> list[str]:
        """The ids of a database's sessions, newest first; none for any other log. Raises Refused."""
        return complete(self.listing())

    def close(self) -> None:
        for reel in (*self._reels, *(self._coming.reels if self._coming else ())):
            reel.tape.close()
        self._coming = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Surveying and following.

    def _survey(self) -> Iterator[None]:
        """What the screen needs soonest comes first: the end of the log, then its branches, then all else."""
        if coming := self._coming:
            yield from coming.reels[-1].tape.load()
            self._coming = None
            self._adopt(coming)
        if self._reels[-1].tape.loading:
            size = self.book.size
            yield from self._reels[-1].tape.load()
            self._grown(size)
        self.loading = False
        for tree in (survey.tree for survey in self.book.surveys):
            version = tree.version
            yield from tree.run()
            self.version += version != tree.version
        self.branched = True
        for survey in self.book.surveys:
            retracted, late = len(survey.retracted), len(survey.reunited)
            yield from survey.run()
            if late != len(survey.reunited):
                self.book.forget()
            self.version += (retracted, late) != (len(survey.retracted), len(survey.reunited))

    def _grown(self, size: int) -> None:
        self.book.forget(size)
        self.version += 1

    def _finish_loading(self) -> None:
        while self.loading:
            self.poll(0)

    @property
    def has_end(self) -> bool:
        """Whether the end of the book is that of the log. While loading, the book may hold nothing else."""
        return not self._reels[-1].tape.loading

    @property
    def loaded_bytes(self) -> int:
        return (self._coming.reels if self._coming else self._reels)[-1].tape.size

    @property
    def surveyed(self) -> bool:
        return self._work is None

    @property
    def progress(self) -> float:
        return sum(survey.reached for survey in self.book.surveys) / max(1, sum(reel.tape.size for reel in self._reels))

    @property
    def rest(self) -> float:
        """Seconds until `poll` next has something to do."""
        return 0 if self._work or self.book.errand else max(0, self._next_check - time.monotonic())

    def poll(self, deadline: float) -> bool:
        """Do a slice of work, until `time.monotonic()` passes the deadline. True if there was any."""
        began = time.monotonic()
        changed = self._run_errand((began + deadline) / 2 if self._work else deadline)
        if not (self._work or self.book.errand) and began >= self._next_check:
            changed |= self.refresh()
        if self._work is None:
            return changed
        if advance(self._work, deadline):
            self._work = None
        if self._spent:
            self._spent += time.monotonic() - began
            if self._work is None:
                self._next_check, self._spent = time.monotonic() + max(_CHECK_SECONDS, _REST_FOR_WORK * self._spent), 0
        return True

    def _run_errand(self, deadline: float) -> bool:
        """True once it has ended."""
        if self.book.errand is None:
            return False
        for message in self.book.errand:
            if message:
                break
            if time.monotonic() >= deadline:
                return False
        self.book.errand = None
        self.version += 1
        return True

    def drain(self) -> None:
        """Finish the survey now."""
        if self._work:
            self.poll(math.inf)

    def refresh(self) -> bool:
        """Take in what has been written since the file was last looked at."""
        if self._coming:
            return False
        began, size, lost = time.monotonic(), self.book.size, self._lost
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

    @property
    def everything(self) -> bool:
        """Whether injected text, malformed lines and records that begin no message are shown too."""
        return self.book.everything

    @everything.setter
    def everything(self, everything: bool) -> None:
        self.book.everything = everything
        self.version += 1

    @property
    def private(self) -> bool:
        return self.book.private

    @private.setter
    def private(self, private: bool) -> None:
        self.book.private = private
        self.book.forget()
        self.version += 1

    def locate(self, offset: int) -> Place:
        """The place of the record that an event of this file points to."""
        self._finish_loading()
        reel = self._reels[-1]
        return Place(reel.base + reel.tape.locate(offset))

    def walk(self, place: Place = START, *, backward: bool = False) -> Iterator[Message]:
        """The messages after a place, or those before it, nearest first."""
        self._finish_loading()
        barren = 0
        for message in self.book.walk(place, backward=backward):
            barren = 0 if message else barren + 1
            if message:
                yield message
            elif barren == _BARREN_STEPS:
                self.drain()  # the survey crosses a long stretch of hidden records far faster than pages do

    def __iter__(self) -> Iterator[Message]:
        return self.walk()

    def records(self, message: Message) -> list[Record]:
        """Exactly as they were written: nothing in them is cleaned or masked."""
        return [self.book.record(offset) for offset in message.offsets]

    # The file as a whole.

    @property
    def facts(self) -> Facts:
        found = {name: value for survey in self.book.surveys for name, value in survey.facts.items()}
        agent = harnesses.formats()[self.format][0].title if self.format in harnesses.formats() else "Agent"
        context = found["context"] if type(found.get("context")) is int else 0
        if self.private:
            return Facts(agent, context=context)
        title = found.get("title") or next(
            (one.facts["prompt"] for one in self.book.surveys if "prompt" in one.facts), ""
        )
        project, model = str(found.get("project", "")), str(found.get("model", ""))
        return Facts(agent, self.gate.excerpt(str(title)), self.gate.name(project), self.gate.excerpt(model), context)

    @property
    def picture_folders(self) -> list[str]:
        """Where a relative image path may start, best first."""
        project = next((str(one.facts["project"]) for one in reversed(self.book.surveys) if "project" in one.facts), "")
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
        for survey in self.book.surveys:
            source = "" if private else gate.name(survey.reel.tape.path)
            for fault in survey.faults():
                words = [fault.problem, "" if private else gate.excerpt(fault.subject)]
                message = ": ".join(filter(None, words)) or "a warning about a record"
                found.append(Diagnostic(message, source, fault.line, fault.count))
            if cut := survey.reel.tape.cut:
                message = f"a line of more than {WHOLE_LINE_BYTES >> 20} MiB is not shown whole"
                found.append(Diagnostic(message, source, survey.line(min(cut)), len(cut)))
            if (flooded := survey.reel.tape.flooded) is not None:
                message = f"a flood of lines of under {survey.reel.tape.shortest} bytes is skipped"
                found.append(Diagnostic(message, source, survey.line(flooded)))
        return found

    # Branches.

    @property
    def branches(self) -> int:
        """How many there are. The live one is number 0, and the abandoned ones follow, newest first."""
        return 1 + sum(len(survey.tree.tips) for survey in self.book.surveys)

    def _tips(self) -> list[tuple[Survey, int]]:
        return [(survey, tip) for survey in reversed(self.book.surveys) for tip in survey.tree.tips]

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
        for survey in self.book.surveys:
            survey.tree.leaf = leaf if survey is chosen else None
        self.branched, self._work = False, self._survey()

    def reveal(self, place: Place) -> None:
        """Choose a branch that the place is on."""
        survey, offset = self.book.within(place.offset)
        if not survey.tree.shows(offset):
            tip = (survey, survey.tree.tip_below(offset))
            self.branch = self._tips().index(tip) + 1 if tip in self._tips() else 0

    def crossings(self) -> dict[int, int]:
        """The offsets at which the chosen branch parts from others, and how many others."""
        return {one.reel.base + at: others for one in self.book.surveys for at, others in one.tree.crossings.items()}
