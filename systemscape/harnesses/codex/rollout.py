"""A Codex rollout, bare, legacy or paginated: what the model saw (`response_item`) and the screen (`event_msg`)."""

import os
from collections.abc import Sequence
from typing import Any

from systemscape.harnesses.codex import outcomes
from systemscape.harnesses.codex.calls import Calls
from systemscape.harnesses.codex.inheritance import Inheritance
from systemscape.harnesses.codex.messages import Messages
from systemscape.harnesses.fields import error_message
from systemscape.harnesses.parser import Parser, compacted, iso_seconds, text_of
from systemscape.model import Json, Log, Sink, Wait

_BOOKKEEPING = frozenset(
    (
        *("token_usage_record", "world_state", "inter_agent_communication", "inter_agent_communication_metadata"),
        *("security_risk_score", "realtime_item", "state"),
    )
)
_QUIET_ITEMS = frozenset(
    ("ghost_snapshot", "compaction", "compaction_summary", "context_compaction", "additional_tools")
)
_QUIET_EVENTS = frozenset(
    (
        *("context_compacted", "agent_reasoning_raw_content", "item_started", "sub_agent_activity"),
        *("collab_agent_spawn_end", "collab_agent_interaction_end", "collab_waiting_end", "collab_close_end"),
        *("collab_resume_end", "dynamic_tool_call_request", "guardian_assessment", "image_generation_end"),
        *("thread_goal_updated", "undo_completed", "view_image_tool_call", "web_search_end", "exited_review_mode"),
        *("ContextCompaction", "SubAgentActivity", "HookPrompt", "ImageGeneration", "Sleep", "ExitedReviewMode"),
    )
)
# The events and items that report on an action, and the tool that a script would have called for it.
_ACTIONS = {
    **dict.fromkeys(("CommandExecution", "exec_command_end"), "exec_command"),
    **dict.fromkeys(("FileChange", "patch_apply_end"), "apply_patch"),
    **dict.fromkeys(("McpToolCall", "mcp_tool_call_end"), "mcp"),
    **dict.fromkeys(("DynamicToolCall", "dynamic_tool_call_response", "CollabAgentToolCall", "Extension"), "tool"),
    "WebSearch": "web_search",
    "ImageView": "view_image",
}
_HOSTED_CALLS = ("web_search_call", "image_generation_call")  # run by the server: no output record follows
_CALLS = frozenset(("function_call", "custom_tool_call", "local_shell_call", "tool_search_call", *_HOSTED_CALLS))
_OUTPUTS = frozenset(
    ("function_call_output", "custom_tool_call_output", "local_shell_call_output", "tool_search_output")
)
_PROMPTS = ("UserMessage", "user_message")
_ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context")
_UUID_CHARS = 36


def _is_bare_header(record: Json) -> bool:
    return "type" not in record and "id" in record and "timestamp" in record and "instructions" in record


class CodexRollout(Parser):
    format = "codex"
    branching = True

    def __init__(self, path: str, log: Log) -> None:
        super().__init__(path, log)
        self._name = os.path.basename(path).removesuffix(".zst").removesuffix(".jsonl")
        self._thread: _Thread | None = None
        self._inheritance: Inheritance | None = None

    @classmethod
    def recognises(cls, records: Sequence[Json]) -> bool:
        return _is_bare_header(records[0]) or any(
            record.get("type") in _ENVELOPES and type(record.get("payload")) is dict for record in records
        )

    def feed(self, record: Json, offset: int) -> None:
        bare = "payload" not in record
        payload = record if bare else record["payload"]
        kind = record.get("type") or record.get("record_type") or ("session_meta" if "id" in record else record["type"])
        if self.detail:
            self._identify(kind, payload, bare)
        thread = self._thread
        if thread is None:
            thread = self._thread = self._open(record, payload if kind == "session_meta" else {})
        elif self._inheritance:
            if not self._inheritance.covers(record, payload):
                if self._inheritance.over:
                    self._inheritance = None
            elif not self.detail or payload.get("type") == "token_count":  # a reader wants what led up to the fork
                return

        if kind == "event_msg":
            thread.event(payload, record.get("timestamp"), offset)
        elif kind == "response_item":
            thread.response(payload, record, offset)
        elif kind == "turn_context":
            thread.settings(payload)
        elif kind == "compacted":
            at = iso_seconds(record.get("timestamp"))
            compacted(thread.sink, self.detail, thread.key(offset), at, text_of(payload.get("message")))
        elif kind in _BOOKKEEPING or kind == "session_meta":
            return
        elif bare and kind not in _ENVELOPES:
            thread.response(record, record, offset)
        else:
            self.log.unknown(kind)

    def trace(self, record: Json, offset: int) -> None:
        event = record.get("payload", record)
        if self._thread is None or event.get("item", event).get("type") in (*_PROMPTS, "thread_rolled_back"):
            self.feed(record, offset)

    def _identify(self, kind: str, payload: Json, bare: bool) -> None:
        assert self.detail
        item = payload.get("item")
        parts = (payload, item) if type(item) is dict else (payload,)
        types = [kind] if bare else [kind, *[str(part["type"]) for part in parts if "type" in part]]
        ids = [id for part in parts for name in ("id", "call_id", "turn_id") if type(id := part.get(name)) is str]
        self.detail.identify("/".join(types), *ids)

    def _open(self, record: Json, meta: Json) -> "_Thread":
        """Only the first header is this file's: a later one was copied from its parent."""
        at = iso_seconds(record.get("timestamp"))
        id = str(meta.get("id") or self._name.partition("_")[0][-_UUID_CHARS:])
        source = meta.get("source")
        helper = (source.get("subagent") or source.get("internal")) if type(source) is dict else None
        spawn = (helper.get("thread_spawn") if type(helper) is dict else None) or {}
        parent = meta.get("parent_thread_id") or spawn.get("parent_thread_id") or ""
        task = (meta.get("agent_path") or spawn.get("agent_path") or "").rpartition("/")[2].replace("_", " ")
        role = helper.get("other") if type(helper) is dict else helper
        sink = self.log.session(id)
        sink.describe(
            project=meta.get("cwd") or "",
            parent=parent,
            title=task or meta.get("agent_nickname") or spawn.get("agent_nickname") or role or "",
            branch=(meta.get("git") or {}).get("branch") or "",
            started=at,
        )
        if "id" in meta:
            self._inheritance = Inheritance(meta, at)
        messages = Messages(sink, self.detail, child=bool(parent or helper), titled=bool(task or role))
        thread = _Thread(self.log, sink, messages, id, self._name[-_UUID_CHARS:] if id in self._name else id)
        thread.marks_turns = "ordinal" in record
        thread.continues = bool(meta.get("forked_from_id") or meta.get("history_base"))
        thread.one_shot = meta.get("source") == "exec"
        thread.interactive = not thread.one_shot and not messages.child
        return thread


class _Thread:
    """The state of one rollout after its header."""

    def __init__(self, log: Log, sink: Sink, messages: Messages, id: str, rollout: str) -> None:
        self._log = log
        self._detail = log.detail
        self.sink = sink
        self._messages = messages
        self._calls = Calls(sink, log.detail)
        self._id = id
        self._rollout = rollout
        self.marks_turns = False  # old versions record neither the start of a turn nor its end
        self.continues = False  # its token totals go on from another file's, and the model has not spoken yet
        self.interactive = True
        self.one_shot = False  # `codex exec` quits when its turn is over
        self._settings: tuple[Any, ...] = ()
        self._limits: tuple[int, float | None] = (0, None)
        self._total: Any = None
        self._plan = ""
        self._failure = ""  # the key of this turn's error

    def key(self, offset: int) -> str:
        return f"{self._rollout}@{offset}"

    def settings(self, payload: Json) -> None:
        policy = payload.get("approval_policy")
        if payload.get("approvals_reviewer") in ("guardian_subagent", "auto_review"):
            policy = "never"  # a model answers in the user's place
        settings = (payload.get("model"), payload.get("cwd"), policy)
        if settings != self._settings:
            self._settings = settings
            self._calls.policy = policy if type(policy) is str else ""
            self.sink.describe(model=settings[0] or "", project=settings[1] or "", unattended=policy == "never")

    def response(self, item: Json, record: Json, offset: int) -> None:
        kind, at = item["type"], iso_seconds(record.get("timestamp"))
        if kind in _OUTPUTS:
            self._calls.finish(item["call_id"], at, item.get("output"))
        elif kind in _CALLS:
            self.continues = False
            key = item.get("call_id") or item.get("id") or self.key(offset)
            given = item.get("arguments") or item.get("input") or item.get("action") or item.get("revised_prompt")
            self._calls.begin(key, at, item.get("name") or kind.removesuffix("_call"), given)
            if kind in _HOSTED_CALLS:
                self._calls.finish(key, at, "")
                if self._detail and type(image := item.get("result")) is str:
                    self._detail.image(data=image)
        elif kind == "message":
            key = item.get("id") or self.key(offset)
            if item["role"] != "assistant":
                self._messages.context(key, at, item, bare=item is record)
                return
            self.continues = False
            if "metadata" not in record or not record["metadata"].get("compaction_output"):
                self._messages.reply(key, at, text_of(item["content"]), shown=False)
                if not self.marks_turns and item.get("phase") != "commentary":
                    self.sink.end_turn(at, certain=False)
        elif kind == "reasoning":
            self.continues = False
            self.sink.begin_turn(at)
            if self._detail:
                parts = [*(item.get("summary") or ()), *(item.get("content") or ())]
                self._messages.reasoning(at, [part.get("text") for part in parts], shown=False)
        elif kind == "agent_message":
            self._messages.mail(item.get("id") or self.key(offset), at, item)
        elif kind not in _QUIET_ITEMS:
            self._log.unknown(kind if item is record else f"response_item/{kind}")

    def event(self, event: Json, stamp: Any, offset: int) -> None:
        kind = event["type"]
        if kind == "token_count":
            self._tokens(event)
            return
        if kind == "item_completed":
            event = event["item"]
            kind = event["type"]
        if kind in _QUIET_EVENTS:
            return
        key = event.get("id") or event.get("call_id") or self.key(offset)
        if kind in _ACTIONS:
            known = event.get("source") != "user_shell" and self._calls.item(key, stamp, _ACTIONS[kind], event)
            if self._detail and not known and (output := outcomes.item_output(event)):
                self._detail.injected(iso_seconds(stamp), output)
            return
        at = iso_seconds(stamp)
        if kind in ("AgentMessage", "agent_message"):
            self.continues = False
            text = text_of(event.get("content") or event.get("message"))
            if event.get("questions"):  # it bears the id of the call that asked, which returns at once
                key = f"{key}?"
                if not self._detail:  # a reader has the question twice already, as the call and as the reply
                    self.sink.wait(key, at, Wait.QUESTION, text)
            self._messages.reply(key, at, text, shown=True)
        elif kind in _PROMPTS:
            self._messages.prompt(key, at, event)
        elif kind in ("Reasoning", "agent_reasoning"):
            if self._detail:
                self._messages.reasoning(at, event.get("summary_text") or [event.get("text")], shown=True)
        elif kind == "Plan":
            self._plan = event["text"][:4096]
            self._messages.reply(key, at, event["text"], shown=True)
        elif kind == "thread_settings_applied":
            self.settings(event["thread_settings"])
        elif kind == "thread_name_updated":
            self.sink.describe(title=event.get("thread_name") or "")
        elif kind == "thread_rolled_back":
            self._messages.undo(key, at, event.get("num_turns", 1))
        elif kind in ("EnteredReviewMode", "entered_review_mode"):
            self.sink.note(key, at, f"/review {event.get('user_facing_hint') or ''}")
        else:
            self._turn(kind, event, key, at)

    def _turn(self, kind: str, event: Json, key: str, at: float) -> None:
        if kind in ("task_started", "turn_started"):
            if self._plan:
                self.sink.resume("plan")
            self._plan = self._failure = ""
            self._messages.new_turn()
            self._calls.end_turn()  # left open by a process that was killed
            self.sink.end_turn(at)
            self._limit(event.get("model_context_window"), None)
            self.sink.begin_turn(at)
        elif kind in ("task_complete", "turn_complete", "error"):
            self._calls.end_turn()
            if error := (event if kind == "error" else event.get("error")):
                self._failure = self._failure or key
                self.sink.fail_turn(self._failure, at, error_message(error))
            elif not self._failure:
                self.sink.end_turn(at)
                if self._plan and self.interactive and not self._detail:  # it now offers to implement the plan
                    self.sink.wait("plan", at, Wait.PLAN, self._plan)
            if self.one_shot:
                self.sink.exit(at)
        elif kind == "turn_aborted":
            self._calls.end_turn()
            reason = event.get("reason") or "interrupted"
            self.sink.note(key, at, "Interrupted by the user" if reason == "interrupted" else f"Stopped: {reason}")
            self.sink.end_turn(at, interrupted=True)
            return
        else:
            self._log.unknown(f"event_msg/{kind}")
            return
        self.marks_turns = self.marks_turns or kind != "error"

    def _tokens(self, event: Json) -> None:
        """The total is cumulative and the event repeats, so the last request counts only when the total has moved."""
        info, window, used = event.get("info"), None, None
        if info:
            window, last = info.get("model_context_window"), info["last_token_usage"]
            total = info["total_token_usage"].get("total_tokens")
            if total != self._total and not self.continues:
                outcomes.spend(self.sink, f"{self._rollout}#{total}", last)
            self._total = total
            if context := last.get("total_tokens"):
                self.sink.context(context)
        if limits := event.get("rate_limits"):
            for name in ("primary", "secondary"):
                if (limit := limits.get(name)) and (used is None or limit["used_percent"] > used):
                    used = limit["used_percent"]
        if (window, used) != self._limits:
            self._limit(window, used)

    def _limit(self, window: int | None, used: float | None) -> None:
        limits = (window or self._limits[0], self._limits[1] if used is None else used)
        if limits != self._limits:
            self._limits = limits
            self.sink.describe(context_window=int(limits[0]), rate_limit=limits[1])
