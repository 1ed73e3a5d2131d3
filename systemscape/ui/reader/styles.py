"""Styles by role, from the terminal's own 16 colours, so that they read on a light or a dark background."""

from functools import cache

import urwid

from systemscape.model import Action
from systemscape.transcript import Message, Role


@cache
def style(foreground: str = "default", background: str = "default") -> urwid.AttrSpec:
    return urwid.AttrSpec(foreground, background, 16)


PLAIN = style()
STRONG = style("default,bold")
DIM = style("default,faint")
ASIDE = style("default,faint,italics")
EMPHASIS = style("default,italics")
LINK = style("default,underline")
HEADING = style("light blue,bold")
CODE = style("dark cyan")
ADDED = style("dark green")
REMOVED = ERROR = style("dark red")
CAUTION = style("brown")
CHOSEN = style("default,standout")
MATCH = style("brown,standout")

_ROLE_COLOURS = {
    Role.PROMPT: "dark green",
    Role.REPLY: "light blue",
    Role.FAILURE: "dark red",
    Role.MALFORMED: "dark red",
    Role.COMPACTION: "brown",
}
_ACTION_COLOURS = {Action.EDIT: "dark magenta", Action.ASK: "brown", Action.PLAN: "brown"}


def accent(message: Message, *, bold: bool = False) -> urwid.AttrSpec:
    if message.role is Role.TOOL:
        colour = "dark red" if message.failed else _ACTION_COLOURS.get(message.action or Action.OTHER, "dark cyan")
    elif (colour := _ROLE_COLOURS.get(message.role, "")) == "":
        return DIM
    return style(colour + ",bold" * bold)
