"""Writes opencode's SQLite store, in WAL mode and with rows updated in place."""

from contextlib import closing
from typing import Any

import orjson

from systemscape.demo.writers.base import Step, Writer
from systemscape.model import Action, Json

TOOLS = {Action.READ: "read", Action.EDIT: "edit", Action.SHELL: "bash"}
TIMES = "time_created integer NOT NULL, time_updated integer NOT NULL"
SCHEMA = f"""
PRAGMA journal_mode = WAL;
CREATE TABLE project (id text PRIMARY KEY, worktree text NOT NULL, {TIMES});
CREATE TABLE session (id text PRIMARY KEY, project_id text NOT NULL, parent_id text, directory text NOT NULL,
    title text NOT NULL, version text NOT NULL, share_url text, revert text, {TIMES}, time_archived integer);
CREATE TABLE message (id text PRIMARY KEY, session_id text NOT NULL, {TIMES}, data text NOT NULL);
CREATE TABLE part (id text PRIMARY KEY, message_id text NOT NULL, session_id text NOT NULL, {TIMES},
    data text NOT NULL);
CREATE INDEX message_session_time_created_id_idx ON message (session_id, time_created, id);
CREATE INDEX part_message_id_id_idx ON part (message_id, id);
CREATE INDEX part_session_idx ON part (session_id);
"""


class Opencode(Writer):
    def flush(self) -> None:
        import sqlite3

        fresh = not self.path.exists()
        with closing(sqlite3.connect(self.path)) as database:
            database.executescript("PRAGMA synchronous = OFF;" + SCHEMA * fresh)
            with database:
                for statement in self._statements:
                    database.execute(*statement)
        self._statements.clear()

    def delete(self) -> None:
        for table, column in (("part", "session_id"), ("message", "session_id"), ("session", "id")):
            self._execute(f"DELETE FROM {table} WHERE {column} = ?", self.id)

    def _execute(self, sql: str, *parameters: Any) -> None:
        self._statements.append((sql, parameters))
        self.sim.unflushed.add(self)

    def _insert(self, table: str, data: Json, *owners: str) -> str:
        id = f"{'msg' if table == 'message' else 'prt'}_{self.sim.ms:012x}{self._serial:06x}{self.sim.hex(8)}"
        self._serial += 1
        text = orjson.dumps(data).decode()
        self.sim.tally.bytes += len(text)
        row = (id, *owners, self.id, self.sim.ms, self.sim.ms, text)
        self._execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", *row)
        return id

    def _update(self, table: str, id: str, data: Json) -> None:
        text = orjson.dumps(data).decode()
        self.sim.tally.bytes += len(text)
        self._execute(f"UPDATE {table} SET data = ?, time_updated = ? WHERE id = ?", text, self.sim.ms, id)

    def _begin_reply(self) -> None:
        self._reply = {"role": "assistant", "parentID": self._prompt_id, "agent": "build", "cost": 0}
        self._reply |= {"modelID": "kimi-k2", "providerID": "moonshot", "time": {"created": self.sim.ms}}
        self._reply_ms = self.sim.ms
        self._reply_id = self._insert("message", self._reply)
        self._insert("part", {"type": "step-start", "snapshot": self.sim.hex(40)}, self._reply_id)

    def _end_reply(self, finish: str) -> None:
        spent = self._request()
        tokens = {"input": spent.fresh, "output": spent.output, "reasoning": 0}
        ending = {"tokens": {**tokens, "total": sum(spent), "cache": {"read": spent.cached, "write": 0}}}
        self._insert("part", {"type": "step-finish", "reason": finish, **ending}, self._reply_id)
        times = {"created": self._reply_ms, "completed": self.sim.ms}
        self._update("message", self._reply_id, {**self._reply, **ending, "time": times, "finish": finish})
        self._execute("UPDATE session SET time_updated = ? WHERE id = ?", self.sim.ms, self.id)

    def _on_start(self) -> None:
        self._statements: list[tuple[str, tuple[Any, ...]]] = []
        self._serial = 0
        self.id = "ses_" + self.sim.hex(26)
        self.path = self._create(".local/share/opencode/opencode.db")
        project, now = self.folder.encode().hex()[-40:], self.sim.ms
        self._execute("INSERT OR IGNORE INTO project VALUES (?, ?, ?, ?)", project, self.folder, now, now)
        row = (self.id, project, self.folder, self.title, now, now)
        self._execute("INSERT INTO session VALUES (?, ?, NULL, ?, ?, '1.19.5', NULL, NULL, ?, ?, NULL)", *row)

    def _on_prompt(self, text: str) -> None:
        self._prompt_id = self._insert("message", {"role": "user", "time": {"created": self.sim.ms}, "agent": "build"})
        self._insert("part", {"type": "text", "text": text}, self._prompt_id)

    def _on_call(self, step: Step, thought: str) -> None:
        self._begin_reply()
        if thought:
            self._insert("part", {"type": "reasoning", "text": thought}, self._reply_id)
        arguments = {"command" if step.action is Action.SHELL else "filePath": step.subject}
        if step.action is Action.EDIT:
            arguments |= {"oldString": step.before, "newString": step.after}
        self._tool = {"type": "tool", "tool": TOOLS[step.action], "callID": self.call_id}
        self._state = {"status": "running", "input": arguments, "time": {"start": self.sim.ms}}
        self._tool_id = self._insert("part", {**self._tool, "state": self._state}, self._reply_id)

    def _on_result(self, step: Step) -> None:
        metadata = {"output": step.output, "exit": int(step.failed)} if step.action is Action.SHELL else {}
        state = {**self._state, "status": "completed", "output": step.output, "metadata": metadata}
        state["time"] = {"start": self._reply_ms, "end": self.sim.ms}
        self._update("part", self._tool_id, {**self._tool, "state": state})
        self._end_reply("tool-calls")

    def _on_reply(self, text: str) -> None:
        self._begin_reply()
        times = {"start": self.sim.ms, "end": self.sim.ms}
        self._insert("part", {"type": "text", "text": text, "time": times}, self._reply_id)
        self._end_reply("stop")
