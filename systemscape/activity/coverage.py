"""Adding up what was not read, and saying why."""

from collections.abc import Sequence
from functools import lru_cache

from systemscape.activity.source import Source
from systemscape.activity.store import Store
from systemscape.collect.crawler import Crawler
from systemscape.collect.gaps import Gap, Weight
from systemscape.model import Coverage
from systemscape.text import Gate

_NOTE_LIMIT = 40


def cover(sources: Sequence[Source], store: Store, crawler: Crawler | None = None) -> Coverage:
    gaps = general_gaps(store, crawler)
    gaps += [gap for tree in (crawler.trees if crawler else ()) for group in tree.gaps.values() for gap in group]
    troubled = [source for source in sources if source.gaps]
    gaps += [gap for source in troubled for gap in source.gaps]
    faults, limits, remarks = ([gap for gap in gaps if gap.weight is weight] for weight in Weight)
    notes = [
        ": ".join(_gated(store.gate, part) for part in (gap.path, gap.why) if part)
        for gap in (faults + limits + remarks)[:_NOTE_LIMIT]
    ]
    if len(gaps) > _NOTE_LIMIT:
        notes.append(f"and {len(gaps) - _NOTE_LIMIT:,} more: see `systemscape sources`")
    logs = [source for source in sources if not source.found.rule.sidecar]
    return Coverage(
        files=len(logs),
        pending_files=sum([source.pending for source in logs]),
        omitted_files=sum(crawler.selection.omitted.values()) if crawler else 0,
        malformed_lines=sum(source.feed.journal.malformed for source in troubled if source.feed),
        skipped_lines=sum(source.feed.skipped for source in troubled if source.feed),
        errors=len(faults),
        limited=bool(limits),
        notes=tuple(notes),
        roots=tuple(dict.fromkeys(_gated(store.gate, root.path) for root in crawler.survey.tried)) if crawler else (),
    )


def general_gaps(store: Store, crawler: Crawler | None) -> list[Gap]:
    """Those that concern no one file or folder."""
    gaps = list(crawler.gaps()) if crawler else []
    if store.evicted:
        why = f"only {store.capacity:,} events are held, so the oldest have gone; counts still include them"
        gaps.append(Gap(Weight.LIMIT, "", why, "`systemscape view` shows every event of a log"))
    return gaps


@lru_cache(maxsize=1024)  # coverage is added up again after every read, and seldom says anything new
def _gated(gate: Gate, text: str) -> str:
    return gate.name(text)
