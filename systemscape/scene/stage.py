"""The scene as the screen uses it. Each layer is made again only when it would look different."""

from collections.abc import Sequence

import numpy as np

from systemscape.model import Session
from systemscape.scene import effects, signs, sky, threads
from systemscape.scene.camera import View, travel
from systemscape.scene.cells import Cells, Look
from systemscape.scene.city import City
from systemscape.scene.daylight import STEPS_PER_HOUR, light_at
from systemscape.scene.director import Director
from systemscape.scene.focus import Focus
from systemscape.scene.labels import Label, Labeller
from systemscape.scene.lettering import lay
from systemscape.scene.paint import Pixels, stamp
from systemscape.scene.placing import Pace
from systemscape.scene.raster import Raster, Still
from systemscape.scene.reduction import Planes, reduce, to_planes

LEAST_SHIFT = 0.5  # pixels that a drift must have moved the city by for it to be drawn again; a move draws every frame


class Stage:
    def __init__(self, look: Look) -> None:
        self.look = look
        self._city = City()
        self._director = Director(self._city)
        self._raster = Raster(self._city)
        self._labeller = Labeller(self._city, look)
        self._load: tuple[tuple[float, ...], tuple[float, ...]] = ((), ())
        self._t = 0.0
        self._at_once = False
        self._focus = Focus()
        self._backdrop: Pixels = np.zeros((0, 0), np.uint32)
        self._planes: Planes = np.zeros((4, 0, 0), np.uint32)
        self._arcs: list[threads.Thread] = []
        self._clusters: list[str] = []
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
        return self._director.settled and self._t >= self._city.busy_until and not self._focus.changing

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
        self._city.settle()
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
        if columns > 0 and rows > 0:
            self._compose(columns, rows * 2, t, now, hour)
            planes = self._planes
        else:
            planes = np.zeros((4, max(rows, 0), max(columns, 0)), np.uint32)
        glyphs, foreground, background = planes[:3].copy()
        return Cells(glyphs, foreground, background, planes[3].astype(np.uint8), self._clusters.copy())

    def _changed(self, layer: str, *sources: object) -> bool:
        changed = self._made.get(layer) != sources
        self._made[layer] = sources
        return changed

    def _compose(self, width: int, height: int, t: float, now: float, hour: float) -> None:
        city, director = self._city, self._director
        at_once, self._at_once, self._t = self._at_once, False, t
        city.sweep(t)
        size = width, height
        pose = director.pose(t, size, at_once=at_once)
        step = int(hour % 24 * STEPS_PER_HOUR)
        light = light_at(step, self.look.depth)
        if resky := self._changed("sky", width, height, step, self._load):
            self._backdrop = sky.backdrop(
                width, height, light, step / STEPS_PER_HOUR, sky.ridges(*self._load, width, height)
            )
        subject, arrived, still = self.subject, director.arrived, self.still
        redrawn = self._changed("city", city.version, self._skyline(t), subject, arrived) or resky or at_once
        least = LEAST_SHIFT / max(size) if director.touring and not director.sweeping else 0
        if still is None or redrawn or self._focus.changing or travel(still.view.pose, pose, size) > least:
            view = View(pose, width, height)
            self._focus.follow(city, subject, view, t, arrived=arrived, at_once=at_once)
            emblems = height >= 48 and not self.look.ascii_only
            still = self.still = self._raster.draw(self._backdrop, view, light, t, self._focus, emblems)
            self._arcs, redrawn = threads.threads(still), True
        picture = still.pixels.copy()
        restful = director.calm or not director.touring
        effects.animate(picture, still, t, restful)
        if arrived and (one := still.placed.get(subject or "")):
            effects.bracket(picture, one)
        if tally := signs.tally(city.calling, width, height, self.look.ascii_only):
            stamp(picture, signs.MARGIN, signs.MARGIN, *tally.sign)
        unsteady = director.sweeping or (city.founding(t) and t < city.rising_until)
        pace = Pace.SWEEPING if unsteady else Pace.DRIFTING if director.touring else Pace.STOPPED
        if self._changed("labels", int(now), int(t * 2), city.omitted, id(tally), pace) or redrawn:
            self.labels = self._labeller.arrange(still, t, now, subject, tally, pace)
        self._planes, self._clusters = to_planes(picture, self.look), []
        threads.draw(self._planes, self._arcs, self.look, None if restful else t)
        self._letter()

    def _skyline(self, t: float) -> list[int]:
        """The heights of the towers in pixels, while any is rising."""
        if not self.still or t >= self._city.rising_until:
            return []
        return [round(tower.height(t) * self.still.view.scale) for tower in self._city.towers.values()]

    def _letter(self) -> None:
        for label in self.labels:
            if label.stem:
                column, end, colour = label.stem
                pole = self._planes[:2, label.box.bottom : end, column]
                pole[0] = ord("|" if self.look.ascii_only else "│")
                pole[1] = reduce(np.array([colour], np.uint32), self.look.depth)
        for label in self.labels:
            lay(self._planes, self._clusters, label.box.top, label.box.left, label.card)
