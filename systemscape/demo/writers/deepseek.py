"""Writes DeepSeek Harness's logs: a checksummed zstd frame for each batch of lines."""

import orjson

from systemscape.demo.writers.base import Step, Writer
from systemscape.model import Action, Json

TOOLS = {Action.READ: "read", Action.EDIT: "edit", Action.SHELL: "bash"}


class DeepSeek(Writer):
    _seq = -1
    _turn = _step = 0

    @property
    def _place(self) -> Json:
        return {"turn": self._turn, "step": self._step}

    def _encode(self, lines: bytes) -> bytes:
        from systemscape.collect.zstandard import zstd

        return zstd.compress(lines, options={zstd.CompressionParameter.checksum_flag: 1})

    def _event(self, kind: str, **data: object) -> None:
        self._seq += 1
        self._write({"type": kind, "seq": self._seq, "time": self.sim.ms, "data": data})

    def _assistant(self, content: list[Json]) -> None:
        spent = self._request()
        source = {"kind": "model", "provider": "deepseek", "model": "deepseek-chat"}
        message = {"id": self.sim.uuid(), "role": "assistant", "content": content, "source": source}
        usage = {"inputTokens": spent.fresh, "outputTokens": spent.output, "cacheReadTokens": spent.cached}
        self._step += 1
        self._event("step/start", **self._place)
        self._event("assistant/message", **self._place, message=message, usage=usage)

    def _on_start(self) -> None:
        self.id = "session-" + self.id
        slug = self.folder.strip("/").replace("/", "-")
        self.path = self._create(f".dsh/sessions/--{slug}--/{self.id}/session.v4.jsonl.zstd")
        header = {"type": "session", "version": 4, "id": self.id, "createdAt": self.sim.ms, "cwd": self.folder}
        self._write({**header, "isSeeded": False, "delegationDepth": 0})
        self.flush()
        self._event("session/title", title=self.title, source={"kind": "provider"})

    def _on_prompt(self, text: str) -> None:
        self._turn += 1
        self._event("turn/start", turn=self._turn)
        content = [{"type": "text", "text": text}]
        self._event("user/message", id=self.sim.uuid(), role="user", content=content, source={"kind": "user"})

    def _on_call(self, step: Step, thought: str) -> None:
        arguments = {"command" if step.action is Action.SHELL else "file_path": step.subject}
        if step.action is Action.EDIT:
            arguments |= {"old_string": step.before, "new_string": step.after}
        call = {"name": TOOLS[step.action], "arguments": orjson.dumps(arguments).decode()}
        reasoning = [{"type": "reasoning", "text": thought}] if thought else []
        self._assistant([*reasoning, {"type": "tool-call", "id": self.call_id, **call}])
        self._event("tool/call", **self._place, callId=self.call_id, **call)

    def _on_result(self, step: Step) -> None:
        content = [{"type": "text", "text": step.output + "\n[exit code: 1]" * step.failed}]
        message = {"role": "tool", "source": {"kind": "tool", "callId": self.call_id}, "toolCallId": self.call_id}
        self._event("tool/result", **self._place, message={**message, "content": content, "isError": False})
        self._event("step/end", **self._place)

    def _on_reply(self, text: str) -> None:
        self._assistant([{"type": "text", "text": text}])
        self._event("step/end", **self._place)
        self._event("turn/end", turn=self._turn, reason={"kind": "completed"})
