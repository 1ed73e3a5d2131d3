"""One whole log, for reading: detection, an index of offsets, branches, diagnostics and search. It knows no screen."""

from systemscape.transcript.messages import (
    END,
    START,
    Diagnostic,
    Form,
    Message,
    Part,
    Picture,
    Place,
    Refused,
    Role,
    Slip,
)
from systemscape.transcript.peeks import Peek, peek
from systemscape.transcript.phrases import Phrase
from systemscape.transcript.whole import Facts, Transcript

__all__ = [
    "END",
    "START",
    "Diagnostic",
    "Facts",
    "Form",
    "Message",
    "Part",
    "Peek",
    "Phrase",
    "Picture",
    "Place",
    "Refused",
    "Role",
    "Slip",
    "Transcript",
    "peek",
]
