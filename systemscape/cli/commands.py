"""From parsed arguments to a running command."""

import argparse
import gc
import io
import signal
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from systemscape.activity import Monitor
from systemscape.activity.states import ABANDONED_SECONDS
from systemscape.collect import Scope
from systemscape.text import Gate

if TYPE_CHECKING:
    from systemscape.ui.options import Options


def run(args: argparse.Namespace, environ: Mapping[str, str]) -> int:
    for ending in (signal.SIGTERM, signal.SIGHUP):  # unwind, so that ssh is ended and the demo's folder removed
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    gate = Gate(masking=not args.show_secrets)
    interactive = sys.stdout.isatty() and sys.stdin is not None and sys.stdin.isatty()
    screen = interactive and args.command in (None, "view") and not (args.json or args.text)
    if not screen and args.command != "status":  # a screen does this once its libraries are loaded
        gc.enable()
    if args.command == "surface":
        from systemscape.cli import surface

        return surface.run(args, environ)
    if args.command == "view":
        from systemscape.cli.view import Output, view

        output: Output = "json" if args.json else "screen" if screen else "text"
        return view(args.path, args.format, output, gate, args.private, _options(args), environ)

    with _monitor(args, gate, environ) as monitor:
        if args.command == "status":
            from systemscape.cli.status import status

            monitor.drain(backfill=False)
            print(status(monitor.sessions(), monitor.coverage().hosts, tmux=args.tmux, ascii_only=args.ascii))
        elif args.command == "sources":
            from systemscape.cli.sources import print_sources

            print_sources(monitor, as_json=args.json)
        elif args.json:
            from systemscape.cli import stream

            (stream.follow if args.follow else stream.print_document)(monitor)
        elif not screen:
            from systemscape.cli.report import print_report

            print_report(monitor, ascii_only=args.ascii)
        else:
            from systemscape.ui import app

            return app.run(monitor, _options(args), environ)
    return 0


@contextmanager
def _monitor(args: argparse.Namespace, gate: Gate, environ: Mapping[str, str]) -> Iterator[Monitor]:
    with ExitStack() as stack:
        fleet = processes = None
        if args.demo:
            from systemscape import demo

            processes = demo.SimulatedProcesses()
            scope = Scope(stack.enter_context(demo.running(processes)))
        else:
            scope = Scope(args.home) if args.home else Scope.of_user(environ)
        scope = replace(
            scope,
            workspace=args.workspace or scope.workspace,
            archive=args.archive or scope.archive,
            roots=args.root or (),
        )
        if args.remote:
            from systemscape.activity.fleet import over_ssh

            fleet = over_ssh(args.remote, args.remote_command or "systemscape", environ, private=args.private)
        since = time.time() - ABANDONED_SECONDS if args.command == "status" else 0
        monitor = Monitor(scope, gate, processes=processes, private=args.private, fleet=fleet, since=since)
        stack.callback(monitor.close)
        yield monitor


def _options(args: argparse.Namespace) -> "Options":
    from systemscape.ui.options import Options

    return Options(
        flat=args.flat, fps=args.fps, colors=args.colors, ascii_only=args.ascii, notify=args.notify, demo=args.demo
    )
