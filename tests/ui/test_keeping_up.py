"""What is carried over from one frame to the next never shows: a screen that has been running equals a new one."""

import json
import time
from random import Random

import pytest

from systemscape.activity import Monitor
from systemscape.activity.documents import iso
from systemscape.activity.fleet import Fleet
from systemscape.activity.processes import ProcessTable
from systemscape.collect import Scope
from systemscape.demo.load import keep_busy, write_history
from systemscape.demo.simulator import Simulator
from systemscape.demo.writers import WRITERS
from systemscape.model import State
from systemscape.ui.flat import Flat
from systemscape.ui.watch import Watch
from tests.remote.test_mirror import beat, event, session
from tests.support import read_home
from tests.ui.rig import Log, rigged, team
from tests.ui.tmux import until


def polled(monitor, patient):
    monitor.shelf.watch(thorough=True)
    changed = False
    for _ in range(2):
        changed |= monitor.poll(time.monotonic() + 10, patient=patient)
    return changed


def words(lines):
    return [("".join(text for _, text in line).split(), owner) for line, owner in lines]


@pytest.mark.parametrize("private", [False, True])
def test_a_running_list_and_feed_equal_new_ones_as_each_second_turns(tmp_path, private):
    sim, dice = Simulator(tmp_path, time.time() // 180 * 180 - 200, seed=3), Random(3)
    keep_busy(sim, write_history(sim, 6, 0, 30, [name for name in WRITERS if name != "opencode"]), 12)
    patient, eager = (
        Monitor(Scope(tmp_path), clock=lambda: sim.now, processes=ProcessTable(), private=private) for _ in range(2)
    )
    watch, put_off = Watch(patient), 0
    flat = Flat(watch)
    for _ in range(120):
        second = sim.now // 1
        sim.advance(sim.now + dice.uniform(0.1, 0.4))
        if polled(patient, True):
            watch.follow()
        polled(eager, False)
        fresh = Watch(eager)
        fresh.refresh()
        running, new = words(flat.lines(170, 30)), words(Flat(fresh).lines(170, 30))
        assert {each.id: each.state for each in watch.sessions} == {each.id: each.state for each in fresh.sessions}
        assert [event.at for event in watch.feed(15)] == [event.at for event in fresh.feed(15)]
        if sim.now // 1 != second:
            assert watch.sessions == fresh.sessions
            assert running[:8] == new[:8] and sorted(running[8:-3], key=str) == sorted(new[8:-3], key=str)
        put_off += watch.sessions != fresh.sessions
    assert put_off > 10


def test_only_more_work_waits_for_the_second_to_turn(tmp_path):
    log = Log(tmp_path, "ledger", "Migrate refunds")
    monitor = read_home(tmp_path, now=time.time())
    log.call("Bash", command="make bundle")
    assert polled(monitor, True)
    assert (monitor.events(limit=1)[0].text, monitor.sessions()[0].doing) == ("make bundle", "Migrate refunds")
    log.ask("Drop the old column?")
    assert polled(monitor, True)
    assert (monitor.sessions()[0].state, monitor.sessions()[0].counts.tool_calls) == (State.NEEDS_YOU, 2)


def test_the_feed_follows_a_title_that_comes_later(tmp_path):
    log = Log(tmp_path, "ledger", "Migrate refunds").call("Bash", command="make bundle")
    with rigged(tmp_path, 160, 24, flat=True) as rig:
        with log.path.open("a") as file:
            print(f'{{"type": "custom-title", "customTitle": "Refund rewrites", "sessionId": "{log.id}"}}', file=file)
        rig.shows("Refund rewrites")
        assert rig.display.text().count("Refund rewrites") == 3  # its row, and both of its events


def test_open_help_follows_the_coverage(tmp_path):
    asking, _, _ = team(tmp_path)
    with rigged(tmp_path, 140, 44) as rig:
        assert "malformed" not in rig.press("?")
        with asking.path.open("a") as file:
            print("{not json", file=file)
        rig.shows("1 line malformed")


@pytest.mark.parametrize(("sessions", "steps"), [(12, 4), (13, 2)])
def test_a_crowd_of_timers_steps_every_other_second(tmp_path, sessions, steps):
    for number in range(sessions):
        Log(tmp_path, "ledger", f"Task {number}", ago=10)
    watch, start, seen = Watch(read_home(tmp_path)), time.time() // 2 * 2, set()
    watch.refresh()
    flat = Flat(watch)
    for second in range(4):
        watch.monitor.clock = lambda second=second: start + second
        seen.add(flat.lines(120, 30)[1][0])
    assert len(seen) == steps


def test_a_revised_reply_reaches_the_feed_at_once_and_the_row_on_the_beat(tmp_path):
    log = Log(tmp_path, "ledger", "Migrate refunds").write("assistant", [{"type": "text", "text": "first words"}])
    now = time.time()
    monitor = read_home(tmp_path, now=now)
    with log.path.open("a") as file:
        file.write(log.path.read_text().splitlines(keepends=True)[-1].replace("first words", "later words"))
    assert polled(monitor, True) and monitor.events(limit=1)[0].text == "later words"
    monitor.clock = lambda: now + 1
    assert polled(monitor, True) and monitor.sessions()[0].doing == "later words"


class Wire:
    open, trouble, skipped, waiting = True, "", 0, ()

    def read(self):
        lines, self.waiting = [json.dumps(document).encode() for document in self.waiting], ()
        return lines or None


def test_a_remote_row_and_feed_follow_late_events_and_a_corrected_clock(tmp_path):
    now, wire = 1_800_000_005.0, Wire()
    fleet = Fleet({"box": wire}, clock=lambda: now)
    watch = Watch(Monitor(Scope(tmp_path), clock=lambda: now, processes=ProcessTable(), fleet=fleet))
    flat, counts = Flat(watch), {"events": 9, "prompts": 0, "tool_calls": 9, "failures": 0, "commits": 0}
    seen = []
    for wire.waiting in (
        [beat(now, snapshot=True), session(at=now - 900, latest=iso(now - 10), counts=counts)],
        [*(event(f"k{number}", now - 900 + number * 100) for number in range(9)), beat(now)],
        [beat(now + 600)],
    ):
        until(lambda: watch.monitor.poll(time.monotonic() + 1) and not wire.waiting)
        watch.refresh()
        seen.append(flat.lines(160, 30))
        assert seen[-1] == Flat(watch).lines(160, 30)
    assert seen[0] != seen[1] != seen[2]


def test_a_hidden_pane_shows_a_new_state_at_once_and_the_rest_when_it_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr("systemscape.ui.app._QUIET_SECONDS", 1 << 40)
    _, working, _ = team(tmp_path)
    with rigged(tmp_path, 160, 40) as rig:
        rig.app.board.tour.hidden = True
        working.call("Bash", command="make release")
        until(lambda: (rig.tick(), "make release" in rig.app.watch.find(working.id).doing)[-1])
        assert "make release" not in rig.display.text()
        rig.app.board.tour.hidden = False
        rig.shows("make release")
        rig.app.board.tour.hidden = True
        working.ask("Which colour?")
        rig.shows("2 need you")
