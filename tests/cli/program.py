"""Running the real command in a cleared environment."""

import json
import os
import subprocess
import sys

COMMAND = [sys.executable, "-m", "systemscape"]


def environment(home, **more):
    return {
        "PATH": os.environ["PATH"],
        "HOME": str(home),
        "WORKSPACE": str(home / "workspace"),
        "LANG": "C.UTF-8",
    } | more


def run(home, *arguments, **more):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=environment(home, **more), capture_output=True, text=True, timeout=60)


def document(home, *arguments, **more):
    done = run(home, "--json", *arguments, **more)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)
