import pytest

from systemscape.demo.load import keep_busy, write_history
from systemscape.demo.simulator import Simulator
from systemscape.demo.writers import WRITERS
from systemscape.model import Kind, State
from tests.support import read_home

NOW = 1_790_000_000.0


@pytest.mark.parametrize("harness", WRITERS)
def test_everything_written_is_read_back_once(harness, tmp_path):
    sim = Simulator(tmp_path, NOW, seed=3)
    agents = write_history(sim, 3, 300_000, 3600, [harness])
    keep_busy(sim, agents, 5)
    for second in range(1, 20):
        sim.advance(NOW + second)

    monitor = read_home(tmp_path, sim.now)
    sessions, tally = monitor.sessions(), sim.tally
    assert {(s.id, s.agent, s.project) for s in sessions} == {(a.writer.id, harness, a.task.folder) for a in agents}
    kinds = [event.kind for event in monitor.events()]
    expected = (tally.prompts, tally.replies, tally.calls, tally.failures, tally.commits)
    assert tuple(map(kinds.count, (Kind.PROMPT, Kind.REPLY, Kind.TOOL, Kind.FAILURE, Kind.RECEIPT))) == expected
    assert all(expected)
    assert not monitor.coverage().malformed_lines


@pytest.mark.parametrize("harness", WRITERS)
def test_a_deleted_session_is_gone(harness, tmp_path):
    sim = Simulator(tmp_path, NOW)
    first, second = write_history(sim, 2, 0, 600, [harness])
    first.writer.delete()
    sim.flush()
    assert [(s.id, s.state) for s in read_home(tmp_path, NOW).sessions()] == [(second.writer.id, State.DONE)]


def test_history_has_the_size_asked_for_and_stays_in_the_past(tmp_path):
    sim = Simulator(tmp_path, NOW)
    sizes = [agent.writer.path.stat() for agent in write_history(sim, 4, 500_000, 10)]
    assert all(500_000 <= status.st_size < 700_000 and NOW - 10 <= status.st_mtime <= NOW for status in sizes)
    assert sum(status.st_size for status in sizes) == sim.tally.bytes


def test_busy_sessions_write_at_the_rate_asked_for(tmp_path):
    sim = Simulator(tmp_path, NOW)
    keep_busy(sim, write_history(sim, 5, 0, 600), 10)
    before = sim.tally.events
    sim.advance(NOW + 100)
    assert sim.tally.events - before == pytest.approx(1000, rel=0.1)
