"""Writes Gemini CLI's chat journals."""

from hashlib import sha256

from systemscape.demo.writers.base import Step, Writer
from systemscape.model import Action, Json

MODEL = "gemini-2.5-pro"
TOOLS = {Action.READ: "read_file", Action.EDIT: "replace", Action.SHELL: "run_shell_command"}


class Gemini(Writer):
    def _message(self, kind: str, **fields: object) -> Json:
        message = {"id": self.sim.uuid(), "timestamp": self.sim.iso, "type": kind, **fields}
        self._write(message)
        self._write({"$set": {"lastUpdated": self.sim.iso}})
        return message

    def _gemini(self, text: str, thought: str = "") -> Json:
        spent = self._request()
        tokens = {"input": spent.fresh + spent.cached, "output": spent.output, "cached": spent.cached}
        tokens |= {"thoughts": 0, "tool": 0, "total": sum(spent)}
        thoughts = [{"subject": "Next step", "description": thought}] if thought else []
        return self._message("gemini", content=text, thoughts=thoughts, tokens=tokens, model=MODEL)

    def _on_start(self) -> None:
        store, now = f".gemini/tmp/{self.folder.rpartition('/')[2]}", self.sim.iso
        self.path = self._create(f"{store}/chats/session-{now[:16].replace(':', '-')}-{self.id[:8]}.jsonl")
        if not (marker := self.sim.home / store / ".project_root").exists():
            marker.write_text(self.folder, encoding="utf-8")
        digest = sha256(self.folder.encode()).hexdigest()
        self._write({"sessionId": self.id, "projectHash": digest, "startTime": now, "lastUpdated": now, "kind": "main"})
        self._write({"$set": {"summary": self.title}})

    def _on_prompt(self, text: str) -> None:
        self._message("user", content=[{"text": text}])

    def _on_call(self, step: Step, thought: str) -> None:
        arguments = {"command" if step.action is Action.SHELL else "file_path": step.subject}
        if step.action is Action.EDIT:
            arguments |= {"old_string": step.before, "new_string": step.after}
        self._asking = self._gemini("", thought)
        self._call = {"id": self.call_id, "name": TOOLS[step.action], "args": arguments}
        self._write({**self._asking, "toolCalls": [{**self._call, "status": "scheduled", "timestamp": self.sim.iso}]})

    def _on_result(self, step: Step) -> None:
        output = "Output: " * (step.action is Action.SHELL) + step.output + "\nExit Code: 1" * step.failed
        result = [
            {"functionResponse": {"id": self.call_id, "name": TOOLS[step.action], "response": {"output": output}}}
        ]
        call = {**self._call, "status": "success", "timestamp": self.sim.iso, "result": result}
        self._write({**self._asking, "toolCalls": [call]})
        self._message("user", content=result)

    def _on_reply(self, text: str) -> None:
        self._gemini(text)
