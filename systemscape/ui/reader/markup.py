"""Light Markdown, diffs and JSON as styled lines. The text is already clean."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import urwid

from systemscape.text import width
from systemscape.transcript import Form, Part
from systemscape.ui.reader import styles
from systemscape.ui.reader.rows import Deferred, Line, Span, pieces
from systemscape.ui.reader.styles import CODE, DIM, PLAIN, STRONG

_INLINE = re.compile(
    r"(?P<ticks>`{1,2})(?P<code>[^`]{1,512}+)(?P=ticks)"
    r"|(?<![\w*/])\*\*(?P<strong>[^\s*/](?:[^*]|\*(?!\*)){0,512}+)(?<!\s)\*\*"
    r"|(?<![\w*/.])\*(?P<emphasis>[^\s*./][^*`]{0,256}+)(?<![\s/])\*(?![\w*])"
    r"|(?<!\w)\[(?P<label>[^\[\]]{1,256}+)\]\((?P<target>[^\s()]{1,1024}+)\)"
)
_FENCE = re.compile(r" {0,8}(`{3,}+|~{3,}+) ?([^`]*)")
_HEADING = re.compile(r"#{1,6} +(.+)")
_ITEM = re.compile(r"( {0,24})([-*+]|\d{1,4}[.)]) +(.*)")
_RULE = re.compile(r"-{3,}|\*{3,}|_{3,}")
_TABLE_RULE = re.compile(r"[|:\s]*+-[-|:\s]*")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_JSON_KEY = re.compile(r'( *)("[^"]{0,256}+":)?(.*)')
_FILE_HEADERS = ("*** ", "diff --git ", "Index: ", "--- a/", "+++ b/", "--- /", "+++ /")
_PATCH_NOISE = ("*** Begin Patch", "*** End Patch", "*** End of File")
_INSET: tuple[Span, ...] = ((PLAIN, "  "),)


def inline(text: str, base: urwid.AttrSpec = PLAIN) -> list[Span]:
    spans, at = [], 0
    for match in _INLINE.finditer(text):
        spans.append((base, text[at : match.start()]))
        at = match.end()
        quiet = base is styles.ASIDE
        if match["code"]:
            spans.append((base if quiet else CODE, match["code"]))
        elif match["strong"]:
            spans += inline(match["strong"], base if quiet else STRONG)
        elif match["emphasis"]:
            spans.append((base if quiet else styles.EMPHASIS, match["emphasis"]))
        else:
            spans += inline(match["label"], styles.LINK)
            label, target = match["label"].strip("`"), match["target"]
            named = target == label or (target.startswith("/") and label.partition(":")[0] in target)
            spans.append((DIM, f" ({target})" * (not named)))  # a link to a file by its own name says it once
    return [*spans, (base, text[at:])]


def _table(rows: Sequence[str], room: int, base: urwid.AttrSpec) -> list[Line]:
    """Aligned if it fits, and otherwise as it was written."""
    if len(rows) > 1 and _TABLE_RULE.fullmatch(rows[1]):
        texts = [_CELL_EDGE.split(row.strip().removeprefix("|").removesuffix("|")) for row in (rows[0], *rows[2:])]
        cells = [[inline(cell.strip(), base if number else STRONG) for cell in row] for number, row in enumerate(texts)]
        sizes = [[sum(width(text) for _, text in cell) for cell in row] for row in cells]
        if len({len(row) for row in sizes}) == 1:
            widths = [max(column) for column in zip(*sizes, strict=True)]
            if sum(widths) + 2 * len(widths) <= room:
                lines = [
                    Line(
                        [
                            span
                            for cell, size, full in zip(row, row_sizes, widths, strict=True)
                            for span in (*cell, (PLAIN, " " * (full - size + 2)))
                        ]
                    )
                    for row, row_sizes in zip(cells, sizes, strict=True)
                ]
                return [lines[0], Line([(DIM, "  ".join("─" * full for full in widths))]), *lines[1:]]
    return [Line(inline(row, base)) for row in rows]


def _prose(line: str, room: int, base: urwid.AttrSpec) -> Line:
    if heading := _HEADING.fullmatch(line):
        return Line(inline(heading[1], base if base is styles.ASIDE else styles.HEADING))
    if _RULE.fullmatch(line.strip()):
        return Line([(DIM, "─" * min(room, 40))])
    if item := _ITEM.fullmatch(line):
        marker = f"{item[1]}{item[2] if item[2][0].isdigit() else '·' if item[1] else '–'} "
        return Line(inline(item[3], base), [(DIM, marker)], [(PLAIN, " " * len(marker))])
    if line.startswith(">"):
        return Line(inline(line[1:].removeprefix(" "), styles.EMPHASIS if base is PLAIN else base), [(DIM, "│ ")])
    words = line.lstrip(" ")
    return Line(inline(words, base), [(PLAIN, line[: len(line) - len(words)])])


def _sections(text: str) -> Iterator[tuple[str | None, str]]:
    """Each line but the fences, with the language of the code block that it is in, if it is in one."""
    fence, language = "", None
    for line in pieces(text):
        match = _FENCE.fullmatch(line)
        if match and not fence:
            fence, language = match[1], match[2].strip()
        elif match and match[1].startswith(fence) and not match[2].strip():
            fence, language = "", None
        else:
            yield language, line


def markdown(text: str, room: int, base: urwid.AttrSpec = PLAIN) -> list[Line]:
    lines: list[Line] = []
    for (language, tabular), group in groupby(_sections(text), lambda item: (item[0], item[1].startswith("|"))):
        rows = [row for _, row in group]
        if language in ("diff", "patch"):
            lines += [line.inside(_INSET) for line in diff("\n".join(rows))]
        elif language is not None:
            lines += [Line([(CODE if base is PLAIN else base, row)], _INSET) for row in rows]
        elif tabular:
            lines += _table(rows, room, base)
        else:
            lines += [_prose(row, room, base) for row in rows]
    return lines


def _diff_style(line: str) -> urwid.AttrSpec:
    return styles.ADDED if line.startswith("+") else styles.REMOVED if line.startswith("-") else DIM


def diff(text: str) -> list[Line]:
    lines = []
    for line in pieces(text):
        if line in _PATCH_NOISE:
            continue
        if line.startswith(_FILE_HEADERS):
            lines.append(Line([(STRONG, line.removeprefix("*** "))]))
        elif line.startswith("@@"):
            lines.append(Line([(DIM, "…" if line == "@@" else line)]))
        elif (colour := _diff_style(line)) is not DIM:
            lines.append(Line([(colour, line[1:])], [(colour, f"{line[0]} ")], _INSET))
        else:
            lines.append(Line([(DIM, line.removeprefix(" "))], _INSET))
    return lines


def long_text(part: Part, margin: Sequence[Span] = ()) -> list[Line]:
    """Too long for markup, but for the colours of a diff."""

    def paint(text: str) -> list[Span]:
        return (
            [(_diff_style(line), line) for line in text.splitlines(True)] if part.form is Form.DIFF else [(PLAIN, text)]
        )

    return [Line(Deferred(slip, paint), margin) for slip in part.slips()]


def json(text: str) -> list[Line]:
    matches = (_JSON_KEY.fullmatch(line) for line in pieces(text))
    return [Line([(CODE, match[2] or ""), (PLAIN, match[3])], [(PLAIN, match[1])]) for match in matches if match]
