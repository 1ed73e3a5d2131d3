"""A tmux server of a test's own, with an empty environment and no configuration."""

import os
import shlex
import shutil
import time
import uuid
from contextlib import contextmanager

import libtmux

from tests.cli.program import COMMAND

PATIENCE_SECONDS = 20


def until(condition, describe=lambda: ""):
    """The condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"it never happened\n{describe()}"
        time.sleep(0.03)
    return value


def command(*arguments):
    return [*COMMAND, *map(str, arguments)]


class Pane:
    def __init__(self, server, pane):
        self.server = server
        self.id = pane.pane_id
        self._pane = pane

    def run(self, *arguments, then="true"):
        """Start systemscape at the shell's prompt."""
        self._pane.send_keys(f"{shlex.join(command(*arguments))}; {then}")

    def press(self, *keys):
        self._pane.cmd("send-keys", *keys)

    def text(self, *, colours=False):
        return "\n".join(self._pane.cmd("capture-pane", "-p", *["-e"] * colours).stdout)

    def ask(self, question):
        return self._pane.cmd("display-message", "-p", question).stdout[0]

    def shows(self, *texts):
        def screen_with_them():
            screen = self.text()
            return screen if all(text in screen for text in texts) else None

        return until(screen_with_them, lambda: f"waiting for {texts} in\n{self.text()}")

    def loses(self, text):
        until(lambda: text not in self.text(), self.text)

    def resize(self, columns, rows):
        self._pane.cmd("resize-window", "-x", str(columns), "-y", str(rows))


@contextmanager
def shell(home, columns=120, rows=36):
    """A pane at a prompt, whose HOME is `home`."""
    assert shutil.which("tmux"), "these tests need tmux: install it"
    server = libtmux.Server(socket_name=f"systemscape-test-{uuid.uuid4().hex[:12]}", config_file=os.devnull)
    kept = 'PATH="$PATH" TERM="$TERM" TMUX="$TMUX" TMUX_PANE="$TMUX_PANE"'
    folder = shlex.quote(str(home))
    start = f"exec env -i {kept} HOME={folder} WORKSPACE={folder}/workspace LANG=C.UTF-8 PS1='prompt> ' sh -i"
    try:
        server.cmd("-u", "new-session", "-d", "-s", "test", "-x", str(columns), "-y", str(rows), "sh", "-c", start)
        pane = Pane(server, server.panes[0])
        pane.shows("prompt>")
        yield pane
    finally:
        socket = server.cmd("display-message", "-p", "#{socket_path}").stdout
        server.kill()
        for path in socket:
            os.unlink(path)
