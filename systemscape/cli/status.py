"""One line for a status bar."""

from collections import Counter
from collections.abc import Sequence

from systemscape.model import Host, Session, State
from systemscape.text import plural

_TMUX_STYLES = {
    State.NEEDS_YOU: "fg=yellow,bold",
    State.FAILED: "fg=red",
    State.WORKING: "fg=cyan",
    State.QUIET: "dim",
    State.DONE: "fg=green",
    State.ENDED: "dim",
}


def status(sessions: Sequence[Session], hosts: Sequence[Host], *, tmux: bool = False, ascii_only: bool = False) -> str:
    """Marks and counts only, so that no text from a log can reach a tmux format."""
    counts = Counter[State](
        session.state for session in sessions if session.state is not State.ENDED and not session.stale
    )
    parts = [(state, f"{state.mark(ascii_only)} {counts[state]}") for state in State if counts[state]]
    parts = parts or [(State.ENDED, f"{State.ENDED.mark(ascii_only)} 0")]
    if down := sum(not host.up for host in hosts):
        parts.append((State.FAILED, f"{plural(down, 'host')} down"))
    return "  ".join(f"#[{_TMUX_STYLES[state]}]{part}#[default]" if tmux else part for state, part in parts)
