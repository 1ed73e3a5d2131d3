"""What a harness declares, as data: where its files are, what each one is, and which parser reads it."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from systemscape.harnesses.parser import Parser


class PathClass(StrEnum):
    HISTORY = "history"
    LIVE = "live state"
    CONFIG = "config"
    CACHE = "cache"
    AUTH = "auth"  # holds credentials, even if it holds history too


class Layout(StrEnum):
    """How projects share a path, which decides whether a container can be given it."""

    PROJECT_KEYED = "project-keyed"  # a folder with one subfolder for each project, named by `project_key`
    UNIQUE_NAMES = "unique names"  # a folder where every project's files lie together
    SINGLE_FILE = "single file"


class Storage(StrEnum):
    LINES = "lines"  # JSONL that grows, plain or in zstd frames
    DOCUMENT = "document"  # one JSON value, rewritten whole
    DATABASE = "database"  # SQLite


@dataclass(frozen=True, slots=True)
class Place:
    """A path under a root, as a glob, and its class."""

    glob: str
    path_class: PathClass
    layout: Layout = Layout.SINGLE_FILE


@dataclass(frozen=True, slots=True)
class Variable:
    """An environment variable that adds the root `<value>/<under>`. A relative value starts at `~/<base>`."""

    name: str
    under: str = ""
    base: str = ""
    patterns: "tuple[Pattern, ...]" = ()  # where the root is not laid out like the harness's others


@dataclass(frozen=True, slots=True)
class Pattern:
    """Files to read. In a glob, `*` stays within a name and never matches a leading dot; `**` is any depth."""

    glob: str
    parser: type[Parser]
    storage: Storage = Storage.LINES
    sidecar: bool = False  # it only says things about sessions in other files, and takes no slot
    live: bool = False  # a sidecar that changes with its session's state, and is polled as often as an active log
    child: bool = False  # a subagent's log, which gives way to its parent's when slots are short
    mutable_head: int = 0  # bytes at the start that are overwritten in place, and so prove no rewrite
    # Of files that hold the same thing, only the best is read: from a path, the thing's name and the file's merit.
    rival: Callable[[str], tuple[str, int]] | None = None


@dataclass(frozen=True)
class Manifest:
    name: str  # the `agent` of its sessions
    title: str
    homes: tuple[str, ...]  # globs of its roots under a home or a profile; the first is the usual one
    patterns: tuple[Pattern, ...]
    places: tuple[Place, ...] = ()
    variables: tuple[Variable, ...] = ()
    project_key: Callable[[str, str], str] | None = None  # (working folder, home) to the name of its subfolder
    programs: tuple[str, ...] = ()  # the names of its executables or scripts
    holds_log: bool = False  # its process keeps a session's log open for as long as the session lives
    lock: str = ""  # the file under a root that its process keeps locked while session `{id}` lives
    daemon: str = ""  # the argument that marks its process as shared by many sessions
    unread: tuple[tuple[str, str], ...] = ()  # history that is reported and not read: its path, and what to do

    @cached_property
    def found_by_folder(self) -> bool:
        """Whether nothing but its working folder ties a process to a session."""
        return (
            bool(self.programs) and not self.holds_log and all(p.path_class is not PathClass.LIVE for p in self.places)
        )
