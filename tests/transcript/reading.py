"""Short ways to look at a transcript."""

import json
import sys

from systemscape.transcript import Transcript

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

compress = zstd.compress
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
