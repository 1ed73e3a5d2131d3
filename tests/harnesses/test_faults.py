"""Whatever is wrong with a record, the rest is read and nothing unsafe comes out."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from random import Random

import pytest

from systemscape.harnesses import detect
from tests.harnesses.builders import Antigravity, Opencode
from tests.harnesses.mutations import POISON, mutants, poisoned, viewed, watch
from tests.harnesses.native import FIXTURES, START, texts, write
from tests.support import read_log

HOME = FIXTURES / "home"
NOW = START + 3_600
FILES = sorted(path for path in FIXTURES.rglob("*") if path.is_file() and "json" in path.name)


def load(path):
    text = path.read_text()
    return [json.loads(line) for line in ([text] if path.suffix == ".json" else text.splitlines())]


LOGS = [(path, format) for path in FILES if (format := detect(load(path)))]
SIDECARS = [path for path in FILES if path not in dict(LOGS)]
each_log = pytest.mark.parametrize(("path", "format"), LOGS, ids=[f"{name}-{n}" for n, (_, name) in enumerate(LOGS)])


def place(path, home):
    """Where a copy of a fixture is found under a home."""
    return home / (path.relative_to(HOME) if HOME in path.parents else f".codex/exec-{path.name}")


def some_mutants(value, count):
    return Random(0).sample(every := list(mutants(value)), min(count, len(every)))


@each_log
def test_spoiled_records_put_nothing_unsafe_in_any_output(tmp_path, path, format):
    records = load(path)
    spoiled = [mutant for record in records for mutant in (poisoned(record), *some_mutants(record, 12))]
    for lines in ([*map(poisoned, records)], spoiled):
        copy = write(place(path, tmp_path), lines)
        watch(tmp_path, NOW)
        assert viewed(copy, format, private=True) != viewed(copy, format)
        assert json.loads(viewed(copy, format, "json"))["events"]


@each_log
def test_a_spoiled_record_costs_no_other(tmp_path, path, format):
    records = load(path)
    tools = len(texts(read_log(path, format)[1], "tool"))
    for index, record in enumerate(records):
        for mutant in some_mutants(record, 5 if index else 60):
            copy = write(place(path, tmp_path), [*records[:index], mutant, *records[index + 1 :]])
            _, events, coverage = read_log(copy, format)
            assert coverage.malformed_lines <= 2, mutant  # it, and a record that depends on it
            assert len(texts(events, "tool")) >= tools - 1, mutant


@pytest.mark.parametrize("path", SIDECARS, ids=lambda path: path.name)
def test_a_spoiled_sidecar_or_companion_costs_no_event(tmp_path, path):
    harness = path.relative_to(HOME).parts[0]
    shutil.copytree(HOME / harness, tmp_path / harness)
    expected, record = len(watch(tmp_path, NOW)[1]), load(path)[0]
    for mutant in (poisoned(record), *some_mutants(record, 20)):
        write(place(path, tmp_path), [mutant])
        assert len(watch(tmp_path, NOW)[1]) == expected, mutant


def test_a_poisoned_project_root_is_cleaned(tmp_path):
    shutil.copytree(HOME / ".gemini/tmp", tmp_path / ".gemini/tmp")
    (tmp_path / ".gemini/tmp/orchard/.project_root").write_bytes(f"/srv{POISON}".encode(errors="surrogatepass"))
    (session,), _, _ = watch(tmp_path, NOW)
    assert session.project.endswith("[masked]")


def database(home):
    log = Opencode(home).session().prompt("go").call("bash", command="make").update(output="no", metadata={"exit": 2})
    log.finish().call("edit", filePath="a.py").update().finish().say("Done.")
    return log.session("ses_2").prompt("intact").save()


@pytest.mark.parametrize("table", ["message", "part"])
def test_spoiled_rows_cost_no_other_session(tmp_path, table):
    path = database(tmp_path)
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        rows = connection.execute(f"SELECT rowid, data FROM {table} ORDER BY rowid").fetchall()[:-1]
        choices = [[poisoned(value := json.loads(data)), *some_mutants(value, 20)] for _, data in rows]
        for spoiled in zip(*choices, strict=True):
            for (row, _), mutant in zip(rows, spoiled, strict=True):
                connection.execute(f"UPDATE {table} SET data = ? WHERE rowid = ?", (json.dumps(mutant), row))
            assert "intact" in texts(watch(tmp_path, NOW)[1], "prompt"), spoiled
            viewed(path, "opencode")


@pytest.mark.parametrize("value", [None, -1, 1e308, b"\xff\x1e\x1f", POISON.replace("\ud83d", "")])
@pytest.mark.parametrize(
    "column",
    [
        *("session.id", "session.title", "session.directory", "session.parent_id", "session.time_created"),
        *("session.time_updated", "message.id", "message.time_created", "message.data", "part.id", "part.data"),
    ],
)
def test_a_spoiled_column_costs_no_other_session(tmp_path, column, value):
    path, (table, name) = database(tmp_path), column.split(".")
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(f"UPDATE {table} SET {name} = ? WHERE rowid = 1", (value,))
        connection.execute("UPDATE session SET time_updated = 0 WHERE id = 'ses_2'")  # so that it is read last
    assert "intact" in texts(watch(tmp_path, NOW)[1], "prompt")
    viewed(path, "opencode")


@pytest.mark.parametrize(("count", "spent", "reported"), [(7.0, 7, 0), (-7, 0, 1), (float("nan"), 0, 1), ("7", 0, 1)])
def test_an_odd_count_of_tokens_does_not_cost_the_reply_beside_it(tmp_path, count, spent, reported):
    path = Antigravity().say("Done.", input_tokens=0, output_tokens=count).save(tmp_path)
    (session,), events, coverage = read_log(path, "antigravity")
    assert (texts(events, "reply"), session.tokens.output, coverage.malformed_lines) == (["Done."], spent, reported)


def story(path, format):
    sessions, events, coverage = read_log(path, format)
    facts = [(session.id, session.title, session.project, session.tokens) for session in sessions]
    return facts, [(event.kind, event.text, event.paths) for event in events], coverage.malformed_lines


@each_log
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\n" + text.replace("\n", "\n\n \t\n"),
        lambda text: text.rstrip(),
        lambda text: "\ufeff\r\n" + text.replace("\n", "  \r\n").rstrip(),
    ],
    ids=["crlf", "bom", "blank lines", "no final newline", "all"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, path, format, save):
    copy = write(place(path, tmp_path), load(path))
    clean = story(copy, format), viewed(copy, "auto")
    copy.write_bytes(save(copy.read_text()).encode())
    assert (story(copy, format), viewed(copy, "auto")) == clean


@each_log
def test_other_scripts_read_the_same_escaped_or_not(tmp_path, path, format):
    words = "果园 сад بستان बाग़ 🍐"
    text = re.sub("frost|make", words, path.read_text())
    copy = write(place(path, tmp_path), map(json.loads, text.splitlines()))
    escaped = story(copy, format)
    copy.write_text(text, encoding="utf-8")
    assert story(copy, format) == escaped
    assert repr(escaped).count(words) == len(re.findall("frost|make", repr(story(path, format))))
