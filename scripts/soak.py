"""Shows that systemscape can be left running, on simulated history in a temporary folder.

    python scripts/soak.py              a simulated week through the real pipeline and screen
    python scripts/soak.py --live 20    the real program for 20 minutes in tmux, with random keys and resizes

Every event must be announced and counted once, and memory, descriptors and poll time must stay flat. The exit status
is 1 if there was a fault.
"""

import argparse
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from soaking.live import live
from soaking.week import week

WEEK_RATE, LIVE_RATE = 3.2, 100  # events a second


def _positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise argparse.ArgumentTypeError(f"{text}: give a number above 0")
    return float(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--days", type=_positive, default=7, help="of simulated work (default: 7)")
    length.add_argument("--live", type=_positive, metavar="MINUTES", help="run the real program instead")
    parser.add_argument("--rate", type=_positive, help=f"events a second (default: {WEEK_RATE}; live, {LIVE_RATE})")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the logs are not left behind

    faults = 0
    with TemporaryDirectory(prefix="systemscape-soak-") as home:
        if args.live:
            run = live(Path(home), args.live, args.rate or LIVE_RATE, args.seed)
        else:
            run = week(Path(home), args.days, args.rate or WEEK_RATE, args.seed)
        for fault in run:
            print(f"FAULT  {fault}", flush=True)
            faults += 1
    print(f"faults: {faults}")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
