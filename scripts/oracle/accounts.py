"""Two accounts of one run, as lines to compare: what the script did, and what systemscape says."""

import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from mock_model import Answer, Json, Usage, tool_call
from programs import PROGRAMS
from sandbox import SYSTEMSCAPE
from script import CHILD, FILE, PROJECT, Step, steps

_ACTIONS = {"shell": "shell", "read": "read", "edit": "edit", "spawn": "spawn", "join": "spawn", "say": "other"}
CLEAN = "0 malformed, 0 skipped, 0 errors, unknown types {}, left out []"
_TAKEN_BACK = "The request got no answer and was taken back"  # Gemini CLI does not log the error
# What a harness puts before or after the words that matter.
_FRAMING = {
    "failure": r"^(API Error: )?400 | raw-http-request=.*",
    "receipt": r" \(inferred\)$",
    "tool": f"^{PROJECT}/",
}


def scripted(harness: str, turns: Sequence[tuple[str, str]], answers: Sequence[Answer]) -> list[str]:
    """From the script, git and the mock model's own tally. Nothing here reads a log."""
    sessions: list[list[str]] = []
    for verb, prompt in turns:
        if verb != "resume":
            sessions.append([])
        sessions[-1].append(prompt)
        sessions += [[step.text] for step in steps(harness, prompt) if step.kind == "spawn"]
    lines = []
    for prompts in sessions:
        served = [answer for answer in answers if answer.prompt in prompts and answer.step.kind != "refuse"]
        events = [line for prompt in prompts for line in _turn(harness, prompt, served)]
        kinds = [line.split()[0] for line in events]
        usage = Usage(*(sum(answer.usage[place] for answer in served) for place in range(len(Usage._fields))))
        lines += [
            _heading(PROGRAMS[harness].name, PROJECT, 1 if prompts == [CHILD] else None),
            *events,
            _totals([kinds.count(kind) for kind in ("prompt", "tool", "failure", "receipt")], usage),
            *(f"  model {answer.model}" for answer in served[-1:]),
        ]
    return [*lines, CLEAN]


def _turn(harness: str, prompt: str, served: Sequence[Answer]) -> Iterator[str]:
    if prompt != CHILD:  # which no human typed
        yield _event("prompt", prompt)
    script = steps(harness, prompt)
    # A harness that is told of its subagent's result after the turn asks for one more reply.
    again = sum(answer.prompt == prompt and answer.step == script[-1] for answer in served) - 1
    for step in script + script[-1:] * again:
        if step.kind == "refuse":
            yield _event("failure", _TAKEN_BACK if harness == "gemini" else step.text, "api")
        elif step.kind == "say" and not (harness == "gemini" and prompt == CHILD):
            yield _event("reply", step.text)
        else:
            yield from _call(harness, step)


def _call(harness: str, step: Step) -> Iterator[str]:
    name, arguments = tool_call(harness, step)
    tool = name.rpartition(".")[2]
    if step.kind == "spawn" and isinstance(arguments, dict):
        step = Step("spawn", arguments.get("description", step.text))
    elif step.kind == "read" and harness.startswith("codex"):
        step = Step("shell", f"cat {step.text}")
    yield _event("tool", step.text, tool, _ACTIONS[step.kind], *[FILE] * (step.kind == "edit"))
    if step.failure:
        yield _event("failure", f"Exit code 1 {step.failure}", tool, "error")
    if step.commit:
        yield _event("receipt", subprocess.check_output(["git", "log", "-1", "--format=%h %s"], text=True).strip())


def reported(home: Path) -> list[str]:
    """From `systemscape --json`. A harness's own notices are left out."""
    document = _ask(home)
    sessions = sorted(document["sessions"], key=lambda session: (bool(session["parent"]), session["latest"]))
    numbers = {session["id"]: number for number, session in enumerate(sessions, 1)}
    lines = []
    for session in sessions:
        lines.append(_heading(session["agent"], session["project"], numbers.get(session["parent"], session["parent"])))
        for event in reversed(document["events"]):
            if event["session"] == session["id"] and (kind := event["kind"]) != "event":
                text = re.sub(_FRAMING.get(kind, ""), "", event["text"])
                lines.append(_event(kind, text, event["tool"], event["action"], event["cause"], *event["paths"]))
        counts = [session["counts"][name] for name in ("prompts", "tool_calls", "failures", "commits")]
        usage = Usage(*(session["tokens"][name] for name in Usage._fields))
        lines += [_totals(counts, usage), *[f"  model {session['model']}"] * any(usage)]
    return [*lines, soundness(home)]


def soundness(home: Path) -> str:
    """What `systemscape sources` could not read, which should be CLEAN."""
    sources = _ask(home, "sources")
    unknown = {name: count for found in sources["harnesses"] for name, count in found["unknown_types"].items()}
    gaps = [gap["why"] for found in sources["harnesses"] for gap in found["left_out"]]
    faults = "{malformed_lines} malformed, {skipped_lines} skipped, {errors} errors".format(**sources["coverage"])
    return f"{faults}, unknown types {unknown}, left out {gaps}"


def _ask(home: Path, *command: str) -> Json:
    document: Json = json.loads(subprocess.check_output([*SYSTEMSCAPE, *command, "--json", "--home", home]))
    return document


def _heading(agent: str, project: str, parent: object) -> str:
    return f"{agent} in {project}" + (f", a subagent of session {parent}" if parent else "")


def _event(kind: str, text: str, *facts: str | None) -> str:
    return f"  {kind} [{' '.join(filter(None, facts))}] {text}"


def _totals(counts: Sequence[int], usage: Usage) -> str:
    return "  {} prompts, {} calls, {} failures, {} commits, {}".format(*counts, usage)
