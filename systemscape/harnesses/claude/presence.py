"""`sessions/<pid>.json`: what a running Claude Code says of itself, and the only record of an open approval dialog."""

from systemscape.harnesses.fields import milli_seconds
from systemscape.harnesses.parser import Parser
from systemscape.model import Json, Presence, Status, Wait

_STATUSES = {"busy": Status.BUSY, "idle": Status.IDLE, "waiting": Status.WAITING}
_WAITS = {"permission prompt": Wait.APPROVAL, "sandbox request": Wait.APPROVAL, "input needed": Wait.QUESTION}


class ClaudePresence(Parser):
    _session = ""

    def feed(self, record: Json, offset: int) -> None:
        session = record.get("sessionId")
        if self._session and session != self._session:  # /clear and /resume switch sessions within one process
            self.log.presence(self._session, None)
            self._session = ""
        if not session or record.get("kind") == "daemon":
            return
        status = _STATUSES.get(record.get("status", ""))
        launched = milli_seconds(record.get("startedAt"))
        presence = Presence(
            at=milli_seconds(record.get("statusUpdatedAt") or record.get("updatedAt")) or launched,
            status=status,
            wait=_WAITS.get(record.get("waitingFor", ""), Wait.DIALOG) if status is Status.WAITING else None,
            pid=int(record["pid"]),
            launched=launched,
            start_ticks=str(record.get("procStart") or ""),
            namespace=str(record.get("pidDomain") or ""),
            project=str(record.get("cwd") or ""),
        )
        self._session = str(session)
        self.log.presence(self._session, presence)
