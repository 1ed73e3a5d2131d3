"""The simulated agents' processes, so that the demo looks at none of this machine's."""

from collections.abc import Sequence

from systemscape.activity.processes import Process, ProcessTable
from systemscape.demo.simulator import Program


class SimulatedProcesses(ProcessTable):
    def __init__(self) -> None:
        self.programs: dict[int, Program] = {}  # the simulator's thread changes it, so loop over copies

    def owns(self, namespace: str) -> bool:
        return True

    def get(self, pid: int) -> Process | None:
        program = self.programs.get(pid)
        return Process(pid, program.started) if program else None

    def children(self, pid: int, since: float) -> Sequence[int]:
        """A simulated command always runs."""
        return (-pid,)

    def holder(self, path: str, programs: Sequence[str]) -> int | None:
        return next((pid for pid, program in self.programs.copy().items() if program.log == path), None)

    def working_in(self, folder: str, programs: Sequence[str]) -> Sequence[int]:
        running = self.programs.copy().items()
        return [pid for pid, program in running if program.folder == folder and program.name in programs]
