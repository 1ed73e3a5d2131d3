"""From signals to sessions: dedupe, retention, states and alerts. Nothing here knows which harness wrote a log."""

from systemscape.activity.alerts import Alert
from systemscape.activity.history import Day
from systemscape.activity.monitor import Monitor
from systemscape.activity.reread import Reread

__all__ = ["Alert", "Day", "Monitor", "Reread"]
