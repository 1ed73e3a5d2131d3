"""Finding credentials in clean text. No pattern backtracks more than a fixed distance, so time is linear."""

import re
from functools import cache

MASK = "[masked]"

_PREFIXES = (
    r"sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|ya29\.|GOCSPX-|hf_|npm_|pypi-"
    r"|gsk_|xai-|pplx-|r8_|tvly-|dop_v1_|shpat_|dckr_pat_|lin_api_|sbp_|hvs\.|SG\.|AGE-SECRET-KEY-"
)
_NAMES = r"secret|token|passw(?:or)?d|passphrase|credential|(?:api|access|private|[_-])key|_pass\b|_pwd|cookie"
_VALUE = r"""\\?"[^"\n]{1,4096}+"?|'[^'\n]{1,4096}+'?|[^\s"'&]++"""
# A word starts here, or follows an escaped line break in raw JSON.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"

# Each rule: lower-case literals, one of which must be in the text, and a pattern. The group `keep` stays readable.
_RULES = (
    (("private key",), r"(?P<keep>)-----BEGIN [A-Z ]{0,32}PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]{1,48}-----|\Z)"),
    (("eyj",), rf"(?P<keep>){_START}eyJ[\w-]{{10,}}+(?:(?:\.[\w-]*+){{1,4}}|\Z)"),
    (("akia", "asia", "aiza"), rf"(?P<keep>){_START}(?:A[KS]IA[A-Z0-9]{{16}}|AIza[\w-]{{30,}}+)"),
    (("hooks",), r"(?P<keep>hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]++"),
    (("://",), r"(?P<keep>://[^\s:/@]{0,128}+:)(?:[^\s/]{1,256}(?=@)|[^\s/]{257,}+)"),
    (("bearer ",), r"(?i)(?P<keep>bearer {1,4}+)(?![a-z]{1,15}\b(?![\w.~+/=-]{2}))[\w.~+/=-]++"),
    (("authorization",), r"""(?i)(?P<keep>authorization\\?["']? ?[:=] {0,4}+\\?["']?(?:[a-z]{3,8} )?+)[^\s"']++"""),
    (("-u ", "--user"), r"""(?P<keep>\s(?:-u|--user)[ =]["']?[A-Za-z][^\s:]{0,128}+:)[^\s"']++"""),
    (("mysql", "sshpass"), rf"(?P<keep>mysql\w{{0,8}} [^\n|;&]{{0,128}}?(?<= )-p|sshpass -p ?)(?:{_VALUE})"),
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


# A provider's key is a long unbroken run, which is far quicker to look for than thirty prefixes.
_RUN_TABLE = bytes(ord("x") if chr(b).isalnum() or chr(b) in "-_." else ord(" ") for b in range(128)).ljust(256)
_RUN = b"x" * 19
_PROVIDER_KEY = rf"{_START}(?:{_PREFIXES})(?P<body>[\w-]{{16,}}+(?:\.[\w-]{{16,}}+)?)"
_KEY_SIGN = rf"{_PREFIXES}|A[KS]IA|AIza"
_ASSIGNMENT = (
    rf"""(?P<keep>(?P<name>(?:{_NAMES})[\w-]{{0,32}}+)\\?["']?\]?(?P<sign> {{0,3}}+(?::=|=>|=(?!=)|:(?!:)) {{0,3}}+"""
    rf"|(?:(?<=-secret)|(?<=-password)|(?<=-api-key)|(?<=-token)) (?!-)))(?P<value>{_VALUE})"
)


def _has_run(text: str) -> bool:
    return _RUN in text.encode("ascii", "replace").translate(_RUN_TABLE)


def _has_name(lower: str) -> bool:
    return (
        "key" in lower or "token" in lower or "pass" in lower or "secret" in lower or "_pwd" in lower
        or "cookie" in lower or "credential" in lower
    ) and _compiled(_ASSIGNMENT).search(lower) is not None  # fmt: skip


def suspect(text: str) -> bool:
    """False only if `mask` would find nothing that begins in this text, short of its last few characters."""
    lower = text.lower()
    return (
        "://" in lower or "eyj" in lower or "bearer " in lower or "authorization" in lower or "-u" in lower
        or "mysql" in lower or "sshpass" in lower or "private key" in lower or _has_name(lower)
        or (_has_run(text) and ("hooks" in lower or _compiled(_KEY_SIGN).search(text) is not None))
    )  # fmt: skip


def _provider_key(match: re.Match[str]) -> str:
    # npm_config_registry_mirror and sk-learn-model-selection are words; a key has digits or capitals.
    body = match["body"]
    return match[0] if body.islower() and not any(map(str.isdigit, body)) and re.search("[-_]", body) else MASK


def _assignment(match: re.Match[str]) -> str:
    name, value = match["name"].lower(), match["value"]
    quantity = (
        name.startswith(("tokens", "token_count", "tokenize")) and not value[:1].isalpha() and value[0] not in "\"'"
    )
    prose = name == "token" and ":" in match["sign"] and len(value) < 8 and value[0] not in "\"'\\"
    if quantity or prose or value in ("{", "[", "null,", "null", '""', "''") or value.startswith(MASK):
        return match[0]
    quote = value[: value.index('"') + 1] if value.startswith(('"', '\\"')) else "'" * value.startswith("'")
    return f"{match['keep']}{quote}{MASK}{quote}"


def mask(text: str) -> str:
    lower = text.lower()
    for signs, pattern in _RULES:
        for sign in signs:
            if sign in lower:
                text = _compiled(pattern).sub(rf"\g<keep>{MASK}", text)
                break
    if _has_run(text):
        text = _compiled(_PROVIDER_KEY).sub(_provider_key, text)
    return _compiled(f"(?i){_ASSIGNMENT}").sub(_assignment, text) if _has_name(lower) else text
