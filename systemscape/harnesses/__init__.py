"""Everything that is known about each harness: a manifest and a parser, in one module or package each."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from pathlib import PurePath
from pkgutil import iter_modules

from systemscape.harnesses.manifest import Layout, Manifest, PathClass, Pattern, Storage
from systemscape.harnesses.parser import SHAPE_ERRORS, Parser
from systemscape.model import Json

_LINES_NAME = r"(?i)\.(jsonl|ndjson)(\.\d+)?(\.zstd?)?$"


@cache
def manifests() -> tuple[Manifest, ...]:
    """The `MANIFESTS` of every module here, so that a new harness needs no registration."""
    modules = (import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__))
    return tuple(manifest for module in modules for manifest in getattr(module, "MANIFESTS", ()))


@cache
def formats() -> dict[str, tuple[Manifest, type[Parser]]]:
    """Each parser of whole logs, by the name of its format."""
    found: dict[str, tuple[Manifest, type[Parser]]] = {}
    for manifest in manifests():
        for pattern in manifest.patterns:
            if pattern.parser.format:
                found.setdefault(pattern.parser.format, (manifest, pattern.parser))
    return found


def detect(records: Sequence[Json]) -> str | None:
    """The format of a file that starts with these records."""
    for name, (_, parser) in formats().items():
        try:
            if records and parser.recognises(records):
                return name
        except SHAPE_ERRORS:
            continue
    return None


def is_auth(path: str | os.PathLike[str]) -> bool:
    """Whether a path, or what it links to, is named like a credential store of any harness, or lies inside one.

    A database that holds history beside its credentials is not: it is read through an authorizer.
    """
    return any(_places(PathClass.AUTH).search(name) and not database_format(name) for name in _names(path))


def off_limits(path: str | os.PathLike[str]) -> PathClass | None:
    """The class of the place that a path is in, if a harness keeps credentials, settings or a cache there."""
    if is_auth(path):
        return PathClass.AUTH
    names = _names(path)
    return next((kind for kind in (PathClass.CONFIG, PathClass.CACHE) if any(map(_places(kind).search, names))), None)


def database_format(path: str) -> str:
    """The format of a database that is named as some harness names its own; else nothing."""
    found = (pattern for pattern in _logs(Storage.DATABASE) if PurePath(path).match(pattern.glob))
    return next((pattern.parser.format for pattern in found), "")


def is_named_like_a_log(path: str) -> bool:
    """Whether a path, and what it links to, is JSONL by its name, or is named as a harness names a JSON log."""
    documents = [pattern.glob for pattern in _logs(Storage.DOCUMENT)]
    documents += [name for name in map(os.path.basename, documents) if not name.startswith("*")]
    return all(re.search(_LINES_NAME, name) or any(map(PurePath(name).match, documents)) for name in _names(path))


def _names(path: str | os.PathLike[str]) -> set[str]:
    return {os.path.abspath(path), os.path.realpath(path)}


@cache
def _logs(storage: Storage) -> list[Pattern]:
    patterns = (pattern for manifest in manifests() for pattern in manifest.patterns)
    return [pattern for pattern in patterns if pattern.storage is storage and pattern.parser.format]


@cache
def _places(path_class: PathClass) -> re.Pattern[str]:
    """Matches the paths in every place of that class. In any case, since some file systems ignore it."""

    def either(globs: Iterable[str]) -> str:
        return "(?:" + "|".join(re.escape(glob).replace(r"\*", "[^/]*") for glob in globs) + ")"

    choices = []
    for manifest in manifests():
        places = [place for place in manifest.places if place.path_class is path_class]
        # A file's name holds wherever its harness's home has been moved. A folder's, such as `log`, does not.
        if files := [place.glob for place in places if place.layout is Layout.SINGLE_FILE]:
            choices.append(f"{either(files)}$")
        if folders := [place.glob for place in places if place.layout is not Layout.SINGLE_FILE]:
            choices.append(f"{either(manifest.homes)}/{either(folders)}(?:/|$)")
    return re.compile(f"/(?:{'|'.join(choices)})", re.IGNORECASE)
