"""The large count, and where it stands along the top: in a corner, unless it would hide a beam or the subject there."""

from collections.abc import Sequence
from itertools import accumulate

from systemscape.scene import signs
from systemscape.scene.camera import Pose, View
from systemscape.scene.city import City, Tower, needs_you
from systemscape.scene.framing import Size
from systemscape.scene.signs import Tally

MARGIN = 2  # pixels between the count and the edges of the picture
_EMBLEM_SHARE = 0.15  # of the picture's height: how far above a roof its emblem or mast may reach
# What it costs to hide one column of each, in columns away from a corner.
_HIDING_SUBJECT, _HIDING_CALLER = 500, 50


class Count:
    def __init__(self, city: City, ascii_only: bool) -> None:
        self.tally: Tally | None = None
        self.left = self._goal = MARGIN
        self._city, self._ascii_only = city, ascii_only
        self._size: Size = (0, 0)
        self._chosen_for: object = None

    @property
    def sliding(self) -> bool:
        return self.left != self._goal

    def follow(self, size: Size, shot: Sequence[Pose], subject: Tower | None, slide: int) -> None:
        """Move by up to `slide` columns towards a place that is clear from those poses, where the camera is going."""
        city, anew = self._city, not self.tally or size != self._size
        self._size, self.tally = size, signs.tally(city.calling, *size, self._ascii_only)
        if not self.tally:
            self.left = self._goal = MARGIN
            return
        last = max(size[0] - MARGIN - self.tally.width, MARGIN)
        sources = shot, subject, city.outline, last, [(session.id, session.state) for session in city.calling]
        if anew or sources != self._chosen_for:
            hidden = self._hidden([View(pose, *size) for pose in shot], subject, self.tally)
            self._chosen_for, self._goal = (
                sources,
                min(
                    range(MARGIN, last + 1),
                    key=lambda left: hidden[left] + min(left - MARGIN, last - left) + abs(left - self._goal) / 2,
                ),
            )
        self.left = self._goal if anew else min(max(self._goal, self.left - slide), self.left + slide, last)

    def _hidden(self, views: list[View], subject: Tower | None, tally: Tally) -> list[int]:
        """The cost of what it would hide, for each column that it might start at."""
        width, height = self._size
        costs = [0] * (width + tally.width)
        for tower in self._city.standing:
            if tower is subject or tower.session.calling:
                edges: list[float] = []
                roofs = []
                for view in views:
                    column, foot, size = view.project(tower.x, tower.z)
                    half = max(tower.breadth * size * 0.75, height * 0.04) + 2
                    edges += column - half, column + half
                    roofs.append(foot - tower.goal * size * view.stretch)
                if needs_you(tower.session) or min(roofs) - height * _EMBLEM_SHARE < MARGIN + len(tally.sign.mask):
                    for covered in range(max(round(min(edges)), 0), min(round(max(edges)), width)):
                        costs[covered] += _HIDING_SUBJECT if tower is subject else _HIDING_CALLER
        totals = [0, *accumulate(costs)]
        return [after - before for before, after in zip(totals, totals[tally.width :], strict=False)]
