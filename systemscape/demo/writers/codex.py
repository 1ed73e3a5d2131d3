"""Writes Codex's paginated rollouts and its index of titles."""

import time
from difflib import unified_diff
from functools import lru_cache

import orjson

from systemscape.demo.writers.base import Step, Usage, Writer
from systemscape.model import Action, Json

MODEL = "gpt-5.2-codex"
CONTEXT_WINDOW = 258_400
INSTRUCTIONS = "Work in small steps, run the project's checks, and say plainly what you changed. " * 60


@lru_cache(maxsize=256)
def _hunk(before: str, after: str) -> str:
    return "\n".join(list(unified_diff(before.split("\n"), after.split("\n"), lineterm=""))[3:])


def _tokens(usage: Usage) -> Json:
    return {
        "input_tokens": usage.fresh + usage.cached,
        "cached_input_tokens": usage.cached,
        "output_tokens": usage.output,
        "reasoning_output_tokens": usage.output // 3,
        "total_tokens": sum(usage),
    }


class Codex(Writer):
    _ordinal = -1
    _total = Usage(0, 0, 0)

    def delete(self) -> None:
        lines = self._index.read_bytes().splitlines(keepends=True)
        self._index.write_bytes(b"".join(line for line in lines if self.id.encode() not in line))
        super().delete()

    def _record(self, kind: str, payload: Json) -> None:
        self._ordinal += 1
        self._write({"timestamp": self.sim.iso, "ordinal": self._ordinal, "type": kind, "payload": payload})

    def _item(self, kind: str, id: str, **fields: object) -> None:
        event = {"type": "item_completed", "thread_id": self.id, "turn_id": self._turn}
        self._record("event_msg", {**event, "item": {"type": kind, "id": id, **fields}, "completed_at_ms": self.sim.ms})

    def _response(self, kind: str, **fields: object) -> None:
        self._record("response_item", {"type": kind, **fields})

    def _count_tokens(self) -> None:
        last = self._request()
        self._total = Usage(*(sum(pair) for pair in zip(self._total, last, strict=True)))
        info = {"total_token_usage": _tokens(self._total), "last_token_usage": _tokens(last)}
        limits = {"primary": {"used_percent": 31.0, "window_minutes": 300}, "secondary": None}
        self._record(
            "event_msg",
            {"type": "token_count", "info": {**info, "model_context_window": CONTEXT_WINDOW}, "rate_limits": limits},
        )

    def _on_start(self) -> None:
        name = time.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S", time.localtime(self.sim.now))
        self.path = self._create(f".codex/sessions/{name}-{self.id}.jsonl")
        self._record(
            "session_meta",
            {
                "id": self.id,
                "session_id": self.id,
                "timestamp": self.sim.iso,
                "cwd": self.folder,
                "originator": "codex_cli_rs",
                "cli_version": "0.160.0",
                "source": "cli",
                "base_instructions": {"text": INSTRUCTIONS},
                "history_mode": "paginated",
                "git": {"commit_hash": self.sim.hex(40), "branch": self.branch},
            },
        )
        self._index = self.sim.home / ".codex/session_index.jsonl"
        with self._index.open("ab") as index:
            index.write(orjson.dumps({"id": self.id, "thread_name": self.title, "updated_at": self.sim.iso}) + b"\n")

    def _on_prompt(self, text: str) -> None:
        self._turn = self.sim.uuid()
        self._record(
            "event_msg", {"type": "task_started", "turn_id": self._turn, "model_context_window": CONTEXT_WINDOW}
        )
        self._record(
            "turn_context", {"turn_id": self._turn, "cwd": self.folder, "approval_policy": "never", "model": MODEL}
        )
        self._response("message", role="user", content=[{"type": "input_text", "text": text}])
        self._item("UserMessage", self.sim.uuid(), content=[{"type": "text", "text": text}])

    def _command(self, step: Step) -> str:
        return f"sed -n '1,200p' {step.subject}" if step.action is Action.READ else step.subject

    def _on_call(self, step: Step, thought: str) -> None:
        if thought:
            self._item("Reasoning", "rs_" + self.sim.hex(), summary_text=[thought])
            summary = [{"type": "summary_text", "text": thought}]
            self._response("reasoning", summary=summary, encrypted_content=self.sim.hex(1200))
        if step.action is Action.EDIT:
            patch = (
                f"*** Begin Patch\n*** Update File: {step.subject}\n@@\n{_hunk(step.before, step.after)}\n*** End Patch"
            )
            self._response(
                "custom_tool_call", status="completed", call_id=self.call_id, name="apply_patch", input=patch
            )
        else:
            arguments = orjson.dumps({"cmd": self._command(step), "workdir": self.folder}).decode()
            self._response("function_call", name="exec_command", arguments=arguments, call_id=self.call_id)

    def _on_result(self, step: Step) -> None:
        if step.action is Action.EDIT:
            change = {"type": "update", "unified_diff": f"@@\n{_hunk(step.before, step.after)}\n", "move_path": None}
            self._item(
                "FileChange", self.call_id, changes={f"{self.folder}/{step.subject}": change}, status="completed"
            )
            output = f"Exit code: 0\nWall time: 0 seconds\nOutput:\n{step.output}"
            self._response("custom_tool_call_output", call_id=self.call_id, output=output)
        else:
            self._item(
                "CommandExecution",
                self.call_id,
                command=["/bin/bash", "-lc", self._command(step)],
                cwd=f"file://{self.folder}",
                status="failed" if step.failed else "completed",
                aggregated_output=step.output,
                exit_code=int(step.failed),
            )
            output = f"Wall time: 0.4120 seconds\nProcess exited with code {step.failed:d}\nOutput:\n{step.output}"
            self._response("function_call_output", call_id=self.call_id, output=output)
        self._count_tokens()

    def _on_reply(self, text: str) -> None:
        id = "msg_" + self.sim.hex()
        self._item("AgentMessage", id, content=[{"type": "Text", "text": text}], phase="final_answer")
        self._response("message", id=id, role="assistant", content=[{"type": "output_text", "text": text}])
        self._count_tokens()
        self._record("event_msg", {"type": "task_complete", "turn_id": self._turn, "last_agent_message": text})
