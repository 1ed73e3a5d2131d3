"""What a message is called, on a screen or in plain text."""

import time

from systemscape.model import Action
from systemscape.transcript.messages import Message, Role

_NAMES = {
    Role.PROMPT: "You",
    Role.REASONING: "Thinking",
    Role.TOOL: "Tool",
    Role.FAILURE: "Failed",
    Role.COMPACTION: "Compacted",
    Role.NOTE: "",
    Role.INJECTED: "Injected",
    Role.RECORD: "record",
    Role.MALFORMED: "malformed",
}
_MARKS = {Role.PROMPT: "●", Role.REPLY: "●", Role.FAILURE: "✗", Role.MALFORMED: "✗", Role.COMPACTION: "─"}


def speaker(message: Message, agent: str) -> str:
    """With no label, as in private mode, a call goes by what it does."""
    action = message.action.capitalize() if message.action and message.action is not Action.OTHER else ""
    return message.label or action or _NAMES.get(message.role, agent)


def mark(message: Message) -> str:
    """For a call: done, failed, refused or interrupted, or with no result yet."""
    if message.role is not Role.TOOL:
        return _MARKS.get(message.role, "·")
    return "✗" if message.failed else "–" if message.cause else "✓" if message.finished else "…"


def clock(at: float, pattern: str = "%H:%M:%S") -> str:
    """A local time, or nothing where the log has none or an impossible one."""
    try:
        return time.strftime(pattern, time.localtime(at)) if at else ""
    except (OverflowError, OSError, ValueError):
        return ""
