"""What the program costs while it is left running: processor, output and memory."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing

import psutil
from capture import Pane

from benchmarks.baselines import stock_urwid
from benchmarks.bench import DAY, HOUR, KIB, YEAR, Bench, Row, Unmeasured
from benchmarks.program import SYSTEMSCAPE, Cost, Program, cpu_seconds
from systemscape.activity import Monitor
from systemscape.collect import Scope
from systemscape.demo import playing
from systemscape.demo.agent import Agent
from systemscape.demo.load import keep_busy, write_history
from systemscape.demo.simulator import Simulator
from systemscape.demo.writers import WRITERS

FPS = 24
SESSIONS, ACTIVE_SESSIONS = 40, 10
SESSION_BYTES = 400 * KIB
EVENTS_PER_SESSION_SECOND = 0.2
IDLE_FILES = 256
FULL_TREE_FILES = 15_000
STORE_EVENTS = 50_000
FLOOD_EVENTS_PER_SECOND = 1_000
RISE_SECONDS = 2
# The real program, but for the five minutes that it would wait before it slows down.
SOON_CALM = "import sys, systemscape.ui.tour as t, systemscape.cli as c; t.CALM_SECONDS = 0; sys.exit(c.main())"


def usual_home(bench: Bench, active: int = ACTIVE_SESSIONS) -> Simulator:
    sim = bench.home()
    write_history(sim, bench.scaled(SESSIONS) - min(active, bench.scaled(SESSIONS)), SESSION_BYTES, 20 * HOUR)
    if active:
        keep_busy(sim, write_history(sim, active, SESSION_BYTES, HOUR), active * EVENTS_PER_SESSION_SECOND)
    return sim


def _steady(program: Program, seconds: float) -> Cost:
    program.settle()
    program.watch(RISE_SECONDS)
    return program.watch(seconds)


def _touring(bench: Bench, sim: Simulator, size: tuple[int, int]) -> tuple[Cost, float]:
    with playing(sim), Program(sim.home, "--home", str(sim.home), size=size) as program:
        cost = _steady(program, bench.seconds)
        if not cost.frames_per_second:
            raise Unmeasured("the tour drew no frames")
        return cost, program.resident_mib


def _rates(cost: Cost) -> str:
    return f"{cost.frames_per_second:.1f} fps, {cost.bytes_per_second / KIB:.0f} KiB/s"


def tour(bench: Bench) -> Iterator[Row]:
    sim = usual_home(bench)
    cost, resident = _touring(bench, sim, (200, 65))
    yield Row("tour at 200×65: processor", cost.percent, "%", 6, _rates(cost))
    yield Row("tour at 200×65: output", cost.bytes_per_second / KIB, "KiB/s", 300)
    yield Row("tour at 200×65: memory", resident, "MiB", 80)
    with closing(Monitor(Scope(sim.home))) as monitor:
        monitor.drain()
        stock_seconds, stock_bytes = stock_urwid(monitor.current()[0], (200, 65), FPS)
    ours_ms = 10 * cost.percent / cost.frames_per_second
    note = f"stock urwid: {stock_seconds * 1000:.1f} ms and {stock_bytes / KIB:.0f} KiB a frame"
    yield Row("whole program for each frame, against ⅓ of stock", ours_ms, "ms", stock_seconds * 1000 / 3, note)


def wall(bench: Bench) -> Iterator[Row]:
    cost, _ = _touring(bench, usual_home(bench), (512, 180))
    yield Row("tour at 512×180: processor", cost.percent, "%", 20, _rates(cost))


def drift(bench: Bench) -> Iterator[Row]:
    sim = usual_home(bench, active=0)
    with Program(sim.home, "--home", str(sim.home), command=(sys.executable, "-c", SOON_CALM)) as program:
        cost = _steady(program, bench.seconds)
    yield Row("nothing active: processor", cost.percent, "%", 2, _rates(cost))


def hidden(bench: Bench) -> Iterator[Row]:
    sim = usual_home(bench)
    with playing(sim), Pane([*SYSTEMSCAPE, "--home", str(sim.home)], 200, 65) as pane:
        time.sleep(4 + bench.scale)
        if "TOUR" not in pane.text():
            raise Unmeasured(f"no tour in the pane: {pane.text().strip()[-300:]!r}")
        program = psutil.Process(pane.pid)
        processes = (program, psutil.Process(program.ppid()))
        before = [cpu_seconds(process) for process in processes]
        time.sleep(bench.seconds)
        own, server = (100 * (cpu_seconds(p) - was) / bench.seconds for p, was in zip(processes, before, strict=True))
    yield Row("detached in tmux: processor", own, "%", 1, f"and {server:.2f}% in tmux itself")


def idle(bench: Bench) -> Iterator[Row]:
    sim = bench.home()
    write_history(sim, bench.scaled(IDLE_FILES), 40 * KIB, 20 * HOUR)
    for view, flags in (("flat", ["--flat"]), ("paused", [])):
        with Program(sim.home, "--home", str(sim.home), *flags) as program:
            program.settle()
            program.press("" if flags else " ")
            cost = _steady(program, bench.seconds)
        yield Row(f"{view}, {sim.tally.sessions} idle files: processor", cost.percent, "%", 0.5)
        yield Row(f"{view}, {sim.tally.sessions} idle files: output", cost.bytes_per_second, "B/s", 100)


def active(bench: Bench) -> Iterator[Row]:
    sim = bench.home()
    write_history(sim, bench.scaled(FULL_TREE_FILES), 0, YEAR)
    sim.skip(time.time() - sim.now)
    keep_busy(sim, write_history(sim, 20, SESSION_BYTES, HOUR), 20 * EVENTS_PER_SESSION_SECOND)
    with playing(sim), Program(sim.home, "--home", str(sim.home), "--flat") as program:
        cost = _steady(program, bench.seconds)
    yield Row(f"flat, 20 active among {sim.tally.sessions:,} files: processor", cost.percent, "%", 0.75, _rates(cost))


def idle_by_harness(bench: Bench) -> Iterator[Row]:
    for harness in WRITERS:
        sim = bench.home()
        write_history(sim, bench.scaled(IDLE_FILES), 0, 20 * HOUR, [harness])
        with Program(sim.home, "--home", str(sim.home), "--flat") as program:
            program.settle()
            cost = program.watch(bench.seconds / 2)
        yield Row(f"flat, {sim.tally.sessions} idle {harness} sessions: processor", cost.percent, "%", 0.5)


def fill_store(sim: Simulator, times: float = 1.2) -> list[Agent]:
    agents = []
    while sim.tally.events < STORE_EVENTS * times:
        agents += write_history(sim, 4, 6 * KIB * KIB, DAY / 2)
    return agents


def memory(bench: Bench) -> Iterator[Row]:
    sim = bench.home()
    agents = fill_store(sim, max(1.2, bench.scale))
    keep_busy(sim, agents[-20:], FLOOD_EVENTS_PER_SECOND)
    with Program(sim.home, "--home", str(sim.home)) as program:
        program.settle()
        yield Row("a full store: peak", program.peak_mib, "MiB", 130, f"{sim.tally.events:,} events written")
        sim.skip(time.time() - sim.now)
        with playing(sim):
            program.watch(bench.seconds)
            before, events = program.resident_mib, sim.tally.events
            program.watch(bench.seconds)
        note = f"{program.resident_mib - before:+.1f} MiB over the last {sim.tally.events - events:,} events"
        yield Row("a full store, under a flood", program.resident_mib, "MiB", 130, note)
