"""What a restless user does: any key but those that quit, and any size of pane."""

from random import Random

from systemscape.ui.keys import KEYS
from systemscape.ui.reader import KEYS as READER_KEYS

_PRESSES = [press for keys in KEYS.values() for key in keys if key.command != "quit" for press in key.presses]
_READER_PRESSES = [press for key in READER_KEYS for press in key.presses if press != "q"]
_SIZES = ((200, 65), (160, 48), (120, 36), (80, 24), (59, 15), (40, 10), (7, 3))


def random_keys(random: Random, count: int) -> list[str]:
    """By urwid's names."""
    return random.choices([*_PRESSES, *_READER_PRESSES, *("j", "enter", "v") * 3], k=count)


def random_size(random: Random) -> tuple[int, int]:
    columns, rows = random.choice(_SIZES)
    return columns - random.randrange(5), rows - random.randrange(2)
