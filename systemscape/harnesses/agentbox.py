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
_LABELS = ("action", "summary")
_FOLDERS = ("project", "cwd")
_STEP_CALL = "Bash", Action.SHELL
_HOOK_CALLS = {"post-command": _STEP_CALL, "post-edit": ("Edit", Action.EDIT)}
_LONGEST_TASK = 1024  # characters
_LAST_MILLISECOND = 253_402_214_400_000  # of the year 9999


def _name(value: Any) -> str:
    """Metadata is whatever a client sent. An id may be a number, and 0 is one."""
    return value if type(value) is str else str(value) if type(value) is int else ""


def _first(metadata: Json, fields: Sequence[str]) -> str:
    for field in fields:
        if field in metadata and (name := _name(metadata[field])):
            return name
    return ""


def _failure(event: Json, metadata: Json) -> str:
    """Why the action failed, or nothing if it did not."""
    if type(code := metadata.get("exitCode")) is int and code:
        return f"Exit code {code}"
    if (mode := event.get("failure_mode") or metadata.get("failure_mode")) and (mode := _name(mode)):
        return "Failed" if mode == "unmapped" else f"Failed ({mode})"
    if "failure" in (event.get("outcome"), metadata.get("outcome")) or metadata.get("success") is False:
        return "Failed"
    return ""


class AgentboxArchive(Parser):
    format = "agentbox"

    def __init__(self, path: str, log: Log) -> None:
        super().__init__(path, log)
        self._tasks: Recent[str, str] = Recent(1024)  # the latest of each session
        self._spawners: Recent[str, str] = Recent()  # by the name of each child: its parent's session
        self._described: Recent[str, tuple[Sink, str, str, str | None]] = Recent()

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
        if type(metadata := record.get("metadata")) is not dict:
            metadata = {}
        actor = _name(record.get("source_agent_id")) or "unknown"
        hook = _name(metadata.get("hook"))
        # `id` starts again with the server, and a step that is sent again keeps only its `step_id`.
        key = _name(metadata["step_id"]) if "step_id" in metadata else ""
        key = key or f"{stamp}:{_name(record.get('id')) or offset}:{actor}"
        if self.detail:
            self.detail.identify(hook or _name(metadata.get("kind")) or _name(record.get("type")), key)
        sink = self._session(actor, hook, record, metadata)
        _act(sink, key, stamp / 1000, hook, record, metadata)
        if tokens := record.get("token_count"):
            # A whole reply's tokens, undivided, and repeated on each of its steps.
            sink.usage(_name(metadata.get("usage_id")) or key, tokens, 0)

    def _session(self, actor: str, hook: str, event: Json, metadata: Json) -> Sink:
        """Every event says whose it is, which is seldom news."""
        group = _name(event["handoff_id"]) if "handoff_id" in event else ""
        if not group and "session_id" in metadata:
            group = _name(metadata["session_id"])
        id = f"archive:{group or actor}"
        sink = self.log.session(id)
        if hook == "pre-task":
            self._tasks.put(id, _name(metadata.get("description"))[:_LONGEST_TASK])
        project = _first(metadata, _FOLDERS) if "project" in metadata or "cwd" in metadata else ""
        facts = sink, actor, project, self._tasks.get(id)  # a session that was dropped comes back with a new sink
        if facts != self._described.get(id):
            self._described.put(id, facts)
            sink.describe(agent=f"archive:{actor}", project=project, title=facts[3] or group or f"Agent {actor}")
        if "agentId" in metadata and (other := _name(metadata["agentId"])):
            if hook == "agent-spawn":
                self._spawners.put(other, id)
            elif hook == "agent-terminate" and (parent := self._spawners.pop(other, id)) != id:
                sink.describe(parent=parent)  # no other event of a child's gives the name that it was spawned by
        return sink


def _act(sink: Sink, key: str, at: float, hook: str, event: Json, metadata: Json) -> None:
    label = _first(metadata, _LABELS) if "action" in metadata or "summary" in metadata else ""
    kind = _name(metadata["kind"]) if "kind" in metadata else ""
    step = kind == "trajectory-step"
    failure = _failure(event, metadata)
    if call := (_STEP_CALL if step else _HOOK_CALLS.get(hook)):
        tool, action = call
        label = label or _first(metadata, _SUBJECTS)
        path = _name(metadata.get("filePath")) if hook == "post-edit" else ""
        sink.call(key, at, tool, action, label, metadata, (path,) if path else ())
    elif not label:
        named = kind or hook or (type(number := event.get("action_type")) is int and _ACTION_NAMES.get(number))
        label = f"{named or 'action'} {_first(metadata, _SUBJECTS)}".rstrip()
    if failure:
        sink.result(key, at, f"{failure}: {label}", Cause.ERROR)
    elif call:
        sink.result(key, at, "")
    else:
        sink.note(key, at, label)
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
