"""How long the reader takes: on the screen, as `view --text` and `--json`, and through the Python API."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import orjson

from benchmarks.bench import DAY, KIB, MIB, Bench, Row, Unmeasured
from benchmarks.program import SYSTEMSCAPE, Program, environment
from systemscape.demo.agent import Agent
from systemscape.demo.load import hire, write_history
from systemscape.demo.simulator import Simulator

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

BIG_LOG_BYTES = 200_000_000
BIG_SESSION_BYTES, LONG_MESSAGE_BYTES = 40_000_000, 5_000_000
PRINTED_LOG_BYTES, FOLDER_FILES, HOME_SESSIONS = 20_000_000, 1000, 20
ZSTD_MIB, WHOLE_MESSAGE_BYTES = 500, 30_000_000  # just within the reader's limits, whatever the scale
UP, DOWN, PAGE_UP, PAGE_DOWN = "\x1b[A", "\x1b[B", "\x1b[5~", "\x1b[6~"
# Each changes the screen. A sheet is closed by the key that opened it.
LOG_KEYS = ("k", "j", UP, DOWN, PAGE_UP, PAGE_DOWN, *"gj\rzZZiiaaee??ppGtb-")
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
        while sim.tally.bytes < share * size:
            for pause in agent.turn(12):
                sim.now += pause
        agent.writer.prompt(words)
    sim.flush()
    return sim, agent


def _slowest_key(program: Program, subject: str, keys: Sequence[str]) -> Row:
    waits = []
    for key in keys:
        pressed = program.press(key)
        while not program.watch(0.002).frames_per_second:
            if time.monotonic() > pressed + 10:
                raise Unmeasured(f"{subject}: {key!r} changed nothing")
        waits.append((time.monotonic() - pressed, key))
        program.watch(0.1)
    wait, key = max(waits)
    return Row(f"{subject}: the slowest key", 1000 * wait, "ms", 50, f"{key!r}, of {len(keys)}")


def _long_log(bench: Bench, harness: str, size: int, field: str) -> Iterator[Row]:
    """`field` names a field that most records have, and that no message mentions."""
    sim, agent = _long_session(bench, harness, size)
    path, branching = agent.writer.path, harness in ("claude", "pi")
    if branching:
        _rewind(path, LAST_WORDS)
    log = f"{sim.tally.bytes / 1e6:.0f} MB {harness}"
    passes = max(1, size / BIG_LOG_BYTES)  # a budget for reading all of a log grows with it
    with Program(sim.home, "view", str(path)) as program:
        rested = program.settle() - program.started
        yield Row(f"{log}: first screen", program.shown(LAST_WORDS), "s", 0.5)
        if branching:
            yield Row(f"{log}: branches known", program.shown("branches (t)"), "s", 1.5 * passes)
        yield Row(f"{log}: indexed, and at rest", rested, "s")
        for measure, word, answer in (
            ("a search", "needle", "is in the middle"),
            ("a search for a field's name", field, "no match"),
        ):
            asked = program.press(f"/{word}\r")
            program.settle()
            yield Row(f"{log}: {measure}", program.shown(answer, since=asked), "s", passes)
        program.press("G")
        program.watch(0.2)
        yield _slowest_key(program, log, LOG_KEYS)
        yield Row(f"{log}: peak memory", program.peak_mib, "MiB", 100)
    shutil.rmtree(sim.home)


def _long_message(bench: Bench) -> Iterator[Row]:
    sim = bench.home()
    agent = hire(sim, ["claude"])
    line = "A line – with a token=value, https://example.org and **markup** in it.\n"
    agent.writer.prompt("And now?")
    size = min(bench.scaled(LONG_MESSAGE_BYTES), WHOLE_MESSAGE_BYTES)
    agent.writer.reply(line * 8 + "The ninth line.\n" + line * (size // len(line)) + LAST_WORDS)
    message = f"a {size / 1e6:g} MB message"
    sim.flush()
    with Program(sim.home, "view", str(agent.writer.path)) as program:
        program.settle()
        pressed = program.press("\r")
        program.watch(0.5)
        yield Row(f"{message} unfolded", 1000 * program.shown("The ninth line.", since=pressed), "ms", 50)
        pressed = program.press("i")
        program.watch(1)
        yield Row(f"{message} inspected", 1000 * program.shown("Source:", since=pressed), "ms", 50)
        yield Row(f"{message}: its raw JSON laid out", 1000 * program.shown('"role"', since=pressed), "ms")
        program.press("i")
        program.watch(0.2)
        asked = program.press("/last words\r")
        program.settle()
        yield Row(f"{message} searched", program.shown(LAST_WORDS, since=asked), "s", 1)


def _folder(bench: Bench) -> Iterator[Row]:
    sim, files = bench.home(), bench.scaled(FOLDER_FILES)
    [agent] = write_history(sim, 1, 60 * KIB, DAY, ["claude"])
    (folder := sim.home / "logs").mkdir()
    for number in range(files):
        os.link(agent.writer.path, folder / f"log-{number}.jsonl")
    subject = f"a folder of {files:,}"
    with Program(sim.home, "view", str(folder)) as program:
        program.settle()
        yield Row(f"{subject}: first screen", program.shown("claudecode"), "s", 0.5)
        asked = program.press("/claudecode")
        program.settle()
        yield Row(f"{subject}: filtered by format", program.shown("log-", "/claudecode", since=asked), "s")
        yield _slowest_key(program, subject, ("x", "\x7f", DOWN, PAGE_DOWN, "\r", *"bgGpp-"))


def _run(measure: str, home: Path, *command: str | Path) -> Row:
    began = time.monotonic()
    done = subprocess.run(command, env=environment(home), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode:
        raise Unmeasured(f"{measure}: exit status {done.returncode}: {done.stderr[-300:]!r}")
    return Row(measure, time.monotonic() - began, "s")


def _api(measure: str, home: Path, code: str, path: Path) -> Row:
    program = f"import sys; from systemscape import api; path = sys.argv[1]; {code}"
    return _run(measure, home, sys.executable, "-c", program, path)


def _printed(bench: Bench) -> Iterator[Row]:
    sim, agent = _long_session(bench, "claude", bench.scaled(PRINTED_LOG_BYTES))
    path, log = agent.writer.path, f"{sim.tally.bytes / 1e6:.0f} MB claude"
    for flag in ("--text", "--json"):
        yield _run(f"{log}: view {flag}", sim.home, *SYSTEMSCAPE, "view", path, flag)


def api(bench: Bench) -> Iterator[Row]:
    """Each from launch, in a process of its own."""
    sim, agent = _long_session(bench, "claude", bench.scaled(PRINTED_LOG_BYTES))
    path, log = agent.writer.path, f"{sim.tally.bytes / 1e6:.0f} MB claude"
    yield _api("import systemscape.api", sim.home, "", path)
    yield _api(f"{log}: open_log", sim.home, "api.open_log(path)", path)
    each = "log = api.open_log(path); sum(len({}) for message in log)"
    yield _api(f"{log}: and each message's text", sim.home, each.format("message.text"), path)
    yield _api(f"{log}: and each message's records", sim.home, each.format("log.records(message)"), path)
    sim, sessions = bench.home(), bench.scaled(HOME_SESSIONS)
    write_history(sim, sessions, MIB, DAY)
    for name in ("sessions", "events"):
        yield _api(f"{sessions} sessions of 1 MiB: {name}", sim.home, f"[*api.{name}(path)]", sim.home)


def _bombs(bench: Bench) -> Iterator[Row]:
    """Half a gigabyte of junk between a session and its last words, in a few kilobytes of zstd."""
    for subject, junk in (
        ("a bomb of one line", b"x" * MIB),
        ("a bomb of blank lines", b"\n" * MIB),
        ("a bomb of tiny lines", b"{}\n\n" * (MIB // 4)),
    ):
        sim, agent = _long_session(bench, "claude", 100 * KIB)
        *earlier, last = agent.writer.path.read_bytes().splitlines(keepends=True)
        path = sim.home / "bomb.jsonl.zst"
        frames = [zstd.compress(junk)] * min(ZSTD_MIB, bench.scaled(ZSTD_MIB))
        path.write_bytes(b"".join([zstd.compress(b"".join(earlier)), *frames, zstd.compress(b"\n" + last)]))
        with Program(sim.home, "view", str(path)) as program:
            yield Row(f"{subject}: its end shown", program.shown(LAST_WORDS, patience=60), "s")
            yield _slowest_key(program, subject, "??" * 8)
        yield _run(f"{subject}: view --text", sim.home, *SYSTEMSCAPE, "view", path, "--text")


def reader(bench: Bench) -> Iterator[Row]:
    size = bench.scaled(BIG_LOG_BYTES)
    yield from _long_log(bench, "claude", size, "uuid")
    yield from _long_log(bench, "codex", size, "turn_id")
    yield from _long_log(bench, "pi", size, "parentId")
    yield from _long_log(bench, "deepseek", min(size, ZSTD_MIB * MIB), "surfaceOp")
    yield from _long_log(bench, "opencode", bench.scaled(BIG_SESSION_BYTES), "time_created")
    for measures in (_long_message, _folder, _printed, _bombs):
        yield from measures(bench)
