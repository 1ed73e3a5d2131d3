"""Writing small logs, and watching them."""

import json
import os
import sys
import time
from datetime import UTC, datetime

from systemscape.activity import Monitor
from systemscape.activity.processes import ProcessTable
from systemscape.collect import Scope

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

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


def _claude(session, key, role, message, age):
    stamp = datetime.fromtimestamp(time.time() - age, UTC).isoformat()
    record = {"type": role, "uuid": key, "sessionId": session, "cwd": "/srv/orchard", "timestamp": stamp}
    return line(record | {"message": {"role": role, **message}})


def prompt(session, text="", age=0):
    return _claude(session, f"{session}:{text[:20]}", "user", {"content": text or session}, age)


def call(session, key, tool="Bash", age=0, **arguments):
    block = {"type": "tool_use", "id": key, "name": tool, "input": arguments}
    return _claude(session, f"{key}:call", "assistant", {"id": key, "content": [block]}, age)


def result(session, key, text, error=False):
    block = {"type": "tool_result", "tool_use_id": key, "content": text, "is_error": error}
    return _claude(session, f"{key}:result", "user", {"content": [block]}, 0)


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
