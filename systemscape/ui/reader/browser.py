"""A folder's files, newest first, with a filter. A file is looked at when it comes into view, or for the filter."""

import os
import time
from collections.abc import Callable
from typing import Any

import urwid
from urwid.widget.filesystem import DirectoryReader, FileEntry

from systemscape.text import Gate, age, count, fit, plural
from systemscape.transcript import Peek, peek
from systemscape.ui.reader import styles
from systemscape.ui.reader.bars import bar, body_rows, framed, hinted
from systemscape.ui.reader.rows import text_widget
from systemscape.ui.reader.styles import CAUTION, CHOSEN, DIM, PLAIN, STRONG

_MOVES = {"j": "down", "k": "up", "g": "home", "G": "end", " ": "page down"}
_HINTS = (("-", "up"), ("enter", "open"), ("/", "filter"), ("q", "close"))
_IDLE_SECONDS = 60
_NAME_COLUMNS, _FORMAT_COLUMNS = 44, 11
_DETAILS_FROM = 60  # columns


def _is_folder(entry: FileEntry) -> bool:
    return entry.kind is urwid.FileKind.DIRECTORY


class Browser(urwid.Widget):
    _sizing = frozenset({urwid.BOX})
    _selectable = True
    no_cache = ("render",)

    def __init__(
        self,
        folder: str,
        chosen: str,
        gate: Gate,
        private: bool,
        open_file: Callable[[str], str],
        back: Callable[[], None],
        leave: Callable[[], None],
    ) -> None:
        """`open_file` returns why it could not."""
        super().__init__()
        self._gate, self._private = gate, private
        self._open_file, self._back, self._leave = open_file, back, leave
        self._columns = 80
        self._filter = urwid.Edit(" /", wrap="clip")
        self._typing = False
        self._enter(folder, chosen)

    def _enter(self, folder: str, chosen: str = "") -> None:
        self._folder, self._said = folder, ""
        self._peeks: dict[str, Peek] = {}
        try:
            listed = DirectoryReader(show=urwid.FileKind.FILE | urwid.FileKind.DIRECTORY, show_hidden=True).read(folder)
        except OSError as error:
            listed, self._said = [], error.strerror or "It cannot be read."
        self._entries = sorted(listed, key=lambda entry: (not _is_folder(entry), -(entry.mtime or 0), entry.name))
        self._filter.set_edit_text("")
        self._list_matches(chosen)

    def hide_text(self, private: bool) -> None:
        self._private, self._said, self._typing = private, "", False
        self._filter.set_edit_text("")
        self._list_matches(self._chosen)

    def _list_matches(self, chosen: str = "") -> None:
        words = self._filter.edit_text.casefold().split()
        shown = self._entries
        if words:
            shown = [entry for entry in shown if all(word in self._words(entry) for word in words)]
        self._walker = urwid.RecordListWalker(shown, self._row, key=lambda entry: entry.name)
        self._list = urwid.ListBox(self._walker)
        if any(entry.name == chosen for entry in shown):
            self._walker.focus_key = chosen

    def _name(self, entry: FileEntry) -> str:
        name = ("folder" if _is_folder(entry) else "file") if self._private else self._gate.name(entry.name)
        return name + "/" * _is_folder(entry)

    def _words(self, entry: FileEntry) -> str:
        return " ".join((self._name(entry), *(self._peek(entry) if entry.name in self._peeks else ()))).casefold()

    def _peek(self, entry: FileEntry) -> Peek:
        if entry.name not in self._peeks:
            self._peeks[entry.name] = Peek() if _is_folder(entry) else peek(entry.path, self._gate)
        found = self._peeks[entry.name]
        return found._replace(title="") if self._private else found

    @property
    def rest(self) -> float:
        return 0 if self._filter.edit_text and len(self._peeks) < len(self._entries) else _IDLE_SECONDS

    def poll(self, deadline: float) -> bool:
        """Look at the files that a filter has yet to see. True once it has seen them all."""
        if self.rest:
            return False
        for entry in self._entries:
            if entry.name not in self._peeks:
                self._peek(entry)
                if time.monotonic() >= deadline and not self.rest:
                    return False
        self._list_matches(self._chosen)
        return True

    @property
    def _chosen(self) -> str:
        return str(self._walker.focus_key) if self._walker.records else ""

    def _row(self, entry: FileEntry) -> urwid.AttrMap[urwid.Text]:
        folder, found = _is_folder(entry), self._peek(entry)
        kind = found.barred or found.format
        size = "" if folder else f"{count(entry.size or 0)}B"
        details = f" {fit(size, 5, right=True)} {fit(age(time.time() - (entry.mtime or 0)), 4, right=True)} "
        details *= self._columns >= _DETAILS_FROM
        room = max(2, self._columns - 5 - _FORMAT_COLUMNS - len(details))
        name_room = min(room * 2 // 5, _NAME_COLUMNS) if found.title else room
        name = fit(self._name(entry), name_room)
        spans = [(styles.HEADING if folder else PLAIN if found.format and not found.title else DIM, f" {name}  ")]
        spans += [(PLAIN, fit(found.title, room - name_room) + "  ")]
        spans += [(styles.CODE if found.format else DIM, fit(kind, _FORMAT_COLUMNS)), (DIM, details)]
        highlight = dict.fromkeys((style for style, _ in spans), CHOSEN)
        return urwid.AttrMap(text_widget(spans, wrap="clip", selectable=True), None, highlight)

    def _open(self) -> None:
        if self._walker.records:
            entry = self._walker.records[self._list.focus_position]
            path = os.path.join(self._folder, entry.name)
            if _is_folder(entry):
                self._enter(path)
            elif barred := peek(path, self._gate).barred:
                self._said = f"Never opened: {barred}."
            else:
                self._said = self._open_file(path)

    def keypress(self, size: Any, key: str) -> str | None:
        self._said, inner = "", (size[0], len(body_rows(size)))
        if key == "esc" and (self._typing or self._filter.edit_text):
            self._typing = False
            self._filter.set_edit_text("")
            self._list_matches()
        elif key == "enter" or (key == "right" and not self._typing):
            self._typing = False
            self._open()
        elif self._typing and key not in ("up", "down", "page up", "page down"):
            self._filter.keypress(size[:1], key)
            self._list_matches()
        elif key == "/":
            self._typing = True
        elif key in ("-", "b", "left", "backspace"):
            self._enter(*os.path.split(self._folder))
        elif key == "r":
            self._enter(self._folder)
        elif key in ("esc", "q"):
            (self._back if key == "esc" else self._leave)()
        else:
            return self._list.keypress(inner, _MOVES.get(key, key))
        return None

    def mouse_event(self, size: Any, event: str, button: int, col: int, row: int, focus: bool) -> bool:
        rows = body_rows(size)
        if row not in rows or not event.endswith("press"):
            return False
        before = self._walker.get_focus()[1]
        self._list.mouse_event((size[0], len(rows)), event, button, col, row - rows.start, True)
        if button == 1 and before == self._walker.get_focus()[1] and row - rows.start < len(self._walker.records):
            self._open()
        return True

    def render(self, size: Any, focus: bool = False) -> urwid.Canvas:
        if size[0] != self._columns:
            self._columns = size[0]
            self._list_matches(self._chosen)
        name = "Private" if self._private else self._gate.name(self._folder)
        name = name if len(name) < size[0] - 2 else "…" + name[3 - size[0] :]
        shown, query = len(self._walker.records), self._gate.excerpt(self._filter.edit_text)
        tally = f"/{query}  {shown} of {len(self._entries)}" if query else plural(shown, "item")
        status = bar([(CAUTION, self._said) if self._said else (DIM, tally)], hinted(_HINTS), size[0])
        return framed(bar([(STRONG, name)], (), size[0]), self._list, self._filter if self._typing else status, size)
