"""One message as lines: a header, and as much of its body as its fold allows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import chain, islice, takewhile

from systemscape.model import Action
from systemscape.text import age, count, cut, plural, width
from systemscape.transcript import Form, Message, Part, Picture, Role
from systemscape.transcript.wording import clock, mark, speaker
from systemscape.ui.reader import markup, styles
from systemscape.ui.reader.pictures import Shown
from systemscape.ui.reader.rows import Line, Row, Span, plain
from systemscape.ui.reader.styles import DIM, PLAIN, accent

_INDENT: tuple[Span, ...] = ((PLAIN, "  "),)
_PREVIEW_ROWS = {Form.CODE: 8, Form.DIFF: 14, Form.ERROR: 10, Form.OUTPUT: 4, Form.PROSE: 3, Form.ARGUMENTS: 4}
_BARS = {Form.OUTPUT: ((DIM, "│ "),), Form.ERROR: ((styles.ERROR, "│ "),)}
_ERROR_START_LINES = 2
_PREVIEW_CALLS = 6  # of a script, besides those that failed
_FACTS_COLUMNS = 40
_ROOM_FOR_TOKENS = 70  # columns
_ROOM_FOR_TIMES = 56
_LEAST_SECONDS = 1  # a call that took less is not timed


class Fold(Enum):
    SHUT = auto()  # the header alone
    AJAR = auto()  # the start of each part
    OPEN = auto()


def usual_fold(message: Message) -> Fold:
    if message.role in (Role.RECORD, Role.MALFORMED):
        return Fold.SHUT
    spoken = message.role in (Role.PROMPT, Role.REPLY, Role.FAILURE)
    return Fold.OPEN if spoken and not any(part.is_long for part in message.parts) else Fold.AJAR


@dataclass(slots=True)
class Block:
    message: Message
    lines: list[Line] = field(default_factory=list)  # the first is the header
    hides: bool = False  # unfolding it would show more
    images: list[tuple[range, Shown]] = field(default_factory=list)  # with the lines that each covers
    rows: dict[int, Row] = field(default_factory=dict)
    neighbours: dict[bool, Message] = field(default_factory=dict)  # by `backward`; their pages may have been dropped


def gist(message: Message) -> str:
    """The start of a message as one line."""
    parts = (part.opening[0] for part in (message.summary, *message.parts) if part)
    return " ".join(next(filter(None, parts), "")[:1024].split())


def _facts(message: Message, room: int, *, crowded: bool) -> str:
    facts = []
    if (tokens := message.tokens) and room >= _ROOM_FOR_TOKENS and not crowded and any(tokens):
        facts.append(f"{count(tokens.input + tokens.cache_read + tokens.cache_write)} in, {count(tokens.output)} out")
    if room >= _ROOM_FOR_TIMES:
        if message.seconds and message.seconds >= _LEAST_SECONDS:
            facts.append(age(message.seconds))
        facts.append(clock(message.at, "%a %d %b  %H:%M:%S" if message.role is Role.PROMPT else "%H:%M:%S"))
    return " · ".join(filter(None, facts))


def header(message: Message, agent: str, words: str, room: int, others: int = 0) -> tuple[Line, bool]:
    """One row, and whether all the words fit in it."""
    name = cut(speaker(message, agent), max(1, room - 2))
    facts = _facts(message, room, crowded=width(name + words) + _FACTS_COLUMNS > room)
    aside = " ".join(
        filter(None, [message.cause if not message.failed else "", f"({message.actor})" * bool(message.actor)])
    )
    if others:
        aside = f"{aside} ↳ {others} other branch{'es' * (others > 1)} (t)".lstrip()
    spans = [(accent(message, bold=True), f"{mark(message)} {name}".rstrip()), (styles.CAUTION, f" {aside}".rstrip())]
    gap = "  " if name or aside else " "
    left = room - sum(width(text) for _, text in spans) - len(gap) - (width(facts) + 2 if facts else 0)
    shown = cut(words, max(0, left))
    padding = " " * (left - width(shown) + 2)
    quiet = message.role not in (Role.TOOL, Role.PROMPT, Role.REPLY, Role.NOTE)
    spans += [(DIM if quiet else PLAIN, gap + shown), (DIM, padding + facts if facts and left >= 0 else "")]
    return Line(spans, clip=True), shown == words


def _part_lines(message: Message, form: Form, text: str, room: int) -> list[Line]:
    if form is Form.PROSE:
        return markup.markdown(text, room, styles.ASIDE if message.role is Role.REASONING else PLAIN)
    if form is Form.DIFF:
        return markup.diff(text)
    if form is Form.JSON:
        return markup.json(text)
    if form is Form.NESTED:
        tool, _, rest = text.partition(" ")
        return [Line([(styles.CODE, tool), (PLAIN, f" {rest}")], [(DIM, "↳ ")], _INDENT)]
    if form is Form.REMARK:
        return plain(text, styles.CAUTION)
    if form in _BARS:
        return plain(text, PLAIN, _BARS[form])
    return plain(text, styles.CODE if form is Form.CODE else DIM)


def _fitting(lines: list[Line], budget: int, room: int) -> list[Line]:
    """As many lines as fill about that many rows. The last may be cut."""
    shown: list[Line] = []
    for line in lines:
        rows = 1 + max(0, len(line.text) - 1) // room
        if rows > budget + (len(shown) == len(lines) - 1):  # a last row takes no more room than a count of it
            if budget > 0 and not any(one.text for one in shown[1:]):  # or a heading would stand alone
                shown.append(line._replace(spans=[(next(iter(line.spans))[0], cut(line.text, budget * room * 7 // 8))]))
            break
        shown.append(line)
        budget -= rows
    return shown


def _preview(block: Block, form: Form, lines: list[Line], unread: int, room: int) -> list[Line]:
    """The start of a part. Of an error or a command's output the end is shown, since the verdict is there."""
    if form is Form.OUTPUT:
        lines = [line._replace(spans=[(DIM, line.text)]) for line in lines]
    start, end = _fitting(lines, _PREVIEW_ROWS[form], room), []
    if start == lines and not unread:
        return lines
    verdict = form is Form.ERROR or (form is Form.OUTPUT and block.message.action is Action.SHELL)
    if verdict and not unread and len(start) > _ERROR_START_LINES:
        start = start[: _ERROR_START_LINES if form is Form.ERROR else 0]
        end = _fitting(lines[len(start) :][::-1], _PREVIEW_ROWS[form] - len(start), room)[::-1]
    block.hides = True
    while start and not start[-1].text.strip():
        start.pop()
    more = len(lines) + unread - len(start) - len(end)
    gap = Line([(styles.ASIDE, f"… {plural(more, 'more line' if start else 'earlier line')}")], _BARS.get(form, ()))
    return [*start, *[gap] * bool(more), *end]


def _later_calls(parts: list[Part]) -> list[list[Part]]:
    """The parts of each call that the preview of a long script leaves out."""
    starts = [at for at, part in enumerate(parts) if part.form is Form.NESTED]
    calls = [[parts[at], *takewhile(lambda part: part.nested, islice(parts, at + 1, None))] for at in starts]
    left_out = [call for call in calls[_PREVIEW_CALLS:] if all(part.form is not Form.ERROR for part in call)]
    return left_out if len(left_out) > 1 else []


def _body(block: Block, parts: list[Part], fold: Fold, room: int) -> Iterator[Line]:
    message = block.message
    explained = bool(message.summary and message.summary.opening[0])
    hidden = _later_calls(parts) if fold is Fold.AJAR else []
    skipped = set(chain(*hidden))
    for part in parts:
        if part in skipped:
            if part is hidden[0][0]:
                block.hides = True
                yield Line([(styles.ASIDE, f"… {len(hidden)} more calls")])
            continue
        if fold is Fold.OPEN and part.is_long:
            yield from markup.long_text(part, (*_INDENT * part.nested, *_BARS.get(part.form, ())))
            continue
        text, unread = (part.text, 0) if fold is Fold.OPEN else part.opening
        if fold is Fold.AJAR and part.form is Form.ARGUMENTS and explained:
            block.hides |= bool(text)
        elif text:
            lines = _part_lines(message, part.form, text, room)
            previewed = fold is Fold.AJAR and part.form in _PREVIEW_ROWS and lines
            lines = _preview(block, part.form, lines, unread, max(1, room - 2)) if previewed else lines
            yield from (line.inside(_INDENT) for line in lines) if part.nested else lines


def lay_out(
    message: Message, fold: Fold, room: int, agent: str, others: int, picture: Callable[[Picture, int], Shown]
) -> Block:
    """`others` is the number of branches that part from this one at the message."""
    block, parts = Block(message), message.parts
    # A call's summary and a short note go in the header, and in the body too if they do not fit there.
    lead = message.summary or (parts[0] if parts and message.role is Role.NOTE else None)
    words = gist(message) if fold is Fold.SHUT else " ".join(lead.opening[0][:1024].split()) if lead else ""
    top, fits = header(message, agent, words, room, others)
    if fold is Fold.SHUT:
        block.lines, block.hides = [top], True
        return block
    if lead:
        parts = [part for part in parts if part is not lead]
        repeated = any(part.form is Form.CODE and part.opening == lead.opening for part in parts)
        if (not fits or "\n" in lead.opening[0]) and not repeated:
            block.hides = fold is Fold.AJAR
            parts = [lead] * (fold is Fold.OPEN) + parts
    margin = ((accent(message), "│ "),) if message.role is Role.PROMPT else _INDENT
    block.lines = [top, *(line.inside(margin) for line in _body(block, parts, fold, room - 2))]
    for shown in (picture(one, room - 2) for one in message.pictures):
        block.images.append((range(len(block.lines), len(block.lines) + len(shown.lines)), shown))
        block.lines += [line.inside(margin) for line in (*shown.lines, Line([(styles.ASIDE, shown.caption)]))]
    block.lines.append(Line())
    return block
