import pytest

from systemscape.activity import Monitor
from systemscape.collect import Scope
from systemscape.harnesses.agentbox import AgentboxArchive
from systemscape.model import State
from tests.harnesses.native import FIXTURES, PROJECT, START, Heard, texts, write
from tests.support import read_log


def read(folder, *events):
    records = [{"id": 1, "timestamp": (START + at) * 1000, "type": "agent_action"} for at in range(len(events))]
    return read_log(write(folder / "events.jsonl", map(dict.__or__, records, events)), "agentbox")


def test_rotations_are_read_together_and_a_resent_step_counts_once(tmp_path):
    monitor = Monitor(Scope(tmp_path, archive=FIXTURES / "archive"), clock=lambda: START + 10)
    monitor.drain()
    sessions = {session.agent: session for session in monitor.sessions()}
    assert set(sessions) == {"archive:7", "archive:0", "archive:unknown"}
    steps = sessions["archive:7"]
    assert (steps.counts.tool_calls, steps.counts.failures, steps.tokens.input) == (2, 1, 900)
    assert [event.paths for event in monitor.events(sessions["archive:0"].id) if event.tool] == [
        (f"{PROJECT}/rows.csv",)
    ]
    assert steps.state is State.DONE


@pytest.mark.parametrize(
    ("actor", "agent"),
    [(0, "archive:0"), (48151623, "archive:48151623"), (None, "archive:unknown"), ([1], "archive:unknown")],
)
def test_a_number_is_an_identity(tmp_path, actor, agent):
    assert [event.origin.agent for event in read(tmp_path, {"source_agent_id": actor})[1]] == [agent]


def test_a_handoff_groups_actors_and_each_event_keeps_its_own(tmp_path):
    sessions, events, _ = read(tmp_path, *[{"source_agent_id": actor, "handoff_id": "h"} for actor in (1, 2)])
    assert (len(sessions), {event.origin.agent for event in events}) == (1, {"archive:1", "archive:2"})


@pytest.mark.parametrize(
    ("event", "failure", "calls"),
    [
        ({"metadata": {"hook": "post-command", "command": "make", "exitCode": 2}}, ["Exit code 2: make"], 1),
        ({"metadata": {"hook": "post-command", "command": "make", "exitCode": 0}}, [], 1),
        ({"metadata": {"hook": "pre-command", "command": "make"}}, [], 0),
        ({"metadata": {"hook": "post-task", "taskId": 4, "success": False}}, ["Failed: post-task 4"], 0),
        ({"failure_mode": "FM-1.1", "metadata": {"summary": "wrong task"}}, ["Failed (FM-1.1): wrong task"], 0),
        ({"action_type": 3}, [], 0),
    ],
)
def test_failures_and_calls_are_told_from_other_actions(tmp_path, event, failure, calls):
    _, events, _ = read(tmp_path, event)
    assert (texts(events, "failure"), len(texts(events, "tool"))) == (failure, calls)


def test_odd_metadata_is_ignored_and_a_bad_time_is_counted(tmp_path):
    odd = {"metadata": {"action": {"a": 1}, "hook": [], "summary": "\x1b[2Jfine"}}
    _, events, coverage = read(tmp_path, {"metadata": "text", "action_type": 4}, {"timestamp": "noon"}, odd)
    assert (texts(events, "event"), coverage.malformed_lines) == (["link", "fine"], 1)


def test_a_session_is_named_for_its_task_or_else_its_group_or_actor(tmp_path):
    task = {"source_agent_id": 1, "metadata": {"hook": "pre-task", "description": "Prune"}}
    sessions, _, _ = read(tmp_path, task, {"source_agent_id": 1}, {"source_agent_id": 2}, {"handoff_id": "chain"})
    assert {session.title for session in sessions} == {"Prune", "Agent 2", "chain"}


def test_a_session_is_described_again_only_when_something_about_it_changes():
    events = [{"source_agent_id": actor, "handoff_id": "h"} for actor in (1, 1, 2, 1)]
    events += [{"source_agent_id": 1, "handoff_id": "h", "metadata": {"cwd": PROJECT}}] * 2
    heard = Heard(AgentboxArchive, [{"timestamp": 1, **event} for event in events])
    told = [("archive:1", ""), ("archive:2", ""), ("archive:1", ""), ("archive:1", PROJECT)]
    assert [facts[:2] for facts in heard["describe"]] == told


def test_an_agent_that_ends_is_the_child_of_the_one_that_spawned_it(tmp_path):
    hooks = enumerate(("agent-spawn", "agent-terminate"))
    sessions, _, _ = read(
        tmp_path, *[{"source_agent_id": id, "metadata": {"hook": hook, "agentId": 9}} for id, hook in hooks]
    )
    assert {session.id: session.parent for session in sessions if session.parent} == {"archive:1": "archive:0"}
