import itertools
import json

import pytest

from systemscape.activity import Monitor
from systemscape.collect import Scope
from systemscape.collect.database import Database, Unreadable
from systemscape.harnesses.opencode.messages import OpencodeParser
from systemscape.harnesses.opencode.rows import LAST_MESSAGES, MOST_BYTES, MOST_MESSAGES, MOST_SESSIONS
from systemscape.model import State, Tokens
from tests.collect.writer import snapshot, wal_writer
from tests.harnesses.builders import Opencode, edits, failures, millis, read
from tests.harnesses.native import PROJECT, START, Heard, texts
from tests.support import read_home

REFUSAL = "The user rejected permission to use this specific tool call."


@pytest.fixture
def log(tmp_path):
    log = Opencode(tmp_path).session()
    yield log
    log.save()


def counts(monitor):
    return {s.id: (s.counts.prompts, s.counts.tool_calls, s.tokens.output) for s in monitor.sessions()}


def test_failures_edits_and_spend(tmp_path, log):
    log.prompt("go").part("text", text="a pasted file", synthetic=True)
    log.call("bash", command="make").update(output="no rule", metadata={"exit": 2}).finish()
    log.call("invalid", error="bsh").update(output="No such tool").finish()
    log.call("edit", filePath="bad.py").update("error", error="No match").finish()
    log.call("write", filePath="a.py").update().part("patch", files=["z.py"]).finish()
    log.call("apply_patch", patchText="").update(metadata={"files": [{"filePath": "b.py"}]}).finish()
    session, events = read(log.say("Done."), tmp_path)
    assert failures(events) == [("error", "Exit code 2 no rule"), ("error", "No such tool"), ("error", "No match")]
    assert (edits(events), session.tokens) == (["a.py", "b.py"], Tokens(24, 72, 600, 120, 136))
    assert (session.title, session.project, session.model) == ("go", PROJECT, "model-o")
    assert (session.state, session.certain) == (State.DONE, True)


def test_a_call_whose_arguments_look_like_a_step_mark_is_read(tmp_path, log):
    log.prompt("go").call("ci", type="step-start").update()
    reordered = json.dumps(log.part_data, separators=(",", ":"), sort_keys=True)
    log.execute("UPDATE part SET data = ? WHERE id = ?", (reordered, log.part_id))
    assert texts(read(log.finish(), tmp_path)[1], "tool") == ["step-start"]


def test_reasoning_that_is_already_in_the_total_is_not_added(tmp_path, log):
    log.prompt("go").step().finish("stop", tokens={"total": 15, "input": 5, "output": 10, "reasoning": 4})
    assert read(log, tmp_path)[0].tokens.output == 10


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"status": "error", "error": "Stopped", "metadata": {"interrupted": True}}, "interrupted"),
        ({"output": "<m>\nUser aborted the command\n</shell_metadata>", "metadata": {"exit": None}}, "interrupted"),
        ({"status": "error", "error": REFUSAL}, "denied"),
    ],
)
def test_an_interrupt_or_a_refusal_ends_the_turn_and_is_no_fault(tmp_path, log, state, cause):
    error = {} if cause == "denied" else {"error": {"name": "MessageAbortedError"}}
    session, events = read(log.prompt("go").call("bash", command="rm a").update(**state).finish(**error), tmp_path)
    assert (session.state, [cause for cause, _ in failures(events)]) == (State.DONE, [cause])


def test_an_api_error_fails_the_turn(tmp_path, log):
    log.prompt("go").step().finish(None, error={"name": "APIError", "data": {"message": "Out of quota"}})
    session, events = read(log, tmp_path)
    assert (session.state, failures(events)) == (State.FAILED, [("api", "Out of quota")])


def test_a_question_needs_the_user_but_a_running_command_or_unfinished_arguments_do_not(tmp_path, log):
    log.prompt("go").call("write", "pending")
    assert read(log, tmp_path, after=90)[0].state is not State.NEEDS_YOU
    log.update().finish().call("bash", command="make").update("running", metadata={"output": ""})
    assert read(log, tmp_path, after=90)[0].state is not State.NEEDS_YOU
    log.update().finish().call("question", questions=[{"question": "Which row?"}])
    assert read(log, tmp_path)[0].state is State.NEEDS_YOU


def test_compactions_own_commands_and_tasks_are_no_prompts(tmp_path, log):
    log.prompt("go").say("ok").message("user").part("compaction").step(summary=True).part("text", text="So far")
    log.finish("stop").prompt("The following tool was executed by the user", synthetic=True)
    session, events = read(log.call("bash", command="ls").update().finish(None), tmp_path, after=20)
    assert (texts(events, "event"), texts(events, "reply")) == (["Compacted the conversation", "!ls"], ["ok"])
    assert (session.counts.prompts, session.counts.tool_calls, session.state) == (1, 0, State.DONE)
    log.session("ses_2", "Count (@general subagent)", parent="ses_1").prompt("count").say("3").save()
    assert [(s.parent, s.counts.prompts) for s in read_home(tmp_path).sessions() if s.parent] == [("ses_1", 0)]


def test_a_forks_copies_count_only_once_their_original_is_gone(tmp_path, log):
    log.prompt("one").say("ok").session("ses_2", "Renamed fork")
    log.execute("INSERT INTO part SELECT id || 'c', message_id || 'c', data FROM part")
    log.execute("INSERT INTO message SELECT id || 'c', 'ses_2', time_created, data FROM message")
    log.prompt("two").say("ok")
    assert counts(read_home(tmp_path)) == {"ses_1": (1, 0, 12), "ses_2": (1, 0, 12)}
    log.execute("DELETE FROM session WHERE id = 'ses_1'")
    assert counts(read_home(tmp_path)) == {"ses_2": (2, 0, 24)}


def test_each_session_is_read_from_the_tables_of_one_version(tmp_path, log):
    log.prompt("only in version 1").say("ok").message("agent-switched", "session_message")
    log.session("ses_2").prompt("imported").session("ses_2", "Two", table="session_v2")
    log.message("user", "session_message", text="imported")
    state = {"status": "completed", "input": {"command": "make"}, "content": [{"text": "no"}], "metadata": {"exit": 1}}
    answer = {"content": [{"type": "tool", "id": "c", "name": "shell", "state": state}], "tokens": {"output": 7}}
    log.message("assistant", "session_message", **answer, finish="tool-calls", time={"completed": millis(log.now + 1)})
    log.message("idle", "session_message", outcome="interrupted")
    monitor = read_home(tmp_path, now=START + log.now)
    assert counts(monitor) == {"ses_1": (1, 0, 12), "ses_2": (1, 1, 7)}
    assert {(s.title, s.state) for s in monitor.sessions()} == {("only in version 1", "done"), ("Two", "done")}
    assert failures(monitor.events()) == [("error", "Exit code 1 no")]


def test_a_live_writer_is_followed_through_updates_and_an_undo_and_never_touched(tmp_path):
    with wal_writer(tmp_path / ".local/share/opencode/opencode.db") as execute:
        log = Opencode(tmp_path, execute).session().message("user")
        monitor = read_home(tmp_path, now=START + 20)

        def now():
            before = snapshot(tmp_path)
            monitor.drain()
            assert snapshot(tmp_path) == before
            (session,) = monitor.sessions()
            return session.state, session.counts.prompts, session.counts.tool_calls, session.counts.failures

        log.part("text", text="go")
        assert now() == ("working", 1, 0, 0)
        log.call("bash", command="make")
        assert now() == ("working", 1, 1, 0)
        log.update(metadata={"exit": 2})
        assert now() == ("working", 1, 1, 1)
        log.finish().say("It fails.")
        assert now() == ("done", 1, 1, 1)
        execute("UPDATE session SET title = 'Building'")
        assert (now()[0], monitor.sessions()[0].title) == ("done", "Building")
        execute("DELETE FROM message")
        log.prompt("again").call("read", filePath="a.py").update().finish().say("ok")
        assert now() == ("done", 2, 2, 1)
        assert monitor.sessions()[0].tokens.output == 48


def test_a_deleted_session_goes(tmp_path, log):
    log.prompt("one").session("ses_2").prompt("the other")
    monitor = read_home(tmp_path, now=START + 20)
    assert len(monitor.sessions()) == 2
    log._execute("DELETE FROM session WHERE id = 'ses_1'")
    monitor.drain()
    assert [session.id for session in monitor.sessions()] == ["ses_2"]


def test_a_pass_that_breaks_off_at_any_query_loses_nothing(log):
    for id in ("ses_2", "ses_3"):
        log.session(id).prompt(id).call("bash", command=id).update().finish().say(id)
    database = Database(log.save(), OpencodeParser.tables)
    for allowed in range(30):
        heard, queries = Heard(OpencodeParser, [], detail=False), itertools.count()

        def query(sql, values, queries=queries, allowed=allowed):
            if next(queries) == allowed:
                raise Unreadable
            return database.query(sql, values)

        for _ in range(2):
            try:
                for offset, record in heard.parser.changes(query):
                    heard.parser.feed(record, offset)
            except Unreadable:
                continue
        assert [len(heard[signal]) for signal in ("prompt", "call", "result", "reply")] == [2] * 4
    database.release()


def test_a_cold_read_is_bounded_and_later_passes_cost_only_what_changed(log):
    for number in range(MOST_SESSIONS):
        log.session(f"old_{number}").prompt("go").say("ok")
    log.session("long")
    for _ in range(MOST_MESSAGES // 2 + 5):
        log.prompt("go").say("ok")
    heard, database, rows = Heard(OpencodeParser, []), Database(log.save(), OpencodeParser.tables), []

    def query(sql, values):
        rows.append(database.query(sql, values))
        return rows[-1]

    def changes():
        rows.clear()
        records = [record for _, record in heard.parser.changes(query) if "session_id" in record]
        database.release()
        return [record["session_id"] for record in records]

    cold = changes()
    assert (cold[0], cold.count("long"), len(set(cold))) == ("long", MOST_MESSAGES, MOST_SESSIONS)
    assert len(heard["omitted"]) == 2
    assert changes() == []
    log.id = "old_0"
    log.prompt("wake up").save()
    assert changes() == ["old_0"] * 3
    assert sum(map(len, rows)) < 60


def test_huge_sessions_push_out_old_ones_but_never_a_waiting_one(tmp_path, log):
    log.prompt("days ago").say("ok").now += 3 * 86_400
    log.session("waiting")
    for _ in range(LAST_MESSAGES):
        log.prompt("go").say("ok")
    log.call("question", question="Which row?").session("huge").prompt("go")
    for _ in range(2):
        log.call("read").update(output="x" * (MOST_BYTES // 2)).finish()
    monitor = read_home(tmp_path, now=START + log.now)
    assert {s.id: s.state for s in monitor.sessions()} == {"waiting": State.NEEDS_YOU, "huge": State.WORKING}
    assert (counts(monitor)["waiting"][0], monitor.coverage().limited) == (9, True)


def test_a_bad_row_is_counted_and_a_changed_table_is_reported(tmp_path, log):
    log.prompt("go").step().part("hologram").part("text", text="broken")
    log.execute("UPDATE part SET data = '{' WHERE id = ?", (log.part_id,))
    log.part("text", text="ok").finish("stop")
    monitor = read_home(tmp_path)
    assert (texts(monitor.events(), "reply"), monitor.coverage().malformed_lines) == (["ok"], 1)
    log.execute("ALTER TABLE message RENAME COLUMN data TO body")
    assert any("no such column: data" in note for note in read_home(tmp_path).coverage().notes)


def test_the_variable_names_a_file_in_the_data_folder(tmp_path, log):
    log.prompt("go").save().rename(log.path.with_name("mine.sqlite"))
    monitor = Monitor(Scope(home=tmp_path, environ={"OPENCODE_DB": "mine.sqlite"}))
    monitor.drain()
    assert counts(monitor) == {"ses_1": (1, 0, 0)}


def test_a_reader_gets_one_whole_session_in_order(log):
    log.prompt("go").part("file", mime="image/png", url="data:image/png;base64,AAAA")
    log.call("edit", filePath="a.py").update(metadata={"diff": "-x\n+y"}).part("reasoning", text="Hm").finish()
    database = Database(log.session("ses_2").prompt("other").save(), OpencodeParser.tables)
    parser = Heard(OpencodeParser, []).parser
    rows = list(parser.transcript(database.query, "ses_1"))
    assert [parser.fetch(database.query, offset) for offset, _ in rows] == [record for _, record in rows]
    database.release()
    heard = Heard(OpencodeParser, [record for _, record in rows])
    assert ([prompt[2] for prompt in heard["prompt"]], heard["image"]) == (["go"], [("AAAA",)])
    assert (heard["patch"][0][1], heard["reasoning"][0][1]) == ("-x\n+y", "Hm")


def test_messages_are_still_followed_after_the_clock_is_set_back(tmp_path, log):
    log.prompt("one").say("First.").prompt("two").call("bash", command="make")
    monitor = read_home(tmp_path, now=START + 60)
    log.update(metadata={"exit": 2}).finish()
    log.now -= 3600
    for reply in ("Second.", "Third."):
        log.say(reply).prompt("more")
        monitor.drain()
    (session,) = monitor.sessions()
    assert (session.counts.prompts, session.counts.failures) == (4, 1)
    assert sorted(texts(monitor.events(), "reply")) == ["First.", "Second.", "Third."]
