"""The tree of a log's records, in flat arrays, and which of them a chosen branch leaves out."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator
from struct import Struct

from systemscape.collect.oversize import LINE_BYTES
from systemscape.harnesses.parser import SHAPE_ERRORS
from systemscape.model.records import decode
from systemscape.transcript.listener import DeafLog
from systemscape.transcript.opening import Reel

_ROOT = -1
_HASH = Struct("q")
_RECENT_IDS = 4096  # within about this many nodes, a repeated id is a revision of its record
_NODES_A_STEP = 10_000


class Tree(DeafLog):
    """A node is a number. Parents come before their children, so there are no cycles."""

    def __init__(self, reel: Reel) -> None:
        self._tape = reel.tape
        self._reached = self._offset = 0
        self._hashes = bytearray()  # of the ids
        self._recent: dict[str | None, int] = {None: _ROOT}
        self._offsets = array("q")
        self._parents = array("i")
        self._forking_child = array("i", [_ROOT])  # the first of each node, after that of the root
        self._forks: dict[int, list[int]] = {}  # the children of each node that has several that fork
        self._abandoned = bytearray()
        self._solved: tuple[int, int | None] = (0, None)
        self.leaf: int | None = None  # the tip of the chosen branch; None for the live one
        self.tips: list[int] = []  # of the other branches, newest first
        self.crossings: dict[int, int] = {}  # offsets where the chosen branch passes others, and how many
        self.version = 0  # moves when what is shown may have changed
        self._parser = reel.start(self) if reel.parser.branching else None

    def run(self) -> Iterator[None]:
        """Read on to the end of the tape for links alone, and work out the chosen branch, in steps."""
        while self._parser and self._reached < self._tape.size:
            trace = self._parser.trace
            lines, self._reached, _, closed = yield from self._tape.lines(self._reached, LINE_BYTES)
            traced = None
            for self._offset, raw in lines:
                try:
                    trace(decode(raw), self._offset)
                except SHAPE_ERRORS:
                    continue  # the survey reports it
                traced = self._offset
            if lines and not closed and traced != self._offset:
                self._reached = self._offset  # the rest of the line is still to be written
                break
            yield
        yield from self._solve()

    def link(self, id: str, parent: str | None, *, forks: bool = True) -> None:
        recent = self._recent
        if id in recent:
            return
        node, above = len(self._offsets), recent.get(parent)
        if above is None and (above := self._find(parent)) is None:
            above, forks = node - 1, False  # one lost record must not cut off all that came before it
        if not node % _RECENT_IDS:
            recent = self._recent = {None: _ROOT}
        recent[id] = node
        self._hashes += _HASH.pack(hash(id))
        self._offsets.append(self._offset)
        self._parents.append(above)
        self._forking_child.append(_ROOT)
        if forks:
            elder = self._forking_child[above + 1]
            if elder == _ROOT:
                self._forking_child[above + 1] = node
            else:
                self._forks.setdefault(above, [elder]).append(node)

    def _find(self, id: str | None) -> int | None:
        at = self._hashes.rfind(_HASH.pack(hash(id)))
        return None if at < 0 else at // _HASH.size

    def shows(self, offset: int) -> bool:
        """Whether the record is on the chosen branch. One that is no node goes with the node before it."""
        if not self._abandoned:
            return True
        node = bisect_right(self._offsets, offset) - 1
        return not (0 <= node < len(self._abandoned) and self._abandoned[node])

    def shows_any(self, start: int, end: int) -> bool:
        first, last = bisect_right(self._offsets, start) - 1, bisect_right(self._offsets, end)
        return first < 0 or last > len(self._abandoned) or 0 in self._abandoned[first:last]

    def tip_below(self, offset: int) -> int:
        """The newest descendant of that record."""
        node = bisect_right(self._offsets, offset) - 1
        family = {node}
        for later in range(node + 1, len(self._parents)):
            if self._parents[later] in family:
                family.add(later)
        return max(family)

    def _solve(self) -> Iterator[None]:
        count = len(self._parents)
        if not self._forks or self._solved == (count, self.leaf):
            return
        parents, leaf = self._parents, self.leaf
        spine, newest = bytearray(count), array("i", [0]) * count
        wanted = count - 1 if leaf is None else leaf
        for node in reversed(range(count)):
            above = parents[node]
            if node == wanted:
                spine[node], wanted = 1, above
            tip = newest[node] = newest[node] or node
            if above != _ROOT and newest[above] < tip:
                newest[above] = tip
            if not node % _NODES_A_STEP:
                yield

        abandoned, kept = bytearray(count), {}
        for children in self._forks.values():
            keeper = max(children, key=lambda child: (spine[child], newest[child]))
            kept[keeper] = len(children) - 1
            for child in children:
                abandoned[child] = child != keeper
        for node in range(count):
            if (above := parents[node]) != _ROOT and abandoned[above]:
                abandoned[node] = 1
            if not node % _NODES_A_STEP:
                yield

        if abandoned.rstrip(b"\0") != self._abandoned.rstrip(b"\0"):
            self.version += 1
        self._abandoned, self._solved = abandoned, (count, leaf)
        rivals = (sorted(newest[child] for child in children)[:-1] for children in self._forks.values())
        self.tips = sorted({tip for tips in rivals for tip in tips}, reverse=True)
        self.crossings = {self._offsets[node]: others for node, others in kept.items() if not abandoned[node]}
