"""Everything that is known about each harness: a manifest and a parser, in one module or package each."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from systemscape.harnesses.manifest import Layout, Manifest, PathClass
from systemscape.harnesses.parser import SHAPE_ERRORS, Parser
from systemscape.model import Json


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
    paths = {os.path.abspath(path), os.path.realpath(path)}
    return any(fnmatchcase(path, glob) for glob in _auth_globs() for path in paths)


@cache
def _auth_globs() -> tuple[str, ...]:
    globs = []
    for manifest in manifests():
        for place in manifest.places:
            if place.path_class is not PathClass.AUTH:
                continue
            if place.layout is not Layout.SINGLE_FILE:  # a folder's name, such as `backups`, means nothing elsewhere
                globs += [f"*/{home}/{place.glob}{inside}" for home in manifest.homes for inside in ("", "/*")]
            elif not any(fnmatchcase(pattern.glob.replace("*", ""), place.glob) for pattern in manifest.patterns):
                globs.append(f"*/{place.glob}")
    return tuple(globs)
