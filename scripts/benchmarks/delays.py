"""How long the user waits: for a first frame, a new line, and a key."""

import time
from collections.abc import Iterator
from statistics import median

from benchmarks.bench import DAY, HOUR, MIB, YEAR, Bench, Row
from benchmarks.costs import IDLE_FILES, SESSION_BYTES, usual_home
from benchmarks.program import Program
from systemscape.demo.agent import Agent
from systemscape.demo.load import hire, write_history
from systemscape.demo.simulator import Simulator

BIG_HOME_FILES, BIG_HOME_BYTES = 200, 1_000_000_000
KEY_PRESSES = 8
WAKERS = 60


def _worst(measure: str, seconds: list[float], budget_ms: float) -> Row:
    return Row(
        measure,
        1000 * max(seconds),
        "ms",
        budget_ms,
        f"worst of {len(seconds)}; median {1000 * median(seconds):.0f} ms",
    )


def _say(sim: Simulator, agent: Agent | None = None) -> tuple[str, float]:
    """Append a prompt that has never been seen, to a new session if none is given."""
    sim.now = time.time()
    marker = "marker " + sim.hex(8)
    (agent or hire(sim)).writer.prompt(marker)
    sim.flush()
    return marker, time.monotonic()


def latency(bench: Bench) -> Iterator[Row]:
    sim = usual_home(bench, active=0)
    agents = write_history(sim, 4, SESSION_BYTES, 60)
    with Program(sim.home, "--home", str(sim.home), "--flat") as program:
        program.settle()
        for measure, speakers, gap, budget in (
            ("appended line to screen", agents * 4, 0.4, 250),
            ("new session to screen", [None] * 6, 1.0, 2000),
        ):
            said = []
            for speaker in speakers:
                said.append(_say(sim, speaker))
                program.watch(gap * sim.random.uniform(1, 1.5))  # out of step with its polling
            program.watch(budget / 1000)
            yield _worst(measure, [program.shown(marker, since=at) for marker, at in said], budget)
        program.press("j")
        program.watch(0.2)
        yield Row(
            "Enter to the details on screen", 1000 * program.shown("Source:", since=program.press("\r")), "ms", 50
        )


def waking(bench: Bench) -> Iterator[Row]:
    """So many wake together that one of them has only just been checked."""
    sim = bench.home()
    agents = write_history(sim, max(bench.scaled(8 * IDLE_FILES), 2 * IDLE_FILES), 0, YEAR)
    unselected = agents[: -IDLE_FILES - 8]
    with Program(sim.home, "--home", str(sim.home), "--flat", size=(200, 180)) as program:
        program.settle()
        program.watch(2)
        said = [_say(sim, agent) for agent in unselected[:: len(unselected) // WAKERS]]
        slowest = program.shown(*(marker for marker, _ in said), since=said[0][1], patience=90)
    yield Row("an unselected old file wakes", slowest, "s", 30, f"worst of {len(said)}")


def start(bench: Bench) -> Iterator[Row]:
    sim = bench.home()
    write_history(sim, BIG_HOME_FILES, bench.scaled(BIG_HOME_BYTES // BIG_HOME_FILES), 30 * DAY)
    agents = write_history(sim, 10, bench.scaled(4 * MIB), HOUR)
    markers = [_say(sim, agent)[0] for agent in agents]
    history = f"{sim.tally.bytes / 1e9:.2f} GB of history"
    with Program(sim.home, "--home", str(sim.home), "--flat") as program:
        program.watch(2)
        yield Row("ten active sessions shown", program.shown(*markers), "s", 1, history)
    with Program(sim.home, "--home", str(sim.home)) as program:
        program.watch(0.6)
        yield Row("first frame", program.shown("TOUR"), "s", 0.5, history)
        presses, percent = [], 0.0
        for _ in range(KEY_PRESSES):
            presses.append(program.press(" "))
            percent += program.watch(0.2).percent / KEY_PRESSES
        waits = [program.shown("TOUR" if n % 2 else "PAUSED", since=at) for n, at in enumerate(presses)]
        yield _worst(f"key to screen in a cold read ({percent:.0f}% busy)", waits, 50)
