"""What a message is called, on a screen or in plain text."""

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
    return message.label or _NAMES.get(message.role, agent)


def mark(message: Message) -> str:
    """For a call: done, failed, refused or interrupted, or with no result yet."""
    if message.role is not Role.TOOL:
        return _MARKS.get(message.role, "·")
    return "✗" if message.failed else "–" if message.cause else "✓" if message.finished else "…"
