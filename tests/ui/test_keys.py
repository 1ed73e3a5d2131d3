from pathlib import Path

from systemscape.ui import reader
from systemscape.ui.commands import Commands
from systemscape.ui.keys import KEYS, Where

ALL = [key for keys in KEYS.values() for key in keys]


def test_the_manual_lists_exactly_the_keys_of_the_table():
    manual = (Path(__file__).parents[2] / "docs" / "usage.md").read_text(encoding="utf-8")
    rows = [line for line in manual.split("\n## Keys\n")[1].split("\n## ")[0].splitlines() if "| `" in line]
    assert rows == [f"| {group} | `{key.label}` | {key.help} |" for group, keys in KEYS.items() for key in keys]


def test_every_key_has_a_command_and_only_one_on_each_screen():
    assert all(callable(getattr(Commands, key.command)) for key in ALL if key.presses)
    for where in Where:
        presses = [press for key in ALL if where in key.where for press in key.presses]
        assert len(presses) == len(set(presses))


def test_a_key_has_the_same_name_on_an_ascii_terminal():
    assert all(key.label.isascii() for key in (*ALL, *reader.KEYS))
