"""The scene as the screen uses it. Each layer is made again only when it would look different."""

import math
from collections.abc import Sequence

import numpy as np

from systemscape.model import Session
from systemscape.scene import arcs, effects, raster, sky
from systemscape.scene.camera import View, travel
from systemscape.scene.cells import Cells, Look
from systemscape.scene.city import City
from systemscape.scene.count import MARGIN, Count
from systemscape.scene.daylight import STEPS_PER_HOUR, light_at
from systemscape.scene.director import Director
from systemscape.scene.focus import Focus
from systemscape.scene.labels import Label, Labeller
from systemscape.scene.lettering import lay
from systemscape.scene.paint import Pixels, stamp
from systemscape.scene.placing import Beat, Pace
from systemscape.scene.raster import Still
from systemscape.scene.reduction import Planes, reduce, to_planes
from systemscape.scene.skyline import Skyline

LEAST_SHIFT = 0.5  # pixels that a drift must have moved the city by for it to be drawn again; a move draws every frame
_SLIDE_SPEED = 0.25  # widths of the picture a second, that a label or the count may gain on the city


class Stage:
    def __init__(self, look: Look) -> None:
        self.look = look
        self._city = City()
        self._director = Director(self._city)
        self._skyline = Skyline(self._city)
        self._count = Count(self._city, look.ascii_only)
        self._labeller = Labeller(self._city, look)
        self._load: tuple[tuple[float, ...], tuple[float, ...]] = ((), ())
        self._t = 0.0
        self._at_once = False
        self._focus = Focus()
        self._backdrop: Pixels = np.zeros((0, 0), np.uint32)
        self._arcs: list[arcs.Arc] = []
        self._made: dict[str, object] = {}  # what each layer was last made from
        self.still: Still | None = None  # where the towers were in the last frame
        self.labels: list[Label] = []  # and the words

    def update(self, sessions: Sequence[Session], t: float) -> None:
        """`t` is animation time in seconds. Rises, pulses and moments come from the difference since the last call."""
        self._city.update(sessions, t)

    def load(self, cpu: Sequence[float], memory: Sequence[float]) -> None:
        """Shares of 0..1, oldest first."""
        self._load = tuple(cpu), tuple(memory)

    @property
    def touring(self) -> bool:
        return self._director.touring

    @touring.setter
    def touring(self, touring: bool) -> None:
        self._director.touring = touring

    @property
    def calm(self) -> bool:
        """Nothing is active, so the tour is a slow drift over the whole city."""
        return self._director.calm

    @calm.setter
    def calm(self, calm: bool) -> None:
        self._director.calm = calm

    @property
    def subject(self) -> str | None:
        """The session being visited or selected."""
        subject = self._director.subject
        return subject if self._city.find(subject) else None

    @property
    def settled(self) -> bool:
        """With the tour off, whether further frames would be the same."""
        easing = self._focus.changing or self._labeller.sliding or self._count.sliding
        return self._director.settled and self._t >= self._city.busy_until and not easing

    def select(self, session: str | None) -> None:
        self._director.select(session)

    def turn(self, steps: float) -> None:
        self._director.nudge(turn=steps)

    def tilt(self, steps: float) -> None:
        self._director.nudge(tilt=steps)

    def zoom(self, steps: float) -> None:
        self._director.nudge(zoom=steps)

    def overview(self) -> None:
        self._director.overview()

    def settle(self) -> None:
        """Have the next frame show the end of every move and rise."""
        self._city.settle(stopped=not self.touring)
        self._at_once = True

    def pick(self, column: int, row: int) -> str | None:
        """The session under that cell of the last frame."""
        for label in self.labels:
            if label.box.top <= row < label.box.bottom and label.box.left <= column < label.box.right:
                return label.session
        for id, one in reversed(self.still.placed.items()) if self.still else ():
            if 0 <= column - one.left < one.width and one.peak // 2 <= row <= one.foot // 2:
                lines = one.facade.mask[max(row * 2 - one.top, 0) : max(row * 2 + 2 - one.top, 0), column - one.left]
                if (lines.any() or row * 2 < one.top) and one.tower not in self._focus.veils:
                    return id
        return None

    def frame(self, columns: int, rows: int, t: float, now: float, hour: float) -> Cells:
        """`now` is in epoch seconds, for ages; `hour` is local, for the sky. The caller may write on the result."""
        clusters: list[str] = []
        if columns > 0 and rows > 0:
            planes = self._compose(columns, rows * 2, t, now, hour)
            self._letter(planes, clusters)
        else:
            planes = np.zeros((4, max(rows, 0), max(columns, 0)), np.uint32)
        return Cells(planes[0], planes[1], planes[2], planes[3].astype(np.uint8), clusters)

    def _changed(self, layer: str, *sources: object) -> bool:
        changed = self._made.get(layer) != sources
        self._made[layer] = sources
        return changed

    def _compose(self, width: int, height: int, t: float, now: float, hour: float) -> Planes:
        city, director, count, size = self._city, self._director, self._count, (width, height)
        at_once, self._at_once, elapsed, self._t = self._at_once, False, abs(t - self._t), t
        city.sweep(t)
        pose = director.pose(t, size, at_once=at_once)
        before = self.still
        shift = travel(before.view.pose, pose, size) * max(size) if before else 0
        still = self.still = self._draw(View(pose, *size), shift, hour, at_once=at_once)

        picture, restful = still.pixels.copy(), director.calm or not director.touring
        effects.animate(picture, still, t, restful)
        if director.arrived and (one := still.placed.get(self.subject or "")):
            effects.bracket(picture, one)
        slide = 3 * max(size) if at_once else math.ceil(elapsed * _SLIDE_SPEED * width)
        count.follow(size, director.shot, self._focus.subject, slide)
        if count.tally:
            stamp(picture, MARGIN, count.left, *count.tally.sign)

        unsteady = director.sweeping or (city.founding(t) and t < city.rising_until)
        pace = Pace.SWEEPING if unsteady else Pace.DRIFTING if director.touring else Pace.STOPPED
        reworded = self._changed("labels", int(now), int(t * 2), city.version, city.omitted, count.left, pace)
        if reworded or still is not before or self._labeller.sliding:
            self.labels = self._labeller.arrange(
                still, Beat(t, pace, math.ceil(shift), slide), now, self.subject, count
            )
        planes = to_planes(picture, self.look)
        arcs.draw(planes, self._arcs, self.look, None if restful else t)
        return planes

    def _draw(self, view: View, shift: float, hour: float, *, at_once: bool) -> Still:
        """The last one if it would look the same. Since that, the city has moved by `shift` pixels."""
        city, director, skyline, t = self._city, self._director, self._skyline, self._t
        size, step = (view.width, view.height), int(hour % 24 * STEPS_PER_HOUR)
        light = light_at(step, self.look.depth)
        if stale := self._changed("sky", size, step, self._load):
            self._backdrop = sky.backdrop(*size, light, step / STEPS_PER_HOUR, sky.ridges(*self._load, *size))
        skyline.follow()
        rising = city.towers.values() if t < city.rising_until else ()
        heights = [round(tower.height(t) * view.scale) for tower in rising]
        stale |= self._changed("city", skyline.version, city.outline, heights, self.subject, director.arrived)
        least = LEAST_SHIFT if director.touring and not director.sweeping else 0
        if self.still and not (stale or at_once or self._focus.changing or shift > least):
            return self.still
        self._focus.follow(city, self.subject, view, t, arrived=director.arrived, at_once=at_once)
        emblems = view.height >= 48 and not self.look.ascii_only
        still = raster.draw(skyline, self._backdrop, view, light, t, self._focus, emblems)
        self._arcs = arcs.between(still)
        return still

    def _letter(self, planes: Planes, clusters: list[str]) -> None:
        for label in self.labels:
            if label.stem:
                column, end, colour = label.stem
                pole = planes[:2, label.box.bottom : end, column]
                pole[0] = ord("|" if self.look.ascii_only else "│")
                pole[1] = reduce(np.array([colour], np.uint32), self.look.depth)
        for label in self.labels:
            lay(planes, clusters, label.box.top, label.box.left, label.card)
