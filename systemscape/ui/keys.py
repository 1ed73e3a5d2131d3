"""The one table of keys. It drives dispatch, the help screen and the manual."""

from enum import Flag, auto
from typing import NamedTuple


class Where(Flag):
    SCENE = auto()
    FLAT = auto()
    DETAILS = auto()
    HELP = auto()
    MAIN = SCENE | FLAT
    SESSION = MAIN | DETAILS
    ANY = SESSION | HELP


class Key(NamedTuple):
    label: str
    help: str
    where: Where
    command: str  # a method of Commands
    presses: dict[str, tuple[int, ...]]  # urwid's name for each key, and the command's arguments for it


KEYS: dict[str, tuple[Key, ...]] = {
    "Sessions": (
        Key("j k", "select the next or previous session", Where.MAIN, "step", {"j": (1,), "k": (-1,)}),
        Key("Tab", "go to the next session that needs you", Where.SESSION, "next_calling", {"tab": ()}),
        Key("Enter", "open the session's details and source", Where.MAIN, "open_details", {"enter": ()}),
        Key("v", "read the whole log, from the selected event", Where.SESSION, "open_reader", {"v": ()}),
        Key("o", "switch tmux to the agent's pane", Where.SESSION, "jump_to_pane", {"o": ()}),
        Key("x", "mark as seen, until its state next changes", Where.SESSION, "mark_seen", {"x": ()}),
        Key("/", "filter by text, project, agent, host or state", Where.MAIN, "open_filter", {"/": ()}),
    ),
    "Scene": (
        Key("Space", "pause or resume the tour, or a replay", Where.MAIN, "pause", {" ": ()}),
        Key("Left Right", "turn", Where.SCENE, "turn", {"left": (-1,), "right": (1,)}),
        Key("Up Down", "tilt", Where.SCENE, "tilt", {"up": (1,), "down": (-1,)}),
        Key("+ -", "zoom in or out", Where.SCENE, "zoom", {"+": (1,), "=": (1,), "-": (-1,)}),
        Key("0", "go to the overview", Where.SCENE, "overview", {"0": ()}),
    ),
    "Flat mode": (
        Key("Up Down", "select a session", Where.FLAT, "step", {"up": (-1,), "down": (1,)}),
        Key("PgUp PgDn", "move ten sessions", Where.FLAT, "step", {"page up": (-10,), "page down": (10,)}),
    ),
    "Details": (
        Key("j k", "step to an older or newer event", Where.DETAILS, "step_event", {"j": (1,), "k": (-1,)}),
        Key("Up Down", "scroll the record; PgUp and PgDn by a page", Where.DETAILS, "", {}),  # urwid's own keys
    ),
    "History": (
        Key("[ ]", "show the previous or next day", Where.MAIN, "step_day", {"[": (-1,), "]": (1,)}),
        Key("r", "replay the day as a time-lapse, or stop", Where.MAIN, "replay", {"r": ()}),
        Key("< >", "replay slower or faster", Where.MAIN, "speed", {"<": (-1,), ",": (-1,), ">": (1,), ".": (1,)}),
    ),
    "General": (
        Key("f", "switch between the scene and flat mode", Where.MAIN, "toggle_flat", {"f": ()}),
        Key("p", "hide or show all text from the logs", Where.ANY, "toggle_private", {"p": ()}),
        Key("?", "help and coverage", Where.ANY, "toggle_help", {"?": ()}),
        Key("Esc", "go back: close, clear, return to now", Where.ANY, "back", {"esc": ()}),
        Key("q Ctrl-C", "quit", Where.ANY, "quit", {"q": ()}),
    ),
}


def lookup(press: str, where: Where) -> tuple[str, tuple[int, ...]] | None:
    """The command that a key press gives there, and its arguments."""
    for group in KEYS.values():
        for key in group:
            if where in key.where and press in key.presses:
                return key.command, key.presses[press]
    return None
