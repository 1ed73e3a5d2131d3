"""The live screens: one tick reads a slice of the logs, delivers alerts, and draws what changed."""

import math
import time
from collections.abc import Mapping
from pathlib import Path

from systemscape.activity import Monitor
from systemscape.text import Gate
from systemscape.ui import theme
from systemscape.ui.alerts import deliver
from systemscape.ui.board import SCENE_TOP, Board
from systemscape.ui.commands import Commands
from systemscape.ui.compose import darken
from systemscape.ui.load import SAMPLE_SECONDS
from systemscape.ui.options import Options
from systemscape.ui.reading import Reading, show_reader
from systemscape.ui.terminal import SLICE_SECONDS, Terminal, open_terminal
from systemscape.ui.tmux import Tmux
from systemscape.ui.tour import RESUME_SECONDS, Tour
from systemscape.ui.watch import Watch

_REPLAY_STEP_SECONDS = 0.125
_BACKLOG_REFRESH_SECONDS = 0.2  # between two looks at the sessions while they change with every slice
_VISIBILITY_SECONDS = 3.0
_QUIET_SECONDS = 5  # between two looks at the text, while its ages are all in minutes or more
_COVERAGE_SECONDS = 3.0
_FRAME_SECONDS = 0.05  # at 20 frames a second or more, nothing needs a wake-up of its own
_SLACK_SECONDS = 0.004  # what is due this soon is done now, to save a wake-up


class App:
    def __init__(self, monitor: Monitor, options: Options, terminal: Terminal) -> None:
        self._monitor = monitor
        self._options = options
        self._terminal = terminal
        look = terminal.screen.look
        self._staging = (look, monitor.private)  # what the stage was made for
        self.watch = Watch(monitor)
        tour = Tour(look, options.fps, time.monotonic())
        self.board = Board(self.watch, tour, flat=options.flat, demo=options.demo, look=look)
        self.widget = Commands(self.board, terminal, self._refresh)
        self._stale = True  # the monitor has changed since the watch was refreshed
        self._staged = False  # the stage has the watch's sessions
        self._text_due = True
        self._held_back = False  # from a hidden pane: news that changed no state
        self._second = 0  # of the wall clock, when the text was last arranged
        self._refreshed = self._played = self._covered = self._sampled = self._looked = -math.inf  # monotonic times

    @property
    def _unseen(self) -> bool:
        return self.board.tour.hidden and bool(self.board.scene_rows)

    def tick(self) -> float:
        self._read()
        clock = time.monotonic()
        self._keep_time(clock)
        if self.widget.reader:
            return min(show_reader(self.widget.reader, self._terminal), self._monitor.rest)
        self._draw(clock)

        waits = [self._monitor.rest]
        if self._stale:
            waits.append(_BACKLOG_REFRESH_SECONDS)
        if self.watch.replay and self.watch.replay.playing:
            waits.append(_REPLAY_STEP_SECONDS)
        if self.board.scene_rows:
            frame = self.board.tour.wait(time.monotonic())
            shared = frame < _FRAME_SECONDS and self._terminal.keeping_up
            if (shared or (self._unseen and _FRAME_SECONDS <= frame < math.inf)) and all(waits):
                return max(frame, 0)  # the rest can share the frame's wake-up
            waits.append(frame if self._terminal.keeping_up else max(frame, _FRAME_SECONDS))
        return max(0.0, min(*waits, 1.0))

    def _read(self) -> None:
        monitor = self._monitor
        # The first frame and the answer to a key come before any reading.
        if monitor.rest <= 0 and not (self._terminal.owed and self._terminal.ready):
            self._stale |= monitor.poll(time.monotonic() + SLICE_SECONDS, patient=self.board.has_feed or self._unseen)
            for alert in monitor.alerts():
                deliver(alert.text, self._options.notify, self._terminal)

    def _refresh(self, *, read: bool = False) -> None:
        """After a key, or after the monitor has `read` something."""
        tally = self.watch.tally
        (self.watch.follow if read else self.watch.refresh)()
        if self.board.coverage.hosts:  # so that the header turns with the rows of a host that comes or goes
            self._covered = -math.inf
        if self.widget.details:
            self.widget.details.refresh()
        self._stale, self._refreshed = False, time.monotonic()
        self._held_back = read and self._unseen and tally == self.watch.tally
        if not self._held_back:
            self._staged, self._text_due = False, True

    def _keep_time(self, clock: float) -> None:
        """Everything but a frame that comes due by itself."""
        watch, tour, terminal = self.watch, self.board.tour, self._terminal
        if not (watch.replay and watch.replay.playing):
            self._played = clock
        elif clock - self._played >= _REPLAY_STEP_SECONDS - _SLACK_SECONDS:
            watch.play(min(clock - self._played, 1.0))
            self._played = clock
            self._refresh()
        backlog = self._monitor.rest <= 0 and watch.everyone
        if self._stale and (not backlog or clock - self._refreshed >= _BACKLOG_REFRESH_SECONDS):
            self._refresh(read=True)

        second = int(time.time())
        if second == self._second and not terminal.owed and self._monitor.loading == self.board.loading:
            return
        slow_beat = second // _QUIET_SECONDS != self._second // _QUIET_SECONDS
        self._second = second
        reading = self.board.loading or self.board.coverage.pending_files
        if self._held_back and (slow_beat or not self._unseen):
            self._refresh()
        if terminal.owed or reading or slow_beat or (watch.now < watch.ticking_until and not self._unseen):
            self._text_due = True
        if terminal.owed or reading or clock - self._covered >= _COVERAGE_SECONDS:
            self._covered = clock
            self.board.coverage, self.board.loading = self._monitor.coverage(), self._monitor.loading
        if clock - self._sampled >= SAMPLE_SECONDS:
            self._sampled = clock
            self.board.load.sample()
            tour.load(self.board.load.cpu, self.board.load.memory)
        tour.pace(clock, terminal.touched, watch.active or bool(watch.replay))
        if clock - terminal.touched >= RESUME_SECONDS and not tour.held:
            watch.selected = None  # so that an unattended list shows the most urgent again
        if terminal.tmux and self.board.scene_rows and tour.rate:
            self._check_visibility(terminal.tmux, clock)

    def _check_visibility(self, tmux: Tmux, clock: float) -> None:
        tour = self.board.tour
        if self._terminal.touched > self._looked:  # whoever pressed a key can see it
            self._looked, tour.hidden = clock, False
        elif clock - self._looked >= _VISIBILITY_SECONDS:
            self._looked = clock
            self._terminal.errands.submit(lambda: setattr(tour, "hidden", tmux.hidden()))

    def _draw(self, clock: float) -> None:
        terminal, board, screen = self._terminal, self.board, self._terminal.screen
        if not terminal.ready:
            return
        columns, rows = terminal.size
        text_changed = terminal.owed
        unseen = self._unseen and _SLACK_SECONDS < board.tour.wait(clock) < math.inf
        if self._text_due and (terminal.owed or not unseen):  # where nobody looks, text waits for the next frame
            self._text_due = False
            text_changed |= self.widget.arrange(columns, rows) | board.arrange(columns, rows)
        if not board.scene_rows:
            screen.scene, moved = None, False
        elif moved := (
            (board.tour.wait(clock) <= _SLACK_SECONDS and terminal.keeping_up)
            or terminal.owed
            or screen.scene is None
            or screen.look != self._staging[0]
            or len(screen.scene[0].glyphs) != board.scene_rows
            or (not board.tour.rate and (text_changed or not self._staged))
        ):
            if (screen.look, self._monitor.private) != self._staging:
                # A stage keeps its labels for a while, so private mode takes a new one.
                self._staging = (screen.look, self._monitor.private)
                board.tour.restage(screen.look, self.watch.sessions, self.watch.selected)
            if not self._staged:
                self._staged = True
                board.tour.update(self.watch.sessions)
            picture = board.tour.frame(columns, board.scene_rows, clock, self.watch.now)
            screen.scene = (darken(picture) if board.dimmed else picture, SCENE_TOP)
        if text_changed:
            screen.use(theme.OWN if board.is_flat(columns, rows) else theme.NIGHT)
            terminal.draw(self.widget)
        elif moved:
            screen.draw_scene()


def run(monitor: Monitor, options: Options, environ: Mapping[str, str]) -> int:
    """Show the scene or flat mode until the user quits. Returns the exit status."""
    with open_terminal(options, environ) as terminal:
        app = App(monitor, options, terminal)
        try:
            return terminal.run(app)
        finally:
            app.widget.close_reader()


def run_reader(
    path: Path, format: str, gate: Gate, options: Options, environ: Mapping[str, str], *, private: bool = False
) -> int:
    """Show the reader alone. A file that it refuses raises before the screen starts."""
    with open_terminal(options, environ) as terminal:
        reading = Reading(path, format, gate, private, terminal)
        try:
            return terminal.run(reading)
        finally:
            reading.widget.close()
