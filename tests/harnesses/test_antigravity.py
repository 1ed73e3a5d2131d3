import json

import pytest

from systemscape.harnesses import detect
from systemscape.harnesses.antigravity.transcript import AntigravityParser
from systemscape.model import State, Tokens
from tests.collect.writer import snapshot, wal_writer
from tests.harnesses.builders import Antigravity, edits, failures, millis, read
from tests.harnesses.native import PROJECT, START, Heard, texts, write
from tests.support import read_home


def test_results_pair_with_calls_and_both_wordings_of_an_exit_code_fail(tmp_path):
    log = Antigravity().prompt("go").call("run_command", CommandLine="make", Cwd="/scratch", toolSummary="Build")
    log.result("\n\t\tThe command failed with exit code: 2\n\t\tStdout:\n\t\tno rule\n\t\tStderr:\n", "RUN_COMMAND")
    log.call("run_command", CommandLine="true").result("\nThe command exited with code 0.\nOutput:\n")
    log.call("run_command", CommandLine="false").result("\nThe command exited with code 10.\nStdout:\n\nStderr:\n")
    log.call("view_file", AbsolutePath="log").result("The command exited with code 1.")
    session, events = read(log.call("write_to_file", TargetFile=f"{PROJECT}/a.py").result().say("Done."), tmp_path)
    assert texts(events, "tool")[:4] == ["make", "true", "false", "log"]
    assert failures(events) == [("error", "Exit code 2 no rule"), ("error", "Exit code 10")]
    assert (edits(events), session.state, session.project) == (["a.py"], State.DONE, "")


def test_a_gap_after_an_edit_is_a_probable_failure_and_after_a_command_a_late_result(tmp_path):
    log = Antigravity().prompt("go").call("write_to_file", TargetFile="a.py")
    log.step += 1
    log.call("run_command", CommandLine="make").result("The command exited with code 3.")
    late = log.records.pop()
    log.say("It is building.").records.append(late)
    _, events = read(log, tmp_path)
    assert failures(events) == [("error", "Probably failed: no result was logged"), ("error", "Exit code 3")]
    assert edits(events) == []


def test_model_title_and_tokens_are_read_and_system_steps_leave_the_turn_over(tmp_path):
    log = Antigravity().prompt("go", "The user changed setting `Model Selection` from None to Pear 3.1 (Low). No need")
    log.say("ok", input_tokens=5, output_tokens=2, cache_read_tokens=40)
    session, events = read(log.add("SYSTEM", "CHECKPOINT", content="x\n# USER Objective:\nGoing On\n\nmore"), tmp_path)
    assert (session.model, session.title, session.tokens) == ("Pear 3.1 (Low)", "Going On", Tokens(5, 2, 40, 0, 45))
    assert (session.state, len(events)) == (State.DONE, 2)


def test_an_error_fails_the_turn_until_the_model_carries_on(tmp_path):
    log = Antigravity().prompt("go").add("SYSTEM", "ERROR_MESSAGE", content="Empty output")
    assert read(log, tmp_path)[0].state is State.FAILED
    assert read(log.say("ok"), tmp_path)[0].state is State.DONE


def test_step_numbers_used_again_after_a_rewind_are_new_work(tmp_path):
    log = Antigravity().prompt("one").say("ok").prompt("two").say("ok")
    log.step = 2
    assert texts(read(log.prompt("three"), tmp_path)[1], "prompt") == ["one", "two", "three"]


@pytest.mark.parametrize(("thought", "calls"), [("first", 3), ("instead", 4)])
def test_a_fork_counts_its_copied_steps_once_and_a_twin_run_counts_its_own(tmp_path, thought, calls):
    for id, last in (("origin", "first"), ("other", thought)):
        log = Antigravity(id).prompt("go").say("", thinking=f"The rows of the orchard come {last}.")
        log.call("run_command", CommandLine="make").result().now += len(id)
        log.call("run_command", CommandLine=f"make {id}").save(tmp_path)
    counts = [session.counts for session in read_home(tmp_path).sessions()]
    assert sum(count.tool_calls for count in counts) == calls
    assert [count.prompts for count in counts] == [1, 1]  # nothing tells the two apart before the first answer


def test_the_working_folder_comes_from_the_history_by_id_or_by_first_prompt_or_from_the_cache(tmp_path):
    for id, start in (("first", 0), ("second", 600), ("named", 1200), ("cached", 1800), ("unknown", 2400)):
        Antigravity(id, start).prompt("go").save(tmp_path)
    history = [
        {"display": "go", "timestamp": millis(1.9), "workspace": "/a"},
        {"display": "go", "timestamp": millis(593), "workspace": "/b"},
        {"display": "more", "timestamp": millis(1300), "workspace": "/c", "conversationId": "named"},
        {"display": "gone", "timestamp": millis(2401), "workspace": "/x"},
    ]
    write(tmp_path / Antigravity.root / "history.jsonl", history)
    write(tmp_path / Antigravity.root / "cache/last_conversations.json", [{"/d": "cached"}])
    monitor = read_home(tmp_path)
    projects = {session.id: session.project for session in monitor.sessions()}
    assert projects == {"first": "/a", "second": "/b", "named": "/c", "cached": "/d", "unknown": ""}
    assert len(monitor.events()) == 5


def test_children_are_named_by_the_parents_result_or_by_a_link_file(tmp_path):
    named = json.dumps({"conversationId": "one", "workspaceUris": ["file:///srv/a%20b"]}, indent=2)
    path = Antigravity().prompt("go").call("invoke_subagent").result(f"Created:\n{named}").save(tmp_path)
    write(path.parents[1] / "subagents/two.json", [{"conversationId": "two", "subagentDescriptor": {"role": "Scout"}}])
    for id in ("one", "two"):
        Antigravity(id, start=3).prompt("count").say("3").save(tmp_path)
    children = {session.id: session for session in read_home(tmp_path).sessions() if session.parent == "agy-1"}
    assert (children["one"].project, children["two"].title) == ("/srv/a b", "Scout")
    assert [(child.counts.prompts, child.counts.events) for child in children.values()] == [(0, 2), (0, 2)]


@pytest.mark.parametrize(("permissions", "reason"), [("x'0a01'", "needs approval"), ("NULL", "has a question")])
def test_a_waiting_step_in_the_database_needs_the_user(tmp_path, permissions, reason):
    Antigravity().prompt("go").call("run_command", CommandLine="make").save(tmp_path)
    with wal_writer(tmp_path / Antigravity.root / "conversations/agy-1.db") as execute:
        execute("CREATE TABLE steps (idx INTEGER PRIMARY KEY, status, permissions)")
        execute(f"INSERT INTO steps VALUES (1, 3, NULL), (2, 9, {permissions})")
        before = snapshot(tmp_path)
        monitor = read_home(tmp_path, now=START + 5)
        assert [(session.state, session.reason) for session in monitor.sessions()] == [(State.NEEDS_YOU, reason)]
        assert snapshot(tmp_path) == before
        execute("UPDATE steps SET status = 2")
        monitor.drain()
        assert [session.state for session in monitor.sessions()] == [State.WORKING]


def test_a_reader_hears_thinking_edits_and_cuts():
    log = Antigravity().prompt("go").say("", thinking="Hm", truncated_fields=["thinking"])
    log.call("replace_file_content", TargetFile="a.py", TargetContent="x", ReplacementContent="y")
    log.records[-1]["tool_calls"][0]["args"]["Note"] = '"cut sho'
    heard = Heard(AntigravityParser, log.add("SYSTEM", "NOVELTY").records)
    assert (heard["reasoning"], heard["replace"][0][1:]) == ([(START + 2, "Hm")], ("a.py", "x", "y"))
    assert (len(heard["warn"]), heard["call"][0][5]["Note"], heard["unknown"]) == (1, '"cut sho', [("NOVELTY",)])
    assert detect(log.records) == "antigravity"
