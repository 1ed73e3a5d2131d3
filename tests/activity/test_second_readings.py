"""What a second reading of a log announces."""

import os
import shutil
import time

from systemscape.demo.load import write_history
from systemscape.demo.simulator import Simulator
from tests.support import read_home
from tests.ui.rig import Log

DAY = 86_400


def news_after_reading(monitor):
    monitor.drain()
    return [event.text for event in monitor.news()]


def test_a_replaced_log_announces_what_was_written_after_the_clock_was_set_back(tmp_path):
    log = Log(tmp_path, "ledger", "Migrate refunds")
    for number in range(20):
        log.call("Bash", command=f"make {number}")
    monitor = read_home(tmp_path, event_limit=10)
    monitor.news()
    log.call("Bash", ago=3600, command="make last")
    os.replace(shutil.copy2(log.path, tmp_path / "copy"), log.path)
    assert news_after_reading(monitor) == ["make last"]


def test_a_big_log_that_is_followed_again_repeats_no_edit_from_its_head(tmp_path):
    log = Log(tmp_path, "ledger", "Migrate refunds", ago=3 * DAY)
    edit = {"type": "tool_use", "id": "edit", "name": "Edit", "input": {"file_path": "/src/ledger/a.py"}}
    log.write("assistant", [edit], ago=3 * DAY)
    for number in range(100):  # the edit's result falls between the head and the tail
        call = "edit" if number == 30 else f"other-{number}"
        log.write("user", [{"type": "tool_result", "tool_use_id": call, "content": "x" * 10_000}], ago=3 * DAY)
    log.finish("Done.", ago=3 * DAY)
    monitor = read_home(tmp_path, file_limit=1)
    monitor.news()
    Log(tmp_path, "gateway", "Rotate certificates", ago=2 * DAY)
    assert news_after_reading(monitor) == ["Rotate certificates"]
    log.write("user", "One more thing")
    assert news_after_reading(monitor) == ["One more thing"]


def test_a_log_that_inherits_the_inode_of_another_of_the_same_name_repeats_nothing(tmp_path):
    sim = Simulator(tmp_path, time.time())
    first, second = (agent.writer.path for agent in write_history(sim, 2, 20_000, 600, ["deepseek"]))
    monitor = read_home(tmp_path, event_limit=10)
    monitor.news()
    freed = first.rename(tmp_path / "freed")
    shutil.copy2(freed, first)
    os.replace(shutil.copy2(second, freed), second)
    assert news_after_reading(monitor) == []
    assert sum(session.counts.events for session in monitor.sessions()) == sim.tally.events
