"""What was read, and what was not."""

from dataclasses import dataclass
from typing import NamedTuple


class Host(NamedTuple):
    """A remote machine, and how the link to it stands."""

    name: str
    up: bool
    status: str  # "connected", or the cause in a few words
    failed: bool = False  # it is down, and not just still connecting


@dataclass(frozen=True, slots=True)
class Coverage:
    files: int = 0
    pending_files: int = 0  # selected, and not yet read to the end
    omitted_files: int = 0  # found, and not selected
    malformed_lines: int = 0
    skipped_lines: int = 0
    errors: int = 0
    limited: bool = False  # some limit cut something
    notes: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()  # where it looked
    hosts: tuple[Host, ...] = ()
