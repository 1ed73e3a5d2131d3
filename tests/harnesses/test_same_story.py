"""One short session, as each of six harnesses writes it, reads the same."""

import gc
import shutil
import tracemalloc
from contextlib import suppress
from itertools import count

import pytest

from systemscape.harnesses import formats
from systemscape.harnesses.parser import SHAPE_ERRORS
from systemscape.model import State
from systemscape.transcript.listener import DeafLog
from tests.harnesses.builders import Antigravity, DeepSeek, Gemini, Opencode, Pi, edits, failures
from tests.harnesses.native import FIXTURES, PROJECT, START, texts
from tests.support import read_home

PROMPT = "Why does the frost alarm not ring?"
REPLY = "The threshold was in Fahrenheit. It rings now."
# Each with a call that never ends and a turn that never closes, which is what a parser could hoard.
ENDLESS = {
    "pi": lambda: Pi().prompt("go").call("bash", command="make").call("codemode").result(nestedCalls={"calls": [{}]}),
    "deepseek-harness": lambda: DeepSeek().prompt("go").call("run_code").dispatch(1, "bash", {}, "").say("ok"),
    "gemini-cli": lambda: Gemini().prompt("go").call("replace", file_path="a").result(output="ok").call("glob"),
    "antigravity": lambda: Antigravity().prompt("go").call("run_command", CommandLine="make").call("list_dir").result(),
}


@pytest.fixture(scope="module", params=[b"\n", b"\r\n\r\n"], ids=["as written", "with CRLF and blank lines"])
def monitor(request, tmp_path_factory):
    home = shutil.copytree(FIXTURES / "home", tmp_path_factory.mktemp("story") / "home")
    for path in home.rglob("*.jsonl"):
        path.write_bytes(path.read_bytes().replace(b"\n", request.param))
    log = Opencode(home).session(title="Frost alarm").prompt(PROMPT).call("bash", command="make test")
    log.update(output="frost alarm stayed silent", metadata={"exit": 2}).finish()
    log.call("edit", filePath="opencode.py").update().finish().say(REPLY).save()
    return read_home(home, now=START + 60)


@pytest.mark.parametrize("agent", ["pi", "omp", "deepseek", "gemini", "antigravity", "opencode"])
def test_it_is_found_unaided_and_told_in_full(monitor, agent):
    (session,) = (session for session in monitor.sessions() if session.agent == agent)
    events = monitor.events(session.id)
    assert (session.title, session.project, session.state) == ("Frost alarm", PROJECT, State.DONE)
    assert (texts(events, "prompt"), texts(events, "reply")) == ([PROMPT], [REPLY])
    assert failures(events) == [("error", "Exit code 2 frost alarm stayed silent")]
    assert (session.counts.tool_calls, edits(events)) == (2, [f"{agent}.py"])


def renamed(value, number):
    """The same record with every id made new."""
    if type(value) is list:
        return [renamed(item, number) for item in value]
    if type(value) is not dict:
        return value
    fresh = {name: f"{item}-{number}" for name, item in value.items() if name.lower().endswith("id")}
    if "step_index" in value:
        fresh["step_index"] = value["step_index"] + 10 * number
    return {name: renamed(item, number) for name, item in value.items()} | fresh


class Unread(DeafLog):
    detail = None


@pytest.mark.parametrize("format", ENDLESS)
def test_a_parsers_memory_stops_growing(format):
    parser, records, numbers = formats()[format][1]("log.jsonl", Unread()), ENDLESS[format]().records, count()

    def size_after(rounds):
        for _ in range(rounds):
            for record in renamed(records, next(numbers)):
                parser.feed(record, 0)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        full = size_after(700)
        assert size_after(700) - full < 20_000
    finally:
        tracemalloc.stop()


def damaged(value):
    """Every way of giving one field of a record the wrong type."""
    yield from (None, -1, 1.5, "", "x", [], [None], {}, {"type": 1})
    for name in value if type(value) is dict else range(len(value)) if type(value) is list else ():
        for wrong in damaged(value[name]):
            copy = value.copy()
            copy[name] = wrong
            yield copy


@pytest.mark.parametrize("format", ENDLESS)
def test_a_record_of_the_wrong_shape_never_spoils_those_after_it(format):
    records, parser_class = ENDLESS[format]().records, formats()[format][1]
    for position, record in enumerate(records):
        for wrong in damaged(record):
            parser = parser_class("log.jsonl", Unread())
            for earlier in records[:position]:
                parser.feed(earlier, 0)
            with suppress(*SHAPE_ERRORS):
                parser.feed(wrong, 0)
            for later in records[position + 1 :]:
                parser.feed(later, 0)
