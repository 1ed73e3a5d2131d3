"""What the arguments of a tool call say, whichever harness made it: a summary, and the files of a patch."""

from typing import Any

from systemscape.harnesses.fields import decoded
from systemscape.model import Action, Json

READ, EDIT, SHELL, SPAWN, ASK, PLAN, OTHER = Action  # an enum's attributes are slow to look up

# The argument that says most about a call, best first. A search names its pattern before its folder.
_TELLING = (
    *("command", "cmd", "CommandLine"),
    *("file_path", "filePath", "notebook_path", "absolute_path", "TargetFile", "AbsolutePath"),
    *("pattern", "Pattern", "query", "Query", "url", "Url", "path", "dir_path", "DirectoryPath"),
    *("questions", "question", "plan", "description", "skill", "subject", "title", "task", "prompt", "message"),
    *("tasks", "todos", "step", "content", "code", "name"),
)
_SHELL_FLAGS = ("-c", "-lc", "-ic", "-Command", "/c")
_PATCH_HEADERS = ("Add File: ", "Update File: ", "Delete File: ", "Move to: ")
_MOST_ITEMS = 8  # of a list, in a summary
_DEEPEST = 3


def arguments_of(value: Any) -> Json:
    """Arguments as an object. JSON text is decoded; anything else, such as a patch, goes under `input`."""
    if type(value) is dict:
        return value
    if type(value) is str and value.lstrip()[:1] == "{":
        try:
            arguments: Json = decoded(value)
        except ValueError:
            return {"input": value}
        return arguments
    return {"input": value} if value else {}


def command_line(command: Any) -> str:
    """A command given as a string or as an argv, without the `bash -lc` around it."""
    if type(command) is str:
        return command
    if type(command) is not list:
        return ""
    if len(command) >= 3 and command[-2] in _SHELL_FLAGS and _is_shell(str(command[0])):
        return str(command[-1])
    return " ".join(map(str, command))


def _is_shell(program: str) -> bool:
    return program.removesuffix(".exe").endswith(("sh", "powershell", "cmd"))


def summarise(arguments: Any, _depth: int = 0) -> str:
    """The command, the file, the pattern or the question; failing those, the first text among the arguments."""
    if type(arguments) is str:
        return arguments
    if _depth > _DEEPEST:
        return ""
    if type(arguments) is list:
        return "; ".join(filter(None, [summarise(item, _depth + 1) for item in arguments[:_MOST_ITEMS]]))
    if type(arguments) is not dict:
        return ""
    for name in _TELLING:
        if name in arguments:
            value = arguments[name]
            if type(value) is not str:
                value = command_line(value) if name in ("command", "cmd") else summarise(value, _depth + 1)
            if value:
                return value
    for value in arguments.values():
        if text := summarise(value, _depth + 1):
            return text
    return ""


def current_steps(steps: list[Any]) -> str:
    """Of a to-do list: what is in progress, or else all of it."""
    return summarise([step for step in steps if type(step) is dict and step.get("status") == "in_progress"] or steps)


def patch_paths(patch: str) -> list[str]:
    """The files that an `apply_patch` text adds, updates, deletes or moves to, each once."""
    paths: dict[str, None] = {}
    for section in ("\n" + patch).split("\n*** ")[1:]:
        if section.startswith(_PATCH_HEADERS):
            paths[section.partition("\n")[0].partition(": ")[2].strip()] = None
    return [path for path in paths if path]
