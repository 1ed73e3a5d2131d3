"""Situations that scripts/oracle/watch.py meets with the real harnesses, played by stand-in processes."""

import time

import pytest

from systemscape.activity.processes import HostProcesses, Process, ProcessTable
from tests.activity.live import Watcher, now_offset, stand_in
from tests.harnesses.native import START, Claude, stamp, write

PROJECT = "/srv/orchard"


class Folder(ProcessTable):
    """The Pi processes in one project, and their logs. Times are seconds after START."""

    def __init__(self, home):
        self.home, self.started, self.prompts = home, {}, {}
        self.watcher = None

    def get(self, pid):
        return Process(pid, START + self.started[pid]) if pid in self.started else None

    def working_in(self, folder, programs):
        return sorted(self.started)

    def prompt(self, id, at):
        self.prompts.setdefault(id, []).append(at)
        header = {"type": "session", "version": 3, "id": id, "timestamp": stamp(self.prompts[id][0]), "cwd": PROJECT}
        message = {"role": "user", "content": "go"}
        rows = [
            {"type": "message", "id": f"{id}{t}", "timestamp": stamp(t), "message": message} for t in self.prompts[id]
        ]
        write(self.home / f".pi/agent/sessions/--orchard--/1_{id}.jsonl", [header, *rows])

    def seen(self, at):
        self.watcher = self.watcher or Watcher(self.home, START + at, self)
        self.watcher.now = START + at
        self.watcher.after(0.1)
        return {session.id: (session.label, session.pid) for session in self.watcher.after(0.1)}


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    folder.started[11] = 0
    folder.prompt("first", 10)
    return folder


@pytest.mark.parametrize("watched_from_the_start", [True, False])
def test_two_agents_in_one_folder_each_keep_their_own_process(folder, watched_from_the_start):
    if watched_from_the_start:
        folder.seen(11)
    folder.started[22] = 20
    folder.prompt("second", 30)
    both = {"first": ("working", 11), "second": ("working", 22)}
    assert folder.seen(31) == both
    folder.prompt("first", 40)
    assert folder.seen(41) == both


def test_a_killed_agent_does_not_take_its_neighbours_process(folder):
    folder.seen(11)
    folder.started[22] = 20
    folder.prompt("second", 30)
    folder.seen(31)
    del folder.started[22]
    assert folder.seen(32) == folder.seen(60) == {"first": ("working", 11), "second": ("ended", None)}


def test_a_new_session_in_the_same_process_ends_the_old_one(folder):
    folder.seen(11)
    folder.prompt("second", 30)
    assert folder.seen(31) == {"first": ("ended", None), "second": ("working", 11)}
    folder.prompt("first", 40)
    assert folder.seen(41) == {"first": ("working", 11), "second": ("ended", None)}


def test_a_session_resumed_between_two_looks_follows_its_new_process(folder):
    folder.seen(11)
    folder.started = {22: 20}
    folder.prompt("first", 21)
    assert folder.seen(21) == {"first": ("working", 22)}


def test_the_survivor_of_two_possible_processes_is_trusted_only_once_the_log_grows(folder):
    folder.started[22] = 1
    assert folder.seen(11) == {"first": ("probably working", None)}
    del folder.started[11]
    assert folder.seen(12) == {"first": ("probably working", None)}
    folder.prompt("first", 20)
    assert folder.seen(21) == {"first": ("working", 22)}


def test_leaving_after_an_interrupt_that_the_log_never_got_is_not_a_death_in_mid_turn(tmp_path):
    log = Claude(start=now_offset() - 5).user("think")
    log.save(tmp_path)
    with stand_in() as agent:
        status = agent.announce(tmp_path, log.session, "idle", time.time())
        watcher = Watcher(tmp_path, time.time(), HostProcesses())
        assert watcher.state(1) == "done"
        agent.kill()
    status.unlink()
    assert [watcher.state(seconds) for seconds in (1, 610)] == ["done", "ended"]
