"""DeepSeek Harness (dsh)."""

import os

from systemscape.harnesses.deepseek.session import DeepSeekParser
from systemscape.harnesses.manifest import Layout, Manifest, PathClass, Pattern, Place, Variable

_LONGEST_KEY = 251


def _generation(path: str) -> tuple[str, int]:
    """Resuming an old session writes all of it again, as `session.v<N>`, and leaves the old file."""
    folder, name = os.path.split(path)
    version = name.removeprefix("session.v").partition(".")[0]
    return folder, 2 * (int(version) if version.isdecimal() else 0) + name.endswith(".zstd")


def _project_key(folder: str, home: str) -> str:
    """Runs of separators become a dash, and an unusual character becomes its UTF-16 units as `~XXXX`."""
    names = filter(None, folder.replace("\\", "/").replace(":", "/").split("/"))
    return f"--{''.join(map(_escaped, '-'.join(names))).lstrip('-')[:_LONGEST_KEY] or 'root'}--"


def _escaped(character: str) -> str:
    if character.isascii() and (character.isalnum() or character in "._-"):
        return character
    return "~" + character.encode("utf-16-be", "surrogatepass").hex("~", 2).upper()


MANIFESTS = (
    Manifest(
        name="deepseek",
        title="DeepSeek Harness",
        homes=(".dsh", ".dsh-*"),
        patterns=tuple(
            Pattern(f"sessions/*/*/session*.{suffix}", DeepSeekParser, rival=_generation)
            for suffix in ("jsonl.zstd", "jsonl")
        ),
        places=(
            Place("sessions", PathClass.HISTORY, Layout.PROJECT_KEYED),
            Place(".credentials.yaml", PathClass.AUTH),
            Place(".env", PathClass.AUTH),
            Place("settings.yaml", PathClass.CONFIG),
            Place("profiles", PathClass.CONFIG, Layout.UNIQUE_NAMES),
        ),
        variables=(Variable("DSH_HOME"),),
        project_key=_project_key,
        programs=("dsh",),
    ),
)
