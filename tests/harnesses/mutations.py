"""Spoiling native records, and everything that the product then says about them."""

import io
import json
import unicodedata
from contextlib import closing, redirect_stderr, redirect_stdout

import orjson

from systemscape.activity.documents import document
from systemscape.cli.view import view
from systemscape.text import Gate
from systemscape.ui.options import Options
from tests.support import read_home

TOKEN = "Zq7Lm2Xv9Rt4Kp8Wn3Bc6Hd1Fg5Js0Ya"
POISON = f" \x1b]52;c;aGk=\x07\x1b[2J\x9b1m\u202e\x00\ud83d ghp_{TOKEN} "
_STRANGE = (
    *(None, True, 0, -1, 1.5, 2**63, -(10**30), 10**400, 1e308, float("nan"), float("inf")),
    *("", " ", "\udfff", POISON, "x" * 70_000, "0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00"),
    *([], [None], [POISON], [[1]], [{}], {}, {POISON: POISON}),
)


def mutants(value):
    """Every copy of a JSON value that has one part dropped, replaced or poisoned."""
    yield from _STRANGE
    if type(value) is str:
        yield from (value + POISON, POISON + value)
        if value.startswith(("{", '"')):  # JSON within a string
            try:
                yield from map(json.dumps, mutants(json.loads(value)))
            except ValueError:
                return
    elif type(value) is list:
        for index, item in enumerate(value):
            yield value[:index] + value[index + 1 :]
            yield from ([*value[:index], new, *value[index + 1 :]] for new in mutants(item))
    elif type(value) is dict:
        for name, item in value.items():
            yield {other: kept for other, kept in value.items() if other != name}
            yield from ({**value, name: new} for new in mutants(item))


def poisoned(value, name=""):
    """With the poison in every string but those that say what kind of thing a record or a part is."""
    if type(value) is dict:
        return {name: poisoned(item, name) for name, item in value.items()}
    if type(value) is list:
        return [poisoned(item) for item in value]
    return value + POISON if type(value) is str and name not in ("type", "role", "kind", "status", "source") else value


def assert_clean(text):
    assert TOKEN[:12] not in text
    assert not {unicodedata.category(character) for character in set(text) - {"\n"}} & {"Cc", "Cs", "Cf"}


def assert_clean_json(value):
    def strings(value):
        if type(value) is dict:
            value = [*value, *value.values()]
        return [text for item in value for text in strings(item)] if type(value) is list else [str(value)]

    assert_clean("\n".join(strings(orjson.loads(orjson.dumps(value)))))


def watch(home, now):
    """Read a home, check all that the monitor gives out, and return its sessions, events and coverage."""
    with closing(read_home(home, now=now)) as monitor:
        seen = monitor.sessions(), monitor.events(), monitor.coverage()
        assert_clean_json(document(*seen))
        assert_clean_json([monitor.reread(event)[::2] for event in seen[1][:: len(seen[1]) // 8 + 1]])
        for day in monitor.days():
            assert_clean_json(document(monitor.sessions_at(day, day.last), [], seen[2]))
        monitor.private = True
        assert_clean_json(document(monitor.sessions(), monitor.events(), monitor.coverage(), private=True))
    return seen


def viewed(path, format, output="text", private=False):
    """What `view` prints, checked."""
    out, errors = io.TextIOWrapper(io.BytesIO(), encoding="utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(errors):
        view(path, format, output, Gate(), private, Options(), {})
    text = out.buffer.getvalue().decode()
    assert_clean(errors.getvalue())
    if output == "text":
        assert_clean(text)
    elif text:
        assert_clean_json(orjson.loads(text))
    return text
