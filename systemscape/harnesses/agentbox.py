"""The Agentbox event archive: a feed of small actions by many agents, written after the fact."""

from collections.abc import Sequence
from typing import Any

from systemscape.harnesses.manifest import Manifest, PathClass, Pattern, Place
from systemscape.harnesses.parser import Parser
from systemscape.harnesses.recent import Recent
from systemscape.model import Action, Cause, Json, Log, Sink

# Type 3 is named "delete", and also stands for a failed command and for an agent that ends.
_ACTION_NAMES = {0: "query", 1: "update", 2: "create", 3: "action", 4: "link", 5: "transform"}
_SUBJECTS = ("command", "filePath", "description", "task", "agentType", "agentId", "taskId", "key")
_HOOK_CALLS = {"post-command": ("Bash", Action.SHELL), "post-edit": ("Edit", Action.EDIT)}
_LAST_MILLISECOND = 253_402_214_400_000  # of the year 9999


def _name(value: Any) -> str:
    """Metadata is whatever a client sent. An id may be a number, and 0 is one."""
    return str(value) if type(value) in (str, int) else ""


def _failure(event: Json, metadata: Json) -> str:
    """Why the action failed, or nothing if it did not."""
    if type(code := metadata.get("exitCode")) is int and code:
        return f"Exit code {code}"
    mode = _name(event.get("failure_mode") or metadata.get("failure_mode") or "")
    if mode or "failure" in (event.get("outcome"), metadata.get("outcome")) or metadata.get("success") is False:
        return f"Failed ({mode})" if mode and mode != "unmapped" else "Failed"
    return ""


class AgentboxArchive(Parser):
    format = "agentbox"

    def __init__(self, path: str, log: Log) -> None:
        super().__init__(path, log)
        self._tasks: Recent[str, str] = Recent(1024)  # the latest of each session

    @classmethod
    def recognises(cls, records: Sequence[Json]) -> bool:
        return any(
            "timestamp" in record and (record.get("type") == "agent_action" or "source_agent_id" in record)
            for record in records
        )

    def feed(self, record: Json, offset: int) -> None:
        stamp = record["timestamp"]
        if type(stamp) not in (int, float) or not 0 <= stamp <= _LAST_MILLISECOND:
            raise ValueError("the timestamp is not in milliseconds")
        metadata = record["metadata"] if type(record.get("metadata")) is dict else {}
        actor = _name(record.get("source_agent_id")) or "unknown"
        group = _name(record.get("handoff_id")) or _name(metadata.get("session_id"))
        session = f"archive:{group or actor}"
        # `id` starts again with the server, and a step that is sent again keeps only its `step_id`.
        key = _name(metadata.get("step_id")) or f"{stamp}:{_name(record.get('id')) or offset}:{actor}"
        hook, other = _name(metadata.get("hook")), _name(metadata.get("agentId"))
        if self.detail:
            self.detail.identify(hook or _name(metadata.get("kind")) or _name(record.get("type")), key)

        if hook == "pre-task":
            self._tasks.put(session, _name(metadata.get("description"))[:1024])
        sink = self.log.session(session)
        sink.describe(
            agent=f"archive:{actor}",
            project=_name(metadata.get("project")) or _name(metadata.get("cwd")),
            title=self._tasks.get(session) or group or f"Agent {actor}",
            alias=f"agent:{other}" if hook == "agent-terminate" and other else "",
        )
        if hook == "agent-spawn" and other:
            self.log.annotate(f"agent:{other}", parent=session)
        self._act(sink, key, stamp / 1000, hook, record, metadata)
        if tokens := record.get("token_count"):
            # A whole reply's tokens, undivided, and repeated on each of its steps.
            sink.usage(_name(metadata.get("usage_id")) or key, tokens, 0)

    @staticmethod
    def _act(sink: Sink, key: str, at: float, hook: str, event: Json, metadata: Json) -> None:
        subject = next(filter(None, [_name(metadata.get(name)) for name in _SUBJECTS]), "")
        label = _name(metadata.get("action")) or _name(metadata.get("summary"))
        step = metadata.get("kind") == "trajectory-step"
        call = ("Bash", Action.SHELL) if step else _HOOK_CALLS.get(hook)
        failure = _failure(event, metadata)
        if call:
            label = label or subject
            path = _name(metadata.get("filePath")) if hook == "post-edit" else ""
            sink.call(key, at, *call, label, metadata, (path,) if path else ())
        else:
            number = event.get("action_type")
            named = _name(metadata.get("kind")) or hook or _ACTION_NAMES.get(number if type(number) is int else 3)
            label = label or f"{named or 'action'} {subject}".rstrip()
            if not failure:
                sink.note(key, at, label)
        if call or failure:
            sink.result(key, at, f"{failure}: {label}" if failure else "", Cause.ERROR if failure else None)
        sink.end_turn(at, certain=step)  # steps are sent in a burst once the turn is over


MANIFESTS = (
    Manifest(
        name="archive",
        title="Agentbox archive",
        homes=(),
        patterns=tuple(
            Pattern(f"events.jsonl{rotation}", AgentboxArchive) for rotation in ("", ".[0-9]", ".[0-9][0-9]")
        ),
        places=(Place("events.jsonl*", PathClass.HISTORY),),
    ),
)
