"""How fast logs are read, and how long the one-shot commands take."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks.baselines import bare_orjson
from benchmarks.bench import DAY, HOUR, KIB, MIB, YEAR, Bench, Row, Unmeasured
from benchmarks.program import SYSTEMSCAPE, environment
from systemscape.activity import Monitor
from systemscape.collect import Scope
from systemscape.demo import running
from systemscape.demo.load import write_history
from systemscape.demo.writers import WRITERS

PASSES = 3
YEAR_SESSIONS = 3_650


def read_speed(bench: Bench) -> Iterator[Row]:
    for harness in WRITERS:
        sim = bench.home()
        agents = write_history(sim, bench.scaled(8), 2 * MIB, DAY / 2, [harness])
        logs = sorted({agent.writer.path for agent in agents})
        ours, bare = [], []
        for _ in range(PASSES):
            bare.append(bare_orjson(logs))
            began = time.process_time()
            with closing(Monitor(Scope(sim.home))) as monitor:
                monitor.drain()
                calls = sum(session.counts.tool_calls for session in monitor.sessions())
                ours.append(time.process_time() - began)
        if calls != sim.tally.calls:
            raise Unmeasured(f"{harness}: {calls} calls were read of {sim.tally.calls} written")
        seconds, size = min(bare)
        note = f"{size / MIB / min(ours):.0f} MiB/s and {sim.tally.events / min(ours):,.0f} events/s"
        yield Row(
            f"{harness}, against bare orjson",
            min(ours) / seconds,
            "×",
            4,
            f"{note}; bare {size / MIB / seconds:.0f} MiB/s",
        )


def _wall_ms(command: Sequence[str], home: Path, runs: int) -> float:
    times = []
    for _ in range(runs):
        began = time.monotonic()
        done = subprocess.run(command, env=environment(home), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        times.append(1000 * (time.monotonic() - began))
        if done.returncode:
            raise Unmeasured(f"exit status {done.returncode}: {done.stderr[-300:]!r}")
    return median(times)


def commands(bench: Bench) -> Iterator[Row]:
    sim = bench.home()
    write_history(sim, bench.scaled(YEAR_SESSIONS), 60 * KIB, YEAR)
    write_history(sim, 10, 4 * MIB, HOUR)
    home = ("--home", str(sim.home))
    python = f"Python alone: {_wall_ms([sys.executable, '-c', 'pass'], sim.home, 5):.0f} ms"
    history = f"a year of {sim.tally.sessions:,} sessions"
    yield Row(f"status, on {history}", _wall_ms([*SYSTEMSCAPE, "status", *home], sim.home, 5), "ms", 200, python)
    for command in ("sources", "--text", "--json"):
        yield Row(f"{command}, on {history}", _wall_ms([*SYSTEMSCAPE, command, *home], sim.home, 1), "ms")
    began = time.monotonic()
    with running():
        ready = time.monotonic() - began
    yield Row("the demo's home is ready", 1000 * ready, "ms", 100)
