"""Another machine's JSON objects as values again, with every field checked, bounded, cleaned and masked once more.

An object of the wrong shape raises one of SHAPE_ERRORS.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from systemscape.activity import districts, privacy
from systemscape.harnesses.parser import iso_seconds
from systemscape.model import Action, Cause, Clash, Counts, Coverage, Event, Json, Kind, Origin, Session, State, Tokens
from systemscape.text import Gate

Shift = Callable[[float], float]  # from the host's clock to ours

_ID_CHARS = 256
_PATH_CHARS = 1_024
_PATHS_CHARS = 4_096  # all the files of one call
_LIST_LIMIT = 64
_GATE = Gate()


def session_id(id: str, host: str) -> str:
    return f"{host}:{_id(id)}"


def event(body: Json, known: Origin, shift: Shift) -> Event:
    """`known` is the origin of its session's last event, which is shared if it still holds."""
    origin = Origin(_text(body["agent"]), known.session, _path(body["project"]), _path(body["source"]), known.host)
    return Event(
        f"{known.host}:{_unique(body['key'])}",
        shift(_time(body["at"])),
        known if origin == known else origin,
        Kind(body["kind"]),
        _GATE.excerpt(body["text"]).encode(),
        line=_number(body.get("line")) or None,
        tool=_text(body.get("tool")) or None,
        action=Action(action) if (action := body.get("action")) else None,
        cause=Cause(cause) if (cause := body.get("cause")) else None,
        paths=_paths(paths) if (paths := body.get("paths")) else (),
    )


def session(body: Json, host: str, shift: Shift) -> Session:
    get, since, project = body.get, body["since"], _path(body["project"])
    tokens, counts, rate = get("tokens") or {}, get("counts") or {}, get("rate_limit")
    return Session(
        id=session_id(body["id"], host),
        agent=_text(body["agent"]),
        state=State(body["state"]),
        since=shift(_time(since)),
        started=shift(_time(get("started") or since)),
        latest=shift(_time(get("latest") or since)),
        certain=get("certain") is True,
        reason=_text(get("reason")),
        doing=_text(get("doing")),
        doing_since=shift(_time(body["doing_since"])) if get("doing_since") else None,
        last_failure=_text(get("last_failure")),
        title=_text(get("title")),
        project=project,
        district=districts.key(project, host),
        place=_text(get("district") or districts.names([project])[project]),
        worktree=_text(get("worktree")),
        branch=_text(get("branch")),
        model=_text(get("model")),
        parent=session_id(body["parent"], host) if get("parent") else None,
        subagents=_number(get("subagents")),
        tokens=Tokens._make([_number(tokens.get(name)) for name in Tokens._fields]),
        context_window=_number(get("context_window")) or None,
        rate_limit=float(rate) if rate is not None and 0 <= rate <= 1000 else None,
        counts=Counts._make([_number(counts.get(name)) for name in Counts._fields]),
        clashes=tuple(
            Clash(session_id(clash["session"], host), _path(clash["path"]), clash["active"] is True)
            for clash in (get("clashes") or ())[:_LIST_LIMIT]
        ),
        source=_path(get("source")),
        host=host,
        partial=get("partial") is True,
    )


def coverage(body: Json) -> Coverage:
    return Coverage(
        files=_number(body.get("files")),
        pending_files=_number(body.get("pending_files")),
        omitted_files=_number(body.get("omitted_files")),
        malformed_lines=_number(body.get("malformed_lines")),
        skipped_lines=_number(body.get("skipped_lines")),
        errors=_number(body.get("errors")),
        limited=body.get("limited") is True,
        notes=tuple(_text(note) for note in (body.get("notes") or ())[:_LIST_LIMIT]),
    )


def _remembering(clean: Callable[[str], str]) -> Callable[[str | None], str]:
    """A session repeats most of its words in every line. A long text is not worth its room."""
    recall = lru_cache(maxsize=4_096)(clean)
    return lambda text: "" if not text else recall(text) if len(text) <= _ID_CHARS else clean(text)


def _unique(id: str) -> str:
    """One that cleaning would change is hashed, as two could be cleaned alike."""
    return id if _GATE.excerpt(id, _ID_CHARS) == id else privacy.alias(id) + privacy.alias(id[::-1])


_id = _remembering(_unique)
_text = _remembering(_GATE.excerpt)
_path = _remembering(lambda path: _GATE.name(path)[:_PATH_CHARS])


def _paths(texts: list[str]) -> tuple[str, ...]:
    paths, room = [], _PATHS_CHARS
    for path in map(_path, texts[:_LIST_LIMIT]):
        if (room := room - len(path)) < 0:
            break
        paths.append(path)
    return tuple(paths)


def _time(stamp: Any) -> float:
    if not (moment := iso_seconds(stamp)):
        raise ValueError("not a time")
    return moment


def _number(value: Any) -> int:
    return value if type(value) is int and 0 <= value < 1 << 48 else 0
