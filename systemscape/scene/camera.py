"""Where the camera is, how it gets somewhere else, and where that puts things on the picture.

The camera is level and the horizon keeps its row, so walls are vertical and the sky never has to be sent again.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from systemscape.scene.layout import HOME_YAW

HORIZON = 0.36  # of the picture's height, from the top
NEAREST = 4.0  # times nearer than the target: anything closer has left by the bottom of the picture


class Pose(NamedTuple):
    x: float = 0.0  # the point on the ground that the camera turns about
    z: float = 0.0
    yaw: float = HOME_YAW
    zoom: float = -2.5  # the log of the share of the picture's height that a world unit takes at that point
    foot: float = 0.8  # how far down the picture that point is
    tilt: float = 0.0  # the log of how much more steeply than usual it looks down


STILL = Pose(0, 0, 0, 0, 0, 0)  # as a velocity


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
        gone, launch, landing = s * s * (3 - 2 * s), s * (1 - s) ** 2 * self.seconds, s * s * (s - 1) * self.seconds
        parts = zip(self.start, self.velocity, self.goal, self.drift, strict=True)
        return Pose(*(a + (b - a) * gone + va * launch + vb * landing for a, va, b, vb in parts))

    def towards(self, goal: Pose, t: float, seconds: float, drift: Pose = STILL) -> "Move":
        """The move that carries on from this one at `t` without a jolt."""
        here, instant = self.at(t), 1e-3
        velocity = Pose(*((b - a) / instant for a, b in zip(here, self.at(t + instant), strict=True)))
        return Move(here, velocity, goal, drift, t, seconds)


def resting(pose: Pose, t: float, drift: Pose = STILL) -> Move:
    return Move(pose, drift, pose, drift, t, 0)


class View:
    """A pose seen on a picture of a given size, in pixels."""

    def __init__(self, pose: Pose, width: int, height: int) -> None:
        self.pose, self.width, self.height = pose, width, height
        self.horizon = horizon_row(height)
        self.focal = max(width * 0.8, height * 0.6) / math.exp(pose.tilt)
        self.scale = math.exp(pose.zoom) * height  # pixels to a world unit at the target
        self.distance = self.focal / self.scale
        self.drop = max(pose.foot * height - self.horizon, 0.5)  # from the horizon to the target
        # From far off, all towers are drawn taller, so that a large city has a skyline too.
        self.stretch = 1 + min(max(-2.45 - pose.zoom, 0) * 0.62, 1.2)
        self.cos, self.sin = math.cos(pose.yaw), math.sin(pose.yaw)

    def project(self, x: float, z: float) -> tuple[float, float, float]:
        """The column and row of a point on the ground, and how many times nearer it is than the target."""
        x, z = x - self.pose.x, z - self.pose.z
        depth = self.distance + x * self.sin + z * self.cos
        nearness = self.distance / depth if depth * NEAREST > self.distance else NEAREST
        column = self.width / 2 + (x * self.cos - z * self.sin) * self.scale * nearness
        return column, self.horizon + self.drop * nearness, nearness

    def size(self, nearness: float) -> float:
        """Pixels to a world unit of a tower's breadth.

        Near towers grow less than perspective would have them, so they slide out under the camera and never fill it.
        """
        return self.scale * (nearness if nearness < 1 else 1.25 - 0.25 / nearness)


def horizon_row(height: int) -> int:
    return round(height * HORIZON / 2) * 2
