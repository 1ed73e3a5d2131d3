"""The soak script, at its smallest."""

import os
import re
import subprocess
import sys
from pathlib import Path

SOAK = Path(__file__).parent.parent / "scripts" / "soak.py"


def test_a_few_simulated_hours_account_for_every_event(tmp_path):
    environ = {"HOME": str(tmp_path), "TMPDIR": str(tmp_path), "PATH": os.defpath}
    line = [sys.executable, SOAK, "--days", "0.15", "--rate", "0.5"]
    done = subprocess.run(line, env=environ, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    written, announced = re.findall(r"([\d,]+) events written and ([\d,]+) announced", done.stdout)[0]
    assert written == announced and int(written.replace(",", "")) > 5_000
    assert all(words in done.stdout for words in ("STD", "DST", "set back", "a suspend", "set on"))
    assert not list(tmp_path.iterdir())
