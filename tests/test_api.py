import doctest
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from systemscape import api
from tests.harnesses.native import FIXTURES, Claude
from tests.transcript.reading import TOKEN, append, lines

ROOT = Path(__file__).parents[1]


def test_the_examples_in_the_manual_hold(tmp_path):
    shutil.copytree(FIXTURES / "home", tmp_path / "home")
    manual = (ROOT / "docs/api.md").read_text().replace("```", "").replace('"fixtures/', f'"{tmp_path}/')
    examples = doctest.DocTestParser().get_doctest(manual, {}, "api.md", None, 0)
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert (failed, tried > 10) == (0, True)


def test_following_yields_what_exists_and_then_what_is_written(tmp_path):
    log = Claude().user(f"use {TOKEN}")
    path = log.save(tmp_path)
    with closing(api.events(tmp_path, follow=True)) as events:
        assert next(events).text == "use [masked]"
        append(path, lines(log.say("later").records[-1:]))
        assert next(events).text == "later"
    assert next(api.events(tmp_path, show_secrets=True)).text == f"use {TOKEN}"


def test_a_home_that_does_not_exist_is_an_error(tmp_path):
    with pytest.raises(NotADirectoryError, match="nowhere"):
        api.sessions(tmp_path / "nowhere")
