"""Pi, and its fork omp."""

from systemscape.harnesses.manifest import Layout, Manifest, PathClass, Pattern, Place, Variable
from systemscape.harnesses.pi.session import OmpParser, PiParser

_TITLE_SLOT_BYTES = 256
_DASHES = str.maketrans("/\\:", "---")


def _pi_key(folder: str, home: str) -> str:
    return f"--{folder.removeprefix('/').translate(_DASHES)}--"


def _omp_key(folder: str, home: str) -> str:
    for base, name in ((home.rstrip("/"), ""), ("/tmp", "-tmp")):
        if folder == base or folder.startswith(base + "/"):
            return name + folder[len(base) :].translate(_DASHES) or "-"
    return _pi_key(folder, home)


def _with_children(folder: str, parser: type[PiParser]) -> tuple[Pattern, ...]:
    return (
        Pattern(f"{folder}*.jsonl", parser, mutable_head=_TITLE_SLOT_BYTES),
        Pattern(f"{folder}*_*/**/*.jsonl", parser, child=True, mutable_head=_TITLE_SLOT_BYTES),
    )


MANIFESTS = (
    Manifest(
        name="pi",
        title="Pi",
        homes=(".pi/agent", ".pi-*/agent"),
        patterns=(Pattern("sessions/*/*.jsonl", PiParser),),
        places=(
            Place("sessions", PathClass.HISTORY, Layout.PROJECT_KEYED),
            *(Place(name, PathClass.AUTH) for name in ("auth.json", "mcp-auth.json", "models.json", "mcp.json")),
            Place("settings.json", PathClass.CONFIG),
            *(
                Place(name, PathClass.CONFIG, Layout.UNIQUE_NAMES)
                for name in ("extensions", "skills", "prompts", "themes")
            ),
            *(Place(name, PathClass.CACHE, Layout.UNIQUE_NAMES) for name in ("bin", "git", "npm")),
        ),
        # omp obeys these too. Its files are read once, from here, and name themselves by their title slot.
        variables=(
            Variable("PI_CODING_AGENT_DIR", patterns=_with_children("sessions/*/", PiParser)),
            Variable("PI_CODING_AGENT_SESSION_DIR", patterns=_with_children("", PiParser)),
        ),
        project_key=_pi_key,
        programs=("pi",),
    ),
    Manifest(
        name="omp",
        title="omp",
        homes=(".omp", ".omp/profiles/*", ".omp-*", ".local/share/omp"),
        patterns=_with_children("agent/sessions/*/", OmpParser) + _with_children("sessions/*/", OmpParser),
        places=(
            Place("agent/sessions", PathClass.HISTORY, Layout.PROJECT_KEYED),
            Place("agent/blobs", PathClass.HISTORY, Layout.UNIQUE_NAMES),
            Place("agent/history.db", PathClass.HISTORY),
            *(
                Place(folder + name, PathClass.AUTH)
                for folder in ("agent/", "")
                for name in ("agent.db*", "models.yml", "config.yml", "mcp.json", "secret-placeholder.key", ".env")
            ),
            *(
                Place(name, PathClass.CONFIG, Layout.UNIQUE_NAMES)
                for name in ("agent/extensions", "agent/skills", "plugins")
            ),
            *(Place(name, PathClass.CACHE, Layout.UNIQUE_NAMES) for name in ("cache", "logs", "natives")),
        ),
        variables=(Variable("PI_CONFIG_DIR"), Variable("XDG_DATA_HOME", under="omp")),
        project_key=_omp_key,
        programs=("omp",),
    ),
)
