"""Adding up what was not read, and saying why."""

from collections.abc import Iterator, Sequence

from systemscape.activity.feeds import LineFeed
from systemscape.activity.source import Source
from systemscape.activity.store import Store
from systemscape.collect.crawler import SCAN_ENTRIES, Crawler
from systemscape.collect.oversize import LINE_BYTES, SHRUNK_BYTES
from systemscape.collect.roots import PROFILE_LIMIT
from systemscape.collect.tailer import COLD_BYTES
from systemscape.model import Coverage
from systemscape.text import plural

_NOTE_LIMIT = 40


def cover(sources: Sequence[Source], store: Store, crawler: Crawler | None = None) -> Coverage:
    feeds = [source.feed for source in sources if source.feed]
    buffers = [feed.tailer.buffer for feed in feeds if isinstance(feed, LineFeed)]
    limits = list(crawl_limits(crawler)) if crawler else []
    if store.evicted:
        limits.append(f"only {store.capacity:,} events are held, so the oldest have gone; counts still include them")
    faults = list(crawl_faults(crawler)) if crawler else []
    remarks: list[str] = []
    for source in sources:
        limits += (f"{source.path}: {note}" for note in source_limits(source))
        faults += (f"{source.path}: {note}" for note in source_faults(source))
        remarks += (f"{source.path}: {note}" for note in source_remarks(source))
    notes = faults + limits + remarks
    if len(notes) > _NOTE_LIMIT:
        notes[_NOTE_LIMIT:] = [f"and {len(notes) - _NOTE_LIMIT:,} more: see `systemscape sources`"]
    logs = [source for source in sources if not source.found.sidecar]
    return Coverage(
        files=len(logs),
        pending_files=sum(source.behind or source.backfilling for source in logs),
        omitted_files=sum(crawler.selection.omitted.values()) if crawler else 0,
        malformed_lines=sum(feed.journal.malformed for feed in feeds),
        skipped_lines=sum(buffer.skipped for buffer in buffers),
        errors=len(faults),
        limited=bool(limits),
        notes=tuple(map(store.gate.name, notes)),
        roots=tuple(dict.fromkeys(store.gate.name(root.path) for root in crawler.survey.tried)) if crawler else (),
    )


def crawl_faults(crawler: Crawler) -> Iterator[str]:
    for tree in crawler.trees:
        yield from (f"{path}: {problem}" for path, problem in tree.problems.items())


def crawl_limits(crawler: Crawler) -> Iterator[str]:
    if crawler.paused:
        yield f"a scan looks at {SCAN_ENTRIES:,} entries, newest folders first; the next goes on from there"
    if crawler.survey.omitted_profiles:
        yield f"{plural(crawler.survey.omitted_profiles, 'older profile')} beyond the first {PROFILE_LIMIT} not searched"
    if omitted := sum(crawler.selection.omitted.values()):
        yield f"{plural(omitted, 'older file')} not read: only the newest {crawler.file_limit} are followed"
    for tree in crawler.trees:
        yield from (f"{path}: left out, as it is {why}" for path, why in tree.passed.items())


def source_faults(source: Source) -> Iterator[str]:
    if fault := source.error or (source.feed and source.feed.fault):
        yield fault


def source_limits(source: Source) -> Iterator[str]:
    feed = source.feed
    if isinstance(feed, LineFeed):
        tailer = feed.tailer
        if tailer.gap_bytes and not source.rebuild and not feed.behind:
            yield f"{max(1, tailer.gap_bytes >> 20):,} MiB not read: a first read takes the head and the last {COLD_BYTES >> 20} MiB"
        if tailer.buffer.shrunk:
            yield f"{plural(tailer.buffer.shrunk, 'line')} over {LINE_BYTES >> 20} MiB read with long strings cut"
        if tailer.buffer.skipped:
            yield f"{plural(tailer.buffer.skipped, 'line')} skipped: over {SHRUNK_BYTES >> 20} MiB even with strings cut"
    if feed:
        yield from feed.journal.omissions


def source_remarks(source: Source) -> Iterator[str]:
    if feed := source.feed:
        journal = feed.journal
        if journal.malformed:
            yield f"{plural(journal.malformed, 'malformed line')} (first at {journal.first_malformed})"
        if journal.bad_times:
            yield "some times are far in the past or the future, and the nearest sound one is used instead"
        if isinstance(feed, LineFeed) and not feed.behind and not feed.fault and feed.tailer.unfinished:
            yield "its last record is unfinished"
