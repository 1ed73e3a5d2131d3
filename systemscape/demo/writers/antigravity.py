"""Writes Antigravity CLI's transcripts, and the prompt log that names their working folders."""

import orjson

from systemscape.demo.writers.base import Step, Writer
from systemscape.model import Action

ROOT = ".gemini/antigravity-cli"


class Antigravity(Writer):
    _index = -1

    def _step(self, source: str, kind: str, **fields: object) -> None:
        self._index += 1
        step = {"step_index": self._index, "source": source, "type": kind, "status": "DONE"}
        self._write({**step, "created_at": self.sim.iso[:19] + "Z", **fields})

    def _on_start(self) -> None:
        self.path = self._create(f"{ROOT}/brain/{self.id}/.system_generated/logs/transcript.jsonl")

    def _on_prompt(self, text: str) -> None:
        self._step("USER_EXPLICIT", "USER_INPUT", content=f"<USER_REQUEST>\n{text}\n</USER_REQUEST>")
        typed = {"display": text, "timestamp": self.sim.ms, "workspace": self.folder, "conversationId": self.id}
        with (self.sim.home / ROOT / "history.jsonl").open("ab") as history:
            history.write(orjson.dumps(typed) + b"\n")

    def _on_call(self, step: Step, thought: str) -> None:
        path = f"{self.folder}/{step.subject}"
        name, arguments = "run_command", {"CommandLine": step.subject, "Cwd": self.folder}
        if step.action is Action.READ:
            name, arguments = "view_file", {"AbsolutePath": path}
        elif step.action is Action.EDIT:
            name = "replace_file_content"
            arguments = {"TargetFile": path, "TargetContent": step.before, "ReplacementContent": step.after}
        quoted = {key: orjson.dumps(value).decode() for key, value in arguments.items()}
        self._step("MODEL", "PLANNER_RESPONSE", thinking=thought, tool_calls=[{"name": name, "args": quoted}])

    def _on_result(self, step: Step) -> None:
        heading = f"The command exited with code {step.failed:d}.\nStdout:\n" if step.action is Action.SHELL else ""
        self._step("MODEL", "GENERIC", content=heading + step.output)

    def _on_reply(self, text: str) -> None:
        self._step("MODEL", "PLANNER_RESPONSE", content=text)
