"""What holds for the Claude Code and Codex parsers whatever they are fed."""

import gc
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from systemscape.harnesses import detect
from systemscape.harnesses.agentbox import AgentboxArchive
from systemscape.harnesses.claude.transcript import ClaudeTranscript
from systemscape.harnesses.codex.rollout import CodexRollout
from systemscape.harnesses.codex.stream import CodexStream
from systemscape.harnesses.parser import SHAPE_ERRORS
from systemscape.model.records import decode
from tests.harnesses.native import FIXTURES, Claude, Codex, Heard

LOGS = [
    (parser, [decode(line) for line in path.read_bytes().splitlines()])
    for parser, pattern in (
        (ClaudeTranscript, "home/.claude/projects/**/*.jsonl"),
        (CodexRollout, "home/.codex/**/rollout-*.jsonl"),
        (CodexStream, "streams/exec.jsonl"),
        (AgentboxArchive, "archive/events.*"),
    )
    for path in sorted(FIXTURES.glob(pattern))
]


@pytest.mark.parametrize(("parser", "records"), LOGS)
def test_a_log_is_recognised_by_its_first_records(parser, records):
    assert detect(records[:3]) == parser.format


@pytest.mark.parametrize(("parser", "records"), LOGS)
def test_reading_may_go_on_from_anywhere_after_the_head(parser, records):
    for start in range(1, len(records)):
        assert not Heard(parser, [records[0], *records[start:]])["unknown"]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.data())
def test_a_field_of_the_wrong_type_costs_no_later_record(data):
    parser, records = data.draw(st.sampled_from([log for log in LOGS if len(log[1]) > 4]))

    def spoil(value):
        if type(value) is dict and value and data.draw(st.integers(0, 3)):
            name = data.draw(st.sampled_from(sorted(value)))
            return {**value, name: spoil(value[name])}
        if type(value) is list and value and data.draw(st.integers(0, 3)):
            return [spoil(value[0]), *value[1:]]
        return data.draw(st.sampled_from([None, 7, "", "x", [], [7], {}, {"type": 7}, True]))

    index = data.draw(st.integers(0, len(records) - 1))
    heard = Heard(parser, records[:index], detail=data.draw(st.booleans()))
    with suppress(*SHAPE_ERRORS):
        heard.parser.feed(spoil(records[index]), index)
    for offset, record in enumerate(records[index:], index + 1):
        heard.parser.feed(record, offset)
    assert len(heard["reply"]) >= len(Heard(parser, records)["reply"])


def claude_turn(number):
    log = Claude(prefix=f"{number}-").side("call-started", toolUseId=f"never{number}")
    log.side("summary", summary="far", leafUuid=f"far{number}").user("go")
    log.call(f"open{number}", "Task", {"prompt": f"task {number}"})
    return log.user(f"task {number}", isSidechain=True, parentUuid=None).records


def codex_turn(number):
    log = Codex().script(f"open{number}", f'tools.exec_command({{cmd: "job {number}"}})')
    log.call(f"wait{number}", "wait", cell_id=1).call(f"run{number}", "exec_command", cmd="x")
    log.output(f"run{number}", f"Chunk ID: 1\nProcess running with session ID {number}\nOutput:\n")
    return log.event("agent_message", message=f"unmatched {number}").records


def size_of(parser):
    seen, waiting, size = {id(parser.log)}, [parser], 0
    while waiting:
        if id(value := waiting.pop()) not in seen and not isinstance(value, type):
            seen.add(id(value))
            size += sys.getsizeof(value)
            waiting += gc.get_referents(value)
    return size


@pytest.mark.parametrize(("parser", "turn"), [(ClaudeTranscript, claude_turn), (CodexRollout, codex_turn)])
def test_memory_stops_growing_although_nothing_is_ever_closed(parser, turn):
    reader, sizes = Heard(parser, [], detail=False).parser, []
    for numbers in (range(1200), range(1200, 3600)):
        for number in numbers:
            for record in turn(number):
                reader.feed(record, number)
        sizes.append(size_of(reader))
    assert sizes[1] < sizes[0] * 1.2
