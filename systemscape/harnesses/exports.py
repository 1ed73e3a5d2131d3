"""What `surface` needs to know beyond the manifests: which rows of a shared file belong to which project."""

from typing import NamedTuple


class Fields(NamedTuple):
    """The names under which a prompt log keeps each fact."""

    text: str
    time: str
    per_second: int  # units of `time`
    session: str
    project: str = ""  # empty where only the session's own log names it


class PromptLog(NamedTuple):
    """Every project's typed prompts, in JSONL or else in one table of a database."""

    glob: str
    fields: Fields
    table: str = ""


class Index(NamedTuple):
    """JSONL that says things about sessions, exported in its own format. One field places each row."""

    glob: str
    session: str = ""
    project: str = ""


class Table(NamedTuple):
    """Only the columns named here are ever exported."""

    name: str
    session: str  # the column that holds a session's id
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    project: str = ""  # in a table of sessions, the column that holds the working folder
    needs: tuple[str, ...] = ()  # and the tables that hold their content


class Tables(NamedTuple):
    """History that shares a database with credentials, exported as a new database of the same shape."""

    glob: str
    tables: tuple[Table, ...]


class Headers(NamedTuple):
    """Logs whose first record names a session and its project, each by a path of keys."""

    glob: str
    session: tuple[str, ...]
    project: tuple[str, ...]


Export = PromptLog | Index | Tables

_TIMES = ("time_created", "time_updated")
_SESSION = ("id", "directory", *_TIMES)
_SESSION_EXTRAS = ("project_id", "parent_id", "fork_session_id", "title", "version", "revert", "agent", "model")

EXPORTS: dict[str, tuple[Export, ...]] = {
    "claude": (PromptLog("history.jsonl", Fields("display", "timestamp", 1000, "sessionId", "project")),),
    "codex": (PromptLog("history.jsonl", Fields("text", "ts", 1, "session_id")), Index("session_index.jsonl", "id")),
    "omp": (PromptLog("agent/history.db", Fields("prompt", "created_at", 1, "session_id", "cwd"), "history"),),
    "antigravity": (
        PromptLog("history.jsonl", Fields("display", "timestamp", 1000, "conversationId", "workspace")),
        Index("history.jsonl", project="workspace"),
    ),
    "opencode": (
        Tables(
            "opencode*.db",
            (
                Table("session", "id", _SESSION, (*_SESSION_EXTRAS, "time_archived"), "directory", ("message", "part")),
                Table("session_v2", "id", _SESSION, _SESSION_EXTRAS, "directory", ("session_message",)),
                Table("message", "session_id", ("id", "session_id", *_TIMES, "data")),
                Table("part", "session_id", ("id", "message_id", "session_id", *_TIMES, "data")),
                Table("session_message", "session_id", ("id", "session_id", "type", "data"), ("seq", *_TIMES)),
            ),
        ),
    ),
}

HEADERS = {"codex": Headers("**/rollout-*.jsonl*", ("payload", "id"), ("payload", "cwd"))}

# Where `project_key` is only a first choice: this file in a project's folder names its owner, and a later project
# with the same key gets `-1`, `-2` and so on after it.
OWNER_FILES = {"gemini": ".project_root"}
