"""Reads a session of Pi or omp: a header, then entries that form a tree."""

import os
from collections.abc import Sequence
from typing import Any

from systemscape.harnesses.fields import between, error_message, string
from systemscape.harnesses.parser import Parser, compacted, iso_seconds, text_of
from systemscape.harnesses.pi import calls
from systemscape.harnesses.recent import Recent
from systemscape.harnesses.tools import ASK, EDIT, OTHER, SHELL, SPAWN, arguments_of, summarise
from systemscape.model import Cause, Detail, Json, Log, Sink

_SILENT = frozenset(
    {"thinking_level_change", "label", "context_edit", "credential_pin", "ttsr_injection", "mode_change"}
    | {"service_tier_change", "mcp_tool_selection", "sampling_change", "model_preset"}
)
_INJECTED_ROLES = ("system", "developer", "custom", "hookMessage", "fileMention", "branchSummary", "compactionSummary")


def _session_id(name: str) -> str:
    """The id in a name of the form `<time>_<id>`, or nothing."""
    time, _, id = name.partition("Z_")
    return id if time[:4].isdigit() and time[10:11] == "T" else ""


def _lineage(path: str) -> list[str]:
    """For a subagent's file, its top session's id and then the names down to its own."""
    names = path.removesuffix(".jsonl").split(os.sep)
    for depth in range(len(names) - 2, -1, -1):
        if id := _session_id(names[depth]):
            return [id, *names[depth + 1 :]]
    return []


def _is_header(record: Json) -> bool:
    return record.get("type") == "session" and type(record.get("timestamp")) is str and "cwd" in record


def _is_omp(records: Sequence[Json]) -> bool:
    first = records[0]
    if first.get("type") == "title":
        return "pad" in first
    return _is_header(first) and (
        "title" in first or any(record.get("type") == "model_change" and "model" in record for record in records)
    )


class PiParser(Parser):
    format = "pi"
    branching = True

    def __init__(self, path: str, log: Log) -> None:
        super().__init__(path, log)
        self._sink: Sink | None = None
        self._lineage = _lineage(path)
        self._slot: str | None = None  # omp's title, which comes before the header
        self._model = ""
        self._open: Recent[str, tuple[str, float]] = Recent()  # by call id, which some providers reuse: key and time

    @classmethod
    def recognises(cls, records: Sequence[Json]) -> bool:
        return _is_header(records[0]) and not _is_omp(records)

    def feed(self, record: Json, offset: int) -> None:
        kind = record["type"]
        if self.detail:
            _identify(self.detail, record)
        if kind == "title":
            self._slot = string(record.get("title"))
            return
        if kind == "change":  # omp's journal of edits lies among its subagents' logs, and is no session
            return
        sink = self._sink or self._begin(record if kind == "session" else {})
        stamp = record.get("timestamp")
        at = iso_seconds(stamp)
        # A fork copies entries with their ids and times. The first version of the format has no ids.
        key = f"{record.get('id') or offset}@{stamp or self.path}"
        if kind != "message":
            self._entry(sink, key, at, record)
            return
        message = record["message"]
        role = message["role"]
        if "id" not in record and "timestamp" in message:
            key = f"{role}{message['timestamp']}@{stamp}"
        if role == "assistant":
            self._assistant(sink, key, at, message)
        elif role == "toolResult":
            self._result(sink, key, at, message)
        elif role == "user":
            self._user(sink, key, at, message)
        elif role in ("bashExecution", "pythonExecution"):
            sink.note(key, at, "!" + string(message.get("command") or message.get("code")))
            if self.detail:
                self.detail.injected(at, string(message.get("output")))
        elif role not in _INJECTED_ROLES:
            self.log.unknown(f"message/{role}")
        elif self.detail:
            sections = map(string, (message.get("sections") or {}).values())
            self.detail.injected(at, text_of(message.get("content")) or "\n\n".join(sections))

    def trace(self, record: Json, offset: int) -> None:
        if self.detail and type(id := record.get("id")) is str and id and "parentId" in record:
            self.detail.link(id, record["parentId"])

    def _begin(self, header: Json) -> Sink:
        name = os.path.basename(self.path).removesuffix(".jsonl")
        lineage = self._lineage
        # A subagent goes by its place, which is all that its own subagents know of it.
        sink = self._sink = self.log.session("/".join(lineage) or string(header.get("id")) or _session_id(name) or name)
        sink.describe(
            project=string(header.get("cwd")),
            title=self._slot or string(header.get("title")) or (name if lineage else ""),
            model=string(header.get("modelId")),
            started=iso_seconds(header.get("timestamp")),
            parent="/".join(lineage[:-1]),
            agent="omp" if self._slot is not None and self.format == "pi" else "",
        )
        return sink

    def _entry(self, sink: Sink, key: str, at: float, record: Json) -> None:
        kind = record["type"]
        if kind == "custom":
            self._custom(sink, at, record)
        elif kind == "model_change":
            if record.get("role", "default") == "default":
                self._model = string(record.get("modelId")) or string(record.get("model")).split("/", 1)[-1]
                sink.describe(model=self._model)
        elif kind in ("session_info", "title_change"):
            sink.describe(title=string(record.get("name") or record.get("title")))
        elif kind in ("compaction", "branch_summary"):
            _spend(sink, key, record.get("usage"))
            if kind == "compaction" or self.detail:
                compacted(sink, self.detail, key, at, string(record.get("summary")))
            else:
                sink.note(key, at, "Left a branch")
        elif kind in ("usage", "model_usage"):
            _spend(sink, key, record.get("usage"))
        elif kind == "custom_message":
            if record.get("attribution") == "user":
                self._user(sink, key, at, record)
            elif self.detail:
                self.detail.injected(at, text_of(record.get("content")))
        elif kind == "session_init":
            if self.detail:
                self.detail.injected(at, string(record.get("task")))
        elif kind == "reset_boundary":
            sink.note(key, at, "/clear")
        elif kind != "session" and kind not in _SILENT:
            self.log.unknown(str(kind))

    def _custom(self, sink: Sink, at: float, record: Json) -> None:
        kind = record.get("customType")
        if kind == "session_exit":
            sink.exit(at)
        elif kind == "tool_execution_start":
            data = record["data"]
            if data["toolCallId"] in self._open and calls.ACTIONS.get(data.get("toolName")) is not ASK:
                sink.running(self._open[data["toolCallId"]][0])

    def _user(self, sink: Sink, key: str, at: float, message: Json) -> None:
        content = message.get("content")
        text = text_of(content)
        if text.startswith("<skill name="):
            if self.detail:
                self.detail.injected(at, text)
            name = between(text, '"', '"')
            text = f"/skill:{name} {text.rpartition('</skill>')[2].strip()}".rstrip()
        if self._lineage:
            sink.note(key, at, text)
            sink.begin_turn(at)
        elif message.get("synthetic") or message.get("attribution") == "agent":
            sink.begin_turn(at)
            if self.detail:
                self.detail.injected(at, text)
        else:
            sink.prompt(key, at, text or "[image]")
        if self.detail:
            self._show_images(self.detail, content)

    def _assistant(self, sink: Sink, key: str, at: float, message: Json) -> None:
        model = message.get("model")
        if model != self._model and type(model) is str:
            self._model = model
            sink.describe(model=model)
        if size := _spend(sink, key, message.get("usage")):
            sink.context(size)
        called = False
        content = message.get("content") or ()
        for position, block in enumerate([{"type": "text", "text": content}] if type(content) is str else content):
            kind = block["type"]
            if kind == "toolCall":
                called = True
                self._call(sink, f"{key}:{position}", at, block)
            elif kind == "text":
                if (text := block["text"]) and not text.isspace():
                    sink.reply(f"{key}:{position}", at, text)
            elif self.detail and (thinking := string(block.get("thinking"))):
                self.detail.reasoning(at, thinking)
        stop = message.get("stopReason")
        if stop == "aborted":
            sink.end_turn(at, interrupted=True)
        elif stop == "error":
            sink.fail_turn(key, at, error_message(message.get("errorMessage")) or "The request failed")
        elif not called:
            sink.begin_turn(at)  # it may be a retry, after an error that ended the turn
            if stop not in ("toolUse", "deferred"):
                sink.end_turn(at, certain=stop in ("stop", "length"))

    def _call(self, sink: Sink, key: str, at: float, block: Json) -> None:
        tool = block["name"]
        arguments = arguments_of(block.get("arguments"))
        action = calls.ACTIONS.get(tool, OTHER)
        paths = calls.named_paths(arguments) if action is EDIT else ()
        self._open.put(block.get("id") or key, (key, at))
        sink.call(key, at, tool, action, ", ".join(paths) if paths else summarise(arguments), arguments, paths)
        if action is SHELL or action is SPAWN or tool == "codemode":
            sink.running(key)  # Pi asks for no approval, so a call that can be slow is just slow
        if self.detail:
            if tool == "codemode":
                self.detail.script(key, string(arguments.get("code")))
            elif action is EDIT:
                calls.show_edits(self.detail, key, tool, arguments)

    def _result(self, sink: Sink, own_key: str, at: float, message: Json) -> None:
        key, called = self._open.pop(message["toolCallId"], None) or (own_key, 0)
        tool = message.get("toolName", "")
        output = text_of(message.get("content"))
        cause = calls.cause_of(output) if message.get("isError") else None
        details = message.get("details")
        paths: Sequence[str] = ()
        if type(details) is not dict:
            details = {}
        elif calls.ACTIONS.get(tool) is EDIT:
            paths = calls.reported_paths(details)
        elif tool == "bash" and not cause and details.get("exitCode"):
            cause = Cause.ERROR
        if tool == "codemode" or "nestedCalls" in message:
            nested = calls.nested_calls(message, details)
            script = calls.script_of(nested)
            paths = script.paths or paths
            if self.detail:
                for call in nested:
                    self.detail.nested(key, call)
                if (message.get("nestedCalls") or {}).get("complete") is False:
                    self.detail.warn("the record of this script's calls is incomplete")
            elif nested and called and tool == "codemode":
                sink.call(key, called, tool, script.action, script.summary)
            if script.failure and not cause:
                cause = calls.cause_of(script.failure)
                output = output if self.detail else script.failure
        if "usage" in message and tool != "task":  # a task's spend is in its children's files
            _spend(sink, own_key, message["usage"])
        if self.detail and (whole := string(details.get("fullOutputPath"))) and whole not in output:
            output += f"\n\nFull output: {whole}"
        sink.result(key, at, calls.failure_text(output) if cause else output, cause, paths)
        if self.detail:
            self._show_images(self.detail, message.get("content"))

    def _show_images(self, detail: Detail, content: Any) -> None:
        for block in content if type(content) is list else ():
            if block.get("type") == "image":
                data = string(block.get("data") or block.get("image_url"))
                digest = data.removeprefix("blob:sha256:")
                if digest != data and digest.isalnum():
                    detail.image(path=f"{self.path.rpartition('/sessions/')[0]}/blobs/{digest}")
                elif "data" in block:
                    detail.image(data=data)
                else:
                    detail.image(path=data)


class OmpParser(PiParser):
    format = "omp"

    @classmethod
    def recognises(cls, records: Sequence[Json]) -> bool:
        return _is_omp(records)


def _identify(detail: Detail, record: Json) -> None:
    kind, id = record["type"], string(record.get("id"))
    detail.identify(f"message/{record['message']['role']}" if kind == "message" else str(kind), *filter(None, [id]))
    if id and "parentId" in record:
        detail.link(id, record["parentId"])


def _spend(sink: Sink, key: str, usage: Json | None) -> int:
    """Report a request's tokens, and return their sum."""
    if not usage:
        return 0
    input, output = usage.get("input") or 0, usage.get("output") or 0
    read, written = usage.get("cacheRead") or 0, usage.get("cacheWrite") or 0
    total: int = input + output + read + written
    if total:
        sink.usage(key, input, output, read, written)
    return total
