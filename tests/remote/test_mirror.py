import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from systemscape.activity.documents import document, event_json, iso, session_json
from systemscape.activity.mirror import SESSION_LIMIT, Mirror
from systemscape.model import Band, State
from tests.support import FIXTURES, read_home

NOW = 1_800_000_000.0
TOKEN = "ghp_" + "a1B2c3D4e5" * 4


def session(id="s", state="working", at=NOW - 60, **more):
    return {"session": {"id": id, "agent": "claude", "project": "/src/app", "state": state, "since": iso(at), **more}}


def event(key, at=NOW - 60, session="s", **more):
    origin = {"agent": "claude", "session": session, "project": "/src/app", "source": "/log"}
    return {"event": {"key": key, "at": iso(at), "kind": "tool", "text": key, **origin, **more}}


def beat(now=NOW, **more):
    return {"coverage": {"now": iso(now), **more}}


class Listener(Mirror):
    def __init__(self, capacity=10_000):
        super().__init__("box", capacity)
        self.news = []

    def hear(self, *lines, now=NOW):
        for line in lines:
            self.take(line if type(line) is bytes else json.dumps(line).encode(), now)
        self.settle(now)
        return self

    def connect(self, *lines, now=NOW, skew=0):
        self.disconnect(now)
        return self.hear(beat(now + skew, snapshot=True), *lines, beat(now + skew), now=now)

    def sessions(self):
        return {id.removeprefix("box:"): each.session for id, each in self.replicas.items() if each.session}

    def events(self):
        return [event for each in self.replicas.values() for event in each.events.values()]


def test_every_fixture_arrives_as_it_was_sent():
    homes = [path for path in FIXTURES.rglob("*") if path.name in (".claude", ".codex", ".pi", ".gemini")]
    assert homes
    for home in {path.parent for path in homes}:
        there = read_home(home, NOW)
        lines = [{"session": session_json(each)} for each in there.sessions()]
        here = Listener().connect(*lines, *({"event": event_json(each)} for each in there.events()))
        assert here.malformed == 0
        for sent in there.sessions():
            arrived = here.sessions()[sent.id]
            assert sorted(arrived.floors) == sorted(sent.floors)
            own = {name: getattr(sent, name) for name in ("id", "parent", "host", "clashes")}
            assert session_json(replace(arrived, **own)) == session_json(sent)
        told = ("text", "kind", "tool", "action", "cause", "paths", "line", "at", "source", "project", "agent")
        assert {each.key: [event_json(each)[name] for name in told] for each in here.events()} == {
            f"box:{event_json(each)['key']}": [event_json(each)[name] for name in told] for each in there.events()
        }


@pytest.mark.parametrize("skew", [0, 1.5, 7_200.123, -7_200.123])
def test_events_that_were_evicted_here_are_no_news_on_reconnecting(skew):
    history = [event(f"e{n}", NOW - 500 + n // 3) for n in range(300)]
    mirror = Listener(capacity=40).connect(session(), *history)
    mirror.connect(session(), *history, event("new", NOW - 1), skew=skew)
    assert [each.text for each in mirror.news] == [*(f"e{n}" for n in range(300)), "new"]
    assert len(mirror.sessions()["s"].floors) == len(mirror.events()) <= 40 and mirror.cut


def test_a_noisy_session_cannot_evict_a_quiet_one():
    mirror = Listener(capacity=40).connect(event("rare", session="quiet"), *(event(f"e{n}") for n in range(300)))
    assert "rare" in [each.text for each in mirror.events()]


def test_a_revision_replaces_its_event_and_its_floor():
    mirror = Listener().connect(session(), event("a", action="read"), event("b", action="read"))
    mirror.hear(event("a", action="edit", paths=["/src/app/x  y.py"]))
    assert [each.paths for each in mirror.events()] == [("/src/app/x  y.py",), ()]
    assert mirror.sessions()["s"].floors == bytes([Band.EDIT, Band.READ])


def test_a_session_stays_stale_until_it_is_described_again_and_goes_if_it_never_is():
    mirror = Listener().connect(session("kept"), session("deleted"), session("dropped"), session("dropped", gone=True))
    mirror.disconnect(NOW)
    mirror.hear(beat(snapshot=True), session("kept"))
    assert {id: (each.state, each.stale) for id, each in mirror.sessions().items()} == {
        "kept": (State.WORKING, False),
        "deleted": (State.QUIET, True),
    }
    assert list(mirror.hear(beat()).sessions()) == ["kept"]


def test_after_an_hour_out_of_reach_only_a_question_is_left_standing():
    mirror = Listener().connect(session("a"), session("b", "needs_you"), session("c", "failed"))
    mirror.disconnect(NOW)
    assert [each.state for each in mirror.hear(now=NOW + 3599).sessions().values()] == ["quiet", "needs_you", "failed"]
    assert [each.state for each in mirror.hear(now=NOW + 3601).sessions().values()] == ["ended", "needs_you", "ended"]


def test_past_the_session_limit_the_urgent_stay():
    ended = (session(f"old{n}", "ended") for n in range(2 * SESSION_LIMIT))
    mirror = Listener().connect(session("asks", "needs_you"), *ended)
    assert "asks" in mirror.sessions() and len(mirror.sessions()) <= SESSION_LIMIT and mirror.cut


def test_lines_that_waited_through_a_suspend_do_not_move_the_clock():
    mirror = Listener().connect(session())
    mirror.hear(beat(NOW + 10), event("late", NOW + 15), beat(NOW + 20), now=NOW + 900)
    assert (mirror.sessions()["s"].since, mirror.events()[0].at, mirror.slow) == (NOW - 60, NOW + 15, True)
    assert not mirror.hear(beat(NOW + 901), now=NOW + 901).slow


@pytest.mark.parametrize("jump", [3_600, -3_600])
def test_ages_survive_a_jump_of_our_own_clock(jump):
    mirror = Listener().connect(session(), event("a"))
    for seconds in (10, 20):
        mirror.hear(beat(NOW + seconds), now=NOW + seconds + jump)
    assert mirror.sessions()["s"].since == mirror.events()[0].at == NOW - 60 + jump


def test_junk_is_counted_but_a_greeting_is_not():
    mirror = Listener().hear(b"Welcome!", {"motd": "hello"})
    assert not mirror.heard
    junk = [b"\xff\x00", b"[" * 10_000, b"[]", b"{}", {"event": None}, session(state="dancing"), event("a", text=7)]
    mirror.hear(beat(), *junk, b"\r", {"novelty": 1}, event("good"))
    assert mirror.malformed == len(junk)
    assert [each.text for each in mirror.events()] == ["good"]


def test_ids_that_clean_alike_stay_apart():
    ids = ["a\x1b[1m", "a\x1b[2m", "x" * 300 + "1", "x" * 300 + "2"]
    mirror = Listener().connect(*map(session, ids), *map(event, ids))
    assert len(mirror.sessions()) == len(mirror.events()) == 4


HOSTILE = st.sampled_from(
    [
        "\x1b]52;c;aGk=\x07\x1b[2J\x9b1m\u202e\ud83d\n",
        *(pad * count + " " + TOKEN for pad in " x" for count in (0, 230, 470, 950, 1_010)),
        "x" * 100_000,
        "0001-01-01T00:00:00Z",
        "9999-12-31T23:59:59Z",
        *(None, True, -1, 1e308, float("nan"), 1 << 70, [], {}, [[]], ["\x1b[2J", TOKEN], {"input": "\x1b"}),
        [{"session": "\x1b[2J", "path": TOKEN, "active": 1}],
    ]
)
FIELDS = (
    "id key session agent project source state since started latest doing_since at now kind text title reason doing"
)
FIELDS += (
    " last_failure district worktree branch model parent subagents tokens counts context_window rate_limit clashes"
)
FIELDS += " line tool action cause paths files notes"


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from(FIELDS.split()), HOSTILE), min_size=1, max_size=3))
def test_no_hostile_field_gets_through_or_raises(changes):
    lines = [{kind: body | dict(changes)} for line in (beat(), session(), event("a")) for kind, body in line.items()]
    mirror = Listener().hear(*lines).hear(*lines, now=NOW + 10)
    shown = json.dumps(document(mirror.sessions().values(), mirror.events(), mirror.coverage), allow_nan=False)
    assert len(shown) < 10_000
    for leak in (TOKEN[:12], "\\u001b", "\\u0007", "\\u009b", "\\u202e", "\\ud83d", "\\n"):
        assert leak not in shown
