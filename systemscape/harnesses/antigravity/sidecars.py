"""What an Antigravity transcript leaves out: its working folder, its parent, and that it waits for the user."""

import os
from collections.abc import Iterator

from systemscape.harnesses.antigravity.transcript import ALIAS_SECONDS, conversation_id, prompt_alias
from systemscape.harnesses.fields import milli_seconds, string
from systemscape.harnesses.parser import DatabaseParser, Parser, Query
from systemscape.model import Json, Presence, Status, Wait

_ROUNDING_SECONDS = 2  # a transcript's times are cut to whole seconds, so they can be the earlier of the two
_WAITING = 9  # a step's status
_LAST_STEPS = "SELECT idx, status, length(permissions) AS permissions FROM steps ORDER BY idx DESC LIMIT 8"


class HistoryParser(Parser):
    """The prompts typed in every conversation. The first of each has no id, so it is matched by text and time."""

    _last = "", ""  # the conversation and the folder, which most prompts repeat

    def feed(self, record: Json, offset: int) -> None:
        project = string(record.get("workspace"))
        if not project:
            return
        if id := string(record.get("conversationId")):
            if (id, project) != self._last:
                self._last = id, project
                self.log.annotate(id, project=project)
        elif record.get("type") != "slash_command":
            earliest = milli_seconds(record["timestamp"]) - _ROUNDING_SECONDS
            for at in (earliest, earliest + ALIAS_SECONDS):
                self.log.annotate(prompt_alias(record["display"], at), project=project)


class WorkspacesParser(Parser):
    """Each working folder's latest conversation."""

    def feed(self, record: Json, offset: int) -> None:
        for folder, id in record.items():
            if type(id) is str:
                self.log.annotate(id, project=folder)


class LinkParser(Parser):
    """A parent's note of one subagent."""

    def feed(self, record: Json, offset: int) -> None:
        role = string((record.get("subagentDescriptor") or {}).get("role"))
        self.log.annotate(record["conversationId"], parent=conversation_id(self.path), title=role)


class StepsParser(DatabaseParser):
    """A conversation's own database. Its steps are protobuf, which is left alone: only their status is read."""

    tables = frozenset({"steps"})

    def changes(self, query: Query) -> Iterator[tuple[int, Json]]:
        steps = query(_LAST_STEPS, ())
        step: Json = next((step for step in steps if step["status"] == _WAITING), {"idx": 0, "status": None})
        yield step["idx"], step

    def feed(self, record: Json, offset: int) -> None:
        waiting = record["status"] == _WAITING
        wait = Wait.APPROVAL if record.get("permissions") else Wait.QUESTION
        id = os.path.basename(self.path).removesuffix(".db")
        self.log.presence(id, Presence(0, Status.WAITING, wait) if waiting else None)
