"""How a Codex call ended. An output carries no error flag, so this is read from its text or from its item."""

import re
from dataclasses import dataclass
from typing import Any

from systemscape.harnesses.fields import error_message
from systemscape.harnesses.parser import text_of
from systemscape.harnesses.tools import arguments_of
from systemscape.model import Cause, Detail, Json, Sink

_HEADERS = ("Chunk ID:", "Exit code:", "Wall time", "Command:", "Script ", "Process ")
# The last such line of a header. An echoed command comes earlier, and may hold anything.
_STATUS = re.compile(
    r"(?:(?s:.*)\n)?(?:Process running with session ID (.+)|(?:Process exited with code|Exit code:) (-?\d{1,20})$)",
    re.M,
)
_REFUSALS = ("exec command rejected by user", "patch rejected by user", "user rejected MCP", "user cancelled MCP")
_ERRORS = ("apply_patch verification failed", "failed to parse function arguments", "unsupported call:")


@dataclass(slots=True)
class Output:
    header: str
    body: str
    cause: Cause | None = None
    code: int = 0  # of a script: that of a command whose result it printed
    process: str = ""  # set if the command is still running


def in_full(header: str, body: str) -> str:
    """A reader previews the first few rows, so the header goes last, on one."""
    return f"{body.rstrip()}\n[{'; '.join(header.splitlines())}]".lstrip("\n") if header else body


def read_output(output: Any) -> Output:
    code = 0
    if type(output) is list:
        texts = [text for part in output if type(part) is dict and type(text := part.get("text")) is str]
        for index, text in enumerate(texts):
            if text.startswith('{"chunk_id"') and type((chunk := arguments_of(text)).get("output")) is str:
                texts[index], code = chunk["output"], code or chunk.get("exit_code") or 0
        text = "".join([part if part.endswith("\n") else f"{part}\n" for part in texts if part])
    else:
        text = text_of(output.get("text") or output.get("content") if type(output) is dict else output)

    if text.startswith(_HEADERS):
        header, found, body = text.partition("\nOutput:\n")
        if header.startswith("Script "):
            return Output(header, body, Cause.ERROR if header.startswith("Script failed") else None, code)
        if status := _STATUS.match(header):
            code = int(status[2] or 0)
            return Output(header, body, Cause.ERROR if code else None, code, status[1] or "")
        return Output(header, body) if found else Output("", text)
    if text.startswith('{"output"') and type((old := arguments_of(text)).get("metadata")) is dict:
        code = old["metadata"].get("exit_code") or 0
        return Output("", text_of(old["output"]), Cause.ERROR if code else None, code)
    if text.startswith("aborted") or "aborted by user" in text[:48]:
        return Output("", text, Cause.INTERRUPTED)
    if text.startswith(_REFUSALS):
        return Output("", text, Cause.DENIED)
    return Output("", text, Cause.ERROR if text.startswith(_ERRORS) else None)


def item_cause(item: Json) -> Cause | None:
    status, result = item.get("status"), item.get("result")
    if status == "declined":
        return Cause.DENIED
    if status == "failed" or item.get("exit_code") or item.get("success") is False:
        return Cause.ERROR
    if type(result) is dict and ("Err" in result or (result.get("Ok") or result).get("isError")):
        return Cause.ERROR
    return None


def item_output(item: Json) -> str:
    result = item.get("result")
    if type(result) is dict:
        result = result.get("Err") or (result.get("Ok") or result).get("content")
    text = item.get("aggregated_output") or item.get("stderr") or item.get("stdout") or result
    return text_of(text) or (error_message(item["error"]) if "error" in item else "")


def changes_of(item: Json) -> list[tuple[str, Json]]:
    """The files of an edit. A rollout keys them by path, and a stream lists them."""
    changes = item.get("changes") or ()
    return list(changes.items()) if type(changes) is dict else [(change["path"], change) for change in changes]


def changed_paths(item: Json) -> list[str]:
    return [path for name, change in changes_of(item) for path in (name, change.get("move_path")) if path]


def show_changes(detail: Detail, key: str, item: Json) -> None:
    for path, change in changes_of(item):
        if diff := change.get("unified_diff") or change.get("diff"):
            detail.patch(key, f"--- {path}\n+++ {change.get('move_path') or path}\n{diff}")
        elif content := change.get("content"):
            detail.replace(key, path, *((content, "") if change.get("type") == "delete" else ("", content)))


def show_images(detail: Detail, parts: Any) -> None:
    for part in parts if type(parts) is list else ():
        if type(part) is dict and type(place := part.get("image_url") or part.get("path")) is str:
            if place.startswith("data:"):
                detail.image(data=place.partition(",")[2])
            elif "image" in part.get("type", ""):
                detail.image(path=place)


def spend(sink: Sink, key: str, usage: Json) -> None:
    """Codex counts both kinds of cached token inside the input."""
    read, written = usage.get("cached_input_tokens") or 0, usage.get("cache_write_input_tokens") or 0
    fresh = (usage.get("input_tokens") or 0) - read - written
    sink.usage(key, fresh if fresh > 0 else 0, usage.get("output_tokens") or 0, read, written)
