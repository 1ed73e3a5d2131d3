"""Reads a DeepSeek Harness session: a header, then numbered events."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import orjson

from systemscape.harnesses.fields import between, error_message, exited, milli_seconds, string
from systemscape.harnesses.nesting import Script
from systemscape.harnesses.parser import Parser, compacted, text_of
from systemscape.harnesses.recent import Recent
from systemscape.harnesses.tools import ASK, EDIT, OTHER, PLAN, READ, SHELL, SPAWN, arguments_of, summarise
from systemscape.model import Action, Cause, Detail, Json, Log, NestedCall, Sink, Wait

_ACTIONS = {
    **dict.fromkeys(("read", "read_image", "glob", "grep", "web_search", "web_fetch", "lsp"), READ),
    **dict.fromkeys(("write", "edit", "str_replace_editor"), EDIT),
    **dict.fromkeys(("bash", "pwsh"), SHELL),
    **dict.fromkeys(("subagent", "subagent_fork", "workflow"), SPAWN),
    "ask_user_question": ASK,
    "exit_plan_mode": PLAN,
}
_PACKED = frozenset({"text-chunks", "reasoning-chunks", "tool-call-chunks"})
# Bookkeeping, by the part of its type before the slash.
_AUDIT = frozenset(
    {"agent", "approval", "assistant", "command", "compaction", "goal", "hook", "job", "llm", "permission", "plan"}
    | {"request", "sandbox", "session", "step", "subagent", "system", "todo"}
)
_SEEDING_SECONDS = 2  # a fork's inherited events, and the marker after them, are written this close to its creation
_LIFE_SECONDS = 1  # how often a streaming reply is reported as a sign of life


@dataclass(slots=True)
class _Call:
    key: str
    at: float
    tool: str
    denied: bool = False
    script: Script | None = None


class DeepSeekParser(Parser):
    format = "deepseek-harness"

    def __init__(self, path: str, log: Log) -> None:
        super().__init__(path, log)
        self._sink: Sink | None = None
        self._id = ""
        self._child = False
        self._created = self._at = self._alive = 0.0
        self._seed_length = 0
        self._seeding = False
        self._model = ""
        self._open: Recent[str, _Call] = Recent()
        self._approvals: Recent[str, str] = Recent()  # to the id of the call
        self._streamed = "", ""  # for a reader, the reply that has come only as chunks so far: its key and its text

    @classmethod
    def recognises(cls, records: Sequence[Json]) -> bool:
        return records[0].get("type") == "session" and "createdAt" in records[0] and "version" in records[0]

    def feed(self, record: Json, offset: int) -> None:
        kind = record["type"]
        if self.detail:
            self.detail.identify(kind, *(str(record[name]) for name in ("id", "seq", "seq0") if name in record))
        sink = self._sink or self._begin(record if kind == "session" else {})
        if kind == "session" or (kind == "step/end" and not self.detail):
            return
        at = self._at = milli_seconds(record.get("time") or record.get("time0")) or self._at
        if (self._seed_length or self._seeding) and self._inherited(record, at) and not self.detail:
            return
        data = record["data"]
        if kind == "assistant/chunk" or kind in _PACKED:
            self._chunk(sink, at, kind, data)
        elif kind in ("step/start", "turn/start"):
            sink.begin_turn(at)
        elif (handle := _HANDLERS.get(kind)) and type(record.get("surfaceOp")) is not dict:
            # An upgrade renumbers events, so a number serves only where the event has no id.
            handle(self, sink, f"{self._id}:#{record.get('seq', offset)}", at, data)
        elif not handle and kind.partition("/")[0] not in _AUDIT:
            self.log.unknown(kind)
        elif self.detail:
            _audit(self.detail, at, kind, data)

    def _begin(self, header: Json) -> Sink:
        self._id = string(header.get("id")) or os.path.basename(os.path.dirname(self.path))
        self._child = header.get("origin") == "subagent"
        self._created = self._at = milli_seconds(header.get("createdAt"))
        self._seed_length = length if type(length := header.get("seedLength")) is int else 0
        self._seeding = bool(header.get("isSeeded"))
        sink = self._sink = self.log.session(self._id)
        parent = string(header.get("parentSession")) if self._child else ""
        sink.describe(project=string(header.get("cwd")), parent=parent, started=self._created)
        return sink

    def _inherited(self, record: Json, at: float) -> bool:
        if self._seed_length:
            if (record.get("seq") or record.get("seq0") or 0) < self._seed_length:
                return True
            self._seed_length = 0
        elif at > self._created + _SEEDING_SECONDS:
            self._seeding = False  # the marker was in a part of the file that has not been read
        elif record["type"] == "session/end-seed" and record["data"].get("inherited"):
            self._seeding = at < self._created - _SEEDING_SECONDS  # an older marker is the parent's own
        return self._seeding

    def _chunk(self, sink: Sink, at: float, kind: str, data: Json) -> None:
        """The finished message repeats every chunk, so they only show life, and what a step that broke off did."""
        if abs(at - self._alive) >= _LIFE_SECONDS:
            self._alive = at
            sink.begin_turn(at)
        if kind == "assistant/chunk":
            if data["chunk"]["type"] == "usage":
                self._spend(sink, self._step(data), data["chunk"]["usage"])
        elif self.detail:
            self.detail.injected(at, f"{kind}: " + "".join(data.get("texts") or data.get("args") or ()))
        if self.detail and (
            kind == "text-chunks" or (kind == "assistant/chunk" and data["chunk"]["type"] == "text-delta")
        ):
            key = f"{self._step(data)}:streamed"
            text = self._streamed[1] * (self._streamed[0] == key) + "".join(
                data.get("texts") or [data["chunk"]["text"]]
            )
            self._streamed = key, text
            sink.reply(key, at, text + "…")

    def _end_stream(self, sink: Sink) -> None:
        if key := self._streamed[0]:
            self._streamed = "", ""
            sink.retract(key)

    def _step(self, data: Json) -> str:
        return f"{self._id}:{data.get('turn')}.{data.get('step')}"

    def _spend(self, sink: Sink, key: str, usage: Json) -> int:
        input, output = usage.get("inputTokens") or 0, usage.get("outputTokens") or 0
        read, written = usage.get("cacheReadTokens") or 0, usage.get("cacheWriteTokens") or 0
        sink.usage(key, input, output, read, written)
        return input + output + read + written

    def _end(self, sink: Sink, key: str, at: float, data: Json) -> None:
        self._open.clear()
        reason = data.get("reason") or {}
        kind = reason.get("kind")
        if kind == "error":
            sink.fail_turn(key, at, error_message(reason) or error_message(reason.get("failure")) or "The turn failed")
            return
        if kind in ("blocked", "max-tokens"):
            sink.note(key, at, "The turn was blocked" if kind == "blocked" else "The reply hit the token limit")
        sink.end_turn(at, interrupted=kind in ("aborted", "interrupted"))

    def _user(self, sink: Sink, key: str, at: float, data: Json) -> None:
        text = text_of(data.get("content"))
        key = f"{self._id}:{data['id']}" if data.get("id") else key
        if data["source"]["kind"] != "user":
            if self.detail:
                self.detail.injected(at, text)
        elif self._child:
            sink.note(key, at, text)
        else:
            sink.prompt(key, at, text or "[image]")
        if self.detail:
            _show_images(self.detail, data.get("content"))

    def _assistant(self, sink: Sink, key: str, at: float, data: Json) -> None:
        if self.detail:
            self._end_stream(sink)
        message = data["message"]
        step = self._step(data)
        if (source := message.get("source")) and source.get("model") != self._model:
            self._context(sink, key, at, source)
        if (usage := data.get("usage") or _streamed_usage(data)) and (size := self._spend(sink, step, usage)):
            sink.context(size)
        for position, block in enumerate(message["content"]):
            if block["type"] == "text" and block["text"].strip():
                sink.reply(f"{self._id}:{message.get('id') or key}:{position}", at, block["text"])
            elif self.detail and block["type"] == "reasoning":
                self.detail.reasoning(at, block["text"])

    def _attempt(self, sink: Sink, key: str, at: float, data: Json) -> None:
        if usage := _streamed_usage(data):
            self._spend(sink, key, usage)
        if self.detail:
            _audit(self.detail, at, "assistant/attempt", data)

    def _call(self, sink: Sink, key: str, at: float, data: Json) -> None:
        tool, arguments = data["name"], arguments_of(data.get("arguments"))
        key = f"{self._step(data)}:{data['callId']}"
        action, paths = _effect(tool, arguments)
        self._open.put(data["callId"], _Call(key, at, tool))
        sink.call(key, at, tool, action, _summary(tool, arguments), arguments, paths)
        if action is not ASK and action is not PLAN:
            sink.running(key)  # a wait for approval has a record of its own
        if self.detail and tool == "run_code":
            self.detail.script(key, string(arguments.get("code")))
        elif self.detail and paths:
            before = arguments.get("old_string") or arguments.get("old_str")
            after = next(filter(None, map(arguments.get, ("new_string", "new_str", "content", "file_text"))), "")
            self.detail.replace(key, paths[0], string(before), string(after))

    def _result(self, sink: Sink, key: str, at: float, data: Json) -> None:
        body = message = data["message"]
        id = message["source"]["callId"]
        if (blocks := message.get("content")) and blocks[0].get("type") == "tool-result":
            body = blocks[0]
        call = self._open.pop(id, None) or _Call(f"{self._step(data)}:{id}", at, "bash")
        output, failed = _outcome(call.tool, body)
        cause = None
        if (error := data.get("error")) and string(error.get("code")).startswith("ABORTED"):
            cause = Cause.INTERRUPTED
        elif failed:
            cause = Cause.DENIED if call.denied else Cause.ERROR
        meta = data.get("meta")
        paths = [diff["path"] for diff in meta.get("diffs") or ()] if type(meta) is dict else []
        if script := call.script:
            paths += script.paths
            if script.failure and not cause:
                cause = Cause.DENIED if call.denied else Cause.ERROR
                output = output if self.detail else script.failure
        sink.result(call.key, at, output, cause, paths)
        if self.detail:
            _show_images(self.detail, body.get("content"))

    def _dispatch(self, sink: Sink, key: str, at: float, data: Json) -> None:
        """A call made by `run_code`: once as it starts, and again with its result."""
        outer = self._open.get(data.get("rootCallId") or data["parentCallId"])
        if not outer:
            return
        script = outer.script = outer.script or Script()
        tool, arguments = data["name"], arguments_of(data.get("arguments"))
        action, paths = _effect(tool, arguments)
        id = data["subCallId"]
        earlier = self._open.pop(id, None)
        if not earlier:
            script.started(tool, action, _summary(tool, arguments))
            if not self.detail:
                sink.call(outer.key, outer.at, outer.tool, script.action, script.summary)
                sink.running(outer.key)
        nested = NestedCall(id, tool, arguments, "unfinished")
        if "isError" not in data:
            self._open.put(id, _Call(outer.key, at, tool))
        else:
            output, failed = _outcome(tool, data)
            nested = nested._replace(seconds=at - earlier.at if earlier else None)
            if failed:
                outer.denied = outer.denied or bool(earlier and earlier.denied)
                script.failed(output or f"{tool} failed")
                nested = nested._replace(status="error", error=output)
            else:
                script.edited(paths)
                nested = nested._replace(status="ok", output=output)
        if self.detail:
            self.detail.nested(outer.key, nested)

    def _asked(self, sink: Sink, key: str, at: float, data: Json) -> None:
        self._approvals.put(data["id"], string(data.get("callId")))
        text = ": ".join(filter(None, [string(data.get("toolName")), string(data.get("reason"))]))
        sink.wait(f"{self._id}:approval:{data['id']}", at, Wait.APPROVAL, text)
        if self.detail:
            _audit(self.detail, at, "approval/asked", data)

    def _decided(self, sink: Sink, key: str, at: float, data: Json) -> None:
        sink.resume(f"{self._id}:approval:{data['id']}")
        if call := self._open.get(self._approvals.pop(data["id"], "")):
            call.denied = not string(data.get("outcome")).startswith("allow")
        if self.detail:
            _audit(self.detail, at, "approval/decided", data)

    def _title(self, sink: Sink, key: str, at: float, data: Json) -> None:
        # A fallback title is the first few words of the prompt, and the whole prompt says more.
        if self._child or (data.get("source") or {}).get("kind") != "fallback":
            sink.describe(title=string(data.get("title")))

    def _descriptor(self, sink: Sink, key: str, at: float, data: Json) -> None:
        sink.describe(title=string(data.get("label")))

    def _context(self, sink: Sink, key: str, at: float, data: Json) -> None:
        model, window = string(data.get("model")), data.get("contextWindow") or 0
        self._model = model
        sink.describe(model=model, context_window=int(window))

    def _compacted(self, sink: Sink, key: str, at: float, data: Json) -> None:
        if usage := data.get("usage"):
            self._spend(sink, key, usage)
        compacted(sink, self.detail, key, at, text_of(data.get("summary")))

    def _command(self, sink: Sink, key: str, at: float, data: Json) -> None:
        sink.note(key, at, f"/{string(data.get('name'))} {string(data.get('args')).strip()}".rstrip())

    def _retry(self, sink: Sink, key: str, at: float, data: Json) -> None:
        self._end_stream(sink)
        sink.note(key, at, f"Retrying the request. {error_message(data.get('failure') or data.get('error'))}".rstrip())


_HANDLERS: dict[str, Callable[[DeepSeekParser, Sink, str, float, Json], None]] = {
    "turn/end": DeepSeekParser._end,
    "user/message": DeepSeekParser._user,
    "assistant/message": DeepSeekParser._assistant,
    "assistant/attempt": DeepSeekParser._attempt,
    "tool/call": DeepSeekParser._call,
    "tool/result": DeepSeekParser._result,
    **{f"tool/{by}-dispatch{stage}": DeepSeekParser._dispatch for by in ("code", "ptc") for stage in ("-start", "")},
    "approval/asked": DeepSeekParser._asked,
    "approval/decided": DeepSeekParser._decided,
    "session/title": DeepSeekParser._title,
    "subagent/descriptor": DeepSeekParser._descriptor,
    "request/context": DeepSeekParser._context,
    "compaction/summary": DeepSeekParser._compacted,
    "command/run": DeepSeekParser._command,
    "llm/retry": DeepSeekParser._retry,
}


def _effect(tool: str, arguments: Json) -> tuple[Action, list[str]]:
    """What a call does, and the files that it edits."""
    action = _ACTIONS.get(tool, OTHER)
    if action is not EDIT:
        return action, []
    if arguments.get("command") == "view":
        return READ, []
    path = string(arguments.get("file_path") or arguments.get("path"))
    return action, [path] if path else []


def _summary(tool: str, arguments: Json) -> str:
    return string(arguments.get("path")) if tool == "str_replace_editor" else summarise(arguments)


def _outcome(tool: str, body: Json) -> tuple[str, bool]:
    """A result's text, and whether it failed. A command's own failure is not flagged: it shows in the last line."""
    output = text_of(body.get("content"))
    if body.get("isError") or _ACTIONS.get(tool) is not SHELL:
        return output, bool(body.get("isError"))
    printed, _, last = output.rstrip().rpartition("\n")
    if last.startswith("[exit code: ") and (code := between(last, ": ", "]")) != "0":
        return exited(code, printed.removeprefix("[stderr]")), True
    return output, last.startswith(("[killed by signal", "[timed out"))


def _streamed_usage(data: Json) -> Json | None:
    chunks = (item.get("chunk", item) for item in reversed(data.get("stream") or ()))
    return next((chunk["usage"] for chunk in chunks if chunk.get("type") == "usage"), None)


def _audit(detail: Detail, at: float, kind: str, data: Json) -> None:
    text = text_of(data["message"].get("content")) if type(data.get("message")) is dict else ""
    detail.injected(at, f"{kind}: {text or orjson.dumps(data).decode()}")


def _show_images(detail: Detail, content: Any) -> None:
    for block in content if type(content) is list else ():
        if block.get("type") == "image":
            if data := string(block.get("data")):
                detail.image(data=data)
            else:
                detail.warn("an image is kept outside the log")
