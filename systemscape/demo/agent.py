"""How a simulated agent works on its task: reads, edits, checks, asks and commits."""

from collections.abc import Iterator
from functools import cache

from systemscape.demo.projects import FOLLOW_UPS, REPLIES, THOUGHTS, Task
from systemscape.demo.simulator import Actor, Simulator
from systemscape.demo.writers.base import Step, Writer
from systemscape.demo.writers.claude import Claude
from systemscape.model import Action

FUNCTIONS = ("Page", "Summary", "History", "Draft", "Totals", "Archive", "Preview", "Index", "Export", "Audit")
FILE_LENGTHS = (2, 4, 6, 10, 10, 30)  # in functions: with these, records are about as long as real ones
FAILING_SHARE = 0.15  # of test runs
COMMITTING_SHARE = 0.4  # of turns
THINKING_SHARE = 0.3  # of calls


@cache
def _source(code: str, first: int, functions: int) -> str:
    names = (FUNCTIONS[n % len(FUNCTIONS)] for n in range(first, first + functions))
    return "\n".join(code.replace("loadNAME", f"load{name}").replace("NAME", name.lower()) for name in names)


class Agent:
    """`pace` is the mean number of seconds from one call to the next."""

    def __init__(self, writer: Writer, task: Task, pace: float) -> None:
        self.writer, self.task, self.pace = writer, task, pace
        self._random = writer.sim.random
        self._turns = 0

    @classmethod
    def hired(cls, sim: Simulator, harness: type[Writer], task: Task, pace: float) -> "Agent":
        return cls(harness(sim, task.folder, task.title, task.branch), task, pace)

    def _path(self, module: str = "") -> str:
        return self.task.project.module.replace("NAME", module or self.task.module)

    def read(self) -> Step:
        project = self.task.project
        module = self._random.choice((*project.shared, self.task.module))
        return Step(
            Action.READ, self._path(module), _source(project.code, len(module), self._random.choice(FILE_LENGTHS))
        )

    def edit(self, module: str = "") -> Step:
        before, after = self.task.project.edit
        return Step(Action.EDIT, self._path(module), f"Updated {self._path(module)}", before=before, after=after)

    def test(self, *, failed: bool = False) -> Step:
        project, name = self.task.project, self.task.module
        output = project.failed if failed else project.passed
        return Step(Action.SHELL, project.test.replace("NAME", name), output.replace("NAME", name), failed)

    def commit(self) -> Step:
        receipt = f"[{self.task.branch} {self.writer.sim.hex(7)}] {self.task.title}"
        changes = f"2 files changed, {self._random.randint(8, 120)} insertions(+), 6 deletions(-)"
        return Step(Action.SHELL, f'git commit -am "{self.task.title}"', f"{receipt}\n {changes}")

    def steps(self, count: int) -> Iterator[Step]:
        """About `count` steps of ordinary work. A failing test is always fixed at the next try."""
        while count > 0:
            run = [self.read() for _ in range(self._random.randint(1, 3))]
            run += [self.edit()] * self._random.randint(1, 2)
            if self._random.random() < FAILING_SHARE:
                run += [self.test(failed=True), self.edit()]
            run.append(self.test())
            if self._random.random() < 0.5:
                run.append(Step(Action.SHELL, *self._random.choice(self.task.project.chores)))
            count -= len(run)
            yield from run

    def do(self, step: Step, seconds: float | None = None) -> Actor:
        """Make one call, and think about its result: in `seconds` all told, or else at the agent's pace."""
        seconds = self.pace * self._random.uniform(0.5, 1.5) if seconds is None else seconds
        running = seconds * 0.7 if step.action is Action.SHELL else min(seconds * 0.3, 1.0)
        self.writer.call(step, self._random.choice(THOUGHTS) if self._random.random() < THINKING_SHARE else "")
        yield running
        self.writer.result(step)
        yield seconds - running

    def work(self, count: int) -> Actor:
        for step in self.steps(count):
            yield from self.do(step)

    def begin(self) -> Actor:
        self.writer.prompt(self._random.choice(FOLLOW_UPS) if self._turns else self.task.prompt)
        self._turns += 1
        yield self.pace / 2

    def finish(self) -> None:
        self.writer.reply(self._random.choice(REPLIES).replace("PATH", self._path()))

    def turn(self, count: int) -> Actor:
        yield from self.begin()
        yield from self.work(count)
        if self._random.random() < COMMITTING_SHARE:
            yield from self.do(self.commit())
        self.finish()

    def struggle(self, seconds: float) -> Actor:
        """Fail one test three times running, then find the fix and commit it."""
        for _ in range(3):
            yield from self.do(self.test(failed=True), seconds * 0.08)
            yield from self.do(self.edit(), seconds * 0.03)
        yield seconds * 0.22
        for step in (self.edit(), self.edit(), self.test(), self.commit()):
            yield from self.do(step, seconds * 0.11)

    # Of the simulated harnesses, only Claude Code asks, delegates and waits for approval.

    def ask(self, question: str, choices: tuple[str, ...], seconds: float) -> Actor:
        step = Step(Action.ASK, question, f"The user chose: {choices[0]}", choices=choices)
        self.writer.call(step)
        yield seconds
        self.writer.result(step)
        yield 1.0

    def await_approval(self, step: Step, seconds: float) -> Actor:
        assert isinstance(self.writer, Claude)
        self.writer.call(step)
        self.writer.status("waiting", "permission prompt")
        yield seconds
        self.writer.status("busy")
        yield self.pace
        self.writer.result(step)
        yield 1.0

    def delegate(self, errands: tuple[str, ...], seconds: float) -> Actor:
        """Start a subagent for each errand, and wait for them all."""
        assert isinstance(self.writer, Claude)
        calls = []
        for errand in errands:
            step = Step(Action.SPAWN, errand, f"Three places matter; the main one is {self._path()}.")
            self.writer.call(step)
            calls.append((self.writer.call_id, step))
            child = Agent(self.writer.subagent(errand), self.task, self.pace / 2)
            self.writer.sim.start(child._explore(seconds * self._random.uniform(0.7, 0.95), step.output))
            yield 2.0
        yield seconds
        for self.writer.call_id, step in calls:
            self.writer.result(step)
        yield 1.0

    def _explore(self, seconds: float, finding: str) -> Actor:
        reads = max(1, int(seconds / self.pace))
        for _ in range(reads):
            yield from self.do(self.read(), seconds / reads)
        self.writer.reply(finding)
