"""What every measurement is given, and what it gives back."""

import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import ClassVar

from systemscape.demo.simulator import Simulator

KIB, MIB = 1 << 10, 1 << 20
HOUR, DAY = 3600, 86_400
YEAR = 365 * DAY


class Unmeasured(Exception):
    """The program did not do what was to be timed."""


@dataclass(frozen=True, slots=True)
class Row:
    HEADING: ClassVar[str] = f"{'group':<10}{'measure':<52}{'measured':>14}{'budget':>14}"

    measure: str
    value: float
    unit: str
    budget: float | None = None
    note: str = ""

    @property
    def met(self) -> bool:
        return self.budget is None or self.value <= self.budget

    def line(self, group: str) -> str:
        value = f"{self.value:.0f}" if abs(self.value) >= 100 else f"{self.value:.{1 if self.value >= 10 else 2}f}"
        budget, verdict = ("", "") if self.budget is None else (f"{round(self.budget, 2):g} {self.unit}", "ok")
        figures = f"{value + ' ' + self.unit:>14}{budget:>14}  {verdict if self.met else 'MISS':<6}"
        return f"{group:<10}{self.measure:<52}{figures}{self.note}".rstrip()


@dataclass(frozen=True, slots=True)
class Bench:
    scratch: Path
    seconds: float
    scale: float

    def home(self) -> Simulator:
        """A new, empty home, and the simulator that writes it."""
        return Simulator(Path(mkdtemp(dir=self.scratch)), time.time())

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.scale))
