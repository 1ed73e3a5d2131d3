"""What the screens ask of the tmux server that they run in."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from systemscape.scene.cells import Depth

_PATIENCE_SECONDS = 2.0
_STARTUP_PATIENCE_SECONDS = 0.1  # for a question that the first frame waits on


def run_tmux(environ: Mapping[str, str], *arguments: str, patience: float = _PATIENCE_SECONDS) -> str | None:
    """The command's output, or None if it failed."""
    try:
        done = subprocess.run(
            ["tmux", *arguments],
            env=environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=patience,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.decode(errors="replace").rstrip("\n")


@dataclass(frozen=True, slots=True)
class Tmux:
    pane: str
    environ: Mapping[str, str]

    @classmethod
    def around(cls, environ: Mapping[str, str]) -> Self | None:
        return cls(environ["TMUX_PANE"], environ) if environ.get("TMUX") and environ.get("TMUX_PANE") else None

    def _ask(self, question: str, patience: float = _PATIENCE_SECONDS) -> str | None:
        return run_tmux(self.environ, "display-message", "-p", "-t", self.pane, question, patience=patience)

    def hidden(self) -> bool:
        """Whether no client shows this pane: detached, in another window, or behind a zoomed pane."""
        return self._ask("#{&&:#{window_active_clients},#{||:#{pane_active},#{==:#{window_zoomed_flag},0}}}") == "0"

    def depth(self) -> Depth | None:
        """Of the attached terminal. With none attached, tmux keeps every colour for the next one."""
        answer = self._ask("#{client_termfeatures} #{client_termname}", _STARTUP_PATIENCE_SECONDS)
        if answer is None:
            return None
        if "RGB" in answer or not answer.strip():
            return Depth.TRUECOLOUR
        return Depth.PALETTE if "256" in answer else None

    def shows_kitty_graphics(self) -> bool:
        answer = self._ask("#{allow-passthrough} #{client_termname} #{client_termtype}", _STARTUP_PATIENCE_SECONDS)
        allowed, _, terminal = (answer or "").lower().partition(" ")
        return allowed in ("1", "on", "all") and ("kitty" in terminal or "ghostty" in terminal)

    def message(self, text: str) -> None:
        """Show the text as it is. tmux would expand #{…}, run #(…), fill in %-times, and end a command at a last ;."""
        literal = text.replace("#", "##").replace("%", "%%")
        for client, _ in self.clients():
            run_tmux(self.environ, "display-message", "-c", client, "-d", "4000", "--", f"{literal} ")

    def clients(self) -> list[tuple[str, bool]]:
        """The device of each terminal attached to this pane's session, and whether that terminal is iTerm2."""
        answer = run_tmux(self.environ, "list-clients", "-t", self.pane, "-F", "#{client_tty} #{client_termtype}") or ""
        return [(line.split(" ")[0], "iTerm" in line) for line in answer.splitlines()]

    def passes_through(self) -> bool:
        """Whether a wrapped escape would reach the outer terminal now."""
        allowed = self._ask("#{allow-passthrough}")
        return allowed == "all" or (allowed in ("1", "on") and not self.hidden())
