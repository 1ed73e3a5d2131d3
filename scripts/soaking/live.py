"""The real program in a tmux server of its own, in real time, under load and random keys."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from random import Random

import psutil
from capture import Pane

from soaking.keys import random_keys, random_size
from soaking.office import KEPT_EVENTS, Office
from soaking.vitals import Vitals, growth
from systemscape.demo import playing
from systemscape.demo.simulator import Simulator

USUAL_SIZE = 200, 65
KEY_GAP_SECONDS = 0.15
PATIENCE_SECONDS = 5
_TMUX_NAMES = {"esc": "Escape", " ": "Space", "page up": "PPage", "page down": "NPage"}


def _press(pane: Pane, *keys: str) -> None:
    for key in keys:
        pane.press(_TMUX_NAMES.get(key, key))
        time.sleep(KEY_GAP_SECONDS)


def _shows(pane: Pane, text: str) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (shown := text in pane.text()) and time.monotonic() < deadline:
        time.sleep(KEY_GAP_SECONDS)
    return shown


def _answers(pane: Pane) -> bool:
    """It gets two tries, as on a starved machine Esc and the key after it can be read together, as one."""
    for _ in range(2):
        _press(pane, *["esc"] * 6, "?")
        if _shows(pane, "Coverage"):
            return pane.tmux("display", "-p", "#{pane_dead}").strip() == "0"
    return False


def live(home: Path, minutes: float, events_per_second: float, seed: int) -> Iterator[str]:
    """Yields each fault."""
    sim, random = Simulator(home, time.time() - KEPT_EVENTS / events_per_second, seed), Random(seed)
    samples: list[Vitals] = []
    Office(sim, events_per_second)
    sim.advance(time.time())  # so that the store is full from the start
    before = sim.tally.events
    with playing(sim), Pane([sys.executable, "-m", "systemscape", "--home", str(home)], *USUAL_SIZE) as pane:
        program, began, minute = psutil.Process(pane.pid), time.monotonic(), 0
        _shows(pane, "TOUR")
        while (elapsed := time.monotonic() - began) < 60 * minutes or len(samples) < 2:
            keys = []
            for _ in range(3):
                pane.resize(*random_size(random))
                keys += random_keys(random, 6)
                _press(pane, *keys[-6:])
            pane.resize(*USUAL_SIZE)
            if not _answers(pane):
                yield f"it stopped answering after {elapsed:.0f} s, and these keys: {keys}\n{pane.text().strip()}"
                return
            _press(pane, "esc")
            time.sleep(1)
            samples.append(Vitals.of(program))
            if minute != (minute := int(elapsed // 60)):
                print(f"{minute:>3} min  {sim.tally.events - before:,} events, {samples[-1]}", flush=True)
        print(f"{sim.tally.events - before:,} events written; at most {max(each.mib for each in samples):.1f} MiB")
        yield from growth(samples)
