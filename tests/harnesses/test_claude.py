import pytest

from systemscape.harnesses.claude.presence import ClaudePresence
from systemscape.harnesses.claude.slug import project_slug
from systemscape.harnesses.claude.transcript import ClaudeTranscript
from systemscape.model import Presence, State, Status, Wait
from tests.harnesses.native import FIXTURES, PROJECT, START, Claude, Heard, stamp, texts, write
from tests.support import read_home, read_log

OTHER = "22222222-2222-4222-8222-222222222222"
REFUSAL = "The user doesn't want to proceed with this tool use."


def read(log, home, after=1):
    """The only session, and its events, some seconds after the last record."""
    log.save(home)
    monitor = read_home(home, now=START + log.now + after)
    (session,) = monitor.sessions()
    return session, monitor.events()


def test_a_whole_session_gives_its_work():
    monitor = read_home(FIXTURES / "home", now=START + 200)
    (session,) = [session for session in monitor.sessions() if session.title == "Fix the harvest totals"]
    events = monitor.events(session.id)
    assert (session.project, session.branch, session.model) == (PROJECT, "main", "claude-test")
    assert texts(events, "tool") == [
        "pytest -q",
        "Find the pear counters",
        "report.py",
        'git commit -am "Count pears once"',
    ]
    assert "assert 24 == 12" in texts(events, "failure")[0]
    assert texts(events, "receipt") == ["3fa9c21 Count pears once"]
    assert [event.paths for event in events if event.paths] == [(f"{PROJECT}/report.py",)]


@pytest.mark.parametrize(
    ("content", "fields", "prompts", "notes"),
    [
        ("<div>why is this red?</div>", {}, ["<div>why is this red?</div>"], []),
        ("<ide_selection>x</ide_selection>explain<system-reminder>y</system-reminder>", {}, ["explain"], []),
        ([{"type": "image", "source": {"data": "AA=="}}], {}, ["[image]"], []),
        ("from a program", {"promptSource": "sdk"}, ["from a program"], []),
        ("<system-reminder>y</system-reminder>", {}, [], []),
        ("an expansion", {"isMeta": True}, [], []),
        ("what came before", {"isCompactSummary": True}, [], []),
        ("<local-command-stdout>ok</local-command-stdout>", {}, [], []),
        ("<command-name>/model</command-name><command-args>big</command-args>", {}, [], ["/model big"]),
        ("<command-message>tidy</command-message><command-name>/tidy</command-name>", {}, [], ["/tidy"]),
        ("<bash-input>ls</bash-input>", {}, [], ["! ls"]),
        ("<task-notification><summary>Build ended</summary></task-notification>", {}, [], ["Build ended"]),
        ('<teammate-message from="b">ready</teammate-message>', {}, [], ["ready"]),
        ("carry on", {"origin": {"kind": "auto-continuation"}}, [], ["carry on"]),
    ],
)
def test_only_what_a_human_typed_is_a_prompt(tmp_path, content, fields, prompts, notes):
    _, events, _ = read_log(Claude().user(content, **fields).save(tmp_path), "claudecode")
    assert (texts(events, "prompt"), texts(events, "event")) == (prompts, notes)


def test_input_typed_during_a_turn_counts_once(tmp_path):
    log = Claude().user("first").side("queue-operation", operation="enqueue", content="second")
    log.add("attachment", attachment={"type": "queued_command", "commandMode": "prompt", "prompt": "second"})
    log.add("attachment", attachment={"type": "queued_command", "commandMode": "task-notification", "prompt": "x"})
    assert texts(read(log.side("last-prompt", lastPrompt="second"), tmp_path)[1], "prompt") == ["first", "second"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [({}, "denied"), ({"toolDenialKind": "user-rejected", "toolCallEnded": "stopped_during_run"}, "interrupted")],
)
def test_an_interrupt_ends_the_turn_and_is_neither_a_prompt_nor_a_fault(tmp_path, fields, cause):
    log = Claude().user("go").call("a", "Bash", {"command": "make"}).call("b", "Bash", {"command": "ls"})
    log.result("a", REFUSAL, error=True, **fields).user("[Request interrupted by user for tool use]")
    session, events = read(log, tmp_path)
    assert (session.state, session.doing_since) == (State.DONE, None)
    assert "interrupted" in session.reason
    assert (session.counts.prompts, session.counts.failures) == (1, 0)
    assert [event.cause for event in events if event.cause] == [cause]


def test_one_failed_call_is_shown_with_its_text_and_raises_no_alarm(tmp_path):
    log = Claude().user("go").call("a", "Edit", {"file_path": "/a.py"})
    session, events = read(log.result("a", "<tool_use_error>No match</tool_use_error>", error=True), tmp_path)
    assert (session.state, session.counts.failures) == (State.WORKING, 1)
    assert texts(events, "failure") == ["No match"]
    assert not any(event.paths for event in events)


def test_a_reply_split_over_records_keeps_every_block_and_spends_once(tmp_path):
    log = Claude().user("go").say("Looking.", "tool_use", id="m", output=2)
    log.call("a", "Read", {"file_path": "/a"}, id="m", output=9).result("a")
    log.call("b", "Read", {"file_path": "/b"}, id="m", output=25).say("Local.", model="<synthetic>")
    session, events = read(log, tmp_path)
    assert session.tokens == (3, 25, 500, 40, 543)
    assert (texts(events, "tool"), session.model) == (["/a", "/b"], "claude-test")


def test_an_api_error_fails_the_turn_and_a_retry_does_not(tmp_path):
    log = Claude().user("go").add("system", subtype="api_error", retryAttempt=1, maxRetries=9, error={"status": 529})
    assert read(log, tmp_path)[0].state is State.WORKING
    session, events = read(log.say("API Error: 529", model="<synthetic>", isApiErrorMessage=True).done(), tmp_path)
    assert (session.state, texts(events, "failure")) == (State.FAILED, ["API Error: 529"])


def test_a_thinking_record_does_not_end_the_turn(tmp_path):
    log = Claude().user("go").assistant({"type": "thinking", "thinking": ""}, "end_turn")
    assert read(log, tmp_path, after=20)[0].state is State.WORKING
    assert read(log.say("Done."), tmp_path, after=20)[0].state is State.DONE


@pytest.mark.parametrize(
    ("tool", "arguments", "wait"),
    [
        ("AskUserQuestion", {"questions": [{"question": "Which?"}]}, Wait.QUESTION),
        ("ExitPlanMode", {"plan": "Which?"}, Wait.PLAN),
    ],
)
def test_an_open_question_or_plan_needs_the_user(tmp_path, tool, arguments, wait):
    session, _ = read(Claude().user("go").call("a", tool, arguments), tmp_path)
    assert (session.state, session.certain, session.reason) == (State.NEEDS_YOU, True, wait)
    assert "Which?" in session.doing


def test_a_call_known_to_have_started_is_not_taken_for_an_approval(tmp_path):
    waiting = Claude().user("go").call("a", "Edit", {"file_path": "/a"})
    started = Claude().side("call-started", toolUseId="a").user("go").call("a", "Edit", {"file_path": "/a"})
    assert read(waiting, tmp_path, after=60)[0].state is State.NEEDS_YOU
    assert read(started, tmp_path, after=60)[0].state is State.WORKING


def test_the_totals_written_on_exit_end_the_session(tmp_path):
    log = Claude().user("go").say("Done.").done()
    assert read(log, tmp_path, after=700)[0].state is State.DONE
    assert read(log.side("cost-state"), tmp_path, after=700)[0].state is State.ENDED


def test_the_best_title_wins_and_another_sessions_summary_is_none(tmp_path):
    log = Claude().side("summary", summary="Elsewhere", leafUuid="far").user("first words")
    assert read(log, tmp_path)[0].title == "first words"
    assert read(log.side("summary", summary="Here", leafUuid=log.last), tmp_path)[0].title == "Here"
    log.side("custom-title", customTitle="Mine").side("ai-title", aiTitle="Generated")
    assert read(log, tmp_path)[0].title == "Mine"


def test_titles_alone_make_no_session(tmp_path):
    assert read_log(Claude().side("ai-title", aiTitle="Empty").save(tmp_path), "claudecode")[0] == []


def test_the_project_stays_where_the_session_began_unless_it_moves(tmp_path):
    log = Claude().user("go").say("In a subfolder.", cwd=f"{PROJECT}/src")
    assert read(log, tmp_path)[0].project == PROJECT
    assert read(log.side("relocated", relocatedCwd="/srv/grove"), tmp_path)[0].project == "/srv/grove"


@pytest.mark.parametrize(
    "name",
    ["{}/subagents/agent-a1.jsonl", "{}/subagents/workflows/run1/agent-a1.jsonl", "agent-a1.jsonl"],
)
def test_a_subagent_is_found_in_every_layout(tmp_path, name):
    parent = Claude().user("go").call("t", "Agent", {"description": "Count", "prompt": "Count the trees"})
    parent.save(tmp_path)
    child = Claude(start=2, prefix="c", isSidechain=True, agentId="a1").user("Count the trees")
    path = child.call("c", "Bash", {"command": "wc"}).save(tmp_path, name.format(parent.session))
    write(path.parent / f"{parent.session}/subagents/workflows/run1/journal.jsonl", [{"type": "started"}])
    monitor = read_home(tmp_path, now=START + 5)
    main, helper = sorted(monitor.sessions(), key=lambda session: session.started)
    assert (helper.parent, helper.title, helper.counts.prompts) == (main.id, "Count the trees", 0)
    assert (main.subagents, monitor.coverage().files) == (1, 2)


def test_the_meta_file_names_a_subagent_and_its_true_parent(tmp_path):
    for agent, meta in (("a1", {"description": "Outer"}), ("a2", {"description": "Inner", "parentAgentId": "a1"})):
        log = Claude(prefix=agent, isSidechain=True, agentId=agent).user("task")
        write(log.save(tmp_path, f"{log.session}/subagents/agent-{agent}.jsonl").with_suffix(".meta.json"), [meta])
    sessions = {session.title: session for session in read_home(tmp_path, now=START + 5).sessions()}
    assert sessions["Inner"].parent == sessions["Outer"].id


def test_interleaved_inline_sidechains_are_separate_subagents(tmp_path):
    log = Claude(version="1.0.60").user("go")
    for name in "ab":
        log.call(name, "Task", {"description": f"Job {name}", "prompt": f"Do {name}"})
    for name in "ab":
        log.user(f"Do {name}", isSidechain=True, parentUuid=None, uuid=f"{name}0")
    for name in "ab":
        log.call(f"{name}1", "Bash", {"command": f"run {name}"}, isSidechain=True, parentUuid=f"{name}0")
    sessions, events, _ = read_log(log.save(tmp_path), "claudecode")
    titles = {session.id: session.title for session in sessions if session.parent}
    ran = {titles[event.origin.session]: event.text for event in events if event.tool == "Bash"}
    assert (ran, texts(events, "prompt")) == ({"Job a": "run a", "Job b": "run b"}, ["go"])


@pytest.mark.parametrize("new_uuids", [False, True])
def test_a_fork_counts_only_its_own_work(tmp_path, new_uuids):
    parent = Claude().user("old").call("a", "Bash", {"command": "ls"}).result("a").say("Listed.")
    fork = Claude(OTHER, start=50, prefix="f")
    if not new_uuids:
        fork.side("queue-operation", operation="enqueue", timestamp=stamp(50))
    for record in parent.records:
        renamed = {"uuid": f"new-{record['uuid']}", "forkedFrom": {"messageUuid": record["uuid"]}} if new_uuids else {}
        fork.records.append({**record, "sessionId": OTHER, **renamed})
    fork.user("new").say("Fresh.").save(tmp_path)
    parent.save(tmp_path)
    sessions = sorted(read_home(tmp_path, now=START + 60).sessions(), key=lambda session: session.id)
    assert [(s.counts.prompts, s.counts.tool_calls, s.tokens.output) for s in sessions] == [(1, 1, 20), (1, 0, 10)]


@pytest.mark.parametrize("root", [".claude-work", ".config/claude"])
def test_other_homes_are_found_unaided(tmp_path, root):
    write(tmp_path / root / "projects/-p" / f"{OTHER}.jsonl", Claude(OTHER).user("hello").records)
    assert [session.title for session in read_home(tmp_path, now=START + 5).sessions()] == ["hello"]


def test_wrong_shapes_are_counted_and_the_rest_is_read(tmp_path):
    log = Claude().user("before").add("user", message=7).add("assistant", message={"content": [3]})
    log.side("ai-title").records.extend([[], {"type": ["user"]}])
    _, events, coverage = read_log(log.user("after").save(tmp_path), "claudecode")
    assert (texts(events, "prompt"), coverage.malformed_lines) == (["before", "after"], 5)


def test_only_new_record_types_are_unknown():
    log = Claude().side("api-request-blob").side("tools-used").side("permission-mode").side("hologram")
    assert Heard(ClaudeTranscript, log.records)["unknown"] == [("hologram",)]


def test_the_status_file_tells_of_an_approval_and_follows_a_cleared_session():
    state = {"pid": 9, "sessionId": "a", "startedAt": 1000, "procStart": "77", "statusUpdatedAt": 5000}
    waiting = {**state, "status": "waiting", "waitingFor": "permission prompt"}
    assert Heard(ClaudePresence, [waiting, {**state, "sessionId": "b"}])["presence"] == [
        ("a", Presence(5, Status.WAITING, Wait.APPROVAL, 9, 1, "77")),
        ("a", None),
        ("b", Presence(5, None, None, 9, 1, "77")),
    ]


def test_the_reader_hears_of_thoughts_edits_images_and_injected_text():
    log = Claude().user([{"type": "text", "text": "see"}, {"type": "image", "source": {"data": "AA=="}}])
    log.user("rules", isMeta=True).assistant({"type": "thinking", "thinking": "Hmm."})
    log.call("a", "MultiEdit", {"file_path": "/a", "edits": [{"old_string": "x", "new_string": "y"}]})
    heard = Heard(ClaudeTranscript, log.call("b", "Write", {"file_path": "/b", "content": "z"}).records)
    assert heard["replace"] == [("a", "/a", "x", "y"), ("b", "/b", "", "z")]
    assert heard["image"] == [("AA==", "")]
    assert (heard["injected"], heard["reasoning"]) == ([(START + 2, "rules")], [(START + 3, "Hmm.")])


def test_only_prompts_fork_and_a_compaction_keeps_the_chain_whole():
    log = Claude().user("go").call("a", "Bash", {}).result("a")
    log.add("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid="u2")
    heard = Heard(ClaudeTranscript, log.user("so far", isCompactSummary=True).user("again", parentUuid="u1").records)
    assert heard["link"] == [
        ("u0", None, True),
        ("u1", "u0", False),
        ("u2", "u1", False),
        ("u3", "u2", False),
        ("u4", "u3", False),
        ("u5", "u1", True),
    ]
    assert heard["compaction"] == [(START + 4, ""), (START + 5, "so far")]


def test_a_projects_folder_is_named_as_javascript_would_name_it():
    assert project_slug("/srv/my.app/é🍐", "/home") == "-srv-my-app----"
    # The suffix is `Math.abs([...path].reduce((h, c) => (h * 31 + c.charCodeAt()) | 0, 0)).toString(36)`.
    assert project_slug("/" + "a" * 200, "/home") == "-" + "a" * 199 + "-b6ymvl"


def test_a_refusal_shows_what_the_user_said_instead(tmp_path):
    log = Claude().user("go").call("a", "Bash", {"command": "rm a"})
    log.result("a", f"{REFUSAL} To tell you how to proceed, the user said:\nkeep it", error=True)
    assert texts(read(log, tmp_path)[1], "failure") == ["Refused by the user: keep it"]


@pytest.mark.parametrize(("below", "kept"), [("/src/deep", ""), ("/.claude/worktrees/y", "/.claude/worktrees/y")])
def test_a_subagent_started_in_a_subfolder_stays_in_the_project_but_keeps_a_worktree(tmp_path, below, kept):
    log = Claude(isSidechain=True, agentId="a1", cwd=PROJECT + below).user("task")
    (session,), _, _ = read_log(log.save(tmp_path, f"{log.session}/subagents/agent-a1.jsonl"), "claudecode")
    assert session.project == PROJECT + kept


def test_the_last_reply_of_a_scripted_run_ends_it_at_once(tmp_path):
    session, _ = read(Claude(entrypoint="sdk-cli").user("go").say("Done."), tmp_path)
    assert (session.state, session.certain) == (State.DONE, True)
