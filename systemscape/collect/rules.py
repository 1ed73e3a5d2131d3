"""Which files under a root are wanted, and what each one is taken to be."""

import os
from functools import cache

from systemscape.collect import globs
from systemscape.collect.roots import Root
from systemscape.harnesses import manifests
from systemscape.harnesses.manifest import Manifest, Pattern, Storage

_LOOSE_GLOBS = ("**/*.jsonl", "**/*.jsonl.zst", "**/*.jsonl.zstd")
_ANY_NAME = ("*", ".*")


class Rule:
    """What a matching file is. With no manifest, only its content can tell."""

    __slots__ = ("child", "database", "manifest", "pattern", "rival", "sidecar", "timeless")

    def __init__(self, manifest: Manifest | None = None, pattern: Pattern | None = None) -> None:
        self.manifest = manifest
        self.pattern = pattern
        self.sidecar = bool(pattern and pattern.sidecar)
        self.child = bool(pattern and pattern.child)
        self.rival = pattern.rival if pattern else None
        self.database = bool(pattern and pattern.storage is Storage.DATABASE)
        self.timeless = bool(pattern and pattern.live) and not self.database  # a status file holds however old it is


def rules_of(root: Root, *, one_file: bool) -> tuple[list[Rule], globs.Fork]:
    """The rules, and the fork at the top folder, whose numbers are places in that list."""
    if root.manifest:
        rules = [Rule(root.manifest, pattern) for pattern in root.patterns]
        if one_file:
            return rules[:1] * len(_ANY_NAME), globs.start(_ANY_NAME)
        return rules, globs.start(pattern.glob for pattern in root.patterns)
    placed = _every_pattern()
    loose = _ANY_NAME if one_file else _LOOSE_GLOBS
    rules = [*(Rule(manifest, pattern) for manifest, pattern in placed), *[Rule()] * len(loose)]
    anywhere = globs.start([*(f"**/{pattern.glob}" for _, pattern in placed), *loose], hidden=True)
    # The folders above count too: a root may lie half way down a harness's layout.
    return rules, anywhere.beneath((os.path.dirname(root.path) if one_file else root.path).split("/"))


@cache
def _every_pattern() -> list[tuple[Manifest, Pattern]]:
    return [(manifest, pattern) for manifest in manifests() for pattern in manifest.patterns]
