"""The demo's story: a day of history, a scripted first minute, and then a team that works for ever."""

from collections import deque
from collections.abc import Callable

from systemscape.demo.agent import Agent
from systemscape.demo.projects import ERRANDS, QUESTIONS, TASKS, Task
from systemscape.demo.simulator import Actor, Simulator
from systemscape.demo.writers.base import Step, Writer
from systemscape.demo.writers.claude import Claude
from systemscape.demo.writers.codex import Codex
from systemscape.demo.writers.gemini import Gemini
from systemscape.demo.writers.pi import Omp, Pi
from systemscape.model import Action

MINUTE, HOUR = 60, 3600
PACE_SECONDS = 5.0
PAST_PACE_SECONDS = 14.0  # slower, so that few records make a long history
HISTORY_CALLS = (3, 50, 10, 18, 4, 6, 90, 5, 25, 9, 2, 14)  # so that the day's towers differ in height
HARNESSES: tuple[type[Writer], ...] = (Codex, Claude, Gemini, Pi, Claude, Codex, Omp)
CLASHING_MODULE = "cart"

Scene = Callable[[Agent], Actor]


class Story:
    """A task's old session is deleted when the task comes round again, which bounds the disk that is used."""

    def __init__(self, sim: Simulator) -> None:
        self._sim = sim
        self._opening = sim.now
        self._shelf: deque[Agent] = deque()  # finished tasks, oldest first
        # For each module: who works on it, the calls made before the curtain rises, its cue in seconds, its scene.
        parts: dict[str, tuple[type[Writer], int, float, Scene]] = {
            "retention": (Claude, 30, -40, self._question),
            "onboarding": (Codex, 12, -50, self._finished),
            "wishlist": (Claude, 70, -2, self._steady),
            "checkout": (Codex, 40, 0, lambda agent: agent.struggle(45)),
            "webhooks": (Claude, 50, 3, self._subagents),
            "coupons": (Pi, 20, 6, self._clash),
            "shipping": (Gemini, 10, 9, self._clash),
            "histogram": (Codex, 0, 12, self._steady),
            "replica": (Claude, 15, 24, self._approval),
        }
        past = [task for task in TASKS if task.module not in parts]
        sim.random.shuffle(past)
        for place, task in enumerate(past):
            calls, harness = HISTORY_CALLS[place % len(HISTORY_CALLS)], HARNESSES[place % len(HARNESSES)]
            sim.start(self._bygone(task, harness, calls), sim.now - HOUR * (11 - 9 * place / len(past)))
        for task in TASKS:
            if task.module in parts:
                harness, calls, cue, scene = parts[task.module]
                sim.start(self._part(task, harness, calls, cue, scene), sim.now + cue - calls * PAST_PACE_SECONDS)
        sim.advance(sim.now)

    def _bygone(self, task: Task, harness: type[Writer], calls: int) -> Actor:
        agent = Agent.hired(self._sim, harness, task, PAST_PACE_SECONDS)
        for _ in range(1 + calls // 20):
            yield from agent.turn(calls // (1 + calls // 20))
            yield MINUTE
        self._retire(agent)

    def _seat(self, task: Task, harness: type[Writer]) -> Agent:
        agent = Agent.hired(self._sim, harness, task, PACE_SECONDS)
        agent.writer.launch()
        return agent

    def _retire(self, agent: Agent) -> None:
        agent.writer.close()
        self._shelf.append(agent)

    def _part(self, task: Task, harness: type[Writer], calls: int, cue: float, scene: Scene) -> Actor:
        agent = self._seat(task, harness)
        yield from agent.begin()
        if calls:
            # The lead-in is stretched to end on the cue.
            steps = list(agent.steps(calls))
            seconds = (self._opening + cue - self._sim.now) / len(steps)
            for step in steps:
                yield from agent.do(step, seconds)
        yield from scene(agent)
        agent.finish()
        yield from self._career(agent, harness)

    def _question(self, agent: Agent) -> Actor:
        yield from agent.ask("How long should raw samples be kept?", ("14 days", "30 days", "90 days"), 75)
        yield from agent.work(12)

    def _finished(self, agent: Agent) -> Actor:
        yield from agent.do(agent.commit())

    def _steady(self, agent: Agent) -> Actor:
        yield from agent.work(30)

    def _subagents(self, agent: Agent) -> Actor:
        yield from agent.delegate(("Find every webhook sender", "Survey the retry tests"), 50)
        yield from agent.work(20)

    def _clash(self, agent: Agent) -> Actor:
        yield from agent.do(agent.edit(CLASHING_MODULE), 3)
        yield from agent.work(14)

    def _approval(self, agent: Agent) -> Actor:
        outcome = "Apply complete! Resources: 2 added, 1 changed, 0 destroyed."
        yield from agent.await_approval(Step(Action.SHELL, "terraform apply staging.plan", outcome), 32)
        yield from agent.work(6)

    def _career(self, agent: Agent, harness: type[Writer]) -> Actor:
        """One seat of the team: a few more turns on a task, then the next task."""
        random = self._sim.random
        while True:
            for _ in range(random.randint(3, 9)):
                yield random.uniform(2, 5) * MINUTE
                yield from agent.begin()
                yield from agent.work(random.randint(5, 20))
                yield from self._incident(agent)
                yield from agent.work(random.randint(3, 10))
                agent.finish()
            self._retire(agent)
            oldest = self._shelf.popleft()
            oldest.writer.delete()
            agent = self._seat(oldest.task, harness)
            yield from agent.turn(random.randint(10, 30))

    def _incident(self, agent: Agent) -> Actor:
        random = self._sim.random
        luck = random.random()
        if luck < 0.1:
            yield from agent.struggle(random.uniform(40, 90))
        elif luck < 0.45 or not isinstance(agent.writer, Claude):
            yield from agent.do(agent.commit())
        elif luck < 0.7:
            yield from agent.ask(*random.choice(QUESTIONS), random.uniform(30, 120))
        elif luck < 0.9:
            push = Step(Action.SHELL, f"git push origin {agent.task.branch}", "Writing objects: 100% (7/7), done.")
            yield from agent.await_approval(push, random.uniform(20, 60))
        else:
            yield from agent.delegate(tuple(random.sample(ERRANDS, 2)), random.uniform(30, 60))
