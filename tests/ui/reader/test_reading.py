import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from systemscape.ui.reader import KEYS, markup, styles
from tests.harnesses.builders import Opencode, Pi
from tests.harnesses.native import FIXTURES, Claude, write
from tests.transcript.reading import TOKEN, append, lines
from tests.ui.reader.desk import Desk


def numbered(name, count):
    return "\n".join(f"{name} {number}." for number in range(count))


def story(turns=30):
    log = Claude()
    for turn in range(turns):
        log.user(f"ask {turn}.").call(f"c{turn}", "Read", {"file_path": f"/f{turn}"})
        log.result(f"c{turn}", numbered(f"file {turn} line", 60), error=turn == 10).say(f"answer {turn}.")
    return log


def test_it_opens_at_the_end_and_keys_move_by_message_line_and_page(tmp_path):
    desk = Desk(story().save(tmp_path))
    assert "answer 29." in desk.current and "following" in desk.rows[-1]
    assert "/f29" in desk.press("k").current
    assert "ask 0." in desk.press("g").current and "answer 0." in desk.press("j", "j").current
    body = [row[2:70].rstrip() for row in desk.press("home").rows]
    assert [row[2:70].rstrip() for row in desk.press("down").mouse("press", 5, 9, 9).rows[3:-3]] == body[5:-1]
    assert desk.press("home", "page down").rows[3][2:70].rstrip() == body[-2]
    assert "ask 0." in desk.press("page up").text and "answer 29." in desk.press("G").current
    assert not desk.closed and desk.press("q").closed


def test_enter_unfolds_and_folds_and_the_header_stays_pinned(tmp_path):
    desk = Desk(story().save(tmp_path)).press("g", "j")
    assert "… 56 more lines" in desk.current
    desk.press("enter", "page down")
    assert "Read  /f0" in desk.rows[2] and "file 0 line 30." in desk.current
    assert "\n" not in desk.press("enter").current
    assert all("…" not in row and row for row in desk.press("z").rows[2:-1]) and "ask 5." in desk.text
    assert "file 1 line 9." in desk.press("j", "j", "j", "Z").text


def test_a_failure_shows_its_start_and_its_end(tmp_path):
    log = Claude().call("a", "Bash", {"command": "make"}).result("a", numbered("step", 50), error=True)
    text = Desk(log.save(tmp_path)).text
    assert "✗ Bash  make" in text and "step 0." in text and "… 40 more lines" in text and "step 49." in text


@pytest.mark.parametrize("unbroken", ["/very/long" * 30, "漢字かな" * 40, "é🚀" * 60])
def test_bodies_wrap_and_lose_nothing(tmp_path, unbroken):
    desk = Desk(Claude().call("a", "Bash", {"command": unbroken}).save(tmp_path), (41, 24)).press("enter")
    assert "".join(row[4:] for row in desk.rows[3:-1]) == unbroken


def test_search_unfolds_highlights_steps_and_wraps(tmp_path):
    desk = Desk(story().save(tmp_path)).search("FILE 7 line 5")
    assert "file 7 line 5." in desk.current and desk.styled(styles.MATCH) == ["file 7 line 5"]
    assert "from the start" in desk.rows[-1]
    assert desk.press("n").rows[9].startswith("▌   │ file 7 line 50.")
    assert desk.press("n", "n", "N").rows[9].startswith("▌   │ file 7 line 51.")
    assert "no match" in desk.search("absent").rows[-1]
    assert desk.search("7 line 5").press("esc").styled(styles.MATCH) == []
    assert not desk.closed and desk.press("esc").closed


def test_a_match_is_found_deep_in_a_very_long_output_and_across_styles(tmp_path):
    log = Claude().call("a", "Bash", {"command": "seq"}).result("a", numbered("row", 30_000)).say("a `bc` d")
    desk = Desk(log.save(tmp_path))
    assert desk.search("row 23455.").rows[9].startswith("▌   │ row 23455.")
    assert desk.press("G").search("c d").styled(styles.MATCH) == ["c d"]


def test_it_follows_a_growing_log_only_from_the_end(tmp_path):
    log = story()
    desk = Desk(path := log.save(tmp_path))

    def grow(text):
        append(path, lines(log.say(text).records[-1:]))
        time.sleep(desk.reader.rest)
        return desk.settle()

    assert "fresh news" in grow("fresh news").current
    before = desk.press("page up").rows[2:-1]
    assert [row[:76] for row in grow("later news").rows[2:-1]] == [row[:76] for row in before]
    assert "later news" in desk.press("end").current


def test_the_strip_previews_on_hover_and_jumps_on_click(tmp_path):
    desk = Desk(story().save(tmp_path))
    [row] = [number for number, text in enumerate(desk.rows) if "━" in text]
    assert "✗ Read" in desk.mouse("drag", 0, 78, row).rows[-1] and "answer 29." in desk.current
    assert "✗ Read  /f10" in desk.mouse("press", 1, 78, row).current


def test_it_opens_at_an_event_even_on_an_abandoned_branch(tmp_path):
    log = Pi().prompt("root").say("stem")
    stem = log.last
    offset = len(lines(log.prompt("regretted").call("bash", command="rm").records))
    log.result("removed").last = stem
    desk = Desk(log.prompt("instead").save(tmp_path), at_offset=offset)
    assert "removed" in desk.current and "abandoned branch 1 of 1" in desk.rows[-1] and "instead" not in desk.text
    assert "1 other branch" in desk.press("t").current and "instead" in desk.current and "removed" not in desk.text


def test_raw_json_diagnostics_and_hidden_records_are_a_key_away(tmp_path):
    path = Claude().side("hologram").user(f"key {TOKEN}").save(tmp_path)
    desk = Desk(path, (200, 40))
    assert "! 1 diagnostic" in desk.rows[-1] and "hologram" not in desk.text
    assert f"Source: {path}:2" in desk.press("i").text and '"content": "key [masked]"' in desk.text
    assert "unknown record type: hologram" in desk.press("esc", "e").text
    assert "· hologram" in desk.press("e", "a").text and not desk.closed


def test_the_sessions_of_a_database_take_turns(tmp_path):
    store = Opencode(tmp_path).session("old").prompt("first").session("new").prompt("second")
    desk = Desk(store.save(), session="old")
    assert "first" in desk.current and "second" in desk.press("s").current


def test_a_very_long_message_unfolds_is_searched_and_is_inspected(tmp_path):
    text = "\n".join(f"line {number}" for number in range(50_000))
    desk = Desk(Pi().prompt("go").say(text).save(tmp_path))
    assert "49,997 more lines" in desk.text
    assert "line 0\n  line 1\n" in desk.press("enter").current and "line 49999" in desk.press("G").text
    assert desk.search("line 31234").styled(styles.MATCH) == ["line 31234"]
    assert "line 0\\nline" in desk.press("i").text


def test_the_browser_classifies_filters_and_opens(tmp_path):
    write(tmp_path / "logs/apple.jsonl", Pi().prompt("about apples").records)
    write(tmp_path / "logs/pear\x1b[31m.jsonl", Claude().user("about pears").records)
    write(tmp_path / "logs/auth.json", [{"text": "hunter2"}])
    desk = Desk(tmp_path, format="generic").press("enter")
    kinds = {row.split()[0]: row.split()[-3] for row in desk.rows[2:5]}
    assert kinds == {"apple.jsonl": "pi", "pear.jsonl": "claudecode", "auth.json": "credentials"}
    assert "Never opened" in desk.search("auth").rows[-1]
    assert "about pears" in desk.press("esc").search("ABOUT pear").current and "Claude Code" in desk.rows[0]
    assert "logs/" in desk.press("b", "-").text and "about pears" in desk.press("esc").current


def test_private_mode_shows_no_text_or_path_on_any_screen(tmp_path):
    log = Claude().user("sesame").call("a", "sesame", {"command": "sesame"}).result("a", "sesame").side("sesame")
    log.call("b", "Bash", {"command": "sesame"})
    desk = Desk(write(tmp_path / "sesame/sesame.jsonl", log.records), private=True)
    assert "✓ Tool" in desk.text and "… Shell" in desk.text
    screens = [desk.press(key).text for key in ("Z", "a", "z", "i", "/", "e", "esc", "b", "-")]
    screens += [desk.press("esc").mouse("drag", 0, 78, 2).text]
    assert not [screen for screen in screens if any(word in screen for word in ("sesame", "orchard", tmp_path.name))]


def test_markdown_is_light_and_leaves_code_alone():
    text = "# Plan\n- a **big** `x*y`\n> said\n```sh\nrm **/*.o # all\n```\nsee src/**/*.py or a_b_c, 2 * 3 * 4"
    rendered = markup.markdown(f"{text}\n| a | bb |\n|---|---|\n| ccc | d |", 60)
    assert ["".join(text for _, text in (*line.lead, *line.spans)).rstrip() for line in rendered] == [
        "Plan",
        "– a big x*y",
        "│ said",
        "  rm **/*.o # all",
        "see src/**/*.py or a_b_c, 2 * 3 * 4",
        "a    bb",
        "───  ──",
        "ccc  d",
    ]
    assert {(styles.STRONG, "big"), (styles.CODE, "x*y")} <= set(rendered[1].spans)


_SIZES = st.tuples(st.integers(1, 150), st.integers(1, 40))
_PRESSES = st.sampled_from([press for key in KEYS for press in key.presses])
_POINTS = st.tuples(st.sampled_from(["press", "drag"]), st.sampled_from([0, 1, 4, 5]), st.floats(0, 1), st.floats(0, 1))
_LOGS = st.sampled_from(sorted(FIXTURES.glob("home/.[cpd]*/**/*-*/*.jsonl")))


@settings(derandomize=True, deadline=None, max_examples=20)
@given(_LOGS, _SIZES, st.lists(st.one_of(_PRESSES, _PRESSES, _SIZES, _POINTS), min_size=15, max_size=30))
def test_any_input_at_any_size_fills_the_screen_exactly(path, size, steps):
    desk = Desk(path, size)
    for step in steps:
        if isinstance(step, str):
            desk.press(step)
        elif len(step) == 2:
            desk.size = step
            desk.settle()
        else:
            desk.mouse(*step[:2], int(step[2] * (desk.size[0] - 1)), int(step[3] * (desk.size[1] - 1)))
        assert len(desk.rows) == desk.size[1]
    desk.reader.close()


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[3] / "docs/reader.md").read_text()
    for key in KEYS:
        assert f"| {' '.join(f'`{name}`' for name in key.label.split())} | {key.help} |" in manual


def test_p_hides_the_text_and_keeps_the_place(tmp_path):
    desk = Desk(story().save(tmp_path)).press("g", *"j" * 31, "enter", "page down")
    before = desk.text
    assert "file 10 line 30." in before
    assert "✗ Read" in desk.press("p").current and "file 10" not in desk.text and "following" not in desk.text
    assert desk.press("p").text == before


def test_a_long_script_shows_its_first_calls_and_those_that_failed(tmp_path):
    calls = [{"id": f"c/{n}", "name": "read", "arguments": {"path": f"f{n}.py"}, "durationMs": 2} for n in range(20)]
    calls[15] |= {"status": "error", "error": "Not found", "durationMs": 1_250_000}
    desk = Desk(
        Pi().call("codemode", code="run()").result("end", nestedCalls={"calls": calls}).save(tmp_path), (80, 60)
    )
    assert [row.strip() for row in desk.current.split("\n")[-5:-1]] == [
        "↳ read f5.py · 2ms",
        "… 13 more calls",
        "↳ read f15.py · error · 20m",
        "│ Not found",
    ]
    assert desk.press("enter").current.count("↳ read") == 20


def test_a_preview_goes_on_past_a_heading_into_a_long_paragraph(tmp_path):
    thought = {"type": "thinking", "thinking": "**Plan**\n\n" + "ponder " * 100}
    assert "ponder ponder" in Desk(Pi().answer([thought], "stop").save(tmp_path)).current


def test_a_long_project_path_leaves_room_in_the_title_bar(tmp_path):
    title = Desk(Claude(cwd="/deep" * 40 + "/shed").user("go").save(tmp_path), (200, 24)).rows[0]
    assert title.endswith("Claude Code  shed")
