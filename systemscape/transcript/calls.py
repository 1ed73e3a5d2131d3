"""Everything heard about one tool call, and the parts of its message."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import orjson

from systemscape.harnesses.tools import summarise
from systemscape.model import NestedCall
from systemscape.model.records import decode
from systemscape.text import Gate, age
from systemscape.transcript.messages import Form, Part
from systemscape.transcript.steps import Steps, complete

_CONTEXT_LINES = 3
# Comparing is quadratic at worst, so a larger edit is shown as all out, then all in.
_MOST_COMPARED_LINES, _MOST_COMPARED_CHARS = 2_000, 256 * 1024


def _encodable(value: Any) -> Any:
    if type(value) is str:
        return value.encode(errors="replace").decode()
    if type(value) is dict:
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    if type(value) is list:
        return [_encodable(item) for item in value]
    return str(value) if type(value) is int and value.bit_length() > 63 else value


def encode(value: Any, option: int = 0) -> bytes:
    """As JSON, although it may hold lone surrogates, which orjson refuses."""
    try:
        return orjson.dumps(value, default=str, option=option)
    except orjson.JSONEncodeError:
        try:
            return orjson.dumps(_encodable(value), default=str, option=option)
        except (orjson.JSONEncodeError, RecursionError):
            return b'"nested too deeply to show"'


def as_json(value: Any) -> str:
    return encode(value, orjson.OPT_INDENT_2).decode()


def indented(raw: bytes) -> Steps[str]:
    """A record laid out for reading, or as it is where it is not JSON."""
    with suppress(ValueError):
        value = decode(raw)
        yield
        raw = encode(value, orjson.OPT_INDENT_2)
    yield
    return raw.decode(errors="replace")


def raw_part(raw: bytes, gate: Gate) -> Part:
    return Part(Form.JSON, lambda: complete(indented(raw)), gate)


def _diff(path: str, before: str, after: str, gate: Gate) -> str:
    from difflib import SequenceMatcher

    lines = [f"*** {path}"] * bool(path)
    if not before or len(before + after) > _MOST_COMPARED_CHARS or (before + after).count("\n") > _MOST_COMPARED_LINES:
        sides = (("-", before), ("+", after))
        return "\n".join(
            lines + [sign + text.removesuffix("\n").replace("\n", f"\n{sign}") for sign, text in sides if text]
        )
    # Gated first: a hunk alone may lack the lines that show it to be part of a private key.
    old, new = gate.body(before).splitlines(), gate.body(after).splitlines()
    for number, hunk in enumerate(SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES)):
        lines += ["@@"] * bool(number)
        for change, old_start, old_end, new_start, new_end in hunk:
            lines += [f"{' ' if change == 'equal' else '-'}{line}" for line in old[old_start:old_end]]
            lines += [f"+{line}" for line in new[new_start:new_end] if change != "equal"]
    return "\n".join(lines)


def _is_shown(value: Any, shown: list[str], depth: int = 2) -> bool:
    if type(value) not in (list, dict) or not value or not depth:
        return value in shown
    return all(_is_shown(item, shown, depth - 1) for item in (value.values() if type(value) is dict else value))


def _arguments(arguments: Any, shown: list[str]) -> str:
    """One `name: value` for each argument that is not on show already."""
    if type(arguments) is not dict:
        return (
            "" if not arguments or arguments in shown else arguments if type(arguments) is str else as_json(arguments)
        )
    lines = []
    for name, value in arguments.items():
        if not _is_shown(value, shown):
            text = value if type(value) is str else encode(value).decode()
            text = text if type(value) is str or len(text) < 60 else as_json(value)
            lines.append(f"{name}: {text}".replace("\n", "\n  "))
    return "\n".join(lines)


def _duration(seconds: float) -> str:
    return f"{1000 * seconds:.0f}ms" if seconds < 1 else f"{seconds:.3g}s" if seconds < 60 else age(seconds)


def _nested_heading(call: NestedCall, gate: Gate) -> str:
    facts = [
        "arguments not recorded" * (call.arguments is None),
        call.status,
        "" if call.seconds is None else _duration(call.seconds),
        "" if call.cost is None else f"${call.cost:.4g}",
    ]
    return " · ".join(filter(None, [f"{call.tool} {gate.excerpt(summarise(call.arguments))}".strip(), *facts]))


@dataclass(slots=True)
class Call:
    announced: bool = False  # the call itself was heard, and not only what followed it
    summary: str = ""
    arguments: Any = None
    script: str = ""
    edits: dict[tuple[str, ...], None] = field(default_factory=dict)  # each (path, before, after), or (patch,)
    nested: dict[str, NestedCall] = field(default_factory=dict)
    output: str = ""

    def merge(self, call: NestedCall) -> None:
        """What a later report of a nested call leaves empty keeps its value."""
        earlier = self.nested.get(call.id, call)
        self.nested[call.id] = NestedCall._make(
            old if new is None or new == "" else new for old, new in zip(earlier, call, strict=True)
        )

    def parts(self, gate: Gate, failed: bool) -> Iterator[Part]:
        if self.script:
            yield Part(Form.CODE, self.script, gate)
        shown = [text for text in (self.summary, self.script, *(text for edit in self.edits for text in edit)) if text]
        yield Part(Form.ARGUMENTS, partial(_arguments, self.arguments, shown), gate)
        for edit in self.edits:
            if len(edit) == 1:
                yield Part(Form.DIFF, edit[0], gate)
            else:
                path, before, after = edit
                yield Part(Form.DIFF, partial(_diff, path * (path != self.summary), before, after, gate), gate)
        for call in self.nested.values():
            yield Part(Form.NESTED, partial(_nested_heading, call, gate), gate)
            heading = gate.excerpt(summarise(call.arguments))
            yield Part(Form.ARGUMENTS, partial(_arguments, call.arguments, [heading]), gate, nested=True)
            if call.error:
                yield Part(Form.ERROR, call.error, gate, nested=True)
            if call.output and call.output != call.error:
                yield Part(Form.OUTPUT, call.output, gate, nested=True)
        if self.output:
            yield Part(Form.ERROR if failed else Form.OUTPUT, self.output, gate)
