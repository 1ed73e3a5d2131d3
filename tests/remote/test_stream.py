"""`--json --follow`, which is what a remote host runs."""

import json
import subprocess
from contextlib import contextmanager

from tests.ui.rig import Log
from tests.ui.tmux import PATIENCE_SECONDS, command

TOKEN = "ghp_" + "a1B2c3D4e5" * 4


@contextmanager
def following(home):
    line, pipe = command("--home", home, "--json", "--follow"), subprocess.PIPE
    with subprocess.Popen(line, env={"HOME": str(home)}, stdout=pipe, stderr=pipe) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, condition):
    """(kind, body) for each line. Heartbeats end a wait that would otherwise never end."""
    lines = []
    while not lines or not condition(*lines[-1]):
        lines += json.loads(process.stdout.readline()).items()
        assert len(lines) < 15, lines
    return lines


def caught_up(kind, body):
    return kind == "coverage" and "snapshot" not in body


def test_it_sends_what_exists_then_what_happens_then_what_has_gone(tmp_path):
    log = Log(tmp_path, "ledger", f"Use {TOKEN}").call("Bash", command="make")
    with following(tmp_path) as process:
        lines = read_until(process, caught_up)
        assert lines[0][1]["snapshot"] is True
        assert [body["kind"] for kind, body in lines if kind == "event"] == ["prompt", "tool"]
        assert [body["id"] for kind, body in lines if kind == "session"][-1] == log.id
        assert TOKEN[4:12] not in str(lines)

        log.ask("Ship it?")
        lines = read_until(process, lambda kind, _: kind == "event")
        assert [body["state"] for kind, body in lines if kind == "session"][-1] == "needs_you"
        assert lines[-1][1]["text"] == "Ship it?"

        log.path.unlink()
        lines = read_until(process, lambda _, body: body.get("gone"))
        assert "event" not in dict(lines) and lines[-1][1]["id"] == log.id


def test_it_exits_quietly_when_its_reader_goes_even_with_nothing_to_say(tmp_path):
    with following(tmp_path) as process:
        read_until(process, caught_up)
        process.stdout.close()
        assert process.wait(PATIENCE_SECONDS / 4) == 0  # sooner than a heartbeat would find out
        assert process.stderr.read() == b""
