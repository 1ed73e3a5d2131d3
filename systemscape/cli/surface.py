"""`systemscape surface`: plans a container's mounts, and exports what cannot be mounted."""

import argparse
import sys
from collections.abc import Mapping
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="surface_action", required=True, metavar="plan|export")
    plan = actions.add_parser(
        "plan",
        help="print the docker run arguments that let a project's history out",
        argument_default=argparse.SUPPRESS,  # --home and --json may stand before the command
    )
    plan.set_defaults(container_home=None, shared=False)
    export = actions.add_parser("export", help="copy a project's rows out of the files that cannot be mounted")
    for action in (plan, export):
        action.add_argument("harness", metavar="HARNESS", help="claude, codex, opencode and so on")
        action.add_argument("--project", type=_path, required=True, metavar="PATH", help="the working folder")
    plan.add_argument("--home", type=_path, metavar="DIR", help="the host's home, if not your own")
    plan.add_argument("--container-home", type=_path, metavar="DIR", help="HOME in the container (default: the host's)")
    plan.add_argument("--shared", action="store_true", help="mount the host's own folders that mix all projects")
    plan.add_argument("--json", action="store_true", help="print JSON instead of a shell script")
    export.add_argument("--home", type=_path, required=True, metavar="DIR", help="the container's home, on this host")
    export.add_argument("--out", type=_path, required=True, metavar="DIR", help="a folder to create")
    export.add_argument(
        "--logs", type=_path, action="append", default=[], metavar="DIR", help="session logs that were mounted away"
    )


def _path(text: str) -> Path:
    if not text:  # as from a variable that is not set; Path would take it for the working folder
        raise argparse.ArgumentTypeError("the path is empty")
    return Path(text)


def run(args: argparse.Namespace, environ: Mapping[str, str]) -> int:
    from systemscape.surface import Refusal
    from systemscape.text import Gate

    try:
        print(_plan(args, environ) if args.surface_action == "plan" else Gate().body(_export(args, environ)))
    except Refusal as refusal:
        print(f"systemscape: {Gate().name(str(refusal))}", file=sys.stderr)
        return 2
    return 0


def _plan(args: argparse.Namespace, environ: Mapping[str, str]) -> str:
    import orjson

    from systemscape.collect import Scope
    from systemscape.surface import make_plan

    scope = Scope(args.home) if args.home else Scope.of_user(environ)
    plan = make_plan(
        args.harness, args.project, scope.home, scope.environ, container_home=args.container_home, shared=args.shared
    )
    return orjson.dumps(plan.json(), option=orjson.OPT_INDENT_2).decode() if args.json else plan.script()


def _export(args: argparse.Namespace, environ: Mapping[str, str]) -> str:
    import shlex

    from systemscape.surface import export
    from systemscape.text import plural

    done = export(args.harness, args.project, args.home, args.out, logs=args.logs, environ=environ)
    lines = [f"Wrote {plural(rows, 'row')} to {path}" for path, rows in done.rows.items()]
    lines += [f"Left out: {note} ({count})" for note, count in done.notes.items()]
    return "\n".join([*lines, f"To see it: systemscape --root {shlex.quote(str(args.out))}"])
