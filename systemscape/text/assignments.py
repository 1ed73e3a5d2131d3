"""Telling `password = "…"` from `password = prompt()`: a credential that only its name gives away, and not code."""

import re
from collections.abc import Iterator
from functools import cache

compiled = cache(re.compile)  # on first use: most runs of a one-shot command need few of the patterns

# A value, without its quotes. Unquoted, it runs to a space or to the next parameter of a URL.
VALUE = (
    r"""(?<=\\")(?:[^"\\\n]|\\(?!"))++|(?<=")(?:[^"\\\n]|\\.)++|(?<=')[^'\n]++|(?<=`)[^`\n]++"""
    r"""|(?<!["'`])(?:[^\s"'`&<\\]|<(?!/)|\\(?!["nr])|&(?![&\s]|\w{1,32}+=))++"""
)
_CHOSEN = r"passw(?:or)?d|passphrase|secret|_pass\b|_pwd"  # by a person, so it can look like anything
_ISSUED = r"token|credential|cookie|(?:api|access|private|account|master|signing|encryption)[_-]?key"
_ASSIGNMENT = (
    rf"(?P<name>(?:{_CHOSEN}|{_ISSUED}|[_-]key)[\w-]{{0,32}}+)"
    r"""(?P<sign>\\?["']?\]?(?:: &?(?:str|string|bytes)(?= =))? {0,32}+(?::=|=>|=(?!=)|:(?!:)) {0,32}+"""
    r"|>(?=[^<\s]{1,128}+</)"
    r"|(?:(?<=-secret)|(?<=-password)|(?<=-api-key)|(?<=-token)|(?<=_access_key)) (?!-))"
    r"""(?P<quote>[bfr]?\\?["'`])?"""
)
_FLAG_CHARS = 32
_JUDGED_CHARS = 128  # of a value; a bound keeps `token=token=…` linear
# A name that ends so is about a credential, and is not one.
_ABOUT = r"(?:words|secrets|secretary|type|name|(?<!pro)file|path|dir|url|prompt|label|field|pattern|length|policy)$"
_STAND_IN = (
    r"\[masked\].*|[][(){}\s*.,;…|>-]*|<[a-z _-]+>?|\$\(.*|\$?\{\{.*|\$?\{[\w.]+\}|\$[A-Z_]+|%s|[a-z_-]{0,8}[_-]\.\.\."
    r"| \+ .*|, .*"  # the quote closed a string, and opened none
    r"|(?i:null|none|nil|undefined|true|false|str|string|bytes|bool|boolean|int|number|any|await|new)[,;:)|]*"
)
_WORD = r"[A-Za-z_]+\d{0,2}"
_CALL = rf"[(\[{{*&!]*{_WORD}(?:(?:\??\.|::|->){_WORD})*(?:[(\[](?:$|.*[)\]])|<{_WORD}[>,]|\[\])"
_MEMBER = rf"(?:self|this|args|opts|options|config|process|os)\.{_WORD}|[a-z_.]+\.\w*(?i:pass|secret|token|key)"
_ARGUMENT = r"(?i)[a-z_]*(?:pass|secret)[a-z_]*[,;)]+"
_GROUPED = r"(?=\D*\d)(?:[A-Za-z0-9]{4,5}-){2}[A-Za-z0-9]{4}"
_ORDINARY = r"\d{,11}|[A-Za-z]{,15}|[A-Z]?[a-z]{2,12}(?:[A-Z][a-z]{2,12})+|u?int\d\d|float\d\d"


def mentioned(lower: str) -> bool:
    """Whether a lower-case text gives a value to a name that a credential might have."""
    return (
        "key" in lower or "token" in lower or "pass" in lower or "secret" in lower or "_pwd" in lower
        or "cookie" in lower or "credential" in lower
    ) and compiled(_ASSIGNMENT).search(lower) is not None  # fmt: skip


def credentials(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each value that is to be masked."""
    assignment, value, position = compiled(f"(?i){_ASSIGNMENT}"), compiled(VALUE), 0
    while found := assignment.search(text, position):
        position = found.end()
        start = value.match(text, position, position + _JUDGED_CHARS)
        if start and _is_credential(found, start[0]) and (whole := value.match(text, position)):
            yield whole.span()
            position = whole.end()


def _is_credential(found: re.Match[str], value: str) -> bool:
    name, sign = found["name"], found["sign"]
    if compiled(_STAND_IN).fullmatch(value):
        return False
    lower, before = name.lower(), found.string[max(0, found.start() - _FLAG_CHARS) : found.start()]
    if (
        sign == " "
        and not before.rpartition(" ")[2].lstrip("\"'(").startswith("-")
        and not lower.endswith("_access_key")
    ):
        return False
    if sign == " = " and not found["quote"] and (value == name or before.endswith(("self.", "this."))):
        return False
    chosen = compiled(_CHOSEN).search(lower) and not compiled(_ABOUT).search(lower)
    # In quotes, in a variable of the shell or after a flag, it can be nothing but a literal.
    if found["quote"] or sign in (" ", ">") or (sign == "=" and name.isupper()):
        return bool(chosen or compiled(f"(?:{_ISSUED})$").search(lower)) or _looks_issued(value)
    rest = found.string[found.end() : found.end() + _JUDGED_CHARS].partition("\n")[0]
    if compiled(f"{_CALL}|{_MEMBER}").match(rest):
        return False
    return not compiled(_ARGUMENT).fullmatch(value) if chosen else _looks_issued(value)


def _looks_issued(value: str) -> bool:
    """Whether it is a code in groups, or has a run that is no word, no name made of words, and no ordinary number."""
    if compiled(_GROUPED).match(value):
        return True
    return any(not compiled(_ORDINARY).fullmatch(run) for run in compiled("[A-Za-z0-9]{6,}").findall(value))
