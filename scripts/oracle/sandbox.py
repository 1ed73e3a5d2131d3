"""Installing a harness, and running it where it has no network, no other processes and an empty home."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from programs import PROGRAMS, Program
from script import HOME, PROJECT, PROJECT_FILES

import systemscape

OUT = Path("/opt/out")  # the one folder that outlives the sandbox
INSIDE = "--inside"
SYSTEMSCAPE = (sys.executable, "-m", "systemscape")
_NODE = (22, 19)
_SYSTEM = "/usr /bin /sbin /lib /lib64 /etc/alternatives /etc/ld.so.cache /etc/ssl /etc/terminfo"
_ETC = {
    "passwd": f"dev:x:1000:1000:Dev:{HOME}:/bin/bash\n",
    "group": "dev:x:1000:\n",
    "hosts": "127.0.0.1 localhost devbox\n",
}
_ENV = {
    "HOME": HOME,
    "USER": "dev",
    "SHELL": "/bin/bash",
    "LANG": "C.UTF-8",
    "TERM": "xterm-256color",
    "PATH": "/opt/harness/node_modules/.bin:/opt/bin:/usr/bin:/bin",
    "DO_NOT_TRACK": "1",
}


def parser(description: str | None, names: Sequence[str]) -> argparse.ArgumentParser:
    """The command line that both scripts share."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)

    def harness(text: str) -> str:
        if text.partition("@")[0] not in names:
            raise argparse.ArgumentTypeError(f"no harness is called {text}; there are {', '.join(names)}")
        return text

    parser.add_argument(
        "harnesses", nargs="*", type=harness, default=names, metavar="HARNESS[@VERSION]", help=", ".join(names)
    )
    parser.add_argument("--prefix", type=Path, default=Path("build/oracle"), help="default: %(default)s")
    parser.add_argument("--no-install", action="store_true", help="use what the prefix holds")
    return parser


def options(parser: argparse.ArgumentParser, tools: Sequence[str] = ()) -> argparse.Namespace:
    """It stops if something that the run needs is missing."""
    args = parser.parse_args()
    if missing := [tool for tool in ("bwrap", "git", "node", "npm", *tools) if not shutil.which(tool)]:
        parser.error(f"not installed: {', '.join(missing)}")
    node = subprocess.check_output(["node", "--version"], text=True).strip()
    if tuple(map(int, node.lstrip("v").split(".")[:2])) < _NODE:
        parser.error(f"Node.js {_NODE[0]}.{_NODE[1]} or newer is needed, and the one on PATH is {node}")
    args.prefix = args.prefix.resolve()
    return args


def installed(args: argparse.Namespace) -> Iterator[tuple[str, bool]]:
    """Each harness that was asked for, and whether it is ready to run. Its version is printed."""
    for wanted in args.harnesses:
        name, _, version = wanted.partition("@")
        program = PROGRAMS[name]
        folder = args.prefix / program.name
        npm = ["npm", "install", "--loglevel=error", "--no-audit", "--no-fund", "--prefix", str(folder)]
        package = f"{program.package}@{version or 'latest'}"
        failed = not args.no_install and subprocess.call([*npm, package, *program.runtime], stdout=subprocess.DEVNULL)
        manifest = folder / "node_modules" / program.package / "package.json"
        ready = not failed and manifest.exists()
        print(name, json.loads(manifest.read_bytes())["version"] if ready else "IS NOT INSTALLED", flush=True)
        yield name, ready


def isolate(script: str, prefix: Path, name: str, scenario: str) -> bool:
    """Run `script --inside NAME SCENARIO` in a new sandbox. True if it succeeds."""
    out, etc = prefix / "runs" / f"{name}-{scenario}", prefix / "etc"
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir(parents=True)
    command = ["bwrap", "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"]
    command += ["--hostname", "devbox", "--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev"]
    command += ["--tmpfs", "/tmp", "--dir", PROJECT, "--chdir", PROJECT, "--bind", str(out), str(OUT), "--clearenv"]
    for variable, value in (_ENV | PROGRAMS[name].env).items():
        command += ["--setenv", variable, value]
    for file, text in _ETC.items():
        _write(etc / file, text)
        command += ["--ro-bind", str(etc / file), f"/etc/{file}"]
    path, node = Path(script).resolve(), Path(shutil.which("node") or "").resolve()
    python = (sys.base_prefix, sys.prefix, os.path.dirname(systemscape.__file__), path.parents[1])
    for folder in map(str, (*_SYSTEM.split(), *python, node, node.parents[1] / "lib")):
        command += ["--ro-bind-try", folder, folder]
    command += ["--symlink", str(node), "/opt/bin/node", "--ro-bind", str(prefix / PROGRAMS[name].name), "/opt/harness"]
    command += [sys.executable, "-B", str(path), INSIDE, name, scenario]
    return subprocess.call(command, stdin=subprocess.DEVNULL) == 0


def furnish(program: Program) -> None:
    """Give the sandbox's empty home a project, and settings that point the harness at the mock model."""
    if os.environ.get("HOME") != HOME or os.listdir(HOME) != ["work"] or os.listdir(PROJECT):
        sys.exit(f"{INSIDE} is only for use in the sandbox")
    _write(Path(HOME, ".gitconfig"), "[user]\nname = Dev\nemail = dev@example.com\n")
    for name, content in program.config.items():
        _write(Path(HOME, name), content if isinstance(content, str) else json.dumps(content))
    for name, content in PROJECT_FILES.items():
        _write(Path(PROJECT, name), content)
    subprocess.run("git init -qb main && git add . && git commit -qm 'Add cart'", shell=True, cwd=PROJECT, check=True)


def keep_history(program: Program) -> None:
    """Copy the logs out, with what lies beside them, as a home that `--home` reads."""
    for path in Path(HOME).glob(program.history + "*"):
        copy = OUT / "home" / path.relative_to(HOME)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
