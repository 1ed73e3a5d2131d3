"""Has the real harnesses play scripted turns, and checks that systemscape reports exactly what they did.

    python scripts/oracle/check.py                      every harness, at its latest version
    python scripts/oracle/check.py claude codex@0.177.4

The exit status is 1 if a harness could not be installed or run, or if a report differs. See docs/oracle.md.
"""

import difflib
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sandbox
from accounts import reported, scripted
from mock_model import MockModel
from programs import PROGRAMS, Program
from script import BROKEN, DELEGATE, FIX, HOME, LOG, TEST

_TURN_SECONDS = 180
SCENARIOS = {
    "resume": (("new", TEST), ("resume", FIX)),
    "subagent": (("new", DELEGATE),),
    "fork": (("new", TEST), ("fork", LOG)),
    "refusal": (("new", BROKEN),),
}


def _play(program: Program, verb: str, prompt: str) -> None:
    arguments = f"{program.batch} {program.verbs[verb]}".split()
    if "ID" in arguments:
        arguments[arguments.index("ID")] = next(Path(HOME).glob(program.history)).stem[-36:]
    # opencode would put quotes round an argument that has spaces.
    arguments += prompt.split() if program.name == "opencode" else [prompt]
    run = subprocess.run([program.name, *arguments], capture_output=True, text=True, timeout=_TURN_SECONDS)
    if run.returncode and prompt != BROKEN:
        sys.exit(f"  {program.name} exited with {run.returncode}:\n{run.stdout}{run.stderr}")


def _rename(word: str, log: Path) -> None:
    old, new = f'"{word}"', f'"{word}_v2"'
    if log.suffix != ".db":
        log.write_text(log.read_text().replace(old, new))
        return
    with closing(sqlite3.connect(log)) as database, database:
        for table in ("message", "part"):
            database.execute(f"UPDATE {table} SET data = replace(data, ?, ?)", (old, new))


def _append(record: str, log: Path) -> None:
    if log.suffix != ".db":
        log.write_text(f"{log.read_text()}{record}\n")
        return
    with closing(sqlite3.connect(log)) as database, database:
        columns = "message_id, session_id, time_created, time_updated"
        last = f"SELECT id || 'x', {columns}, ? FROM part ORDER BY id DESC LIMIT 1"
        database.execute(f"INSERT INTO part (id, {columns}, data) {last}", (record,))


def _mutations(program: Program) -> dict[str, Callable[[Path], None]]:
    """Changes of format such as a release might make without a word."""
    return {f"renaming {word}": partial(_rename, word) for word in program.words} | {
        "a new type of record": partial(_append, '{"type":"novelty","timestamp":"2026-01-01T00:00:00Z"}'),
        "a broken record": partial(_append, '{"type":"user",'),
    }


def _unnoticed(program: Program, expected: Sequence[str]) -> Iterator[str]:
    """The mutations after which the check would still pass."""
    for name, mutate in {"": lambda log: None, **_mutations(program)}.items():
        with TemporaryDirectory() as scratch:
            home = Path(shutil.copytree(HOME, Path(scratch, "home"), ignore=_not_history, symlinks=True))
            for log in home.glob(program.history):
                mutate(log)
            if (reported(home) == expected) == bool(name):
                yield f"{name} goes unnoticed" if name else "an unchanged copy reads differently"


def _not_history(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if name in ("node_modules", ".npm") or Path(folder, name).is_socket()]


def _inside(name: str, scenario: str) -> int:
    program, model = PROGRAMS[name], MockModel(name)
    sandbox.furnish(program)
    try:
        for verb, prompt in SCENARIOS[scenario]:
            _play(program, verb, prompt)
    finally:
        sandbox.keep_history(program)
    expected = scripted(name, SCENARIOS[scenario], model.answers)
    (sandbox.OUT / "expected.txt").write_text("\n".join(expected) + "\n")
    faults = list(difflib.unified_diff(expected, reported(Path(HOME)), "the script", "systemscape", lineterm=""))
    summary = f"{len(expected)} lines agree"
    if scenario == "resume" and not faults:
        faults = list(_unnoticed(program, expected))
        summary += f", {len(_mutations(program))} mutations noticed"
    print(f"  {scenario:<10}{'FAILED' if faults else summary}", *faults, sep="\n    ")
    return bool(faults)


def main() -> int:
    if sys.argv[1:2] == [sandbox.INSIDE]:
        return _inside(*sys.argv[2:])
    args, passed = sandbox.options(sandbox.parser(__doc__, list(PROGRAMS))), True
    for name, ready in sandbox.installed(args):
        program = PROGRAMS[name]
        passed &= ready
        for scenario, turns in SCENARIOS.items() if ready else ():
            if all(verb in program.verbs and (program.subagents or prompt != DELEGATE) for verb, prompt in turns):
                passed &= sandbox.isolate(__file__, args.prefix, name, scenario)
    print(f"{'Passed' if passed else 'FAILED'}. The logs are in {args.prefix / 'runs'}")
    return not passed


if __name__ == "__main__":
    sys.exit(main())
