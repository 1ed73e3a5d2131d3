"""The reader: a whole transcript, or a folder of them. It knows no native format."""

from systemscape.ui.reader.keys import KEYS
from systemscape.ui.reader.widget import Reader

__all__ = ["KEYS", "Reader"]
