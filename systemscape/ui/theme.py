"""Styles by role. Around the scene both colours are painted; everywhere else the terminal's own are used."""

from systemscape.model import Band, State
from systemscape.scene.palette import BAND_COLOURS, PANEL, STATE_COLOURS

Entry = tuple[str | None, str, str, str, str, str]  # as urwid registers it
Palette = tuple[Entry, ...]

_NIGHT, _RAISED, _TEXT, _DIM, _RULE = PANEL, 0x32374E, 0xD8DEF0, 0x8A92B0, 0x454D68
_AMBER, _RED = STATE_COLOURS[State.NEEDS_YOU], STATE_COLOURS[State.FAILED]

# Role: the terminal's own foreground and background; the style without colour; the foreground and background at night.
# Yellow text vanishes on a light background, so amber is only ever a background there.
_ROLES: dict[str | None, tuple[str, str, str, int, int]] = {
    None: ("default", "default", "", _TEXT, _NIGHT),
    "plain": ("default", "default", "", _TEXT, _NIGHT),
    "strong": ("default,bold", "default", "bold", 0xFFFFFF, _NIGHT),
    "dim": ("default,faint", "default", "faint", _DIM, _NIGHT),
    "rule": ("default,faint", "default", "faint", _RULE, _NIGHT),
    "selected": ("default,standout", "default", "standout", 0xFFFFFF, _RAISED),
    "badge": ("default,standout", "default", "standout", _NIGHT, _DIM),
    "alarm": ("black", "yellow", "standout,bold", _NIGHT, _AMBER),
    "warning": ("default,bold", "default", "bold", _AMBER, _NIGHT),
    "place": ("dark magenta", "default", "", 0x9FB0E8, _NIGHT),
    State.NEEDS_YOU: ("default,bold", "default", "bold", _AMBER, _NIGHT),
    State.FAILED: ("dark red", "default", "bold", _RED, _NIGHT),
    State.WORKING: ("dark cyan", "default", "", STATE_COLOURS[State.WORKING], _NIGHT),
    State.QUIET: ("default", "default", "", STATE_COLOURS[State.QUIET], _NIGHT),
    State.DONE: ("dark green", "default", "", STATE_COLOURS[State.DONE], _NIGHT),
    State.ENDED: ("default,faint", "default", "faint", _DIM, _NIGHT),
}
_BASIC_BANDS = {
    Band.OTHER: "default,faint",
    Band.PROMPT: "default,bold",
    Band.READ: "light blue",
    Band.EDIT: "dark magenta",
    Band.SHELL: "dark cyan",
    Band.FAILURE: "dark red",
    Band.COMMIT: "dark green",
}
BAND_ROLES = {band: f"band {band.name.lower()}" for band in Band}
_ROLES |= {BAND_ROLES[band]: (basic, "default", "", BAND_COLOURS[band], _NIGHT) for band, basic in _BASIC_BANDS.items()}


def _night(role: str | None) -> Entry:
    foreground, background, plain, high, high_background = _ROLES[role]
    basic = "yellow" if high == _AMBER else foreground.replace("default", "light gray")
    weight = ",bold" if role in ("strong", "alarm") else ""
    return role, basic, background.replace("default", "black"), plain, f"#{high:06x}{weight}", f"#{high_background:06x}"


def _own(role: str | None) -> Entry:
    foreground, background, plain, _, _ = _ROLES[role]
    # A light theme's yellow is a mustard or a brown, so true amber is used wherever the terminal has it.
    return _night(role) if role == "alarm" else (role, foreground, background, plain, foreground, background)


OWN: Palette = tuple(map(_own, _ROLES))
NIGHT: Palette = tuple(map(_night, _ROLES))
