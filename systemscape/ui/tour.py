"""Pacing the scene: when the tour runs, how animation time moves, and when the next frame is due."""

import math
import time
from collections.abc import Iterable, Sequence

from systemscape.model import Session
from systemscape.scene.cells import Cells, Look
from systemscape.scene.stage import Stage

RESUME_SECONDS = 120  # without a key, before a tour that a key stopped goes on
CALM_SECONDS = 300  # without activity, before the tour slows to a drift
DRIFT_FPS, HIDDEN_FPS = 5, 2
_LONGEST_STEP_SECONDS = 0.6  # of animation between two frames, so that a stall never makes the camera cut


class Tour:
    """Every `clock` here is monotonic seconds."""

    def __init__(self, look: Look, fps: float, clock: float) -> None:
        self.stage = Stage(look)
        self.stage.touring = fps > 0
        self.fps = fps
        self.held = False  # Space paused it, so it does not resume by itself
        self.hidden = False
        self._load: tuple[list[float], list[float]] = ([], [])
        self._time = 0.0
        self._drawn = -math.inf  # when the last frame was
        self._moving = False  # whether it was part of a move
        self._due = clock
        self._active = clock  # when something was last going on

    @property
    def rate(self) -> float:
        """Frames a second; 0 when the picture stands still."""
        if not self.stage.touring and self.stage.settled:
            return 0
        if self.hidden:
            return min(self.fps, HIDDEN_FPS)
        return min(self.fps, DRIFT_FPS) if self.stage.calm and self.stage.settled else self.fps

    def restage(self, look: Look, sessions: Sequence[Session], selected: str | None) -> None:
        """Carry on with a stage that remembers nothing of the last."""
        touring, self.stage = self.stage.touring, Stage(look)
        self.stage.load(*self._load)
        self.stage.update(sessions, self._time)
        if selected:
            self.stage.select(selected)
        self.stage.touring = touring
        self.stage.settle()

    def load(self, cpu: Iterable[float], memory: Iterable[float]) -> None:
        self._load = (list(cpu), list(memory))
        self.stage.load(*self._load)

    def toggle(self) -> None:
        self.held = self.stage.touring
        self.resume()
        if self.held:
            self.stage.settle()

    def resume(self) -> None:
        """Go on touring, unless Space paused it."""
        self.stage.touring = not self.held and self.fps > 0

    def update(self, sessions: Sequence[Session]) -> None:
        at_rest = not self.rate
        self.stage.update(sessions, self._time)
        if at_rest:
            self.stage.settle()

    def pace(self, clock: float, touched: float, active: bool) -> None:
        """Follow the time since the last key and the last activity."""
        self._active = clock if active else max(self._active, touched)
        self.stage.calm = self.hidden or clock - self._active >= CALM_SECONDS
        if not self.stage.touring and clock - touched >= RESUME_SECONDS:
            self.resume()

    def wait(self, clock: float) -> float:
        """Seconds until the next frame of a moving picture."""
        return self._due - clock if self.rate else math.inf

    def frame(self, columns: int, rows: int, clock: float, now: float) -> Cells:
        if not self.fps:
            self.stage.settle()
        if rate := self.rate:
            self._time += min(clock - self._drawn, _LONGEST_STEP_SECONDS) if self._moving else 1 / rate
            # Keep the beat when a frame is a little late, but never hurry to catch up.
            self._due = self._due + 1 / rate if 0 <= clock - self._due < 0.5 / rate else clock + 1 / rate
        self._drawn, self._moving = clock, bool(rate)
        local = time.localtime(now)
        return self.stage.frame(columns, rows, self._time, now, local.tm_hour + local.tm_min / 60)
