"""Other machines' sessions, through a real sshd."""

import json
import os
import shlex
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, contextmanager

import psutil
import pytest

from systemscape.activity import Monitor
from systemscape.activity.fleet import over_ssh
from systemscape.activity.processes import ProcessTable
from systemscape.collect import Scope
from systemscape.model import State
from tests.remote.network import script
from tests.ui.rig import Log, spawned, team
from tests.ui.tmux import command, until

TOKEN = "ghp_" + "a1B2c3D4e5" * 4
SKEWED = """
import pathlib, sys, time
from systemscape.activity import Monitor
from systemscape.cli.stream import follow
from systemscape.collect import Scope
follow(Monitor(Scope(pathlib.Path(sys.argv[1])), clock=lambda: time.time() + float(sys.argv[2])))
"""


class Wall:
    def __init__(self, monitor):
        self.monitor = monitor
        self.news, self.alerts = monitor.news(), []

    def until(self, condition):
        def polled():
            self.monitor.poll(time.monotonic() + 0.05)
            self.news += self.monitor.news()
            self.alerts += self.monitor.alerts()
            return condition()

        until(polled, lambda: f"{self.statuses()} {self.states()}")

    def states(self):
        return {(each.host, each.place): (each.state, each.stale) for each in self.monitor.sessions()}

    def statuses(self):
        return {host.name: host.status for host in self.monitor.coverage().hosts}

    def connected(self):
        return set(self.statuses().values()) == {"connected"}


@contextmanager
def watching(network, *hosts, program="systemscape"):
    fleet = over_ssh(hosts, program, network.environ)
    with closing(Monitor(Scope(network.home), processes=ProcessTable(), fleet=fleet)) as monitor:
        yield Wall(monitor)


def test_two_homes_survive_a_cut_link_with_nothing_lost_doubled_or_alerted_twice(network):
    north, south = network.add("north"), network.add("south")
    asking = Log(north.home, "ledger", "Migrate refunds")
    busy = Log(north.home, "storefront", "Redesign cart").call("Bash", command="make one")
    other = Log(south.home, "storefront", "Speed up search").call("Bash", command="make two")
    with watching(network, "north", "south") as wall:
        wall.until(wall.connected)
        asking.ask("Drop the old column?")
        wall.until(lambda: wall.alerts)

        north.cable.plugged = False
        wall.until(lambda: wall.statuses()["north"] != "connected")
        assert wall.states() == {
            ("north", "ledger"): (State.NEEDS_YOU, True),
            ("north", "storefront"): (State.QUIET, True),
            ("south", "storefront"): (State.WORKING, False),
        }
        busy.call("Bash", command="make three")
        other.call("Bash", command="make four")
        wall.until(lambda: not north.processes())

        north.cable.plugged = True
        wall.until(wall.connected)
        busy.call("Bash", command="make five")
        wall.until(lambda: len(wall.news) >= 9)
        assert wall.states()["north", "storefront"] == (State.WORKING, False)
        assert wall.states()["north", "ledger"] == (State.NEEDS_YOU, False)

        on_north = ["Migrate refunds", "Drop the old column?", "Redesign cart", "make one", "make three", "make five"]
        written = Counter([("north", text) for text in on_north])
        written.update(("south", text) for text in ("Speed up search", "make two", "make four"))
        for events in (wall.news, wall.monitor.events()):
            assert Counter((event.origin.host, event.text) for event in events) == written
        assert sum(len(session.floors) for session in wall.monitor.sessions()) == 9
        assert len({session.district for session in wall.monitor.sessions()}) == 3

        wall.monitor.clock = lambda: time.time() + 60  # past the spacing of alerts, so that a second would be let out
        assert [alert.text for alert in wall.alerts + wall.monitor.alerts()] == ["claude on north needs you"]
    until(lambda: not north.processes() and not south.processes())


def test_json_merges_the_hosts_that_answer_and_says_what_is_wrong_with_each_other(network):
    Log(network.home, "garden", "Plant bulbs")
    Log(network.add("devbox").home, "ledger", f"Log in with {TOKEN} please")
    network.add("bare").program.unlink()
    hosts = [f"--remote={host}" for host in ("devbox", "down", "locked", "barred", "bare")]
    done = network.run("--json", "--show-secrets", *hosts)
    document = json.loads(done.stdout)

    assert (done.returncode, done.stderr) == (0, "")
    assert {(each["host"], each["district"]) for each in document["sessions"]} == {
        (None, "garden"),
        ("devbox", "ledger"),
    }
    assert {each["session"] for each in document["events"]} == {each["id"] for each in document["sessions"]}
    assert "Log in with" in done.stdout and TOKEN[4:12] not in done.stdout
    statuses = {host["name"]: host["status"] for host in document["coverage"]["hosts"]}
    assert statuses["devbox"] == "connected"
    assert "Connection refused" in statuses["down"]
    assert "asks for a password" in statuses["locked"]
    assert "systemscape was not found there" in statuses["bare"]
    assert (document["coverage"]["files"], document["coverage"]["errors"]) == (2, 4)
    assert f"locked, barred: {statuses['locked']}" in document["coverage"]["notes"]


def test_a_host_that_crawls_is_given_up_on_by_a_one_shot_command_and_reported(network):
    network.add("devbox").cable.rate = 1
    with closing(over_ssh(["devbox"], "systemscape", network.environ)) as fleet:
        fleet.drain(0.3)
        coverage = Monitor(Scope(network.home), processes=ProcessTable(), fleet=fleet).coverage()
    assert coverage.limited
    assert coverage.notes == ("devbox: slow: it did not send everything in time",)


def test_status_counts_a_host_that_is_reached_through_a_wrapper(network, tmp_path):
    box = network.add("devbox")
    team(box.home)
    wrapper = script(tmp_path / "enter", f'echo Welcome; echo \'{{"motd": 1}}\'; shift; exec {box.program} "$@"')
    done = network.run("status", "--ascii", "--remote", "devbox", "--remote-command", f"{wrapper} 'my container'")
    assert done.stdout == "? 1  * 1  + 1\n"
    assert network.run("status", "--remote", "devbox", "--remote-command", "false").stdout == "· 0  1 host down\n"


def test_in_private_mode_no_words_leave_the_host(network, tmp_path):
    box = network.add("devbox")
    team(box.home)
    wire = tmp_path / "wire"
    wrapper = script(tmp_path / "tap", f'{box.program} "$@" | tee {wire}')
    done = network.run("--json", "--private", "--remote", "devbox", "--remote-command", wrapper)
    assert [each["state"] for each in json.loads(done.stdout)["sessions"]] == ["needs_you", "working", "done"]
    assert "needs_you" in wire.read_text()
    for word in ("refunds", "column", "ledger", "bundle", "trunk", str(box.home)):
        assert word not in wire.read_text() + done.stdout


def test_ages_are_true_whichever_way_a_clock_is_wrong(network):
    for name, skew in (("ahead", 3 * 3600), ("behind", -3 * 86_400)):
        box = network.add(name)
        Log(box.home, "ledger", "Migrate refunds", ago=90 - skew).ask("Drop it?", ago=60 - skew)
        box.install(sys.executable, "-c", SKEWED, box.home, skew)
    asked = time.time() - 60
    with watching(network, "ahead", "behind") as wall:
        wall.until(wall.connected)
        assert [each.since for each in wall.monitor.sessions()] == pytest.approx([asked] * 2, abs=3)
        assert [each.at for each in wall.monitor.events()] == pytest.approx([asked] * 2 + [asked - 30] * 2, abs=3)


def test_the_overlay_gives_a_command_that_reads_the_log_on_its_host(network):
    box = network.add("devbox")
    log = Log(box.home, "it's $(here)", "Migrate refunds " + "and more " * 40 + "to the very end")
    box.install(*command())
    with watching(network, "devbox", program=f"systemscape --home {box.home}") as wall:
        wall.until(wall.connected)
        (event,) = wall.monitor.events()
        assert event.origin.source == str(log.path)
        assert wall.monitor.path_of(event) is None
        shown = wall.monitor.reread(event)
    assert "very end" not in shown.text and "on devbox" in shown.note
    line = shlex.split(shown.text.splitlines()[-1])
    there = subprocess.run(line, env=network.environ, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "very end" in " ".join(there.stdout.split())


def test_the_screen_shows_hosts_is_never_asked_for_a_password_and_ends_its_links(network):
    box = network.add("devbox")
    team(box.home)
    line = command("--home", network.home, "--flat", "--remote", "devbox", "--remote", "locked")
    with spawned(network.home, program=["/usr/bin/env", f"PATH={network.environ['PATH']}", *line]) as (display, wall):
        until(lambda: all(text in display.text() for text in ("Migrate refunds", "locked down")), display.text)
        assert any("devbox" in row and "Migrate refunds" in row for row in display.lines())
        links = psutil.Process(wall.pid).children()
        os.write(display.master, b"q")
        until(lambda: (display.read(), wall.poll() is not None)[1])
        assert b"password:" not in display.received
    assert links and not any(link.is_running() for link in links)
    until(lambda: not box.processes())


def test_a_host_name_never_becomes_an_option(network, tmp_path):
    marker = tmp_path / "marker"
    option = f"-oProxyCommand=touch {marker}"
    done = network.run("--json", f"--remote={option}")
    assert done.returncode == 2 and "not a host name" in done.stderr
    with watching(network, option) as wall:  # past the command line's own check
        wall.until(lambda: wall.monitor.coverage().errors)
    assert not marker.exists()


def test_without_the_flag_ssh_is_never_run(network, tmp_path):
    script(network.ssh, f"touch {tmp_path}/marker")
    assert network.run("--json").returncode == 0
    assert not (tmp_path / "marker").exists()
    network.run("--json", "--remote", "devbox")
    assert (tmp_path / "marker").exists()
