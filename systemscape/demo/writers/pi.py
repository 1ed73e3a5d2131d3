"""Writes the session logs of Pi and of its fork, omp."""

import re

import orjson

from systemscape.demo.writers.base import Step, Writer
from systemscape.model import Action, Json

MODEL = "claude-sonnet-4-5"
TITLE_SLOT_BYTES = 256
TOOLS = {Action.READ: "read", Action.EDIT: "edit", Action.SHELL: "bash"}


class Pi(Writer):
    root = ".pi"
    _last: str | None = None

    def _entry(self, kind: str, **fields: object) -> None:
        parent, self._last = self._last, self.sim.hex(8)
        self._write({"type": kind, "id": self._last, "parentId": parent, "timestamp": self.sim.iso, **fields})

    def _message(self, role: str, content: list[Json], **fields: object) -> None:
        self._entry("message", message={"role": role, "content": content, **fields, "timestamp": self.sim.ms})

    def _assistant(self, stop_reason: str, content: list[Json]) -> None:
        spent = self._request()
        usage = {"input": spent.fresh, "output": spent.output, "cacheRead": spent.cached, "cacheWrite": 0}
        cost = {"input": 0.002, "output": 0.004, "cacheRead": 0.011, "cacheWrite": 0, "total": 0.017}
        self._message(
            "assistant",
            content,
            api="anthropic-messages",
            provider="anthropic",
            model=MODEL,
            usage={**usage, "totalTokens": sum(spent), "cost": cost},
            stopReason=stop_reason,
            responseId="msg_" + self.sim.hex(),
        )

    def _on_start(self) -> None:
        slug = self.folder.strip("/").replace("/", "-")
        name = f"{re.sub('[:.]', '-', self.sim.iso)}_{self.id}.jsonl"
        self.path = self._create(f"{self.root}/agent/sessions/--{slug}--/{name}")
        self._write({"type": "session", "version": 3, "id": self.id, "timestamp": self.sim.iso, "cwd": self.folder})
        self._entry("session_info", name=self.title)

    def _on_prompt(self, text: str) -> None:
        self._message("user", [{"type": "text", "text": text}])

    def _on_call(self, step: Step, thought: str) -> None:
        arguments: Json = {"command" if step.action is Action.SHELL else "path": step.subject}
        if step.action is Action.EDIT:
            arguments["edits"] = [{"oldText": step.before, "newText": step.after}]
        thinking = (
            [{"type": "thinking", "thinking": thought, "thinkingSignature": self.sim.hex(320)}] if thought else []
        )
        call = {"type": "toolCall", "id": self.call_id, "name": TOOLS[step.action], "arguments": arguments}
        self._assistant("toolUse", [*thinking, call])

    def _on_result(self, step: Step) -> None:
        content = [{"type": "text", "text": step.output + "\n\nCommand exited with code 1" * step.failed}]
        self._message("toolResult", content, toolCallId=self.call_id, toolName=TOOLS[step.action], isError=step.failed)

    def _on_reply(self, text: str) -> None:
        self._assistant("stop", [{"type": "text", "text": text}])


class Omp(Pi):
    root = ".omp"

    def close(self) -> None:
        super().close()
        self._entry("custom", customType="session_exit", data={"kind": "normal", "reason": "quit"})

    def _on_start(self) -> None:
        slot = {"type": "title", "v": 1, "title": self.title, "updatedAt": self.sim.iso, "pad": ""}
        self._write({**slot, "pad": " " * (TITLE_SLOT_BYTES - 1 - len(orjson.dumps(slot)))})
        super()._on_start()
