"""Code mode: what a script is going to do, as far as its text shows. It is never evaluated."""

import re
from functools import cache

from systemscape.harnesses.fields import decoded
from systemscape.harnesses.tools import patch_paths

_MOST_CALLS = 16
_LITERAL = r"""("(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|`(?:[^`\\]++|\\.)*+`)"""


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    return re.compile(r"tools\.(\w{1,128}+)\s*+\("), re.compile(rf"""c(?:md|ommand)["']?\s*+:\s*+{_LITERAL}""", re.S)


def _unquote(literal: str) -> str:
    text = literal[1:-1]
    if "\\" not in text:
        return text
    try:
        return str(decoded(f'"{text}"'))
    except ValueError:  # an escape that JavaScript has and JSON lacks
        return text


def read_script(code: str) -> tuple[list[str], list[str], list[str]]:
    """The tools that it calls, the commands that it runs and the files that it patches."""
    tool, command = _patterns()
    tools = tool.findall(code)[:_MOST_CALLS]
    shell = "exec_command" in tools or "shell_command" in tools or "shell" in tools
    commands = [_unquote(literal) for literal in command.findall(code)[:_MOST_CALLS]] if shell else []
    return tools, commands, patch_paths(code.replace("\\n", "\n")) if "apply_patch" in tools else []
