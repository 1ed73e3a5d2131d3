import json

import pytest

from systemscape.collect.zstandard import zstd
from systemscape.harnesses.codex.rollout import CodexRollout
from systemscape.model import Action, State, Wait
from tests.harnesses.mutations import viewed
from tests.harnesses.native import FIXTURES, PROJECT, START, Codex, Heard, stamp, texts, timed_id, write
from tests.support import read_home, read_log

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** Add File: b.py\n+z\n*** End Patch"
RUNNING = "Chunk ID: 1\nProcess running with session ID 42\nOutput:\n"
SLOW = 'await tools.exec_command({cmd: "make slow"})'
generations = pytest.mark.parametrize("paginated", [True, False])


def read(log, home, after=1):
    """The only session, and its events, some seconds after the last record."""
    log.save(home)
    monitor = read_home(home, now=START + log.now + after)
    (session,) = monitor.sessions()
    return session, monitor.events()


def failures(events):
    return [(event.cause, event.text) for event in events if event.cause]


def test_live_and_archived_threads_are_read_with_their_names():
    monitor = read_home(FIXTURES / "home", now=START + 200)
    sessions = {session.title: session for session in monitor.sessions() if session.agent == "codex"}
    assert set(sessions) == {"Irrigation tests", "How many rows of trees are there?"}
    events = monitor.events(sessions["Irrigation tests"].id)
    assert texts(events, "tool") == ["make test", "valves.py"]
    assert failures(events) == [("error", "Exit code 2 valve 3 never closes")]
    assert [(event.action, event.paths) for event in events if event.paths] == [
        (Action.EDIT, (f"{PROJECT}/valves.py",))
    ]


@generations
def test_words_written_twice_count_once_and_words_said_twice_count_twice(tmp_path, paginated):
    log = Codex(paginated=paginated).message("user", "<environment_context></environment_context>")
    _, events = read(log.prompt("again").say("ok").say("ok").done().prompt("again").say("ok").done(), tmp_path)
    assert (texts(events, "prompt"), texts(events, "reply")) == (["again"] * 2, ["ok"] * 3)


def test_a_bare_rollout_has_its_prompts_and_folder_in_messages(tmp_path):
    log = Codex().message("user", f"<environment_context><cwd>{PROJECT}</cwd></environment_context>")
    log.message("user", "# Context from my IDE setup:\nx\n## My request for Codex:\nlist it")
    log.call("a", "shell", command=["bash", "-lc", "ls nowhere"])
    log.output("a", json.dumps({"output": "not found", "metadata": {"exit_code": 2}})).message("assistant", "Gone.")
    header = {"id": log.id, "timestamp": stamp(0), "instructions": None}
    log.records = [header, {"record_type": "state"}, *[record["payload"] for record in log.records[1:]]]
    session, events = read(log, tmp_path, after=30)
    assert (session.project, session.title, session.state) == (PROJECT, "list it", State.DONE)
    assert (texts(events, "tool"), failures(events)) == (["ls nowhere"], [("error", "Exit code 2 not found")])


def test_a_compressed_rollout_is_read_unless_the_plain_one_is_there(tmp_path):
    log = Codex().prompt("cold")
    plain = log.save(tmp_path)
    plain.with_suffix(".jsonl.zst").write_bytes(zstd.compress(plain.read_bytes()))
    plain.unlink()
    assert texts(read_home(tmp_path).events(), "prompt") == ["cold"]
    log.prompt("warm").save(tmp_path)
    monitor = read_home(tmp_path)
    assert (texts(monitor.events(), "prompt"), monitor.coverage().files) == (["cold", "warm"], 1)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("Exit code: 3\nWall time: 0 seconds\nOutput:\nbroke", [("error", "Exit code 3 broke")]),
        ("Chunk ID: 1\nProcess exited with code -1\nOutput:\n", [("error", "Exit code -1")]),
        ("Chunk ID: 1\nProcess exited with code 0\nOutput:\nProcess exited with code 1", []),
        ("Command: cat <<E\nExit code: 9\nE\nChunk ID: 1\nProcess exited with code 0\nOutput:\n", []),
        ("Command: cat <<E\nExit code: 9\nE\nChunk ID: 1\nProcess running with session ID 4\nOutput:\n", []),
        ("exec command rejected by user", [("denied", "exec command rejected by user")]),
        ("apply_patch verification failed: no", [("error", "apply_patch verification failed: no")]),
        ("something else", []),
    ],
)
def test_a_failure_is_read_from_the_header_of_an_output(tmp_path, output, expected):
    session, events = read(Codex().prompt("go").call("a", "exec_command", cmd="x").output("a", output), tmp_path)
    assert (failures(events), session.state) == (expected, State.WORKING)


def test_an_item_and_an_output_of_one_call_are_one_failure(tmp_path):
    log = Codex().prompt("go").call("a", "exec_command", cmd="make").ran("make", "broke", 2, id="a")
    session, _ = read(log.output("a", "Chunk ID: 1\nProcess exited with code 2\nOutput:\nbroke"), tmp_path)
    assert (session.counts.tool_calls, session.counts.failures) == (1, 1)


@pytest.mark.parametrize("reported", ["never", "before the poll", "during the poll"])
def test_a_command_that_fails_after_its_call_returned_fails_once(tmp_path, reported):
    log = Codex().prompt("go").call("a", "exec_command", cmd="make").output("a", RUNNING)
    if reported == "before the poll":
        log.ran("make", "broke", 2, id="a")
    log.call("b", "write_stdin", session_id=42, chars="")
    if reported == "during the poll":
        log.ran("make", "broke", 2, id="a")
    _, events = read(log.output("b", "Chunk ID: 2\nProcess exited with code 2\nOutput:\nbroke"), tmp_path)
    assert (texts(events, "tool"), failures(events)) == (["make", "make"], [("error", "Exit code 2 broke")])


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("apply_patch", {"input": PATCH}), ("shell", {"command": ["apply_patch", PATCH], "workdir": PROJECT})],
)
def test_a_patch_edits_every_file_that_it_names(tmp_path, tool, arguments):
    _, events = read(Codex().prompt("go").call("a", tool, **arguments).output("a", "Done"), tmp_path)
    assert (events[0].text, events[0].paths) == ("a.py, b.py", (f"{PROJECT}/a.py", f"{PROJECT}/b.py"))


@pytest.mark.parametrize(
    ("code", "summary"),
    [
        ('await tools.exec_command({"cmd": "echo \\"a\\""})', 'echo "a"'),
        ("await Promise.all([tools.exec_command({cmd:'ls'}), tools.exec_command({cmd: `pwd`})])", "ls; pwd"),
        (f"const p = {json.dumps(PATCH)}; await tools.apply_patch(p)", "a.py, b.py"),
        ("await tools.view_image({path})", "view_image"),
        ("text(1 + 1)", "text(1 + 1)"),
    ],
)
def test_a_script_is_summarised_by_what_it_calls(tmp_path, code, summary):
    assert texts(read(Codex().prompt("go").script("a", code), tmp_path)[1], "tool") == [summary]


def test_a_script_that_builds_its_command_learns_its_summary_and_commit_from_the_item(tmp_path):
    log = Codex().prompt("go").script("a", "await tools.exec_command({cmd})")
    _, events = read(log.ran("git commit -m Prune", "[main 1a2b3c4] Prune\n").printed("a"), tmp_path)
    assert texts(events, "tool") == ["git commit -m Prune"]
    assert texts(events, "receipt") == ["1a2b3c4 Prune (inferred)"]


def test_without_items_a_script_fails_by_what_it_printed(tmp_path):
    log = Codex(paginated=False).prompt("go").script("a", SLOW)
    log.printed("a", json.dumps({"chunk_id": "1", "exit_code": 2, "output": "broke"}))
    _, events = read(log.script("b", "oops(").printed("b", "Script error:\nSyntaxError", status="failed"), tmp_path)
    assert failures(events) == [("error", "SyntaxError"), ("error", "Exit code 2 broke")]


def test_a_slow_commands_item_goes_to_the_script_that_started_it(tmp_path):
    log = Codex().prompt("go").script("a", SLOW).printed("a").script("b", 'tools.exec_command({cmd: "ls"})')
    heard = Heard(CodexRollout, log.ran("make slow", "broke", 2).ran("ls").printed("b").records, detail=False)
    assert [(key, cause) for key, _, _, cause, _ in heard["result"]] == [("a", None), ("a", "error"), ("b", None)]


def test_a_command_that_ends_after_an_interrupt_is_no_failure_and_wakes_nothing(tmp_path):
    log = Codex().prompt("go").script("a", SLOW).output("a", "aborted by user after 1.0s")
    log.message("user", "<turn_aborted>stop</turn_aborted>").event("turn_aborted", reason="interrupted")
    session, events = read(log.ran("make slow", "", -1), tmp_path)
    assert (session.state, session.counts.prompts, session.counts.failures) == (State.DONE, 1, 0)
    assert [cause for cause, _ in failures(events)] == ["interrupted"]


def test_a_declined_command_is_denied(tmp_path):
    log = Codex().prompt("go").script("a", SLOW).item("CommandExecution", command=["make", "slow"], status="declined")
    assert [cause for cause, _ in failures(read(log.output("a", "aborted by user"), tmp_path)[1])] == ["denied"]


@pytest.mark.parametrize(
    ("policy", "permissions", "state"),
    [
        ("on-request", "require_escalated", State.NEEDS_YOU),
        ("on-request", "use_default", State.WORKING),
        ("never", "require_escalated", State.WORKING),
    ],
)
def test_leaving_the_sandbox_probably_needs_approval(tmp_path, policy, permissions, state):
    log = Codex(policy=policy).prompt("go").call("a", "exec_command", cmd="make", sandbox_permissions=permissions)
    session, _ = read(log, tmp_path, after=60)
    assert session.state is state
    assert not (session.state is State.NEEDS_YOU and session.certain)


def test_a_question_outlasts_its_turn_until_it_is_answered(tmp_path):
    log = Codex().prompt("go").call("q", "request_user_input_async", questions=[{"title": "Which?"}])
    log.item("AgentMessage", "q", content=[{"type": "Text", "text": "Which?"}], questions=[{"title": "Which?"}])
    session, _ = read(log.output("q", '{"accepted":true}').say("Noted.").done(), tmp_path)
    assert (session.state, session.reason, session.counts.tool_calls) == (State.NEEDS_YOU, Wait.QUESTION, 1)
    assert read(log.prompt("That one"), tmp_path)[0].state is State.WORKING


def test_a_proposed_plan_shows_once_and_waits_for_the_user(tmp_path):
    log = Codex().prompt("plan").item("Plan", text="# Prune")
    session, events = read(log.message("assistant", "<proposed_plan>\n# Prune\n</proposed_plan>").done(), tmp_path, 60)
    assert (session.reason, session.certain, texts(events, "reply")) == (Wait.PLAN, True, ["# Prune"])


def test_a_turn_that_dies_shows_the_servers_message(tmp_path):
    error = {"message": json.dumps({"type": "error", "error": {"message": "Too many requests"}})}
    session, events = read(Codex().prompt("go").event("error", **error).done(error=error), tmp_path)
    assert (session.state, failures(events)) == (State.FAILED, [("api", "Too many requests")])


def test_tokens_count_once_and_the_fuller_rate_limit_is_shown(tmp_path):
    limits = {"primary": {"used_percent": 5}, "secondary": {"used_percent": 61.5}}
    log = Codex().prompt("go").event("token_count", info=None).spend().spend(again=True, rate_limits=limits).spend()
    session, _ = read(log.add("token_usage_record", {"usage": {"input_tokens": 1000}}), tmp_path)
    assert (session.tokens, session.context_window, session.rate_limit) == ((600, 200, 1400, 0, 1100), 200_000, 61.5)


def fork_of(parent, copied=True, **meta):
    fork = Codex(start=100, paginated=parent.paginated, step=0.001, forked_from_id=parent.id, **meta)
    for record in parent.records if copied else ():
        fork.add(record["type"], record["payload"])
    fork.total = parent.total
    return fork


@pytest.mark.parametrize("parent_present", [True, False])
@pytest.mark.parametrize("kind", ["legacy", "paginated", "no copy", "no turn ids"])
def test_a_fork_counts_only_its_own_work(tmp_path, parent_present, kind):
    parent = Codex(paginated=kind == "paginated").prompt("old").call("a", "shell").output("a", "").spend().done()
    if kind == "no turn ids":
        parent.records = [record for record in parent.records if "turn_id" not in record["payload"]]
    meta = {"subagent_history_start_ordinal": len(parent.records) + 1} if kind == "paginated" else {}
    fork = fork_of(parent, kind != "no copy", **meta).prompt("new").spend(again=True).say("Fresh.").spend().done()
    fork.save(tmp_path)
    if parent_present:
        parent.save(tmp_path)
    sessions = sorted(read_home(tmp_path, now=START + 200).sessions(), key=lambda session: session.id)
    totals = [(s.title, s.parent, s.counts.prompts, s.counts.tool_calls, s.tokens.output) for s in sessions]
    assert totals == [("old", None, 1, 1, 100)] * parent_present + [("new", None, 1, 0, 100)]


def test_a_subagent_has_its_parent_and_no_human_prompt(tmp_path):
    parent = Codex().prompt("go").call("s", "spawn_agent", task_name="count_trees", message="Count the trees")
    parent.save(tmp_path)
    spawn = {"thread_spawn": {"parent_thread_id": parent.id, "agent_path": "/root/count_trees"}}
    Codex(start=5, session_id=parent.id, source={"subagent": spawn}).prompt("Count the trees").save(tmp_path)
    main, child = sorted(read_home(tmp_path, now=START + 10).sessions(), key=lambda session: session.started)
    assert (child.parent, child.title, child.counts.prompts, main.subagents) == (main.id, "count trees", 0, 1)


def test_a_reverted_thread_is_one_session(tmp_path):
    first = Codex().prompt("one").done()
    path = first.save(tmp_path)
    second = Codex(start=50, id=first.id, history_base={"thread_id": first.id}).prompt("two")
    write(path.with_stem(f"{path.stem}_{timed_id(50)}"), second.records)
    assert [session.counts.prompts for session in read_home(tmp_path, now=START + 60).sessions()] == [2]


def test_wrong_shapes_are_counted_and_the_rest_is_read(tmp_path):
    log = Codex().prompt("before").add("event_msg", None).event("item_completed", item=3).event("token_count", info=[1])
    _, events, coverage = read_log(log.prompt("after").save(tmp_path), "codex")
    assert (texts(events, "prompt"), coverage.malformed_lines) == (["before", "after"], 3)


def test_only_new_record_types_are_unknown():
    log = Codex().add("world_state", {}).item("SubAgentActivity").add("hologram", {}).event("fanfare")
    assert Heard(CodexRollout, log.records)["unknown"] == [("hologram",), ("event_msg/fanfare",)]


def test_the_reader_hears_a_script_its_nested_calls_and_its_whole_output():
    log = Codex().prompt("go").script("a", SLOW).ran("make slow", "all of it\n", 2, id="n")
    log.printed("a", '{"chunk_id":"c","exit_code":2,"output":"a note"}')
    heard = Heard(CodexRollout, log.records)
    ((key, nested),) = heard["nested"]
    assert (heard["script"], key) == ([("a", SLOW)], "a")
    assert (nested.id, nested.arguments, nested.error) == ("n", {"cmd": "make slow"}, "exit code 2")
    assert heard["result"][0][2] == "a note\nall of it\n[Script completed; Wall time 0.1 seconds]"


@pytest.mark.parametrize(
    ("output", "text", "cause"),
    [
        ("Script failed\nOutput:\nScript error:\nno", "Script error:\nno\n[Script failed]", "error"),
        ("Script terminated\nOutput:\n", "[Script terminated]", None),
        ("Exit code: 2\nWall time: 1\nOutput:\nno\n", "Exit code 2\nno\n[Exit code: 2; Wall time: 1]", "error"),
        (
            "Command: cat <<E\nProcess exited with code 1\nExit code: 0\nOutput:\n  ok",
            "  ok\n[Command: cat <<E; Process exited with code 1; Exit code: 0]",
            None,
        ),
    ],
)
def test_the_reader_hears_an_output_before_its_header_and_still_hears_of_failure(output, text, cause):
    heard = Heard(CodexRollout, Codex().script("a", SLOW).output("a", output).records)
    assert heard["result"][0][2:4] == (text, cause)


def test_the_reader_hears_thoughts_once_and_images_and_injected_text():
    log = Codex(paginated=False).message("developer", "rules")
    log.event("user_message", message="see", images=["data:image/png;base64,AA=="], local_images=["shot.png"])
    log.event("agent_reasoning", text="Hmm.").response("reasoning", summary=[{"text": "Hmm."}])
    heard = Heard(CodexRollout, log.records)
    assert (heard["injected"], heard["reasoning"]) == ([(START + 1, "rules")], [(START + 3, "Hmm.")])
    assert heard["image"] == [("AA==",), ("shot.png",)]


def test_a_stream_merges_the_lines_of_each_item():
    (session,), events, _ = read_log(FIXTURES / "streams/exec.jsonl", "codex-exec")
    assert texts(events, "tool") == ["make frost-check", f"{PROJECT}/sensors.toml"]
    assert failures(events) == [("error", "Exit code 2 no sensor in row 4")]
    assert session.tokens[:4] == (300, 30, 600, 0)


def test_item_ids_start_again_in_each_run_of_a_stream_and_tokens_do_not(tmp_path):
    (tmp_path / "runs.jsonl").write_bytes((FIXTURES / "streams/exec.jsonl").read_bytes() * 2)
    (session,), _, _ = read_log(tmp_path / "runs.jsonl", "codex-exec")
    assert (session.counts.tool_calls, session.tokens.output) == (4, 30)


@pytest.mark.parametrize("outputs", [(30, 70), (70, 30)])
def test_two_streams_of_one_thread_have_the_greater_running_total(tmp_path, outputs):
    for number, output in enumerate(outputs):
        records = [
            {"type": "thread.started", "thread_id": "one"},
            {"type": "item.completed", "item": {"id": "item_0", "type": "agent_message", "text": "Done."}},
            {"type": "turn.completed", "usage": {"output_tokens": output}},
        ]
        write(tmp_path / f".codex/exec-{number}.jsonl", records)
    (session,) = read_home(tmp_path).sessions()
    assert (session.counts.events, session.tokens.output) == (2, 70)


def test_the_reader_leaves_out_turns_that_were_undone(tmp_path):
    log = Codex(paginated=False)
    for word in ("apple", "pear", "plum", "quince"):
        log.prompt(f"plant {word}").say(f"{word} planted").done()
        if word in ("plum", "quince"):
            log.event("thread_rolled_back", num_turns=2 if word == "plum" else 1)
    text = viewed(log.prompt("plant fig").say("fig planted").save(tmp_path), "codex")
    assert [text.count(word) for word in ("apple", "pear", "plum", "quince", "fig", "undone")] == [2, 0, 0, 0, 2, 2]


def test_a_stream_gives_way_to_the_rollout_of_its_run(tmp_path):
    log = Codex(start=200).prompt("check").call("a", "exec_command", cmd="make frost-check")
    log.save(tmp_path)
    (tmp_path / ".codex/exec-1.jsonl").write_bytes((FIXTURES / "streams/exec.jsonl").read_bytes())
    assert read(log, tmp_path)[0].counts.tool_calls == 1
