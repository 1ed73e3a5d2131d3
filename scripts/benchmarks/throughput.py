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

PASSES = 7
LIVE_SLICE_SECONDS = 0.015
YEAR_SESSIONS = 3_650


def _read(home: Path, *, live: bool) -> tuple[float, int]:
    """Processor seconds for a whole home, and the calls found. The live view reads the end of each log first."""
    began = time.process_time()
    with closing(Monitor(Scope(home))) as monitor:
        while live and (monitor.loading or not monitor.rest):
            monitor.poll(time.monotonic() + LIVE_SLICE_SECONDS)
        monitor.drain()
        return time.process_time() - began, sum(session.counts.tool_calls for session in monitor.sessions())


def _read_row(name: str, home: Path, logs: list[Path], calls: int) -> Row:
    passes = [(bare_orjson(logs), _read(home, live=False), _read(home, live=True)) for _ in range(PASSES)]
    (bare, size), (ours, found), (live, found_live) = map(min, zip(*passes, strict=True))
    if not found == found_live == calls:
        raise Unmeasured(f"{name}: {found} and {found_live} calls were read of {calls} written")
    note = f"{size / MIB / ours:.0f} MiB/s; bare {size / MIB / bare:.0f} MiB/s; {live / bare:.1f}× with ends first"
    return Row(f"{name}, against bare orjson", ours / bare, "×", 4, note)


def read_speed(bench: Bench) -> Iterator[Row]:
    for harness in WRITERS:
        sim = bench.home()
        agents = write_history(sim, bench.scaled(8), 2 * MIB, DAY / 2, [harness])
        yield _read_row(harness, sim.home, sorted({agent.writer.path for agent in agents}), sim.tally.calls)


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
