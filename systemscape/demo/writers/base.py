"""What every writer of a native log shares: the steps of a turn, the token counts and the file."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import orjson

from systemscape.demo.simulator import Program, Simulator
from systemscape.model import Action, Json

BUFFER_BYTES = 1 << 20
FIRST_PID = 1 << 23  # above any real one
FRESH_CONTEXT_TOKENS = 14_000
FULL_CONTEXT_TOKENS = 180_000
CHARACTERS_PER_TOKEN = 3


@dataclass(frozen=True, slots=True)
class Step:
    """One tool call and its outcome."""

    action: Action
    subject: str  # the file, relative to the project; the command; the question; or the subagent's task
    output: str = ""
    failed: bool = False
    before: str = ""  # of an edit
    after: str = ""
    choices: tuple[str, ...] = ()  # of a question

    @property
    def commits(self) -> bool:
        return self.subject.startswith("git commit")


class Usage(NamedTuple):
    fresh: int
    cached: int
    output: int


class Writer:
    """One session of one harness. A subclass turns each of the five `_on_` moments into native records."""

    path: Path
    pid = 0  # until it is launched

    def __init__(self, sim: Simulator, folder: str, title: str, branch: str = "main") -> None:
        self.sim, self.folder, self.title, self.branch = sim, folder, title, branch
        self.id = sim.uuid()
        self.call_id = ""
        self.files: list[Path] = []  # all that `delete` removes
        self._lines: list[bytes] = []
        self._buffered = 0
        self._written_at = sim.now
        self._context = FRESH_CONTEXT_TOKENS
        self._unsent_characters = 0
        sim.tally.sessions += 1
        self._on_start()

    def launch(self) -> None:
        """Give the session a process. Without one it is a log and nothing more."""
        self.pid = FIRST_PID + self.sim.tally.sessions
        self.sim.programs[self.pid] = Program(type(self).__name__.lower(), self.folder, str(self.path), self.sim.now)

    def prompt(self, text: str) -> None:
        self.sim.tally.prompts += 1
        self._on_prompt(text)

    def call(self, step: Step, thought: str = "") -> None:
        self.sim.tally.calls += 1
        self.call_id = "call_" + self.sim.hex()
        self._on_call(step, thought)

    def result(self, step: Step) -> None:
        self.sim.tally.failures += step.failed
        self.sim.tally.commits += step.commits
        self._unsent_characters += len(step.output)
        self._on_result(step)

    def reply(self, text: str) -> None:
        """The last words of a turn."""
        self.sim.tally.replies += 1
        self._on_reply(text)

    def close(self) -> None:
        """The user quits the program."""
        self.sim.programs.pop(self.pid, None)

    def delete(self) -> None:
        self.sim.flush()  # so that no folder looks empty while another session's first lines are on their way
        for path in self.files:
            path.unlink(missing_ok=True)
            with suppress(OSError):  # at the first folder that holds something else
                for folder in path.relative_to(self.sim.home).parents[:-1]:
                    (self.sim.home / folder).rmdir()

    def flush(self) -> None:
        data = self._encode(b"".join(self._lines))
        self._lines.clear()
        self._buffered = 0
        with open(self.path, "ab", buffering=0) as log:
            log.write(data)
            os.utime(log.fileno(), (self._written_at, self._written_at))

    def _create(self, relative: str) -> Path:
        path = self.sim.home / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        self.files.append(path)
        return path

    def _write(self, record: Json) -> None:
        line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
        self._lines.append(line)
        self._buffered += len(line)
        self.sim.tally.bytes += len(line)
        self._written_at = self.sim.now
        self.sim.unflushed.add(self)
        if self._buffered > BUFFER_BYTES:
            self.flush()

    def _encode(self, lines: bytes) -> bytes:
        return lines

    def _request(self) -> Usage:
        """The spend of one more request to the model."""
        usage = Usage(
            40 + self._unsent_characters // CHARACTERS_PER_TOKEN, self._context, 60 + self.sim.random.getrandbits(9)
        )
        self._unsent_characters = 0
        self._context = sum(usage) if sum(usage) < FULL_CONTEXT_TOKENS else 2 * FRESH_CONTEXT_TOKENS
        return usage

    def _on_start(self) -> None:
        raise NotImplementedError

    def _on_prompt(self, text: str) -> None:
        raise NotImplementedError

    def _on_call(self, step: Step, thought: str) -> None:
        raise NotImplementedError

    def _on_result(self, step: Step) -> None:
        raise NotImplementedError

    def _on_reply(self, text: str) -> None:
        raise NotImplementedError
