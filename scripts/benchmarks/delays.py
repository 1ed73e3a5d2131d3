"""How long the user waits: for a first frame, a new line, a key, and the reader."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import orjson

from benchmarks.bench import DAY, HOUR, MIB, YEAR, Bench, Row
from benchmarks.costs import IDLE_FILES, SESSION_BYTES, usual_home
from benchmarks.program import Program
from systemscape.demo.agent import Agent
from systemscape.demo.load import hire, write_history
from systemscape.demo.simulator import Simulator

BIG_HOME_FILES, BIG_HOME_BYTES = 200, 1_000_000_000
BIG_LOG_BYTES = 200_000_000
BIG_SESSION_BYTES, LONG_MESSAGE_BYTES = 40_000_000, 5_000_000
LAST_WORDS = "These are the last words."
KEY_PRESSES = 8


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
    sim = bench.home()
    oldest, *_ = write_history(sim, max(bench.scaled(8 * IDLE_FILES), 2 * IDLE_FILES), 0, YEAR)
    with Program(sim.home, "--home", str(sim.home), "--flat") as program:
        program.settle()
        marker, at = _say(sim, oldest)
        yield Row("an unselected old file wakes", program.shown(marker, since=at, patience=90), "s", 30)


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


def _rewind(path: Path, words: str) -> None:
    """Send the last prompt again from the same place, which abandons the first."""
    with path.open("r+b") as file:
        file.seek(-min(MIB, path.stat().st_size), os.SEEK_END)
        record = orjson.loads([line for line in file if words.encode() in line and b'"parent' in line][-1])
        record["uuid" if "uuid" in record else "id"] += "0"
        file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))


def _long_session(bench: Bench, harness: str, size: int) -> tuple[Simulator, Agent]:
    sim = bench.home()
    sim.now -= 30 * DAY
    agent = hire(sim, [harness])
    for share, words in ((0.5, "The needle is in the middle."), (1, LAST_WORDS)):
        while sim.tally.bytes < share * bench.scaled(size):
            for pause in agent.turn(12):
                sim.now += pause
        agent.writer.prompt(words)
    sim.flush()
    return sim, agent


def _long_log(bench: Bench, harness: str, size: int, field: str) -> Iterator[Row]:
    """`field` names a field that most records have, and that no message mentions."""
    sim, agent = _long_session(bench, harness, size)
    path, branching = agent.writer.path, harness in ("claude", "pi")
    if branching:
        _rewind(path, LAST_WORDS)
    log = f"{sim.tally.bytes / 1e6:.0f} MB {harness}"
    with Program(sim.home, "view", str(path)) as program:
        rested = program.settle() - program.started
        yield Row(f"{log}: first screen", program.shown(LAST_WORDS), "s", 0.5 if path.suffix == ".jsonl" else None)
        if branching:
            yield Row(f"{log}: branches known", program.shown("2 branches"), "s", 1.5)
        yield Row(f"{log}: indexed, and at rest", rested, "s")
        for measure, word, answer in (
            ("a search", "needle", "is in the middle"),
            ("a search for a field's name", field, "no match"),
        ):
            asked = program.press(f"/{word}\r")
            program.settle()
            yield Row(f"{log}: {measure}", program.shown(answer, since=asked), "s", 1)
        yield Row(f"{log}: peak memory", program.peak_mib, "MiB", 100)
    shutil.rmtree(sim.home)


def _long_message(bench: Bench) -> Iterator[Row]:
    sim = bench.home()
    agent = hire(sim, ["claude"])
    line = "A line – with a token=value, https://example.org and **markup** in it.\n"
    agent.writer.prompt("And now?")
    agent.writer.reply(line * 8 + "The ninth line.\n" + line * (bench.scaled(LONG_MESSAGE_BYTES) // len(line)))
    sim.flush()
    with Program(sim.home, "view", str(agent.writer.path)) as program:
        program.settle()
        for measure, key, answer in (("unfolded", "\r", "The ninth line."), ("inspected", "i", "Source:")):
            pressed = program.press(key)
            program.watch(0.5)
            yield Row(f"a 5 MB message {measure}", 1000 * program.shown(answer, since=pressed), "ms", 50)


def reader(bench: Bench) -> Iterator[Row]:
    yield from _long_log(bench, "claude", BIG_LOG_BYTES, "uuid")
    yield from _long_log(bench, "codex", BIG_LOG_BYTES, "turn_id")
    yield from _long_log(bench, "pi", BIG_LOG_BYTES, "parentId")
    yield from _long_log(bench, "deepseek", BIG_LOG_BYTES, "surfaceOp")
    yield from _long_log(bench, "opencode", BIG_SESSION_BYTES, "time_created")
    yield from _long_message(bench)
