"""`systemscape sources` says why a session is missing."""

import json
import sqlite3
from contextlib import closing

import pytest

from systemscape.cli.sources import print_sources
from tests.collect.logs import DAY, HOUR, append, claude_log, line, put, watching


@pytest.fixture
def monitor(tmp_path):
    log = claude_log(tmp_path, "a", 2 * HOUR)
    append(log, line({"type": "quince-record"}) * 2 + b"junk\n")
    for age in (2, 3):
        claude_log(tmp_path, f"old{age}", age * DAY)
    (log.parent / "link.jsonl").symlink_to(log)
    put(tmp_path / ".local/share/opencode/storage/session/s.json")
    with closing(sqlite3.connect(tmp_path / ".local/share/opencode/opencode.db")) as database:
        database.execute("CREATE TABLE session (quince TEXT)")
    return watching(tmp_path, file_limit=2)


def printed(monitor, capfd, as_json=False):
    print_sources(monitor, as_json=as_json)
    return capfd.readouterr().out


def test_each_harness_has_its_roots_counts_and_gaps(monitor, capfd, tmp_path):
    document = json.loads(printed(monitor, capfd, as_json=True))
    harnesses = {harness["name"]: harness for harness in document["harnesses"]}
    claude = harnesses["claude"]
    assert (claude["found"], claude["selected"], claude["unknown_types"]) == (3, 1, {"quince-record": 2})
    assert [event.text for event in monitor.events()] == ["a"]
    assert claude["roots"] == [
        {"path": f"{tmp_path}/.claude", "exists": True, "files": 3},
        {"path": f"{tmp_path}/.config/claude", "exists": False, "files": 0},
    ]
    assert [gap["why"] for gap in claude["left_out"]] == [
        "a symlink, not followed",
        "2 older files not read",
        "1 malformed line (first at line 4: not a JSON object)",
    ]
    old_tree, schema = harnesses["opencode"]["left_out"]
    assert old_tree["path"].endswith("storage/session") and schema["why"].startswith("unknown database schema")
    assert [limit["why"] for limit in document["limits"]] == ["2 older files not read: only 2 are followed"]


def test_the_text_says_what_to_do(monitor, capfd):
    text = printed(monitor, capfd)
    assert "Claude Code: 1 of 3 files followed, newest activity 2h" in text
    assert "unknown record types, passed over: quince-record (2)" in text
    assert "link.jsonl: a symlink, not followed\n    name it with --root" in text
    assert "set CODEX_HOME, or name the folder with --root" in text
    assert "limit: 2 older files not read: only 2 are followed\n  `systemscape view` opens any of them" in text


@pytest.mark.parametrize("as_json", [False, True])
def test_private_mode_keeps_the_counts_and_hides_the_names(monitor, capfd, tmp_path, as_json):
    monitor.private = True
    text = printed(monitor, capfd, as_json)
    assert "1 malformed line" in text
    assert not [word for word in (str(tmp_path), "orchard", "quince") if word in text]


def test_notes_are_few_with_faults_first_and_the_rest_counted(tmp_path):
    for number in range(50):
        append(claude_log(tmp_path, str(number)), b"junk\n")
    (tmp_path / ".codex").symlink_to(".codex")
    notes = watching(tmp_path).coverage().notes
    assert (len(notes), notes[-1]) == (41, "and 11 more: see `systemscape sources`")
    assert ".codex" in notes[0]
