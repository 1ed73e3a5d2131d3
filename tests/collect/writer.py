"""A SQLite writer in a process of its own: within one process, connections share their locks and their WAL index."""

import json
import subprocess
import sys
from contextlib import contextmanager

_PROGRAM = """
import json, sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=0)
database.execute("PRAGMA synchronous = OFF")
database.execute("PRAGMA journal_mode = WAL")
for line in sys.stdin:
    print(json.dumps(database.execute(*json.loads(line)).fetchall()), flush=True)
database.close()
"""


@contextmanager
def wal_writer(path):
    """Gives a function that runs one statement and returns its rows."""
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-I", "-S", "-c", _PROGRAM, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:

        def execute(sql, values=()):
            print(json.dumps([sql, values]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield execute


def snapshot(folder):
    """Every file's bytes and time of change."""
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}
