import json
import subprocess
import sys

import pytest

from tests.harnesses.native import Claude, write
from tests.transcript.reading import TOKEN, append


def view(home, *arguments, flags=()):
    command = [sys.executable, *flags, "-m", "systemscape", "view", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env={"HOME": str(home), "TZ": "UTC"}, timeout=60)


@pytest.fixture
def log(tmp_path):
    log = Claude().user(f"deploy with {TOKEN}").call("a", "Bash", {"command": "make"})
    path = log.result("a", "no rule\nstop", error=True).say("It **failed**.").side("hologram").save(tmp_path)
    append(path, b"{broken\n")
    return path


def test_text_is_the_whole_branch_with_diagnostics_on_stderr_and_loads_no_screen(tmp_path, log):
    done = view(tmp_path, log, "--text", flags=["-X", "importtime"])
    assert done.stdout == (
        "● You  2026-03-02 09:00:01\n  deploy with [masked]\n\n"
        "✗ Bash  (error)  2026-03-02 09:00:02\n  make\n  │ no rule\n  │ stop\n\n"
        "● Claude Code  2026-03-02 09:00:04\n  It **failed**.\n\n"
    )
    assert f"systemscape: {log}:6: not valid JSON" in done.stderr and done.returncode == 0
    assert not any(f" {heavy}" in done.stderr for heavy in ("urwid", "numpy", "PIL", "blessed"))


def test_json_is_the_scenes_document_with_the_diagnostics(tmp_path, log):
    document = json.loads(view(tmp_path, log, "--json").stdout)
    assert [event["kind"] for event in document["events"]] == ["reply", "failure", "tool", "prompt"]
    assert document["diagnostics"][1] == {"message": "not valid JSON", "source": str(log), "line": 6, "count": 1}
    chat = write(tmp_path / "chat.jsonl", [{"role": "user", "text": "hi"}, {"role": "ai", "text": "ho"}])
    events = json.loads(view(tmp_path, chat, "--json", "--format", "generic").stdout)["events"]
    assert [(event["kind"], event["text"], event["line"]) for event in events] == [
        ("reply", "ho", 2),
        ("prompt", "hi", 1),
    ]


@pytest.mark.parametrize("output", ["--text", "--json"])
def test_private_output_holds_no_text_or_path(tmp_path, log, output):
    done = view(tmp_path, log, output, "--private")
    assert done.returncode == 0 and "09:00:04" in done.stdout
    assert not [
        word for word in ("deploy", "make", "no rule", "hologram", "orchard") if word in done.stdout + done.stderr
    ]


def test_a_refusal_is_one_line_and_exit_2(tmp_path):
    for path, cause in [(write(tmp_path / "x.jsonl", [{"a": 1}]), "--format"), (tmp_path, "folder")]:
        done = view(tmp_path, path, "--text")
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1) and cause in done.stderr
