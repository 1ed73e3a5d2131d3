import json
import subprocess
import sys

import pytest

from systemscape import __version__
from tests.activity.live import now_offset
from tests.activity.test_states import QUESTION
from tests.cli.program import COMMAND, document, environment, run
from tests.harnesses.native import Claude, Codex

TOKEN = "ghp_" + "Zq7Lm2Xv9Rt4Kp8Wn3Bc6Hd1Fg5Js0Ya"
OUTPUTS = [["--text"], ["--json"], ["status"], ["sources"], ["sources", "--json"]]


def leaky(home):
    log = Claude("quince-session", start=now_offset() - 9, gitBranch="quince").user(f"deploy quince with {TOKEN}")
    log.call("quince", "mcp__quince__deploy", {"command": f"quince {TOKEN}"}).result(
        "quince", f"bad {TOKEN}", error=True
    )
    log.call("e", "Edit", {"file_path": "/srv/orchard/quince.py"}).result("e").side(
        "ai-title", aiTitle=f"quince {TOKEN}"
    )
    return log.side("quince-record").save(home)


def test_json_has_the_documented_shape(tmp_path):
    path = (
        Claude()
        .user("fix the cart")
        .call("c", "Bash", {"command": "make"})
        .result("c", "boom", error=True)
        .save(tmp_path)
    )
    found = document(tmp_path)
    assert list(found) == ["schema", "events", "sessions", "coverage"]
    assert [event["kind"] for event in found["events"]] == ["failure", "tool", "prompt"]
    expected = {"at": "2026-03-02T09:00:03.000Z", "agent": "claude", "project": "/srv/orchard", "text": "boom"}
    expected |= {"source": str(path), "line": 3, "tool": "Bash", "cause": "error", "paths": []}
    assert expected.items() <= found["events"][0].items()
    (session,) = found["sessions"]
    assert (session["title"], session["state"], session["parent"]) == ("fix the cart", "ended", None)
    assert session["tokens"] == {"input": 3, "output": 10, "cache_read": 500, "cache_write": 40, "context": 543}
    assert (found["coverage"]["files"], found["coverage"]["limited"]) == (1, False)


def test_piped_output_is_text(tmp_path):
    Claude().user("fix the cart").save(tmp_path)
    done = run(tmp_path, "--activity")
    assert "claude  orchard  prompt  fix the cart" in done.stdout
    assert "\x1b" not in done.stdout


def test_home_ignores_the_environment(tmp_path):
    Claude().user("elsewhere").save(tmp_path / "other")
    (tmp_path / "empty").mkdir()
    more = {"CLAUDE_CONFIG_DIR": str(tmp_path / "other/.claude")}
    assert len(document(tmp_path, **more)["events"]) == 1
    assert document(tmp_path / "other", "--home", tmp_path / "empty", **more)["events"] == []


def test_the_demo_opens_no_real_history_and_leaves_no_folder(tmp_path):
    Claude().user("a real prompt").save(tmp_path)
    (tmp_path / "tmp").mkdir()
    found = document(tmp_path, "--demo", TMPDIR=str(tmp_path / "tmp"))
    assert len(found["sessions"]) > 10
    assert "a real prompt" not in json.dumps(found)
    assert list((tmp_path / "tmp").iterdir()) == []


def test_credentials_are_masked_unless_asked_for(tmp_path):
    leaky(tmp_path)
    for output in ("--text", "--json"):
        assert TOKEN[4:12] not in run(tmp_path, output).stdout
        assert TOKEN in run(tmp_path, output, "--show-secrets").stdout


@pytest.mark.parametrize("output", OUTPUTS, ids=" ".join)
def test_private_output_has_no_text_path_or_name(tmp_path, output):
    with leaky(tmp_path).open("a") as file:
        file.write("quince, and not JSON\n")
    shown = run(tmp_path, *output, "--private").stdout
    assert shown.strip()
    assert not [word for word in ("quince", "orchard", tmp_path.name) if word in shown]


def test_private_aliases_are_stable_and_counts_remain(tmp_path):
    leaky(tmp_path)
    first, second = (document(tmp_path, "--private") for _ in range(2))
    assert first["sessions"][0]["title"] == second["sessions"][0]["title"]
    assert first["sessions"][0]["counts"]["failures"] == 1
    assert {event["session"] for event in first["events"]} == {first["sessions"][0]["id"]}


def test_status_is_one_line_of_marks(tmp_path):
    assert run(tmp_path, "status").stdout == "· 0\n"
    start = now_offset() - 9
    Claude("asks", start=start).user("#[fg=red]").call("q", "AskUserQuestion", QUESTION).save(tmp_path)
    Codex(start=start).prompt("go").done(error={"message": "overloaded"}).save(tmp_path)
    for name in "ab":
        Claude(name, start=start, prefix=name).user("go").save(tmp_path)
    assert run(tmp_path, "status").stdout == "? 1  ✗ 1  ● 2\n"
    assert run(tmp_path, "--home", tmp_path, "status", "--ascii").stdout == "? 1  x 1  * 2\n"
    assert run(tmp_path, "status", "--tmux").stdout.startswith("#[fg=yellow,bold]? 1#[default]  #[fg=red]✗ 1")


@pytest.mark.parametrize("output", OUTPUTS, ids=" ".join)
def test_one_shot_commands_load_no_screen_library(tmp_path, output):
    leaky(tmp_path)
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *output]
    done = subprocess.run(command, env=environment(tmp_path), capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "orjson" in loaded
    assert not loaded & {"numpy", "urwid", "blessed", "PIL"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--home", "/no/such/home"], "/no/such/home: No such file"),
        (["--root", "/no/such\x1b[2J"], "/no/such: No such file"),
        (["view", "/no/such/log"], "No such file"),
        (["--private", "--show-secrets"], "--show-secrets cannot be used with --private"),
        (["--follow"], "--follow goes with --json"),
        (["--json", "status"], "--json cannot be used with status"),
        (["--demo", "view", "."], "--demo cannot be used with view"),
        (["--private", "surface", "plan", "pi", "--project", "."], "--private cannot be used with surface"),
        (["surface", "plan", "pi", "--project", ""], "the path is empty"),
        (["--fps", "fast"], "whole number"),
        (["--notify", "loud"], "give off"),
    ],
)
def test_a_wrong_argument_is_one_line_that_names_the_cause(tmp_path, arguments, cause):
    done = run(tmp_path, *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr


def test_a_plan_honours_the_flags_before_its_command(tmp_path):
    for name in ("other", "shop"):
        (tmp_path / name).mkdir()
    plan = document(tmp_path, "--home", tmp_path / "other", "surface", "plan", "pi", "--project", tmp_path / "shop")
    assert plan["create"][0].startswith(f"{tmp_path}/other/.pi/")


@pytest.mark.parametrize(("redirection", "cause"), [(">&-", "is closed"), ("1</dev/null", "Bad file descriptor")])
def test_output_that_cannot_be_written_is_one_line_that_names_the_cause(tmp_path, redirection, cause):
    command = ["sh", "-c", f'"$@" --text {redirection}', "sh", *COMMAND]
    done = subprocess.run(command, env=environment(tmp_path), capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert cause in done.stderr


def test_version_and_help(tmp_path):
    assert run(tmp_path, "--version").stdout == f"systemscape {__version__}\n"
    assert "--demo" in run(tmp_path, "--help").stdout


def test_a_closed_pipe_ends_the_output_quietly(tmp_path):
    log = Claude()
    for _ in range(2000):
        log.user("words " * 30)
    log.save(tmp_path)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "--text"], env=environment(tmp_path), **pipes) as process:
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (0, b"")


def test_follow_gives_what_exists_and_then_what_happens(tmp_path):
    log = Claude(start=now_offset() - 5).user("first")
    log.save(tmp_path)
    with subprocess.Popen(
        [*COMMAND, "--json", "--follow"], env=environment(tmp_path), stdout=subprocess.PIPE
    ) as process:
        events = (line["event"]["text"] for line in map(json.loads, process.stdout) if "event" in line)
        assert next(events) == "first"
        log.say("second").save(tmp_path)
        assert next(events) == "second"
        process.stdout.close()
        assert process.wait(30) == 0
