"""Finding credentials in clean text. No pattern backtracks more than a fixed distance, so time is linear."""

import re

from systemscape.text import assignments
from systemscape.text.assignments import VALUE, compiled

MASK = "[masked]"

_PREFIXES = (
    r"sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|ya29\.|GOCSPX-|hf_|npm_|pypi-"
    r"|gsk_|xai-|pplx-|r8_|tvly-|dop_v1_|shpat_|dckr_pat_|lin_api_|sbp_|hvs\.|SG\.|AGE-SECRET-KEY-"
)
# A word starts here, or follows an escaped line break in raw JSON.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"

# Each rule: lower-case literals, one of which must be in the text, and a pattern. The group `keep` stays readable.
_RULES = (
    (("private key",), r"(?P<keep>)-----BEGIN [A-Z ]{0,32}PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]{1,48}-----|\Z)"),
    (("eyj",), rf"(?P<keep>){_START}eyJ[\w-]{{10,}}+(?:\.[\w-]*+){{0,4}}"),
    (("akia", "asia", "aiza"), rf"(?P<keep>){_START}(?:A[KS]IA[A-Z0-9]{{16}}|AIza[\w-]{{30,}}+)"),
    (("hooks",), r"(?P<keep>hooks\.slack\.com/services/|discord\.com/api/webhooks/)[\w/-]++"),
    (("://",), r"(?P<keep>://[^\s:/@]{0,128}+:)(?:[^\s/]{1,256}(?=@)|[^\s/]{257,}+)"),
    (("://",), r"(?P<keep>://)(?:[\w-]{20,}+(?=@)|[\w-]{64,}+)"),
    (("cookie",), r"""(?i)(?P<keep>cookie\\?["']?: \\?["']?)[\w.-]{1,64}+=[^\n"'\\]++"""),
    (("bearer ",), r"(?i)(?P<keep>bearer {1,4}+)(?![a-z]{1,15}\b(?![\w.~+/=-]{2}))[\w.~+/=-]++"),
    (
        ("authorization",),
        r"""(?i)(?P<keep>authorization\\?["']?\]? ?[:=] {0,4}+(?:f?\\?["'`])?+(?:[a-z]{3,8} )?+)"""
        r"""(?![${<]|[a-z_.]{1,64}+\()[^\s"']++""",
    ),
    (("-u ", "--user"), r"""(?P<keep>\s(?:-u |--user[ =])["']?[A-Za-z][^\s:]{0,128}+:)[^\s"']++"""),
    (
        ("mysql", "sshpass", "login ", "redis-cli"),
        r"(?P<keep>(?:mysql\w{0,8} [^\n|;&]{0,128}?(?<= )-p|sshpass -p ?|login [^\n|;&]{0,128}?(?<= )-p "
        rf"""|redis-cli [^\n|;&]{{0,128}}?(?<= )-a |login \S{{1,128}}+\s{{1,8}}+password )["']?+)(?!\$)(?:{VALUE})""",
    ),
)


# A provider's key is a long unbroken run, which is far quicker to look for than thirty prefixes.
_RUN_TABLE = bytes(ord("x") if chr(b).isalnum() or chr(b) in "-_." else ord(" ") for b in range(128)).ljust(256)
_RUN = b"x" * 19
_PROVIDER_KEY = rf"{_START}(?:{_PREFIXES})(?P<body>[\w-]{{16,}}+(?:\.[\w-]{{16,}}+)?)"
_KEY_SIGN = rf"{_PREFIXES}|A[KS]IA|AIza"


def _has_run(text: str) -> bool:
    return _RUN in text.encode("ascii", "replace").translate(_RUN_TABLE)


def suspect(text: str) -> bool:
    """False only if `mask` would find nothing that begins in this text, short of its last few characters."""
    lower = text.lower()
    return (
        "eyj" in lower or "bearer " in lower or "authorization" in lower or "-u " in lower or "--user" in lower
        or "mysql" in lower or "sshpass" in lower or "login " in lower or "redis-cli" in lower
        or "private key" in lower or assignments.mentioned(lower)
        or ("://" in lower and compiled(r"://[^\s/@]{0,512}+(?![\s/])").search(text) is not None)
        or (_has_run(text) and ("hooks" in lower or compiled(_KEY_SIGN).search(text) is not None))
    )  # fmt: skip


def _provider_key(match: re.Match[str]) -> str:
    # npm_config_registry_mirror and sk-learn-model-selection are words; a key has digits or capitals.
    body = match["body"]
    return match[0] if body.islower() and not any(map(str.isdigit, body)) and re.search("[-_]", body) else MASK


def mask(text: str) -> str:
    lower = text.lower()
    for signs, pattern in _RULES:
        for sign in signs:
            if sign in lower:
                text = compiled(pattern).sub(rf"\g<keep>{MASK}", text)
                break
    if _has_run(text):
        text = compiled(_PROVIDER_KEY).sub(_provider_key, text)
    if not assignments.mentioned(lower):
        return text
    kept, position = [], 0
    for start, end in assignments.credentials(text):
        kept.append(text[position:start])
        position = end
    return MASK.join([*kept, text[position:]])
