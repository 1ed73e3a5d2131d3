"""What each screen shows, read back from a terminal emulator."""

import re
import time

import pytest

from systemscape.model import Coverage, Host
from systemscape.scene.cells import Depth, Look
from systemscape.ui.chrome import warnings
from tests.ui.rig import Log, rigged, team
from tests.ui.tmux import until

EVERY_SCREEN = [[], ["enter"], ["j"], ["esc", "?"], ["page down"], ["esc", "f"], ["enter"], ["esc", "r"], ["esc", "/"]]
DAY = 86_400


def row_with(rig, text):
    return next(line for line in rig.display.lines() if text in line)


def test_the_header_counts_states_and_the_strip_leads_with_who_needs_you(tmp_path):
    team(tmp_path)
    with rigged(tmp_path) as rig:
        lines = rig.display.lines()
        assert re.search(r"systemscape +\? 1 needs you +● 1 working +✓ 1 done .* PAUSED", lines[0])
        assert re.search(r"needs you +\d+s +ledger +Migrate refunds +claude +.*Drop the old column\?", lines[-4])
        assert re.search("prompt .* read .* edit .* shell .* failure .* commit", lines[-1])


def test_flat_mode_lists_sessions_by_urgency_over_a_feed(tmp_path):
    team(tmp_path)
    with rigged(tmp_path, 180, 24, flat=True) as rig:
        lines = rig.display.lines()
        assert [re.search("ledger|storefront|gateway", line)[0] for line in lines[2:5]] == [
            "ledger",
            "storefront",
            "gateway",
        ]
        assert re.search(r"make bundle \d+s .*[▁▂].* 42k", lines[3])
        assert "%" not in lines[3]  # this log does not state its context window
        assert re.search(r"\d\d:\d\d:\d\d +storefront +Redesign cart +shell +make bundle", lines[6])


def test_details_show_the_source_line_and_record_of_each_event(tmp_path):
    asking, _, _ = team(tmp_path)
    with rigged(tmp_path, 200, 50) as rig:
        screen = rig.press("enter")
        assert f"{asking.path.name}:2" in re.sub(r"[\s│▀▄]", "", screen)
        assert all(text in screen for text in ("Source:", "/src/ledger", "trunk", "opus", "context 42k", '"sessionId"'))
        assert '"content": "Migrate refunds"' in rig.press("j")
        assert f"{asking.path.name}:1" in re.sub(r"[\s│▀▄]", "", rig.display.text())
        assert "Source:" not in rig.press("esc")


def test_a_long_record_scrolls(tmp_path):
    Log(tmp_path, "app", "Write it").call("Write", file_path="/src/app/a.txt", content="word " * 2000 + "FINIS")
    with rigged(tmp_path, 80, 24) as rig:
        assert "FINIS" not in rig.press("enter")
        assert any("FINIS" in rig.press("page down") for _ in range(30))


def test_the_reader_opens_at_the_event_and_esc_returns(tmp_path):
    team(tmp_path)
    with rigged(tmp_path, flat=True) as rig:
        rig.terminal.kitty_graphics = False
        rig.press("enter", "v")
        rig.shows("Drop the old column?")
        assert "Source:" not in rig.display.text()
        assert "Source:" in rig.press("esc")


@pytest.mark.parametrize(
    ("query", "kept"), [("cart", "storefront"), ("project:gate", "gateway"), ("state:needs agent:claude", "ledger")]
)
def test_a_filter_narrows_the_list_and_the_feed_until_esc(tmp_path, query, kept):
    team(tmp_path)
    with rigged(tmp_path, flat=True) as rig:
        screen = rig.press("/", *query, "enter")
        assert set(re.findall("ledger|storefront|gateway", screen)) == {kept}
        assert "1 of 3" in screen
        assert len(set(re.findall("ledger|storefront|gateway", rig.press("esc")))) == 3


def test_tab_goes_to_who_needs_you_and_x_marks_it_seen(tmp_path):
    team(tmp_path)
    with rigged(tmp_path, flat=True) as rig:
        rig.press("j", "j", "tab", "x")
        assert "seen" in row_with(rig, "Migrate refunds")
        assert "No session needs you." in rig.press("tab")


def test_tab_says_when_the_filter_hides_who_needs_you(tmp_path):
    team(tmp_path)
    with rigged(tmp_path, flat=True) as rig:
        assert "The filter hides who needs you." in rig.press("/", *"cart", "enter", "tab")


def test_only_a_host_filter_knows_this_machine_as_local(tmp_path):
    team(tmp_path)
    Log(tmp_path, "desk", "Mend the calendar")
    with rigged(tmp_path, flat=True) as rig:
        assert "1 of 4" in rig.press("/", *"cal", "enter")
        assert "4 of 4" in rig.press("esc", "/", *"host:local", "enter")


def test_o_says_why_it_cannot_jump(tmp_path):
    team(tmp_path)
    with rigged(tmp_path, flat=True) as rig:
        rig.press("o")
        assert re.search("tmux|process", rig.display.lines()[-1])


def test_pausing_leaves_the_picture_where_it_is(tmp_path):
    team(tmp_path)
    with rigged(tmp_path, fps=24) as rig:
        stage = rig.app.board.tour.stage
        stage.settle()
        until(lambda: len(rig.tick()) > 500)
        rig.press()
        before = {session: placed.left for session, placed in stage.still.placed.items()}
        assert "PAUSED" in rig.press(" ")
        assert {session: placed.left for session, placed in stage.still.placed.items()} == pytest.approx(before, abs=1)


def test_a_click_selects_and_a_second_opens(tmp_path):
    team(tmp_path)
    with rigged(tmp_path, flat=True) as rig:
        click = ("mouse press", 1, 30, 3)
        rig.press(click)
        assert rig.display.cells.buffer[3][30].reverse
        assert "/src/storefront" in rig.press(click)


def test_the_selection_stays_in_view_in_a_long_list(tmp_path):
    for number in range(30):
        Log(tmp_path, "app", f"Task {number:02}", ago=200).finish("Done.", ago=100 + number)
    with rigged(tmp_path, 40, 10) as rig:
        assert "↓ 22 more" in rig.display.text()
        assert "Task 29" in rig.press(*"j" * 40)


def test_brackets_step_through_days_and_r_replays_one(tmp_path):
    team(tmp_path)
    noon = time.mktime((*time.localtime(time.time() - 3 * DAY)[:3], 12, 0, 0, 0, 0, -1))
    Log(tmp_path, "attic", "Sweep up", ago=time.time() - noon).finish("Swept.", ago=time.time() - noon - 100)
    with rigged(tmp_path, flat=True) as rig:
        assert time.strftime("%e %b", time.localtime(noon)) in row_with(rig, "reply   Swept.")
        until(lambda: "12:01:40" in rig.press("[") and "Migrate" not in rig.display.text())
        assert "Migrate refunds" not in rig.display.text()
        screen = rig.press("r", " ")
        assert "PAUSED 1×" in screen and "working" in screen and "Swept." not in screen
        rig.press(*">" * 6, " ")
        rig.shows("Swept.")
        assert "Migrate refunds" in rig.press("esc", "esc")


def test_with_no_history_it_says_where_it_looked_and_offers_the_demo(tmp_path):
    with rigged(tmp_path, 200, 30) as rig:
        assert all(text in rig.display.text() for text in ("No agent history", "--demo", ".claude"))
        for keys in EVERY_SCREEN:
            rig.press(*keys)


def test_what_was_not_read_shows_in_the_header_and_the_help(tmp_path):
    with team(tmp_path)[0].path.open("a") as file:
        print("{not json", file=file)
    with rigged(tmp_path, 140, 44) as rig:
        assert "! partial" in rig.display.lines()[0]
        assert "1 line malformed" in rig.press("?")


def test_a_host_that_is_down_is_named():
    hosts = (
        Host("lab", False, "timed out", failed=True),
        Host("new", False, "connecting"),
        Host("ci", True, "connected"),
    )
    assert [text for _, text in warnings(Coverage(hosts=hosts), loading=False)] == ["lab down"]


@pytest.mark.parametrize("turn_on", [["p"], ["enter", "p", "esc"], ["/", *"ledger", "enter", "p"], ["?", "p", "esc"]])
@pytest.mark.parametrize("fps", [0, 24])
def test_private_mode_shows_no_text_from_a_log_on_any_screen(tmp_path, turn_on, fps):
    logs = team(tmp_path)
    secrets = ["ledger", "storefront", "gateway", "refunds", "cart", "column", "bundle", "rotated", "trunk", ".jsonl"]
    secrets += [tmp_path.name, *(log.id for log in logs)]
    with rigged(tmp_path, 90, 24, fps=fps) as rig:
        for key in turn_on:
            rig.press(key)
        for keys in [[], ["v"], ["o"], *EVERY_SCREEN]:
            screen = rig.press(*keys)
            assert [secret for secret in secrets if secret in screen] == []
        assert "PRIVATE" in screen and "1 needs you" in screen


@pytest.mark.parametrize("inside", [[], ["i"], ["?"], ["b"]])
def test_p_closes_the_reader(tmp_path, inside):
    team(tmp_path)
    with rigged(tmp_path, flat=True) as rig:
        rig.terminal.kitty_graphics = False
        rig.press("v")
        rig.shows("Drop the old column?")
        screen = rig.press(*inside, "p")
        assert "PRIVATE" in screen and "column" not in screen and "refunds" not in screen


def test_help_hides_its_paths_when_p_comes_in_a_burst_of_keys(tmp_path):
    team(tmp_path)
    with rigged(tmp_path, 160, 44, flat=True) as rig:
        assert "Looked in" in rig.press("?")
        assert "Looked in" not in rig.press("p", "up")


def test_every_screen_survives_every_small_size(tmp_path):
    team(tmp_path)
    with rigged(tmp_path) as rig:
        for keys in EVERY_SCREEN:
            rig.press(*keys)
            for size in [(1, 1), (2, 30), (90, 2), (16, 6), (17, 7), (20, 8), (59, 15), (60, 16)]:
                rig.resize(*size)
                rig.press("down", ("mouse press", 5, 0, 0))
        assert "needs you" in rig.press("esc")


def test_40_by_10_still_says_who_needs_you_and_why(tmp_path):
    Log(tmp_path, "ledger", "Refunds").ask("Drop it?")
    with rigged(tmp_path, 40, 10) as rig:
        assert "1 needs you" in rig.display.lines()[0]
        assert re.search(r"\? .*Refunds .*Drop it\?", rig.display.lines()[1])


def test_an_idle_flat_screen_redraws_only_ages_and_the_clock(tmp_path):
    team(tmp_path)
    with rigged(tmp_path, 80, 24, flat=True) as rig:
        sent = until(rig.tick)
        assert re.fullmatch(rb"[\d:sm ]+", re.sub(rb"\x1b\[[\d;?]*[a-zA-Z]", b"", sent))
        assert len(sent) < 120


def test_a_new_event_scrolls_the_feed_rather_than_repainting_it(tmp_path):
    log = Log(tmp_path, "app", "Build", ago=4000)
    for number in range(40):
        log.call("Bash", ago=3000 - number, command=f"{number} " * 20)
    with rigged(tmp_path, flat=True) as rig:
        before = len(rig.display.received)
        log.call("Bash", command="newest")
        rig.shows("shell   newest")
        assert len(rig.display.received) - before < 1000
        assert [line.split()[4] for line in rig.display.lines()[4:8]] == ["newest", "39", "38", "37"]


@pytest.mark.parametrize("depth", list(Depth))
def test_a_light_terminal_gets_both_colours_or_neither(tmp_path, depth):
    team(tmp_path)
    with rigged(tmp_path, 80, 24, Look(depth)) as rig:
        for keys in EVERY_SCREEN:
            rig.press(*keys)
            for row in rig.display.cells.buffer.values():
                for cell in (cell for cell in row.values() if cell.data.strip()):
                    if cell.bg == "default":  # only the hues that every theme makes legible on its own background
                        assert cell.fg in ("default", "red", "green", "cyan", "magenta", "blue", "brightblue")
                    else:
                        assert cell.fg != "default"


@pytest.mark.parametrize(
    ("look", "banned"),
    [
        (Look(Depth.PALETTE), rb"[34]8;2;"),
        (Look(Depth.BASIC), rb"[34]8;[25];"),
        (Look(Depth.NONE), rb"[\[;](3|4|9|10)\d[\d;]*m"),
        (Look(ascii_only=True), rb"[\x80-\xff]"),
    ],
)
def test_nothing_is_sent_that_the_terminal_lacks(tmp_path, look, banned):
    team(tmp_path)
    Log(tmp_path, "店", "直す 🚀 café").call("Bash", command="échо")
    with rigged(tmp_path, 80, 24, look) as rig:
        for keys in EVERY_SCREEN:
            assert re.search("needs you|REPLAY", rig.press(*keys))
        assert not re.search(banned, rig.display.received)


def test_wide_text_at_the_edge_of_a_column_keeps_the_columns_in_line(tmp_path):
    for prefix in ("", "a"):
        Log(tmp_path, f"{prefix}{'店' * 20}", f"{prefix}{'漢🚀' * 30}").call("Bash", command="make")
    Log(tmp_path, "plain", "Plain").call("Bash", command="make")
    with rigged(tmp_path, 120, 20, flat=True) as rig:
        rig.display.lines()
        rows = [[rig.display.cells.buffer[y][x].data or "_" for x in range(120)] for y in (2, 3, 4)]
        assert len({"".join(row).index("claude") for row in rows}) == 1
