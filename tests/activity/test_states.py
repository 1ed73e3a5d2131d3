"""States from the log alone."""

import pytest

from tests.activity.live import Watcher
from tests.harnesses.native import START, Claude, Codex, write

QUESTION = {"questions": [{"question": "Which currency?", "options": [{"label": "EUR"}]}]}


def watch(home, log, seconds=1):
    log.save(home)
    return Watcher(home, START + log.now + seconds)


def failing(log, times, command="make test"):
    for _ in range(times):
        key = f"call{len(log.records)}"
        log.call(key, "Bash", {"command": command}).result(key, "Exit code 2\nno rule for test", error=True)
    return log


def test_an_edit_that_hangs_for_a_minute_probably_needs_approval(tmp_path):
    watcher = watch(tmp_path, Claude().user("fix it").call("c", "Edit", {"file_path": "/srv/orchard/cart.py"}))
    assert watcher.state() == "probably working"
    (session,) = watcher.after(60)
    assert (session.label, session.reason) == ("probably needs you", "needs approval")
    assert "cart.py" in session.doing


def test_a_slow_command_is_never_taken_for_an_approval(tmp_path):
    watcher = watch(tmp_path, Claude().user("build").call("c", "Bash", {"command": "make"}))
    assert [watcher.state(60), watcher.state(120)] == ["probably working", "probably quiet"]


def test_no_approval_is_guessed_where_none_is_ever_asked(tmp_path):
    log = Codex(policy="never").prompt("fix").call("c", "apply_patch", input="*** Update File: a.py")
    assert watch(tmp_path, log).state(60) == "probably working"


@pytest.mark.parametrize("ends_on_result", [False, True])
def test_silence_in_an_open_turn_is_quiet_and_then_ended(tmp_path, ends_on_result):
    log = Claude().user("look")
    watcher = watch(tmp_path, log.call("c", "Read", {"file_path": "a"}).result("c") if ends_on_result else log)
    assert [watcher.state(seconds) for seconds in (0, 300, 3600)] == [
        "probably working",
        "probably quiet",
        "probably ended",
    ]


def test_a_question_sorts_before_a_finished_turn(tmp_path):
    Claude("finished", start=50, prefix="f").user("hello").say("Hello.").done().save(tmp_path)
    watcher = watch(tmp_path, Claude("asking").user("price it").call("q", "AskUserQuestion", QUESTION), 60)
    asking, finished = watcher.after()
    assert (asking.id, asking.label, asking.reason) == ("asking", "needs you", "has a question")
    assert "Which currency?" in asking.doing
    assert (finished.label, finished.doing) == ("done", "Hello.")


def test_a_question_outlasts_the_hour_and_ends_when_answered(tmp_path):
    log = Claude().user("price it").call("q", "AskUserQuestion", QUESTION)
    watcher = watch(tmp_path, log)
    assert watcher.state(5 * 3600) == "probably needs you"
    log.now += 5 * 3600
    log.result("q", "EUR").save(tmp_path)
    assert watcher.state(1) == "probably working"


@pytest.mark.parametrize(
    "cut_short",
    [
        lambda: Claude().user("go"),
        lambda: Claude().user("go").side("cost-state"),
        lambda: Claude().user("go").call("c", "Bash", {"command": "make"}).side("cost-state"),
        lambda: Claude().user("go").call("c", "AskUserQuestion", QUESTION),
        lambda: Claude().user("go").call("c", "Edit", {"file_path": "a"}),
        lambda: Codex().prompt("go").call("c", "request_user_input", **QUESTION),
        lambda: Codex().prompt("go").call("c", "exec_command", cmd="make"),
    ],
)
def test_a_resumed_session_leaves_its_unfinished_turn_behind(tmp_path, cut_short):
    log = cut_short()
    log.now += 5000
    (log.user if isinstance(log, Claude) else log.prompt)("carry on")
    (session,) = watch(tmp_path, log).after()
    assert (session.state, session.doing) == ("working", "carry on")
    assert session.since > START + 5000


def test_an_interrupt_is_done_and_closes_its_calls(tmp_path):
    log = Claude().user("build").call("c", "Edit", {"file_path": "a"}).user("[Request interrupted by user]")
    (session,) = watch(tmp_path, log).after(90)
    assert (session.label, session.reason, session.doing_since, session.counts.prompts) == (
        "done",
        "interrupted",
        None,
        1,
    )


def test_one_failed_command_is_shown_and_raises_no_alarm(tmp_path):
    (session,) = watch(tmp_path, failing(Claude().user("test"), 1).call("r", "Read", {"file_path": "a"})).after()
    assert (session.state, session.counts.failures) == ("working", 1)
    assert "no rule for test" in session.last_failure


def test_one_command_failing_three_times_running_is_failed_until_it_passes(tmp_path):
    log = failing(Claude().user("test"), 2).call("e", "Edit", {"file_path": "a"}).result("e")
    watcher = watch(tmp_path, log)
    assert watcher.state() == "probably working"
    failing(log, 1).save(tmp_path)
    (session,) = watcher.after(2)
    assert (session.label, session.reason) == ("failed", "failed 3 times")
    assert session.doing.startswith("make test: ")
    log.call("ok", "Bash", {"command": "make test"}).result("ok", "passed").save(tmp_path)
    assert watcher.state(2) == "probably working"


def test_starting_another_command_ends_the_run_of_failures(tmp_path):
    log = failing(Claude().user("test"), 3).call("c", "Bash", {"command": "make clean all"})
    assert watch(tmp_path, log).state() == "probably working"


def test_three_different_failures_are_not_a_streak(tmp_path):
    log = failing(failing(failing(Claude().user("look"), 1, "grep a"), 1, "grep b"), 1, "grep c")
    assert watch(tmp_path, log).state() == "probably working"


def test_a_turn_that_dies_is_failed_with_its_error(tmp_path):
    log = Codex().prompt("go").done(error={"message": "usage limit reached"})
    (session,) = watch(tmp_path, log).after()
    assert (session.label, session.doing) == ("failed", "usage limit reached")


def test_a_one_shot_run_has_ended_ten_minutes_after_its_turn(tmp_path):
    watcher = watch(tmp_path, Codex(source="exec").prompt("go").say("Done.").done())
    assert [watcher.state(590), watcher.state(20)] == ["done", "ended"]


def test_a_parent_works_while_its_subagent_does(tmp_path):
    parent = Claude("lead").user("survey").say("Started.").done()
    child = Claude("lead", start=3, prefix="c", isSidechain=True, agentId="a1").user("look around")
    child.call("r", "Read", {"file_path": "a"}).save(tmp_path, "lead/subagents/agent-a1.jsonl")
    watcher = watch(tmp_path, parent, 5)
    lead = next(session for session in watcher.after() if session.id == "lead")
    assert (lead.state, lead.subagents) == ("working", 1)
    child.result("r").say("Found it.").save(tmp_path, "lead/subagents/agent-a1.jsonl")
    assert {session.id: session.state for session in watcher.after(120)} == {"lead": "done", "lead/a1": "ended"}


def test_sessions_that_name_each_other_as_parent_are_both_shown(tmp_path):
    first, second = Codex(start=0), Codex(start=5)
    first.records[0]["payload"]["parent_thread_id"], second.records[0]["payload"]["parent_thread_id"] = (
        second.id,
        first.id,
    )
    first.prompt("a").say("x").save(tmp_path)
    assert len(watch(tmp_path, second.prompt("b").say("y")).after()) == 2


def test_a_time_far_in_the_future_cannot_keep_a_session_alive(tmp_path):
    log = Claude().user("now").say("thinking", None, timestamp="2999-01-01T00:00:00Z")
    watcher = watch(tmp_path, log.say("before", None, timestamp="1969-01-01T00:00:00Z"))
    assert watcher.state(2 * 3600) == "probably ended"
    assert {event.at for event in watcher.monitor.events()} == {START + 1}
    assert "far in the past or the future" in "".join(watcher.monitor.coverage().notes)


def test_seen_lasts_until_the_state_changes(tmp_path):
    log = Claude().user("price it").call("q", "AskUserQuestion", QUESTION)
    watcher = watch(tmp_path, log)
    watcher.monitor.mark_seen(log.session)
    assert not watcher.after(5)[0].calling
    log.result("q").call("q2", "AskUserQuestion", QUESTION).save(tmp_path)
    assert watcher.after(5)[0].calling


def test_two_active_sessions_that_edited_one_file_clash(tmp_path):
    for name, path in (("one", "/srv/orchard/cart.py"), ("two", "lib/../cart.py"), ("other", "tax.py")):
        log = Claude(name, prefix=name).user("edit").call(name, "Edit", {"file_path": path}).result(name)
        log.save(tmp_path)
    watcher = Watcher(tmp_path, START + 5)
    assert {session.id: session.clashes for session in watcher.after()} == {
        "one": (("two", "/srv/orchard/cart.py", True),),
        "two": (("one", "/srv/orchard/cart.py", True),),
        "other": (),
    }
    assert not any(clash.active for session in watcher.after(7200) for clash in session.clashes)


def test_a_status_file_with_no_transcript_shows_its_dialog(tmp_path):
    status = {"pid": 40, "sessionId": "new", "cwd": "/srv/orchard", "status": "waiting", "waitingFor": "dialog open"}
    write(tmp_path / ".claude/sessions/40.json", [status | {"statusUpdatedAt": START * 1000}])
    (session,) = Watcher(tmp_path, START + 2).after()
    assert (session.label, session.reason, session.place) == ("probably needs you", "has a dialog open", "orchard")
