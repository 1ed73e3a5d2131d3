"""Finding the sessions that edited the same file."""

from collections.abc import Sequence
from typing import NamedTuple

from systemscape.model import Clash

_PER_SESSION = 8
_PER_FILE = 8  # a file that everyone edits would otherwise pair everyone with everyone


class Editor(NamedTuple):
    session: str
    parent: str
    active: bool
    paths: frozenset[str]


def clashes(editors: Sequence[Editor]) -> dict[str, tuple[Clash, ...]]:
    """For each session, one shared file for each other one. A parent and its subagent share work, and never clash."""
    by_path: dict[str, list[Editor]] = {}
    for editor in sorted(editors, key=lambda editor: (not editor.active, editor.session)):
        for path in editor.paths:
            by_path.setdefault(path, []).append(editor)
    found: dict[str, dict[str, tuple[bool, str, str]]] = {}
    for path in sorted([path for path, sharers in by_path.items() if len(sharers) > 1]):
        sharers = by_path[path]
        for place, (id, parent, active, _) in enumerate(sharers):
            if place >= _PER_FILE and not active:
                break
            for other, other_parent, other_active, _ in sharers[:_PER_FILE]:
                if other not in (id, parent) and other_parent != id:
                    found.setdefault(id, {})[other] = not (active and other_active), other, path
    return {
        id: tuple([Clash(other, path, not calm) for calm, other, path in sorted(shared.values())[:_PER_SESSION]])
        for id, shared in found.items()
    }
