"""Everything that is known about each harness: a manifest and a parser, in one module or package each."""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from systemscape.harnesses.manifest import Manifest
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
