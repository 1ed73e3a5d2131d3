"""A rollout's tool calls. Each is a call, then items that say what it really did, then the output the model saw."""

from dataclasses import dataclass, field
from typing import Any

from systemscape.harnesses.codex import outcomes
from systemscape.harnesses.codex.script import read_script
from systemscape.harnesses.fields import error_message, exited
from systemscape.harnesses.parser import iso_seconds
from systemscape.harnesses.recent import Recent
from systemscape.harnesses.tools import (
    ASK,
    EDIT,
    OTHER,
    READ,
    SHELL,
    SPAWN,
    arguments_of,
    command_line,
    current_steps,
    patch_paths,
    summarise,
)
from systemscape.model import Action, Cause, Detail, Json, NestedCall, Sink, Wait

_SHELLS = ("shell", "shell_command", "exec_command", "local_shell", "container.exec")
_ACTIONS = {
    **dict.fromkeys((*_SHELLS, "write_stdin"), SHELL),
    **dict.fromkeys(("read_file", "list_dir", "grep_files", "view_image", "read_mcp_resource"), READ),
    **dict.fromkeys(("web_search", "web__run", "tool_search"), READ),
    **dict.fromkeys(("spawn_agent", "wait_agent", "wait", "resume_agent", "followup_task"), SPAWN),
    "apply_patch": EDIT,
    "request_user_input": ASK,
}
_MOST_ITEMS = 64  # whose outputs and paths one call keeps


@dataclass(slots=True)
class _Call:
    key: str
    at: float
    tool: str
    summary: str = ""
    script: bool = False
    vague: bool = False  # a script that builds its commands, so that only its items can summarise it
    commands: list[str] = field(default_factory=list)  # those of a script that no item has reported yet
    polls: "_Call | None" = None  # the call that started the process which this one waits on
    cause: Cause | None = None
    failure: str = ""
    outputs: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)


class Calls:
    def __init__(self, sink: Sink, detail: Detail | None) -> None:
        self._sink = sink
        self._detail = detail
        self.policy = ""  # when the user is asked to approve a call
        self._open: Recent[str, _Call] = Recent()
        # Calls that returned while their command ran on, by call id, process id or command.
        self._lingering: Recent[str, _Call] = Recent()
        self._script: _Call | None = None  # the latest
        self._itemised = False  # this file reports what scripts do as items

    def begin(self, key: str, at: float, tool: str, given: Any) -> None:
        call = _Call(key, at, tool)
        arguments = arguments_of(given)
        if tool == "exec" and type(given) is str and "input" in arguments:
            action, paths = self._read_script(call, given)
            escalated = "require_escalated" in given
        else:
            action, paths = self._read_arguments(call, arguments)
            escalated = arguments.get("sandbox_permissions") == "require_escalated"
            escalated = escalated or bool(arguments.get("with_escalated_permissions"))
        self._open.put(key, call)
        self._sink.call(key, at, tool, action, call.summary, arguments, paths)
        if escalated and self.policy not in ("never", "untrusted"):  # these two refuse it without asking
            self._sink.wait(key, at, Wait.APPROVAL, call.summary, certain=False)
        elif call.polls or (action is SHELL and self.policy == "on-request" and "rm -" not in call.summary):
            self._sink.running(key)  # inside the sandbox, only a destructive command is put to the user
        if self._detail:
            if call.script and tool == "exec":
                self._detail.script(key, given)
            elif paths:
                self._detail.patch(key, _patch_in(arguments))

    def _read_script(self, call: _Call, code: str) -> tuple[Action, list[str]]:
        tools, call.commands, paths = read_script(code)
        call.script, self._script = True, call
        call.summary = "; ".join(call.commands + ([", ".join(paths)] if paths else []))
        if not call.summary:
            call.vague = True
            call.summary = ", ".join(dict.fromkeys(tools)) or code
        actions = [_ACTIONS.get(tool, OTHER) for tool in tools] or [OTHER]
        return next((action for action in (SHELL, EDIT) if action in actions), actions[0]), paths

    def _read_arguments(self, call: _Call, arguments: Json) -> tuple[Action, list[str]]:
        tool = call.tool
        action = _ACTIONS.get(tool, OTHER)
        if tool == "apply_patch" or tool in _SHELLS:
            text = _patch_in(arguments)
            if tool == "apply_patch" or text.startswith(("apply_patch", "applypatch")):
                paths = patch_paths(text)
                call.summary = ", ".join(paths)
                folder = arguments.get("workdir")
                return EDIT, [f"{folder}/{path}" if folder and path[0] != "/" else path for path in paths]
            call.summary = text
        elif tool == "write_stdin":
            call.polls = self._lingering.get(f"process {arguments.get('session_id')}")
            command = call.polls.summary if call.polls else "a running command"
            call.summary = f"{command} < {typed!r}" if (typed := arguments.get("chars")) else command
        elif tool == "wait" and "cell_id" in arguments:  # for a script that is still running
            call.summary = self._script.summary if self._script else "a running script"
            call.script, call.polls, self._script = True, self._script, call
            if call.polls:
                call.polls.polls = None  # or a long run of waits would be kept as a chain
            return SHELL, []
        elif tool == "update_plan" and type(steps := arguments.get("plan")) is list:
            call.summary = current_steps(steps)
        else:
            call.summary = summarise(arguments)
        return action, []

    def item(self, id: str, stamp: Any, tool: str, item: Json) -> bool:
        """Take the harness's own account of an action. Returns whether it belongs to a known call."""
        call = self._open.get(id) or self._lingering.pop(id, None)
        nested = call is None
        command = command_line(item.get("command")) if nested else ""
        if call is None and (call := self._script_of(command)) is None:
            return False
        cause, output = outcomes.item_cause(item), outcomes.item_output(item)
        paths = outcomes.changed_paths(item) if "changes" in item and not cause else []
        failure = exited(item.get("exit_code"), output) if cause else ""
        if cause is Cause.DENIED:
            failure = failure or "Refused by the user"
        late = call.key not in self._open
        if nested:
            self._itemised = True
            if self._detail:
                self._show_nested(self._detail, call.key, id, tool, item, output if late else "")
            elif call.vague and not late and (summary := command or ", ".join(paths)):
                call.vague, call.summary = False, summary
                self._sink.call(call.key, call.at, call.tool, SHELL if command else EDIT, summary)
        if not late:
            if cause and not call.cause:
                call.cause, call.failure = cause, failure
            if len(call.outputs) < _MOST_ITEMS:
                call.outputs.append(output)
                call.paths += paths
        elif not call.cause and not any(other.polls is call and not other.script for other in self._open.values()):
            # A command that outlives an interrupt is killed or forgotten: however it ends, it is no failure.
            call.cause = cause
            if cause or not self._detail:
                self._sink.result(call.key, iso_seconds(stamp), failure or output, cause, paths)
        return True

    def _script_of(self, command: str) -> _Call | None:
        """The items of a script have ids of their own, and a slow command's comes long after its script returned."""
        scripts = [call for call in self._open.values() if call.script]
        for call in scripts:
            if command in call.commands:
                call.commands.remove(command)
                return call
        return self._lingering.pop(f"command {command}", None) or (scripts[-1] if scripts else None)

    @staticmethod
    def _show_nested(detail: Detail, key: str, id: str, tool: str, item: Json, output: str) -> None:
        span = item.get("duration")
        seconds = round(span.get("secs", 0) + span.get("nanos", 0) / 1e9, 3) if type(span) is dict else None
        arguments = item.get("arguments") or item.get("invocation")
        if "command" in item:
            arguments = {"cmd": command_line(item["command"])}
        elif "changes" in item:
            arguments = {"path": ", ".join(outcomes.changed_paths(item))}
        elif arguments is None:
            arguments = {name: item[name] for name in ("query", "path", "prompt") if name in item}
        error = f"exit code {code}" if (code := item.get("exit_code")) else error_message(item.get("error"))
        status = str(item.get("status") or "completed")
        detail.nested(key, NestedCall(id, item.get("tool") or tool, arguments, status, seconds, error, output=output))
        outcomes.show_changes(detail, key, item)

    def finish(self, key: str, at: float, given: Any) -> None:
        read = outcomes.read_output(given)
        body, cause, code, process = read.body, read.cause, read.code, read.process
        call = self._open.pop(key, None) or _Call(key, at, "")
        if call.script and code and not self._itemised:
            cause = Cause.ERROR
        if call.polls and not call.script and cause is Cause.ERROR:  # its process's item may have told of it already
            cause, call.polls.cause = None if call.polls.cause else cause, cause
        # A refusal ends as "aborted by user" too; but a command that an interrupt killed did not fail.
        if call.cause and (cause is not Cause.INTERRUPTED or call.cause is Cause.DENIED):
            cause = call.cause

        if not call.script:
            for output in call.outputs:  # the model's copy may have been cut
                body = output if len(output) > len(body) else body
        elif unprinted := [output for output in call.outputs if output.strip() not in body]:
            body = "\n".join([body.rstrip(), *unprinted]).lstrip("\n")
        if self._detail:
            shown = call.script and self._itemised  # each of its commands has a row, with its status
            text = outcomes.in_full(read.header, body if shown else exited(code, body))
        elif cause:
            text = call.failure or exited(code, body.removeprefix("Script error:\n"))
        else:
            text = body
        self._sink.result(key, at, text, cause, call.paths)
        if self._detail:
            outcomes.show_images(self._detail, given)

        call.cause = cause
        if process and not call.polls:
            self._lingering.put(f"process {process}", call)
        if call.commands or process:
            self._linger(call)

    def end_turn(self) -> None:
        for call in self._open.values():
            call.cause = Cause.INTERRUPTED
            self._linger(call)
        self._open.clear()

    def _linger(self, call: _Call) -> None:
        call.outputs, call.failure = [], ""
        for name in [f"command {command}" for command in call.commands] or (call.key,):
            self._lingering.put(name, call)


def _patch_in(arguments: Json) -> str:
    """The patch of an `apply_patch` call, or the command of a shell call, which may hold one."""
    return command_line(
        arguments.get("cmd") or arguments.get("command") or arguments.get("input") or arguments.get("patch")
    )
