"""What the dialogs share: a rounded frame, and scrolling text."""

from typing import Any

import urwid

from systemscape.ui.lines import Line


def text(line: Line, wrap: urwid.WrapMode = urwid.WrapMode.SPACE) -> urwid.Text:
    return urwid.Text([*line] or "", wrap=wrap)


def labelled(label: Line, value: Line, cells: int) -> urwid.Columns:
    """A value that wraps beside its label."""
    return urwid.Columns([(cells, text(label, urwid.WrapMode.CLIP)), text(value)])


def scrolling(body: "urwid.ListWalker[Any, Any]") -> urwid.Widget:
    return urwid.ScrollBar(urwid.ListBox(body), thumb_char="▐", attr="dim", wheel_step=3)


def framed(body: urwid.Widget, title: Line) -> urwid.Widget:
    box = urwid.LineBox(
        urwid.AttrMap(urwid.Padding(body, left=1), {None: "plain"}),
        [*title],
        title_align="left",
        tlcorner="╭",
        trcorner="╮",
        blcorner="╰",
        brcorner="╯",
    )
    return urwid.AttrMap(box, {None: "rule"})
