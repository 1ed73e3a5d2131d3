"""What Pi's and omp's tools do, and what their results say."""

from typing import Any

from systemscape.harnesses.fields import exited, milli_seconds, string
from systemscape.harnesses.nesting import Script
from systemscape.harnesses.tools import arguments_of, patch_paths, summarise
from systemscape.model import Action, Cause, Detail, Json, NestedCall

ACTIONS = {
    **dict.fromkeys(("read", "grep", "find", "glob", "ls", "search", "ast_grep", "fetch", "web_search"), Action.READ),
    **dict.fromkeys(("edit", "write", "ast_edit", "apply_patch", "notebook"), Action.EDIT),
    **dict.fromkeys(("bash", "powershell", "ssh", "python", "eval"), Action.SHELL),
    **dict.fromkeys(("task", "subagent"), Action.SPAWN),
    **dict.fromkeys(("ask", "question", "questionnaire"), Action.ASK),
    "exit_plan_mode": Action.PLAN,
}
_ABORTED = ("Command aborted", "Operation aborted", "Request was aborted", "Skipped due to queued user message.")
_EXITS = (("Command exited with code ", ""), ("[exit code ", "]"))  # around the status that ends an output
_DENIED = ("Tool execution was blocked", "Blocked by user", "Tool call denied by user")


def cause_of(output: str) -> Cause:
    """Why a call that is flagged as an error failed."""
    if output.endswith(_ABORTED):
        return Cause.INTERRUPTED
    return Cause.DENIED if output.startswith(_DENIED) else Cause.ERROR


def failure_text(output: str) -> str:
    for opening, closing in _EXITS:
        body, found, code = output.removesuffix(closing).rpartition(opening)
        if found and code.isdecimal():
            return exited(code, body)
    return output


def named_paths(arguments: Json) -> list[str]:
    if path := string(arguments.get("path")):
        return [path]
    return patch_paths(string(arguments.get("input")))


def reported_paths(details: Json) -> list[str]:
    files = details.get("perFileResults") or (details,)
    return [path for file in files if not file.get("isError") and (path := string(file.get("path")))]


def show_edits(detail: Detail, key: str, tool: str, arguments: Json) -> None:
    path = string(arguments.get("path"))
    if tool == "write":
        detail.replace(key, path, "", string(arguments.get("content")))
    elif patch := string(arguments.get("input")):
        detail.patch(key, patch)
    elif type(edits := arguments.get("edits") or [arguments]) is list:
        for edit in edits:
            if type(edit) is dict and ("oldText" in edit or "old_text" in edit):
                before, after = edit.get("oldText", edit.get("old_text")), edit.get("newText", edit.get("new_text"))
                detail.replace(key, path, string(before), string(after))


def nested_calls(message: Json, details: Json) -> list[NestedCall]:
    """The two lists on a script's result, merged by id. `nestedCalls` has whole arguments, so it wins."""
    merged: dict[Any, Json] = {}
    for calls in (details.get("calls"), (message.get("nestedCalls") or {}).get("calls")):
        for position, call in enumerate(calls or ()):
            merged.setdefault(call.get("id", position), {}).update(call)
    return [
        NestedCall(
            id=str(id),
            tool=string(call.get("name")),
            arguments=call.get("arguments", call.get("args")),
            status=string(call.get("status")),
            seconds=milli_seconds(call["durationMs"]) if "durationMs" in call else None,
            error=string(call.get("error")),
            cost=call["cost"] if type(call.get("cost")) in (int, float) else None,
        )
        for id, call in merged.items()
    ]


def script_of(calls: list[NestedCall]) -> Script:
    script = Script()
    for call in calls:
        action, arguments = ACTIONS.get(call.tool, Action.OTHER), arguments_of(call.arguments)
        script.started(call.tool, action, summarise(arguments))
        if call.status == "error":
            script.failed(failure_text(call.error) or f"{call.tool} failed")
        elif call.status == "ok" and action is Action.EDIT:
            script.edited(named_paths(arguments))
    return script
