import pytest

from systemscape.activity import Monitor
from systemscape.collect import Scope
from systemscape.harnesses import detect
from systemscape.harnesses.pi import MANIFESTS
from systemscape.harnesses.pi.session import PiParser
from systemscape.model import Action, NestedCall, State, Tokens
from tests.harnesses.builders import Omp, Pi, edits, failures, read
from tests.harnesses.native import PROJECT, START, Heard, texts, write
from tests.support import read_home

SCRIPT = "await tools.bash({command: 'make'})"
NESTED = {
    "details": {"calls": [{"id": "c/1", "name": "bash", "args": "ma…", "status": "running", "cost": 0.5}]},
    "nestedCalls": {
        "complete": False,
        "calls": [
            {"id": "c/1", "name": "bash", "arguments": {"command": "make"}, "status": "ok", "durationMs": 1500},
            {"id": "c/2", "name": "write", "arguments": {"path": "a.py"}, "status": "ok"},
            {"id": "c/3", "name": "write", "status": "unfinished"},
        ],
    },
}


def test_calls_that_reuse_an_id_each_get_their_own_result(tmp_path):
    log = Pi().prompt("go").call("bash", command="make").result("no rule\n\nCommand exited with code 2", True)
    log.call("edit", path="bad.py").result("No match", True).call("write", path="new.py").result().say("Done.")
    session, events = read(log, tmp_path)
    assert texts(events, "tool") == ["make", "bad.py", "new.py"]
    assert failures(events) == [("error", "Exit code 2 no rule"), ("error", "No match")]
    assert edits(events) == ["new.py"]
    assert (session.state, session.certain, session.model, session.project) == (State.DONE, True, "model-a", PROJECT)


def test_omp_19_names_its_tasks_and_exit_codes_and_its_journal_of_edits_is_no_subagent(tmp_path):
    log = Omp().add("model_preset").add("sampling_change").prompt("go")
    log.call("task", context="An orchard.", tasks=[{"name": "A", "task": "Prune"}, {"task": "Water"}]).result()
    log.call("bash", command="make").result("no rule\n\n\n[exit code 2]", True, details={"exitCode": 2})
    write(log.save(tmp_path).with_suffix("") / "changes.jsonl", [{"type": "change", "path": "a.py"}])
    _, events = read(log, tmp_path)
    assert (texts(events, "tool"), failures(events)) == (["Prune; Water", "make"], [("error", "Exit code 2 no rule")])
    assert [Heard(PiParser, records)["unknown"] for records in (log.records, [{"type": "change"}])] == [[], []]


def test_spend_outside_the_conversation_is_added_and_a_retained_tail_is_not(tmp_path):
    log = Pi().prompt("go").say("ok")
    log.add("compaction", usage={"input": 50}, tokensBefore=9999, retainedTail=[log.records[-1]["message"]])
    log.add("usage", usage={"output": 7}).add("branch_summary", usage={"output": 1})
    session, events = read(log, tmp_path)
    assert session.tokens == Tokens(54, 18, 100, 20, 134)
    assert texts(events, "reply") == ["ok"]


def test_only_what_a_human_typed_is_a_prompt(tmp_path):
    log = Pi().message("system", content="rules").message("bashExecution", command="ls", exitCode=1)
    log.prompt('<skill name="prune" location="x">\nlong text\n</skill>\n\nthe pears').say("ok")
    session, events = read(log.add("session_info", name="Pruning"), tmp_path)
    assert (texts(events, "prompt"), texts(events, "event")) == (["/skill:prune the pears"], ["!ls"])
    assert (session.title, session.counts.tool_calls, session.counts.failures) == ("Pruning", 0, 0)


def test_an_interrupt_is_no_fault_and_leaves_nothing_running(tmp_path):
    log = Pi().prompt("go").call("bash", command="sleep 9").result("Command aborted", True)
    session, events = read(log.call("bash", stop="aborted", command="ls"), tmp_path)
    assert failures(events) == [("interrupted", "Command aborted")]
    assert (session.state, session.counts.tool_calls, session.doing_since) == (State.DONE, 2, None)


def test_an_api_error_fails_the_turn_until_a_retry_works(tmp_path):
    log = Pi().prompt("go").answer([], "error", errorMessage='429 {"error":{"type":"x","message":"Slow down"}}')
    session, events = read(log, tmp_path)
    assert (session.state, failures(events)) == (State.FAILED, [("api", "429 Slow down")])
    assert read(log.say("ok"), tmp_path)[0].state is State.DONE


def test_a_slow_command_is_never_taken_for_an_approval(tmp_path):
    assert read(Pi().prompt("go").call("bash", command="make"), tmp_path, after=300)[0].state is not State.NEEDS_YOU


@pytest.mark.parametrize("ids", [True, False])
def test_a_fork_counts_only_its_new_work(tmp_path, ids):
    original = Pi().prompt("one").call("bash", command="ls").result().say("ok")
    fork = Pi("pi-2", start=60, parentSession="/elsewhere/a.jsonl")
    fork.records += original.records[1:]
    for log in (original, fork.prompt("two").say("fine")):
        if not ids:
            log.records[1:] = [{k: v for k, v in e.items() if k not in ("id", "parentId")} for e in log.records[1:]]
        log.save(tmp_path)
    sessions = {session.id: session for session in read_home(tmp_path, now=START + 70).sessions()}
    assert [(s.counts.prompts, s.counts.tool_calls, s.tokens.output) for _, s in sorted(sessions.items())] == [
        (1, 1, 20),
        (1, 0, 10),
    ]
    assert sessions["pi-2"].parent is None


def test_a_script_is_one_call_that_takes_after_its_nested_calls(tmp_path):
    log = Pi().prompt("go").call("codemode", code=SCRIPT).result(**NESTED)
    failed = {"id": "c/1", "name": "read", "arguments": {"path": "b.py"}, "status": "error", "error": "Not found"}
    _, events = read(log.call("codemode", code=SCRIPT).result("fine", nestedCalls={"calls": [failed]}), tmp_path)
    assert texts(events, "tool") == ["make; write a.py; write", "read b.py"]
    assert [event.action for event in events if event.kind == "tool"] == [Action.READ, Action.SHELL]
    assert (edits(events), failures(events)) == (["a.py"], [("error", "Not found")])


def test_a_reader_hears_the_tree_scripts_edits_and_images():
    log = Pi().prompt("go").call("codemode", code=SCRIPT).result(**NESTED).add("label")
    log.last = "00000001"
    log.call("edit", path="a.py", edits=[{"oldText": "x", "newText": "y"}])
    log.result(content=[{"type": "image", "data": "AAAA"}], details={"fullOutputPath": "/tmp/all.log"})
    heard = Heard(PiParser, log.records)
    assert [parent and int(parent) for _, parent in heard["link"]] == [None, 1, 2, 3, 1, 5]
    assert heard["script"] == [(heard["result"][0][0], SCRIPT)]
    assert heard["nested"][0][1] == NestedCall("c/1", "bash", {"command": "make"}, "ok", 1.5, cost=0.5)
    assert heard["nested"][2][1].arguments is None
    assert "incomplete" in heard["warn"][0][0]
    assert (heard["replace"][0][1:], heard["image"]) == (("a.py", "x", "y"), [("AAAA",)])
    assert "/tmp/all.log" in heard["result"][1][2]


def test_new_types_are_counted_and_the_rest_is_read():
    heard = Heard(PiParser, Pi().add("hologram").message("oracle").prompt("go").records, detail=False)
    assert (heard["unknown"], len(heard["prompt"])) == ([("hologram",), ("message/oracle",)], 1)


def test_the_two_programs_are_told_apart():
    assert (detect(Pi().records), detect(Omp().records)) == ("pi", "omp")
    assert detect(Pi().add("model_change", model="a/b").records) == "omp"


def test_omp_overwrites_its_title_in_place_while_it_is_followed(tmp_path):
    log = Omp(title="First").prompt("go").say("ok")
    log.save(tmp_path)
    monitor = read_home(tmp_path, now=START + 10)
    assert [(session.agent, session.title) for session in monitor.sessions()] == [("omp", "First")]
    log.records[0] = Omp.slot("Seco")
    log.add("title_change", title="Second").save(tmp_path)
    monitor.drain()
    assert [(session.title, session.counts.prompts) for session in monitor.sessions()] == [("Second", 1)]


def test_omp_marks_its_own_messages_edits_questions_and_exit(tmp_path):
    log = Omp().add("custom_message", attribution="user", content="tidy up")
    log.prompt("nudge", attribution="agent").prompt("again", synthetic=True).call("edit", input="a patch")
    log.add("custom", customType="tool_execution_start", data={"toolCallId": "call_1", "toolName": "edit"})
    log.result(details={"perFileResults": [{"path": "a.py"}, {"path": "b.py", "isError": True}]})
    session, events = read(log.call("ask", questions=[{"question": "Which row?"}]), tmp_path)
    assert (texts(events, "prompt"), edits(events), session.counts.tool_calls) == (["tidy up"], ["a.py"], 2)
    assert (session.state, "Which row?" in session.doing) == (State.NEEDS_YOU, True)
    log.result().say("ok").add("custom", customType="session_exit")
    assert read(log, tmp_path, after=700)[0].state is State.ENDED


def test_omp_children_are_linked_by_their_folders_and_spend_once(tmp_path):
    top = Omp().prompt("go").call("task", task="count").result(usage={"output": 10})
    child, grandchild = Omp("child", start=1), Omp("grandchild", start=2)
    child.name, grandchild.name = f"{top.name}/Scout", f"{top.name}/Scout/Counter"
    for log in (top, child.prompt("count").say("3"), grandchild.prompt("help").say("3")):
        log.save(tmp_path)
    found = {s.id: (s.parent, s.title, s.counts.prompts, s.tokens.output) for s in read_home(tmp_path).sessions()}
    assert found == {
        "omp-1": (None, "go", 1, 10),
        "omp-1/Scout": ("omp-1", "Scout", 0, 10),
        "omp-1/Scout/Counter": ("omp-1/Scout", "Counter", 0, 10),
    }


def test_a_root_that_both_programs_obey_is_read_once(tmp_path):
    for log in (Pi(), Omp(start=5)):
        log.folder = "shared/sessions/--srv-orchard--"
        log.prompt("go").save(tmp_path)
    monitor = Monitor(Scope(home=tmp_path, environ={"PI_CODING_AGENT_DIR": str(tmp_path / "shared")}))
    monitor.drain()
    assert sorted((session.agent, session.counts.prompts) for session in monitor.sessions()) == [("omp", 1), ("pi", 1)]


@pytest.mark.parametrize(
    ("folder", "pi", "omp"),
    [
        ("/home/ada/work/a.b", "--home-ada-work-a.b--", "-work-a.b"),
        ("/home/ada", "--home-ada--", "-"),
        ("/home/adam", "--home-adam--", "--home-adam--"),
        ("/tmp/x:y", "--tmp-x-y--", "-tmp-x-y"),
    ],
)
def test_project_keys(folder, pi, omp):
    assert [manifest.project_key(folder, "/home/ada") for manifest in MANIFESTS] == [pi, omp]
