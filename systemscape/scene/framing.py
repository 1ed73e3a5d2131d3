"""Poses that show the whole city, or one tower with nothing in front of it."""

import math
from collections.abc import Iterable, Sequence

from systemscape.scene.camera import Pose, View
from systemscape.scene.city import Tower
from systemscape.scene.layout import PITCH, SHORE

Size = tuple[int, int]  # width and height, in pixels
SIDE_MARGIN, HEADROOM, OFFING = 0.02, 0.17, 0.11  # shares of the picture: beside, above, and before the horizon
LABEL_ROOM = 10  # pixels of sky that even a small picture keeps for labels
FLATTEST, STEEPEST = 0.27, 0.6  # slopes


def overview(towers: Sequence[Tower], size: Size, yaw: float, tilt: float = 0.0) -> Pose:
    """As close as shows every tower, and as steep as spreads the islands from the foot of the picture to the offing."""
    if not towers:
        return Pose(yaw=yaw, tilt=tilt)
    width, height = size
    cos, sin = math.cos(yaw), math.sin(yaw)
    points = [(tower.x * cos - tower.z * sin, tower.x * sin + tower.z * cos) for tower in towers]
    acrosses, aways = zip(*points, strict=True)
    middle, away = (min(acrosses) + max(acrosses)) / 2, (min(aways) + max(aways)) / 2
    depth = max(aways) - min(aways) + 2 * SHORE
    headroom = max(height * HEADROOM, min(LABEL_ROOM, height * 0.26))
    waterline = height * 0.95 - 2  # the name of the nearest island lies below it

    def attempt(zoom: float, across: float) -> tuple[Pose, bool, float]:
        """The pose, whether all fits, and how far off centre the city is in world units."""
        pose = Pose(across * cos + away * sin, away * cos - across * sin, yaw, zoom)
        view = View(pose, *size)
        front, back = view.flatten(max(waterline - view.horizon, 0.5)), view.flatten(height * OFFING)
        # No roof may pass the headroom, so a tall tower at the back brings the whole city forward.
        span = front - back
        for tower, beyond in zip(towers, aways, strict=True):
            least = headroom + tower.goal * view.scale * view.stretch * 0.85 - view.horizon
            if least > height * OFFING:
                span = min(span, (front - view.flatten(least)) * depth / (beyond - away + depth / 2))
        room = span / depth / view.scale
        slope = min(max(room, FLATTEST), 1.42 * _slope(size))
        centre = front - (slope + max(room - slope, 0) * 0.7) * depth * view.scale / 2
        pose = pose._replace(foot=(view.horizon + view.curve(centre)) / height, slope=slope)
        view = View(pose, *size)
        left, right = math.inf, -math.inf
        for tower in towers:
            column, _, unit = view.project(tower.x, tower.z)
            left, right = min(left, column - SHORE * unit), max(right, column + SHORE * unit)
        fits = room >= FLATTEST and right - left <= width * (1 - 2 * SIDE_MARGIN)
        return pose, fits, (left + right - width) / 2 / view.scale

    far, near = -7.0, -2.3
    for _ in range(8):
        zoom = (far + near) / 2
        _, fits, offset = attempt(zoom, middle)
        far, near = (zoom, near) if fits else (far, zoom)
        middle += offset if fits else 0
    return attempt(far, middle + attempt(far, middle)[2])[0]._replace(tilt=tilt)


def _slope(size: Size) -> float:
    """For a close shot: steeper in a tall picture."""
    return min(0.3 + 0.16 * size[1] / size[0], STEEPEST)


def close_up(tower: Tower, size: Size, yaw: float, tilt: float = 0.0, aside: float = 0.0) -> Pose:
    """`aside` moves the tower off centre, by that share of the picture's width."""
    width, height = size
    shortest = 3.8 if height < 64 else 5.2  # in a small picture, a low tower needs the room to show its windows
    share = min(0.45 / max(tower.goal, shortest), 0.12 * width / height)
    shift = aside * width / (share * height)
    x, z = tower.x - shift * math.cos(yaw), tower.z + shift * math.sin(yaw)
    return Pose(x, z, yaw, math.log(share), 0.78, _slope(size), tilt)


def side_of(tower: Tower, towers: Sequence[Tower], yaw: float) -> float:
    """An `aside` that leaves it on its own side of the city: the move is shorter, and less of the shot is water."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    acrosses = [(other.x - tower.x) * cos - (other.z - tower.z) * sin for other in towers]
    left, right = min(acrosses), max(acrosses)
    return -0.2 * (left + right) / max(right - left, 4 * PITCH)


def blockers(subject: Tower, towers: Iterable[Tower], view: View) -> dict[Tower, float]:
    """Those in front of the subject, and the share of it that each hides."""
    middle, foot, own = view.project(subject.x, subject.z)
    half, tall = subject.breadth * own / 2, subject.goal * own * view.stretch
    found = {}
    for tower in towers:
        column, row, size = view.project(tower.x, tower.z)
        if row > foot:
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
