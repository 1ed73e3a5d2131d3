"""The commands and their flags."""

import argparse
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from systemscape import __version__
from systemscape.text import Gate

_NOTIFIERS = ("bell", "desktop", "tmux")
_HOST = re.compile(r"[\w\[][\w.@:%/\[\]-]{0,254}", re.ASCII)
_COMMANDS = {
    "status": "one line for a status bar",
    "sources": "where it looked, what it found, and what it left out",
    "view": "read a whole transcript, or browse a folder of them",
    "surface": "bring a container's history to the host",
}
_SOURCE_FLAGS = ("demo", "workspace", "archive", "root", "remote")
_REFUSED = {  # flags that a command cannot honour, and that would mislead if it ignored them
    "status": ("json",),
    "view": (*_SOURCE_FLAGS, "home"),
    "surface": (*_SOURCE_FLAGS, "private"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"systemscape: {Gate().name(message)}\n")


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="systemscape", description="An always-on terminal scene of what your coding agents are doing."
    )
    parser.add_argument("--version", action="version", version=f"systemscape {__version__}")
    screen = _screen_flags(parser)
    screen.add_argument("--flat", action="store_true", help="start in flat mode: a table over a live feed")
    screen.add_argument("--activity", action="store_true", help=argparse.SUPPRESS)
    screen.add_argument("--fps", type=_fps, default=24, metavar="N", help="frames a second (default 24; 0 holds still)")
    screen.add_argument(
        "--notify",
        type=_notifiers,
        nargs="?",
        const=_NOTIFIERS,
        default=("bell",),
        metavar="WAYS",
        help="how to alert: off, or any of bell,desktop,tmux (default bell; all three with no value)",
    )
    _output_flags(parser).add_argument("--follow", action="store_true", help="with --json: one object a line, for ever")
    _source_flags(parser)
    _privacy_flags(parser)

    commands = parser.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    # A flag may stand before its command or after it, so a command's own copy sets no default.
    status, sources, view, surface = (
        commands.add_parser(name, help=text, description=text, argument_default=argparse.SUPPRESS)
        for name, text in _COMMANDS.items()
    )
    status.add_argument("--tmux", action="store_true", default=False, help="colour it with tmux's style codes")
    status.add_argument("--ascii", action="store_true", help="use ASCII marks")
    sources.add_argument("--json", action="store_true", help="print it as JSON")
    view.add_argument("path", type=_existing, metavar="PATH", help="a log or a folder")
    view.add_argument("--format", default="auto", metavar="F", help="auto (the default), a format's name, or generic")
    _output_flags(view)
    _screen_flags(view)
    for command in (status, sources):
        _source_flags(command)
    for command in (status, sources, view):
        _privacy_flags(command)
    if "surface" in arguments:
        from systemscape.cli.surface import add_arguments

        add_arguments(surface)

    parser.set_defaults(colors="auto")
    args = parser.parse_args(arguments)
    for flag in _REFUSED.get(args.command, ()):
        if getattr(args, flag):
            parser.error(f"--{flag} cannot be used with {args.command}")
    if args.private and args.show_secrets:
        parser.error("--show-secrets cannot be used with --private")
    if args.text and args.json:
        parser.error("choose one of --text and --json")
    if args.follow and (not args.json or args.command):
        parser.error("--follow goes with --json, and with no command")
    if args.demo and args.home:
        parser.error("--demo makes a home of its own, so it cannot be used with --home")
    if args.remote_command and not args.remote:
        parser.error("--remote-command needs a --remote")
    return args


def _screen_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("screen")
    group.add_argument("--colors", choices=("auto", "24bit", "256", "16", "none"), help="colour depth (default auto)")
    group.add_argument("--ascii", action="store_true", help="draw with ASCII only")
    return group


def _output_flags(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("output")
    group.add_argument("--text", action="store_true", help="print as text and exit (the default when piped)")
    group.add_argument("--json", action="store_true", help="print as JSON and exit")
    return group


def _source_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sources").add_argument
    add("--demo", action="store_true", help="watch a simulated team; no real history is opened")
    add("--home", type=_folder, metavar="PATH", help="search this home only, ignoring the environment")
    add("--workspace", type=_folder, metavar="PATH", help="an Agentbox workspace, with its profiles and archive")
    add("--archive", type=_existing, metavar="PATH", help="an Agentbox event archive")
    add("--root", type=_existing, action="append", metavar="PATH", help="one more folder or log to read (repeatable)")
    add("--remote", type=_host, action="append", metavar="HOST", help="add a machine's sessions, over ssh (repeatable)")
    add("--remote-command", metavar="COMMAND", help="how to start systemscape there (default systemscape)")


def _privacy_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("privacy").add_argument
    add("--private", action="store_true", help="show no prompt, command, title, path or project name")
    add("--show-secrets", action="store_true", help="do not mask credentials")


def _existing(text: str) -> Path:
    path = Path(os.path.expanduser(text))
    try:
        os.stat(path if text else "")
    except OSError as error:
        raise argparse.ArgumentTypeError(f"{text}: {error.strerror}") from None
    return path


def _folder(text: str) -> Path:
    path = _existing(text)
    if not path.is_dir():
        raise argparse.ArgumentTypeError(f"{text}: not a folder")
    return path


def _fps(text: str) -> int:
    if not text.isdecimal() or int(text) > 120:
        raise argparse.ArgumentTypeError(f"{text}: give a whole number from 0 to 120")
    return int(text)


def _notifiers(text: str) -> tuple[str, ...]:
    ways = () if text == "off" else tuple(text.split(","))
    if not set(ways) <= set(_NOTIFIERS):
        raise argparse.ArgumentTypeError(f"{text}: give off, or any of {','.join(_NOTIFIERS)}")
    return ways


def _host(text: str) -> str:
    if not _HOST.fullmatch(text):
        raise argparse.ArgumentTypeError(f"{text}: not a host name, such as devbox or me@devbox")
    return text
