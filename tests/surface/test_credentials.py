"""With credentials planted for every harness, no command opens or shows one, or changes any store."""

import json
import os
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from systemscape.demo.writers import WRITERS
from systemscape.harnesses.exports import EXPORTS
from tests.surface.homes import SHOP, work
from tests.ui.tmux import shell

SECRET = "planted words"  # like no real key, so that masking cannot hide a leak
DATABASE = ".local/share/opencode/opencode.db"
# Listed apart from the manifests, so that a slip in one shows here.
PLANTED = {
    ".": ".claude.json .config/opencode/opencode.json",
    ".claude": ".credentials.json sessions/4242.0f.key settings.json settings.local.json ide/1.lock session-env/s/e"
    " shell-snapshots/s.sh paste-cache/p.txt file-history/s/0f@v1 backups/.claude.json.backup.1",
    ".codex": "auth.json config.toml .credentials.json .env shell_snapshots/s.sh log/codex.log state_5.sqlite",
    ".pi/agent": "auth.json mcp-auth.json models.json mcp.json",
    ".omp/agent": "agent.db agent.db-wal agent.db-shm models.yml config.yml mcp.json secret-placeholder.key .env",
    ".dsh": ".credentials.yaml .env",
    ".gemini": "oauth_creds.json gemini-credentials.json mcp-oauth-tokens.json a2a-oauth-tokens.json"
    " google_accounts.json .env settings.json antigravity-acp/acp_token.json antigravity/daemon/server.json",
    ".gemini/antigravity-cli": "antigravity-oauth-token mcp_config.json settings.json",
    ".local/share/opencode": "auth.json mcp-auth.json",
}
SECRET_TABLES = ("account", "control_account", "credential", "session_share")

# The real command line, with a note of each file that it opens and each statement that SQLite runs.
AUDITED = """
import os, sqlite3, sys

log = os.open(sys.argv.pop(1), os.O_WRONLY | os.O_APPEND | os.O_CREAT)

def note(kind, name):
    os.write(log, f"{kind} {name}\\n".encode())

def hook(event, arguments):
    if event == "open" and not isinstance(arguments[0], int):
        path, _, flags = arguments
        note("write" if flags & (os.O_WRONLY | os.O_RDWR) else "read", os.path.realpath(os.fsdecode(path)))
    elif event == "sqlite3.connect":
        note("read", str(arguments[0]).removeprefix("file://").partition("?")[0])

class Traced(sqlite3.Connection):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.set_trace_callback(lambda sql: note("sql", " ".join(sql.split())))

connect = sqlite3.connect
sqlite3.connect = lambda *arguments, **options: connect(*arguments, factory=Traced, **options)
sys.addaudithook(hook)
from systemscape.cli import main
sys.exit(main())
"""
# It keeps the database open in WAL mode, and commits a prompt for each line of input.
WRITER = """
import json, sqlite3, sys, time

database = sqlite3.connect(sys.argv[1], timeout=0)
for number, line in enumerate(sys.stdin):
    now, id = int(time.time() * 1000), f"msg_live{number}"
    with database:
        message = json.dumps({"role": "user", "time": {"created": now}})
        database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", (id, sys.argv[2], now, now, message))
        part = json.dumps({"type": "text", "text": line.strip()})
        database.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)", (id, id, sys.argv[2], now, now, part))
    print(flush=True)
"""


def piped(command, environ):
    done = subprocess.run(command, env=environ, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8")
    assert done.returncode == 0, done.stdout
    return done.stdout


def browsing(folders):
    """Types its way into each folder of the file browser, which shows every file's format, and out again."""

    def drive(command, environ):
        with shell(environ["HOME"]) as pane:
            pane.press(shlex.join(map(str, command)), "Enter")
            screens = [pane.shows(".claude.json")]
            for folder, telltale in folders.items():
                names = folder.split("/")
                pane.press(*(key for name in names for key in (f"/{name}/", "Enter")))
                screens.append(pane.shows(telltale))
                pane.press(*"-" * len(names))
            pane.press("q")
            pane.shows("prompt> ")
        return "\n".join(screens)

    return drive


class Machine:
    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        (folder / "audited.py").write_text(AUDITED)
        ids = {harness: work(self.home, harness, SHOP, f"A task for {harness}") for harness in WRITERS}
        self.planted = [self.home / root / name for root, names in PLANTED.items() for name in names.split()]
        for path in self.planted:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps({"type": "user", "message": {"role": "user", "content": SECRET}}) + "\n")
        with closing(sqlite3.connect(self.home / DATABASE)) as database, database:
            for table in SECRET_TABLES:
                database.execute(
                    f"CREATE TABLE {table} AS SELECT ? AS session_id, ? AS secret", (ids["opencode"], SECRET)
                )
            database.execute("UPDATE session SET share_url = ?", (SECRET,))
        command = [sys.executable, "-c", WRITER, self.home / DATABASE, ids["opencode"]]
        self.writer = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def commit(self, prompt):
        print(prompt, file=self.writer.stdin, flush=True)
        assert self.writer.stdout.readline(), "the writer was locked out"

    def state(self):
        paths = self.home.rglob("*")
        return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}

    def run(self, *words, drive=piped):
        """The command's output, once it is proved harmless."""
        self.commit("Only in the WAL")
        before, audit = self.state(), self.folder / "audit"
        audit.unlink(missing_ok=True)
        environ = {
            "HOME": str(self.home),
            "WORKSPACE": str(self.folder / "none"),
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
        }
        output = drive([sys.executable, self.folder / "audited.py", audit, *words], environ)
        assert self.state() == before
        assert SECRET not in output
        noted = [line.split(" ", 1) for line in audit.read_text().splitlines()]
        opened = {name: kind for kind, name in noted if name.startswith(str(self.home))}
        assert set(opened.values()) == {"read"}
        assert not [path for path in self.planted if str(path) in opened]
        assert not [sql for kind, sql in noted if kind == "sql" and set(sql.split()) & set(SECRET_TABLES)]
        self.commit("Still writing")
        return output


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("machine"))
    with machine.writer:
        yield machine


@pytest.mark.parametrize("flags", [[], ["--home", "EMPTY", "--root", "HOME"]])
def test_reading_every_harness_is_harmless(flags, machine, tmp_path):
    output = machine.run("--json", *({"HOME": machine.home, "EMPTY": tmp_path}.get(flag, flag) for flag in flags))
    assert [harness for harness in WRITERS if f"A task for {harness}" not in output] == []
    assert "Only in the WAL" in output


def test_browsing_every_store_is_harmless(machine):
    telltales = {
        ".claude/sessions": "4242",
        ".codex": "state_5",
        ".pi/agent": "models",
        ".dsh": "yaml",
        ".omp/agent": "placeholder",
        ".gemini/antigravity-cli": "oauth-token",
        ".local/share/opencode": "-shm",
        ".gemini": "google_accounts",
    }
    assert "credentials" in machine.run("view", machine.home, drive=browsing(telltales))


@pytest.mark.parametrize("command", ["sources", "status"])
def test_summaries_are_harmless(command, machine):
    assert machine.run(command).strip()


@pytest.mark.parametrize("harness", EXPORTS)
def test_an_export_is_harmless_and_holds_no_credential(harness, machine, tmp_path):
    machine.run("surface", "export", harness, "--project", SHOP, "--home", machine.home, "--out", tmp_path / "out")
    exported = b"".join(path.read_bytes() for path in (tmp_path / "out").iterdir())
    assert f"A task for {harness}".encode() in exported
    assert SECRET.encode() not in exported
    assert (b"Only in the WAL" in exported) == (harness == "opencode")
