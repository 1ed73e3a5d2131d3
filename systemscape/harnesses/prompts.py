"""The prompt logs that `surface export` writes: what was typed to any harness, and nothing of its answers."""

from collections.abc import Sequence
from datetime import UTC, datetime
from zlib import crc32

from systemscape.harnesses.manifest import Manifest, Pattern
from systemscape.harnesses.parser import Parser, iso_seconds
from systemscape.model import Json

TYPE = "typed-prompt"
SUFFIX = "-prompts.jsonl"


def prompt_record(agent: str, session: str, project: str, at: float, text: str, row: Json) -> Json:
    """One line of a prompt log. `row` is the harness's own form of it."""
    stamp = datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return {"type": TYPE, "agent": agent, "session": session, "project": project, "at": stamp, "text": text, "row": row}


class PromptsParser(Parser):
    format = "prompts"
    echo = True

    @classmethod
    def recognises(cls, records: Sequence[Json]) -> bool:
        return records[0].get("type") == TYPE

    def feed(self, record: Json, offset: int) -> None:
        if record["type"] != TYPE:
            self.log.unknown(str(record["type"]))
            return
        agent, project, text, at = record["agent"], record["project"], record["text"], iso_seconds(record["at"])
        id = record["session"] or f"{agent} prompts in {project}"
        key = f"{id}:{record['at']}:{crc32(text.encode(errors='replace')):x}"
        session = self.log.session(id)
        session.describe(agent=agent, project=project)
        if self.detail:
            self.detail.identify(TYPE, id)
        (session.note if text.startswith(("/", "!")) else session.prompt)(key, at, text)
        session.end_turn(at)
        session.exit(at)


MANIFESTS = (
    Manifest(name="prompts", title="Exported prompts", homes=(), patterns=(Pattern("*" + SUFFIX, PromptsParser),)),
)
