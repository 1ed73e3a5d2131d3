"""This host's CPU and memory use over the last two hours."""

from collections import deque

import psutil

SAMPLE_SECONDS = 30
_SAMPLES = 240


class Load:
    def __init__(self) -> None:
        self.cpu: deque[float] = deque(maxlen=_SAMPLES)  # 0 to 1, oldest first
        self.memory: deque[float] = deque(maxlen=_SAMPLES)

    def sample(self) -> None:
        since_last = psutil.cpu_percent() / 100
        # The first reading has no interval behind it, so the load average stands in.
        self.cpu.append(since_last if self.cpu else min(1.0, psutil.getloadavg()[0] / (psutil.cpu_count() or 1)))
        self.memory.append(psutil.virtual_memory().percent / 100)
