"""Load for benchmarks and tests: history of a given size, and sessions that write at a given rate."""

from collections.abc import Sequence

from systemscape.demo.agent import Agent
from systemscape.demo.projects import TASKS
from systemscape.demo.simulator import Actor, Simulator
from systemscape.demo.writers import WRITERS

USUAL_MIX = ("claude", "codex", "claude", "pi", "claude", "gemini")
CALLS_PER_TURN = 12
HISTORY_PACE_SECONDS = 2.0
EVENTS_PER_CALL = 1.2  # with the prompts, replies, failures and commits that come with the calls


def hire(sim: Simulator, harnesses: Sequence[str] = USUAL_MIX, pace: float = HISTORY_PACE_SECONDS) -> Agent:
    """A new session, on the next task and the next harness in turn."""
    number = sim.tally.sessions
    task = TASKS[number * 7 % len(TASKS)]
    if lap := number // len(TASKS):
        task = task._replace(module=f"{task.module}{lap}", title=f"{task.title}, part {lap + 1}")
    return Agent.hired(sim, WRITERS[harnesses[number % len(harnesses)]], task, pace)


def write_history(
    sim: Simulator, sessions: int, bytes_each: int, span: float, harnesses: Sequence[str] = USUAL_MIX
) -> list[Agent]:
    """Finished sessions of at least `bytes_each`, spread over the `span` seconds before now, oldest first."""
    now, agents = sim.now, []
    for number in range(sessions):
        sim.now = now - span * (1 - number / sessions)
        goal = sim.tally.bytes + bytes_each
        agent = hire(sim, harnesses)
        while True:
            # A long session is squeezed, so that it never runs into the future.
            agent.pace = min(HISTORY_PACE_SECONDS, (now - sim.now) / (goal - sim.tally.bytes + 50_000) * 500)
            for pause in agent.turn(CALLS_PER_TURN if bytes_each else 1):
                sim.now += pause
            if sim.tally.bytes >= goal:
                break
        sim.flush()
        agents.append(agent)
    sim.now = now
    return agents


def keep_busy(sim: Simulator, agents: Sequence[Agent], events_per_second: float) -> None:
    """From now on, as the simulator advances, these sessions share that rate of events between them."""
    for agent in agents:
        agent.pace = len(agents) * EVENTS_PER_CALL / events_per_second
        sim.start(_turns(agent), sim.now + sim.random.uniform(0, agent.pace))


def _turns(agent: Agent) -> Actor:
    while True:
        yield from agent.turn(CALLS_PER_TURN)
        yield agent.pace / 2
