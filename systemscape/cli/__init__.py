"""The command line. Each command imports only what it needs, as `status` has to start in a blink."""

import gc
import os
import signal
import sys
from collections.abc import Mapping, Sequence


def main(arguments: Sequence[str] | None = None, environ: Mapping[str, str] = os.environ) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start a thread for each core
    gc.disable()  # imports make no garbage; whatever runs for more than a blink turns it on again
    from systemscape.cli.arguments import parse
    from systemscape.cli.commands import run

    args = parse(sys.argv[1:] if arguments is None else arguments)
    if not sys.stdout:
        sys.exit("systemscape: standard output is closed")
    try:
        code = run(args, environ)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python would flush it again as it exits
        if isinstance(error, BrokenPipeError):  # as in `systemscape --text | head`, which is no fault
            return 0
        print(f"systemscape: {error.strerror or error}", file=sys.stderr)
        return 1
    return code
