"""Which files are followed, what is said of the rest, and how soon a new one is noticed."""

import os
import shutil
import time
from pathlib import Path

import pytest

from systemscape.activity import Monitor
from systemscape.activity.processes import ProcessTable
from systemscape.collect import Scope
from systemscape.collect.crawler import SCAN_ENTRIES, SWEEP_WATCHES
from systemscape.model import State
from tests.collect.logs import (
    DAY,
    HOUR,
    PROJECT,
    append,
    call,
    claude_log,
    ids,
    line,
    notes,
    one_watch,
    prompt,
    put,
    said,
    watching,
)
from tests.harnesses.builders import Opencode
from tests.support import FIXTURES

NEWCOMERS = {
    "old project": ".claude/projects/old/*/2222*.jsonl",
    "new root": ".config/claude/projects/p/*/2222*.jsonl",
    "new root in an old sibling": ".pi-work/agent/sessions/p/*/*pi-1.jsonl",
    "old project, three deep": ".gemini/tmp/old/chats/*/session-*.jsonl",
    "old omp project": ".omp/agent/sessions/old/*/*omp-1.jsonl",
    "same day": ".codex/sessions/2020/05/09/*/rollout-*019cadc8*",
    "new day": ".codex/sessions/2020/05/10/*/rollout-*019cadc8*",
    "new year": ".codex/sessions/2021/01/01/*/rollout-*019cadc8*",
    "new profile": "profiles/new/.claude/projects/p/*/2222*.jsonl",
    "old profile": "profiles/old/.config/claude/projects/p/*/2222*.jsonl",
}


def backdate_folders(home):
    for folder, _, _ in os.walk(home):
        os.utime(folder, (time.time() - 400 * DAY,) * 2)


def link_many(folder, count, suffix, original):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        os.link(original, f"{folder}/{number}{suffix}")


@pytest.fixture(scope="module")
def settled(tmp_path_factory):
    """Homes with old, empty folders, left until they are no longer listed merely for being fresh."""
    homes = {name: tmp_path_factory.mktemp("settled") for name in (*NEWCOMERS, "subagent", "idle")}
    for home in homes.values():
        for folder in (
            *(".claude/projects/old/parent/subagents", ".config", ".pi-work", ".gemini/tmp/old/chats"),
            *(".omp/agent/sessions/old", ".codex/sessions/2020/05/09", "profiles/old/.config"),
        ):
            (home / folder).mkdir(parents=True)
        # Enough to keep the sweep from getting round to anything in one watch.
        link_many(home / ".claude/projects/filler", 150, ".jsonl", put(home / "blank", age=400 * DAY))
    claude_log(homes["subagent"], "parent", folder=".claude/projects/old")
    link_many(homes["idle"] / PROJECT, 15_000, ".jsonl", put(homes["idle"] / "old", prompt("old"), age=400 * DAY))
    put(homes["idle"] / PROJECT / "junk.jsonl", b"{junk}\n" * 5_000, age=DAY)
    for home in homes.values():
        backdate_folders(home)
    time.sleep(2.05)
    return homes


@pytest.mark.parametrize("case", NEWCOMERS)
def test_a_new_session_is_seen_within_one_watch(settled, case):
    home, (folder, name) = settled[case], NEWCOMERS[case].split("/*/")
    monitor = watching(home, workspace=home)
    one_watch(monitor)  # which leaves the sweep among the filler
    (fixture,) = FIXTURES.glob(f"home/**/{name}")
    put(home / folder / fixture.name, fixture.read_bytes())
    one_watch(monitor)
    assert [session.source for session in monitor.sessions()] == [str(home / folder / fixture.name)]


def test_a_new_subagent_of_a_resumed_session_is_seen_within_one_watch(settled):
    monitor = watching(home := settled["subagent"])
    one_watch(monitor)
    log = put(home / ".claude/projects/old/parent/subagents/agent-1.jsonl", prompt("parent", "task"))
    one_watch(monitor)
    assert str(log) in [source.path for source in monitor.shelf.sources]


@pytest.mark.skipif(not os.path.exists("/proc/self/io"), reason="counts bytes as Linux does")
def test_idle_history_is_not_read_again_even_where_it_is_junk(settled):
    def bytes_read():
        return int(Path("/proc/thread-self/io").read_text().split()[1])

    monitor = watching(settled["idle"])
    coverage, selection, before = monitor.coverage(), monitor.shelf.crawler.selection, bytes_read()
    assert (coverage.files, coverage.omitted_files, coverage.malformed_lines) == (256, 15_151 - 256, 5_000)
    for _ in range(SWEEP_WATCHES + 3):
        one_watch(monitor)
    assert bytes_read() - before < 200  # the counter itself
    assert monitor.coverage() == coverage and monitor.shelf.crawler.selection is selection


def test_the_newest_files_win_and_the_rest_are_disclosed(tmp_path):
    for age in range(1, 8):
        claude_log(tmp_path, str(age), age * DAY, folder=f".claude/projects/p{age % 3}")
    monitor = watching(tmp_path, file_limit=4)
    coverage = monitor.coverage()
    assert (ids(monitor), coverage.files, coverage.omitted_files, coverage.limited) == (set("1234"), 4, 3, True)
    assert notes(monitor) == "3 older files not read: only 4 are followed"


def test_a_quiet_root_gets_a_fair_share(tmp_path):
    for number in range(1, 20):
        claude_log(tmp_path, f"busy{number}", number * HOUR)
        claude_log(tmp_path, f"quiet{number}", number * 9 * DAY, folder=".claude-work/projects/p")
    assert ids(watching(tmp_path, file_limit=8)) == {"quiet1", "quiet2", *(f"busy{number}" for number in range(1, 7))}


def test_parents_beat_finished_children_but_not_working_ones(tmp_path):
    for name, age in {"working": 5, "finished": HOUR}.items():
        put(tmp_path / PROJECT / f"a/subagents/agent-{name}.jsonl", prompt("a", name), age)
    claude_log(tmp_path, "a", 2 * HOUR)
    claude_log(tmp_path, "b", 3 * HOUR)
    assert said(watching(tmp_path, file_limit=3).events()) == ["a", "b", "working"]


def test_living_sessions_keep_their_slots_and_still_let_a_newcomer_in(tmp_path):
    asking = prompt("asks", age=5 * HOUR) + call("asks", "q", "AskUserQuestion", 5 * HOUR, questions=[])
    put(tmp_path / PROJECT / "asks.jsonl", asking, 5 * HOUR)
    for age in (100, 200, 300):
        claude_log(tmp_path, f"live{age}", age)
    monitor = watching(tmp_path, file_limit=4)
    assert monitor.sessions()[0].state is State.NEEDS_YOU
    for age in range(1, 9):
        claude_log(tmp_path, f"new{age}", age)
    one_watch(monitor)
    assert ids(monitor) == {"asks", "live100", "live200", "new1"}


def test_a_status_file_pins_an_old_log_at_a_cold_start(tmp_path):
    claude_log(tmp_path, "waits", 9 * DAY)
    put(tmp_path / ".claude/sessions/1.json", line({"pid": 1, "sessionId": "waits", "status": "waiting"}), 9 * DAY)
    for age in range(1, 9):
        claude_log(tmp_path, str(age), age * HOUR)
    monitor = watching(tmp_path, file_limit=4)
    assert (said(monitor.events()), monitor.coverage().files) == (["1", "2", "3", "waits"], 4)


def test_one_kind_of_sidecar_cannot_crowd_out_another(tmp_path):
    links = tmp_path / ".gemini/antigravity-cli/brain/c/.system_generated/subagents"
    link_many(links, 300, ".json", put(tmp_path / "link", line({"conversationId": "x"})))
    put(tmp_path / ".claude/sessions/1.json", line({"pid": 1, "sessionId": "waits", "status": "waiting"}), DAY)
    monitor = watching(tmp_path)
    assert list(monitor.shelf.presences()) == ["waits"]
    assert notes(monitor) == "45 older status or index files not read: only 256 are followed"


def test_a_database_is_as_new_as_its_wal_file(tmp_path):
    database = Opencode(tmp_path).session().prompt("hello").save()
    os.utime(database, (DAY, DAY))
    put(Path(f"{database}-wal"))
    assert ids(watching(tmp_path, since=time.time() - DAY)) == {"ses_1"}


def test_a_glance_opens_no_old_log_but_every_status_file(tmp_path):
    (fixture,) = FIXTURES.glob("home/.codex/archived_sessions/*")
    put(tmp_path / ".codex/archived_sessions" / fixture.name, fixture.read_bytes(), 2 * DAY)
    claude_log(tmp_path, "old", 2 * DAY)
    wanted = [put(tmp_path / ".claude/sessions/1.json", b"{}", 9 * DAY), claude_log(tmp_path, "new")]
    wanted += [put(tmp_path / PROJECT / "new/subagents/agent-1.jsonl", age=5)]
    sources = watching(tmp_path, since=time.time() - DAY).shelf.sources
    assert [Path(source.path) for source in sources] == wanted


def test_an_unselected_old_file_that_wakes_is_seen_within_one_sweep(tmp_path):
    logs = [claude_log(tmp_path, str(number), (number + 2) * DAY) for number in range(300)]
    monitor = watching(tmp_path, file_limit=4)
    for log in (logs[200], logs[10], logs[299]):
        append(log, prompt(log.stem, "awake"))
        for _ in range(SWEEP_WATCHES + 1):
            one_watch(monitor)
        assert log.stem in ids(monitor)


def test_a_scan_stops_at_its_limit_and_the_next_goes_on(tmp_path):
    claude_log(tmp_path, "behind", folder=".claude/projects/oldest")
    link_many(tmp_path / ".claude/projects/crowd", SCAN_ENTRIES + 500, ".txt", put(tmp_path / "blank"))
    claude_log(tmp_path, "other root", folder=".claude-work/projects/p")
    backdate_folders(tmp_path)
    os.utime(tmp_path / ".claude/projects/oldest", (DAY, DAY))
    claude_log(tmp_path, "newest")
    monitor = watching(tmp_path)
    assert ids(monitor) == {"newest", "other root"}
    assert monitor.coverage().limited and "a scan looks at 32,768 entries" in notes(monitor)
    one_watch(monitor)
    assert (ids(monitor), monitor.coverage().limited) == ({"newest", "other root", "behind"}, False)


def test_folders_past_the_depth_limit_are_disclosed(tmp_path):
    claude_log(tmp_path, "in", folder="r" + "/d" * 12)
    claude_log(tmp_path, "out", folder="r" + "/d" * 13)
    monitor = watching(tmp_path, roots=[tmp_path / "r"])
    assert (ids(monitor), notes(monitor)) == ({"in"}, f"{tmp_path}/r{'/d' * 13}: deeper than 12 folders")


def test_links_and_fifos_are_passed_over_and_disclosed(tmp_path):
    folder = claude_log(tmp_path, "a").parent
    (folder / "loop").symlink_to(folder.parent)
    (folder / "link.jsonl").symlink_to(claude_log(tmp_path, "outside", folder="elsewhere"))
    (folder / "self.jsonl").symlink_to("self.jsonl")
    os.mkfifo(folder / "pipe.jsonl")
    os.mkfifo(tmp_path / "pipe")
    monitor = watching(tmp_path, roots=[tmp_path / "pipe"])
    assert ids(monitor) == {"a"}
    assert set(monitor.coverage().notes) == {
        *(f"{folder}/{name}: a symlink, not followed" for name in ("loop", "link.jsonl", "self.jsonl")),
        *(f"{path}: not a regular file" for path in (folder / "pipe.jsonl", tmp_path / "pipe")),
    }


def test_a_root_that_links_to_itself_is_reported(tmp_path):
    (tmp_path / ".codex").symlink_to(".codex")
    claude_log(tmp_path, "a")
    monitor = watching(tmp_path)
    assert (ids(monitor), notes(monitor)) == ({"a"}, f"{tmp_path}/.codex: Too many levels of symbolic links")


@pytest.mark.parametrize("successor", [None, os.mkfifo, os.mkdir, lambda path: os.symlink("b.jsonl", path)])
@pytest.mark.parametrize("slices", range(4))
def test_a_file_may_vanish_at_any_moment(tmp_path, slices, successor):
    log = claude_log(tmp_path, "a", age=5)
    claude_log(tmp_path, "b")
    monitor = Monitor(Scope(tmp_path), processes=ProcessTable())
    for _ in range(slices):
        monitor.poll(0)
    log.unlink()
    if successor:
        successor(log)
    monitor.drain()
    one_watch(monitor)
    assert (ids(monitor), monitor.coverage().errors, monitor.coverage().files) == ({"b"}, 0, 1)


@pytest.mark.parametrize("moved", ["home", "home/.claude", "home/.claude/projects"])
def test_a_root_that_disappears_and_returns_brings_only_its_news(tmp_path, moved):
    log = claude_log(tmp_path / "home", "a", age=60)
    monitor = watching(tmp_path / "home")
    monitor.news()
    shutil.move(tmp_path / moved, tmp_path / "away")
    one_watch(monitor)
    assert (ids(monitor), monitor.coverage().files) == (set(), 0)
    shutil.move(tmp_path / "away", tmp_path / moved)
    append(log, prompt("a", "back"))
    one_watch(monitor)
    assert (said(monitor.events()), said(monitor.news())) == (["a", "back"], ["back"])


def test_a_dangling_root_is_found_once_its_target_is_back(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/.claude").symlink_to(tmp_path / "disk/.claude")
    monitor = watching(tmp_path / "home")
    claude_log(tmp_path / "disk", "a")
    one_watch(monitor)
    assert ids(monitor) == {"a"}


def test_a_followed_log_that_lay_still_for_days_is_seen_to_wake_within_four_watches(tmp_path):
    log = claude_log(tmp_path, "old", 3 * DAY)
    monitor = watching(tmp_path)
    with log.open("ab") as file:
        file.write(prompt("old", "awake"))
    for _ in range(4):
        one_watch(monitor)
    assert said(monitor.events()) == ["awake", "old"]


def test_a_note_about_a_path_that_looks_like_a_credential_keeps_its_words(tmp_path):
    (tmp_path / PROJECT).mkdir(parents=True)
    (tmp_path / ".claude/projects/top-secret").symlink_to(tmp_path / PROJECT)
    assert notes(watching(tmp_path)).endswith("top-secret: a symlink, not followed")
