"""What the reader shows, and what keys do, while slow work is under way."""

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
