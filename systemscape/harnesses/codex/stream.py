"""The output of `codex exec --json`. It has no times, folder, model or prompt; the run's rollout has them all."""

from collections.abc import Sequence
from zlib import crc32

from systemscape.harnesses.codex import outcomes
from systemscape.harnesses.fields import error_message, exited, string
from systemscape.harnesses.parser import Parser
from systemscape.harnesses.recent import Recent
from systemscape.harnesses.tools import command_line, summarise
from systemscape.model import Action, Json, Log, Sink

_TYPES = ("thread.started", "turn.started", "turn.completed", "turn.failed", "item.started", "item.completed")
_ACTIONS = {
    "command_execution": Action.SHELL,
    "file_change": Action.EDIT,
    "web_search": Action.READ,
    "collab_tool_call": Action.SPAWN,
    "mcp_tool_call": Action.OTHER,
}
_LONGEST_SPLIT_CHARS = 4096  # shlex is slow


def _unwrapped(command: str) -> str:
    import shlex

    if " -lc " not in command[:64] or len(command) > _LONGEST_SPLIT_CHARS:
        return command
    try:
        return command_line(shlex.split(command))
    except ValueError:
        return command


class CodexStream(Parser):
    format = "codex-exec"
    echo = True

    def __init__(self, path: str, log: Log) -> None:
        super().__init__(path, log)
        self._thread = path
        self._run = ""  # item ids start again in every run
        self._sink: Sink | None = None
        self._called: Recent[str, bool] = Recent()

    @classmethod
    def recognises(cls, records: Sequence[Json]) -> bool:
        first = records[0]
        return first.get("type") in _TYPES and ("thread_id" in first or "item" in first or len(first) == 1)

    def feed(self, record: Json, offset: int) -> None:
        kind = record["type"]
        if self.detail:
            self.detail.identify(kind, *([str(record["item"].get("id"))] if "item" in record else []))
        if kind == "thread.started" or self._sink is None:
            self._thread = string(record.get("thread_id")) or self._thread
            self._run = f"{self._thread}:{crc32(self.path.encode('utf-8', 'replace')):x}@{offset}"
            self._sink = self.log.session(self._thread)
            self._sink.describe(unattended=True)
        sink = self._sink
        if kind in ("item.started", "item.updated", "item.completed"):
            self._item(sink, record["item"], done=kind == "item.completed")
        elif kind == "turn.started":
            sink.begin_turn(0)
        elif kind == "turn.completed":
            if usage := record.get("usage"):  # the thread's running total, so each revises the last
                outcomes.spend(sink, f"{self._thread}#total", usage)
            sink.end_turn(0)
        elif kind == "turn.failed":
            sink.fail_turn(f"{self._run}:{offset}", 0, error_message(record.get("error")))
        elif kind == "error":
            sink.note(f"{self._run}:{offset}", 0, error_message(record.get("message")))
        elif kind != "thread.started":
            self.log.unknown(kind)

    def _item(self, sink: Sink, item: Json, *, done: bool) -> None:
        kind, key = item["type"], f"{self._run}:{item['id']}"
        if kind in _ACTIONS:
            paths = outcomes.changed_paths(item)
            if key not in self._called or kind == "web_search":  # a search learns its query as it ends
                self._called.put(key, True)
                summary = _unwrapped(item.get("command") or "") or ", ".join(paths)
                arguments = item.get("arguments") or item.get("query") or item.get("prompt") or summary
                sink.call(key, 0, item.get("tool") or kind, _ACTIONS[kind], summarise(arguments), arguments, paths)
            if done:
                cause, output = outcomes.item_cause(item), outcomes.item_output(item)
                if self.detail:
                    outcomes.show_changes(self.detail, key, item)
                sink.result(key, 0, exited(item.get("exit_code"), output), cause, paths)
        elif kind == "agent_message":
            sink.reply(key, 0, item["text"])
        elif kind == "reasoning":
            if self.detail and done:
                self.detail.reasoning(0, item["text"])
        elif kind == "todo_list":
            steps = [f"[{'x' if step.get('completed') else ' '}] {step['text']}" for step in item["items"]]
            sink.note(key, 0, "\n".join(steps))
        elif kind == "error":
            sink.note(key, 0, error_message(item.get("message")))
        else:
            self.log.unknown(f"item/{kind}")
