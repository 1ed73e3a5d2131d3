import json
import sqlite3
from contextlib import closing

import pytest

from systemscape.activity.alone import read_alone
from systemscape.harnesses.exports import EXPORTS
from systemscape.model import Kind
from systemscape.surface import Refusal, export
from systemscape.surface.rows import zstd
from tests.surface.homes import OTHER, SHOP, append, contents, read, run, work

DATABASE = ".local/share/opencode/opencode.db"


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def prompts(monitor):
    return sorted(event.text for event in monitor.events() if event.kind is Kind.PROMPT)


def texts(path):
    return [json.loads(line)["text"] for line in path.read_bytes().splitlines()]


@pytest.mark.parametrize("harness", EXPORTS)
def test_only_the_projects_rows_are_exported_privately_and_can_be_read(harness, home, out, tmp_path, capsys):
    ours = {
        work(home, harness, SHOP, "Mend the cart"): SHOP,
        work(home, harness, SHOP + "/api", "Mend 店"): SHOP + "/api",
    }
    theirs = work(home, harness, OTHER, "Another client")
    before = contents(home)
    assert run("export", harness, "--project", SHOP, "--home", home, "--out", out) == 0
    assert f"--root {out}" in capsys.readouterr().out
    assert contents(home) == before
    assert not [name for name, data in contents(out).items() if b"Another" in data or theirs.encode() in data]
    assert {path.stat().st_mode & 0o077 for path in (out, *out.iterdir())} == {0}

    monitor = read(tmp_path / "empty", out)
    assert {(s.id, s.project, s.agent) for s in monitor.sessions()} == {(*pair, harness) for pair in ours.items()}
    assert prompts(monitor) == ["Mend the cart", "Mend 店"]


@pytest.mark.parametrize("harness", EXPORTS)
def test_an_export_beside_the_sessions_own_log_counts_once(harness, home, out):
    work(home, harness, SHOP, "Mend the cart")
    export(harness, SHOP, home, out, environ={})
    monitor = read(home, out)
    assert (len(monitor.sessions()), prompts(monitor)) == (1, ["Mend the cart"])


def test_an_export_names_the_project_of_a_mounted_antigravity_conversation(home, out):
    work(home, "antigravity", SHOP, "Mend the cart")
    export("antigravity", SHOP, home, out, environ={})
    (home / ".gemini/antigravity-cli/history.jsonl").unlink()
    assert [session.project for session in read(home, out).sessions()] == [SHOP]


def test_an_exported_database_has_every_event(home, out, tmp_path):
    work(home, "opencode", SHOP, "Mend the cart")
    export("opencode", SHOP, home, out, environ={})
    original, copy = (
        [(e.key, e.at, e.kind, e.text) for e in monitor.events()]
        for monitor in (read(home), read(tmp_path / "no", out))
    )
    assert len(original) > 4
    assert copy == original


def test_codex_prompts_are_placed_by_logs_that_were_mounted_away_and_compressed(home, out, tmp_path):
    work(home, "codex", SHOP, "Mend the cart")
    mounted = (home / ".codex/sessions").rename(tmp_path / "mounted")
    (log,) = mounted.rglob("*.jsonl")
    log.with_suffix(".jsonl.zst").write_bytes(zstd.compress(log.read_bytes()))
    log.unlink()
    with pytest.raises(Refusal, match="--logs"):
        export("codex", SHOP, home, out, environ={})
    export("codex", SHOP, home, out, logs=[mounted], environ={})
    assert texts(out / "codex-prompts.jsonl") == ["Mend the cart"]


def test_a_prompt_log_as_people_save_it_loses_only_its_bad_rows(home, out):
    rows = [
        {"display": text, "timestamp": 1_790_000_000_000, "project": SHOP} for text in ("one", "cut \ud83d", "/clear")
    ]
    lines = [*map(json.dumps, rows[:2]), "", "{torn", json.dumps({**rows[0], "timestamp": 1e30}), json.dumps(rows[2])]
    (home / ".claude").mkdir()
    (home / ".claude/history.jsonl").write_text("\ufeff" + "\r\n".join(lines), encoding="utf-8")
    done = export("claude", SHOP, home, out, environ={})
    assert done.notes == {"malformed rows of history.jsonl": 2}
    _, events, _ = read_alone(out / "claude-prompts.jsonl", "prompts")
    assert {event.text: event.kind for event in events} == {"one": "prompt", "cut \ufffd": "prompt", "/clear": "event"}


@pytest.mark.parametrize(
    ("harness", "path", "change"),
    [
        ("opencode", DATABASE, "ALTER TABLE part RENAME COLUMN data TO body"),
        ("opencode", DATABASE, "ALTER TABLE part RENAME TO piece"),
        ("opencode", DATABASE, "ALTER TABLE session RENAME TO thread"),
        ("omp", ".omp/agent/history.db", "ALTER TABLE history RENAME COLUMN cwd TO folder"),
        ("codex", ".codex/session_index.jsonl", None),
        ("claude", ".claude/history.jsonl", None),
    ],
)
def test_an_unknown_schema_writes_nothing(harness, path, change, home, out):
    work(home, harness, SHOP, "Mend the cart")
    if change:
        with closing(sqlite3.connect(home / path)) as database:
            database.execute(change)
    else:
        (home / path).unlink()
        append(home / path, {"typed": "Mend the cart", "in": SHOP})
    with pytest.raises(Refusal, match=r"unknown schema.*nothing was written"):
        export(harness, SHOP, home, out, environ={})
    assert not out.exists()


def test_it_never_overwrites_or_writes_into_a_store(home, out, tmp_path):
    work(home, "claude", SHOP, "Mend the cart")
    append(out / "claude-prompts.jsonl", {"kept": True})
    (tmp_path / "own/.codex").mkdir(parents=True)
    (tmp_path / "link").symlink_to(home / ".claude")
    before = contents(tmp_path)
    for folder in (out, home / ".claude/new", tmp_path / "link/new", tmp_path / "own/.codex/new"):
        with pytest.raises(Refusal, match="--out"):
            export("claude", SHOP, home, folder, environ={"HOME": str(tmp_path / "own")})
    assert contents(tmp_path) == before


def test_a_link_left_by_the_container_is_not_followed(home, out, tmp_path):
    work(tmp_path / "host", "claude", SHOP, "The host's own")
    (home / ".claude").mkdir()
    (home / ".claude/history.jsonl").symlink_to(tmp_path / "host/.claude/history.jsonl")
    with pytest.raises(Refusal, match="is a link"):
        export("claude", SHOP, home, out, environ={})


@pytest.mark.parametrize(
    ("harness", "cause"), [("claude", "no rows belong"), ("codex", "has no history.jsonl"), ("pi", "nothing to export")]
)
def test_with_nothing_to_export_it_says_why(harness, cause, home, out, capsys):
    work(home, "claude", OTHER, "Another client")
    assert run("export", harness, "--project", SHOP, "--home", home, "--out", out) == 2
    assert cause in capsys.readouterr().err
    assert not out.exists()
