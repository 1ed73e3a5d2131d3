"""The values that flow between packages. Nothing here knows a harness or a screen."""

from systemscape.model.coverage import Coverage, Host
from systemscape.model.events import Action, Band, Cause, Event, Kind, Origin
from systemscape.model.records import Json, Record
from systemscape.model.sessions import Clash, Counts, Session, State, Tokens
from systemscape.model.signals import Detail, Log, NestedCall, Presence, Sink, Status, Wait

__all__ = [
    "Action",
    "Band",
    "Cause",
    "Clash",
    "Counts",
    "Coverage",
    "Detail",
    "Event",
    "Host",
    "Json",
    "Kind",
    "Log",
    "NestedCall",
    "Origin",
    "Presence",
    "Record",
    "Session",
    "Sink",
    "State",
    "Status",
    "Tokens",
    "Wait",
]
