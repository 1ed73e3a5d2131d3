"""Switching tmux to the pane where a session's agent runs."""

from collections.abc import Mapping

import psutil

from systemscape.model import Session, State
from systemscape.ui.tmux import run_tmux

_SILENT = "tmux did not answer."


def jump(session: Session, environ: Mapping[str, str]) -> str:
    """Nothing if it worked, or else why not. It needs no pane of our own, so it works from a popup too."""
    if session.host:
        return f"It runs on {session.host}, not here."
    if not environ.get("TMUX"):
        return "systemscape is not running inside tmux."
    if session.state is State.ENDED:
        return "That session has ended."
    if session.pid is None:
        return "No process of its own is known: it may run in a container, or under a daemon that many sessions share."
    try:
        line = [session.pid, *(parent.pid for parent in psutil.Process(session.pid).parents())]
    except psutil.Error:
        return "Its process has gone."
    rows = run_tmux(environ, "list-panes", "-a", "-F", "#{pane_pid} #{pane_id}")
    if rows is None:
        return _SILENT
    panes = {int(pid): pane for pid, pane in map(str.split, rows.splitlines())}
    pane = next((panes[pid] for pid in line if pid in panes), None)
    if pane is None:
        return "Its agent is not in a pane of this tmux server."
    commands = ["select-window", "-t", pane, ";", "select-pane", "-t", pane]
    if run_tmux(environ, "list-clients"):
        commands += [";", "switch-client", "-t", pane]
    return _SILENT if run_tmux(environ, *commands) is None else ""
