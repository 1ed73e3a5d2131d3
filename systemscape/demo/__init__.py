"""A simulated team that writes native logs into a temporary home, for the real pipeline to read."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from systemscape.demo.processes import SimulatedProcesses
from systemscape.demo.simulator import Simulator
from systemscape.demo.story import Story

__all__ = ["SimulatedProcesses", "playing", "running"]

LONGEST_SLEEP_SECONDS = 2.0
CLOCK_JUMP_SECONDS = 30.0


@contextmanager
def playing(sim: Simulator, clock: Callable[[], float] = time.time) -> Iterator[None]:
    """Keep the simulator up with the clock, in a thread that sleeps between events."""
    stop = threading.Event()

    def play() -> None:
        while not stop.is_set():
            now = clock()
            if not 0 <= now - sim.now < CLOCK_JUMP_SECONDS:
                sim.skip(now - sim.now)
            sim.advance(now)
            stop.wait(min(sim.due - now, LONGEST_SLEEP_SECONDS))

    thread = threading.Thread(target=play, name="simulator", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def running(
    processes: SimulatedProcesses | None = None, clock: Callable[[], float] = time.time, seed: int = 0
) -> Iterator[Path]:
    """A home in which the story is under way, removed on the way out. `processes` is kept in step with it."""
    with TemporaryDirectory(prefix="systemscape-demo-") as home:
        sim = Simulator(Path(home), clock(), seed)
        if processes:
            processes.programs = sim.programs
        Story(sim)
        with playing(sim, clock):
            yield sim.home
