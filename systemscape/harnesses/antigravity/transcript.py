"""Reads an Antigravity transcript: one line for each finished step, not always in order."""

import os
from collections.abc import Sequence
from typing import Any
from zlib import crc32

from systemscape.harnesses.fields import between, decoded, exited, string
from systemscape.harnesses.parser import Parser, iso_seconds
from systemscape.harnesses.recent import Recent
from systemscape.harnesses.tools import ASK, EDIT, OTHER, READ, SHELL, SPAWN, summarise
from systemscape.model import Action, Cause, Detail, Json, Log, Sink

_EDITORS = ("write_to_file", "replace_file_content", "multi_replace_file_content")
_ACTIONS = {
    **dict.fromkeys(("view_file", "view_file_outline", "view_code_item", "list_dir", "grep_search"), READ),
    **dict.fromkeys(("find_by_name", "codebase_search", "read_url_content", "search_web"), READ),
    **dict.fromkeys(_EDITORS, EDIT),
    "run_command": SHELL,
    "invoke_subagent": SPAWN,
    "ask_question": ASK,
}
_SUBJECTS = {  # the one argument that a summary of these tools needs
    **dict.fromkeys(_EDITORS, "TargetFile"),
    "view_file": "AbsolutePath",
    "list_dir": "DirectoryPath",
    "grep_search": "Query",
    "run_command": "CommandLine",
}
_CAUSES: dict[Any, Cause] = {"ERROR": Cause.ERROR, "CANCELED": Cause.INTERRUPTED}
_OWN_STEPS = frozenset({"PLANNER_RESPONSE", "USER_INPUT", "ERROR_MESSAGE"})
_INJECTED = ("SYSTEM_MESSAGE", "EPHEMERAL_MESSAGE", "CONVERSATION_HISTORY", "CHECKPOINT")
_LABELS = ("toolSummary", "toolAction")
_EXITS = ("The command failed with exit code: ", "The command exited with code ")
ALIAS_SECONDS = 16
_OPENING_STEPS = 5  # the first answer is among these
_UNIQUE_CHARS = 32  # of thinking


def conversation_id(path: str) -> str:
    """The name of the folder above `.system_generated`."""
    above, found, _ = path.rpartition(f"{os.sep}.system_generated{os.sep}")
    return os.path.basename(above if found else path.removesuffix(".jsonl"))


def prompt_alias(text: str, at: float) -> str:
    """A name for the conversation that began with this prompt at about this time."""
    return f"prompt:{int(at // ALIAS_SECONDS)}:{_checksum(text.strip()[:200])}"


def _checksum(text: str) -> int:
    return crc32(text.encode("utf-8", "replace"))


_Call = tuple[str, Action]  # its key, and what it does
_NO_CALL = "", OTHER


class AntigravityParser(Parser):
    format = "antigravity"

    def __init__(self, path: str, log: Log) -> None:
        super().__init__(path, log)
        self._id = conversation_id(path)
        self._family = self._id  # the same in a conversation and in its forks, from the first answer on
        self._sink: Sink | None = None
        self._open: dict[int, _Call] = {}  # calls have no ids, so by the step at which the result is due
        self._background: Recent[int, _Call] = Recent()  # commands that were still running when the model went on

    @classmethod
    def recognises(cls, records: Sequence[Json]) -> bool:
        return {"step_index", "source", "type"} <= records[0].keys()

    def feed(self, record: Json, offset: int) -> None:
        kind, step, stamp = record["type"], record.get("step_index", 0), record.get("created_at")
        sink = self._sink = self._sink or self.log.session(self._id)
        text = content if type(content := record.get("content")) is str else ""
        if self.detail:
            self.detail.identify(kind, str(step))
            if record.get("truncated_fields"):
                self.detail.warn("Antigravity cut this step short")
        if kind not in _OWN_STEPS and record.get("source") == "MODEL":
            self._result(sink, stamp, step, text, record)
            return
        at = iso_seconds(stamp)
        if step < _OPENING_STEPS and self._family == self._id:
            # A fork copies steps with their times and names no origin. Two runs of one prompt can begin in the same
            # second, so it is the first thinking that tells a copy from a twin.
            thinking = string(record.get("thinking"))
            self._family = f"{_checksum(thinking):08x}" if len(thinking) >= _UNIQUE_CHARS else self._id
        key = f"{self._family}:{step}@{stamp}"  # a rewind uses the numbers of its steps again
        if kind == "PLANNER_RESPONSE":
            self._answer(sink, key, at, step, text, record)
        elif kind == "USER_INPUT":
            self._prompt(sink, key, at, step, text)
        elif kind == "ERROR_MESSAGE":
            sink.fail_turn(key, at, text or string(record.get("error")))
        elif kind in _INJECTED:
            if kind == "CHECKPOINT":
                sink.describe(title=between(text, "# USER Objective:\n", "\n").strip("# "))
            if self.detail and text:
                self.detail.injected(at, text)
        else:
            self.log.unknown(kind)

    def _prompt(self, sink: Sink, key: str, at: float, step: int, text: str) -> None:
        self._open.clear()
        request, closed, notes = text.rpartition("</USER_REQUEST>")
        request = request.partition("<USER_REQUEST>")[2].strip() if closed else text.removeprefix("<USER_REQUEST>\n")
        change = between(notes, "`Model Selection` from ", "\n").partition(" to ")[2]
        model = change.partition(". ")[0].removesuffix(".")
        sink.describe(model=model, alias="" if step else prompt_alias(request, at), started=0 if step else at)
        sink.prompt(key, at, request)

    def _answer(self, sink: Sink, key: str, at: float, step: int, text: str, record: Json) -> None:
        if self._open:
            self._close_calls(sink, at, step)
        if "input_tokens" in record:
            input, cached = record["input_tokens"] or 0, record.get("cache_read_tokens") or 0
            sink.usage(key, input, record.get("output_tokens") or 0, cached)
            sink.context(input + cached)
        if self.detail and (thinking := string(record.get("thinking")).strip()):
            self.detail.reasoning(at, thinking)
        if text:
            sink.reply(key, at, text)
        if tool_calls := record.get("tool_calls"):
            for position, item in enumerate(tool_calls):
                self._open[step + 1 + position] = self._call(sink, f"{key}:{position}", at, item)
            return
        sink.begin_turn(at)  # work can resume with no prompt: after an error, or on a subagent's report
        if text and record.get("status", "DONE") == "DONE":
            sink.end_turn(at)

    def _close_calls(self, sink: Sink, at: float, step: int) -> None:
        for due, (key, action) in self._open.items():
            # A read or an edit that fails leaves no line, only a gap in the numbers.
            if due < step and action in (READ, EDIT):
                sink.result(key, at, "Probably failed: no result was logged", Cause.ERROR)
            else:
                sink.result(key, at, "")
                self._background.put(due, (key, action))
        self._open.clear()

    def _call(self, sink: Sink, key: str, at: float, item: Json) -> _Call:
        tool, encoded = item["name"], item.get("args") or {}
        action = _ACTIONS.get(tool, OTHER)
        subject = None if self.detail else encoded.get(_SUBJECTS.get(tool))
        if subject and type(summary := _decoded(subject)) is str:  # the rest, which can be a whole file, is not needed
            sink.call(key, at, tool, action, summary, None, (summary,) if action is EDIT else ())
            return key, action
        arguments = {name: _decoded(value) for name, value in encoded.items() if name not in _LABELS}
        label = string(_decoded(encoded.get("toolSummary"))) if action in (OTHER, SPAWN) else ""
        path = string(arguments.get("TargetFile")) if action is EDIT else ""
        sink.call(key, at, tool, action, label or summarise(arguments), arguments, (path,) if path else ())
        if self.detail and path:
            _show_edits(self.detail, key, path, arguments)
        return key, action

    def _result(self, sink: Sink, stamp: Any, step: int, text: str, record: Json) -> None:
        status, calls = record.get("status"), self._open
        if step not in calls and step in self._background:
            key, action = self._background.pop(step)
        else:
            step = step if step in calls else next(iter(calls), step)
            key, action = calls.get(step, _NO_CALL) if status == "RUNNING" else calls.pop(step, _NO_CALL)
        at = 0.0
        if text.startswith("Created At: "):
            text = text.partition("\n")[2]
            if text.startswith("Completed At: "):
                line, _, text = text.partition("\n")
                at = iso_seconds(line.removeprefix("Completed At: "))
        at = at or iso_seconds(stamp)
        if action is SPAWN or record["type"] == "INVOKE_SUBAGENT":
            self._adopt(text)
        if not key:
            sink.begin_turn(at)
        elif status == "RUNNING":
            sink.running(key)
        else:
            cause = _CAUSES.get(status)
            if action is SHELL:
                text, failed = _command_output(text)
                cause = cause or (Cause.ERROR if failed else None)
            sink.result(key, at, text or string(record.get("error")), cause)

    def _adopt(self, text: str) -> None:
        """Only the parent's side names a subagent."""
        from urllib.parse import unquote

        for child in text.split('"conversationId":')[1:]:
            folder = between(child.partition('"workspaceUris":')[2], '"file://', '"')
            self.log.annotate(between(child, '"', '"'), parent=self._id, project=unquote(folder))


def _decoded(value: Any) -> Any:
    """Each argument is JSON within a string."""
    if type(value) is not str:
        return value
    try:
        return decoded(value)
    except ValueError:
        return value


def _command_output(text: str) -> tuple[str, bool]:
    """What a command printed, without the form around it, and whether it exited non-zero."""
    verdict, _, rest = text.lstrip().partition("\n")
    if not verdict.startswith("The command "):
        return text, False
    if rest.startswith("\t"):
        indent = rest[: len(rest) - len(rest.lstrip("\t"))]
        rest = rest.removeprefix(indent).replace("\n" + indent, "\n")
    if rest.startswith("Stdout:\n"):
        rest = rest.removeprefix("Stdout:").replace("\nStderr:\n", "\n", 1)
    else:
        rest = rest.removeprefix("Output:\n").removeprefix("Stderr:\n")
    if verdict.startswith(_EXITS) and (code := verdict.rstrip(".").rpartition(" ")[2]) != "0":
        return exited(code, rest), True
    return rest.strip(), False


def _show_edits(detail: Detail, key: str, path: str, arguments: Json) -> None:
    chunks = arguments.get("ReplacementChunks")
    for chunk in chunks if type(chunks) is list else [arguments]:
        after = string(chunk.get("ReplacementContent") or chunk.get("CodeContent"))
        detail.replace(key, path, string(chunk.get("TargetContent")), after)
