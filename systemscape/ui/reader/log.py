"""The view of one log: its title, messages, overview strip and status line, and what each key does."""

import os
import time
from collections.abc import Callable
from typing import Any

import urwid

from systemscape.text import count, plural, width
from systemscape.transcript import Place, Refused, Transcript
from systemscape.transcript.steps import Steps, advance
from systemscape.transcript.wording import clock, mark, speaker
from systemscape.ui.reader import sheets, strip, styles
from systemscape.ui.reader.bars import Leaflet, bar, body_rows, framed, hinted
from systemscape.ui.reader.blocks import Fold, gist
from systemscape.ui.reader.finder import Finder
from systemscape.ui.reader.keys import COMMANDS
from systemscape.ui.reader.pane import Pane
from systemscape.ui.reader.pictures import Gallery
from systemscape.ui.reader.rows import Line, Span, text_widget
from systemscape.ui.reader.styles import CAUTION, DIM, PLAIN, STRONG

_WIDEST = 132  # columns of text; longer lines are hard to read
_STRIP_FROM = 50  # columns
_PROGRESS_SECONDS = 0.4  # between two frames that differ only in how much has been read
_HINTS = (("b", "browse"), ("i", "raw"), ("enter", "fold"), ("j/k", "message"), ("/", "search"), ("q", "close"))
_PRIVATE = "Private mode shows no text from the log."


class LogView(urwid.Widget):
    _sizing = frozenset({urwid.BOX})
    _selectable = True
    no_cache = ("render",)

    def __init__(
        self,
        transcript: Transcript,
        gallery: Gallery,
        at_offset: int | None,
        browse: Callable[[], None],
        leave: Callable[[], None],
        toggle_private: Callable[[], None],
    ) -> None:
        super().__init__()
        self.transcript = transcript
        self.browse, self.leave, self._toggle_private = browse, leave, toggle_private
        self._gallery = gallery
        self._pane = Pane(transcript, gallery)
        self._strip = strip.Strip(transcript, lambda: self._pane.extent)
        self._wanted = at_offset  # until the user moves
        self._left_crossings: dict[int, int] | None = None  # of the branch being left, during a switch
        self._placed = False  # the first frame of the whole log has been laid out
        self._size = (0, 0)  # as of the last key
        self._sheet: Leaflet | None = None
        self._editor: urwid.Edit | None = None
        self._finder: Finder | None = None
        self._said: list[Span] = []  # in the status line, until the next key
        self._shown_at = 0.0
        self._typed: list[str] = []  # keys that came while the log was loading
        self._sessions: list[str] = []  # of a database, once they have been listed
        self._job: Steps[None] | None = None  # what a key began, and a frame cannot wait for

    @property
    def rest(self) -> float:
        return 0 if self._job or (self._finder and self._finder.busy) else self.transcript.rest

    def poll(self, deadline: float) -> bool:
        if self._job:
            if not advance(self._job, deadline):
                return False
            self._job = None
            return True
        if self._finder and self._finder.busy:
            return self._finder.poll(deadline)
        transcript = self.transcript
        before = transcript.version, transcript.branched
        if not transcript.poll(deadline):
            return False
        if transcript.surveyed and self._wanted is not None and self._placed:
            self._go_to(self._wanted)
        while self._typed and not transcript.loading:
            if self.keypress(self._size, self._typed.pop(0)) == "p":
                self._toggle_private()
        if transcript.branched and self._left_crossings is not None:
            self._go_to_parting(self._left_crossings)
            self._left_crossings = None
        news = transcript.surveyed or before != (transcript.version, transcript.branched)
        return news or deadline - self._shown_at > _PROGRESS_SECONDS

    def _go_to(self, offset: int) -> None:
        place = self.transcript.locate(offset)
        if self.transcript.surveyed:
            self.transcript.reveal(place)
        self._pane.sync()
        if message := self.transcript.book.near(place):
            self._pane.centre(message)
        if self.transcript.surveyed and (message or not self.transcript.book.errand):
            self._wanted = None

    # Commands.

    def _say(self, text: str) -> None:
        self._said = [(CAUTION, text)]

    def step(self, way: int) -> None:
        self._pane.step(backward=way < 0)

    def scroll(self, rows: int) -> None:
        self._pane.scroll(rows)

    def page(self, pages: int) -> None:
        self._pane.page(pages)

    def to_start(self) -> None:
        self._pane.to_start()

    def to_end(self) -> None:
        self._pane.to_end()

    def toggle(self) -> None:
        self._pane.toggle()

    def fold_all(self, unfold: int) -> None:
        self._pane.fold_all(Fold.OPEN if unfold else Fold.SHUT)

    def ask(self) -> None:
        if self.transcript.private:
            self._say(_PRIVATE)
        else:
            self._editor = urwid.Edit(" /", wrap="clip")

    def _search_for(self, text: str) -> None:
        self._finder = Finder(self._pane, text) if text else None
        self._pane.highlight(self._finder.phrase if self._finder else None)
        if self._finder:
            self.find(1)

    def find(self, way: int) -> None:
        if self._finder:
            self._finder.find(backward=way < 0)
        else:
            self._say("Press / to search.")

    def toggle_everything(self) -> None:
        self.transcript.everything = not self.transcript.everything

    def next_branch(self) -> None:
        transcript = self.transcript
        if not transcript.branched or transcript.branches == 1:
            self._say("The log has one branch." if transcript.branched else "The branches are not known yet.")
            return
        self._left_crossings = transcript.crossings()
        transcript.choose((transcript.branch + 1) % transcript.branches)

    def _go_to_parting(self, before: dict[int, int]) -> None:
        self._pane.sync()
        parting = min(self.transcript.crossings().keys() - before.keys(), default=None)
        if parting is not None and (message := self.transcript.book.near(Place(parting))):
            self._pane.centre(message)

    def next_session(self) -> None:
        self._job = self._turn_session()

    def _turn_session(self) -> Steps[None]:
        try:
            sessions = self._sessions = self._sessions or (yield from self.transcript.listing())
        except Refused as refusal:
            self._say(str(refusal))
            return
        if not sessions:
            self._say("Only a database holds several sessions.")
            return
        session = self.transcript.session
        number = (sessions.index(session) + 1) % len(sessions) if session in sessions else 0
        self._say(f"Session {number + 1} of {len(sessions)}")
        self._pane = Pane(self.transcript, self._gallery)
        self._finder = None
        self._reload(sessions[number])

    def reload(self) -> None:
        self._say("Reloaded.")
        self._sessions = []
        self._reload(None)

    def _reload(self, session: str | None) -> None:
        if self._finder:
            self._finder.stop()
        try:
            self.transcript.reload(session)
        except Refused as refusal:
            self._say(str(refusal))

    def inspect(self) -> None:
        transcript, message = self.transcript, self._pane.current
        if transcript.private:
            self._say(_PRIVATE)
        elif message:
            records = transcript.records(message)
            self._sheet = Leaflet(
                f"Raw JSON: {plural(len(records), 'record')}", sheets.heading(records[0], transcript.gate)
            )
            self._job = self._fill(self._sheet, sheets.raw_json(records, transcript.gate))

    def _fill(self, sheet: Leaflet, steps: Steps[list[Line]]) -> Steps[None]:
        lines = yield from steps
        if self._sheet is sheet:
            self._sheet = Leaflet(sheet.title, lines)

    def diagnose(self) -> None:
        self._sheet = Leaflet("Diagnostics", sheets.diagnostics(self.transcript))

    def help(self) -> None:
        self._sheet = Leaflet("Keys", sheets.keys())

    def hide_text(self, private: bool) -> None:
        self.transcript.private = private
        self._sheet, self._said, self._typed = None, [], []
        self._search_for("")

    def back(self) -> None:
        if self._finder:
            self._search_for("")
        else:
            self.leave()

    # Input.

    def _arrange(self, size: tuple[int, int]) -> tuple[int, int, int]:
        """The left margin, the pane's columns and the strip's."""
        beside = strip.COLUMNS * (size[0] >= _STRIP_FROM)
        columns = min(_WIDEST, size[0] - beside)
        self._pane.sync((columns, len(body_rows(size))))
        if not (self._placed or self.transcript.loading):
            self._placed = True
            if self._wanted is not None:
                self._go_to(self._wanted)
        return (size[0] - beside - columns) // 2, columns, beside

    def keypress(self, size: Any, key: str) -> str | None:
        self._size = size
        if self.transcript.loading:
            last = next((typed for typed in reversed(self._typed) if typed in ("/", "enter", "esc")), "")
            if last == "/" or key not in ("q", "esc", "p"):
                self._typed.append(key)
            elif key == "p":
                return key
            else:
                self.leave()
            return None
        self._arrange(size)  # keys can come faster than frames
        self._said, self._wanted = [], None
        if self._editor and key in ("enter", "esc"):
            text, self._editor = self._editor.edit_text, None
            if key == "enter":
                self._search_for(text)
        elif self._editor:
            self._editor.keypress(size[:1], key)
        elif self._sheet and key in ("esc", "q", "i", "e", "?", "enter"):
            self._sheet = None
        elif self._sheet and key != "p":
            self._sheet.press((size[0], len(body_rows(size))), key)
        elif key in COMMANDS:
            getattr(self, COMMANDS[key][0])(*COMMANDS[key][1])
        else:
            return key
        return None

    def mouse_event(self, size: Any, event: str, button: int, col: int, row: int, focus: bool) -> bool:
        if self.transcript.loading:
            return False
        _, _, beside = self._arrange(size)
        rows, clicked = body_rows(size), event.endswith("press") and button == 1
        row -= rows.start
        if self._sheet:
            return bool(self._sheet.mouse_event((size[0], len(rows)), event, button, col, row, focus))
        self._said = []
        if event.endswith("press"):
            self._wanted = None
        if event.endswith("press") and button in (4, 5):
            self._pane.scroll(1 if button == 5 else -1)
        elif col >= size[0] - beside:
            offset = self._strip.offset_on(row)
            if offset is not None and (message := self.transcript.book.near(Place(offset))):
                name = f"{mark(message)} {speaker(message, self.transcript.facts.agent)}"
                self._said = [(styles.accent(message, bold=True), name), (DIM, f" {clock(message.at)}  ")]
                self._said.append((PLAIN, gist(message)))
                if button == 1 and not event.endswith("release"):
                    self._pane.centre(message)
        elif clicked and (under := self._pane.message_on(row)):
            self._pane.point(under[0])
            if under[1]:
                self._pane.toggle()
        return True

    # Drawing.

    def _title(self, columns: int) -> urwid.Widget:
        transcript, facts = self.transcript, self.transcript.facts
        name = (
            "Private" if transcript.private else facts.title or transcript.gate.name(os.path.basename(transcript.path))
        )
        context = f"{count(facts.context)} context" * bool(facts.context)
        project = facts.project if columns > max(_WIDEST, 4 * width(facts.project)) else os.path.basename(facts.project)
        right = [[(DIM, context)], [(DIM, facts.model)], [(styles.HEADING, facts.agent)], [(PLAIN, project)]]
        return bar([(STRONG, self._sheet.title if self._sheet else name)], right, columns, keep=columns * 2 // 5)

    def _state(self) -> list[Span]:
        transcript, finder = self.transcript, self._finder
        items: list[Span] = []
        if finder:
            items.append((STRONG, "/" + transcript.gate.excerpt(finder.phrase.text, 40)))
            items.append((CAUTION, "searching…" if finder.busy else finder.outcome))
        if transcript.branch:
            items.append((styles.MATCH, f" abandoned branch {transcript.branch} of {transcript.branches - 1} "))
        elif transcript.branches > 1:
            items.append((PLAIN, f"{transcript.branches} branches (t)"))
        if problems := sum(found.count for found in transcript.diagnostics):
            items.append((CAUTION, f"! {plural(problems, 'diagnostic')} (e)"))
        if transcript.everything:
            items.append((PLAIN, "all records (a)"))
        if transcript.loading:
            items.append((DIM, f"reading {count(transcript.loaded_bytes)}B"))
        elif transcript.progress < 1 and not transcript.surveyed:
            items.append((DIM, f"indexing {transcript.progress:.0%}"))
        position = f"{self._pane.extent[1] / max(1, transcript.book.size):.0%}"
        items.append((DIM, "following" if self._pane.following else position))
        return [span for item in items if item[1] for span in (item, (PLAIN, "  "))][:-1]

    @property
    def _at_end(self) -> bool:
        return self._pane.following and self._wanted is None

    def render(self, size: Any, focus: bool = False) -> urwid.Canvas:
        self._shown_at = time.monotonic()
        if self.transcript.loading and not (self.transcript.has_end and self._at_end):
            notice = text_widget([(DIM, f"Reading to the end… {count(self.transcript.loaded_bytes)}B")], align="center")
            return framed(self._title(size[0]), urwid.Filler(notice), bar((), hinted(_HINTS[-1:]), size[0]), size)
        margin, columns, beside = self._arrange(size)
        if self._sheet:
            self._gallery.show(())
            hints = hinted((("arrows", "scroll"), ("esc", "back")))
            return framed(self._title(size[0]), self._sheet, bar((), hints, size[0]), size)
        parts = [(margin, urwid.SolidFill()), (columns, self._pane)]
        parts += [(size[0] - margin - columns - beside, urwid.SolidFill()), (beside, self._strip)]
        body = urwid.Columns([part for part in parts if part[0]])
        hints = hinted((*([("n/N", "match")] if self._finder else []), *_HINTS, ("?", "keys")))
        status = self._editor or bar(self._said or self._state(), hints, size[0])
        return framed(self._title(size[0]), body, status, size)
