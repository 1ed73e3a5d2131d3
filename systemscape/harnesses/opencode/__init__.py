"""opencode, versions 1 and 2."""

from systemscape.harnesses.manifest import Layout, Manifest, PathClass, Pattern, Place, Storage, Variable
from systemscape.harnesses.opencode.messages import OpencodeParser

MANIFESTS = (
    Manifest(
        name="opencode",
        title="opencode",
        homes=(".local/share/opencode",),
        patterns=(Pattern("opencode*.db", OpencodeParser, Storage.DATABASE),),
        places=(
            *(Place(name, PathClass.AUTH) for name in ("opencode*.db*", "auth.json", "mcp-auth.json")),
            Place("storage", PathClass.HISTORY, Layout.UNIQUE_NAMES),
            *(Place(name, PathClass.CACHE, Layout.UNIQUE_NAMES) for name in ("snapshot", "tool-output", "log", "bin")),
        ),
        variables=(
            Variable("XDG_DATA_HOME", under="opencode"),
            Variable("OPENCODE_DB", base=".local/share/opencode"),
        ),
        programs=("opencode", ".opencode", "opencode2"),
        unread=(("storage/session", "history from before opencode 1.2; a later opencode moves it into its database"),),
    ),
)
