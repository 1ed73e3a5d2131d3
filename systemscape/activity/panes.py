"""Switching tmux to the pane where a session's agent runs."""

import subprocess
from collections.abc import Mapping

import psutil

from systemscape.model import Session, State

_TMUX_SECONDS = 1


def jump(session: Session, environ: Mapping[str, str]) -> str:
    """Nothing if it worked, or else why not."""
    if session.host:
        return f"It runs on {session.host}, not here."
    if not environ.get("TMUX"):
        return "systemscape is not running inside tmux."
    if session.state is State.ENDED:
        return "That session has ended."
    if session.pid is None:
        return "No process of its own is known: it may run in a container, or under a daemon that many sessions share."
    try:
        process = psutil.Process(session.pid)
        line = [process.pid, *(parent.pid for parent in process.parents())]
        rows = _tmux(environ, "list-panes", "-a", "-F", "#{pane_pid} #{pane_id}").splitlines()
        panes = {int(pid): pane for pid, _, pane in (row.partition(" ") for row in rows)}
        pane = next((panes[pid] for pid in line if pid in panes), None)
        if pane is None:
            return "Its agent is not in a pane of this tmux server."
        _tmux(environ, "select-window", "-t", pane, ";", "select-pane", "-t", pane)
        if _tmux(environ, "list-clients"):
            _tmux(environ, "switch-client", "-t", pane)
    except psutil.Error:
        return "Its process has gone."
    except (OSError, subprocess.SubprocessError):
        return "tmux did not answer."
    return ""


def _tmux(environ: Mapping[str, str], *arguments: str) -> str:
    return subprocess.run(
        ["tmux", *arguments],
        env=environ,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
        timeout=_TMUX_SECONDS,
    ).stdout
