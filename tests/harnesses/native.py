"""Builders of native Claude Code and Codex logs, and a record of what a parser says about them."""

import json
from datetime import UTC, datetime
from pathlib import Path

FIXTURES = Path(__file__).parents[2] / "fixtures"
START = datetime(2026, 3, 2, 9, tzinfo=UTC).timestamp()
PROJECT = "/srv/orchard"


def stamp(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def timed_id(seconds, number=0):
    """A version 7 UUID made at that time."""
    digits = f"{round((START + seconds) * 1000):012x}"
    return f"{digits[:8]}-{digits[8:]}-7000-8000-{number:012x}"


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
    return path


def texts(events, kind):
    return [event.text for event in sorted(events, key=lambda event: (event.at, event.offset)) if event.kind == kind]


class Heard:
    """A log, its sinks and its detail in one: it keeps every signal as (name, arguments, keywords)."""

    def __init__(self, parser, records, *, detail=True, path="log.jsonl"):
        self.signals = []
        self.detail = self if detail else None
        self.parser = parser(path, self)
        for offset, record in enumerate(records):
            self.parser.feed(record, offset)

    def session(self, id):
        return self

    def __getattr__(self, name):
        return lambda *arguments, **keywords: self.signals.append((name, arguments, keywords))

    def __getitem__(self, name):
        return [(*arguments, *keywords.values()) for signal, arguments, keywords in self.signals if signal == name]


class Claude:
    """Each record comes a second after the last, and is its child."""

    def __init__(self, session="11111111-1111-4111-8111-111111111111", *, start=0, prefix="u", **shared):
        self.session, self.now, self.prefix, self.records, self.last = session, start, prefix, [], None
        self.shared = {"sessionId": session, "cwd": PROJECT, "gitBranch": "main", "version": "2.1.300", **shared}

    def add(self, type, **fields):
        self.now += 1
        uuid = f"{self.prefix}{len(self.records)}"
        record = {"type": type, "uuid": uuid, "parentUuid": self.last, "timestamp": stamp(self.now)}
        self.records.append({**record, **self.shared, **fields})
        self.last = self.records[-1]["uuid"]
        return self

    def side(self, type, **fields):
        self.records.append({"type": type, "sessionId": self.session, **fields})
        return self

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block, stop="tool_use", *, id=None, output=10, model="claude-test", **fields):
        usage = {"input_tokens": 3, "cache_read_input_tokens": 500, "cache_creation_input_tokens": 40}
        message = {"id": id or f"msg_{self.prefix}{len(self.records)}", "model": model, "stop_reason": stop}
        message |= {"content": [block], "usage": {**usage, "output_tokens": output}}
        return self.add("assistant", message=message, **fields)

    def say(self, text, stop="end_turn", **fields):
        return self.assistant({"type": "text", "text": text}, stop, **fields)

    def call(self, key, tool, arguments, **fields):
        return self.assistant({"type": "tool_use", "id": key, "name": tool, "input": arguments}, **fields)

    def result(self, key, content="", *, error=False, **fields):
        return self.user([{"type": "tool_result", "tool_use_id": key, "content": content, "is_error": error}], **fields)

    def done(self):
        return self.add("system", subtype="turn_duration", durationMs=1000)

    def save(self, home, name=None):
        return write(home / ".claude/projects/-srv-orchard" / (name or f"{self.session}.jsonl"), self.records)


class Codex:
    """Each record comes `step` seconds after the last."""

    def __init__(self, *, start=0, paginated=True, policy="on-request", step=1, **meta):
        self.id, self.now, self.step = timed_id(start), start, 0
        self.paginated, self.policy, self.records, self.total = paginated, policy, [], 0
        header = {"id": self.id, "timestamp": stamp(start), "cwd": PROJECT, "source": "cli", "git": {"branch": "main"}}
        self.add("session_meta", {**header, **meta})
        self.step = step

    def add(self, type, payload, **fields):
        self.now += self.step
        ordinal = {"ordinal": len(self.records)} if self.paginated else {}
        self.records.append({"timestamp": stamp(self.now), **ordinal, "type": type, "payload": payload, **fields})
        return self

    def event(self, type, **fields):
        return self.add("event_msg", {"type": type, **fields})

    def response(self, type, **fields):
        return self.add("response_item", {"type": type, **fields})

    def item(self, type, id=None, **fields):
        return self.event("item_completed", item={"type": type, "id": id or timed_id(self.now, 1), **fields})

    def message(self, role, text, **fields):
        part = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        return self.response("message", role=role, content=[part], **fields)

    def prompt(self, text):
        self.event("task_started", turn_id=timed_id(self.now + self.step, 2), model_context_window=200_000)
        self.add("turn_context", {"model": "gpt-test", "cwd": PROJECT, "approval_policy": self.policy})
        self.message("user", text)
        if self.paginated:
            return self.item("UserMessage", content=[{"type": "text", "text": text}])
        return self.event("user_message", message=text)

    def say(self, text):
        if self.paginated:
            self.item("AgentMessage", content=[{"type": "Text", "text": text}])
        else:
            self.event("agent_message", message=text)
        return self.message("assistant", text)

    def call(self, key, tool, **arguments):
        return self.response("function_call", call_id=key, name=tool, arguments=json.dumps(arguments))

    def script(self, key, code):
        return self.response("custom_tool_call", call_id=key, name="exec", input=code)

    def ran(self, command, output="", code=0, id=None):
        fields = {"aggregated_output": output, "exit_code": code, "status": "failed" if code else "completed"}
        return self.item("CommandExecution", id, command=["/bin/sh", "-lc", command], **fields)

    def output(self, key, output):
        return self.response("function_call_output", call_id=key, output=output)

    def printed(self, key, *parts, status="completed"):
        parts = [f"Script {status}\nWall time 0.1 seconds\nOutput:\n", *parts]
        return self.output(key, [{"type": "input_text", "text": part} for part in parts])

    def spend(self, *, again=False, **fields):
        self.total += 0 if again else 1100
        last = {"input_tokens": 1000, "cached_input_tokens": 700, "output_tokens": 100, "total_tokens": 1100}
        info = {"total_token_usage": {"total_tokens": self.total}, "last_token_usage": last}
        return self.event("token_count", info=info, **fields)

    def done(self, **fields):
        return self.event("task_complete", **fields)

    def save(self, home, folder="sessions/2026/03/02"):
        return write(home / ".codex" / folder / f"rollout-2026-03-02T09-00-00-{self.id}.jsonl", self.records)
