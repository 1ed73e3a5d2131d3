"""Through a whole monitor: whatever happens to a file, each event shows once."""

import json
import os
import tempfile
import time
from collections import Counter
from itertools import count, islice
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from systemscape.activity import Monitor
from systemscape.activity.processes import ProcessTable
from systemscape.activity.shelf import TICK_SECONDS
from systemscape.collect import Scope
from systemscape.model import State
from tests.collect.logs import (
    BOMB,
    MIB,
    PROJECT,
    append,
    archived,
    call,
    claude_log,
    frame,
    ids,
    line,
    notes,
    one_watch,
    padding,
    prompt,
    put,
    result,
    said,
    watching,
)
from tests.support import FIXTURES


def tails_only(home, **scope):
    monitor = Monitor(Scope(home, **scope), processes=ProcessTable())
    monitor.drain(backfill=False)
    return monitor


def listening(home, **scope):
    monitor = watching(home, **scope)
    monitor.news()
    return monitor


def test_events_appended_just_before_a_rotation_are_read_from_the_renamed_file(tmp_path):
    log = put(tmp_path / "events.jsonl", archived("one"))
    monitor = listening(tmp_path, archive=tmp_path)
    append(log, archived("two"))
    log.rename(f"{log}.1")
    put(log, archived("three"))
    one_watch(monitor)
    assert said(monitor.news()) == ["three", "two"]
    sources = {event.text: Path(event.origin.source).name for event in monitor.events()}
    assert sources == {"one": "events.jsonl.1", "two": "events.jsonl.1", "three": "events.jsonl"}


def test_a_log_that_is_archived_and_then_compressed_is_no_news(tmp_path):
    (fixture,) = FIXTURES.glob("home/.codex/sessions/*/*/*/*")
    log = put(tmp_path / ".codex/sessions/2026/03/02" / fixture.name, fixture.read_bytes())
    (tmp_path / ".codex/archived_sessions").mkdir()
    monitor = listening(tmp_path)
    before = said(monitor.events())
    log = log.rename(tmp_path / ".codex/archived_sessions" / log.name)
    one_watch(monitor)
    assert (said(monitor.events()), monitor.sessions()[0].source) == (before, str(log))
    put(Path(f"{log}.zst"), frame(log.read_bytes()))
    one_watch(monitor)
    assert (monitor.coverage().files, monitor.sessions()[0].source) == (1, str(log))
    log.unlink()
    one_watch(monitor)
    assert (said(monitor.events()), monitor.sessions()[0].source, monitor.news()) == (before, f"{log}.zst", [])


def test_a_log_that_is_emptied_and_written_again_is_no_news(tmp_path):
    log = claude_log(tmp_path, "a", age=60)
    content, monitor = log.read_bytes(), listening(tmp_path)
    log.write_bytes(b"")
    monitor.drain()
    assert monitor.events() == []
    log.write_bytes(content + prompt("a", "new"))
    monitor.drain()
    assert (said(monitor.events()), said(monitor.news())) == (["a", "new"], ["new"])


def test_a_big_file_is_pending_until_its_middle_is_read(tmp_path):
    gap = padding(MIB)
    put(tmp_path / PROJECT / "a.jsonl", prompt("a", "first") + gap + prompt("a", "middle") + gap + prompt("a", "last"))
    monitor = tails_only(tmp_path)
    assert (said(monitor.events()), monitor.coverage().pending_files) == (["first", "last"], 1)
    assert monitor.sessions()[0].partial
    monitor.drain()
    assert (said(monitor.events()), monitor.coverage().pending_files) == (["first", "last", "middle"], 0)
    assert [event.line for event in monitor.events()] == [527, 264, 1]
    assert not monitor.sessions()[0].partial and not monitor.coverage().limited


def test_files_are_pending_until_their_turn_comes(tmp_path):
    for session in "abc":
        claude_log(tmp_path, session)
    monitor = Monitor(Scope(tmp_path), processes=ProcessTable())
    while not monitor.shelf.sources:
        monitor.poll(0)
    assert monitor.loading and monitor.coverage().pending_files == 3
    monitor.drain()
    assert not monitor.loading and monitor.coverage().pending_files == 0


def test_a_record_that_a_backfill_reaches_first_is_still_news(tmp_path):
    log = put(tmp_path / PROJECT / "a.jsonl", prompt("a") + padding(MIB))
    monitor = tails_only(tmp_path)
    monitor.news()
    (source,) = monitor.shelf.sources
    append(log, prompt("a", "new") + padding(MIB))
    for _ in range(14):  # pieces: past the new record, and short of the end
        if source.backfilling:
            source.backfill(0)
    monitor.drain()
    assert said(monitor.news()) == ["new"]


def test_a_rotation_before_the_backfill_starts_loses_and_repeats_nothing(tmp_path):
    texts = [f"{number:04}" for number in range(6_000)]
    log = put(tmp_path / "events.jsonl", b"".join(archived(text, 1e9 + int(text)) for text in texts))
    monitor = tails_only(tmp_path, archive=tmp_path)
    monitor.news()
    log.rename(f"{log}.1")
    put(log, archived("new"))
    monitor.shelf.sources[0].backfill(0)
    tail = said(monitor.events())
    monitor.drain()
    assert said(monitor.events()) == sorted(tail + said(monitor.news())) == [*texts, "new"]


def test_metadata_in_the_head_outlives_a_bounded_tail(tmp_path):
    (fixture,) = FIXTURES.glob("home/.pi/agent/sessions/*/*")
    header, rest = fixture.read_bytes().split(b"\n", 1)
    log = put(tmp_path / fixture.relative_to(FIXTURES / "home"), header + b"\n")
    os.truncate(log, 40 * MIB)
    append(log, b"\n" + rest)
    for monitor in (tails_only(tmp_path), watching(tmp_path)):
        (session,) = monitor.sessions()
        assert (session.id, session.project, session.partial) == ("pi-1", "/srv/orchard", True)
    assert monitor.coverage().limited
    assert "7 MiB not read: a first read takes the head and the last 32 MiB" in notes(monitor)


def test_a_five_megabyte_line_and_both_its_neighbours_are_read(tmp_path):
    huge = result("a", "c1", "no room: " + "x" * (5 * MIB), error=True)
    put(tmp_path / PROJECT / "a.jsonl", call("a", "c1", age=1, command="make") + huge + prompt("a", "after"))
    monitor = watching(tmp_path)
    assert [(event.text[:8], event.line) for event in monitor.events()] == [("after", 3), ("no room:", 2), ("make", 1)]
    assert "1 line over 1 MiB read with long strings cut" in notes(monitor)


def test_a_last_record_needs_no_newline_however_long_it_is(tmp_path):
    log = put(tmp_path / PROJECT / "a.jsonl", prompt("a", "long " * MIB).rstrip())
    monitor = listening(tmp_path)
    assert (len(monitor.events()), monitor.coverage().malformed_lines) == (1, 0)
    append(log, b"\n" + prompt("a", "next"))
    monitor.drain()
    assert [(event.text, event.line) for event in monitor.news()] == [("next", 2)]


def test_half_a_record_is_disclosed_and_waits(tmp_path):
    record = prompt("a", "slow")
    log = put(tmp_path / PROJECT / "a.jsonl", record[:50])
    monitor = watching(tmp_path)
    assert (monitor.events(), notes(monitor)) == ([], f"{log}: its last record is unfinished")
    append(log, record[50:])
    one_watch(monitor)
    assert (said(monitor.events()), notes(monitor)) == (["slow"], "")


def test_a_bom_blank_lines_and_crlf_change_nothing(tmp_path):
    content = b"\xef\xbb\xbf" + prompt("a", "one") + b"\n  \n" + prompt("a", "två")
    put(tmp_path / PROJECT / "a.jsonl", content.replace(b"\n", b"\r\n"))
    monitor = watching(tmp_path)
    assert (said(monitor.events()), notes(monitor)) == (["one", "två"], "")


def status_file(status):
    return line({"pid": 4194000, "sessionId": "a", "status": status, "updatedAt": time.time() * 1000 // 1})


def test_a_half_written_document_leaves_the_last_version_standing(tmp_path):
    claude_log(tmp_path, "a")
    status = put(tmp_path / ".claude/sessions/1.json", status_file("waiting"))
    monitor = watching(tmp_path)
    put(status, status_file("busy")[:20], age=5)
    monitor.drain()
    assert monitor.sessions()[0].state is State.NEEDS_YOU
    assert "its latest version is malformed" in notes(monitor)
    put(status, status_file("busy"))
    monitor.drain()
    assert (monitor.sessions()[0].state, notes(monitor)) == (State.WORKING, "")


def test_a_rewritten_document_gives_only_its_new_messages_as_news(tmp_path):
    def chat(*texts):
        messages = [
            {"id": text, "timestamp": "2026-03-02T09:00:00Z", "type": "user", "content": text} for text in texts
        ]
        return json.dumps({"sessionId": "g", "projectHash": "0f", "messages": messages}, indent=2).encode()

    log = put(tmp_path / ".gemini/tmp/orchard/chats/session-1.json", chat("one"))
    monitor = listening(tmp_path)
    put(log.with_name("next"), chat("one", "two")).replace(log)
    one_watch(monitor)
    assert (ids(monitor), said(monitor.events()), said(monitor.news())) == ({"g"}, ["one", "two"], ["two"])


class Archive(RuleBasedStateMachine):
    """`events()` is what the files hold, and `news()` tells of each event once."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.home = Path(self.folder.name)
        self.log = self.home / "events.jsonl"
        self.files = [[]]  # the records of the current file, then of each rotation
        self.unwritten = b""  # the end of the last record
        self.numbers, self.start = count(), time.time() - 600
        self.log.touch()
        self.monitor = listening(self.home, archive=self.home)
        self.told = Counter()
        self.destroyed = 0  # the time of the latest record destroyed: what is older may pass for read before

    def path(self, place):
        return Path(f"{self.log}.{place}") if place else self.log

    def destroy(self, kept):
        self.destroyed = max([self.destroyed, *(json.loads(record)["timestamp"] for record in self.files[0][kept:])])

    def fresh(self, size):
        return [archived(f"step {number}", self.start + number) for number in islice(self.numbers, size)]

    @rule(size=st.integers(1, 3), held_back=st.sampled_from([0, 0, 30]))
    def write(self, size, held_back):
        records = self.fresh(size)
        content = self.unwritten + b"".join(records)
        append(self.log, content[: len(content) - held_back])
        self.unwritten = content[len(content) - held_back :]
        self.files[0] += records

    @precondition(lambda self: not self.unwritten)
    @rule(recreate=st.booleans())
    def rotate(self, recreate):
        if self.log.exists():
            for place in reversed(range(min(3, len(self.files)))):
                self.path(place).replace(self.path(place + 1))
            self.files = [[], *self.files[:3]]
        if recreate:
            self.log.touch()

    @precondition(lambda self: not self.unwritten and self.log.exists() and len(self.files) == 1)
    @rule(seen=st.booleans())
    def copy_then_truncate(self, seen):
        self.path(1).write_bytes(self.log.read_bytes())
        if seen:
            self.glance(9)
        self.log.write_bytes(b"")
        self.files = [[], *self.files]

    @rule(kept=st.integers(0, 2), added=st.integers(0, 2), atomic=st.booleans())
    def truncate_or_rewrite(self, kept, added, atomic):
        self.destroy(kept)
        self.files[0], self.unwritten = self.files[0][:kept] + self.fresh(added), b""
        written = put(self.home / "next" if atomic else self.log, b"".join(self.files[0]))
        written.replace(self.log)

    @rule()
    def delete(self):
        self.destroy(0)
        self.log.unlink(missing_ok=True)
        self.files[0], self.unwritten = [], b""

    @rule(slices=st.integers(1, 5))
    def glance(self, slices):
        self.monitor.shelf.watch()
        for _ in range(slices):
            self.monitor.poll(0)
        self.told.update(said(self.monitor.news()))

    @rule()
    def catch_up(self):
        self.monitor.drain()
        self.told.update(said(self.monitor.news()))
        whole = [*self.files[0][: -1 if self.unwritten else None], *(r for file in self.files[1:] for r in file)]
        held = sorted(json.loads(record)["metadata"]["action"] for record in whole)
        assert said(self.monitor.events()) == held
        assert sum(session.counts.events for session in self.monitor.sessions()) == len(held)
        assert self.told.keys() >= {event.text for event in self.monitor.events(start=self.destroyed / 1000 + 0.5)}
        assert set(self.told.values()) <= {1}
        assert (self.monitor.coverage().malformed_lines, self.monitor.coverage().pending_files) == (0, 0)

    def teardown(self):
        self.catch_up()
        self.folder.cleanup()


TestArchive = Archive.TestCase
TestArchive.settings = settings(max_examples=70, stateful_step_count=25, derandomize=True, deadline=None)


def test_living_sessions_are_checked_at_every_tick_from_the_end_of_the_first_read(tmp_path):
    claude_log(tmp_path, "s")
    monitor = Monitor(Scope(tmp_path), processes=ProcessTable())
    while monitor.loading:
        monitor.poll(time.monotonic() + 1)
    assert monitor.rest <= TICK_SECONDS


def test_a_backfill_stops_short_of_a_bomb_as_the_first_look_did(tmp_path):
    put(tmp_path / PROJECT / "a.jsonl", frame(prompt("a", "before") + padding(MIB)) + BOMB)
    monitor = Monitor(Scope(tmp_path), processes=ProcessTable())
    while monitor.loading or not monitor.rest:
        monitor.poll(time.monotonic() + 1)
    (source,) = monitor.shelf.sources
    assert (said(monitor.events()), monitor.coverage().errors) == (["before"], 1)
    assert source.feed.tailer.buffer.offset < 4 * MIB
