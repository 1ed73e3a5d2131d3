"""Where the camera is, how it gets somewhere else, and where that puts things on the picture.

The horizon keeps its row and walls are vertical, so the sky never has to be sent again. The near ground is seen from
above, as on a map, and curves away to the horizon: in true perspective the far islands would pile up in a thin band.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from systemscape.scene.layout import HOME_YAW

HORIZON = 0.26  # of the picture's height, from the top
BEND = 0.11  # of the picture's height: within this of the horizon, the ground is curving away
PERSPECTIVE = 0.28  # sizes go with this power of the distance below the horizon; 1 would be true perspective
LARGEST = 1.15  # times its size at the target: a near tower slides out under the camera, and never fills it
RAMP = 0.24  # the share of a move spent gathering speed, and again losing it
Rows = TypeVar("Rows", float, NDArray[np.float32])


class Pose(NamedTuple):
    x: float = 0.0  # the point on the ground that the camera turns about
    z: float = 0.0
    yaw: float = HOME_YAW
    zoom: float = -2.5  # the log of the share of the picture's height that a world unit takes at that point
    foot: float = 0.8  # how far down the picture that point is
    slope: float = 0.4  # how long a step away looks beside a step across
    tilt: float = 0.0  # the log of how much more steeply than that the user has it look down


STILL = Pose(0, 0, 0, 0, 0, 0, 0)  # as a velocity


@dataclass(frozen=True, slots=True)
class Move:
    """An eased move that takes over the camera's velocity, and ends in a steady drift."""

    start: Pose
    velocity: Pose
    goal: Pose
    drift: Pose
    began: float
    seconds: float

    @property
    def ends(self) -> float:
        return self.began + self.seconds

    def at(self, t: float) -> Pose:
        if t >= self.ends:
            return Pose(*(goal + drift * (t - self.ends) for goal, drift in zip(self.goal, self.drift, strict=True)))
        s = max(t - self.began, 0) / self.seconds
        gone, launch, landing = _eased(s), s * (1 - s) ** 2 * self.seconds, s * s * (s - 1) * self.seconds
        parts = zip(self.start, self.velocity, self.goal, self.drift, strict=True)
        return Pose(*(a + (b - a) * gone + va * launch + vb * landing for a, va, b, vb in parts))

    def towards(self, goal: Pose, t: float, seconds: float, drift: Pose = STILL) -> "Move":
        """The move that carries on from this one at `t` without a jolt."""
        here, instant = self.at(t), 1e-3
        velocity = Pose(*((b - a) / instant for a, b in zip(here, self.at(t + instant), strict=True)))
        return Move(here, velocity, goal, drift, t, seconds)


def _eased(share: float) -> float:
    """The share of the way gone. Its speed is level in the middle, as the top speed sets the peak of the output."""
    if share > 0.5:
        return 1 - _eased(1 - share)
    return (share * share / (2 * RAMP) if share < RAMP else share - RAMP / 2) / (1 - RAMP)


def resting(pose: Pose, t: float, drift: Pose = STILL) -> Move:
    return Move(pose, drift, pose, drift, t, 0)


class View:
    """A pose seen on a picture of a given size, in pixels."""

    def __init__(self, pose: Pose, width: int, height: int) -> None:
        self.pose, self.width, self.height = pose, width, height
        self.horizon = horizon_row(width, height)
        self.scale = math.exp(pose.zoom) * height  # pixels to a world unit at the target
        self.drop = max(pose.foot * height - self.horizon, 0.5)  # from the horizon to the target
        self.pace = pose.slope * math.exp(pose.tilt) * self.scale  # rows of the map to a world unit
        self._bend = (BEND * height) ** 2
        self._target = self.flatten(self.drop)
        # From far off, all towers are drawn taller, so that a large city has a skyline too.
        self.stretch = 1 + min(max(-2.9 - pose.zoom, 0) * 0.5, 0.8)
        self.cos, self.sin = math.cos(pose.yaw), math.sin(pose.yaw)

    def flatten(self, below: Rows) -> Rows:
        """From pixels below the horizon to the row of a map that does not curve."""
        return below - self._bend / below

    def curve(self, flat: float) -> float:
        """The inverse of `flatten`."""
        return (flat + math.sqrt(flat * flat + 4 * self._bend)) / 2

    def project(self, x: float, z: float) -> tuple[float, float, float]:
        """The column and row of a point on the ground, and the pixels to a world unit there."""
        x, z = x - self.pose.x, z - self.pose.z
        below = self.curve(self._target - (x * self.sin + z * self.cos) * self.pace)
        size = self.scale * (below / self.drop) ** PERSPECTIVE
        column = self.width / 2 + (x * self.cos - z * self.sin) * size
        return column, self.horizon + below, min(size, self.scale * LARGEST)

    def survey(self, below: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """For rows that far below the horizon: how far beyond the target each is, and its pixels to a world unit."""
        sizes = self.scale * (below / self.drop) ** PERSPECTIVE
        return (self._target - self.flatten(below)) / self.pace, sizes.astype(np.float32)

    def squash(self, row: float, size: float) -> float:
        """How high a circle on the ground looks beside its width."""
        below = (row - self.horizon) ** 2
        return self.pace * below / (below + self._bend) / size


def travel(start: Pose, end: Pose, size: tuple[int, int]) -> float:
    """Roughly how far the city moves between two poses, in lengths of the picture's longer side."""
    x, z, yaw, zoom, foot, slope, tilt = (abs(new - old) for new, old in zip(end, start, strict=True))
    shift = math.hypot(x, z) * math.exp((start.zoom + end.zoom) / 2) + foot
    return shift * size[1] / max(size) + (yaw + zoom + slope + tilt) * 0.35


def horizon_row(width: int, height: int) -> int:
    return round(min(height * HORIZON, width * 0.36) / 2) * 2
