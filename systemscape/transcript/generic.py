"""A lossy view of any JSON or JSONL: it guesses at a speaker, a time and a text, and shows the rest as JSON."""

from collections.abc import Iterator
from typing import Any

from systemscape.harnesses.parser import Parser, iso_seconds
from systemscape.transcript.calls import as_json

_SPEAKERS = ("role", "speaker", "author", "from", "type", "level")
_TIMES = ("timestamp", "time", "created_at", "createdAt", "ts", "date")
_TEXTS = ("text", "content", "message", "msg", "parts", "body", "value", "payload", "data")
_HUMANS = ("user", "human")
_MODELS = ("assistant", "model", "ai", "gpt", "agent")
_DEEPEST = 6
_LATEST_SECONDS = 1e11  # a larger number is in milliseconds


def records_of(document: Any) -> list[Any]:
    """A document's items: those of a list, or of the list of messages in an object, after the object's other fields."""
    if type(document) is dict:
        for name in ("messages", "conversations", "events", "items", "history"):
            if type(document.get(name)) is list:
                rest = {key: value for key, value in document.items() if key != name}
                return [rest] * bool(rest) + list(document[name])
    return document if type(document) is list else [document]


def _texts(value: Any, depth: int = 0) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif depth < _DEEPEST and type(value) in (list, dict):
        for item in value if type(value) is list else (value[name] for name in _TEXTS if name in value):
            yield from _texts(item, depth + 1)


def _seconds(stamp: Any) -> float:
    if type(stamp) in (int, float):
        seconds = float(stamp if stamp < _LATEST_SECONDS else stamp / 1000)
        return seconds if 0 < seconds < _LATEST_SECONDS else 0
    return iso_seconds(stamp)


class GenericParser(Parser):
    format = "generic"

    def feed(self, record: Any, offset: int) -> None:
        fields = record if type(record) is dict else {}
        inner = fields["message"] if type(fields.get("message")) is dict else {}
        speaker = next(
            (part[name] for name in _SPEAKERS for part in (inner, fields) if type(part.get(name)) is str), ""
        )
        at = next((_seconds(fields[name]) for name in _TIMES if name in fields), 0)
        text = "\n".join(_texts(record)) or as_json(record)
        sink, key = self.log.session(self.path), str(offset)
        if self.detail:
            self.detail.identify(speaker)
        if speaker.lower() in _HUMANS:
            sink.prompt(key, at, text)
        elif speaker.lower() in _MODELS:
            sink.reply(key, at, text)
        else:
            sink.note(key, at, f"{speaker}: {text}" if speaker else text)
