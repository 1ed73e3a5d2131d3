"""A rollout's words. Most are written twice, as the model saw them and as the screen showed them, and count once."""

from collections import deque
from collections.abc import Sequence
from typing import Any

from systemscape.harnesses.codex.outcomes import show_images
from systemscape.harnesses.fields import inside
from systemscape.harnesses.parser import text_of
from systemscape.harnesses.recent import Recent
from systemscape.model import Detail, Json, Sink

_INJECTED = (
    *("# AGENTS.md instructions", "<environment_context>", "<user_instructions>", "<recommended_plugins>"),
    *("<turn_aborted>", "<skill>", "<subagent_notification>", "<user_action>", "<hook_prompt", "<goal_context>"),
)
_MATCHED_CHARS = 64
_MOST_UNDONE = 4096  # turns


class Messages:
    def __init__(self, sink: Sink, detail: Detail | None, *, child: bool, titled: bool) -> None:
        self._sink = sink
        self._detail = detail
        self.child = child
        self._titled = titled
        self._unmatched: Recent[str, bool] = Recent(64)  # the start of a text, and whether it was the screen's copy
        self._leaf: str | None = None  # the latest prompt or undo: for a reader, these are the nodes of a tree
        self._above: deque[str | None] = deque(maxlen=_MOST_UNDONE)  # the node before each turn that still stands

    def new_turn(self) -> None:
        self._unmatched.clear()

    def _is_twin(self, text: str, shown: bool) -> bool:
        start = text[:_MATCHED_CHARS]
        if self._unmatched.pop(start, shown) is not shown:
            return True
        self._unmatched.put(start, shown)
        return False

    def reply(self, key: str, at: float, text: str, *, shown: bool) -> None:
        if not shown and "<" in text:  # the screen's copy has no citations, and a plan is an item of its own
            before, planned, rest = text.partition("<oai-mem-citation>")[0].partition("<proposed_plan>")
            text = before + rest.partition("</proposed_plan>")[2] if planned else before
        if (text := text.strip()) and not self._is_twin(text, shown):
            self._sink.reply(key, at, text)

    def reasoning(self, at: float, texts: Sequence[Any], *, shown: bool) -> None:
        fresh = [text for text in texts if type(text) is str and text and not self._is_twin(text, shown)]
        if fresh and self._detail:
            self._detail.reasoning(at, "\n\n".join(fresh))

    def prompt(self, key: str, at: float, message: Json) -> None:
        content = message.get("content")
        text = text_of(content or message.get("message"))
        if text.startswith("# Context from my IDE setup:"):
            context, found, request = text.partition("## My request for Codex:")
            if found:
                text = request.strip()
                if self._detail:
                    self._detail.injected(at, context)
        if not self.child:
            self._sink.prompt(key, at, text or "[image]")
        else:  # written by its parent
            self._sink.note(key, at, text)
            self._sink.begin_turn(at)
            if not self._titled:
                self._titled = True
                self._sink.describe(title=text)
        if self._detail:
            self._detail.link(key, self._leaf)
            self._above.append(self._leaf)
            self._leaf = key
            listed = [*(message.get("images") or ()), *(message.get("local_images") or ())]
            show_images(self._detail, content or [{"type": "image", "path": place} for place in listed])

    def undo(self, key: str, at: float, turns: int) -> None:
        """The turns that were undone stay in the file, and become a branch of their own."""
        if self._detail:
            for _ in range(min(turns, len(self._above))):
                self._leaf = self._above.pop()
            self._detail.link(key, self._leaf)
            self._leaf = key
        self._sink.note(key, at, f"Turns undone: {turns}")

    def context(self, key: str, at: float, message: Json, *, bare: bool) -> None:
        """A message to the model: injected text, a ! command, or a prompt, which only a bare file has nowhere else."""
        text = text_of(message["content"])
        if message["role"] != "user" or text.startswith(_INJECTED):
            if bare and text.startswith("<environment_context>"):
                policy = inside(text, "approval_policy")
                self._sink.describe(project=inside(text, "cwd"), unattended=policy == "never")
        elif text.startswith("<user_shell_command>"):
            self._sink.note(key, at, f"! {inside(text, 'command')}")
        else:
            if bare:
                self.prompt(key, at, message)
            return
        if self._detail:
            self._detail.injected(at, text)

    def mail(self, key: str, at: float, message: Json) -> None:
        """From another agent. The body may be encrypted."""
        text = text_of(message.get("content"))
        heading, found, body = text.partition("Payload:\n")
        what = "a task" if "NEW_TASK" in heading else "a message"
        author = str(message.get("author") or "").rpartition("/")[2] or "another agent"
        self._sink.note(key, at, f"From {author}: {(body if found else text).strip() or what}")
