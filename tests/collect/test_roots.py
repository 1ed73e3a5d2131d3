"""Where it looks: the usual places, variables, profiles and flags."""

import os
import shutil

import pytest

from systemscape.collect import Scope
from tests.collect.logs import DAY, archived, claude_log, frame, ids, notes, one_watch, put, said, watching
from tests.harnesses.builders import Opencode
from tests.support import FIXTURES

# Each harness's root, the folder in it that holds the logs, and a glob of one log.
LAYOUTS = {
    "claude": (".claude", "projects", "*/2222*.jsonl"),
    "codex": (".codex", "sessions", "*/*/*/*.jsonl"),
    "pi": (".pi/agent", "sessions", "*/*.jsonl"),
    "omp": (".omp", "agent/sessions", "*/*.jsonl"),
    "deepseek": (".dsh", "sessions", "*/*/*.jsonl"),
    "gemini": (".gemini", "tmp", "*/chats/*.jsonl"),
    "antigravity": (".gemini/antigravity-cli", "brain", "*/.system_generated/logs/*.jsonl"),
    "opencode": (".local/share/opencode", "", "*.db"),
}


@pytest.fixture
def empty(tmp_path):
    (tmp_path / "empty").mkdir()
    return tmp_path / "empty"


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    home = shutil.copytree(FIXTURES / "home", tmp_path_factory.mktemp("full") / "home")
    Opencode(home).session().prompt("Count the trees.").say("Twelve.").save()
    return home


def work(monitor, agent):
    return {event.text for event in monitor.events() if event.origin.agent == agent}


def test_sibling_homes_are_found_with_no_variable(tmp_path):
    for root in (".claude-work", ".config/claude", ".claudette"):
        claude_log(tmp_path, root[-4:], folder=f"{root}/projects/p")
    assert ids(watching(tmp_path)) == {"work", "aude"}


@pytest.mark.parametrize(
    ("agent", "variable", "moved", "under"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", ".claude", ""),
        ("codex", "CODEX_HOME", ".codex", ""),
        ("codex", "AGENTBOX_CODEX_HOME", ".codex", ""),
        ("pi", "PI_CODING_AGENT_DIR", ".pi/agent", ""),
        ("pi", "PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions/--srv-orchard--", ""),
        ("omp", "PI_CONFIG_DIR", ".omp", ""),
        ("omp", "XDG_DATA_HOME", ".omp/agent", "omp"),
        ("deepseek", "DSH_HOME", ".dsh", ""),
        ("gemini", "GEMINI_CLI_HOME", ".gemini", ".gemini"),
        ("antigravity", "GEMINI_HOME", ".gemini", ""),
        ("opencode", "XDG_DATA_HOME", ".local/share/opencode", "opencode"),
    ],
)
def test_a_variable_adds_a_root(full, tmp_path, agent, variable, moved, under):
    shutil.copytree(full / moved, tmp_path / "elsewhere" / under)
    claude_log(tmp_path, "usual")
    monitor = watching(tmp_path, environ={variable: "~/elsewhere"})
    assert work(monitor, agent) - {"usual"} == work(watching(full), agent) != set()
    assert "usual" in ids(monitor)


def test_a_variable_may_name_a_link_to_one_database(full, empty, tmp_path):
    (tmp_path / "any name").symlink_to(full / ".local/share/opencode/opencode.db")
    assert ids(watching(empty, environ={"OPENCODE_DB": str(tmp_path / "any name")})) == {"ses_1"}


def test_the_environment_gives_home_workspace_and_archive():
    assert str(Scope.of_user({"HOME": "/h"}).workspace) == "/home/devuser/workspace"
    scope = Scope.of_user({"HOME": "/h", "WORKSPACE": "/w", "AGENTBOX_EVENT_ARCHIVE_DIR": "/a"})
    assert list(map(str, (scope.home, scope.workspace, scope.archive))) == ["/h", "/w", "/a"]


def test_a_workspace_has_profiles_of_every_harness_and_an_archive(full, empty, tmp_path):
    shutil.copytree(full, tmp_path / "profiles/ada")
    put(tmp_path / ".agentbox/agent-events/events.jsonl", archived("one"))
    agents = {session.agent for session in watching(empty, workspace=tmp_path).sessions()}
    assert agents == {f"{agent}:ada" for agent in LAYOUTS} | {"archive:7"}


def test_a_harness_may_keep_profiles_of_its_own(full, tmp_path):
    shutil.copytree(full / ".omp", tmp_path / ".omp/profiles/night")
    assert [session.agent for session in watching(tmp_path).sessions()] == ["omp:night"]


def test_only_the_newest_profiles_are_searched(empty, tmp_path):
    for number in range(257):
        claude_log(tmp_path / f"profiles/{number}", str(number))
    os.utime(tmp_path / "profiles/100", (DAY, DAY))
    monitor = watching(empty, workspace=tmp_path)
    assert ids(monitor) == set(map(str, range(257))) - {"100"}
    assert monitor.coverage().limited and "1 older profile not searched" in notes(monitor)


@pytest.mark.parametrize(
    ("named", "expected"),
    [("", ["new", "old"]), ("events.jsonl", ["new", "old"]), ("events.jsonl.1", ["old"]), ("saved.log", ["saved"])],
)
def test_an_archive_is_a_folder_or_a_file(empty, tmp_path, named, expected):
    for name, text in {"events.jsonl": "new", "events.jsonl.1": "old", "saved.log": "saved"}.items():
        put(tmp_path / "a" / name, archived(text))
    put(tmp_path / ".agentbox/agent-events/events.jsonl", archived("moved away from"))
    assert said(watching(empty, workspace=tmp_path, archive=tmp_path / "a" / named).events()) == expected


@pytest.mark.parametrize("agent", LAYOUTS)
def test_a_root_may_be_any_level_of_any_harness(full, empty, tmp_path, agent):
    root, logs, glob = LAYOUTS[agent]
    everything = work(watching(full), agent)
    (log,) = (full / root / logs).glob(glob)
    for folder in (full, full / root, shutil.copytree(full / root, tmp_path / "copy")):
        assert work(watching(empty, roots=[folder]), agent) == everything
    one = work(watching(empty, roots=[log]), agent)
    assert set() < one <= everything
    loose = put(tmp_path / "loose" / log.name, log.read_bytes())
    renamed = shutil.copytree(full / root / logs, tmp_path / "renamed")
    for path in (full / root / logs, renamed, loose.parent, put(tmp_path / "saved.txt", log.read_bytes())):
        monitor = watching(empty, roots=[path])
        assert (one <= work(monitor, agent), monitor.coverage().errors) == (True, 0), path


def test_a_root_half_way_down_a_layout_still_takes_the_highest_generation_only(full, empty, tmp_path):
    sessions = shutil.copytree(full / ".dsh/sessions", tmp_path / "sessions")
    (log,) = sessions.glob("*/*/*")
    best = put(log.with_name("session.v5.jsonl.zstd"), frame(log.read_bytes()))
    assert [source.path for source in watching(empty, roots=[sessions]).shelf.sources] == [str(best)]


def test_one_document_is_known_by_its_content(empty, tmp_path):
    chat = b'{\n"sessionId": "g",\n"projectHash": "0f",\n"messages": [{"id": "m", "type": "user", "content": "hi"}]\n}'
    assert said(watching(empty, roots=[put(tmp_path / "chat.json", chat)]).events()) == ["hi"]


def test_an_unknown_file_under_a_root_is_reported_and_an_empty_one_waits(empty, tmp_path):
    unknown, fresh = put(tmp_path / "r/data.jsonl", b'{"x": 1}\n'), put(tmp_path / "r/fresh.jsonl")
    monitor = watching(empty, roots=[tmp_path / "r"])
    assert (notes(monitor), monitor.coverage().pending_files) == (f"{unknown}: not in any known format", 0)
    claude_log(tmp_path, fresh.stem, folder="r")
    one_watch(monitor)
    assert ids(monitor) == {"fresh"}


def test_a_place_for_credentials_is_not_opened_under_a_root(empty, tmp_path):
    claude_log(tmp_path, "secret", folder=".claude/backups")
    monitor = watching(empty, roots=[tmp_path / ".claude"])
    assert (ids(monitor), "never opened" in notes(monitor)) == (set(), True)


def test_a_log_that_several_roots_reach_is_read_once(tmp_path):
    log = claude_log(tmp_path, "a")
    (tmp_path / ".claude-work").mkdir()
    (tmp_path / ".claude-work/projects").symlink_to(tmp_path / ".claude/projects")
    (tmp_path / ".claude-link").symlink_to(tmp_path / ".claude")
    monitor = watching(tmp_path, roots=[tmp_path / ".claude", log], environ={"CLAUDE_CONFIG_DIR": "~/.claude"})
    assert (monitor.coverage().files, monitor.coverage().omitted_files, said(monitor.events())) == (1, 0, ["a"])


def test_a_root_and_its_history_folder_may_be_links(empty, tmp_path):
    claude_log(tmp_path, "a", folder="disk/p")
    (tmp_path / "real").mkdir()
    (tmp_path / "real/projects").symlink_to(tmp_path / "disk")
    (empty / ".claude").symlink_to(tmp_path / "real")
    assert ids(watching(empty)) == {"a"}
