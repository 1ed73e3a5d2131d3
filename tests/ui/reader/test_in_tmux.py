import time

from tests.harnesses.native import START, Claude
from tests.transcript.reading import append, lines
from tests.ui.tmux import shell, until


def recent_log():
    log = Claude(start=time.time() - START - 10).user("Why is the frost alarm silent?")
    output = "\n".join(f"sensor {number} reads" for number in range(80))
    return log.call("a", "Read", {"file_path": "sensors.log"}).result("a", output).say("One is unplugged.").done()


def test_from_the_scene_to_the_overlay_to_the_reader_and_back(tmp_path):
    recent_log().save(tmp_path)
    with shell(tmp_path) as pane:
        pane.run("--home", tmp_path)
        pane.shows("TOUR", "orchard")
        pane.press("j", "Enter")
        pane.shows("Source:")
        pane.press("v")
        pane.shows("● You", "76 more lines", "One is unplugged.")
        pane.press("/", "sensor 55", "Enter")
        pane.shows("sensor 55 reads", "sensor 56 reads")
        pane.press("Enter")
        pane.loses("sensor 56 reads")
        pane.shows("✓ Read  sensors.log", "One is unplugged.")
        pane.press("q")
        pane.shows("Source:")
        assert (pane.ask("#{mouse_all_flag}"), pane.ask("#{mouse_button_flag}")) == ("0", "1")
        pane.press("Escape")
        pane.loses("Source:")
        pane.shows("PAUSED")


def test_view_follows_the_log_and_leaves_the_terminal_as_it_was(tmp_path):
    log = recent_log()
    path = log.save(tmp_path)
    with shell(tmp_path) as pane:
        pane.run("view", path, then="echo exit $?")
        pane.shows("One is unplugged.")
        until(lambda: pane.ask("#{mouse_all_flag}") == "1")
        append(path, lines(log.user("Plug it in.").records[-1:]))
        pane.shows("Plug it in.")
        pane.press("q")
        pane.shows("exit 0")
        assert pane.ask("#{mouse_any_flag}#{alternate_on}") == "00"


def test_hovering_is_off_while_suspended_and_on_again_after(tmp_path):
    with shell(tmp_path) as pane:
        pane.run("view", recent_log().save(tmp_path))
        pane.shows("One is unplugged.")
        pane.press("C-z")
        pane.shows("Stopped")
        assert pane.ask("#{mouse_any_flag}") == "0"
        pane.press("fg", "Enter")
        pane.shows("One is unplugged.")
        until(lambda: pane.ask("#{mouse_all_flag}") == "1")
