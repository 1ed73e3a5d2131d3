"""Simulated days through the real pipeline and the real screen, in this process."""

import asyncio
import math
import os
import termios
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from random import Random

import psutil
import urwid

from soaking.audit import Audit
from soaking.keys import random_keys, random_size
from soaking.office import Office
from soaking.vitals import Vitals, growth
from systemscape.activity import Monitor
from systemscape.collect import Scope
from systemscape.demo import SimulatedProcesses
from systemscape.demo.simulator import Simulator
from systemscape.model import Kind, State
from systemscape.scene.cells import Look
from systemscape.ui.app import App
from systemscape.ui.options import Options
from systemscape.ui.outlet import Outlet
from systemscape.ui.screen import Screen
from systemscape.ui.terminal import Terminal

HOUR, DAY = 3_600, 86_400
STEP_SECONDS = 180  # of simulated time between two looks at the logs
STEPS_PER_CHECK = 20
LONGEST_DISCOVERY_SECONDS = 30
FLAT_FROM_DAYS = 3  # a shorter run is still filling the store when it ends
USUAL_SIZE = 160, 48
# Each at its share of the run: by how many seconds the wall clock moves, with nothing written meanwhile.
JUMPS = {0.35: ("the clock is set back", -HOUR), 0.55: ("a suspend", 9 * HOUR), 0.7: ("the clock is set on", HOUR)}
DAYLIGHT_SAVING_SHARE = 0.2


class TimedMonitor(Monitor):
    spent = 0.0

    def poll(self, deadline: float, *, patient: bool = False) -> bool:
        began = time.process_time()
        changed = super().poll(deadline, patient=patient)
        self.spent += time.process_time() - began
        return changed


class Wall:
    """The application on a pty. Its waits are skipped, by moving on the monotonic clock that paces it."""

    def __init__(self, monitor: Monitor, stack: ExitStack) -> None:
        self._monitor = monitor
        self._skipped, monotonic = 0.0, time.monotonic
        time.monotonic = lambda: monotonic() + self._skipped
        stack.callback(setattr, time, "monotonic", monotonic)
        urwid.set_encoding("utf-8")
        self._master, slave = os.openpty()
        for descriptor in (self._master, slave):
            os.set_blocking(descriptor, False)
            stack.callback(os.close, descriptor)
        termios.tcsetwinsize(self._master, USUAL_SIZE[::-1])
        self._loop = loop = asyncio.new_event_loop()
        stack.callback(loop.close)
        keyboard = stack.enter_context(os.fdopen(slave, closefd=False))
        self._screen = Screen(keyboard, Outlet(slave, loop), Look())
        self._terminal = Terminal(self._screen, loop, {})
        stack.enter_context(self._screen.start())
        self._app = App(monitor, Options(), self._terminal)
        stack.callback(self._app.widget.close_reader)

    def wait(self, seconds: float) -> None:
        """Let that long pass, and tick until everything has been read and shown."""
        self._skipped += seconds
        self._tick()
        while not self._monitor.rest:
            self._tick()

    def fiddle(self, random: Random) -> None:
        """Press keys in a pane of some size, and put everything back."""
        self._resize(random_size(random))
        for key in (*random_keys(random, 8), *["esc"] * 6):
            self._terminal.press([key])
            self._tick()
        self._resize(USUAL_SIZE)
        if self._monitor.private:
            self._terminal.press(["p"])

    def faults(self) -> Iterator[str]:
        self._terminal.press(["esc"])
        self.wait(1)
        header = self._app.widget.render(self._terminal.size, focus=True).text[0].decode()
        if (clock := time.strftime("%a %H:%M", time.localtime(self._monitor.clock()))) not in header:
            yield f"the header does not say {clock}: {header.strip()!r}"
        shown = {session.id for session in self._app.watch.sessions}
        if not shown.issuperset(each.id for each in self._monitor.sessions() if each.state is not State.ENDED):
            yield "a living session is not on the screen"

    def _resize(self, size: tuple[int, int]) -> None:
        termios.tcsetwinsize(self._master, size[::-1])
        self._terminal.press(["window resize"])

    def _tick(self) -> None:
        self._app.tick()
        self._loop.stop()
        self._loop.run_forever()  # one turn, which clears the timers that keys have cancelled
        while True:
            with suppress(BlockingIOError):
                while os.read(self._master, 1 << 16):
                    pass
            self._screen.flush()
            if self._terminal.ready:
                return


def _set_zone(now: float, change: float) -> None:
    """A zone in which it is eleven at night now, and whose daylight saving begins at `change`."""
    hours_east = (23 - time.gmtime(now).tm_hour + 12) % 24 - 12
    then = time.gmtime(change + hours_east * HOUR)
    day = then.tm_yday - 1
    os.environ["TZ"] = f"STD{-hours_east}DST,{day}/{then.tm_hour}:{then.tm_min},{(day + 180) % 365}"
    time.tzset()


def week(home: Path, days: float, events_per_second: float, seed: int) -> Iterator[str]:
    """Yields each fault."""
    sim, processes, random = Simulator(home, time.time(), seed), SimulatedProcesses(), Random(seed)
    processes.programs = sim.programs
    _set_zone(sim.now, sim.now + days * DAY * DAYLIGHT_SAVING_SHARE)
    office, checks = Office(sim, events_per_second), math.ceil(days * DAY / STEP_SECONDS / STEPS_PER_CHECK)
    monitor = TimedMonitor(Scope(home), clock=lambda: sim.now, processes=processes)
    audit = Audit(monitor, sim.tally, office.kept_seconds + 12 * HOUR)
    jumps, samples, date = dict(JUMPS), [], time.localtime(sim.now).tm_yday
    print(f"{_stamp(sim)}  the start", flush=True)
    with ExitStack() as stack:
        wall = Wall(monitor, stack)
        for check in range(checks):
            monitor.spent, before = 0, sim.tally.events
            for step in range(STEPS_PER_CHECK):
                for share in [share for share in jumps if share * checks <= check + step / STEPS_PER_CHECK]:
                    name, seconds = jumps.pop(share)
                    print(f"{_stamp(sim)}  {name}", flush=True)
                    sim.skip(seconds)
                sim.advance(sim.now + STEP_SECONDS)
                wall.wait(STEP_SECONDS)
                audit.listen()
                for _ in range(LONGEST_DISCOVERY_SECONDS):  # an old log that wakes is found by a slow sweep
                    if not audit.differences():
                        break
                    wall.wait(1)
                    audit.listen()
            wall.wait(1)
            samples.append(Vitals.of(psutil.Process(), 1e6 * monitor.spent / max(1, sim.tally.events - before)))
            coverage = monitor.coverage()
            unread = coverage.notes[:1] if coverage.errors or coverage.malformed_lines else ()
            yield from (f"{_stamp(sim)}: {fault}" for fault in (*audit.faults(), *wall.faults(), *unread))
            if date != (date := time.localtime(sim.now).tm_yday):
                files = f"{coverage.files} files followed and {coverage.omitted_files} not"
                print(f"{_stamp(sim)}  {sim.tally.events:,} events, {files}, {samples[-1]}", flush=True)
            wall.fiddle(random)
    happened = "".join(f", {number:,} {name}" for name, number in sorted(office.happened.items()))
    announced = audit.announced.total() - audit.announced[Kind.EVENT]
    print(f"{_stamp(sim)}  {sim.tally.events:,} events written and {announced:,} announced")
    print(f"{sim.tally.bytes / 1e9:.2f} GB in {sim.tally.sessions:,} sessions{happened}")
    if days >= FLAT_FROM_DAYS:
        yield from growth(samples)
    else:
        print(f"growth is not judged in fewer than {FLAT_FROM_DAYS} days")


def _stamp(sim: Simulator) -> str:
    return time.strftime("%a %H:%M %Z", time.localtime(sim.now))
