import subprocess
import sys

import pytest

from systemscape.scene.cells import Depth
from systemscape.ui.look import detect_look
from systemscape.ui.options import Options


@pytest.mark.parametrize(
    ("environ", "depth"),
    [
        ({"TERM": "xterm-256color", "COLORTERM": "truecolor"}, Depth.TRUECOLOUR),
        ({"TERM": "xterm-256color"}, Depth.PALETTE),
        ({"TERM": "linux"}, Depth.BASIC),
        ({"TERM": "xterm-256color", "COLORTERM": "truecolor", "NO_COLOR": "1"}, Depth.NONE),
        ({"TERM": "dumb"}, Depth.NONE),
    ],
)
def test_colour_depth_follows_the_environment(environ, depth):
    assert detect_look(Options(), environ).depth is depth


def test_flags_override_the_environment():
    look = detect_look(Options(colors="256", ascii_only=True), {"NO_COLOR": "1", "LANG": "en_GB.UTF-8"})
    assert (look.depth, look.ascii_only) == (Depth.PALETTE, True)


@pytest.mark.parametrize(
    ("environ", "utf8"),
    [({"LANG": "C"}, False), ({"LC_ALL": "POSIX", "LANG": "C.UTF-8"}, False), ({"LANG": "C.UTF-8"}, True), ({}, True)],
)
def test_the_c_locale_is_ascii_although_python_coerces_it(environ, utf8):
    program = "import os; from systemscape.ui.look import is_utf8; print(is_utf8(os.environ))"
    answer = subprocess.run([sys.executable, "-c", program], env=environ, capture_output=True, text=True, check=True)
    assert answer.stdout.strip() == str(utf8)
