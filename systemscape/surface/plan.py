"""The bind mounts that let one project's history out of a container, and let nothing else in."""

import os
import shlex
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from systemscape.collect.files import read_whole
from systemscape.harnesses.exports import EXPORTS, HEADERS, OWNER_FILES
from systemscape.harnesses.manifest import Layout, Manifest, PathClass, Place
from systemscape.model import Json
from systemscape.surface.stores import Refusal, manifest_of, own_store, stores

_OWNER_BYTES = 1 << 20
_WITHHELD = {
    PathClass.AUTH: "holds credentials",
    PathClass.CONFIG: "configuration, which can hold keys and which the host would obey",
    PathClass.CACHE: "a cache, which the scene does not need and the host would trust",
    PathClass.LIVE: "live state, whose process ids and locks mean nothing outside the container",
}
_SHARED_FILE = "one file for every project, which both sides would rewrite"


class Mount(NamedTuple):
    source: Path
    target: Path
    why: str

    @property
    def argument(self) -> str:
        """Docker reads it as one row of CSV."""
        fields = ("type=bind", f"source={self.source}", f"target={self.target}")
        return ",".join('"' + f.replace('"', '""') + '"' if "," in f or '"' in f else f for f in fields)


@dataclass(slots=True)
class Plan:
    harness: str
    project: Path
    container_home: Path
    mounts: list[Mount] = field(default_factory=list)
    withheld: dict[str, str] = field(default_factory=dict)  # a path under the store, and why it is not mounted
    root: Path | None = None  # the `--root` that reads the project's own folders

    @property
    def create(self) -> list[str]:
        return [str(mount.source) for mount in self.mounts if mount.source != self.project]

    @property
    def options(self) -> list[tuple[str, str]]:
        mounts = [("--mount", mount.argument) for mount in self.mounts]
        return [*mounts, ("--workdir", str(self.project)), ("--env", f"HOME={self.container_home}")]

    @property
    def export_command(self) -> list[str]:
        if self.harness not in EXPORTS:
            return []
        command = ["systemscape", "surface", "export", self.harness, "--project", str(self.project)]
        logs = [source for source in self.create if self.harness in HEADERS]
        return [*command, *(f"--logs={source}" for source in logs), "--home", "CONTAINER_HOME", "--out", "NEW_FOLDER"]

    def json(self) -> Json:
        return {
            "schema": 1,
            "harness": self.harness,
            "project": str(self.project),
            "create": self.create,
            "arguments": [word for option in self.options for word in option],
            "mounts": [{"source": str(m.source), "target": str(m.target), "why": m.why} for m in self.mounts],
            "withheld": [{"path": path, "why": why} for path, why in self.withheld.items()],
            "root": self.root and str(self.root),
            "export": self.export_command or None,
        }

    def script(self) -> str:
        """A shell script whose own arguments, such as the image, go to `docker run` after the plan's."""
        lines = ["# Mounted:", *(f"#   {mount.target}: {mount.why}" for mount in self.mounts), "# Not mounted:"]
        for why in dict.fromkeys(self.withheld.values()):
            lines.append(f"#   {', '.join(path for path, reason in self.withheld.items() if reason == why)}: {why}")
        if self.root:
            lines += ["# To see all of it:", f"#   systemscape --root {shlex.quote(str(self.root))}"]
        if self.export_command:
            lines += ["# For the history that is not mounted:", f"#   {shlex.join(self.export_command)}"]
        if self.create:
            lines.append(f"(umask 077 && mkdir -p {shlex.join(self.create)}) &&")
        return "\n".join([*lines, "docker run \\", *(f"  {shlex.join(o)} \\" for o in self.options), '  "$@"'])


def make_plan(
    harness: str,
    project: Path,
    home: Path,
    environ: Mapping[str, str],
    *,
    container_home: Path | None = None,
    shared: bool = False,
) -> Plan:
    """It creates nothing. Raises Refusal."""
    manifest = manifest_of(harness)
    project, home = project.resolve(), home.resolve()
    for folder in (project, home):
        if not folder.is_dir():
            raise Refusal(f"{folder} is not a folder")
    plan = Plan(harness, project, container_home or home)
    if not plan.container_home.is_absolute():
        raise Refusal(f"--container-home {container_home} is not an absolute path")
    _check_apart(project, home, environ)
    outside, inside = own_store(manifest, home, environ), plan.container_home / manifest.homes[0]
    data = home / (environ.get("XDG_DATA_HOME") or ".local/share")
    private = data / "systemscape" / f"{project.name}-{sha256(os.fsencode(project)).hexdigest()[:8]}"

    plan.mounts.append(Mount(project, project, "the working folder, at the same path, so that history names it truly"))
    for place in manifest.places:
        source, target = outside / place.glob, inside / place.glob
        if why := _why_withheld(manifest, place):
            plan.withheld[place.glob] = why
        elif place.layout is Layout.PROJECT_KEYED and manifest.project_key:
            source = _unclaimed(source / manifest.project_key(str(project), str(home)), project, harness)
            target /= manifest.project_key(str(project), str(plan.container_home))
            plan.mounts.append(Mount(source, target, "this project's own folder in the host's store"))
        elif shared:
            plan.mounts.append(Mount(source, target, "the host's own, whole: the container sees every project's"))
        else:
            plan.root = private
            why = "a folder for this project alone, as the host's would show the container every project's"
            plan.mounts.append(Mount(private / manifest.homes[0] / place.glob, target, why))
    for mount in plan.mounts:
        if any(unicodedata.category(character) in ("Cc", "Cs") for character in mount.argument):
            raise Refusal(f"a path holds a control character or is not UTF-8: {mount.argument!a}")
    return plan


def _why_withheld(manifest: Manifest, place: Place) -> str:
    if place.path_class is not PathClass.HISTORY:
        return _WITHHELD[place.path_class]
    if place.layout is Layout.SINGLE_FILE:
        return _SHARED_FILE
    for unread, what in manifest.unread:
        if f"{unread}/".startswith(f"{place.glob}/"):
            return f"never read: {what}"
    for other in manifest.places:
        if other.path_class in (PathClass.AUTH, PathClass.CONFIG) and other.glob.startswith(place.glob + "/"):
            return f"it holds {other.glob}: {_WITHHELD[other.path_class]}"
    return "its name is not fixed, so there is no one folder to mount" if "*" in place.glob else ""


def _check_apart(project: Path, home: Path, environ: Mapping[str, str]) -> None:
    """The working folder is mounted whole, so it must not be a way round the rest of the plan."""
    for manifest, store in stores(home, environ):
        if store.is_relative_to(project):
            raise Refusal(f"--project {project} holds {manifest.title}'s store {store}, credentials and all")
        for place in manifest.places if project.is_relative_to(store) else ():
            if fnmatchcase(f"{project.relative_to(store)}/", place.glob + "/*"):
                raise Refusal(f"--project {project} is part of {manifest.title}'s store {store}")
            if place.glob.startswith(f"{project.relative_to(store)}/"):
                raise Refusal(f"--project {project} holds {store / place.glob}")


def _unclaimed(folder: Path, project: Path, harness: str) -> Path:
    """The folder of that key that is this project's, or else the first that is no other project's."""
    if harness not in OWNER_FILES:
        return folder
    candidates = [folder, *(folder.with_name(f"{folder.name}-{n}") for n in range(1, 100))]
    for candidate in candidates:
        try:
            if read_whole(str(candidate / OWNER_FILES[harness]), _OWNER_BYTES).strip() == os.fsencode(project):
                return candidate
        except OSError:
            continue
    for candidate in candidates:
        if not candidate.exists() or not any(candidate.iterdir()):
            return candidate
    raise Refusal(f"{folder} and its numbered twins all belong to other projects")
