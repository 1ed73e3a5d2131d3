"""What the command line decides about the screens. Importing this loads neither urwid nor numpy."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Options:
    flat: bool = False
    fps: float = 24  # 0 holds the scene still
    colors: str = "auto"  # or 24bit, 256, 16, none
    ascii_only: bool = False
    notify: tuple[str, ...] = ("bell",)  # any of bell, desktop and tmux
    demo: bool = False
