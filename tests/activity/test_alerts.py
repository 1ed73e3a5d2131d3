from tests.activity.live import Watcher
from tests.activity.test_states import QUESTION
from tests.harnesses.native import START, Claude, Codex


def alerts(watcher, seconds):
    watcher.after(seconds)
    return [(alert.state, alert.text) for alert in watcher.monitor.alerts()]


def test_old_history_raises_no_alert(tmp_path):
    Claude().user("price it").call("q", "AskUserQuestion", QUESTION).save(tmp_path)
    Codex().prompt("go").done(error={"message": "overloaded"}).save(tmp_path)
    watcher = Watcher(tmp_path, START + 20)
    assert [session.state for session in watcher.after()] == ["needs_you", "failed"]
    assert alerts(watcher, 5) == []


def test_a_question_alerts_once_without_its_text_even_if_the_log_is_replaced(tmp_path):
    log = Claude().user("price it")
    path = log.save(tmp_path)
    watcher = Watcher(tmp_path, START + 1)
    log.call("q", "AskUserQuestion", QUESTION).save(tmp_path)
    assert alerts(watcher, 2) == [("needs_you", "claude needs you")]
    log.save(tmp_path, "copy").replace(path)
    assert alerts(watcher, 10) == alerts(watcher, 1000) == []


def test_only_a_turn_of_over_a_minute_alerts_when_done(tmp_path):
    log = Claude().user("quick")
    log.save(tmp_path)
    watcher = Watcher(tmp_path, START + 1)
    log.say("Done.").done().save(tmp_path)
    assert alerts(watcher, 4) == []
    log.user("slow").save(tmp_path)
    assert alerts(watcher, 1) == []
    log.now += 70
    log.say("Done.").done().save(tmp_path)
    assert alerts(watcher, 72) == [("done", "claude is done")]


def test_a_burst_is_gathered_and_an_answered_question_is_dropped(tmp_path):
    watcher = Watcher(tmp_path, START)
    logs = [Claude(name, prefix=name).user("go").call(name, "AskUserQuestion", QUESTION) for name in "abcd"]
    logs[0].save(tmp_path)
    assert len(alerts(watcher, 3)) == 1
    for log in logs[1:]:
        log.save(tmp_path)
    assert alerts(watcher, 1) == []
    logs[3].result("d").save(tmp_path)
    assert alerts(watcher, 3) == [("needs_you", "claude needs you (and 1 more)")]
