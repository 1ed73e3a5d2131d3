"""Builders of native Pi, omp, DeepSeek Harness, Gemini CLI, Antigravity and opencode histories."""

import json
import sqlite3

from tests.harnesses.native import PROJECT, START, stamp, write
from tests.support import read_home


def millis(seconds):
    return round((START + seconds) * 1000)


def read(log, home, after=1):
    """The only session, and its events, some seconds after the last record."""
    log.save(home)
    monitor = read_home(home, now=START + log.now + after)
    assert monitor.coverage().malformed_lines == 0
    (session,) = monitor.sessions()
    return session, monitor.events()


def failures(events):
    return [(event.cause, event.text) for event in reversed(events) if event.cause]


def edits(events):
    return [path.removeprefix(PROJECT + "/") for event in reversed(events) for path in event.paths]


class Pi:
    """Each entry comes a second after the last, and is its child."""

    folder = ".pi/agent/sessions/--srv-orchard--"

    def __init__(self, id="pi-1", start=0, **header):
        self.id, self.now, self.last = id, start, None
        self.name = f"{stamp(start).replace(':', '-').replace('.', '-')}_{id}"
        self.records = [{"type": "session", "version": 3, "id": id, "timestamp": stamp(start), "cwd": PROJECT} | header]

    def add(self, type, **fields):
        self.now += 1
        id = f"{len(self.records):08x}"
        self.records.append({"type": type, "id": id, "parentId": self.last, "timestamp": stamp(self.now), **fields})
        self.last = id
        return self

    def message(self, role, **fields):
        return self.add("message", message={"role": role, "timestamp": millis(self.now), **fields})

    def prompt(self, text, **fields):
        return self.message("user", content=[{"type": "text", "text": text}], **fields)

    def answer(self, blocks, stop, **fields):
        usage = {"input": 4, "output": 10, "cacheRead": 100, "cacheWrite": 20, "reasoning": 6}
        return self.message("assistant", content=blocks, model="model-a", usage=usage, stopReason=stop, **fields)

    def say(self, text, stop="stop"):
        return self.answer([{"type": "text", "text": text}], stop)

    def call(self, tool, stop="toolUse", **arguments):
        self.tool = tool
        return self.answer([{"type": "toolCall", "id": "call_1", "name": tool, "arguments": arguments}], stop)

    def result(self, text="", error=False, **fields):
        fields = {"content": [{"type": "text", "text": text}], **fields}
        return self.message("toolResult", toolCallId="call_1", toolName=self.tool, isError=error, **fields)

    def save(self, home):
        return write(home / self.folder / f"{self.name}.jsonl", self.records)


class Omp(Pi):
    folder = ".omp/agent/sessions/--srv-orchard--"

    def __init__(self, id="omp-1", start=0, title=""):
        super().__init__(id, start)
        self.records.insert(0, self.slot(title))

    @staticmethod
    def slot(title):
        slot = {"type": "title", "v": 1, "title": title, "pad": ""}
        return slot | {"pad": " " * (255 - len(json.dumps(slot, separators=(",", ":"))))}


class DeepSeek:
    def __init__(self, id="session-1", start=0, version=4, **header):
        self.id, self.now, self.version, self.step = id, start, version, 0
        self.records = [
            {"type": "session", "version": version, "id": id, "createdAt": millis(start), "cwd": PROJECT} | header
        ]

    def add(self, type, surface="append", **data):
        self.now += 1
        event = {"type": type, "seq": len(self.records) - 1, "time": millis(self.now), "surfaceOp": surface}
        self.records.append({**event, "data": {"turn": 1, "step": self.step, **data}})
        return self

    def user(self, text, kind="user", **fields):
        content = [{"type": "text", "text": text}]
        return self.add("user/message", id=f"u{len(self.records)}", content=content, source={"kind": kind}, **fields)

    def prompt(self, text):
        return self.add("agent/inbox/spliced", inserted=[{"text": text}]).add("turn/start").user(text)

    def say(self, text):
        self.step += 1
        usage = {"inputTokens": 5, "outputTokens": 10, "cacheReadTokens": 100, "reasoningTokens": 4}
        message = {"id": f"a{self.step}", "content": [{"type": "text", "text": text}], "source": {"model": "model-d"}}
        self.add("assistant/chunk", chunk={"type": "usage", "usage": usage})
        return self.add("assistant/message", message=message, usage=usage)

    def call(self, tool, **arguments):
        self.step += 1
        return self.add("tool/call", callId="c1", name=tool, arguments=json.dumps(arguments))

    def result(self, text="", failed=False, **data):
        body = {"content": [{"type": "text", "text": text}], "isError": failed}
        body = body if self.version else {"content": [{"type": "tool-result", **body}]}
        return self.add("tool/result", message={"source": {"callId": "c1"}, **body}, **data)

    def dispatch(self, number, tool, arguments, text):
        call = {"parentCallId": "c1", "subCallId": f"c1:{number}", "name": tool, "arguments": arguments}
        self.add("tool/code-dispatch-start", **call)
        return self.add("tool/code-dispatch", **call, isError=False, content=[{"type": "text", "text": text}])

    def end(self, kind="completed", **reason):
        return self.add("turn/end", reason={"kind": kind, **reason})

    def save(self, home):
        name = f"session.v{self.version}.jsonl" if self.version else "session.jsonl"
        return write(home / ".dsh/sessions/--srv-orchard--" / self.id / name, self.records)


class Gemini:
    def __init__(self, id="gemini-1", start=0, parent=""):
        self.id, self.now = id, start
        self.name = f"{parent}/{id}.jsonl" if parent else f"session-2026-03-02T09-00-{id}.jsonl"
        kind = "subagent" if parent else "main"
        self.records = [{"sessionId": id, "projectHash": "0f", "startTime": stamp(start), "kind": kind}]

    def add(self, type, content, step=1, **fields):
        self.now += step
        self.latest = {"id": f"m{len(self.records)}", "timestamp": stamp(self.now), "type": type, "content": content}
        self.latest |= fields
        return self.line(self.latest).line({"$set": {"lastUpdated": stamp(self.now)}})

    def line(self, record):
        self.records.append(record)
        return self

    def prompt(self, text, **fields):
        return self.add("user", [{"text": text}], **fields)

    def say(self, text):
        tokens = {"input": 100, "output": 10, "cached": 70, "thoughts": 5, "tool": 0}
        return self.add("gemini", text, model="model-g", tokens=tokens)

    def call(self, tool, **arguments):
        self.message = self.say("").latest
        self.tool = {"id": f"c{len(self.records)}", "name": tool, "args": arguments}
        return self.revise("scheduled")

    def revise(self, status, **fields):
        self.now += 1
        call = {**self.tool, "status": status, "timestamp": stamp(self.now), **fields}
        return self.line({**self.message, "toolCalls": [call]})

    def result(self, status="success", **response):
        parts = [{"functionResponse": {"id": self.tool["id"], "response": response}}]
        return self.revise(status, result=parts).add("user", parts)

    def save(self, home):
        path = write(home / ".gemini/tmp/orchard/chats" / self.name, self.records)
        (home / ".gemini/tmp/orchard/.project_root").write_text(PROJECT)
        return path


class Antigravity:
    root = ".gemini/antigravity-cli"

    def __init__(self, id="agy-1", start=0):
        self.id, self.now, self.step, self.records = id, start, 0, []

    def add(self, source, type, **fields):
        self.now += 1
        step = {"step_index": self.step, "source": source, "type": type, "status": "DONE"}
        self.records.append({**step, "created_at": stamp(self.now)[:19] + "Z", **fields})
        self.step += 1
        return self

    def prompt(self, text, notes=""):
        return self.add("USER_EXPLICIT", "USER_INPUT", content=f"<USER_REQUEST>\n{text}\n</USER_REQUEST>\n{notes}")

    def say(self, text, **fields):
        return self.add("MODEL", "PLANNER_RESPONSE", content=text, **fields)

    def call(self, tool, **arguments):
        encoded = {name: json.dumps(value) for name, value in arguments.items()}
        return self.say("", tool_calls=[{"name": tool, "args": encoded}])

    def result(self, text="", type="GENERIC"):
        times = f"Created At: {stamp(self.now)}\nCompleted At: {stamp(self.now + 1)}\n"
        return self.add("MODEL", type, content=times + text)

    def save(self, home):
        return write(home / self.root / "brain" / self.id / ".system_generated/logs/transcript.jsonl", self.records)


_SESSION = "(id TEXT PRIMARY KEY, parent_id TEXT, directory TEXT, title TEXT, time_created INT, time_updated INT)"
_OPENCODE = f"""
CREATE TABLE session {_SESSION};
CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created INT, data TEXT);
CREATE TABLE part (id TEXT PRIMARY KEY, message_id TEXT, data TEXT);
CREATE TABLE session_message (id TEXT PRIMARY KEY, session_id TEXT, type TEXT, time_created INT, data TEXT);
CREATE TABLE credential (value TEXT);
CREATE INDEX message_order ON message (session_id, time_created, id);
CREATE INDEX session_message_order ON session_message (session_id, time_created, id);
CREATE INDEX part_order ON part (message_id, id);
INSERT INTO credential VALUES ('not-for-reading');
"""


class Opencode:
    """Writes as it goes, and updates rows in place. Message ids run backwards, as real ones can."""

    def __init__(self, home, execute=None):
        self.path = home / ".local/share/opencode/opencode.db"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.now = self.count = 0
        self.connection = None
        self.execute = execute or self._execute
        for statement in _OPENCODE.split(";"):
            self.execute(statement)

    def _execute(self, sql, values=()):
        if not self.connection:
            self.connection = sqlite3.connect(self.path, isolation_level=None)
            self.connection.execute("PRAGMA synchronous = OFF")
            self.connection.execute("PRAGMA journal_mode = MEMORY")
        self.connection.execute(sql, values)

    def session(self, id="ses_1", title="New session - 2026-03-02", parent=None, table="session"):
        self.id = id
        self.now += 1
        self.execute(f"CREATE TABLE IF NOT EXISTS {table} {_SESSION}")
        times = millis(self.now), millis(self.now)
        self.execute(f"INSERT INTO {table} VALUES (?, ?, ?, ?, ?, ?)", (id, parent, PROJECT, title, *times))
        return self

    def message(self, role, table="message", **data):
        self.now += 1
        self.count += 1
        self.above, self.latest = getattr(self, "latest", None), f"msg_{999_999 - self.count}"
        self.data = {"time": {"created": millis(self.now)}, **data}
        if table == "message":
            self.data["role"] = role
        values = self.latest, self.id, *[role][: table != "message"], millis(self.now), json.dumps(self.data)
        self.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values)
        self.execute("UPDATE session SET time_updated = ? WHERE id = ?", (millis(self.now), self.id))
        return self

    def part(self, type, **data):
        self.count += 1
        self.part_id, self.part_data = f"prt_{self.count:06}", {"type": type, **data}
        self.execute("INSERT INTO part VALUES (?, ?, ?)", (self.part_id, self.latest, json.dumps(self.part_data)))
        return self

    def prompt(self, text, **fields):
        return self.message("user").part("text", text=text, **fields)

    def step(self, **data):
        return self.message("assistant", modelID="model-o", parentID=self.latest, **data)

    def call(self, tool, status="running", **arguments):
        state = {"status": status, "input": arguments, "time": {"start": millis(self.now)}}
        return self.step().part("tool", tool=tool, callID="c1", state=state)

    def update(self, status="completed", **state):
        self.part_data["state"] |= {"status": status, **state}
        self.execute("UPDATE part SET data = ? WHERE id = ?", (json.dumps(self.part_data), self.part_id))
        return self

    def finish(self, finish="tool-calls", **data):
        self.now += 1
        tokens = {"input": 4, "output": 10, "reasoning": 2, "cache": {"read": 100, "write": 20}}
        self.data["time"]["completed"] = millis(self.now)
        self.data |= {"finish": finish, "tokens": tokens, **data}
        self.part("step-finish", tokens=tokens)
        self.execute("UPDATE message SET data = ? WHERE id = ?", (json.dumps(self.data), self.latest))
        return self

    def say(self, text):
        return self.step().part("text", text=text).finish("stop")

    def save(self, home=None):
        if self.connection:
            self.connection = self.connection.close()
        return self.path
