"""Endless turnover: sessions start, work, end, are resumed, and have their logs replaced, archived and deleted."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from systemscape.demo.agent import Agent
from systemscape.demo.load import CALLS_PER_TURN, EVENTS_PER_CALL, hire
from systemscape.demo.simulator import Actor, Simulator
from systemscape.demo.writers import WRITERS
from systemscape.demo.writers.claude import Claude
from systemscape.demo.writers.codex import Codex
from systemscape.demo.writers.opencode import Opencode

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

DESKS = 12  # sessions at work at once
HARNESSES = ("claude", "codex", "claude", *WRITERS)
MEAN_TURNS = 20
MARATHON_TURNS = 400  # of the sessions at the first desk
KEPT_EVENTS = 100_000  # a log is deleted once this many have been written since: by then it is no longer followed
_DUTY = 0.85  # the share of a desk's time that goes on calls


class Office:
    def __init__(self, sim: Simulator, events_per_second: float) -> None:
        self.sim = sim
        self.happened: Counter[str] = Counter()
        self.kept_seconds = KEPT_EVENTS / events_per_second
        self._pace = _DUTY * DESKS * EVENTS_PER_CALL / events_per_second
        self._chance = sim.random.random
        for desk in range(DESKS):
            sim.start(self._desk(marathons=not desk), sim.now + desk * self._pace)

    def _desk(self, *, marathons: bool) -> Actor:
        while True:
            agent = hire(self.sim, HARNESSES, self._pace)
            if self._chance() < 0.3:  # the rest are logs with no process to be seen
                agent.writer.launch()
            for _ in range(MARATHON_TURNS if marathons else 1 + int(self.sim.random.expovariate(1 / MEAN_TURNS))):
                yield from self._turn(agent)
            agent.writer.close()
            agent.writer.pid = 0  # so that a resume writes no status file
            self.sim.start(self._afterlife(agent))

    def _turn(self, agent: Agent) -> Actor:
        if isinstance(agent.writer, Claude) and self._chance() < 0.05:
            yield from agent.begin()
            yield from agent.ask("Keep the old column?", ("Yes", "No"), 20 * self._pace)
            yield from agent.delegate(("Find the callers",), 4 * self._pace)
            agent.finish()
        yield from agent.turn(CALLS_PER_TURN)
        if self._chance() < 0.02 and not isinstance(agent.writer, Opencode):
            self._replace(agent.writer.path)
        yield self._pace

    def _afterlife(self, agent: Agent) -> Actor:
        fate = self._chance()
        pauses = self._pauses(self.kept_seconds * (0.05 if fate < 0.1 else 1))
        yield next(pauses)
        if fate > 0.9:
            self.happened["resumed"] += 1
            yield from agent.turn(CALLS_PER_TURN)
        elif isinstance(agent.writer, Codex):
            agent.writer.files.append((self._archive if fate < 0.5 else self._compress)(agent.writer.path))
        yield next(pauses)
        agent.writer.delete()
        self.happened["deleted"] += 1

    def _pauses(self, total: float) -> Iterator[float]:
        first = total * self.sim.random.uniform(0.1, 0.95)
        return iter((first, total - first))

    def _replace(self, log: Path) -> None:
        self.sim.flush()
        Path(shutil.copy2(log, self.sim.home / "copy")).replace(log)
        self.happened["replaced"] += 1

    def _archive(self, log: Path) -> Path:
        folder = self.sim.home / ".codex" / "archived_sessions"
        folder.mkdir(exist_ok=True)
        self.sim.flush()
        self.happened["archived"] += 1
        return log.rename(folder / log.name)

    def _compress(self, log: Path) -> Path:
        packed = log.with_name(log.name + ".zst")
        self.sim.flush()
        packed.write_bytes(zstd.compress(log.read_bytes(), 1))
        shutil.copystat(log, packed)
        log.unlink()
        self.happened["compressed"] += 1
        return packed
