"""Stepping through past days, and replaying one."""

from collections.abc import Iterator
from datetime import date, timedelta
from statistics import median

from benchmarks.bench import DAY, Bench, Row
from benchmarks.costs import IDLE_FILES, SESSION_BYTES, SESSIONS
from benchmarks.program import Program
from systemscape.demo.load import write_history

DAYS = 3
ROUNDS = 4


def _badge(days_ago: int) -> str:
    day = date.today() - timedelta(days_ago)
    return f" {day:%a} {day.day} {day:%b}"


def _keys(program: Program, view: str) -> Iterator[Row]:
    """From now to yesterday, the day before, and back; and a replay of yesterday, at its fastest."""
    script = (
        ("[", _badge(1), True),
        ("[", _badge(2), True),
        ("]", _badge(1), True),
        ("r", "REPLAY", True),
        (">" * 9, "3600×", True),
        ("r", "REPLAY", False),
        ("]", _badge(1), False),
    ) * ROUNDS
    presses = []
    for key, _, _ in script:
        presses.append(program.press(key))
        program.watch(0.3)
    waits: dict[str, list[float]] = {}
    for (key, sign, on), at in zip(script, presses, strict=True):
        waits.setdefault(key, []).append(program.shown(sign, since=at, on=on))
    for key in "[]r":
        note = f"worst of {len(waits[key])}; median {1000 * median(waits[key]):.0f} ms"
        yield Row(f"{view}: {key} to screen", 1000 * max(waits[key]), "ms", 50, note)


def replay(bench: Bench) -> Iterator[Row]:
    sim = bench.home()
    sessions = min(bench.scaled(DAYS * SESSIONS), IDLE_FILES)  # more would not be followed, so they grow instead
    write_history(sim, sessions, bench.scaled(DAYS * SESSIONS * SESSION_BYTES) // sessions, DAYS * DAY)
    for view, flags in (("tour", ()), ("flat", ("--flat",))):
        with Program(sim.home, "--home", str(sim.home), *flags) as program:
            program.settle()
            yield from _keys(program, view)
            started = program.press("[r")
            cost = program.watch(bench.seconds)
            program.shown("REPLAY", since=started)
        note = f"{cost.frames_per_second:.1f} fps; {sim.tally.events:,} events in {sessions} sessions"
        yield Row(f"{view}: replaying a day, processor", cost.percent, "%", None, note)
