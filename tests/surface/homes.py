"""Homes with two projects' history for any harness, and a way to run `surface` on them."""

import json
import sqlite3
import time
from contextlib import closing

from systemscape.activity import Monitor
from systemscape.cli import surface
from systemscape.cli.arguments import parse
from systemscape.collect import Scope
from systemscape.demo.agent import Agent
from systemscape.demo.projects import TASKS
from systemscape.demo.simulator import Simulator
from systemscape.demo.writers import WRITERS

SHOP, OTHER = "/srv/shop", "/srv/shop-two"


def run(*words, environ=None):
    return surface.run(parse(["surface", *map(str, words)]), environ or {})


def append(path, *rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def work(home, harness, folder, prompt):
    """One finished turn, with its line in the harness's prompt log. Returns the session's id."""
    sim = Simulator(home, time.time() - 600, seed=sum((harness + folder + prompt).encode()))
    writer = WRITERS[harness](sim, folder, prompt)
    ms = sim.ms
    for pause in Agent(writer, TASKS[0]._replace(prompt=prompt), 1).turn(3):
        sim.now += pause
    sim.flush()
    if harness == "claude":
        append(
            home / ".claude/history.jsonl",
            {"display": prompt, "timestamp": ms, "project": folder, "sessionId": writer.id},
        )
    elif harness == "codex":
        append(home / ".codex/history.jsonl", {"session_id": writer.id, "ts": ms // 1000, "text": prompt})
    elif harness == "omp":
        with closing(sqlite3.connect(home / ".omp/agent/history.db")) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS history (prompt UNIQUE, created_at, cwd, session_id, use_count)"
            )
            database.execute("INSERT INTO history VALUES (?, ?, ?, ?, 1)", (prompt, ms // 1000, folder, writer.id))
    return writer.id


def read(home, *roots):
    monitor = Monitor(Scope(home, roots=roots))
    monitor.drain()
    return monitor


def contents(folder):
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in folder.rglob("*")}
