"""What the mock model answers to each prompt, and the small project that it works on."""

from dataclasses import dataclass
from typing import Literal

HOME = "/home/dev"
PROJECT = f"{HOME}/work/shop"
FILE, OLD, NEW = f"{PROJECT}/cart.py", "    return sum(prices) - 1", "    return sum(prices)"
SLOW_SECONDS = 40  # longer than systemscape waits before it suspects an approval
PROJECT_FILES = {
    "cart.py": f"def total(prices):\n{OLD}\n",
    "test_cart.py": "from cart import total\n\nif total([1, 2]) != 3:\n    raise SystemExit('total is off by one')\n",
    "slow_job.sh": f"echo started\nsleep {SLOW_SECONDS}\necho finished\n",
}


@dataclass(frozen=True, slots=True)
class Step:
    """One response: a tool call, a reply ("say") or an HTTP 400 ("refuse")."""

    kind: Literal["shell", "guarded", "read", "edit", "spawn", "join", "say", "refuse"]
    text: str = ""
    failure: str = ""  # what the command prints as it fails
    commit: bool = False
    thinks: float = 0  # seconds before the response


TEST = "Run the tests and tell me what fails."
FIX = "Fix the bug and commit it."
DELEGATE = "Have a subagent measure the cart module."
CHILD = "Count the lines of cart.py and report the number."
LOG = "Show me the latest commit."
BROKEN = "Translate the readme."
STORY = "Explain the design."
GUARDED = "Run the slow job, outside the sandbox."
TEDIOUS = "Think about it for a long time."
SCRIPT = {
    TEST: [
        Step("shell", "ls"),
        Step("shell", "python3 -B test_cart.py", failure="total is off by one"),
        Step("say", "One test fails."),
    ],
    FIX: [
        Step("read", "cart.py"),
        Step("edit", "cart.py"),
        Step("shell", "git commit -am 'Fix cart total'", commit=True),
        Step("say", "Fixed total() and committed the change."),
    ],
    DELEGATE: [Step("spawn", CHILD), Step("join"), Step("say", "The subagent has the task.")],
    CHILD: [Step("shell", "wc -l cart.py"), Step("say", "cart.py has 2 lines.")],
    LOG: [Step("shell", "git log -1 --oneline"), Step("say", "That is the latest commit.")],
    BROKEN: [Step("refuse", "The scripted model rejects this request.")],
    STORY: [Step("say", "The cart adds up its prices.", thinks=5)],
    GUARDED: [Step("guarded", "sh slow_job.sh", thinks=3), Step("say", "The slow job is done.")],
    TEDIOUS: [Step("say", "Nothing comes to mind.", thinks=120)],
}


def steps(harness: str, prompt: str) -> list[Step]:
    """Only Codex needs a call of its own to await a subagent."""
    return [step for step in SCRIPT[prompt] if step.kind != "join" or harness.startswith("codex")]
