"""Which project a working folder belongs to, by its path alone."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

NOWHERE = "elsewhere"
# app/.claude/worktrees/y, app/.worktrees/y, app.worktrees/feat/x, app-worktrees/y
_WORKTREE = re.compile(r"(.*?[^/])(?:/\.[\w-]+/worktrees/([^/]+).*|/\.?worktrees/([^/]+).*|[._-]worktrees/(.+))")
# ~/.codex/worktrees/1a2b/app: a tool's own pool, where only the last name says whose it is
_POOLED = re.compile(r"((?:/home/[^/]+|/Users/[^/]+|/root)/\.[\w-]+/worktrees)/([^/]+)/([^/]+).*")


class Address(NamedTuple):
    repository: str
    worktree: str = ""


@lru_cache(maxsize=1024)
def address(project: str) -> Address:
    project = project.replace("\\", "/").rstrip("/") or project
    if match := _POOLED.fullmatch(project):
        return Address(f"{match[1]}/{match[3]}", match[2])
    if match := _WORKTREE.fullmatch(project):
        return Address(match[1], match[2] or match[3] or match[4])
    return Address(project)


@lru_cache(maxsize=1024)
def key(project: str, host: str = "") -> str:
    """The same for a repository and its worktrees, and safe to show in private mode."""
    return f"{zlib.crc32(f'{host}:{address(project).repository}'.encode()):08x}"


def names(repositories: Iterable[str]) -> dict[str, str]:
    """A short name for each: its last folder, with as many parents as it takes to tell it from the others."""
    parts = {repository: repository.strip("/").split("/") for repository in repositories}
    found: dict[str, str] = {}
    depth = 0
    while parts:
        depth += 1
        tried = {repository: "/".join(segments[-depth:]) for repository, segments in parts.items()}
        uses = Counter(tried.values())
        for repository, name in tried.items():
            if uses[name] == 1 or depth >= len(parts[repository]):
                found[repository] = name or repository or NOWHERE
                del parts[repository]
    return found
