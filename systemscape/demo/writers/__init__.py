"""Writers of each harness's native history. They share no code with the parsers, so each checks the other."""

from systemscape.demo.writers.antigravity import Antigravity
from systemscape.demo.writers.base import Writer
from systemscape.demo.writers.claude import Claude
from systemscape.demo.writers.codex import Codex
from systemscape.demo.writers.deepseek import DeepSeek
from systemscape.demo.writers.gemini import Gemini
from systemscape.demo.writers.opencode import Opencode
from systemscape.demo.writers.pi import Omp, Pi

WRITERS: dict[str, type[Writer]] = {
    "claude": Claude,
    "codex": Codex,
    "pi": Pi,
    "omp": Omp,
    "gemini": Gemini,
    "deepseek": DeepSeek,
    "antigravity": Antigravity,
    "opencode": Opencode,
}
