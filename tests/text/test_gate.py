import time
import unicodedata
from timeit import repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from systemscape.text import EXCERPT_CHARS, Gate

gate = Gate()
RANDOM = "Zq7Lm2Xv9Rt4Kp8Wn3Bc6Hd1Fg5Js0Ya"
# Each is built here, so that no scanner takes this file for a leak.
SECRETS = [
    *(
        (f"use {prefix}{RANDOM} now", RANDOM)
        for prefix in ("sk-", "sk-ant-api03-", "sk_live_", "ghp_", "github_pat_", "glpat-", "xoxb-", "hf_", "AIza")
    ),
    ("id AKIA" + "QW3RTY7UI0PASDFG", "QW3RTY7UI0PASDFG"),
    (f"jwt eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{RANDOM}", RANDOM),
    (f"-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----", RANDOM),
    (f"-----BEGIN OPENSSH PRIVATE KEY-----\n{RANDOM}", RANDOM),
    (f"curl -H 'Authorization: Bearer {RANDOM}'", RANDOM),
    ("Authorization: Basic dXNlcjpodW50ZXIy", "dXNlcjpodW50ZXIy"),
    (f"bearer {RANDOM}", RANDOM),
    (f"curl -H 'x-api-key: {RANDOM}'", RANDOM),
    ("psql postgres://app:hunter2@db/shop", "hunter2"),
    ("redis://:hun@ter2@cache", "ter2"),
    ("SECRET=hunter2 make", "hunter2"),
    ("export AWS_SECRET_ACCESS_KEY=hunter2/x", "hunter2"),
    ("DB_PASSWORD = 'two hunter2'", "hunter2"),
    ('{"apiKey": "hunter2"}', "hunter2"),
    ('"{\\"password\\": \\"hunter2\\"}"', "hunter2"),
    ("password: hunter2", "hunter2"),
    ("GET /x?access_token=hunter2&y=1", "hunter2"),
    ("login --password hunter2", "hunter2"),
    ("curl -u admin:hunter2 host", "hunter2"),
    ("mysql -uroot -phunter2", "hunter2"),
    (f"sk-\u200b{RANDOM}", RANDOM),
    (f"TOKEN=\x1b[1m{RANDOM}\x1b[0m", RANDOM),
    ('password: str = "hunter2"', "hunter2"),
    ('password = b"hunter2"', "hunter2"),
    ("const password = `two hunter2`", "hunter2"),
    ('{"password": "a\\"hunter2"}', "hunter2"),
    ("password      = huntress", "huntress"),
    ("password: Pass(w0rd", "w0rd"),
    ("DB_PASS=a&huntress make", "huntress"),
    ("PASSWORD_PROD=config.hunter", "hunter"),
    ("PASSWORD_REDIS=huntress", "huntress"),
    ("secret_primary: huntress", "huntress"),
    ("password: '#%@!^~#%'", "#%@!^~#%"),
    ("token: 7f3k-9qzw-x2mv", "7f3k-9qzw-x2mv"),
    ("API_TOKEN=huntress", "huntress"),
    ("Server=db;Password=huntress;", "huntress"),
    ("<password>huntress</password>", "huntress"),
    ('token_url="https://host/?password=huntress"', "huntress"),
    (f"STRIPE_KEY={RANDOM}", RANDOM),
    (f"tokens: [{RANDOM}]", RANDOM),
    (f"AccountName=shop;AccountKey={RANDOM}==", RANDOM),
    (f"aws configure set aws_secret_access_key {RANDOM}", RANDOM),
    (f"git clone https://{RANDOM}@host/shop", RANDOM),
    ("Cookie: theme=dark; sid=huntress", "huntress"),
    ("docker login -u me -p huntress", "huntress"),
    ("redis-cli -a huntress ping", "huntress"),
    ("machine host login me password huntress", "huntress"),
    (f"密钥sk-{RANDOM}", RANDOM),
]


@pytest.mark.parametrize(("text", "secret"), SECRETS)
def test_a_credential_is_masked_in_every_form_of_output(text, secret):
    for shown in (gate.excerpt(text), gate.body(text), gate.name(text), gate.ends("x " * 400 + "\n" + text)):
        assert secret not in shown
    assert "[masked]" in gate.excerpt(text)
    assert secret in Gate(masking=False).body(text)


@pytest.mark.parametrize(("text", "secret"), SECRETS)
def test_no_part_of_a_credential_shows_wherever_the_cut_falls(text, secret):
    for filler in (".", " ", "\x1b[0m"):
        for length in [*range(150, 260, 3), *range(960, 1030, 3)]:
            padding = filler * (length // len(filler))
            assert secret[:4] not in gate.excerpt(f"{padding} {text} and more")
            assert secret[-4:] not in gate.ends(f"{'y ' * 600}\n{text}\n{padding}")


@pytest.mark.parametrize(
    "text",
    [
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "session 123e4567-e89b-42d3-a456-426614174000",
        "pip install sk-learn-model-selection-tools",
        "task-runner-for-long-running-jobs-2024",
        'max_tokens=4096 "input_tokens": 12',
        "Unexpected token: }",
        "12 passed: all good",
        "https://example.com:8080/a@b",
        "the bearer of bad news",
        "docker run -u 1000:1000 app",
        "if token == expected",
        "token = self.get_token()",
        "const apiKey = await load(model);",
        "password = getpass.getpass('Name it')",
        "self.password = args.password",
        "connect(user=user, password=password)",
        "def sign(secret: str, sort_keys=True, cookies=None):",
        "total.inputTokens = previousInputTokens + 1",
        '"cost_per_token": 0.000003, "token_type": "word"',
        "const STORAGE_KEY = 'basket';",
        "password_file = /run/secrets/db",
        'GITHUB_TOKEN=$CI_TOKEN API_KEY="${KEY}" SECRET=$(cat key) make',
        "token: ${{ secrets.DEPLOY }}",
        "curl -H 'Authorization: Bearer $TOKEN'",
        "login --api-key <key>",
        "self.secret = secret",
        'print("token=" + repr(token))',
        "per-token pricing",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert gate.excerpt(text) == gate.body(text) == text


def test_escapes_controls_and_invisible_characters_go():
    text = "a\x1b[31mb\x1b]0;title\x07c\x1b]52;c;aGk=\x1b\\d\x07\x00\x9b2Je\u202ef\u200b\ufe0fg\U000e0041\r\nh\ud83d"
    assert gate.excerpt(text) == "abcdefg h\ufffd"
    assert gate.body(text) == "abcdefg\nh\ufffd"


def test_every_script_survives():
    text = "修复 ошибка تصحيح सुधार é 🎉"
    assert gate.excerpt(text) == gate.name(text) == text


def test_an_excerpt_is_one_line_and_shows_that_it_was_cut():
    assert gate.excerpt("  one\n\n\ttwo  ") == "one two"
    assert gate.excerpt("x" * 240) == "x" * 240
    assert gate.excerpt("x" * 241) == gate.excerpt("x" * 100_000) == "x" * 239 + "…"


def test_the_ends_of_a_long_failure_hold_its_start_and_its_cause():
    shown = gate.ends("Exit code 2\n" + "compiling a module\n" * 500 + "error: no rule for target lint")
    assert shown.startswith("Exit code 2 compiling")
    assert shown.endswith("error: no rule for target lint")
    assert len(shown) <= EXCERPT_CHARS


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.text(st.characters(), max_size=8) | st.sampled_from(["\x1b", "[", "]", "\x9b", " " * 90, "\ud800"])))
def test_nothing_that_a_terminal_acts_on_gets_through(parts):
    text = "".join(parts) * 3
    for shown in (gate.excerpt(text), gate.ends(text), gate.name(text), gate.body(text).replace("\n", "")):
        assert not {unicodedata.category(character) for character in shown} & {"Cc", "Cs", "Zl", "Zp"}
        assert not {unicodedata.bidirectional(character) for character in shown} & {"RLO", "LRO", "RLI", "PDF"}
    assert len(gate.excerpt(text)) <= EXCERPT_CHARS
    assert len(gate.ends(text)) <= EXCERPT_CHARS


@pytest.mark.parametrize(
    "unit",
    [
        *("token", "token=", "token=a(", 'token="', "password=$(", "_key: ", "secret>", "cookie: a", "&a"),
        *("://", "://a:", "eyJ", "eyJ-", "-----BEGIN ", "-----BEGIN PRIVATE KEY", "sk-", "AIza-", "bearer "),
        *("authorization:", " -u a", "mysql ", "login ", "\x1b", "\x1b[", "\x1b]", "\x1b[1;", "\u200b", " ", "\t"),
    ],
)
def test_one_long_hostile_text_costs_about_as_much_as_its_pieces(unit):
    def cost(length, number):
        text = f"token={unit * (length // len(unit))} ."
        every = gate.body, gate.excerpt, gate.ends, gate.name
        return min(repeat(lambda: [show(text) for show in every], timer=time.process_time, number=number, repeat=2))

    assert cost(16_000, 1) < 4 * cost(1_000, 16)  # it would be 16 times as much if the cost were quadratic
