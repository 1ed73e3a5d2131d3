"""A script that calls tools counts as one call, which takes its summary, failure and edits from theirs."""

from dataclasses import dataclass, field

from systemscape.model import Action

_BY_WEIGHT = (Action.OTHER, Action.READ, Action.SPAWN, Action.EDIT, Action.SHELL)
_MOST_SUMMARIES = 8
_MOST_PATHS = 256
_LONGEST_SUMMARY = 1024  # characters


@dataclass(slots=True)
class Script:
    action: Action = Action.OTHER
    failure: str = ""  # of the first call that failed
    paths: list[str] = field(default_factory=list)
    _summaries: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        return "; ".join(self._summaries)

    def started(self, tool: str, action: Action, summary: str) -> None:
        if action in _BY_WEIGHT:
            self.action = max(self.action, action, key=_BY_WEIGHT.index)
        if len(self._summaries) < _MOST_SUMMARIES:
            self._summaries.append((summary if action is Action.SHELL else f"{tool} {summary}")[:_LONGEST_SUMMARY])

    def failed(self, text: str) -> None:
        self.failure = self.failure or text

    def edited(self, paths: list[str]) -> None:
        self.paths = list(dict.fromkeys(self.paths + paths))[:_MOST_PATHS]
