"""Many machines on one wall. One real `--json --follow` is recorded, and a stand-in for ssh plays it for every host."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.bench import HOUR, KIB, Bench, Row
from benchmarks.costs import fill_store
from benchmarks.program import SYSTEMSCAPE, Program, environment
from systemscape.demo import playing
from systemscape.demo.load import keep_busy, write_history
from systemscape.demo.simulator import Simulator

HOSTS = 50
EVENTS_PER_HOST_SECOND = 11  # the simulator falls a tenth short, so that ten arrive
SESSIONS_PER_HOST, ACTIVE_PER_HOST = 8, 4
SESSION_BYTES = 400 * KIB  # together, more events than a host's share of the store
KEY_PRESSES = 12
FULL = "tour and a full local store"
VIEWS = (
    ("tour", (), [("Space", " ", "PAUSED")]),
    ("flat", ("--flat",), [("?", "?", "Coverage"), ("p", "p", "PRIVATE")]),
    (FULL, (), [("Space", " ", "PAUSED")]),
)


@contextmanager
def _recording(sim: Simulator, folder: Path) -> Iterator[tuple[str, ...]]:
    """The command of a wall whose hosts all do what the simulator does."""
    stream, ssh = folder / "stream", folder / "ssh"
    ssh.write_text(f"#!/bin/sh\nexec tail -c +1 -f {shlex.quote(str(stream))}\n")
    ssh.chmod(0o755)
    follow = [*SYSTEMSCAPE, "--home", str(sim.home), "--json", "--follow"]
    with stream.open("wb") as output, subprocess.Popen(follow, stdout=output, env=environment(sim.home)) as recorder:
        try:
            with playing(sim):
                yield ("/usr/bin/env", f"PATH={folder}:{os.defpath}", *SYSTEMSCAPE)
        finally:
            recorder.terminate()


def _toggle(program: Program, key: str) -> list[float]:
    """When each press was."""
    presses = []
    for number in range(KEY_PRESSES):
        presses.append(program.press(key))
        program.watch(0.45 + 0.013 * number)  # out of step with its polling
    return presses


def _key_row(program: Program, measure: str, presses: list[float], sign: str) -> Row:
    """One press puts `sign` on the screen, and the next takes it off."""
    waits = [program.shown(sign, since=at, on=number % 2 == 0) for number, at in enumerate(presses)]
    return Row(measure, 1000 * max(waits), "ms", 50, f"worst of {len(waits)}; median {1000 * median(waits):.0f} ms")


def hosts(bench: Bench) -> Iterator[Row]:
    count = bench.scaled(HOSTS)
    remotes = [f"--remote=box{number}" for number in range(count)]
    for view, flags, toggles in VIEWS:
        sim, local = bench.home(), bench.home()
        wall, own = local.home, len(fill_store(local)) if view == FULL else 0
        agents = write_history(sim, SESSIONS_PER_HOST, SESSION_BYTES, HOUR)
        keep_busy(sim, agents[-ACTIVE_PER_HOST:], EVENTS_PER_HOST_SECOND)
        with (
            _recording(sim, bench.home().home) as command,
            Program(wall, "--home", str(wall), *flags, *remotes, command=command) as program,
        ):
            program.watch(4 + count / 10)  # the hosts send their history
            before = sim.tally.events
            cost = program.watch(bench.seconds)
            load, rate = f"{view}, {count} hosts", (sim.tally.events - before) / bench.seconds
            pressed = [(name, _toggle(program, key), sign) for name, key, sign in toggles]
            filtered = program.press("/box\r")
            program.watch(1)
            keys = [_key_row(program, f"{load}: {name} to screen", presses, sign) for name, presses, sign in pressed]
            program.shown(f" of {count * SESSIONS_PER_HOST + own} ", since=filtered)  # every host has arrived
            yield Row(f"{load}: peak memory", program.peak_mib, "MiB", 130, f"{rate:.1f} events a second from each")
            yield Row(f"{load}: processor", cost.percent, "%", None, f"{cost.frames_per_second:.1f} fps")
            yield from keys
