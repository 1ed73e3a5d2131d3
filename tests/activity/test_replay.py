from systemscape.activity.history import Replay
from tests.harnesses.native import START, Claude
from tests.support import read_home


def test_a_jump_to_any_moment_shows_what_playing_up_to_it_does(tmp_path):
    log = Claude()
    for turn in range(4):
        log.user(f"ask {turn}").call(f"a{turn}", "Bash", {"command": "make"})
        log.result(f"a{turn}", f"fault {turn}", error=turn == 1).user("and also").say("so far").done()
    log.save(tmp_path)
    monitor = read_home(tmp_path, now=START + 600)
    [day], sessions = monitor.days(), [(monitor.sessions()[0], monitor.events())]
    playing = Replay(day, sessions)
    for second in range(30):
        [shown] = playing.at(day.first + second)
        assert Replay(day, sessions).at(day.first + second) == [shown]
    assert (shown.counts.prompts, shown.counts.tool_calls, shown.last_failure) == (8, 4, "fault 1")
