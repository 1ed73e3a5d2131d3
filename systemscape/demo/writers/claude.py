"""Writes Claude Code's transcripts, subagent logs and status files."""

import re

import orjson

from systemscape.demo.writers.base import Step, Writer
from systemscape.model import Action, Json

MODEL = "claude-opus-4-5"
VERSION = "2.1.280"
PID_DOMAIN = "linux:demo:pid:[1]"  # a namespace that is not the host's


class Claude(Writer):
    _last: str | None = None

    def subagent(self, task: str) -> "Subagent":
        """The child of the open call."""
        return Subagent(self, task)

    def launch(self) -> None:
        super().launch()
        self._status_path = self._create(f".claude/sessions/{self.pid}.json")
        self.status("idle")

    def status(self, status: str, waiting_for: str | None = None) -> None:
        """Rewrite the status file, which is the only place where an approval dialog shows."""
        if not self.pid:
            return
        record = {"pid": self.pid, "sessionId": self.id, "cwd": self.folder, "startedAt": self._started_ms}
        record |= {"version": VERSION, "kind": "interactive", "pidDomain": PID_DOMAIN, "status": status}
        record |= {"statusUpdatedAt": self.sim.ms} | ({"waitingFor": waiting_for} if waiting_for else {})
        self._status_path.write_bytes(orjson.dumps(record))

    def close(self) -> None:
        super().close()
        if self.pid:
            self._status_path.unlink()

    def _on_start(self) -> None:
        self._started_ms = self.sim.ms
        self.stem = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', self.folder)}/{self.id}"
        self.path = self._create(self.stem + ".jsonl")
        self._write({"type": "permission-mode", "permissionMode": "acceptEdits", "sessionId": self.id})
        self._write({"type": "ai-title", "aiTitle": self.title, "sessionId": self.id})

    def _identity(self) -> Json:
        return {"isSidechain": False, "sessionId": self.id}

    def _chain(self, kind: str, **fields: object) -> None:
        parent, self._last = self._last, self.sim.uuid()
        self._write(
            {
                "parentUuid": parent,
                "type": kind,
                **fields,
                "uuid": self._last,
                "timestamp": self.sim.iso,
                "userType": "external",
                "entrypoint": "cli",
                "cwd": self.folder,
                "version": VERSION,
                "gitBranch": self.branch,
                **self._identity(),
            }
        )

    def _assistant(self, stop_reason: str, *blocks: Json) -> None:
        """One reply of the model: a line for each block, each repeating the usage."""
        spent = self._request()
        usage = {
            "input_tokens": 4,
            "cache_creation_input_tokens": spent.fresh,
            "cache_read_input_tokens": spent.cached,
            "output_tokens": spent.output,
            "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
            "service_tier": "standard",
            "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": spent.fresh},
        }
        message = {"id": "msg_" + self.sim.hex(), "type": "message", "role": "assistant", "model": MODEL}
        request = "req_" + self.sim.hex()
        for block in blocks:
            body = {**message, "content": [block], "stop_reason": stop_reason, "usage": usage}
            self._chain("assistant", message=body, requestId=request)

    def _on_prompt(self, text: str) -> None:
        self._turn, self._turn_ms = self.sim.uuid(), self.sim.ms
        self._chain("user", promptId=self._turn, promptSource="typed", message={"role": "user", "content": text})
        self.status("busy")

    def _tool(self, step: Step) -> tuple[str, Json]:
        path = f"{self.folder}/{step.subject}"
        match step.action:
            case Action.READ:
                return "Read", {"file_path": path}
            case Action.EDIT:
                return "Edit", {"file_path": path, "old_string": step.before, "new_string": step.after}
            case Action.SPAWN:
                return "Agent", {"description": step.subject, "prompt": step.subject, "subagent_type": "Explore"}
            case Action.ASK:
                options = [{"label": choice, "description": choice} for choice in step.choices]
                return "AskUserQuestion", {"questions": [{"question": step.subject, "options": options}]}
        return "Bash", {"command": step.subject}

    def _on_call(self, step: Step, thought: str) -> None:
        name, arguments = self._tool(step)
        thinking = [{"type": "thinking", "thinking": thought, "signature": self.sim.hex(320)}] if thought else []
        self._assistant(
            "tool_use", *thinking, {"type": "tool_use", "id": self.call_id, "name": name, "input": arguments}
        )

    def _on_result(self, step: Step) -> None:
        text = "Exit code 1\n" * step.failed + step.output
        path = f"{self.folder}/{step.subject}"
        outcome: Json = {"stdout": text, "stderr": "", "interrupted": False, "isImage": False}
        if step.action is Action.READ:
            outcome = {"type": "text", "file": {"filePath": path, "content": text, "numLines": text.count("\n")}}
        elif step.action is Action.EDIT:
            outcome = {"filePath": path, "oldString": step.before, "newString": step.after, "userModified": False}
        elif step.action is Action.SPAWN:
            outcome = {"status": "completed", "content": [{"type": "text", "text": text}]}
        block = {"tool_use_id": self.call_id, "type": "tool_result", "content": text, "is_error": step.failed}
        self._chain(
            "user",
            promptId=self._turn,
            message={"role": "user", "content": [block]},
            toolUseResult=f"Error: {text}" if step.failed else outcome,
            sourceToolAssistantUUID=self._last,
        )

    def _on_reply(self, text: str) -> None:
        self._assistant("end_turn", {"type": "text", "text": text})
        self._chain("system", subtype="turn_duration", durationMs=self.sim.ms - self._turn_ms)
        self.status("idle")


class Subagent(Claude):
    def __init__(self, parent: Claude, task: str) -> None:
        self._parent = parent
        super().__init__(parent.sim, parent.folder, task, parent.branch)

    def _on_start(self) -> None:
        self.id = "a" + self.sim.hex(16)
        stem = f"{self._parent.stem}/subagents/agent-{self.id}"
        self.path = self._create(stem + ".jsonl")
        meta = {"agentType": "Explore", "description": self.title, "toolUseId": self._parent.call_id}
        self._create(stem + ".meta.json").write_bytes(orjson.dumps(meta))
        self._parent.files += self.files
        self._on_prompt(self.title)

    def _identity(self) -> Json:
        return {"isSidechain": True, "sessionId": self._parent.id, "agentId": self.id}
