"""The reader's one table of keys. It drives dispatch, the help sheet and the manual."""

from typing import NamedTuple


class Key(NamedTuple):
    label: str
    help: str
    command: str  # a method of LogView
    presses: dict[str, tuple[int, ...]]  # urwid's name for each key, and the command's arguments for it


KEYS: tuple[Key, ...] = (
    Key("j k", "go to the next or previous message", "step", {"j": (1,), "k": (-1,)}),
    Key("Down Up", "scroll by a line, as the wheel does", "scroll", {"down": (1,), "up": (-1,)}),
    Key("PgDn Space PgUp", "scroll by a page", "page", {"page down": (1,), " ": (1,), "page up": (-1,)}),
    Key("g Home", "go to the start", "to_start", {"g": (), "home": ()}),
    Key("G End", "go to the end, and follow the log as it grows", "to_end", {"G": (), "end": ()}),
    Key("/", "search, in any case", "ask", {"/": ()}),
    Key("n N", "go to the next or previous match", "find", {"n": (1,), "N": (-1,)}),
    Key("Enter", "unfold or fold the message", "toggle", {"enter": ()}),
    Key("z Z", "fold or unfold every message; again for the usual folds", "fold_all", {"z": (0,), "Z": (1,)}),
    Key("i", "inspect the message's records as raw JSON", "inspect", {"i": ()}),
    Key("a", "show or hide injected text and all other records", "toggle_everything", {"a": ()}),
    Key("t", "switch to the next branch", "next_branch", {"t": ()}),
    Key("s", "switch to the next session of a database", "next_session", {"s": ()}),
    Key("e", "list the diagnostics", "diagnose", {"e": ()}),
    Key("r", "reload", "reload", {"r": ()}),
    Key("b -", "browse the file's folder", "browse", {"b": (), "-": ()}),
    Key("p", "hide or show all text from the log", "", {}),  # the host's: see Reader
    Key("?", "list these keys", "help", {"?": ()}),
    Key("Esc", "go back: close a sheet, end a search, leave", "back", {"esc": ()}),
    Key("q", "leave the reader", "leave", {"q": ()}),
)
COMMANDS = {press: (key.command, arguments) for key in KEYS for press, arguments in key.presses.items()}
