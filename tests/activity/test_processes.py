"""States with real processes standing in for the agents."""

import fcntl
import sys
import time

import pytest

from systemscape.activity.processes import HostProcesses
from tests.activity.live import Watcher, now_offset, stand_in
from tests.harnesses.native import START, Claude, Codex, stamp, write


def building(start=-2):
    return Claude(start=now_offset() + start).user("build").call("c", "Bash", {"command": "make"})


def watch(home):
    return Watcher(home, time.time(), HostProcesses())


@pytest.fixture
def agent():
    with stand_in() as agent:
        yield agent


def test_a_long_command_with_a_live_child_is_working(tmp_path, agent):
    log = building()
    log.save(tmp_path)
    agent.announce(tmp_path, log.session)
    agent.do("run", "make")
    watcher = watch(tmp_path)
    (session,) = watcher.after(180)
    assert (session.label, session.reason, session.doing, session.pid) == (
        "working",
        "running",
        "Bash: make",
        agent.pid,
    )
    assert watcher.now - session.doing_since == pytest.approx(180, abs=5)


def test_a_command_that_starts_no_process_is_a_guess_that_raises_no_alert(tmp_path, agent):
    log = building()
    log.save(tmp_path)
    agent.announce(tmp_path, log.session)
    watcher = watch(tmp_path)
    assert watcher.state(60) == "probably needs you"
    assert watcher.monitor.alerts() == []


def test_the_status_file_tells_work_approval_and_idleness_apart(tmp_path, agent):
    log = building()
    log.save(tmp_path)
    watcher = watch(tmp_path)
    agent.announce(tmp_path, log.session, "waiting", watcher.now, waitingFor="permission prompt")
    (session,) = watcher.after(1)
    assert (session.label, session.reason, session.doing) == ("needs you", "needs approval", "Bash: make")
    assert watcher.state(3 * 86_400) == "needs you"
    agent.announce(tmp_path, log.session, "busy", watcher.now)
    assert watcher.state(1800) == "working"
    agent.announce(tmp_path, log.session, "idle", watcher.now)
    assert watcher.state(7200) == "done"


def test_a_busy_harness_does_not_make_a_silent_log_surely_working(tmp_path, agent):
    log = Claude(start=now_offset() - 1).user("think")
    log.save(tmp_path)
    agent.announce(tmp_path, log.session, "busy", time.time())
    watcher = watch(tmp_path)
    assert [watcher.state(seconds) for seconds in (1, 300, 600)] == ["working", "probably working", "quiet"]


def test_a_half_written_status_file_changes_nothing(tmp_path, agent):
    log = building()
    log.save(tmp_path)
    path = agent.announce(tmp_path, log.session, "waiting", time.time(), waitingFor="permission prompt")
    watcher = watch(tmp_path)
    path.write_text(path.read_text()[:30])
    assert watcher.state(1) == "needs you"


def test_a_killed_agent_has_ended_even_with_a_question_open(tmp_path, agent):
    log = building()
    log.save(tmp_path)
    agent.announce(tmp_path, log.session, "waiting", time.time(), waitingFor="input needed")
    watcher = watch(tmp_path)
    agent.kill()
    assert watcher.state(1) == "ended"


def test_done_outlives_its_process_by_ten_minutes(tmp_path, agent):
    log = building().result("c").say("Built.").done()
    log.save(tmp_path)
    path = agent.announce(tmp_path, log.session, "idle", START + log.now)
    watcher = watch(tmp_path)
    assert watcher.state(7200) == "done"
    agent.kill()
    path.unlink()
    assert [watcher.state(seconds) for seconds in (1, 590, 20)] == ["done", "done", "ended"]


def test_a_reused_pid_is_not_the_agent(tmp_path, agent):
    log = building()
    log.save(tmp_path)
    agent.announce(tmp_path, log.session, "busy", time.time(), procStart="1", startedAt=1_000_000_000_000)
    assert watch(tmp_path).state() == "ended"


def test_a_pid_from_another_namespace_proves_nothing(tmp_path, agent):
    log = building()
    log.save(tmp_path)
    agent.announce(tmp_path, log.session, "busy", time.time(), pidDomain="linux::pid:[1]")
    (session,) = watch(tmp_path).after()
    assert (session.label, session.pid) == ("probably working", None)


def test_a_log_that_grows_with_its_pid_dead_is_written_elsewhere(tmp_path, agent):
    log = building()
    log.save(tmp_path)
    agent.announce(tmp_path, log.session, "busy", time.time())
    agent.kill()
    watcher = watch(tmp_path)
    assert watcher.state() == "ended"
    log.now += 10
    log.result("c").save(tmp_path)
    assert watcher.state(12) == "probably working"


def escalating(home):
    log = Codex(start=now_offset(), step=0).prompt("note it")
    log.call("c", "exec_command", cmd="touch note", sandbox_permissions="require_escalated").save(home)
    lock = home / ".codex/thread-writer-locks" / f"{log.id}.lock"
    lock.parent.mkdir()
    lock.touch()
    return lock


@pytest.mark.skipif(sys.platform != "linux", reason="/proc/locks")
def test_a_held_lock_is_life_and_is_never_taken(tmp_path, agent):
    lock = escalating(tmp_path)
    agent.do("lock", lock)
    watcher = watch(tmp_path)
    assert watcher.after(5)[0].pid == agent.pid
    agent.kill()
    with lock.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # raises if the monitor has it
    assert watcher.state(1) == "ended"


@pytest.mark.skipif(sys.platform != "linux", reason="/proc/locks")
def test_a_shared_daemons_children_count_only_when_they_run_the_very_command(tmp_path):
    with stand_in("app-server") as daemon:
        daemon.do("lock", escalating(tmp_path))
        daemon.do("run", "make something else")
        watcher = watch(tmp_path)
        (session,) = watcher.after(5)
        assert (session.label, session.pid) == ("probably needs you", None)
        daemon.do("run", "touch note")
        assert watcher.state(1) == "probably working"


def test_a_program_in_the_project_folder_is_tied_to_its_newest_session(tmp_path):
    project = tmp_path / "orchard"
    project.mkdir()
    with stand_in("/opt/bin/pi", cwd=project) as agent:
        for id, start in (("older", -30), ("newer", 0)):
            at = stamp(now_offset() + start)
            header = {"type": "session", "version": 3, "id": id, "timestamp": at, "cwd": str(project)}
            prompt = {"type": "message", "id": id, "timestamp": at, "message": {"role": "user", "content": "go"}}
            write(tmp_path / f".pi/agent/sessions/--orchard--/1_{id}.jsonl", [header, prompt])
        watcher = watch(tmp_path)
        assert {s.id: (s.label, s.pid) for s in watcher.after(1)} == {
            "newer": ("working", agent.pid),
            "older": ("probably working", None),
        }
        agent.kill()
        assert watcher.after(1)[-1].label == "ended"
