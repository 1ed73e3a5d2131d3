"""Reading one whole file by itself: every event, no limit on retention, no processes."""

import math
import os
import sys
import time

from systemscape.activity.coverage import cover
from systemscape.activity.evidence import Inspector
from systemscape.activity.processes import ProcessTable
from systemscape.activity.roster import Again, Roster
from systemscape.activity.sniffing import of_format
from systemscape.activity.source import Source
from systemscape.activity.store import Store
from systemscape.collect.roots import Root
from systemscape.collect.rules import Rule
from systemscape.collect.selection import Found
from systemscape.harnesses.manifest import Storage
from systemscape.model import Coverage, Event, Session
from systemscape.text import Gate


def read_alone(
    path: str | os.PathLike[str], format: str, gate: Gate | None = None
) -> tuple[list[Session], list[Event], Coverage]:
    real, gate = os.path.realpath(path), gate or Gate()
    manifest, pattern = of_format(format, Storage.DOCUMENT if real.endswith(".json") else Storage.LINES)
    found = Found(real, os.stat(real).st_mtime, Root(os.path.dirname(real), manifest), Rule(manifest, pattern))
    store = Store(gate, time.time(), sys.maxsize)
    source = Source(found, store, tail_first=False, window=None)
    source.poll(math.inf)
    source.finish()
    roster = Roster(store, Inspector(ProcessTable()))
    roster.refresh({}, again=Again.EVERYONE)
    return roster.sessions, roster.events(None, 0, math.inf, None), cover([source], store)
