"""Measures systemscape against its budgets, on simulated history in a temporary folder.

    python scripts/bench.py                 every group, in about five minutes
    python scripts/bench.py tour latency    only these
    python scripts/bench.py --scale         on homes ten times larger

The exit status is 1 if a budget was missed or a group could not be measured.
"""

import argparse
import compileall
import os
import platform
import signal
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import costs, delays, hosts, reader, replay, throughput
from benchmarks.bench import Bench, Row, Unmeasured

import systemscape

GROUPS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "tour": costs.tour,
    "wall": costs.wall,
    "drift": costs.drift,
    "hidden": costs.hidden,
    "idle": costs.idle,
    "active": costs.active,
    "harnesses": costs.idle_by_harness,
    "latency": delays.latency,
    "waking": delays.waking,
    "start": delays.start,
    "read": throughput.read_speed,
    "memory": costs.memory,
    "replay": replay.replay,
    "reader": reader.reader,
    "api": reader.api,
    "commands": throughput.commands,
    "hosts": hosts.hosts,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--seconds", type=float, default=8, help="of each steady measurement (default: 8)")
    parser.add_argument("--scale", type=float, nargs="?", const=10, default=1, help="how many times larger homes are")
    args = parser.parse_args()
    if unknown := [name for name in args.groups if name not in GROUPS]:
        parser.error(f"no group is called {unknown[0]}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that gigabytes are not left behind

    compileall.compile_dir(systemscape.__path__[0], quiet=1)  # as an installer does
    print(f"{platform.platform()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, ", end="")
    print(f"Python {platform.python_version()}, scale {args.scale:g}\n\n{Row.HEADING}", flush=True)
    met = True
    for name in args.groups or GROUPS:
        with TemporaryDirectory(prefix="systemscape-bench-") as scratch:
            try:
                for row in GROUPS[name](Bench(Path(scratch), args.seconds, args.scale)):
                    print(row.line(name), flush=True)
                    met &= row.met
            except Unmeasured as error:
                print(f"{name:<10}NOT MEASURED: {error}", flush=True)
                met = False
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
