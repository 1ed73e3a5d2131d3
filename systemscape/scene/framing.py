"""Poses that show the whole city, or one tower with nothing in front of it."""

import math
from collections.abc import Iterable, Sequence

from systemscape.scene.camera import HORIZON, NEAREST, Pose, View
from systemscape.scene.city import Tower
from systemscape.scene.layout import PITCH

Size = tuple[int, int]  # width and height, in pixels
SHORE = PITCH * 0.72  # from the middle of a plot to its corner
SIDE_MARGIN, HEADROOM, WATERLINE = 0.025, 0.24, 0.9  # shares of the picture


def overview(towers: Sequence[Tower], size: Size, yaw: float, tilt: float = 0.0) -> Pose:
    """As close as shows every tower, with sky above for the labels and water below for the reflections."""
    if not towers:
        return Pose(yaw=yaw, tilt=tilt)
    width, height = size
    cos, sin = math.cos(yaw), math.sin(yaw)
    points = [(tower.x * cos - tower.z * sin, tower.x * sin + tower.z * cos) for tower in towers]
    acrosses, aways = zip(*points, strict=True)
    middle, front = (min(acrosses) + max(acrosses)) / 2, min(aways) - SHORE
    away = (front + max(aways) + SHORE) / 2
    waterline = WATERLINE - 0.12 * min(1, max(0, height / width - 0.8)) - 0.07 / len(towers)

    def attempt(zoom: float, across: float) -> tuple[Pose, bool, float]:
        """The pose, whether all fits, and how far off centre the city is in world units."""
        pose = Pose(across * cos + away * sin, away * cos - across * sin, yaw, zoom, 0, tilt)
        closest = 1 + (front - away) / View(pose, *size).distance
        pose = pose._replace(foot=HORIZON + (waterline - HORIZON) * closest)
        view = View(pose, *size)
        left, right, top = math.inf, -math.inf, math.inf
        for tower in towers:
            column, row, nearness = view.project(tower.x, tower.z)
            reach = SHORE * view.scale * nearness
            left, right = min(left, column - reach), max(right, column + reach)
            top = min(top, row - tower.goal * view.size(nearness) * view.stretch)
        fits = closest > 0.55 and right - left <= width * (1 - 2 * SIDE_MARGIN) and top >= height * HEADROOM
        return pose, fits, (left + right - width) / 2 / view.scale * closest

    far, near = -9.0, -2.2
    for _ in range(9):
        zoom = (far + near) / 2
        _, fits, offset = attempt(zoom, middle)
        far, near = (zoom, near) if fits else (far, zoom)
        middle += offset if fits else 0
    return attempt(far, middle + attempt(far, middle)[2])[0]


def close_up(tower: Tower, size: Size, yaw: float, tilt: float = 0.0, aside: float = 0.0) -> Pose:
    """`aside` moves the tower off centre, by that share of the picture's width."""
    width, height = size
    share = min(0.46 / max(tower.goal, 5.0), 0.13 * width / height)
    shift = aside * width / (share * height)
    x, z = tower.x - shift * math.cos(yaw), tower.z + shift * math.sin(yaw)
    return Pose(x, z, yaw, math.log(share), 0.78, tilt)


def blockers(subject: Tower, towers: Iterable[Tower], view: View) -> dict[Tower, float]:
    """Those in front of the subject, and the share of it that each hides."""
    middle, foot, own_nearness = view.project(subject.x, subject.z)
    own = view.size(own_nearness)
    half, tall = subject.breadth * own / 2, subject.goal * own * view.stretch
    found = {}
    for tower in towers:
        column, row, nearness = view.project(tower.x, tower.z)
        if own_nearness < nearness < NEAREST:
            size = view.size(nearness)
            wide = min(half + tower.breadth * size / 2 - abs(column - middle), 2 * half)
            high = min(foot - row + (tower.goal * view.stretch + 0.4) * size, tall)
            if wide > 0 and high > 0:
                found[tower] = wide * high / (2 * half * tall)
    return found


def clearest(subject: Tower, towers: Sequence[Tower], size: Size, poses: Sequence[Pose]) -> Pose:
    """The pose that hides least of the subject. The earlier ones are preferred."""
    near = [tower for tower in towers if math.hypot(tower.x - subject.x, tower.z - subject.z) < 6 * PITCH]
    costs = [sum(blockers(subject, near, View(pose, *size)).values()) + 0.02 * n for n, pose in enumerate(poses)]
    return poses[costs.index(min(costs))]
