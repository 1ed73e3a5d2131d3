"""Where to look: each harness's roots under a home, its variables, the profiles, the archive and the flags."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from systemscape.collect.files import changed_at, is_settled, modified_at
from systemscape.collect.globs import matcher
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

    @property
    def key(self) -> tuple[str, str]:
        return self.path, self.manifest.name if self.manifest else ""

    def may_exist(self) -> bool:
        """True too where a folder above it cannot be searched, which is worth a report."""
        try:
            os.stat(self.path)
        except OSError as error:
            return not isinstance(error, FileNotFoundError | NotADirectoryError)
        return True


class Scout:
    """Expands globs of folders, and remembers the folders in which a new root would appear."""

    def __init__(self) -> None:
        self._stamps: dict[str, float] = {}
        self._names: dict[str, list[str]] = {}

    def watch(self, folder: str) -> None:
        if folder not in self._names:
            changed = changed_at(folder)
            self._stamps[folder] = changed if is_settled(changed) else -1

    def expand(self, base: str, glob: str) -> list[str]:
        paths = [base]
        for segment in glob.split("/"):
            matches = matcher(segment)
            paths = [f"{path}/{name}" for path in paths for name in filter(matches, self._list(path))]
            if not paths:
                break
        return [os.path.normpath(path) for path in paths if os.path.isdir(path)]

    def outdated(self) -> bool:
        """A home changes whenever a program saves its settings, which seldom adds a name."""
        for folder in [folder for folder, stamp in self._stamps.items() if changed_at(folder) != stamp]:
            if folder not in self._names or self._names.pop(folder) != self._list(folder):
                return True
        return False

    def _list(self, folder: str) -> list[str]:
        if folder not in self._names:
            self.watch(folder)
            try:
                self._names[folder] = sorted(os.listdir(folder))
            except OSError:
                self._names[folder] = []
        return self._names[folder]


class Survey(NamedTuple):
    tried: list[Root]  # whether or not they exist
    scout: Scout
    omitted_profiles: int = 0


def survey(scope: Scope) -> Survey:
    home, scout = os.path.abspath(scope.home), Scout()
    named = list(_from_variables(home, scope.environ))
    tried = [*_under(scout, home, ""), *named]
    profiles: list[str] = []
    archive = scope.archive
    if scope.workspace:
        archive = archive or scope.workspace / ".agentbox" / "agent-events"
        profiles = scout.expand(os.path.abspath(scope.workspace / "profiles"), "*")
        profiles.sort(key=modified_at, reverse=True)
        for profile in sorted(profiles[:PROFILE_LIMIT]):
            tried += _under(scout, profile, os.path.basename(profile))
    flagged = [*_archive(archive), *(Root(os.path.realpath(path), None) for path in scope.roots)]
    for root in named + flagged:
        scout.watch(os.path.dirname(root.path))
    distinct: dict[tuple[str, str], Root] = {}
    for root in tried + flagged:
        distinct.setdefault(root.key, root)
    return Survey(list(distinct.values()), scout, max(0, len(profiles) - PROFILE_LIMIT))


def _under(scout: Scout, home: str, profile: str) -> Iterator[Root]:
    for manifest in manifests():
        for usual in manifest.homes:
            paths = scout.expand(home, usual)
            if not profile and "*" not in usual:
                paths = [os.path.join(home, usual)]
            for path in paths:
                own = os.path.basename(path) if usual.endswith("profiles/*") else ""  # a harness's own kind of profile
                yield Root(path, manifest, manifest.patterns, profile or own)


def _archive(path: Path | None) -> Iterator[Root]:
    """The archive's current file stands for its rotations too. Any other file is read alone."""
    for manifest in manifests():
        if path and manifest.name == ARCHIVE:
            folder = path.parent if path.name == manifest.patterns[0].glob else path
            yield Root(os.path.abspath(folder), manifest, manifest.patterns)


def _from_variables(home: str, environ: Mapping[str, str]) -> Iterator[Root]:
    for manifest in manifests():
        for variable in manifest.variables:
            if value := environ.get(variable.name, "").strip():
                value = home + value[1:] if value == "~" or value.startswith("~/") else value
                path = os.path.normpath(os.path.join(home, variable.base, value, variable.under))
                yield Root(path, manifest, variable.patterns or manifest.patterns)
