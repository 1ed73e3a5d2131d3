"""`systemscape sources`: the answer to "why is my session missing?"."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

import orjson

from systemscape.activity import Monitor
from systemscape.activity.coverage import crawl_limits, source_faults, source_limits, source_remarks
from systemscape.activity.documents import SCHEMA, coverage_json, iso
from systemscape.activity.source import Source
from systemscape.collect.roots import Root
from systemscape.collect.tree import Tree
from systemscape.harnesses import manifests
from systemscape.harnesses.manifest import Manifest
from systemscape.harnesses.parser import iso_seconds
from systemscape.model import Json
from systemscape.text import age, plural

_SHOWN_GAPS = 12
_HIDDEN = "(hidden)"
_ADVICE = {
    "Permission denied": "run as the user who owns it, or grant read access",
    "a symlink": "name its target with --root",
    "deeper than": "name a folder nearer to it with --root",
    "not in any known format": "`systemscape view --format generic` shows any JSON",
    "unknown database schema": "a newer systemscape may read it",
    "older file": "`systemscape view` opens any of them",
    "MiB": "`systemscape view` shows more of it",
    "malformed": "`systemscape view`, then e, lists them",
}


def print_sources(monitor: Monitor, *, as_json: bool) -> None:
    monitor.drain()
    harnesses = [_harness(manifest, monitor) for manifest in (*manifests(), None)]
    harnesses = [harness for harness in harnesses if harness["roots"] or harness["selected"] or harness["advice"]]
    if as_json:
        document = {"schema": SCHEMA, "harnesses": harnesses, "coverage": coverage_json(monitor.coverage())}
        sys.stdout.buffer.write(orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE))
        return
    for harness in harnesses:
        print(*_describe(harness, monitor.clock()), "", sep="\n")
    for note in () if monitor.private else crawl_limits(monitor.shelf.crawler):
        print(f"note: {note}")
    for host in monitor.coverage().hosts:
        print(f"host {host.name}: {host.status}")


def _harness(manifest: Manifest | None, monitor: Monitor) -> Json:
    """With no manifest, the roots given by flag, and the files under them that no harness claims."""
    crawler = monitor.shelf.crawler
    trees = {tree.root: tree for tree in crawler.trees}
    roots = [root for root in crawler.survey.tried if root.manifest is manifest]
    sources = [source for source in monitor.shelf.sources if source.manifest is manifest]
    logs = [source for source in sources if not source.found.sidecar]
    journals = [source.journal for source in sources if source.journal]
    newest = max((ledger.latest for journal in journals for ledger in journal.ledgers.values()), default=0)
    unknown = sum((journal.unknown_types for journal in journals), Counter[str]())

    def shown(text: str) -> str:
        return _HIDDEN if monitor.private else monitor.gate.name(text)

    def gap(path: str, why: str, advice: str = "") -> Json:
        advice = advice or next((advice for sign, advice in _ADVICE.items() if sign in why), "")
        return {"path": shown(path), "why": why.partition("(")[0] if monitor.private else shown(why), "advice": advice}

    omitted = sum(crawler.selection.omitted.get(root, 0) for root in roots)
    gaps = [gap(*found) for root in roots if root in trees for found in _root_gaps(trees[root], monitor)]
    gaps += [gap(source.path, why) for source in sources for why in _source_gaps(source)]
    return {
        "name": manifest.name if manifest else "roots",
        "title": manifest.title if manifest else "Roots given with --root",
        "roots": [
            {"path": shown(root.path), "exists": root in trees, "files": _found(trees.get(root))} for root in roots
        ],
        "found": len(logs) + omitted,
        "selected": len(logs),
        "newest": iso(newest) if newest else None,
        "unknown_types": {_HIDDEN: unknown.total()} if monitor.private and unknown else dict(unknown.most_common()),
        "resets": dict(sum((source.resets for source in sources), Counter())),
        "left_out": gaps,
        "advice": _advice(manifest, roots) if manifest and not logs else "",
    }


def _found(tree: Tree | None) -> int:
    rules = (tree.rule(folder, name) for folder in tree.folders.values() for name in folder.files) if tree else ()
    return sum(not (rule.pattern and rule.pattern.sidecar) for rule in rules)


def _root_gaps(tree: Tree, monitor: Monitor) -> Iterator[tuple[str, ...]]:
    root, crawler = tree.root, monitor.shelf.crawler
    yield from tree.problems.items()
    yield from ((path, f"it is {why}") for path, why in tree.passed.items())
    if omitted := crawler.selection.omitted.get(root):
        yield root.path, f"{plural(omitted, 'older file')}: only the newest {crawler.file_limit} of all are followed"
    for under, advice in root.manifest.unread if root.manifest else ():
        if os.path.exists(path := os.path.join(root.path, under)):
            yield path, "history in a form that is not read", advice


def _source_gaps(source: Source) -> list[str]:
    return [*source_faults(source), *source_limits(source), *source_remarks(source)]


def _advice(manifest: Manifest, roots: Sequence[Root]) -> str:
    if not manifest.homes:
        return "name its folder with --archive or --workspace" if roots else ""
    variables = "".join(f"set {variable.name}, or " for variable in manifest.variables[:1])
    return f"if its history is elsewhere, {variables}name the folder with --root"


def _describe(harness: Json, now: float) -> Iterator[str]:
    summary = (
        f"{harness['selected']:,} of {plural(harness['found'], 'file')} followed"
        if harness["found"]
        else "nothing found"
    )
    newest = f", newest activity {age(now - iso_seconds(harness['newest']))} ago" if harness["newest"] else ""
    yield harness["title"] if harness["name"] == "roots" else f"{harness['title']}: {summary}{newest}"
    for root in harness["roots"]:
        yield f"  {root['path']}  ({plural(root['files'], 'file') if root['exists'] else 'not there'})"
    if unknown := harness["unknown_types"]:
        yield f"  unknown record types, passed over: {', '.join(f'{name} ({count:,})' for name, count in unknown.items())}"
    for gap in harness["left_out"][:_SHOWN_GAPS]:
        yield f"  left out of {gap['path']}: {gap['why']}" + (f"\n    {gap['advice']}" if gap["advice"] else "")
    if more := harness["left_out"][_SHOWN_GAPS:]:
        yield f"  and {len(more):,} more: see --json"
    if harness["advice"]:
        yield f"  {harness['advice']}"
