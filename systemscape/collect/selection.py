"""Choosing which of the files found are followed."""

import heapq
from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from systemscape.collect.roots import Root
from systemscape.collect.rules import Rule
from systemscape.collect.tree import File, Folder, Tree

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
        return self.rule.sidecar


class Selection(NamedTuple):
    files: list[Found]  # sidecars, then logs, newest first
    omitted: dict[Root, int]  # logs that got no slot
    omitted_sidecars: int = 0


class Pins(NamedTuple):
    """Logs that keep a slot however old they are."""

    paths: Collection[str] = ()
    sessions: frozenset[str] = frozenset()  # by id, for a log that is named after its session or lies in such a folder


class _Candidate(NamedTuple):
    merit: float
    file: File
    tree: Tree


_MERIT = attrgetter("merit")
_MODIFIED = attrgetter("modified")


def select(trees: Sequence[Tree], pins: Pins, now: float, limit: int) -> Selection:
    """Pinned logs first; then the roots take turns at half of the slots; the rest go to the newest."""
    pinned: list[_Candidate] = []
    logs: dict[Tree, list[_Candidate]] = {tree: [] for tree in trees}
    sidecars: list[list[_Candidate]] = []
    omitted = dict.fromkeys((tree.root for tree in trees), 0)
    sidecar_count = 0
    for tree, rule, files in _by_rule(trees):
        newest = heapq.nlargest(SIDECAR_LIMIT if rule.sidecar else limit, files, key=_MODIFIED)
        if rule.sidecar:
            sidecars.append([_Candidate(file.modified, file, tree) for file in newest])
            sidecar_count += len(files)
        else:
            logs[tree] += [_Candidate(_merit(file, rule, now), file, tree) for file in newest]
            pinned += [_Candidate(file.modified, file, tree) for file in _pinned(files, rule, pins)]
            omitted[tree.root] += len(files)

    by_root = [sorted(candidates, key=_MERIT, reverse=True) for candidates in logs.values()]
    chosen: dict[File, _Candidate] = {}
    for candidates in (
        sorted(pinned, key=lambda candidate: (candidate.file.path in pins.paths, candidate.merit), reverse=True)[
            : pin_limit(limit)
        ],
        _in_turns(by_root, limit // 2),
        heapq.merge(*by_root, key=_MERIT, reverse=True),
    ):
        for candidate in candidates:
            if len(chosen) == limit:
                break
            chosen.setdefault(candidate.file, candidate)
    for candidate in chosen.values():
        omitted[candidate.tree.root] -= 1
    kept = _in_turns(sidecars, SIDECAR_LIMIT)
    return Selection(
        [
            Found(file.path, file.modified, tree.root, tree.rules[file.number])
            for _, file, tree in (*kept, *sorted(chosen.values(), key=_MERIT, reverse=True))
        ],
        {root: count for root, count in omitted.items() if count},
        sidecar_count - len(kept),
    )


def pin_limit(limit: int) -> int:
    """Some slots are never pinned, or a crowd of idle sessions would shut every new one out."""
    return limit - limit // 4


def _by_rule(trees: Sequence[Tree]) -> Iterator[tuple[Tree, Rule, Collection[File]]]:
    """A file that two roots reach, through a link or by overlapping, belongs to the first."""
    earlier: dict[tuple[int, int], list[Folder]] = {}
    for tree in trees:
        taken: set[File] = set()
        for folder in [folder for folder in tree.folders.values() if folder.files]:
            twins = earlier.setdefault(folder.identity, [])
            for twin in twins:
                taken.update(folder.files[name] for name in folder.files.keys() & twin.files.keys())
            twins.append(folder)
        for rule, files in zip(tree.rules, tree.files, strict=True):
            if files:
                yield tree, rule, [file for file in files if file not in taken] if taken else files


def _merit(file: File, rule: Rule, now: float) -> float:
    finished = rule.child and file.modified < now - _CHILD_ACTIVE_SECONDS
    return file.modified - _CHILD_HANDICAP_SECONDS if finished else file.modified


def _pinned(files: Collection[File], rule: Rule, pins: Pins) -> list[File]:
    names = {path.rpartition("/")[2] for path in pins.paths}
    found = [file for file in files if file.name in names and file.path in pins.paths] if names else []
    if pins.sessions and not rule.child:
        named = {f"{id}.jsonl" for id in pins.sessions}
        found += [file for file in files if file.name in named or not pins.sessions.isdisjoint(file.folder.wild)]
    return list(dict.fromkeys(found))


def _in_turns(queues: Sequence[Sequence[_Candidate]], count: int) -> list[_Candidate]:
    """The first of each queue, then the second of each, and so on; the better first within a round."""
    taken: list[_Candidate] = []
    place = 0
    while len(taken) < count and (queues := [queue for queue in queues if len(queue) > place]):
        taken += sorted((queue[place] for queue in queues), key=_MERIT, reverse=True)
        place += 1
    return taken[:count]
