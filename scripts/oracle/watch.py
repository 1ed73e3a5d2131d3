"""Drives the harnesses' terminal UIs in tmux, beside systemscape, and times each state on its way to the screen.

    python scripts/oracle/watch.py                 every harness, at its latest version
    python scripts/oracle/watch.py claude codex

The exit status is 1 if a state does not show, or does not hold. See docs/oracle.md.
"""

import os
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil
import sandbox
from accounts import CLEAN, soundness
from mock_model import MockModel
from programs import PROGRAMS
from script import GUARDED, HOME, SLOW_SECONDS, STORY, TEDIOUS

from systemscape.activity.states import LINGER_SECONDS

sys.path.append(str(Path(__file__).resolve().parents[1]))
from capture import Pane, render

_COLUMNS, _ROWS, _TABLE_ROWS = 150, 46, 14
_TMUX = ("tmux", "-u", "-S", "/tmp/watch", "-f", os.devnull)
_WATCHER, _AGENT, _NEIGHBOUR = "%0", "%1", "%2"
_LOOK_SECONDS = 0.02
_PATIENCE_SECONDS = 90  # Codex's daemon keeps a session for a minute after its exit
_TYPING_SECONDS = 1  # an Enter that comes sooner is taken for part of a paste
_SETTLE_SECONDS = 3  # a harness draws its prompt before it takes an Enter
_WORKING, _DONE = "(probably )?working", "(probably )?done"
_ROW = re.compile(r"^ [?✗●…✓·] ((?:probably )?(?:needs you|failed|working|quiet|done|ended)) ", re.MULTILINE)


class Missed(Exception):
    pass


def _tmux(*arguments: str) -> str:
    return subprocess.check_output([*_TMUX, *arguments], text=True)


def _text(pane: str) -> str:
    return _tmux("capture-pane", "-p", "-t", pane)


def _running_in(pane: str) -> list[psutil.Process]:
    """What was started from the pane's shell."""
    return psutil.Process(int(_tmux("display", "-p", "-t", pane, "#{pane_pid}"))).children(recursive=True)


def _state() -> str:
    """Of every session on the screen, most urgent first."""
    return ", ".join(_ROW.findall(_text(_WATCHER))) or "nothing"


def _until(happened: Callable[[], object], what: str) -> float:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not happened():
        if time.monotonic() > deadline:
            raise Missed(f"waited {_PATIENCE_SECONDS} s for {what}")
        time.sleep(_LOOK_SECONDS)
    return time.monotonic()


def _report(step: str, shown: str, seconds: float) -> None:
    print(f"  {step:<20}{shown:<24}{seconds:6.2f} s", flush=True)


class Desk:
    """One tmux window, on a terminal: systemscape above, and a shell for the agent below."""

    def __init__(self, name: str) -> None:
        self.program, self._model = PROGRAMS[name], MockModel(name)
        self._shots = 0
        sandbox.furnish(self.program)
        watcher = shlex.join(["env", "COLORTERM=truecolor", *sandbox.SYSTEMSCAPE, "--flat"])
        _tmux("new-session", "-d", "-x", str(_COLUMNS), "-y", str(_ROWS), watcher, ";", "set", "-g", "status", "off")
        _tmux("split-window", "-l", str(_ROWS - _TABLE_ROWS), "bash --norc")
        # systemscape rests while no client is attached, so a second tmux plays the terminal.
        self._terminal = Pane([*_TMUX, "-T", "RGB", "attach"], _COLUMNS, _ROWS, {"TMUX": ""})
        _until(lambda: _text(_WATCHER).strip(), "systemscape to start")

    def start(self, pane: str = _AGENT, arguments: str = "") -> None:
        self.enter("clear", pane)
        self.enter(f"{self.program.name} {self.program.terminal} {arguments}", pane)

        def settled() -> bool:
            before = _text(pane)
            time.sleep(_SETTLE_SECONDS)
            return self.program.ready in before and _text(pane) == before

        _until(settled, f"{self.program.name} to start")

    def enter(self, line: str, pane: str = _AGENT) -> float:
        _tmux("send-keys", "-t", pane, "-l", line)
        time.sleep(_TYPING_SECONDS)
        return self.press("Enter", pane)

    def press(self, key: str, pane: str = _AGENT) -> float:
        now = time.monotonic()
        _tmux("send-keys", "-t", pane, key)
        return now

    def answered(self) -> float:
        """Wait for the mock model's next answer."""
        count = len(self._model.answers)
        _until(lambda: len(self._model.answers) > count, "a request to the model")
        return self._model.answers[count].at

    def leave(self) -> float:
        self.enter(self.program.leave)
        return _until(lambda: not _running_in(_AGENT), f"{self.program.name} to exit")

    def expect(self, step: str, cause: float, state: str, holds: float = 1) -> None:
        """The state has to show, and then stay. `state` is a pattern."""
        shown = _until(lambda: re.fullmatch(state, _state()), f"{state} after {step}")
        _report(step, _state(), shown - cause)
        self.hold(step, state, holds)

    def hold(self, step: str, state: str, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            if not re.fullmatch(state, shown := _state()):
                raise Missed(f"{state} after {step} turned to {shown}")
            time.sleep(5 * _LOOK_SECONDS)
        self.shoot(step)

    def jump(self, pane: str) -> None:
        """Press `o`. It works only for a session that is tied to a process of its own, which a daemon is not."""
        _tmux("select-pane", "-t", _WATCHER)
        self.press("j", _WATCHER)
        pressed = self.press("o", _WATCHER)
        if self.program.name == "codex" and pane == _AGENT:
            _report("o", "says why not", _until(lambda: "daemon" in _text(_WATCHER), "o to explain") - pressed)
        else:
            arrived = _until(lambda: _tmux("display", "-p", "#{pane_id}").strip() == pane, "o to switch panes")
            _report("o", "its pane", arrived - pressed)
        self.shoot("o")
        self.press("Escape", _WATCHER)

    def shoot(self, step: str) -> None:
        self._shots += 1
        (sandbox.OUT / f"{self._shots:02}-{step.replace(' ', '-')}.ansi").write_text(self._terminal.ansi())


def _turns(desk: Desk) -> None:
    desk.start()
    desk.expect("first prompt", desk.enter(STORY), "working")
    desk.expect("reply", desk.answered(), _DONE)
    desk.expect("second prompt", desk.enter(GUARDED), "working", holds=0)
    asked = desk.answered()
    if desk.program.approve:
        desk.expect("approval asked", asked, "(probably )?needs you", holds=5)
        desk.expect("approval given", desk.press(desk.program.approve), _WORKING)
    # Codex goes back to the model 30 seconds after a call.
    desk.hold("long command", _WORKING, 20 if desk.program.name == "codex" else SLOW_SECONDS - 5)
    desk.expect("long command done", desk.answered(), _DONE)
    desk.jump(_AGENT)


def _interruption(desk: Desk) -> None:
    desk.expect("third prompt", desk.enter(TEDIOUS), "working", holds=2)
    if desk.program.name == "opencode":  # which asks for a second press
        desk.press("Escape")
        time.sleep(_TYPING_SECONDS)
    desk.expect("interrupt", desk.press("Escape"), _DONE)
    desk.press("C-u")  # some put the prompt back to be edited


def _neighbour(desk: Desk) -> None:
    """A second agent in the same folder is killed at work. It alone ends, and the first keeps its process."""
    _tmux("split-window", "-h", "-t", _AGENT, "bash --norc")
    desk.start(_NEIGHBOUR, "--no-daemon" * (desk.program.name == "codex"))
    desk.expect("second agent", desk.enter(TEDIOUS, _NEIGHBOUR), f"working, {_DONE}", holds=2)
    desk.jump(_NEIGHBOUR)
    killed = time.monotonic()
    for process in _running_in(_NEIGHBOUR):
        with suppress(psutil.NoSuchProcess):
            process.kill()
    desk.expect("kill", killed, f"{_DONE}, ended", holds=2)
    _tmux("kill-pane", "-t", _NEIGHBOUR)
    desk.jump(_AGENT)


def _exit(desk: Desk, linger: bool) -> None:
    """A session that is left stays done for ten minutes."""
    left = desk.leave()
    desk.hold("exit", f"{_DONE}, ended", LINGER_SECONDS - 5 if linger else 3)
    if linger:
        desk.expect("exit", left, "ended, ended")


def _inside(name: str, scenario: str) -> int:
    desk = Desk(name)
    try:
        _turns(desk)
        _interruption(desk)
        _neighbour(desk)
        _exit(desk, linger=scenario == "linger")
        if (faults := soundness(Path(HOME))) != CLEAN:
            raise Missed(faults)
    except Missed as miss:
        desk.shoot("missed")
        print(f"  FAILED: {miss}\n{_text(_WATCHER)}{_text(_AGENT)}")
        return 1
    finally:
        sandbox.keep_history(desk.program)
    return 0


def main() -> int:
    if sys.argv[1:2] == [sandbox.INSIDE]:
        return _inside(*sys.argv[2:])
    parser = sandbox.parser(
        __doc__, [name for name, program in PROGRAMS.items() if name == program.name and program.ready]
    )
    parser.add_argument("--linger", action="store_true", help="also wait ten minutes for an exited session to end")
    args, passed = sandbox.options(parser, ["tmux"]), True
    scenario = "linger" if args.linger else "watch"
    for name, ready in sandbox.installed(args):
        passed &= ready and sandbox.isolate(__file__, args.prefix, name, scenario)
        for screen in (args.prefix / "runs" / f"{name}-{scenario}").glob("*.ansi"):
            render(screen.read_text(), _COLUMNS, _ROWS).save(screen.with_suffix(".png"))
    print(f"{'Passed' if passed else 'FAILED'}. The screens and logs are in {args.prefix / 'runs'}")
    return not passed


if __name__ == "__main__":
    sys.exit(main())
