import os
import time
from datetime import date

import pytest

from systemscape.activity.districts import address, names
from tests.activity.live import Watcher
from tests.activity.test_states import QUESTION
from tests.harnesses.native import START, Claude

HOUR = 3600
UTC_MIDNIGHT = 15 * HOUR  # after START


@pytest.fixture
def pacific():
    before = os.environ.get("TZ")
    os.environ["TZ"] = "PST8PDT,M3.2.0,M11.1.0"
    time.tzset()
    yield
    os.environ.pop("TZ")
    os.environ.update({"TZ": before} if before else {})
    time.tzset()


def test_work_across_midnight_utc_is_one_local_day(tmp_path, pacific):
    Claude(start=UTC_MIDNIGHT - 2).user("before").say("at").say("after").save(tmp_path)
    (day,) = Watcher(tmp_path, START + 20 * HOUR).monitor.days()
    assert (day.date, day.last - day.first) == (date(2026, 3, 2), 2)


def test_the_day_that_daylight_saving_begins_is_an_hour_short(tmp_path, pacific):
    Claude(start=6 * 24 * HOUR + 10 * HOUR).user("sunday").save(tmp_path)
    (day,) = Watcher(tmp_path, START + 200 * HOUR).monitor.days()
    assert (day.date, day.end - day.start) == (date(2026, 3, 8), 23 * HOUR)


def test_the_view_is_the_last_day_and_else_enough_of_the_latest_ones(tmp_path, pacific):
    Claude("old", start=-72 * HOUR, prefix="o").user("old").save(tmp_path)
    Claude("late", start=23 * HOUR - 10).user("just before local midnight").save(tmp_path)
    watcher = Watcher(tmp_path, START + 23 * HOUR + 10)
    sessions, day = watcher.monitor.current()
    assert ([(session.id, session.state) for session in sessions], day) == ([("late", "working")], None)
    watcher.after(100 * HOUR)
    sessions, day = watcher.monitor.current()
    assert ([session.id for session in sessions], day.date) == (["late", "old"], date(2026, 3, 2))
    for number in range(23):
        Claude(f"more{number}", prefix=f"m{number}").user("the same day").save(tmp_path)
    watcher.after(1)
    assert "old" not in [session.id for session in watcher.monitor.current()[0]]


def test_a_replay_passes_through_the_days_states_and_can_go_back(tmp_path):
    log = Claude().user("price it").call("q", "AskUserQuestion", QUESTION)
    log.now = 100
    log.result("q").call("r", "Read", {"file_path": "a"}).result("r").say("Priced.").done().save(tmp_path)
    monitor = Watcher(tmp_path, START + 500 * HOUR).monitor
    (day,) = monitor.days()
    seen = [
        [(s.state, len(s.floors)) for s in monitor.sessions_at(day, START + t)] for t in (0, 1, 50, 103, 110, 4000, 1)
    ]
    assert seen == [
        [],
        [("working", 1)],
        [("needs_you", 2)],
        [("working", 3)],
        [("done", 4)],
        [("ended", 4)],
        [("working", 1)],
    ]


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("/src/app", ("/src/app", "")),
        ("/src/app/.claude/worktrees/y", ("/src/app", "y")),
        ("/src/app/.claude/worktrees/y/web", ("/src/app", "y")),
        ("/src/app.worktrees/feat/x", ("/src/app", "feat/x")),
        ("/src/app/.worktrees/z", ("/src/app", "z")),
        ("/home/dev/.codex/worktrees/1a2b/app", ("/home/dev/.codex/worktrees/app", "1a2b")),
    ],
)
def test_a_worktree_joins_its_repository(folder, expected):
    assert address(folder) == expected


def test_equal_names_in_different_places_stay_apart():
    assert names(["/work/app", "/play/app", "/work/api", ""]) == {
        "/work/app": "work/app",
        "/play/app": "play/app",
        "/work/api": "api",
        "": "elsewhere",
    }
