from dataclasses import replace

import pytest

from systemscape.model import Clash, Session, State, Tokens
from systemscape.ui.lines import line_width
from systemscape.ui.table import Table

NOW = 1000
BUSY = Session(
    "a",
    "codex",
    State.WORKING,
    since=NOW - 300,
    started=0,
    latest=NOW,
    certain=False,
    doing="shell: make /src/app/docs",
    doing_since=NOW - 180,
    title="Rebuild",
    project="/src/app",
    place="app",
    worktree="fix",
    host="lab",
    subagents=2,
    stale=True,
    clashes=(Clash("b", "main.c", active=True),),
    tokens=Tokens(context=50_000),
    context_window=200_000,
)


def words(session, columns):
    [(line, _)] = Table(lambda _: ()).lines([session], NOW, columns, None)
    assert line_width(line) <= columns
    return " ".join("".join(text for _, text in line).split())


def test_a_wide_row_says_everything():
    assert words(BUSY, 200) == (
        "● probably working 5m app/fix lab Rebuild codex stale !clash shell: make docs 3m ↳ 2 subagents 25% 50k"
    )


def test_a_percentage_needs_a_stated_window():
    assert words(replace(BUSY, context_window=None), 200).endswith("subagents 50k")


@pytest.mark.parametrize("columns", [16, 40, 60, 80, 100])
def test_a_guess_reads_as_a_guess_at_every_width(columns):
    assert words(BUSY, columns).startswith(("●~ 5m", "● working~ 5m", "● probably working 5m"))
    assert "Rebuild" in words(BUSY, columns)
