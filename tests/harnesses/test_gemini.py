import json

import pytest

from systemscape.harnesses import detect
from systemscape.harnesses.gemini import MANIFESTS
from systemscape.harnesses.gemini.chat import GeminiParser
from systemscape.model import State, Tokens
from tests.harnesses.builders import Gemini, edits, failures, read
from tests.harnesses.native import PROJECT, START, Heard, texts, write
from tests.support import read_home, read_log

CONTEXT = "<session_context>\n- **Workspace Directories:**\n  - /srv/elsewhere\n</session_context>"


def test_a_rewritten_message_counts_once_and_an_exit_code_is_a_failure(tmp_path):
    log = Gemini().prompt(CONTEXT).prompt("go").call("run_shell_command", command="make")
    log.result(output="<untrusted_context>\nOutput: no rule\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>")
    log.call("run_shell_command", command="cat log").result(output="Output: Exit Code: 1\nfine\nProcess Group PGID: 8")
    log.call("replace", file_path="bad.py").result("error", error="No match")
    session, events = read(log.call("write_file", file_path="a.py").result().say("Done."), tmp_path, after=20)
    assert failures(events) == [("error", "Exit code 2 no rule"), ("error", "No match")]
    assert (session.counts.tool_calls, edits(events), session.tokens) == (4, ["a.py"], Tokens(150, 75, 350, 0, 100))
    assert (session.state, session.project, session.model, session.title) == (State.DONE, PROJECT, "model-g", "go")


def test_a_call_that_is_logged_only_when_it_ends_reopens_the_turn(tmp_path):
    log = Gemini().prompt("go").say("Let me look.")
    log.message, log.tool = log.latest, {"id": "c", "name": "read_file", "args": {"file_path": "a.py"}}
    session, events = read(log.result(output="text"), tmp_path, after=20)
    assert (session.state, texts(events, "tool"), texts(events, "reply")) == (State.WORKING, ["a.py"], ["Let me look."])


def test_only_what_a_human_typed_is_a_prompt(tmp_path):
    log = Gemini().prompt("<hook_context>x").prompt("/help").prompt("Please continue.").prompt("")
    log.prompt("I ran the following shell command:\n```sh\nls\n```\n\nThis produced")
    log.prompt("@a.py and all of it", displayContent="read @a.py").prompt("/srv/orchard/a.py is broken")
    session, events = read(log.line({"$set": {"summary": "Reading"}}), tmp_path)
    assert texts(events, "prompt") == ["read @a.py", "/srv/orchard/a.py is broken"]
    assert (texts(events, "event"), session.title) == (["/help", "!ls"], "Reading")


@pytest.mark.parametrize("summary", ["<state_snapshot>so far</state_snapshot>", "What happened so far"])
def test_the_copies_after_a_compression_are_not_new_work(tmp_path, summary):
    log = Gemini().prompt("go").say("ok").prompt(summary)
    log.add("gemini", [{"text": "Got it. Thanks for the additional context!"}], step=0)
    log.prompt("go", step=0).add("gemini", [{"text": "ok"}], step=0).line({"$patch": {"removeIds": ["m1"]}})
    session, events = read(log, tmp_path, after=20)
    assert (session.state, texts(events, "event")) == (State.DONE, ["Compacted the conversation"])
    _, events = read(log.prompt("next", step=0.1), tmp_path)
    assert (texts(events, "prompt"), texts(events, "reply")) == (["go", "next"], ["ok"])


def test_snapshots_and_rewinds_neither_add_nor_undo_work(tmp_path):
    log = Gemini().prompt("go").say("ok")
    log.line({"$set": {"messages": [log.records[1] | {"id": "copy"}, log.latest | {"id": "copy 2"}]}})
    session, _ = read(log.line({"$rewindTo": "m1"}), tmp_path, after=20)
    assert (session.counts.prompts, session.tokens.output, session.state) == (1, 15, State.DONE)


def test_a_request_that_is_taken_back_failed_unless_it_was_cancelled(tmp_path):
    def taken_back():
        return Gemini().prompt("go").line({"$rewindTo": "m1"})

    assert read(taken_back(), tmp_path)[0].state is State.FAILED
    assert read(taken_back().say("A retry worked."), tmp_path, after=20)[0].state is State.DONE
    session, events = read(taken_back().add("error", '[API Error: {"error":{"message":"Too long"}}]'), tmp_path)
    assert (session.state, failures(events)) == (State.FAILED, [("api", "API Error: Too long")])
    session, events = read(taken_back().add("info", "Request cancelled."), tmp_path)
    assert (session.state, failures(events)) == (State.DONE, [])


@pytest.mark.parametrize(("reason", "cause"), [("User denied execution.", "denied"), ("Cancelled", "interrupted")])
def test_a_cancelled_call_ends_the_turn_however_often_it_is_rewritten(tmp_path, reason, cause):
    log = Gemini().prompt("go").call("run_shell_command", command="rm a").result("cancelled", error=reason)
    session, events = read(log.add("info", "Request cancelled.").result("cancelled", error=reason), tmp_path)
    assert (session.state, failures(events)) == (State.DONE, [(cause, reason)])


def test_a_scheduled_question_needs_the_user(tmp_path):
    session, _ = read(Gemini().prompt("go").call("ask_user", questions=[{"question": "Which row?"}]), tmp_path)
    assert (session.state, "Which row?" in session.doing) == (State.NEEDS_YOU, True)


def test_a_subagent_has_a_task_and_ends_by_completing_it(tmp_path):
    Gemini().prompt("go").call("invoke_agent", prompt="count").save(tmp_path)
    child = Gemini("child", start=3, parent="gemini-1").prompt("count").call("complete_task").result()
    child.line({"$set": {"summary": "three"}}).save(tmp_path)
    (session,) = (session for session in read_home(tmp_path, now=START + 20).sessions() if session.parent)
    assert (session.parent, session.title, session.project) == ("gemini-1", "count", PROJECT)
    assert (session.counts.prompts, session.state) == (0, State.DONE)


def test_an_old_document_is_read_until_it_has_a_twin(tmp_path):
    log = Gemini().prompt("go").say("ok")
    twin = log.save(tmp_path)
    messages = [{"no": "id"}, *(record for record in log.records if "id" in record)]
    twin.with_suffix(".json").write_text(json.dumps({**log.records[0], "messages": messages}, indent=2))
    assert read_home(tmp_path).coverage().files == 1
    twin.unlink()
    monitor = read_home(tmp_path)
    assert (texts(monitor.events(), "reply"), monitor.coverage().malformed_lines) == (["ok"], 1)


def test_a_chat_away_from_its_folder_names_its_project_in_its_context(tmp_path):
    context = {"id": "c", "type": "user", "content": [{"text": CONTEXT}]}
    log = Gemini().line({"$set": {"messages": [context]}}).prompt("go")
    sessions, _, _ = read_log(write(tmp_path / "chat.jsonl", log.records), detect(log.records))
    assert [(session.agent, session.project) for session in sessions] == [("gemini", "/srv/elsewhere")]


def test_a_reader_hears_rewinds_thoughts_edits_and_images():
    log = Gemini().add("user", [{"inlineData": {"mimeType": "image/png", "data": "AAAA"}}])
    log.add("gemini", "a", thoughts=[{"subject": "Plan", "description": "Look"}]).prompt("b").say("c")
    log.line({"$rewindTo": "m5"}).call("replace", file_path="a.py", old_string="x", new_string="y").result()
    heard = Heard(GeminiParser, log.line({"$novelty": 1}).records)
    assert heard["link"][:5] == [("m1", None), ("m3", "m1"), ("m5", "m3"), ("m7", "m5"), ("m10", "m3")]
    assert (heard["reasoning"], heard["image"]) == ([(START + 2, "**Plan**\nLook")], [("AAAA",)])
    assert ([edit[1:] for edit in heard["replace"]], heard["unknown"]) == ([("a.py", "x", "y")], [("$novelty",)])


def test_the_project_key_is_a_slug_of_the_folders_name():
    assert [MANIFESTS[0].project_key(folder, "/") for folder in ("/srv/My_App 2", "/梨")] == ["my-app-2", "project"]
