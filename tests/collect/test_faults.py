"""Bad input, through the real command, under caps on memory and time: a clear report, and the rest is read."""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.collect.logs import BOMB, MIB, PROJECT, append, call, claude_log, frame, padding, prompt, put, result

# Root can read anything, so it becomes nobody; but not before the imports, which may lie in root's own folders.
CAPPED = """
import os, resource, sys
import systemscape.cli.arguments, systemscape.cli.commands, systemscape.cli.sources, systemscape.cli.stream
from systemscape.cli import main
from systemscape.harnesses import manifests

resource.setrlimit(resource.RLIMIT_CPU, (8, 8))
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_DATA, (128 << 20, 128 << 20))
if os.environ.get("UNPRIVILEGED") and os.getuid() == 0:
    import json, locale, psutil, shutil
    manifests()
    os.setuid(65534)
sys.exit(main())
"""


def run(home, *arguments, **environ):
    command = [sys.executable, "-c", CAPPED, *arguments, "--home", home]
    done = subprocess.run(command, env={"HOME": str(home), **environ}, capture_output=True, timeout=30)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def outcome(home, **environ):
    """The texts of the events, apart from those of a sound log that has to be read too; and the coverage."""
    claude_log(home, "sound")
    document = json.loads(run(home, "--json", **environ))
    texts = sorted(event["text"] for event in document["events"])
    texts.remove("sound")
    return texts, document["coverage"]


def between(home, middle):
    return put(home / PROJECT / "a.jsonl", prompt("a", "before") + middle + b"\n" + prompt("a", "after"))


def test_binary_junk(tmp_path):
    junk = random.Random(1).randbytes(2 * MIB) + b"y\n" * 200_000
    log = between(tmp_path, junk)
    texts, coverage = outcome(tmp_path)
    assert (texts, coverage["malformed_lines"] > 200_000) == (["after", "before"], True)
    assert coverage["notes"][0].startswith(str(log)) and "first at line 2: not a JSON object" in coverage["notes"][0]


def test_json_ten_thousand_deep(tmp_path):
    # Where Python is new enough to parse it, it is of the wrong shape for both files.
    deep = b'{"type":"user","sessionId":"s","message":' * 10_000 + b"0" + b"}" * 10_000
    between(tmp_path, deep)
    put(tmp_path / ".claude/sessions/1.json", deep)
    texts, coverage = outcome(tmp_path)
    assert (texts, coverage["malformed_lines"], len(coverage["notes"])) == (["after", "before"], 2, 2)


def test_a_zstd_bomb(tmp_path):
    log = put(tmp_path / PROJECT / "a.jsonl", frame(prompt("a", "before")) + BOMB)
    texts, coverage = outcome(tmp_path)
    assert (texts, coverage["errors"]) == (["before"], 1)
    assert coverage["notes"][0] == f"{log}: a zstd frame holds more than 512 MiB"


def test_a_line_of_a_gigabyte(tmp_path):
    log = put(tmp_path / PROJECT / "a.jsonl", prompt("a", "before"))
    os.truncate(log, 1 << 30)
    append(log, b"\n" + prompt("a", "after"))
    texts, coverage = outcome(tmp_path)
    assert (texts, coverage["limited"]) == (["after", "before"], True)
    assert coverage["notes"] == [f"{log}: 991 MiB not read: a first read takes the head and the last 32 MiB"]


def test_a_line_that_no_cut_can_save(tmp_path):
    log = between(tmp_path, b"[" + b'"",' * (8 * MIB))
    texts, coverage = outcome(tmp_path)
    assert (texts, coverage["skipped_lines"]) == (["after", "before"], 1)
    assert coverage["notes"] == [f"{log}: 1 line skipped: over 2 MiB even with strings cut"]


def test_a_document_past_the_limit(tmp_path):
    os.truncate(log := put(tmp_path / ".gemini/tmp/p/chats/session-1.json"), 1 << 30)
    texts, coverage = outcome(tmp_path)
    assert (texts, coverage["notes"]) == ([], [f"{log}: larger than 32 MiB"])


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        (lambda: call("a", "c", "ExitPlanMode", plan="step " * MIB), "? 1\n"),
        (lambda: call("a", "c", command="make") + result("a", "c", "output " * MIB), "* 1\n"),
    ],
    ids=["a plan", "a result"],
)
def test_status_gets_the_state_from_a_last_line_longer_than_the_tail(tmp_path, ending, expected):
    put(tmp_path / PROJECT / "a.jsonl", prompt("a") + padding(2 * MIB) + ending())
    assert run(tmp_path, "status", "--ascii") == expected


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8(tmp_path):
    folder = tmp_path / os.fsdecode(b".claude-\xff/projects/caf\xe9")
    put(folder / os.fsdecode(b"\xfe\x1b[31m.jsonl"), prompt("a", "read") + b"junk\n")
    texts, coverage = outcome(tmp_path)
    assert texts == ["read"]
    for text in (coverage["notes"][0], run(tmp_path, "sources"), run(tmp_path, "sources", "--json")):
        assert "/.claude-\ufffd/projects/caf\ufffd/\ufffd.jsonl" in text


def test_what_cannot_be_read_is_named():
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # pytest's own folders are closed to other users
        home = Path(name)
        home.chmod(0o755)
        closed = [claude_log(home, "a"), claude_log(home, "b", folder=".claude/projects/closed").parent]
        closed += [claude_log(home, "c", folder=".claude-work/projects/p").parents[2]]
        for path in closed:
            path.chmod(0)
        texts, coverage = outcome(home, UNPRIVILEGED="1")
        assert (texts, coverage["errors"], coverage["pending_files"]) == ([], 3, 0)
        assert set(coverage["notes"]) == {f"{path}: Permission denied" for path in closed}
        assert run(home, "sources", UNPRIVILEGED="1").count("grant read access") == 3
