import pytest

from systemscape.collect.zstandard import zstd
from systemscape.harnesses import detect
from systemscape.harnesses.deepseek import MANIFESTS
from systemscape.harnesses.deepseek.session import DeepSeekParser
from systemscape.model import Action, State, Tokens
from tests.harnesses.builders import DeepSeek, edits, failures, millis, read
from tests.harnesses.native import START, Heard, texts
from tests.support import read_home


@pytest.mark.parametrize("version", [0, 4])
def test_failures_are_found_in_both_shapes_flagged_or_not(tmp_path, version):
    log = DeepSeek(version=version).prompt("go").call("bash", command="make").result("[stderr]\nno\n[exit code: 2]")
    log.call("read", file_path="notes").result("[exit code: 1]")
    log.call("bash", command="cat log").result("[exit code: 1]\nand then it passed")
    log.call("edit", file_path="bad.py").result("Read it first", True)
    log.call("bash", command="sleep 9").result("Aborted", True, error={"code": "ABORTED"}).end("aborted")
    session, events = read(log, tmp_path)
    assert failures(events) == [("error", "Exit code 2 no"), ("error", "Read it first"), ("interrupted", "Aborted")]
    assert (session.state, session.counts.tool_calls, edits(events)) == (State.DONE, 5, [])


def test_edits_come_from_arguments_or_diffs_and_a_view_is_none(tmp_path):
    log = DeepSeek().prompt("go").call("write", file_path="a.py").result(meta={"diffs": []})
    log.call("str_replace_editor", command="view", path="b.py").result()
    log.call("str_replace_editor", command="create", path="c.py").result()
    _, events = read(log.call("refactor").result(meta={"diffs": [{"path": "d.py"}]}), tmp_path)
    assert (edits(events), texts(events, "tool")[:3]) == (["a.py", "c.py", "d.py"], ["a.py", "b.py", "c.py"])


def test_injected_and_replacing_messages_are_no_prompts_and_spend_counts_once(tmp_path):
    log = DeepSeek().prompt("go").user("rules", "plugin").add("request/context", model="model-d", contextWindow=9000)
    log.say("ok").user("summary", surface={"op": "replace"}).add("compaction/summary", usage={"inputTokens": 30})
    log.step += 1
    log.add("assistant/attempt", stream=[{"chunk": {"type": "usage", "usage": {"outputTokens": 1}}}])
    session, events = read(log.add("session/title", title="Going", source={"kind": "provider"}).end(), tmp_path)
    assert (texts(events, "prompt"), session.tokens) == (["go"], Tokens(35, 11, 100, 0, 115))
    assert (session.title, session.model, session.context_window) == ("Going", "model-d", 9000)


def test_an_approval_is_certain_and_a_slow_edit_is_none(tmp_path):
    log = DeepSeek().prompt("go").call("edit", file_path="a.py")
    assert read(log, tmp_path, after=90)[0].state is not State.NEEDS_YOU
    session, _ = read(log.add("approval/asked", id="q", callId="c1", toolName="edit", reason="outside"), tmp_path)
    assert (session.state, session.certain, session.reason) == (State.NEEDS_YOU, True, "needs approval")
    session, events = read(log.add("approval/decided", id="q", outcome="rejected").result("No", True), tmp_path)
    assert (session.state, failures(events)) == (State.WORKING, [("denied", "No")])


@pytest.mark.parametrize("tool", ["ask_user_question", "exit_plan_mode"])
def test_a_question_or_a_plan_needs_the_user(tmp_path, tool):
    assert read(DeepSeek().prompt("go").call(tool, question="Now?"), tmp_path)[0].state is State.NEEDS_YOU


def test_a_turn_that_ends_in_an_error_has_failed(tmp_path):
    session, events = read(DeepSeek().prompt("go").end("error", error={"message": "Out of quota"}), tmp_path)
    assert (session.state, failures(events)) == (State.FAILED, [("api", "Out of quota")])


@pytest.mark.parametrize("version", [0, 4])
@pytest.mark.parametrize("origin", [{}, {"origin": "subagent"}])
def test_an_inherited_prefix_is_skipped_and_a_resume_marker_is_not(tmp_path, version, origin):
    inherited = DeepSeek().prompt("old").say("old").add("session/end-seed", inherited=True).prompt("older").end()
    seed = {"isSeeded": True} if version else {"seedLength": len(inherited.records) - 1}
    log = DeepSeek("copy", start=60, version=version, parentSession="session-1", **seed, **origin)
    log.records += inherited.records[1:]
    log.now -= 1
    log.add("session/end-seed", inherited=True).prompt("new").say("new").add("session/end-seed").end()
    session, events = read(log, tmp_path)
    assert (texts(events, "reply"), session.tokens.output) == (["new"], 10)
    assert (session.parent, texts(events, "prompt")) == (("session-1", []) if origin else (None, ["new"]))


def test_the_tail_of_a_fork_is_its_own_even_if_the_marker_was_passed_over():
    log = DeepSeek(isSeeded=True)
    log.now += 600
    assert len(Heard(DeepSeekParser, log.prompt("new").records, detail=False)["prompt"]) == 1


def test_only_the_highest_generation_is_read_from_its_frames(tmp_path):
    for version, text in ((0, "zero"), (4, "four"), (10, "ten")):
        plain = DeepSeek(version=version).prompt(text).say(text).end().save(tmp_path)
        frames = map(zstd.compress, plain.read_bytes().splitlines(keepends=True))
        plain.with_suffix(".jsonl.zstd").write_bytes(b"".join(frames))
        plain.unlink()
    monitor = read_home(tmp_path, now=START + 20)
    assert (texts(monitor.events(), "prompt"), monitor.coverage().files) == (["ten"], 1)


def scripted():
    log = DeepSeek().prompt("go").call("run_code", code="await tools.bash()")
    log.dispatch(1, "read", {"file_path": "a.py"}, "text").dispatch(2, "bash", {"command": "make"}, "[exit code: 2]")
    return log.result("finished")


def test_a_script_is_one_call_that_takes_after_its_nested_calls(tmp_path):
    _, events = read(scripted(), tmp_path)
    assert [(e.text, e.action) for e in events if e.kind == "tool"] == [("read a.py; make", Action.SHELL)]
    assert failures(events) == [("error", "Exit code 2")]


def test_a_reader_hears_nested_calls_packed_rows_and_audit_records():
    log = scripted().add("hook/result", decision="block").add("weather/report")
    log.records.append({"type": "text-chunks", "seq0": 9, "time0": millis(30), "data": {"texts": ["No", " rain"]}})
    heard = Heard(DeepSeekParser, log.records)
    assert heard["script"][0][1] == "await tools.bash()"
    assert [(call.status, call.seconds) for _, call in heard["nested"][1::2]] == [("ok", 1), ("error", 1)]
    assert '"decision":"block"' in heard["injected"][-2][1]
    assert heard["injected"][-1] == (START + 30, "text-chunks: No rain")
    assert (heard["unknown"], detect(log.records)) == ([("weather/report",)], "deepseek-harness")


def test_the_project_key_escapes_utf16_units():
    assert MANIFESTS[0].project_key("/srv//a b/é🍐", "/home/ada") == "--srv-a~0020b-~00E9~D83C~DF50--"
