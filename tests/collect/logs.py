"""Writing small logs, and watching them."""

import json
import os
import time

from systemscape.activity import Monitor
from systemscape.activity.processes import ProcessTable
from systemscape.collect import Scope
from systemscape.collect.zstandard import zstd
from tests.harnesses.native import START, Claude

KIB, MIB = 1 << 10, 1 << 20
HOUR, DAY = 3_600, 86_400
BOMB = b"\x28\xb5\x2f\xfd\x00\x38" + b"\x02\x00\x10x" * 80_000  # a zstd frame of blocks of 128 KiB each: 10 GiB
PROJECT = ".claude/projects/-srv-orchard"


def frame(content):
    return zstd.compress(content, options={zstd.CompressionParameter.checksum_flag: 1})


def append(path, content):
    with open(path, "ab") as file:
        file.write(content)


def put(path, content=b"", age=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if age:
        os.utime(path, (time.time() - age,) * 2)
    return path


def line(record):
    return json.dumps(record).encode() + b"\n"


def _claude(session, age=0):
    """A log whose first record is that many seconds old."""
    return Claude(session, start=time.time() - age - START - 1)


def prompt(session, text="", age=0):
    return line(*_claude(session, age).user(text or session, uuid=f"{session}:{text[:20]}").records)


def call(session, key, tool="Bash", age=0, **arguments):
    return line(*_claude(session, age).call(key, tool, arguments, id=key, uuid=f"{key}:call").records)


def result(session, key, text, error=False):
    return line(*_claude(session).result(key, text, error=error, uuid=f"{key}:result").records)


def padding(size):
    """Records that give no event."""
    return line({"type": "tag", "tag": "x" * 4_000}) * (size // 4_000)


def claude_log(home, session, age=0, folder=PROJECT):
    """A session of one prompt, which is its id."""
    return put(home / folder / f"{session}.jsonl", prompt(session, age=age), age)


def archived(text, at=None):
    stamp = round((at or time.time()) * 1000)
    return line({"timestamp": stamp, "source_agent_id": 7, "metadata": {"step_id": text, "action": text}})


def watching(home, file_limit=256, since=0, **scope):
    monitor = Monitor(Scope(home, **scope), processes=ProcessTable(), file_limit=file_limit, since=since)
    monitor.drain()
    return monitor


def one_watch(monitor):
    """What a screen does once a second."""
    monitor.shelf.watch()
    while monitor.poll(time.monotonic() + 1) or not monitor.rest:
        pass


def ids(monitor):
    return {session.id for session in monitor.sessions()}


def said(events):
    return sorted(event.text for event in events)


def notes(monitor):
    return "\n".join(monitor.coverage().notes)
