"""Where the harnesses' stores are, so that a plan or an export can keep clear of them."""

from collections.abc import Mapping
from pathlib import Path

from systemscape.collect.roots import Scope, survey
from systemscape.harnesses import manifests
from systemscape.harnesses.manifest import Manifest


class Refusal(Exception):
    """Nothing was done. Its text is one line that says why."""


def manifest_of(harness: str) -> Manifest:
    known = {manifest.name: manifest for manifest in manifests() if manifest.homes}
    if harness not in known:
        raise Refusal(f"unknown harness {harness!r}: choose from {', '.join(sorted(known))}")
    return known[harness]


def stores(home: Path, environ: Mapping[str, str]) -> list[tuple[Manifest, Path]]:
    """Every harness's roots, whether or not they exist, with links resolved."""
    roots = survey(Scope(home, environ=environ)).tried
    return [(root.manifest, Path(root.path).resolve()) for root in roots if root.manifest]


def own_store(manifest: Manifest, home: Path, environ: Mapping[str, str]) -> Path:
    """The root that the harness itself writes to: the usual one, unless its first variable moves it."""
    moving = {v.name: environ.get(v.name, "") for v in manifest.variables[:1]}
    usual = stores(home, {})
    moved = (path for owner, path in stores(home, moving) if owner is manifest and (owner, path) not in usual)
    return next(moved, home / manifest.homes[0])
