"""Choosing which of the files found are followed."""

import os
from collections.abc import Container, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from systemscape.collect.roots import Root
from systemscape.collect.tree import Folder, Rule, Tree

FILE_LIMIT = 256
SIDECAR_LIMIT = 256
_CHILD_ACTIVE_SECONDS = 600
_CHILD_HANDICAP_SECONDS = 86_400  # a finished subagent ranks below every parent of the last day


class Found(NamedTuple):
    path: str
    modified: float
    root: Root
    rule: Rule

    @property
    def sidecar(self) -> bool:
        return bool(self.rule.pattern and self.rule.pattern.sidecar)


class Selection(NamedTuple):
    files: list[Found]  # sidecars, then logs, newest first
    omitted: dict[Root, int]  # logs that got no slot


_Candidate = tuple[float, str, Folder, Tree, Rule]  # merit, name, and where it is


def select(trees: Sequence[Tree], pinned: Container[str], now: float, limit: int, since: float = 0) -> Selection:
    """Pinned files first; then half the slots are shared evenly between the roots; the rest go to the newest."""
    taken: set[str] = set()
    sidecars: list[_Candidate] = []
    by_root: list[list[_Candidate]] = []
    for tree in trees:
        logs: list[_Candidate] = []
        for candidate in _candidates(tree, taken, now, since):
            pattern = candidate[4].pattern
            (sidecars if pattern and pattern.sidecar else logs).append(candidate)
        if logs:
            by_root.append(sorted(logs, key=itemgetter(0), reverse=True))

    share = max(1, limit // (2 * len(by_root))) if by_root else 0
    ranked = [
        (f"{candidate[2].path}/{candidate[1]}" in pinned, place < share, candidate[0], candidate)
        for logs in by_root
        for place, candidate in enumerate(logs)
    ]
    ranked.sort(key=itemgetter(0, 1, 2), reverse=True)
    omitted: dict[Root, int] = {}
    for tree in trees:
        if count := sum(1 for entry in ranked[limit:] if entry[3][3] is tree):
            omitted[tree.root] = count
    sidecars.sort(key=itemgetter(0), reverse=True)
    chosen = sorted((entry[3] for entry in ranked[:limit]), key=itemgetter(0), reverse=True)
    return Selection([_found(candidate) for candidate in (*sidecars[:SIDECAR_LIMIT], *chosen)], omitted)


def _candidates(tree: Tree, taken: set[str], now: float, since: float) -> Iterator[_Candidate]:
    """Each file of a tree that no earlier root has claimed, and that no rival beats."""
    rivals: dict[str, tuple[int, _Candidate]] = {}
    top, real_top = tree.top.path, os.path.realpath(tree.top.path)
    for folder in tree.folders.values():
        real_folder = real_top + folder.path[len(top) :]
        for name, modified in folder.files.items():
            if modified < since and folder.depth > 1:  # sidecars lie near the top, and stay true however old
                continue
            real = f"{real_folder}/{name}"
            if real in taken:
                continue
            taken.add(real)
            rule = tree.rule(folder, name)
            pattern = rule.pattern
            if pattern and pattern.child and modified < now - _CHILD_ACTIVE_SECONDS:
                modified -= _CHILD_HANDICAP_SECONDS
            candidate = (modified, name, folder, tree, rule)
            if pattern and pattern.rival:
                thing, merit = pattern.rival(f"{folder.path}/{name}")
                if thing not in rivals or merit > rivals[thing][0]:
                    rivals[thing] = merit, candidate
            else:
                yield candidate
    for _, candidate in rivals.values():
        yield candidate


def _found(candidate: _Candidate) -> Found:
    _, name, folder, tree, rule = candidate
    return Found(f"{folder.path}/{name}", folder.files[name], tree.root, rule)
