import csv
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from systemscape.demo.writers import WRITERS
from systemscape.surface import Refusal, make_plan
from tests.surface.homes import contents, read, run, work


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/work/shop").mkdir(parents=True)
    return tmp_path / "home"


@pytest.fixture
def shop(home):
    return home / "work/shop"


def targets(plan):
    return [str(mount.target.relative_to(plan.container_home)) for mount in plan.mounts[1:]]


def test_each_harness_gets_its_history_folders_and_no_more(home, shop):
    slug, dashed = re.sub(r"[^A-Za-z0-9]", "-", str(shop)), f"-{str(shop).replace('/', '-')}--"
    expected = {
        "claude": [f".claude/projects/{slug}", ".claude/file-history", ".claude/tasks", ".claude/todos"],
        "codex": [".codex/sessions", ".codex/archived_sessions"],
        "pi": [f".pi/agent/sessions/{dashed}"],
        "omp": [".omp/agent/sessions/-work-shop", ".omp/agent/blobs"],
        "gemini": [".gemini/tmp/shop"],
        "deepseek": [f".dsh/sessions/{dashed}"],
        "antigravity": [f".gemini/antigravity-cli/{name}" for name in ("conversations", "brain", "implicit")],
        "opencode": [],
    }
    before = contents(home)
    for shared in (False, True):
        plans = {harness: make_plan(harness, shop, home, {}, shared=shared) for harness in WRITERS}
        assert {harness: targets(plan) for harness, plan in plans.items()} == expected
        assert {plan.mounts[0][:2] for plan in plans.values()} == {(shop, shop)}
    assert contents(home) == before


def test_a_folder_that_mixes_projects_is_the_hosts_own_only_when_shared(home, shop):
    (twin := home / "shop").mkdir()
    alone, other = make_plan("codex", shop, home, {}), make_plan("codex", twin, home, {})
    assert alone.mounts[1].source == alone.root / ".codex/sessions"
    assert alone.root != other.root
    shared = make_plan("codex", shop, home, {}, shared=True)
    assert (shared.mounts[1].source, shared.root) == (home / ".codex/sessions", None)


@pytest.mark.parametrize("harness", [name for name in WRITERS if name != "opencode"])
def test_what_the_container_writes_reaches_the_host(harness, home, tmp_path):
    shop = Path("/usr/share")  # outside the home and the temporary folder, for which omp has names of its own
    plan = make_plan(harness, shop, home, {}, container_home=tmp_path / "inside")
    for mount in plan.mounts[1:]:
        mount.source.mkdir(parents=True)
        mount.target.parent.mkdir(parents=True, exist_ok=True)
        mount.target.symlink_to(mount.source)
    id = work(plan.container_home, harness, str(shop), "Mend the cart")
    (session,) = read(home, *filter(None, [plan.root])).sessions()
    assert (session.id, session.agent, session.counts.prompts) == (id, harness, 1)


def test_each_side_names_the_project_by_its_own_home(home, shop):
    mount = make_plan("omp", shop, home, {}, container_home=shop.parent).mounts[1]
    assert (mount.source.name, mount.target) == ("-work-shop", shop.parent / ".omp/agent/sessions/-shop")


def test_a_moved_store_is_mounted_from_where_it_is(home, shop):
    mount = make_plan("claude", shop, home, {"CLAUDE_CONFIG_DIR": "~/moved"}).mounts[1]
    assert (mount.source.parent, mount.target.parent) == (home / "moved/projects", home / ".claude/projects")


def test_gemini_is_never_given_the_folder_of_a_namesake(home, shop):
    work(home, "gemini", "/elsewhere/shop", "Not for the container")
    mount = make_plan("gemini", shop, home, {}).mounts[1]
    assert (mount.source.name, mount.target.name) == ("shop-1", "shop")
    (home / ".gemini/tmp/shop-2").mkdir()
    (home / ".gemini/tmp/shop-2/.project_root").write_text(str(shop))
    assert make_plan("gemini", shop, home, {}).mounts[1].source.name == "shop-2"


@pytest.mark.parametrize("folder", ["", ".local", ".codex", ".claude/ide", ".claude/skills/mine", ".omp/agent"])
def test_a_working_folder_that_overlaps_a_store_is_refused(folder, home):
    (home / folder).mkdir(parents=True, exist_ok=True)
    with pytest.raises(Refusal, match=r"holds|is part of"):
        make_plan("pi", home / folder, home, {})


def test_it_says_why_a_path_is_not_mounted(home, shop, capsys):
    assert run("plan", "claude", "--project", shop, "--home", home, "--json") == 0
    reasons = {row["path"]: row["why"] for row in json.loads(capsys.readouterr().out)["withheld"]}
    assert "credentials" in reasons[".credentials.json"]
    assert "configuration" in reasons["settings*.json"]
    assert "cache" in reasons["paste-cache"]
    assert "one file for every project" in reasons["history.jsonl"]


def test_the_script_hands_docker_an_awkward_path_whole(home, tmp_path, capsys):
    (project := home / 'it\'s "a", $(shop) 店').mkdir()
    (tmp_path / "docker").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "docker").chmod(0o755)
    assert run("plan", "codex", "--project", project, environ={"HOME": str(home)}) == 0
    command = ["sh", "-c", capsys.readouterr().out, "plan", "image"]
    words = subprocess.check_output(command, env={"PATH": f"{tmp_path}:{os.defpath}"}, encoding="utf-8").splitlines()
    mounts = [dict(field.split("=", 1) for field in row) for row in csv.reader(words[2:7:2])]
    assert mounts[0] == {"type": "bind", "source": str(project), "target": str(project)}
    assert [Path(mount["source"]).stat().st_mode & 0o777 for mount in mounts[1:]] == [0o700, 0o700]
    assert words[-5:] == ["--workdir", str(project), "--env", f"HOME={home}", "image"]


@pytest.mark.parametrize(
    ("harness", "name", "cause"),
    [("emacs", "a", "unknown harness"), ("pi", None, "is not a folder"), ("pi", "a\nb\x1b[2J", "control character")],
)
def test_bad_input_is_one_line_and_status_two(harness, name, cause, home, capsys):
    if name:
        (home / name).mkdir()
    assert run("plan", harness, "--project", home / (name or "missing"), "--home", home) == 2
    out, error = capsys.readouterr()
    assert (out, error.count("\n"), cause in error, "\x1b" in error) == ("", 1, True, False)
