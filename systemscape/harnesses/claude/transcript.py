"""Claude Code's transcript: a chain of user, assistant and system records, with side records between them."""

from collections.abc import Sequence
from typing import Any

from systemscape.harnesses.claude import blocks
from systemscape.harnesses.claude.actors import Actor, Actors, Title
from systemscape.harnesses.claude.blocks import ACTIONS, Voice
from systemscape.harnesses.parser import Parser, compacted, iso_seconds, text_of
from systemscape.harnesses.recent import Recent
from systemscape.harnesses.tools import EDIT, OTHER, SHELL, SPAWN
from systemscape.model import Json, Log
from systemscape.model.records import decode

_CHAIN = frozenset(("user", "assistant", "system", "attachment", "progress"))
_TITLES = {
    "ai-title": (Title.GENERATED, "aiTitle"),
    "custom-title": (Title.CUSTOM, "customTitle"),
    "agent-name": (Title.AGENT_NAME, "agentName"),
}
_BOOKKEEPING = frozenset(
    (
        *("api-request", "api-request-blob", "api-request-route", "api-request-shape", "atis-latch", "tools-used"),
        *("file-history-snapshot", "file-history-delta", "attribution-snapshot", "content-replacement", "progress"),
        *("last-prompt", "mode", "tag", "worktree-state", "declined-call", "bridge-session", "frame-link"),
        *("agent-color", "agent-setting", "fork-context-ref", "speculation-accept"),
    )
)
_SIDE_TYPES = _BOOKKEEPING | {*_TITLES, "queue-operation", "permission-mode", "call-started"}
_NEVER_ASKS = ("bypassPermissions", "dontAsk")
_UNMARKED_ENDS = ("1.", "2.0.")  # the versions in which a turn's last reply may have no stop reason


class ClaudeTranscript(Parser):
    format = "claudecode"
    branching = True

    def __init__(self, path: str, log: Log) -> None:
        super().__init__(path, log)
        self._actors = Actors(path, log)
        self._heard: Recent[str, bool] = Recent()  # pull requests, and calls whose `call-started` came first
        self._at = 0.0  # of the latest message

    @classmethod
    def recognises(cls, records: Sequence[Json]) -> bool:
        return any(
            (record.get("type") in _CHAIN and "uuid" in record and ("parentUuid" in record or "sessionId" in record))
            or (record.get("type") in _SIDE_TYPES and ("sessionId" in record or "snapshot" in record))
            or (record.get("type") == "summary" and "leafUuid" in record)
            for record in records
        )

    def companions(self) -> Sequence[str]:
        return (f"{self.path.removesuffix('.jsonl')}.meta.json",) if self._actors.agent else ()

    def feed_companion(self, path: str, content: bytes) -> None:
        meta, actors = decode(content), self._actors
        actors.title(Title.GENERATED, str(meta.get("description") or meta.get("name") or ""))
        actors.parent_agent = str(meta.get("parentAgentId") or "")
        actors.adopt()
        if actors.own and (meta.get("finished") or meta.get("stoppedByUser")):
            actors.own.sink.end_turn(self._at, interrupted=bool(meta.get("stoppedByUser")))

    def feed(self, record: Json, offset: int) -> None:
        kind = record["type"]
        if self.detail:
            self.detail.identify(kind, *[id for name in ("uuid", "requestId") if type(id := record.get(name)) is str])
        forks = False
        if kind == "assistant":
            self._assistant(record, *self._place(record, offset))
        elif kind == "user":
            forks = self._user(record, *self._place(record, offset))
        elif kind == "attachment":
            self._attachment(record, offset)
        elif kind == "system":
            self._system(record, offset)
        elif kind not in _BOOKKEEPING:
            self._side(kind, record, offset)
        if self.detail and "uuid" in record:
            # Parallel calls fork the tree too, so only the user's own input marks a rewind.
            self.detail.link(record["uuid"], record.get("parentUuid") or record.get("logicalParentUuid"), forks=forks)

    def trace(self, record: Json, offset: int) -> None:
        if record["type"] == "user" and "toolUseResult" not in record:
            self.feed(record, offset)  # it may be the user's own input, which takes some working out
        elif self.detail and "uuid" in record:
            self.detail.link(record["uuid"], record.get("parentUuid") or record.get("logicalParentUuid"), forks=False)

    def _place(self, record: Json, offset: int) -> tuple[Actor, str, float]:
        """A chain record's session, key and time."""
        actors = self._actors
        at = self._at = iso_seconds(record.get("timestamp"))
        actor = actors.own
        if actor is None or record.get("isSidechain"):
            actor = actors.of(record, at)
        key = record.get("uuid") or f"{self.path}@{offset}"
        actors.uuids.append(key)
        if key in actors.summaries:
            actors.title(Title.SUMMARY, actors.summaries.pop(key))
        if "forkedFrom" in record:  # the SDK gives a fork's copies new uuids
            key = record["forkedFrom"].get("messageUuid") or key
        if (branch := record.get("gitBranch")) != actor.branch and branch:
            actor.branch = branch
            actor.sink.describe(branch="" if branch == "HEAD" else branch)
        return actor, key, at

    def _assistant(self, record: Json, actor: Actor, key: str, at: float) -> None:
        message, sink = record["message"], actor.sink
        content = message["content"]
        if record.get("isApiErrorMessage"):
            sink.fail_turn(key, at, text_of(content) or str(record.get("error") or "API error"))
            return
        if type(content) is str:
            content = [{"type": "text", "text": content}]
        last = ""
        for index, block in enumerate(content):
            last = block["type"]
            if last == "tool_use":
                self._call(block, actor, at)
                continue
            sink.begin_turn(at)
            if last == "text":
                if not (text := block["text"]).isspace() and text:
                    sink.reply(f"{key}.{index}" if index else key, at, text)
            elif self.detail and block.get("thinking"):
                self.detail.reasoning(at, block["thinking"])
        if last == "text":  # a thinking record can carry the stop reason before the text is written
            stop = message.get("stop_reason")
            if stop in ("end_turn", "stop_sequence", "refusal"):
                # At a terminal, `turn_duration` follows unless a stop hook continues the turn. Elsewhere nothing does.
                sink.end_turn(at, certain=actor.child or record.get("entrypoint", "").startswith("sdk"))
            elif stop is None and (actor.child or record.get("version", "").startswith(_UNMARKED_ENDS)):
                sink.end_turn(at, certain=False)
        if (model := message.get("model")) != "<synthetic>":
            if model != actor.model and model:
                actor.model = model
                sink.describe(model=model)
            if usage := message.get("usage"):
                self._usage(actor, message.get("id") or key, usage)

    def _usage(self, actor: Actor, reply: str, usage: Json) -> None:
        """Each block of a reply is a record of its own that repeats the usage, with the output so far."""
        output = usage.get("output_tokens") or 0
        if reply == actor.reply and output <= actor.output:
            return
        fresh = usage.get("input_tokens") or 0
        read = usage.get("cache_read_input_tokens") or 0
        written = usage.get("cache_creation_input_tokens") or 0
        actor.sink.usage(reply, fresh, output, read, written)
        if context := fresh + read + written:
            actor.sink.context(context)
        actor.reply, actor.output = reply, output

    def _call(self, block: Json, actor: Actor, at: float) -> None:
        key, tool, arguments = block["id"], block["name"], block.get("input")
        action = ACTIONS.get(tool, OTHER)
        paths = blocks.edited_paths(arguments) if action is EDIT else ()
        summary = blocks.call_summary(tool, arguments)
        if action is not SHELL and not self.detail:  # in a narrow pane, a whole path would lose its file's name
            summary = summary.removeprefix(f"{self._actors.project}/") if self._actors.project else summary
        actor.sink.call(key, at, tool, action, summary, arguments, paths)
        if key in self._heard:
            actor.sink.running(key)
        if type(arguments) is dict:
            if action is SPAWN and type(task := arguments.get("prompt")) is str:
                self._actors.tasks.put(hash(task), str(arguments.get("description") or task)[:1024])
            elif self.detail and paths:
                blocks.show_edits(self.detail, key, paths[0], arguments)

    def _user(self, record: Json, actor: Actor, key: str, at: float) -> bool:
        """Returns whether the record is the user's own input."""
        content = record["message"]["content"]
        if type(content) is not str:
            answered = False
            for block in content:
                if block["type"] == "tool_result":
                    self._result(record, block, actor, at)
                    answered = True
            if answered:
                if self.detail and (text := text_of(content)):
                    self.detail.injected(at, text)
                return False
        if record.get("isCompactSummary"):
            if self.detail:
                self.detail.compaction(at, text_of(content))
            return False
        self._permit(actor, record.get("permissionMode"))
        return self._input(record, content, actor, key, at)

    def _result(self, record: Json, block: Json, actor: Actor, at: float) -> None:
        key, content = block["tool_use_id"], block.get("content")
        output = text_of(content)
        if block.get("is_error"):
            cause = blocks.failure_cause(record, output)
            actor.sink.result(key, at, blocks.failure_text(output, cause), cause)
        else:
            extra = record.get("toolUseResult")
            if (
                type(extra) is dict
                and "gitOperation" in extra
                and (commit := (extra["gitOperation"] or {}).get("commit"))
            ):
                actor.sink.commit(key, at, blocks.commit_text(commit, output))
            actor.sink.result(key, at, output)
        if self.detail:
            blocks.show_images(self.detail, content)

    def _input(self, flags: Json, content: Any, actor: Actor, key: str, at: float) -> bool:
        """Text in the user's role, which the user may not have written. Returns whether they did."""
        sink, whole = actor.sink, text_of(content)
        voice, text = blocks.voice_of(whole)
        if not whole and type(content) is list and content:
            text = f"[{content[0]['type']}]"
        if voice is not Voice.INTERRUPT and voice is not Voice.MESSAGE:
            if flags.get("isMeta") or not text:
                voice = Voice.INJECTED
            elif voice is Voice.HUMAN and (actor.child or _sent_by_program(flags)):
                voice = Voice.MESSAGE

        if voice is Voice.HUMAN:
            sink.prompt(key, at, text)
            actor.prompted = True
        elif voice is Voice.INTERRUPT:
            sink.note(key, at, "Interrupted by the user")
            sink.end_turn(at, interrupted=True)
        elif voice is not Voice.INJECTED:
            sink.note(key, at, text)
            if voice is not Voice.COMMAND:
                sink.begin_turn(at)
                if not actor.prompted and actor is self._actors.own:
                    self._actors.title(Title.TASK, text)
                    actor.prompted = True
        if self.detail:
            if whole and (voice is Voice.INJECTED or (voice in (Voice.HUMAN, Voice.MESSAGE) and text != whole.strip())):
                self.detail.injected(at, whole)
            blocks.show_images(self.detail, content)
        return voice in (Voice.HUMAN, Voice.COMMAND, Voice.SKILL)

    def _attachment(self, record: Json, offset: int) -> None:
        attachment = record["attachment"]
        if attachment["type"] == "queued_command":  # input that arrived during a turn may be nowhere else
            flags = attachment
            if attachment.get("commandMode", "prompt") != "prompt":
                flags = {**attachment, "promptSource": "system"}
            self._input(flags, attachment.get("prompt"), *self._place(record, offset))
            return
        if record.get("isSidechain") and not self._actors.agent:
            self._place(record, offset)  # a link in an inline subagent's chain
        if self.detail:
            text = text_of(attachment.get("content")) or text_of(attachment.get("text"))
            self.detail.injected(iso_seconds(record.get("timestamp")), f"{attachment['type']}\n{text}".rstrip())

    def _system(self, record: Json, offset: int) -> None:
        actor, key, at = self._place(record, offset)
        sink, subtype, text = actor.sink, record.get("subtype"), text_of(record.get("content"))
        if subtype == "turn_duration":
            sink.end_turn(at)
        elif subtype == "compact_boundary":
            compacted(sink, self.detail, key, at, "")  # the summary is the next record
            if tokens := (record.get("compactMetadata") or {}).get("postTokens"):
                sink.context(tokens)
        elif subtype == "api_error":
            status = error.get("status") if type(error := record.get("error")) is dict else None
            attempt = f"retry {record.get('retryAttempt', '?')} of {record.get('maxRetries', '?')}"
            sink.note(key, at, f"API error {status}, {attempt}" if status else f"API error, {attempt}")
        elif subtype == "local_command" and text.startswith("<command-"):
            sink.note(key, at, blocks.voice_of(text)[1])
        elif subtype in ("model_fallback", "model_refusal_fallback", "api_refusal"):
            sink.note(key, at, text or text_of(record.get("apiRefusalExplanation")) or subtype)
        elif self.detail:
            self.detail.injected(at, text or str(subtype))

    def _side(self, kind: str, record: Json, offset: int) -> None:
        actors, own = self._actors, self._actors.own
        if kind in _TITLES:
            rank, field = _TITLES[kind]
            actors.title(rank, text_of(record[field]))
        elif kind == "summary":
            if record["leafUuid"] in actors.uuids:
                actors.title(Title.SUMMARY, text_of(record["summary"]))
            else:
                actors.summaries.put(record["leafUuid"], text_of(record["summary"])[:1024])
        elif kind == "call-started":
            self._heard.put(record["toolUseId"], True)
            if own:
                own.sink.running(record["toolUseId"])
        elif kind == "queue-operation":
            if not own and not actors.started:  # ahead of a fork's copied history, this has the true time
                actors.started = iso_seconds(record.get("timestamp"))
        elif kind not in ("permission-mode", "cost-state", "continued-in", "relocated", "pr-link"):
            self.log.unknown(kind)
        elif own is None:
            return
        elif kind == "permission-mode":
            self._permit(own, record.get("permissionMode"))
        elif kind == "relocated":
            actors.project = text_of(record["relocatedCwd"])
            own.sink.describe(project=actors.project)
        elif kind == "pr-link":
            url = record["prUrl"]
            if url not in self._heard:  # it is appended again and again
                self._heard.put(url, True)
                own.sink.note(url, iso_seconds(record.get("timestamp")) or self._at, f"Pull request {url}")
        else:  # the totals are written on the way out
            own.sink.exit(self._at)

    def _permit(self, actor: Actor, mode: str | None) -> None:
        if mode and mode != actor.mode:
            actor.mode = mode
            actor.sink.describe(unattended=mode in _NEVER_ASKS)


def _sent_by_program(flags: Json) -> bool:
    origin = flags.get("origin")
    return flags.get("promptSource") == "system" or (type(origin) is dict and origin.get("kind", "human") != "human")
