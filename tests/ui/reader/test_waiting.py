"""What the reader shows, and what keys do, while slow work is under way."""

import time
from random import Random

import pytest

from systemscape.demo.load import write_history
from systemscape.demo.simulator import Simulator
from systemscape.demo.writers import WRITERS
from tests.harnesses.builders import Pi
from tests.harnesses.native import Claude
from tests.transcript.reading import MIB, bomb, long_session
from tests.ui.reader.desk import Desk


def test_keys_wait_for_a_zstd_log_to_load_but_q_does_not(tmp_path):
    path = bomb(tmp_path, b"\n" * 8 * MIB)
    desk = Desk(path, settled=False)
    assert "Reading to the end" in desk.hurry("g").text
    assert "before" in desk.settle().settle().current and "after" in desk.text
    assert Desk(path, settled=False).hurry("q").closed


def test_a_database_session_opens_on_its_end_and_keeps_it_as_the_rest_arrives(tmp_path):
    desk = Desk(long_session(tmp_path), settled=False)
    assert "The end." in desk.current and "reading" in desk.rows[-1]
    assert "The end." in desk.settle().current and "reading" not in desk.rows[-1]
    assert "ask 0." in desk.press("g").current


def test_raw_json_opens_on_its_heading_and_a_closed_sheet_stays_closed(tmp_path):
    desk = Desk(Pi().prompt("sesame").save(tmp_path))
    assert "Source:" in desk.hurry("i").text and '"role"' not in desk.text
    assert '"role": "user"' in desk.settle().text
    assert "Source:" not in desk.hurry("i", "i", "esc").settle().text
    assert "sesame" not in desk.hurry("i", "p").settle().text


def test_moving_among_large_messages_reads_none_of_them_again(tmp_path):
    log = Claude()
    for number in range(12):
        log.user(f"ask {number}. " + "x" * MIB)
    desk = Desk(path := log.save(tmp_path)).press("z", "k")
    path.write_bytes(b"")
    assert "ask 3." in desk.hurry(*"k" * 7).current and "ask 0." in desk.text


def test_p_hides_a_loading_log_unless_it_is_part_of_a_search(tmp_path):
    path = long_session(tmp_path)
    assert "The end." not in Desk(path, settled=False).hurry("/", "x", "enter", "p").text
    assert "The end." in Desk(path, settled=False).hurry("/", "p", "esc").settle().settle().text


def test_a_reload_stops_a_search_that_is_under_way(tmp_path):
    log = Claude()
    for number in range(3):
        log.user(f"ask {number}. " + "x" * MIB)
    desk = Desk(log.save(tmp_path)).press("z").hurry("/", *"absent", "enter")
    desk.reader.poll(0)
    assert "ask 2." in desk.hurry("r").settle().text


@pytest.mark.parametrize("seed", range(12))
def test_random_keys_between_slices_of_work_break_nothing_and_show_nothing_private(tmp_path, seed):
    dice = Random(seed)
    sim = Simulator(tmp_path, time.time(), seed)
    (agent,) = write_history(sim, 1, 60_000, 60, [dice.choice(sorted(WRITERS))])
    agent.writer.prompt("sesame")
    sim.flush()
    desk, private = Desk(agent.writer.path, settled=False), False
    for key in dice.choices([*"jkgGnNzZaaatrip", "enter", "page up", "search", "size"], k=80):
        if key == "size":
            desk.size = dice.choice([(80, 24), (40, 10)])
        elif key != "search" or not private:
            desk.hurry(*(["/", *"sesam", "enter"] if key == "search" else [key]))
        private ^= key == "p"
        for _ in range(dice.choice([0, 1, 30])):
            desk.reader.poll(0)
        assert "sesame" not in desk.draw().text or not private
