"""Short ways to look at a transcript."""

import json
import sys

from systemscape.transcript import Transcript
from tests.harnesses.builders import Opencode
from tests.harnesses.native import Claude

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

compress = zstd.compress
MIB = 1 << 20
TOKEN = "ghp_" + "aB3dE5fG7h" * 3


def opened(path, format="auto", **options):
    transcript = Transcript(path, format, **options)
    transcript.drain()
    return transcript


def told(transcript):
    return [message.text for message in transcript]


def problems(transcript):
    return [(found.line, found.message, found.count) for found in transcript.diagnostics]


def lines(records):
    return b"".join(json.dumps(record, separators=(",", ":")).encode() + b"\n" for record in records)


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def bomb(folder, junk):
    """A zstd log with junk between its two messages."""
    first, last = Claude().user("before").say("after").records
    (path := folder / "bomb.jsonl.zst").write_bytes(compress(lines([first]) + junk + b"\n" + lines([last])))
    return path


def long_session(home):
    """A database session that is too long to load at once."""
    store = Opencode(home).session()
    for turn in range(60):
        store.prompt(f"ask {turn}.").say("filler " * 5000)
    return store.say("The end.").save()
