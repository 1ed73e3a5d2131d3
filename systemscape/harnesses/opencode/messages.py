"""Reads opencode's sessions and messages. A message comes again each time that it changes."""

from collections.abc import Iterator

from systemscape.harnesses.fields import error_message, exited, milli_seconds, string
from systemscape.harnesses.opencode.rows import FINAL, TABLES, Rows
from systemscape.harnesses.parser import SHAPE_ERRORS, DatabaseParser, Query, compacted, text_of
from systemscape.harnesses.recent import Recent
from systemscape.harnesses.tools import ASK, EDIT, OTHER, PLAN, READ, SHELL, SPAWN, arguments_of, patch_paths, summarise
from systemscape.model import Action, Cause, Detail, Json, Log, Sink

_ACTIONS = {
    **dict.fromkeys(("read", "glob", "grep", "list", "lsp", "webfetch", "websearch", "codesearch"), READ),
    **dict.fromkeys(("edit", "multiedit", "write", "patch", "apply_patch"), EDIT),
    **dict.fromkeys(("bash", "shell"), SHELL),
    **dict.fromkeys(("task", "subagent"), SPAWN),
    "question": ASK,
    "plan_exit": PLAN,
}
_SILENT_PARTS = frozenset({"step-start", "step-finish", "patch", "snapshot", "agent"})
_SILENT_USER_PARTS = frozenset({"file", "agent", "compaction"})
_SILENT_ROLES = frozenset({"synthetic", "system", "skill", "agent-switched", "model-switched", "location-switched"})
_REFUSALS = ("The user rejected permission", "The user dismissed", "The user has specified a rule which prevents")
_PLACEHOLDERS = ("New session - ", "Child session - ")
_OWN_COMMAND = "The following tool was executed by the user"
_REMEMBERED = 4096
_PATH_FIELDS = ("filePath", "movePath")


class OpencodeParser(DatabaseParser):
    format = "opencode"
    tables = frozenset(TABLES)

    def __init__(self, path: str, log: Log) -> None:
        super().__init__(path, log)
        self._rows = Rows(log)
        self._model: tuple[str, object] = "", None  # the session and the model that were last reported
        self._children: Recent[str, bool] = Recent(_REMEMBERED)  # by session
        self._erred: Recent[str, bool] = Recent()  # by session: whether its last message has an error
        self._own_commands: Recent[str, bool] = Recent()  # the user's messages that `!` commands hang from
        self._sent: Recent[str, str | None] = Recent(_REMEMBERED)  # unfinished messages, and their calls' statuses

    def changes(self, query: Query) -> Iterator[tuple[int, Json]]:
        return self._rows.changes(query, self.tails_only)

    def transcript(self, query: Query, session: str) -> Iterator[tuple[int, Json]]:
        return self._rows.transcript(query, session)

    def fetch(self, query: Query, offset: int) -> Json | None:
        return self._rows.fetch(query, offset)

    def feed(self, record: Json, offset: int) -> None:
        if self.detail:
            self.detail.identify(record["table"], record["id"])
        if "session_id" not in record:
            self._session(record)
            return
        sink, key, data = self.log.session(record["session_id"]), record["id"], record["data"]
        role = record.get("type") or data["role"]
        at = milli_seconds(record["time_created"])
        if role == "assistant":
            self._assistant(sink, key, at, data, record)
        elif role == "user":
            self._user(sink, key, at, data, record)
        elif role == "idle":
            if data.get("outcome") == "failed" and not self._erred.get(record["session_id"]):
                sink.fail_turn(key, at, "The turn failed")
            sink.end_turn(at, interrupted=data.get("outcome") == "interrupted")
        elif role == "shell":
            sink.note(key, at, "!" + string(data.get("command")))
        elif role == "compaction":
            compacted(sink, self.detail, key, at, string(data.get("summary")))
        elif role not in _SILENT_ROLES:
            self.log.unknown(str(role))
        elif self.detail and (text := string(data.get("text"))):
            self.detail.injected(at, text)

    def _session(self, row: Json) -> None:
        title = string(row["title"])
        self._children.put(row["id"], bool(row["parent_id"]))
        self.log.session(row["id"]).describe(
            project=string(row["directory"]),
            title="" if title.startswith(_PLACEHOLDERS) else title,
            parent=string(row["parent_id"]),
            started=milli_seconds(row["time_created"]),
        )

    def _user(self, sink: Sink, key: str, at: float, data: Json, record: Json) -> None:
        typed = [data["text"]] if "parts" not in record else []
        parts = [row["data"] for row in record.get("parts", ())]
        for part in parts:
            if part["type"] == "subtask":
                sink.note(f"{key}:task", at, f"/{part.get('command') or part.get('agent')}")
            elif part["type"] != "text":
                if part["type"] not in _SILENT_USER_PARTS:
                    self.log.unknown(f"part/{part['type']}")
            elif not (part.get("synthetic") or part.get("ignored")):
                typed.append(part["text"])
            elif part["text"] == _OWN_COMMAND:
                self._own_commands.put(key, True)
            elif self.detail:
                self.detail.injected(at, part["text"])
        if typed and self._children.get(record["session_id"]):
            sink.note(key, at, "\n".join(typed))
            sink.begin_turn(at)
        elif typed:
            sink.prompt(key, at, "\n".join(typed))
        if self.detail:
            _show_images(self.detail, parts or data.get("files") or [])

    def _assistant(self, sink: Sink, key: str, at: float, data: Json, record: Json) -> None:
        ended = milli_seconds(data["time"].get("completed")) if "time" in data else 0
        rows = record.get("parts")
        if rows is None:
            rows = [{"id": f"{key}:{position}", "data": part} for position, part in enumerate(data["content"])]
        if data.get("parentID") in self._own_commands:
            for row in rows:
                if state := row["data"].get("state"):
                    sink.note(key, at, "!" + summarise(state.get("input")))
            return
        if key not in self._sent:
            model = record["session_id"], data.get("modelID") or (data.get("model") or {}).get("id")
            if model != self._model:
                self._model = model
                sink.describe(model=string(model[1]))
            sink.begin_turn(at)
        summary = data.get("summary") is True
        causes: list[Cause | None] = []
        fault = None
        for row in rows:
            try:
                part = row["data"]
                if part["type"] == "tool":
                    causes.append(self._tool(sink, row["id"], at, part, ended))
                elif part["type"] not in _SILENT_PARTS:
                    self._part(sink, row["id"], at, part, summary)
            except SHAPE_ERRORS as error:
                fault = error
        if (size := _spend(sink, key, data.get("tokens"))) and not summary:
            sink.context(size)
        if ended:
            if data.get("error") or self._erred:
                self._erred.put(record["session_id"], bool(data.get("error")))
            _finish(sink, key, ended, data, causes)
        elif not self.detail:
            self._sent.put(key, None)
        if fault:
            raise fault

    def _part(self, sink: Sink, key: str, at: float, part: Json, summary: bool) -> None:
        kind = part["type"]
        times = part.get("time") or {}
        at = milli_seconds(times.get("start") or times.get("created")) or at
        if kind == "text":
            text = part["text"]
            if summary:
                compacted(sink, self.detail, key, at, text)
            elif text and not text.isspace():
                sink.reply(key, at, text)
        elif kind == "reasoning":
            if self.detail and (text := string(part.get("text"))):
                self.detail.reasoning(at, text)
        elif kind == "retry":
            sink.note(key, at, f"Retrying the request. {error_message(part.get('error'))}")
        elif kind != "file":
            self.log.unknown(f"part/{kind}")
        elif self.detail:
            _show_images(self.detail, [part])

    def _tool(self, sink: Sink, key: str, at: float, part: Json, message_ended: float) -> Cause | None:
        state, tool = part["state"], part.get("tool") or part["name"]
        status, before = state["status"], self._sent.get(key)
        if status not in FINAL and status != "running" and not message_ended:
            return None  # the model is still writing its arguments
        action = _ACTIONS.get(tool, OTHER)
        times = state.get("time") or part.get("time") or {}
        metadata = state.get("metadata") or state.get("structured") or {}
        at = milli_seconds(times.get("start") or times.get("created")) or at
        if before is None:
            arguments = arguments_of(state.get("input"))
            paths = _named_paths(arguments) if action is EDIT else ()
            sink.call(key, at, tool, action, ", ".join(paths) or summarise(arguments), arguments, paths)
            if self.detail and paths:
                _show_edit(self.detail, key, paths[0], arguments, metadata)
        if not self.detail and (before or not message_ended or status not in FINAL):
            self._sent.put(key, status)
        if status not in FINAL:
            if "output" in metadata or "sessionId" in metadata:  # both are set only once it has been allowed
                sink.running(key)
            return None
        output, cause = _outcome(tool, action, state, metadata)
        if before not in FINAL:
            files = metadata.get("files") or () if action is EDIT else ()
            paths = [path for file in files for name in _PATH_FIELDS if (path := file.get(name))] if files else ()
            sink.result(key, milli_seconds(times.get("end") or times.get("completed")) or at, output, cause, paths)
            if self.detail:
                _show_images(self.detail, state.get("attachments") or [])
        return cause


def _outcome(tool: str, action: Action, state: Json, metadata: Json) -> tuple[str, Cause | None]:
    if state["status"] == "error":
        error = state.get("error")
        text = error if type(error) is str else error_message(error)
        if metadata.get("interrupted") or text.startswith(("Tool execution aborted", "Tool execution interrupted")):
            return text, Cause.INTERRUPTED
        return text, Cause.DENIED if text.removeprefix("Error: ").startswith(_REFUSALS) else Cause.ERROR
    output = text_of(state.get("output") or state.get("content"))
    if action is SHELL:
        if code := metadata.get("exit"):
            return exited(code, output.removeprefix("(no output)")), Cause.ERROR
        if "exit" in metadata and code is None and output.endswith("_metadata>"):
            return output, Cause.INTERRUPTED if "User aborted the command" in output[-64:] else Cause.ERROR
    return output, Cause.ERROR if tool == "invalid" else None


def _finish(sink: Sink, key: str, at: float, data: Json, causes: list[Cause | None]) -> None:
    """A message is one call of the model, so most do not end the turn."""
    finish = data.get("finish")
    if error := data.get("error"):
        if (error.get("name") or error.get("type")) in ("MessageAbortedError", "aborted"):
            sink.end_turn(at, interrupted=True)
        else:
            sink.fail_turn(key, at, error_message(error))
    elif Cause.DENIED in causes:
        sink.end_turn(at, interrupted=True, certain=False)  # a refusal stops the turn, unless it came with advice
    elif finish not in ("tool-calls", "unknown"):
        # Some providers say "stop" and still call tools, and work may go on after a compaction.
        sink.end_turn(at, certain=bool(finish) and not causes and data.get("summary") is not True)


def _spend(sink: Sink, key: str, tokens: Json | None) -> int:
    """Report a request's tokens, and return their sum."""
    if not tokens:
        return 0
    cache = tokens.get("cache") or {}
    input, output = tokens.get("input") or 0, tokens.get("output") or 0
    read, written = cache.get("read") or 0, cache.get("write") or 0
    if tokens.get("total") != input + output + read + written:  # older releases count reasoning inside output
        output += tokens.get("reasoning") or 0
    total: int = input + output + read + written
    if total:
        sink.usage(key, input, output, read, written)
    return total


def _named_paths(arguments: Json) -> list[str]:
    path = string(arguments.get("filePath") or arguments.get("path"))
    return [path] if path else patch_paths(string(arguments.get("patchText")))


def _show_edit(detail: Detail, key: str, path: str, arguments: Json, metadata: Json) -> None:
    if "oldString" not in arguments and (patch := string(metadata.get("diff") or arguments.get("patchText"))):
        detail.patch(key, patch)
    else:
        after = string(arguments.get("newString") or arguments.get("content"))
        detail.replace(key, path, string(arguments.get("oldString")), after)


def _show_images(detail: Detail, files: list[Json]) -> None:
    for file in files:
        if string(file.get("mime")).startswith("image/"):
            url = string(file.get("url") or file.get("uri"))
            if url.startswith("data:"):
                detail.image(data=url.partition(",")[2])
            else:
                detail.image(data=string(file.get("data")), path=url.removeprefix("file://"))
