"""Matching many globs at once, one path segment at a time, so that a walk enters only folders that can match."""

import re
from collections.abc import Callable, Iterable
from fnmatch import translate
from functools import cache
from typing import NamedTuple

ANY_DEPTH = "**"
_NEVER_ENTERED = frozenset({".git", "node_modules"})


class Trail(NamedTuple):
    """What is left of one glob."""

    segments: tuple[str, ...]
    number: int  # of the glob; where several match a file, the lowest wins


class Fork:
    """The trails that are open in one folder."""

    def __init__(self, trails: frozenset[Trail], hidden: bool) -> None:
        self._trails = trails
        self._hidden = hidden  # whether `**` enters hidden folders
        self._loops = frozenset(trail for trail in trails if trail.segments[0] == ANY_DEPTH)
        steps = (trails - self._loops) | {_skip_any_depth(trail) for trail in self._loops}
        ordered = sorted(steps, key=lambda trail: trail.number)
        self._files = [(matcher(t.segments[0]), t.number) for t in ordered if len(t.segments) == 1]
        self._folders = [(matcher(t.segments[0]), Trail(t.segments[1:], t.number)) for t in ordered if t.segments[1:]]
        # The globs that can match a name never seen before, here or further down.
        self.open = frozenset(trail.number for trail in trails if any(map(_is_wild, trail.segments)))
        self.literals = frozenset(trail.segments[0] for trail in steps)

    def file(self, name: str) -> int | None:
        """The number of the glob that a file of this name matches."""
        for matches, number in self._files:
            if matches(name):
                return number
        return None

    def folder(self, name: str) -> "Fork | None":
        """The fork inside a subfolder of this name, if anything can match there."""
        trails = frozenset([rest for matches, rest in self._folders if matches(name)])
        if self._loops and name not in _NEVER_ENTERED and (self._hidden or not name.startswith(".")):
            trails |= self._loops
        return _fork(trails, self._hidden) if trails else None

    def beneath(self, names: Iterable[str]) -> "Fork":
        """These trails, and those that would be open had the walk begun above, and come down through those names."""
        fork = self
        for name in names:
            fork = _fork((fork.folder(name) or self)._trails | self._trails, self._hidden)
        return fork


def start(globs: Iterable[str], *, hidden: bool = False) -> Fork:
    return _fork(frozenset(Trail(tuple(glob.split("/")), number) for number, glob in enumerate(globs)), hidden)


_fork = cache(Fork)


def _skip_any_depth(trail: Trail) -> Trail:
    segments = trail.segments
    while segments[0] == ANY_DEPTH:
        segments = segments[1:]
    return Trail(segments, trail.number)


def _is_wild(segment: str) -> bool:
    return any(special in segment for special in "*?[")


@cache
def matcher(segment: str) -> Callable[[str], object]:
    if not _is_wild(segment):
        return segment.__eq__
    return re.compile(("" if segment.startswith(".") else r"(?!\.)") + translate(segment)).match
