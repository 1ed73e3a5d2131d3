"""Finding the sessions that edited the same file."""

from collections.abc import Iterable, Sequence

from systemscape.model import Clash

_PER_SESSION = 8
_PER_FILE = 8  # a file that everyone edits would otherwise pair everyone with everyone

# A session's id, its parent's, whether it is active, and the paths that it edited, the latest last.
Editor = tuple[str, str, bool, Sequence[Iterable[str]]]


def clashes(editors: Sequence[Editor]) -> dict[str, tuple[Clash, ...]]:
    """For each session, one shared file for each other one. A parent and its subagent share work, and never clash."""
    by_path: dict[str, list[Editor]] = {}
    for editor in sorted(editors, key=lambda editor: not editor[2]):
        for paths in editor[3]:
            for path in paths:
                by_path.setdefault(path, []).append(editor)
    found: dict[str, dict[str, Clash]] = {}
    for path, sharers in by_path.items():
        for id, parent, active, _ in sharers[:_PER_FILE] if len(sharers) > 1 else ():
            for other, other_parent, other_active, _ in sharers[:_PER_FILE]:
                if other not in (id, parent) and other_parent != id:
                    found.setdefault(id, {})[other] = Clash(other, path, active and other_active)
    return {
        id: tuple(sorted(shared.values(), key=lambda clash: (not clash.active, clash.session))[:_PER_SESSION])
        for id, shared in found.items()
    }
