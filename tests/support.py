"""Reading logs through the real pipeline, and writing small ones."""

import time
from pathlib import Path

from systemscape.activity import Monitor
from systemscape.activity.alone import read_alone
from systemscape.activity.processes import ProcessTable
from systemscape.collect import Scope

FIXTURES = Path(__file__).parent.parent / "fixtures"

read_log = read_alone


def read_home(path, now=None, **options):
    """A drained Monitor that sees no processes."""
    options.setdefault("processes", ProcessTable())
    monitor = Monitor(Scope(Path(path)), clock=time.time if now is None else lambda: now, **options)
    monitor.drain()
    return monitor
