"""What the content of a Claude Code message means: who wrote a text, what a tool does, and why a call failed."""

from enum import Enum
from typing import Any

from systemscape.harnesses.fields import inside
from systemscape.harnesses.tools import current_steps, summarise
from systemscape.model import Action, Cause, Detail, Json

ACTIONS = {
    **dict.fromkeys(("Read", "Grep", "Glob", "LS", "NotebookRead", "WebFetch", "WebSearch", "LSP"), Action.READ),
    **dict.fromkeys(("ToolSearch", "web_search", "web_fetch"), Action.READ),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), Action.EDIT),
    **dict.fromkeys(("Bash", "PowerShell"), Action.SHELL),
    **dict.fromkeys(("Task", "Agent", "Workflow", "TaskOutput"), Action.SPAWN),
    "AskUserQuestion": Action.ASK,
    **dict.fromkeys(("ExitPlanMode", "exit_plan_mode"), Action.PLAN),
}
INTERRUPT = "[Request interrupted by user"
_REFUSALS = (
    "The user doesn't want to",
    "Claude requested permissions",
    "Permission to use",
    "Permission for this",
    "Permission prompt was",
)


class Voice(Enum):
    """What a text in a `user` record really is."""

    HUMAN = 0
    INTERRUPT = 1
    COMMAND = 2  # a slash or ! command that the program carries out itself
    SKILL = 3  # a slash command that expands into a prompt
    MESSAGE = 4  # from a background task, another agent or a timer: it wakes the model
    INJECTED = 5


_OUTPUTS = ("<local-command-", "<bash-stdout>", "<bash-stderr>", "<user-prompt-submit-hook>")
_MESSAGES = ("<teammate-message", "<agent-message", "<cross-session-message", "<channel", "<tick>")
_ASIDES = ("system-reminder", "ide_opened_file", "ide_selection")
_MOST_ASIDES = 64


def _without_asides(text: str) -> str:
    for tag in _ASIDES:
        first, *rest = text.split(f"<{tag}>", _MOST_ASIDES)
        text = first + "".join([part.partition(f"</{tag}>")[2] if f"</{tag}>" in part else part for part in rest])
    return text.strip()


def voice_of(text: str) -> tuple[Voice, str]:
    """Who speaks, and the words worth showing. Only known tags count, because people paste HTML too."""
    if "<" not in text:
        return (Voice.INTERRUPT if text.startswith(INTERRUPT) else Voice.HUMAN), text
    said = _without_asides(text)
    if not said or said.startswith(_OUTPUTS):
        return Voice.INJECTED, text
    if said.startswith(("<command-name>", "<command-message>")):
        name = inside(said, "command-name") or inside(said, "command-message")
        command = f"/{name.removeprefix('/')} {inside(said, 'command-args')}".rstrip()
        return (Voice.SKILL if said.startswith("<command-message>") else Voice.COMMAND), command
    if said.startswith("<bash-input>"):
        return Voice.COMMAND, f"! {inside(said, 'bash-input')}"
    if said.startswith("<task-notification>"):
        return Voice.MESSAGE, inside(said, "summary") or f"Background task {inside(said, 'status') or 'ended'}"
    if said.startswith(_MESSAGES):
        return Voice.MESSAGE, said.partition(">")[2].rpartition("</")[0].strip() or said
    return Voice.HUMAN, said


def call_summary(tool: str, arguments: Any) -> str:
    if tool == "TodoWrite" and type(arguments) is dict and type(todos := arguments.get("todos")) is list:
        return current_steps(todos)
    if tool == "TaskCreate" and type(arguments) is dict:
        return summarise(arguments.get("subject") or arguments)
    if tool == "TaskUpdate" and type(arguments) is dict and "status" in arguments:
        return f"task {arguments.get('taskId', '')} {arguments['status']}"
    return summarise(arguments)


def edited_paths(arguments: Any) -> tuple[str, ...]:
    path = type(arguments) is dict and (arguments.get("file_path") or arguments.get("notebook_path"))
    return (path,) if type(path) is str else ()


def failure_cause(record: Json, output: str) -> Cause:
    """A refusal and an interrupt are flagged `is_error` like any failure."""
    denial = record.get("toolDenialKind")
    stopped = denial in ("interrupted", "cancelled") or record.get("toolCallEnded") == "stopped_during_run"
    if stopped or INTERRUPT in output[:64]:
        return Cause.INTERRUPTED
    return Cause.DENIED if denial or output.startswith(_REFUSALS) else Cause.ERROR


def failure_text(output: str, cause: Cause) -> str:
    """A refusal is worded as orders to the model, and only what the user added to it is news."""
    if output.startswith(_REFUSALS[0]):
        said = output.partition("the user said:")[2].strip()
        return f"{'Refused' if cause is Cause.DENIED else 'Stopped'} by the user{': ' if said else ''}{said}"
    return output.removeprefix("<tool_use_error>").removesuffix("</tool_use_error>")


def commit_text(commit: Json, output: str) -> str:
    """The hash, and the subject if the output has git's `[branch hash] subject` line."""
    subject = output.partition(f" {commit['sha']}] ")[2].partition("\n")[0]
    return f"{commit['sha']} {subject or commit.get('kind', 'committed')}"


def show_edits(detail: Detail, key: str, path: str, arguments: Json) -> None:
    edits = arguments.get("edits")
    for edit in edits if type(edits) is list else (arguments,):
        after = edit.get("new_string", edit.get("content", edit.get("new_source")))
        if type(after) is str:
            detail.replace(key, path, str(edit.get("old_string", "")), after)


def show_images(detail: Detail, content: Any) -> None:
    for block in content if type(content) is list else ():
        if type(block) is dict and block.get("type") == "image" and type(source := block.get("source")) is dict:
            detail.image(data=source.get("data", ""), path=source.get("url", ""))
