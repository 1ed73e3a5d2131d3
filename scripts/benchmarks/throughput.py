"""How fast logs are read, and how long the one-shot commands take."""

import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from random import Random
from statistics import median

import orjson

from benchmarks.baselines import bare_orjson
from benchmarks.bench import DAY, HOUR, KIB, MIB, YEAR, Bench, Row, Unmeasured
from benchmarks.program import SYSTEMSCAPE, environment
from systemscape.activity import Monitor
from systemscape.collect import Scope
from systemscape.demo import running
from systemscape.demo.load import write_history
from systemscape.demo.writers import WRITERS
from systemscape.model import Json

PASSES = 7
LIVE_SLICE_SECONDS = 0.015
YEAR_SESSIONS = 3_650
ARCHIVE_TURNS, ARCHIVE_AGENTS = 1_600, 8
ARCHIVE_CALL_HOOKS = ("post-edit", "post-command")


def _read(scope: Scope, *, live: bool) -> tuple[float, int]:
    """Processor seconds for a whole home, and the calls found. The live view reads the end of each log first."""
    began = time.process_time()
    with closing(Monitor(scope)) as monitor:
        while live and (monitor.loading or not monitor.rest):
            monitor.poll(time.monotonic() + LIVE_SLICE_SECONDS)
        monitor.drain()
        return time.process_time() - began, sum(session.counts.tool_calls for session in monitor.sessions())


def _read_row(name: str, scope: Scope, logs: list[Path], calls: int) -> Row:
    passes = [(bare_orjson(logs), _read(scope, live=False), _read(scope, live=True)) for _ in range(PASSES)]
    (bare, size), (ours, found), (live, found_live) = map(min, zip(*passes, strict=True))
    if not found == found_live == calls:
        raise Unmeasured(f"{name}: {found} and {found_live} calls were read of {calls} written")
    note = f"{size / MIB / ours:.0f} MiB/s; bare {size / MIB / bare:.0f} MiB/s; {live / bare:.1f}× with ends first"
    return Row(f"{name}, against bare orjson", ours / bare, "×", 4, note)


def _archived_turn(turn: int) -> Iterator[Json]:
    """One agent's hooks as it works, then the burst of steps that follows its turn."""
    agent, random = turn % ARCHIVE_AGENTS, Random(turn)
    commands = [f"make test-{random.randrange(200)}" for _ in range(8)]
    hooks: list[Json] = [{"hook": "pre-task", "taskId": f"task-{turn}", "description": f"Mend the import of {turn}"}]
    for command in commands[:4]:
        edit = {"filePath": f"/srv/orchard/src/rows_{random.randrange(200)}.py", "operation": "edit"}
        hooks += [{"hook": "pre-edit", **edit}, {"hook": "post-edit", **edit, "success": True}]
        hooks += [{"hook": "pre-command", "command": command}]
        hooks += [{"hook": "post-command", "command": command, "exitCode": int(random.random() < 0.1)}]
    hooks.append({"hook": "post-task", "taskId": f"task-{turn}", "success": True})
    yield from ({"source_agent_id": agent, "action_type": 1, "metadata": hook} for hook in hooks)
    for place, command in enumerate(commands):
        failure = {"failure_mode": "unmapped"} if random.random() < 0.1 else {}
        step = {"kind": "trajectory-step", "action": f"{command} [args:1 flags:0]", **failure}
        step |= {"outcome": "failure" if failure else "success", "step_id": f"step:{random.getrandbits(48):012x}"}
        step |= {"usage_id": f"usage:{turn}.{place // 2}", "token_count_scope": "assistant-turn"}
        chain = {"source_agent_id": 48_151_623 + agent, "handoff_id": f"chain-{agent}"}
        yield {**chain, "action_type": 5, "metadata": step, "token_count": 21_000, **failure}


def _write_archive(path: Path, turns: int) -> int:
    """An Agentbox archive in which two agents work at a time, and the calls in it."""
    envelope = {"version": 3, "type": "agent_action", "direction": "outbound", "target_node_id": 4242}
    fields = envelope | {"duration_ms": 200, "source_urn": None, "pubkey": None}
    pairs = (zip(_archived_turn(turn), _archived_turn(turn + 1), strict=True) for turn in range(0, turns, 2))
    events = [event for pair in pairs for moment in pair for event in moment]
    began_ms = round(1000 * (time.time() - len(events)))
    records = ({**fields, "id": id, "timestamp": began_ms + 1000 * id, **event} for id, event in enumerate(events, 1))
    path.write_bytes(b"".join(orjson.dumps(record) + b"\n" for record in records))
    return sum("token_count" in event or event["metadata"]["hook"] in ARCHIVE_CALL_HOOKS for event in events)


def read_speed(bench: Bench) -> Iterator[Row]:
    for harness in WRITERS:
        sim = bench.home()
        agents = write_history(sim, bench.scaled(8), 2 * MIB, DAY / 2, [harness])
        yield _read_row(harness, Scope(sim.home), sorted({agent.writer.path for agent in agents}), sim.tally.calls)
    home = bench.home().home
    archive = home / "events.jsonl"
    calls = _write_archive(archive, bench.scaled(ARCHIVE_TURNS))
    yield _read_row("archive", Scope(home, archive=archive), [archive], calls)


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
