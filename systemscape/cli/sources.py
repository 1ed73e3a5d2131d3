"""`systemscape sources`: the answer to "why is my session missing?"."""

import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence

import orjson

from systemscape.activity import Monitor
from systemscape.activity.documents import SCHEMA, coverage_json, iso
from systemscape.collect.gaps import Gap, Weight
from systemscape.collect.roots import Root
from systemscape.collect.tree import Tree
from systemscape.harnesses import manifests
from systemscape.harnesses.manifest import Manifest
from systemscape.harnesses.parser import iso_seconds
from systemscape.model import Json
from systemscape.text import age, plural

_SHOWN_GAPS = 12
_HIDDEN = "(hidden)"


def print_sources(monitor: Monitor, *, as_json: bool) -> None:
    monitor.drain()
    harnesses = [_harness(manifest, monitor) for manifest in (*manifests(), None)]
    harnesses = [harness for harness in harnesses if harness["roots"] or harness["selected"] or harness["advice"]]
    limits = [_gap(gap, monitor) for gap in monitor.shelf.gaps()]
    if as_json:
        document = {
            "schema": SCHEMA,
            "harnesses": harnesses,
            "limits": limits,
            "coverage": coverage_json(monitor.coverage()),
        }
        sys.stdout.buffer.write(orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE))
        return
    for harness in harnesses:
        print(*_describe(harness, monitor.clock()), "", sep="\n")
    for limit in limits:
        print(f"limit: {limit['why']}" + (f"\n  {limit['advice']}" if limit["advice"] else ""))
    for host in monitor.coverage().hosts:
        print(f"host {host.name}: {host.status}")


def _harness(manifest: Manifest | None, monitor: Monitor) -> Json:
    """With no manifest, the roots given by flag, and the files under them that no harness claims."""
    crawler = monitor.shelf.crawler
    trees = {tree.root.key: tree for tree in crawler.trees}
    roots = [root for root in crawler.survey.tried if root.manifest is manifest]
    sources = [source for source in monitor.shelf.sources if source.manifest is manifest]
    logs = [source for source in sources if not source.found.sidecar]
    journals = [source.journal for source in sources if source.journal]
    newest = max((ledger.latest for journal in journals for ledger in journal.ledgers.values()), default=0)
    unknown = sum((journal.unknown_types for journal in journals), Counter[str]())

    omitted = sum(crawler.selection.omitted.get(root, 0) for root in roots)
    gaps = [gap for root in roots if root.key in trees for gap in _root_gaps(trees[root.key], monitor)]
    gaps += [gap for source in sources for gap in source.gaps]
    return {
        "name": manifest.name if manifest else "roots",
        "title": manifest.title if manifest else "Roots given with --root",
        "roots": [
            {"path": _shown(root.path, monitor), "exists": root.key in trees, "files": _found(trees.get(root.key))}
            for root in roots
        ],
        "found": len(logs) + omitted,
        "selected": len(logs),
        "newest": iso(newest) if newest else None,
        "unknown_types": {_HIDDEN: unknown.total()} if monitor.private and unknown else dict(unknown.most_common()),
        "resets": dict(sum((source.resets for source in sources), Counter())),
        "left_out": [_gap(gap, monitor) for gap in gaps],
        "advice": _advice(manifest, roots) if manifest and not logs else "",
    }


def _shown(text: str, monitor: Monitor) -> str:
    return _HIDDEN if monitor.private and text else monitor.gate.name(text)


def _gap(gap: Gap, monitor: Monitor) -> Json:
    why = gap.why.partition(" (")[0] if monitor.private else gap.why
    return {"path": _shown(gap.path, monitor), "why": monitor.gate.name(why), "advice": gap.advice}


def _found(tree: Tree | None) -> int:
    return (
        sum(len(files) for rule, files in zip(tree.rules, tree.files, strict=True) if not rule.sidecar) if tree else 0
    )


def _root_gaps(tree: Tree, monitor: Monitor) -> Iterator[Gap]:
    root = tree.root
    for gaps in tree.gaps.values():
        yield from gaps
    if omitted := monitor.shelf.crawler.selection.omitted.get(root):
        yield Gap(Weight.LIMIT, root.path, f"{plural(omitted, 'older file')} not read")
    for under, advice in root.manifest.unread if root.manifest else ():
        if os.path.exists(path := os.path.join(root.path, under)):
            yield Gap(Weight.REMARK, path, "history in a form that is not read", advice)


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
        counts = ", ".join(f"{name} ({count:,})" for name, count in unknown.items())
        yield f"  unknown record types, passed over: {counts}"
    for gap in harness["left_out"][:_SHOWN_GAPS]:
        yield f"  {gap['path']}: {gap['why']}" + (f"\n    {gap['advice']}" if gap["advice"] else "")
    if more := harness["left_out"][_SHOWN_GAPS:]:
        yield f"  and {len(more):,} more: see --json"
    if harness["advice"]:
        yield f"  {harness['advice']}"
