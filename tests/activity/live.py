"""Logs that are being written now, and real processes that stand in for their agents."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from systemscape.activity import Monitor
from systemscape.activity.processes import ProcessTable
from systemscape.collect import Scope
from tests.harnesses.native import START

# It does what each line on its input says, and answers when it has.
_STAND_IN = """
import fcntl, subprocess, sys
held = []
print(flush=True)
for line in sys.stdin:
    verb, _, what = line.strip().partition(" ")
    if verb == "run":
        command = [sys.executable, "-c", "import sys; sys.stdin.read()", what]
        held.append(subprocess.Popen(command, stdin=subprocess.PIPE))
    else:
        held.append(open(what, "a"))
        if verb == "lock":
            fcntl.flock(held[-1], fcntl.LOCK_EX | fcntl.LOCK_NB)
    print(flush=True)
"""


def now_offset():
    """The `start` that gives a builder's records the present time."""
    return time.time() - START


class Watcher:
    """A monitor with a clock that the test moves."""

    def __init__(self, home, now, processes=None, **options):
        self.now = now
        self.monitor = Monitor(Scope(home), clock=lambda: self.now, processes=processes or ProcessTable(), **options)
        self.monitor.drain()

    def after(self, seconds=0):
        self.now += seconds
        self.monitor.drain()
        return self.monitor.sessions()

    def state(self, seconds=0):
        (session,) = self.after(seconds)
        return session.label


class StandIn:
    def __init__(self, process):
        self.process, self.pid = process, process.pid
        process.stdout.readline()

    def do(self, verb, what):
        print(verb, what, file=self.process.stdin, flush=True)
        self.process.stdout.readline()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def announce(self, home, session, status=None, at=None, **fields):
        """Write the status file that Claude Code keeps."""
        record = {"pid": self.pid, "sessionId": session, "cwd": "/srv/orchard", "kind": "interactive"}
        record["startedAt"] = psutil.Process(self.pid).create_time() * 1000 + 500
        with suppress(OSError):
            record["procStart"] = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[19]
            record["pidDomain"] = "linux::" + os.readlink("/proc/self/ns/pid")
        if status:
            record |= {"status": status, "statusUpdatedAt": at * 1000}
        path = home / ".claude" / "sessions" / f"{self.pid}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(record | fields))
        return path


@contextmanager
def stand_in(*arguments, cwd=None):
    command = [sys.executable, "-c", _STAND_IN, *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd=cwd) as process:
        yield StandIn(process)
