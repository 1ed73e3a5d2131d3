"""How long the reader takes over a long log."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import orjson

from benchmarks.bench import DAY, MIB, Bench, Row
from benchmarks.program import Program
from systemscape.demo.agent import Agent
from systemscape.demo.load import hire
from systemscape.demo.simulator import Simulator

BIG_LOG_BYTES = 200_000_000
BIG_SESSION_BYTES, LONG_MESSAGE_BYTES = 40_000_000, 5_000_000
LAST_WORDS = "These are the last words."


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
