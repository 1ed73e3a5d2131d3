"""Where to look: each harness's roots under a home, its variables, the profiles, the archive and the flags."""

import glob
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from systemscape.collect.files import modified_at
from systemscape.harnesses import manifests
from systemscape.harnesses.manifest import Manifest, Pattern

PROFILE_LIMIT = 256
ARCHIVE = "archive"  # the manifest whose root is the scope's archive
_DEFAULT_WORKSPACE = "/home/devuser/workspace"


@dataclass(frozen=True, slots=True)
class Scope:
    home: Path
    workspace: Path | None = None  # holds `profiles/` and, unless `archive` moves it, the event archive
    archive: Path | None = None
    roots: Sequence[Path] = ()  # files or folders of any harness
    environ: Mapping[str, str] = field(default_factory=dict)  # where the harnesses' variables are looked up

    @classmethod
    def of_user(cls, environ: Mapping[str, str]) -> "Scope":
        """Everything that the environment and the defaults point to."""
        archive = environ.get("AGENTBOX_EVENT_ARCHIVE_DIR", "").strip()
        return cls(
            home=Path(environ.get("HOME") or Path.home()),
            workspace=Path(environ.get("WORKSPACE", "").strip() or _DEFAULT_WORKSPACE),
            archive=Path(archive) if archive else None,
            environ=environ,
        )


class Root(NamedTuple):
    path: str
    manifest: Manifest | None  # None for a root given by flag, where any harness's files may lie at any depth
    patterns: tuple[Pattern, ...] = ()
    profile: str = ""


class Survey(NamedTuple):
    tried: list[Root]  # whether or not they exist
    watched: list[str]  # the folders in which a new root would appear
    omitted_profiles: int


def survey(scope: Scope) -> Survey:
    home = os.path.abspath(scope.home)
    tried = [*_under(home, ""), *_from_variables(home, scope.environ)]
    watched = {os.path.dirname(os.path.join(home, usual).partition("*")[0]) for m in manifests() for usual in m.homes}
    profiles: list[str] = []
    archive = scope.archive
    if scope.workspace:
        archive = archive or scope.workspace / ".agentbox" / "agent-events"
        folder = os.path.abspath(scope.workspace / "profiles")
        watched.add(folder)
        profiles = sorted(glob.glob(glob.escape(folder) + "/*/"), key=modified_at, reverse=True)
        for profile in map(os.path.normpath, profiles[:PROFILE_LIMIT]):
            watched.add(profile)
            tried += [root for root in _under(profile, os.path.basename(profile)) if os.path.isdir(root.path)]
    if archive:
        folder = os.path.abspath(archive.parent if os.path.isfile(archive) else archive)
        tried += [Root(folder, manifest, manifest.patterns) for manifest in manifests() if manifest.name == ARCHIVE]
    tried += [Root(os.path.realpath(path), None) for path in scope.roots]
    watched.update(os.path.dirname(root.path) for root in tried)

    distinct: dict[tuple[str, str, int], Root] = {}
    for root in tried:
        distinct.setdefault(
            (os.path.realpath(root.path), root.manifest.name if root.manifest else "", id(root.patterns)), root
        )
    return Survey(list(distinct.values()), sorted(watched), max(0, len(profiles) - PROFILE_LIMIT))


def _under(home: str, profile: str) -> Iterator[Root]:
    for manifest in manifests():
        for usual in manifest.homes:
            for path in sorted(glob.glob(usual, root_dir=home)) if "*" in usual else [usual]:
                # A harness may keep profiles of its own, as `profiles/<name>`.
                own = path.partition("profiles/")[2].partition("/")[0]
                if "*" not in usual or os.path.isdir(os.path.join(home, path)):
                    yield Root(os.path.join(home, path), manifest, manifest.patterns, profile or own)


def _from_variables(home: str, environ: Mapping[str, str]) -> Iterator[Root]:
    for manifest in manifests():
        for variable in manifest.variables:
            if value := environ.get(variable.name, "").strip():
                value = home + value[1:] if value == "~" or value.startswith("~/") else value
                path = os.path.normpath(os.path.join(home, variable.base, value, variable.under))
                yield Root(path, manifest, variable.patterns or manifest.patterns)
