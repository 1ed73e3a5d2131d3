"""The real program at a shell prompt, in a tmux server of its own."""

import fcntl
import os
import re
import subprocess
import termios
from contextlib import contextmanager

from systemscape.model import Session, State
from systemscape.ui.panes import jump
from systemscape.ui.tmux import Tmux
from tests.ui.rig import Display, Log, rigged, team
from tests.ui.tmux import shell, until


@contextmanager
def attached(pane):
    """A client of the pane's server, on a pty that stands for the user's terminal."""
    display = Display(120, 37)
    client = subprocess.Popen(
        ["tmux", "-L", pane.server.socket_name, "attach"],
        stdin=display.slave,
        stdout=display.slave,
        env={
            "PATH": os.environ["PATH"],
            "TERM": "xterm-256color",
            "TMUX_TMPDIR": os.environ.get("TMUX_TMPDIR", "/tmp"),
        },
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    )
    try:
        until(lambda: pane.ask("#{session_attached}") == "1")
        yield display
    finally:
        client.kill()
        client.wait()
        display.close()


def tmux_of(pane):
    return Tmux.around({"PATH": os.environ["PATH"], "TMUX": pane.ask("#{socket_path},#{pid},0"), "TMUX_PANE": pane.id})


def picture(pane):
    """Where the blocks are in the scene's rows, which the ages in its labels do not change."""
    return [re.sub("[^▀▄]", " ", line).rstrip() for line in pane.text().split("\n")[1:-5]]


def changes(look):
    before = look()
    until(lambda: look() != before)


def test_a_session_from_the_tour_to_the_exit(tmp_path):
    working = Log(tmp_path, "storefront", "Redesign cart", ago=9).call("Bash", command="make bundle")
    with shell(tmp_path) as pane:
        pane.run("--home", tmp_path, then='echo "status $?"')
        pane.shows("TOUR", "Redesign cart")
        changes(lambda: picture(pane))

        pane.press("Space")
        pane.shows("PAUSED")
        still = picture(pane)
        for _ in range(2):  # the strip's ages tick on, which is the proof that time has passed
            changes(lambda: pane.text().split("\n")[-5:])
        assert picture(pane) == still
        pane.press("Space")
        pane.shows("TOUR")
        changes(lambda: picture(pane))

        pane.press("Enter")
        pane.shows("Source:", "/src/storefront", '"sessionId"')
        pane.press("Escape")
        pane.loses("Source:")
        pane.press("f")
        pane.shows("PROJECT", "make bundle")
        working.call("Bash", command="make deploy")
        pane.shows("make deploy")

        pane.resize(20, 8)
        pane.loses("PROJECT")
        pane.shows("●")
        pane.resize(120, 36)
        pane.shows("PROJECT", "make deploy")

        pane.press("q")
        pane.shows("status 0")
        assert pane.ask("#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{wrap_flag}") == "0 1 0 1"


def test_ctrl_z_gives_the_terminal_back_and_fg_repaints(tmp_path):
    team(tmp_path)
    with shell(tmp_path) as pane:
        pane.run("--home", tmp_path, "--flat")
        pane.shows("Migrate refunds")
        pane.press("C-z")
        pane.shows("prompt>")
        assert pane.ask("#{alternate_on} #{cursor_flag} #{mouse_any_flag} #{wrap_flag}") == "0 1 0 1"
        pane.press("fg", "Enter")
        pane.shows("PROJECT", "Migrate refunds")
        pane.press("Enter")
        pane.shows("Source:")


def test_a_question_in_a_hidden_window_alerts_once_and_old_history_never(tmp_path):
    _, working, _ = team(tmp_path)
    with shell(tmp_path) as pane, attached(pane) as terminal:
        pane.run("--home", tmp_path, "--flat", "--notify", "bell,desktop,tmux")
        until(lambda: (terminal.read(), "Migrate refunds" in pane.text())[-1], pane.text)
        assert not tmux_of(pane).hidden()
        pane.server.cmd("new-window", "cat")
        assert tmux_of(pane).hidden()
        assert b"\x07" not in terminal.received + terminal.read()

        working.ask("Which colour?")
        until(lambda: (terminal.read(), terminal.received.count(b"systemscape: "))[-1])
        assert terminal.received.count(b"\x1b]777;notify;systemscape;") == terminal.received.count(b"\x07") == 1
        assert b"Which colour" not in terminal.received


def test_a_tmux_message_is_never_expanded(tmp_path):
    text = f"#{{pid}} #(touch {tmp_path.name}) %Y #[fg=red];"
    with shell(tmp_path) as pane, attached(pane) as terminal:
        tmux_of(pane).message(text)
        until(lambda: (terminal.read(), text.encode() in terminal.received)[-1], lambda: terminal.received[-400:])


def test_notify_off_is_silent(tmp_path):
    _, working, _ = team(tmp_path)
    with rigged(tmp_path, flat=True, notify=()) as silent, rigged(tmp_path, flat=True) as ringing:
        working.ask("Which colour?")
        silent.shows("2 need you")
        ringing.shows("2 need you")
        until(lambda: (silent.tick(), ringing.tick(), b"\x07" in ringing.display.received)[-1])
        assert b"\x07" not in silent.display.received


def test_a_jump_goes_to_the_pane_of_the_agents_process(tmp_path):
    with shell(tmp_path) as pane, attached(pane):
        environ = tmux_of(pane).environ
        started = pane.server.cmd("new-session", "-d", "-s", "agent", "-P", "-F", "#{pane_pid}", "cat").stdout[0]
        inside, outside = (Session("s", "pi", State.DONE, 0, 0, 0, pid=pid) for pid in (int(started), os.getpid()))
        assert jump(outside, environ) == "Its agent is not in a pane of this tmux server."
        assert jump(inside, environ) == ""
        assert pane.server.cmd("list-clients", "-F", "#{session_name}").stdout == ["agent"]


def test_p_hides_and_shows_a_log_in_the_reader_alone(tmp_path):
    log = Log(tmp_path, "ledger", "Migrate refunds")
    with shell(tmp_path) as pane:
        pane.run("view", log.path)
        pane.shows("Migrate refunds")
        pane.press("p")
        assert not re.search("refunds|ledger", pane.shows("Private"))
        pane.press("p")
        pane.shows("Migrate refunds")
