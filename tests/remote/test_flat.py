"""Flat mode on the far side of a real ssh connection."""

import grp
import os
import time
from contextlib import contextmanager

import psutil
import pytest

from tests.remote.network import require
from tests.ui.rig import Log, spawned, team
from tests.ui.tmux import until

CURSOR_QUESTION, CURSOR_ANSWER = b"\x1b[6n", b"\x1b[2;1R"


class Visit:
    def __init__(self, display, ssh):
        self.display, self.ssh = display, ssh
        self._answered = 0

    def text(self):
        text = self.display.text()
        asked = self.display.received.count(CURSOR_QUESTION)
        os.write(self.display.master, CURSOR_ANSWER * (asked - self._answered))
        self._answered = asked
        return text

    def shows(self, *texts):
        until(lambda: all(text in self.text() for text in texts), self.text)

    def watch(self, seconds):
        end = time.monotonic() + seconds
        until(lambda: self.text() and time.monotonic() > end)


@pytest.fixture
def box(network):
    master, slave = os.openpty()
    group, tty = os.fstat(slave).st_gid, grp.getgrnam("tty").gr_gid
    os.close(master)
    os.close(slave)
    require(
        os.geteuid() == 0 or tty in (group, *os.getgroups()),
        "sshd cannot give this user a terminal: mount /dev/pts with gid=tty, as is usual, or join the tty group",
    )
    return network.add("devbox")


@contextmanager
def visiting(network):
    with spawned(network.home, program=[network.ssh, "-t", "devbox", "systemscape --flat"]) as (display, ssh):
        visit = Visit(display, ssh)
        visit.shows("Migrate refunds", "Drop the old column?")
        yield visit


def test_an_idle_screen_sends_tens_of_bytes_a_second_follows_a_resize_and_quits(network, box):
    team(box.home)
    with visiting(network) as visit:
        visit.watch(0.5)
        before, began = len(visit.display.received), time.monotonic()
        visit.watch(3)
        assert 0 < len(visit.display.received) - before <= 100 * (time.monotonic() - began + 1)

        assert "AGENT" in visit.text()
        visit.display.resize(40, 10)
        visit.display.cells.reset()
        visit.shows("needs you", "make bundle")
        assert "AGENT" not in visit.text()

        os.write(visit.display.master, b"q")
        until(lambda: (visit.text(), visit.ssh.poll() is not None)[1])
        assert visit.ssh.returncode == 0


def test_a_throttled_link_skips_screens_instead_of_queueing_them(network, box):
    team(box.home)
    log = Log(box.home, "noisy", "Print a lot")
    with visiting(network) as visit:
        box.cable.rate = 3_000
        for _ in range(12):
            for _ in range(20):
                log.call("Bash", command=f"echo {os.urandom(30).hex()}")
            visit.watch(0.2)
        log.finish("The last word.")
        before = box.cable.carried
        visit.shows("The last word.")
        screen_bytes = 100 * 30
        assert box.cable.carried - before < 3 * screen_bytes


def test_a_dropped_link_leaves_no_process(network, box):
    team(box.home)
    with visiting(network):
        (program,) = box.processes()
        box.cable.plugged = False
        until(lambda: not program.is_running() or program.status() == psutil.STATUS_ZOMBIE)
        assert box.processes() == []
