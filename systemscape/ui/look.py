"""What the terminal can show, from the environment."""

import sys
from collections.abc import Mapping

from urwid.display.raw import detect_terminal_properties

from systemscape.scene.cells import Depth, Look
from systemscape.ui.options import Options
from systemscape.ui.tmux import Tmux

_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")
_DEPTHS = {1: Depth.NONE, 256: Depth.PALETTE, 1 << 24: Depth.TRUECOLOUR}


def is_utf8(environ: Mapping[str, str], utf8_mode: bool = bool(sys.flags.utf8_mode)) -> bool:
    """False where the locale names another encoding. No locale at all, as in most containers, says nothing."""
    character_type = environ.get("LC_CTYPE")
    if utf8_mode and character_type in _COERCED_LOCALES:
        character_type = None  # Python found the C locale, and set this itself
    locale = environ.get("LC_ALL") or character_type or environ.get("LANG") or "utf8"
    return "utf8" in locale.lower().replace("-", "")


def detect_look(options: Options, environ: Mapping[str, str]) -> Look:
    ascii_only = options.ascii_only or not is_utf8(environ)
    if options.colors != "auto":
        return Look(Depth(options.colors), ascii_only)
    depth = _DEPTHS.get(detect_terminal_properties(environ=environ).colors, Depth.BASIC)
    if depth is not Depth.NONE and environ.get("COLORTERM") in ("truecolor", "24bit"):
        depth = Depth.TRUECOLOUR
    elif depth in (Depth.BASIC, Depth.PALETTE) and (tmux := Tmux.around(environ)):
        # TERM describes tmux, which takes any colour. What counts is the terminal that it draws on.
        depth = tmux.depth() or depth
    return Look(depth, ascii_only)
