"""What each key does, and the dialogs that keys open."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import urwid

from systemscape.model import Session
from systemscape.ui.board import SCENE_FROM, Board
from systemscape.ui.details import Details
from systemscape.ui.help import TWO_COLUMNS_FROM, Help
from systemscape.ui.keys import Where, lookup
from systemscape.ui.panes import jump
from systemscape.ui.reading import open_reader
from systemscape.ui.terminal import Terminal

if TYPE_CHECKING:
    from systemscape.ui.reader import Reader

_WHEEL = {4: -1, 5: 1}  # by mouse button
_PAST = "This is the past. Esc returns to now."
_DETAILS_SIZE, _HELP_SIZE = (140, 50), (TWO_COLUMNS_FROM + 12, 37)  # at most


class Commands(urwid.WidgetPlaceholder[urwid.Widget]):
    """The top widget: the board, with a dialog over it or the reader in its place."""

    def __init__(self, board: Board, terminal: Terminal, refresh: Callable[[], None]) -> None:
        """`refresh` is called when a command has changed which sessions there are to show."""
        super().__init__(board)
        self._board = board
        self._watch = board.watch
        self._terminal = terminal
        self._refresh = refresh
        self.details: Details | None = None
        self.reader: Reader | None = None
        self._helping = False
        self._help: Help | None = None
        self._editor: urwid.Edit | None = None
        self._layout: object = None  # what the dialog was last built from
        board.on_mouse = self._on_mouse

    # Dispatch

    def selectable(self) -> bool:
        return True

    def keypress(self, size: tuple[int, int], key: str) -> str | None:  # type: ignore[override]
        self.arrange(*size)  # keys can come faster than frames
        if self._editor and key in ("enter", "esc"):
            self._filter(self._watch.query if key == "enter" else "")
            self._editor = None
        elif not (self._editor or self.reader) and (command := lookup(key, self._where(size))):
            getattr(self, command[0])(*command[1])
        else:
            return self.original_widget.keypress(size, key)
        return None

    def _where(self, size: tuple[int, int]) -> Where:
        if self._helping or self.details:
            return Where.HELP if self._helping else Where.DETAILS
        return Where.FLAT if self._board.is_flat(*size) else Where.SCENE

    def _on_mouse(self, button: int, column: int, row: int) -> None:
        if button in _WHEEL and 0 < row <= self._board.scene_rows:
            self.zoom(-_WHEEL[button])
        elif button in _WHEEL:
            self.step(_WHEEL[button])
        elif button == 1 and (session := self._board.session_at(column, row)):
            if session == self._watch.selected:
                self.open_details()
            self._select(session)

    def arrange(self, columns: int, rows: int) -> bool:
        """Put whatever is open on top, to fit this size. Returns whether that changed the screen."""
        self._board.dimmed = self._helping or bool(self.details)
        # The header and the footer stay in view where they can, and always while the footer has something to say.
        margin = (8, 6) if columns >= 100 and rows >= 36 else (0, 2 * (rows >= 16 or bool(self._board.message)))
        largest = _HELP_SIZE if self._helping else _DETAILS_SIZE
        size = (min(columns - margin[0], largest[0]), min(rows - margin[1], largest[1]))
        changed = bool(self.details and not self._helping and self.details.arrange(*size))
        layout = (size, self.reader, self._editor, self.details, self._helping and self._watch.monitor.private)
        if (layout, self._helping) == self._layout:
            return self._help.follow(self._board.coverage) if self._help else changed
        self._layout = (layout, self._helping)
        self._help = Help(self._board.coverage, size[0]) if self._helping else None
        dialog = self._help or self.details
        if self.reader:
            self.original_widget = self.reader
        elif self._editor:
            self.original_widget = urwid.Overlay(self._editor, self._board, "left", ("relative", 100), "bottom", "pack")
        elif dialog and size[0] >= 16 and size[1] >= 6:
            self.original_widget = urwid.Overlay(dialog, self._board, "center", size[0], "middle", size[1])
        else:
            self.original_widget = self._board
        return True

    # Sessions

    @property
    def _subject(self) -> Session | None:
        """The session that a key acts on: the one open, selected, visited by the tour, or most urgent."""
        if self.details:
            return self.details.session
        visited = self._board.tour.stage.subject if self._board.scene_rows else None
        return self._watch.find(self._watch.selected or visited) or next(iter(self._watch.sessions), None)

    def _select(self, session_id: str | None) -> None:
        self._watch.selected = session_id
        if self._board.scene_rows:
            self._board.tour.stage.select(session_id)

    def step(self, steps: int) -> None:
        self._watch.step(steps, self._subject.id if self._subject else None)
        self._select(self._watch.selected)

    def next_calling(self) -> None:
        if not self._watch.next_calling():
            hidden = any(session.calling for session in self._watch.everyone)
            self._board.say("The filter hides who needs you. Esc clears it." if hidden else "No session needs you.")
            return
        self._select(self._watch.selected)
        if self.details:
            self.details = None
            self.open_details()

    def open_details(self) -> None:
        if session := self._subject:
            self._select(session.id)
            self.details = Details(self._watch, session)

    def step_event(self, steps: int) -> None:
        if self.details:
            self.details.step(steps)

    def mark_seen(self) -> None:
        if self._watch.day:
            self._board.say(_PAST)
        elif session := self._subject:
            self._watch.monitor.mark_seen(session.id)
            self._refresh()

    def jump_to_pane(self) -> None:
        if self._watch.day:
            self._board.say(_PAST)
        elif (session := self._subject) and (obstacle := jump(session, self._terminal.environ)):
            self._board.say(obstacle)

    def open_reader(self) -> None:
        from systemscape.transcript import Refused

        if not (session := self._subject):
            return
        if session.host:
            self._board.say(f"That log is on {session.host}: run systemscape view there.")
        elif self._watch.monitor.private:
            self._board.say("The reader shows a log's text. Press p to leave private mode first.")
        else:
            event = self.details.event if self.details else next(iter(self._watch.events(session.id, limit=1)), None)
            path = Path((event and self._watch.monitor.path_of(event)) or session.source)
            try:
                self.reader = open_reader(
                    path,
                    self._terminal,
                    self._watch.monitor.gate,
                    on_close=self.close_reader,
                    on_private=self.toggle_private,
                    at_offset=event and event.offset,
                    session=session.id,
                )
            except Refused as refusal:
                self._board.say(str(refusal))

    def close_reader(self) -> None:
        if self.reader:
            self.reader.close()
            self.reader = None

    def open_filter(self) -> None:
        self._editor = urwid.Edit(("strong", " / "), self._watch.query, wrap="clip")
        urwid.connect_signal(self._editor, "change", lambda _, query: self._filter(query))

    def _filter(self, query: str) -> None:
        self._watch.query = self._watch.monitor.gate.excerpt(query)
        self._refresh()

    # The camera

    def pause(self) -> None:
        if self._watch.replay:
            self._watch.pause_replay()
            if self._board.tour.stage.touring == self._watch.replay.playing:
                return
        if self._board.scene_rows:
            self._board.tour.toggle()
            if self._board.tour.stage.touring:
                self._watch.selected = None

    def turn(self, steps: int) -> None:
        self._board.tour.stage.turn(steps)

    def tilt(self, steps: int) -> None:
        self._board.tour.stage.tilt(steps)

    def zoom(self, steps: int) -> None:
        self._board.tour.stage.zoom(steps)

    def overview(self) -> None:
        self._select(None)
        self._board.tour.stage.overview()

    # History

    def step_day(self, steps: int) -> None:
        if self._watch.step_day(steps):
            self._refresh()
        else:
            self._board.say("No earlier day was read." if steps < 0 else "This is now.")

    def replay(self) -> None:
        if self._watch.replay:
            self._watch.stop_replay()
        elif not self._watch.start_replay():
            self._board.say("There is nothing to replay.")
        self._refresh()

    def speed(self, steps: int) -> None:
        self._watch.change_speed(steps)

    # General

    def toggle_flat(self) -> None:
        columns, rows = self._terminal.size
        if columns < SCENE_FROM[0] or rows < SCENE_FROM[1]:
            self._board.say("The scene needs {}×{} cells.".format(*SCENE_FROM))
            return
        self._board.flat = not self._board.flat
        if self._watch.selected:
            self._board.tour.stage.select(self._watch.selected)

    def toggle_private(self) -> None:
        if self.reader:
            self.reader.leave()
        self._watch.monitor.private = not self._watch.monitor.private
        self._board.coverage = self._watch.monitor.coverage()  # now: the next key may come before the next frame
        self._board.say("")
        self._filter("")  # it may name a project
        if self.details and not self._watch.find(self.details.session.id):
            self.details = None

    def toggle_help(self) -> None:
        self._helping = not self._helping

    def back(self) -> None:
        watch = self._watch
        if self._helping:
            self._helping = False
        elif self.details:
            self.details = None
        elif watch.query:
            self._filter("")
        elif watch.replay:
            self.replay()
        elif watch.day:
            watch.day = None
            self._refresh()
        else:
            watch.selected = None
            self._board.tour.resume()

    def quit(self) -> None:
        self._terminal.quit()
