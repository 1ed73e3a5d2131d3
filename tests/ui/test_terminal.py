"""The real process on a pty: every way out restores the terminal, and a stalled link holds nothing up."""

import os
import signal
import subprocess
import sys
import termios

import pytest

from tests.harnesses.native import Claude
from tests.ui.reader.desk import encoded, image_block
from tests.ui.rig import Display, rigged, spawned, team
from tests.ui.tmux import PATIENCE_SECONDS, command, until

RESTORED = (b"\x1b[?1049l", b"\x1b[?25h", b"\x1b[?7h", b"\x1b[?1000l", b"\x1b[?1006l")
CRASH = """
import urwid
from systemscape.ui.options import Options
from systemscape.ui.terminal import open_terminal

class Faulty:
    widget = urwid.SolidFill("x")
    def tick(self):
        terminal.draw(self.widget)
        raise ZeroDivisionError

with open_terminal(Options(), {}) as terminal:
    terminal.run(Faulty())
"""


def receives(display, text):
    until(lambda: (display.read(), text in display.received)[-1], lambda: display.received[-2000:])


def assert_restored(display):
    display.read()
    after_last_frame = display.received.rpartition(b"\x1b[?2026h")[2]
    assert all(escape in after_last_frame for escape in RESTORED)
    assert termios.tcgetattr(display.master)[3] & termios.ECHO


@pytest.mark.parametrize(("way", "status"), [(b"q", 0), (b"\x03", 0), (signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_every_exit_restores_the_terminal(tmp_path, way, status):
    team(tmp_path)
    with spawned(tmp_path) as (display, process):
        receives(display, b"TOUR")
        os.write(display.master, way) if isinstance(way, bytes) else process.send_signal(way)
        until(lambda: (display.read(), process.poll() is not None)[-1])
        assert process.returncode == status
        assert_restored(display)
        assert b"Traceback" not in display.received


def test_an_exception_restores_the_terminal_before_it_is_printed(tmp_path):
    with spawned(tmp_path, program=[sys.executable, "-c", CRASH]) as (display, process):
        assert process.wait(PATIENCE_SECONDS) == 1
        assert_restored(display)
        assert b"ZeroDivisionError" in display.received.partition(RESTORED[0])[2]


def test_a_dropped_link_ends_the_process(tmp_path):
    team(tmp_path)
    with spawned(tmp_path) as (display, process):
        receives(display, b"TOUR")
        display.close()
        display.master = display.slave = -1
        assert process.wait(PATIENCE_SECONDS) == 129


def test_a_closed_pty_ends_the_process_even_with_no_sighup(tmp_path):
    display = Display(80, 24)
    ends = {"stdin": display.slave, "stdout": display.slave, "stderr": display.slave}
    with subprocess.Popen(command("--home", tmp_path), env={"HOME": str(tmp_path)}, **ends) as process:
        try:
            receives(display, b"history")
            display.close()
            assert process.wait(PATIENCE_SECONDS) == 129
        finally:
            process.kill()


def test_the_reader_asks_about_graphics_only_when_an_image_comes_into_view(tmp_path):
    log = Claude().user([{"type": "text", "text": "look"}, image_block(encoded())])
    path = log.say("filler\n" * 50).say("The end.").save(tmp_path)
    with spawned(tmp_path, program=command("view", path)) as (display, process):
        receives(display, b"The end.")
        os.write(display.master, b"?")
        receives(display, b"Keys")
        assert b"\x1b_G" not in display.received
        os.write(display.master, b"?g")
        receives(display, b"\x1b_G")
        os.write(display.master, b"q")  # while it waits for an answer that never comes
        until(lambda: (display.read(), process.poll() == 0)[-1])
        assert_restored(display)


def test_over_ssh_the_last_answer_is_never_left_for_the_shell(tmp_path):
    team(tmp_path)
    with spawned(tmp_path, SSH_TTY="yes") as (display, process):
        receives(display, b"\x1b[6n")
        os.write(display.master, b"\x1b[2;1R")
        until(lambda: (display.read(), display.received.count(b"\x1b[6n") == 2)[-1])
        os.write(display.master, b"q")
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        os.write(display.master, b"\x1b[2;1R")
        until(lambda: (display.read(), process.poll() == 0)[-1])
        assert b"2;1R" not in display.received  # it would have been echoed


def test_q_quits_although_the_terminal_has_stopped_reading(tmp_path):
    team(tmp_path)
    with spawned(tmp_path, columns=512, rows=180) as (display, process):
        receives(display, b"TOUR")
        termios.tcflow(display.slave, termios.TCOOFF)
        os.write(display.master, b"q")
        assert process.wait(PATIENCE_SECONDS) == 0
        assert termios.tcgetattr(display.master)[3] & termios.ECHO


def test_a_stalled_link_drops_frames_and_then_gets_only_the_latest(tmp_path):
    team(tmp_path)
    with rigged(tmp_path, fps=24) as rig:
        termios.tcflow(rig.display.slave, termios.TCOOFF)
        for key in ["f", "?", "esc", "f"] * 10 + ["f", "enter"]:
            rig.terminal.press([key])
            rig.app.tick()
        termios.tcflow(rig.display.slave, termios.TCOON)
        sent = rig.tick() + rig.tick()
        assert sent.count(b"\x1b[?2026h") == 2  # the one that was under way, and the present
        assert "Source:" in rig.display.text()
