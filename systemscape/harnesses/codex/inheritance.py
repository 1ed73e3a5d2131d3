"""Which records of a fork or a subagent are a copy of its parent's history, judged from the file alone."""

from systemscape.harnesses.parser import iso_seconds
from systemscape.model import Json

_BURST_GAP_SECONDS = 0.1  # a copy is restamped as it is written, in one burst
_STALL_SECONDS = 5.0  # inside a turn known to be the parent's, only a gap this long ends the copy
_TIME_DIGITS = 13  # a version 7 UUID starts with its time


def _is_timed(id: str) -> bool:
    return len(id) == 36 and id[14] == "7"


class Inheritance:
    def __init__(self, meta: Json, at: float) -> None:
        self._thread = meta["id"]
        self._created = iso_seconds(meta.get("timestamp")) or at
        self._first_own = meta.get("subagent_history_start_ordinal")
        self._forked = bool(meta.get("forked_from_id"))
        self._at = at
        self._gap = 0.0  # the silence that would end the copy; 0 until a copy is seen
        self.over = False

    def covers(self, record: Json, payload: Json) -> bool:
        """Whether the next record is inherited. Once `over`, none is."""
        if self._first_own is not None and "ordinal" in record:
            self.over = record["ordinal"] >= self._first_own
            return not self.over
        at = iso_seconds(record.get("timestamp"))
        silence, self._at = at - self._at, at
        starts = payload.get("type") in ("task_started", "turn_started")
        older = self._older(payload) if starts and (self._forked or self._gap) else None
        if record.get("type") == "session_meta" and payload.get("id") != self._thread:
            self._gap = self._gap or _BURST_GAP_SECONDS
        elif older:
            self._gap = _STALL_SECONDS
        elif older is False or silence > (self._gap or _BURST_GAP_SECONDS) or (starts and not self._gap):
            self.over = True
        return bool(self._gap) and not self.over

    def _older(self, start: Json) -> bool | None:
        """Whether a turn began before this thread did; None if it does not say."""
        turn = start.get("turn_id") or ""
        if _is_timed(turn) and _is_timed(self._thread):
            return bool(turn[:_TIME_DIGITS] < self._thread[:_TIME_DIGITS])
        return bool(began < int(self._created)) if (began := start.get("started_at")) else None
