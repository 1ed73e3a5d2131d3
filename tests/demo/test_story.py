import threading
import time

import pytest

from systemscape.demo import SimulatedProcesses, playing, running
from systemscape.demo.simulator import Simulator
from systemscape.demo.story import Story
from systemscape.model import State
from tests.support import read_home

NOW = 1_790_000_000.0


def begin(home, seed=0):
    home.mkdir(exist_ok=True)
    sim = Simulator(home, NOW, seed)
    Story(sim)
    return sim


def files(home):
    return {path.relative_to(home): path.read_bytes() for path in home.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def minute(tmp_path_factory):
    """The sessions by title, at chosen seconds."""
    sim, seen = begin(tmp_path_factory.mktemp("home")), {}
    processes = SimulatedProcesses()
    processes.programs = sim.programs
    for second in (0, 20, 30, 60):
        sim.advance(NOW + second)
        seen[second] = {
            session.title: session for session in read_home(sim.home, sim.now, processes=processes).sessions()
        }
    return seen


def test_it_opens_on_a_day_of_history(minute):
    sessions = minute[0].values()
    ended = [session for session in sessions if session.state is State.ENDED]
    assert {session.agent for session in sessions} == {"claude", "codex", "pi", "omp", "gemini"}
    assert {session.place for session in sessions} == {"storefront", "payments-api", "telemetry", "infra", "handbook"}
    assert [session.place for session in sessions if session.worktree] == ["storefront"]
    assert len(ended) > 20
    assert {state["Rewrite the onboarding guide"].state for state in minute.values()} == {State.DONE}
    assert max(s.counts.events for s in ended) > 10 * min(s.counts.events for s in ended)
    assert all(session.latest <= NOW for session in sessions)


def test_a_question_and_an_approval_wait_and_are_answered(minute):
    assert minute[0]["Expire old samples"].reason == "has a question"
    assert minute[30]["Add a read replica"].reason == "needs approval"
    assert [s.title for s in minute[30].values() if not (s.certain or s.parent or s.state is State.ENDED)] == []
    assert not [session for session in minute[60].values() if session.calling]


def test_a_failure_is_fixed_and_committed(minute):
    states = [minute[second]["Fix checkout rounding"] for second in (0, 20, 60)]
    assert [session.state for session in states] == [State.WORKING, State.FAILED, State.DONE]
    assert states[2].counts.commits == states[0].counts.commits + 1


def test_subagents_a_clash_and_a_new_session_appear(minute):
    assert [minute[second]["Retry failed webhooks"].subagents for second in (0, 20, 60)] == [0, 2, 0]
    assert not [session for session in minute[0].values() if session.clashes]
    assert [clash.active for clash in minute[20]["Stack coupon codes"].clashes] == [True]
    assert "Merge histograms exactly" in minute[20].keys() - minute[0].keys()


def test_a_seed_decides_every_byte(tmp_path):
    first, same, other = (files(begin(tmp_path / name, seed).home) for name, seed in (("a", 1), ("b", 1), ("c", 2)))
    assert first == same != other


def test_it_goes_on_in_bounded_disk(tmp_path):
    sim = begin(tmp_path)
    for hour in range(1, 9):
        sim.advance(NOW + hour * 3600)
    kept = files(tmp_path)
    assert sum(map(len, kept.values())) < 40_000_000 < sim.tally.bytes
    assert sum(path.suffix == ".jsonl" for path in kept) < 70 < sim.tally.sessions


@pytest.mark.parametrize("jump", [-86_400, 86_400])
def test_a_clock_jump_neither_stalls_nor_floods_it(jump, tmp_path):
    sim = begin(tmp_path)
    before, began = sim.tally.events, time.monotonic()
    with playing(sim, lambda: NOW + jump + time.monotonic() - began):
        while sim.tally.events == before and time.monotonic() < began + 20:
            time.sleep(0.01)
    assert 0 < sim.tally.events - before < 1000


def test_the_home_and_the_thread_go_even_on_an_error():
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt), running() as home:
        assert files(home)
        raise KeyboardInterrupt
    assert not home.exists()
    assert threading.active_count() == threads
