"""What a label and the caption say about a session."""

from systemscape import text
from systemscape.model import Band, Session, State
from systemscape.scene.lettering import Line, Span
from systemscape.scene.palette import BAND_COLOURS, MUTED, STATE_COLOURS, TEXT

CHIP_ONLY = 18  # cells: a caller's label that is this narrow is all chip


def label(session: Session, now: float, widest: int, ascii_only: bool, *, full: bool) -> tuple[Line, ...]:
    """A caller's state in words and its name; for the rest, a mark and a name. If `full`, also what it is doing."""
    colour = _colour(session)
    name = _name(session, widest - 4)
    if session.calling:
        chip = _chip(session, now, ascii_only, widest)
        if widest <= CHIP_ONLY:
            named = chip._replace(words=f" {session.state.mark(ascii_only)} {name} ")
            return ((named if session.certain and not session.stale else chip,),)
        beside = widest - text.width(chip.words) - 2
        lines: tuple[Line, ...] = ((chip,), (Span(f" {name} ", bold=True),))
        if beside >= min(text.width(name), 18):
            lines = ((chip, Span(f" {_name(session, beside)} ", bold=True)),)
        if full and (doing := session.doing or session.reason):
            lines += ((Span(f" {text.cut(doing, widest - 2)} ", colour),),)
        return lines
    doubt = "stale: " if session.stale else "" if session.certain else f"{session.label}: "
    name = _name(session, widest - 4 - len(doubt))
    first = (Span(f" {session.state.mark(ascii_only)} {doubt}", colour, bold=True), Span(f"{name} "))
    if full and session.state is State.WORKING:  # always the same size, whatever it is doing
        room = min(widest, max(text.width(name) + len(doubt) + 4, 30))
        clash = _clash(session)
        doing = f"clash in {clash}" if clash else session.doing or session.reason or session.label
        return first, (Span(f"   {text.fit(doing, room - 4)} ", BAND_COLOURS[Band.FAILURE] if clash else MUTED),)
    return (first,)


def caption(session: Session, now: float, widest: int, ascii_only: bool, lines: int) -> tuple[Line, ...]:
    """In at most that many lines, the most telling first."""
    chip = _chip(session, now, ascii_only, widest)
    doing = ": ".join(filter(None, (session.reason if session.calling else "", session.doing))) or session.reason
    if doing and session.doing_since is not None and session.state is State.WORKING:
        doing = f"{text.cut(doing, widest - 9)} · {text.age(now - session.doing_since)}"
    counts = session.counts
    totals = {
        "subagent": session.subagents,
        "call": counts.tool_calls,
        "failure": counts.failures,
        "commit": counts.commits,
    }
    facts = [session.host, session.place, session.worktree or session.branch, session.agent]
    facts += [text.plural(number, noun) for noun, number in totals.items() if number]
    clash = _clash(session)
    rest = [
        (doing, _colour(session) if session.calling else TEXT),
        (clash and f"another session is editing {clash}", BAND_COLOURS[Band.FAILURE]),
        (" · ".join(filter(None, facts)), MUTED),
    ]
    room = widest - text.width(chip.words) - 2
    title = text.cut(session.title or session.agent, room)
    head: Line = (chip, Span(f" {title} ", bold=True))
    body = [(Span(f" {text.cut(words, widest - 2)} ", colour),) for words, colour in rest if words]
    if len(body) >= lines and session.place and text.width(f"{title} · {session.place}") <= room:
        head += (Span(f"· {session.place} ", MUTED),)  # the line that would name it is left out
    return (head, *body[: lines - 1])


def _clash(session: Session) -> str:
    """The name of a file that another active session is editing too."""
    return next((clash.path.rpartition("/")[2] or "one file" for clash in session.clashes if clash.active), "")


def _colour(session: Session) -> int:
    return MUTED if session.stale or session.state is State.ENDED else STATE_COLOURS[session.state]


def _chip(session: Session, now: float, ascii_only: bool, widest: int) -> Span:
    state = session.label.upper() if session.calling and session.certain else session.label
    note = " · stale" if session.stale else " · seen" if session.seen else ""
    words = f" {session.state.mark(ascii_only)} {state}{note} "
    aged = f"{words}{text.age(now - session.since):>3} "
    return Span(aged if len(aged) <= widest else words, _colour(session), bold=True, chip=True)


def _name(session: Session, room: int) -> str:
    """Its title, with its host and worktree where it has them."""
    host = f"{text.cut(session.host, room // 3)}: " if session.host else ""
    title = session.title or session.agent
    worktree = f" [{text.cut(session.worktree, 14)}]" if session.worktree else ""
    if room - text.width(host + worktree) < min(text.width(title), 20):  # the title says more
        worktree = ""
    return host + text.cut(title, room - text.width(host + worktree)) + worktree
