"""Dedupe, retention, news and re-reading."""

import os

import pytest

from tests.activity.live import Watcher
from tests.harnesses.native import START, Claude, write


def chatter(log, calls):
    for _ in range(calls):
        key = f"{log.prefix}call{len(log.records)}"
        log.call(key, "Read", {"file_path": key}).result(key)
    return log


@pytest.mark.parametrize("fork_is_read_first", [True, False])
def test_a_forks_copy_belongs_to_the_original_in_either_order(tmp_path, fork_is_read_first):
    original = chatter(Claude("original").side("queue-operation", timestamp="2026-03-02T08:59:59Z").user("first"), 2)
    fork = Claude("fork", start=60, prefix="f")
    fork.records = [record | {"sessionId": "fork"} for record in original.records[1:]]
    paths = [original.save(tmp_path), chatter(fork.user("second"), 1).save(tmp_path)]
    os.utime(paths[not fork_is_read_first], (START, START))
    sessions = {session.id: session for session in Watcher(tmp_path, START + 99).after()}
    assert {id: (s.counts.prompts, s.counts.tool_calls, s.tokens.output) for id, s in sessions.items()} == {
        "original": (1, 2, 20),
        "fork": (1, 1, 10),
    }


def test_a_noisy_session_evicts_only_its_own_events_and_keeps_its_totals(tmp_path):
    chatter(Claude("calm", prefix="c").user("go"), 5).save(tmp_path)
    chatter(Claude("noisy", start=20, prefix="n").user("go"), 1000).save(tmp_path)
    monitor = Watcher(tmp_path, START + 3000, event_limit=100).monitor
    noisy = next(session for session in monitor.sessions() if session.id == "noisy")
    assert len(monitor.events("calm")) == 6
    assert 50 < len(monitor.events()) <= 100
    assert (noisy.counts.tool_calls, noisy.tokens.output, len(noisy.floors)) == (
        1000,
        10_000,
        len(monitor.events("noisy")),
    )
    assert monitor.coverage().limited
    assert monitor.days()[0].partial


def test_a_re_read_past_the_eviction_mark_is_no_news(tmp_path):
    log = chatter(Claude().user("go"), 300)
    path = log.save(tmp_path)
    watcher = Watcher(tmp_path, START + 3000, event_limit=100)
    watcher.monitor.news()
    log.say("Only this is new.").save(tmp_path, "copy").replace(path)
    (session,) = watcher.after(1)
    assert [event.text for event in watcher.monitor.news()] == ["Only this is new."]
    assert session.counts.tool_calls == 300


def test_a_log_that_goes_and_comes_back_is_no_news(tmp_path):
    log = chatter(Claude().user("go"), 2)
    path = log.save(tmp_path)
    watcher = Watcher(tmp_path, START + 30)
    watcher.monitor.news()
    path.unlink()
    assert watcher.after(1) == []
    log.say("Back.").save(tmp_path)
    watcher.after(1)
    assert [event.text for event in watcher.monitor.news()] == ["Back."]


def test_an_edit_is_sent_again_under_its_key_once_it_has_changed_its_file(tmp_path):
    watcher = Watcher(tmp_path, START + 9)
    watcher.monitor.news()
    log = Claude().call("e", "Edit", {"file_path": "cart.py"})
    sent = []
    for _ in range(2):
        log.save(tmp_path)
        watcher.after(1)
        sent += [(event.key, event.paths) for event in watcher.monitor.news()]
        log.result("e")
    assert sent == [("e", ()), ("e", ("/srv/orchard/cart.py",))]


def test_a_commit_is_inferred_only_from_a_command_that_commits(tmp_path):
    log = Claude().call("a", "Bash", {"command": "git commit -m x"}).result("a", "[main 1a2b3c4] Fix tax\n 1 file")
    log.call("b", "Bash", {"command": "cat notes"}).result("b", "[main 9f8e7d6] Old").save(tmp_path)
    events = Watcher(tmp_path, START + 9).monitor.events()
    assert [event.text for event in events if event.kind == "receipt"] == ["1a2b3c4 Fix tax (inferred)"]


def test_the_whole_record_is_read_again_masked_unless_the_source_changed(tmp_path):
    text = "first line\nPASSWORD=hunter2 \x1b[2J" + "long " * 200 + "the very end"
    log = Claude().say("Earlier.").user(text)
    path = log.save(tmp_path)
    monitor = Watcher(tmp_path, START + 9).monitor
    event = monitor.events()[0]
    whole = monitor.reread(event)
    assert (whole.line, whole.note) == (2, "")
    assert "the very end" in whole.text
    assert "hunter2" not in whole.text
    assert "[2J" not in whole.text
    write(path, Claude().say("Another.").user("story").records)
    assert monitor.reread(event).text == event.text
    assert "changed" in monitor.reread(event).note


def test_events_come_newest_first_across_sessions(tmp_path):
    Claude("a", prefix="a").user("1").say("3", timestamp="2026-03-02T09:00:30Z").save(tmp_path)
    Claude("b", start=10, prefix="b").user("2").say("4", timestamp="2026-03-02T09:00:40Z").save(tmp_path)
    monitor = Watcher(tmp_path, START + 99).monitor
    assert [event.text for event in monitor.events()] == ["4", "3", "2", "1"]
    assert [event.text for event in monitor.events(limit=3)] == ["4", "3", "2"]
    assert [event.text for event in monitor.events(start=START + 5, end=START + 35)] == ["3", "2"]
