"""Reads a Gemini CLI chat: a journal in which a message is written again each time that it changes."""

import os
from collections.abc import Sequence
from typing import Any

from systemscape.harnesses.fields import between, error_message, exited, string
from systemscape.harnesses.parser import SHAPE_ERRORS, Parser, compacted, iso_seconds
from systemscape.harnesses.recent import Recent
from systemscape.harnesses.tools import ASK, EDIT, OTHER, PLAN, READ, SHELL, SPAWN, arguments_of, summarise
from systemscape.model import Action, Cause, Detail, Json, Log, Sink, Wait

_ACTIONS = {
    **dict.fromkeys(("read_file", "read_many_files", "list_directory", "glob", "grep_search"), READ),
    **dict.fromkeys(("search_file_content", "web_fetch", "google_web_search"), READ),
    **dict.fromkeys(("replace", "write_file"), EDIT),
    **dict.fromkeys(("invoke_agent", "delegate_to_agent", "codebase_investigator", "generalist"), SPAWN),
    "run_shell_command": SHELL,
    "ask_user": ASK,
    "exit_plan_mode": PLAN,
}
_FINAL = ("success", "error", "cancelled")
_INJECTED = ("<session_context>", "<hook_context>", "System: Please continue.")
_SUMMARIES = ("<state_snapshot>", "<scratchpad>")
_SUMMARY_ANSWER = "Got it. Thanks for the additional context!"
_OWN_COMMAND = "I ran the following shell command:"
_REMEMBERED = 8192  # messages that a rewind can go back to
_COPYING_SECONDS = 1  # the messages that a compression keeps are written again within this time
_CANCEL_SECONDS = 0.05  # a prompt that is cancelled at once is logged just after its cancellation


class GeminiParser(Parser):
    format = "gemini-cli"
    branching = True

    def __init__(self, path: str, log: Log) -> None:
        super().__init__(path, log)
        self._sink: Sink | None = None
        self._id = self._model = self._project = ""
        folder = os.path.dirname(path)
        above, name = os.path.split(folder)
        self._parent = name if os.path.basename(above) == "chats" else ""
        self._chats = above if self._parent else folder
        self._child = bool(self._parent)
        self._titled = False
        self._at = self._cancelled = self._copying_until = 0.0
        self._stamp: tuple[Any, float] = None, 0  # the last one read
        self._working = False
        self._request = ""  # the id of the message that the model has yet to answer
        self._last_prompt = "", False  # its key, and whether a turn was open before it
        self._spent: tuple[str, Json] = "", {}  # the last tokens reported, and their key
        self._rollback = ""  # the key of a failure that was inferred, until a record explains it
        self._texts: Recent[str, int] = Recent()  # by message id: the hash of the text that was reported
        self._statuses: Recent[str, str] = Recent()  # by call key
        self._above: Recent[str, str | None] = Recent(_REMEMBERED)  # by message id: the message before it
        self._leaf: str | None = None

    @classmethod
    def recognises(cls, records: Sequence[Json]) -> bool:
        return "sessionId" in records[0] and ("projectHash" in records[0] or "startTime" in records[0])

    def companions(self) -> Sequence[str]:
        project, name = os.path.split(self._chats)
        return (os.path.join(project, ".project_root"),) if name == "chats" else ()

    def feed_companion(self, path: str, content: bytes) -> None:
        self._project = content.decode("utf-8-sig", "replace").strip()
        if self._sink:
            self._sink.describe(project=self._project)

    def feed(self, record: Json, offset: int) -> None:
        sink = self._sink or self._begin(record)
        if self.detail:
            self._identify(self.detail, record)
        if "$set" in record:
            changes = record["$set"]
            if len(changes) > 1 or "lastUpdated" not in changes:
                self._update(sink, changes)
        elif "id" in record:
            self._message(sink, record)
        elif "$patch" in record:
            if record["$patch"].get("removeIds"):
                self._copying_until = 0
        elif "$rewindTo" in record:
            self._rewind(sink, record["$rewindTo"], offset)
        elif "sessionId" in record:
            self._document(sink, record)
        else:
            self.log.unknown(next(iter(record), "{}"))

    def _begin(self, header: Json) -> Sink:
        self._id = string(header.get("sessionId")) or os.path.basename(self.path).partition(".")[0]
        self._child = self._child or header.get("kind") == "subagent"
        self._at = iso_seconds(header.get("startTime"))
        self._project = self._project or string(next(iter(header.get("directories") or ()), ""))
        sink = self._sink = self.log.session(self._id)
        sink.describe(project=self._project, parent=self._parent, started=self._at)
        return sink

    def _identify(self, detail: Detail, record: Json) -> None:
        if "id" not in record:
            detail.identify("header" if "sessionId" in record else next(iter(record), ""))
            return
        id = record["id"]
        detail.identify(string(record.get("type")), id)
        if id not in self._above:
            self._above.put(id, self._leaf)
            detail.link(id, self._leaf)
            self._leaf = id

    def _document(self, sink: Sink, record: Json) -> None:
        """The header, which in the older format holds every message."""
        self._title(sink, record)
        fault = None
        for message in record.get("messages") or ():
            try:
                self._message(sink, message)
            except SHAPE_ERRORS as error:
                fault = error
        if fault:
            raise fault

    def _title(self, sink: Sink, header: Json) -> None:
        if not self._child and (summary := string(header.get("summary"))):  # a subagent's is its answer
            sink.describe(title=summary)

    def _update(self, sink: Sink, changes: Json) -> None:
        """A snapshot of the messages holds no new work, but it can be the only record of a compression."""
        self._title(sink, changes)
        for message in (changes.get("messages") or ())[:2]:
            text = _text(message.get("content"))
            if message.get("type") == "user" and text.startswith(_INJECTED + _SUMMARIES):
                self._message(sink, message)
        self._copying_until = 0 if "messages" in changes else self._copying_until

    def _rewind(self, sink: Sink, target: str, offset: int) -> None:
        key = f"{self._id}:rewind:{target}"
        if self._working and target == self._request:
            # The CLI takes a request back when it fails, and may write nothing else.
            self._rollback, self._working = key, False
            sink.fail_turn(key, self._at, "The request got no answer and was taken back")
        else:
            sink.note(key, self._at, "Rewound the conversation")
            self._leaf = self._above.get(target, self._leaf)

    def _message(self, sink: Sink, message: Json) -> None:
        id, kind = message["id"], message["type"]
        known = self._texts.get(id)
        if known is not None and kind != "gemini":
            return
        if (stamp := message.get("timestamp")) != self._stamp[0]:  # a message that is written again keeps its time
            self._stamp = stamp, iso_seconds(stamp)
        at = self._stamp[1] or self._at
        if at > self._at:
            self._at = at
        if at < self._copying_until and "model" not in message:
            return
        key = f"{self._id}:{id}"
        content = message.get("content")
        text = content if type(content) is str else _text(content)
        if kind == "gemini":
            self._answer(sink, key, at, message, text, known)
        elif kind == "user":
            self._request, self._rollback = id, ""
            if text or not _has(content, "functionResponse"):
                self._user(sink, key, at, message, text)
        elif kind in ("info", "warning", "error"):
            self._notice(sink, key, at, kind, text)
        else:
            self.log.unknown(str(kind))
        if known != hash(text):
            self._texts.put(id, hash(text))

    def _user(self, sink: Sink, key: str, at: float, message: Json, text: str) -> None:
        content = message.get("content")
        if "displayContent" in message:
            text = _text(message["displayContent"]) or text
        if text.startswith(_SUMMARIES):
            self._compressed(sink, key, at, text)
        elif text.startswith(_OWN_COMMAND):
            sink.note(key, at, "!" + between(text, "```sh\n", "\n```"))
            if self.detail:
                self.detail.injected(at, text)
        elif text.startswith(_INJECTED) or text == "Please continue." or _has(content, "functionResponse"):
            if not self._project and (folders := between(text, "**Workspace Directories:**\n", "\n")):
                self._project = folders.strip().removeprefix("- ")
                sink.describe(project=self._project)
            if self.detail:
                self.detail.injected(at, text)
        elif text.startswith("?") or (text.startswith("/") and "/" not in text.split(None, 1)[0][1:]):
            sink.note(key, at, text)
        elif self._child:
            if not self._titled:
                self._titled = True
                sink.describe(title=text)
            sink.note(key, at, text)
            self._work(sink, at)
        elif text.strip() or _has(content, "inlineData"):
            self._last_prompt, self._working = (key, self._working), True
            sink.prompt(key, at, text or "[image]")
            if 0 <= at - self._cancelled < _CANCEL_SECONDS:
                self._rest(sink, at, interrupted=True, certain=False)
        if self.detail:
            _show_images(self.detail, _parts(content))

    def _compressed(self, sink: Sink, key: str, at: float, summary: str) -> None:
        self._copying_until = at + _COPYING_SECONDS
        compacted(sink, self.detail, key, at, summary)

    def _answer(self, sink: Sink, key: str, at: float, message: Json, text: str, known: int | None) -> None:
        model = message.get("model")
        if text == _SUMMARY_ANSWER and not model:
            # Only this stock answer shows that an untagged message before it was a summary, and no prompt.
            prompt, was_working = self._last_prompt
            if prompt == f"{self._id}:{self._request}":
                sink.retract(prompt)
                self._compressed(sink, key, at, "")
                if not was_working:
                    self._rest(sink, at)
            return
        if model != self._model and type(model) is str:
            self._model = model
            sink.describe(model=model)
        if (tokens := message.get("tokens")) and self._spent != (key, tokens):
            self._spent = key, tokens
            prompt_size, cached = tokens.get("input") or 0, tokens.get("cached") or 0
            fresh = prompt_size - cached if prompt_size > cached else 0
            output = (tokens.get("output") or 0) + (tokens.get("thoughts") or 0)
            sink.usage(key, fresh + (tokens.get("tool") or 0), output, cached)
            sink.context(prompt_size)
        if self.detail and known is None:
            _show_thoughts(self.detail, at, message)
        if text and known != hash(text) and not text.isspace():
            sink.reply(key, at, text)
        if known is None:
            self._request = ""
        if tool_calls := message.get("toolCalls"):
            ended, cancelled = False, True
            for position, call in enumerate(tool_calls):
                ended |= self._call(sink, key, at, position, call)
                cancelled = cancelled and call.get("status") == "cancelled"
            if ended and cancelled:
                self._rest(sink, self._at, interrupted=True)
        elif known is None:
            self._work(sink, at)
            if text.strip():
                self._rest(sink, at, certain=False)  # the same line is written when calls are about to follow

    def _call(self, sink: Sink, message_key: str, at: float, position: int, call: Json) -> bool:
        """Report what is new about a call, and say whether it has just ended."""
        key = f"{message_key}:{call.get('id') or position}"
        status, before = call.get("status") or "success", self._statuses.get(key)
        if status == before or before in _FINAL:
            return False
        self._statuses.put(key, status)
        at = iso_seconds(call.get("timestamp")) or at
        if at > self._at:
            self._at = at
        tool = call["name"]
        action = _ACTIONS.get(tool, OTHER)
        if before is None:
            arguments = arguments_of(call.get("args"))
            path = string(arguments.get("file_path")) if action is EDIT else ""
            self._working = True
            sink.call(key, at, tool, action, summarise(arguments), arguments, (path,) if path else ())
            if self.detail and path:
                after = string(arguments.get("new_string") or arguments.get("content"))
                self.detail.replace(key, path, string(arguments.get("old_string")), after)
        if status not in _FINAL:
            if status == "awaiting_approval" and action not in (ASK, PLAN):
                sink.wait(key, at, Wait.APPROVAL)
            elif status == "executing":
                sink.resume(key)
                sink.running(key)
            return False
        output, cause = _outcome(call, status, action)
        sink.result(key, at, output, cause)
        if self.detail:
            _show_images(self.detail, _parts(call.get("result")))
        if child := string(call.get("agentId")):
            self.log.annotate(child, parent=self._id)
        if tool == "complete_task" and not cause:
            self._rest(sink, at)
        return True

    def _notice(self, sink: Sink, key: str, at: float, kind: str, text: str) -> None:
        if text == "Request cancelled.":
            if self._rollback:
                sink.retract(self._rollback)
                self._work(sink, at)
            self._cancelled, self._rollback = at, ""
            self._rest(sink, at, interrupted=True)
        elif kind == "error" and (self._working or self._rollback or text.startswith("[API Error")):
            text = text[1:].removesuffix("]") if text.startswith("[") else text
            sink.fail_turn(self._rollback or key, at, error_message(text))
            self._working, self._rollback = False, ""
        elif kind != "info":
            sink.note(key, at, text)
        elif text and self.detail:
            self.detail.injected(at, text)

    def _work(self, sink: Sink, at: float) -> None:
        self._working = True
        sink.begin_turn(at)

    def _rest(self, sink: Sink, at: float, *, interrupted: bool = False, certain: bool = True) -> None:
        self._working = False
        sink.end_turn(at, interrupted=interrupted, certain=certain)


def _parts(content: Any) -> list[Json]:
    if type(content) is list and len(content) == 1 and type(content[0]) is dict:
        return content
    items = content if type(content) is list else [content] if content else []
    return [item if type(item) is dict else {"text": item} for item in items]


def _has(content: Any, kind: str) -> bool:
    for part in _parts(content):  # noqa: SIM110  (a generator takes three times as long)
        if kind in part:
            return True
    return False


def _text(content: Any) -> str:
    return "\n".join([part["text"] for part in _parts(content) if part.get("text") and not part.get("thought")])


def _outcome(call: Json, status: str, action: Action) -> tuple[str, Cause | None]:
    output = ""
    for part in _parts(call.get("result")):
        response = (part.get("functionResponse") or {}).get("response") or {}
        output = output or string(response.get("output") or part.get("text")) or error_message(response.get("error"))
    output = output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    if status == "cancelled":
        return output, Cause.DENIED if "denied" in output or "did not allow" in output else Cause.INTERRUPTED
    if status == "error":
        return output or string(call.get("resultDisplay")), Cause.ERROR
    if action is not SHELL:
        return output, None
    # A non-zero exit counts as a success. Only the labelled lines after the command's own output tell of it.
    output = output.removeprefix("Output: ")
    body = output
    while (split := body.rpartition("\n"))[2].startswith(("Process Group PGID: ", "Background PIDs: ", "Signal: (")):
        body = split[0]
    label, _, code = split[2].partition(": ")
    if label == "Exit Code" and code not in ("0", "(none)"):
        return exited(code, split[0].removeprefix("(empty)")), Cause.ERROR
    return body, Cause.ERROR if label == "Signal" and code.isalnum() else None


def _show_thoughts(detail: Detail, at: float, message: Json) -> None:
    thoughts = [f"**{one.get('subject')}**\n{one.get('description')}" for one in message.get("thoughts") or ()]
    thoughts += [part["text"] for part in _parts(message.get("content")) if part.get("thought") and part.get("text")]
    if thoughts:
        detail.reasoning(at, "\n\n".join(thoughts))


def _show_images(detail: Detail, parts: list[Json]) -> None:
    for part in parts:
        inline = part.get("inlineData") or {}
        if string(inline.get("mimeType")).startswith("image/"):
            detail.image(data=string(inline.get("data")))
