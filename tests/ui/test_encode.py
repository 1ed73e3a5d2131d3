"""Frames go through a terminal emulator, which must end up showing exactly the intended cells."""

import unicodedata

import numpy as np
import pyte
from hypothesis import given, settings
from hypothesis import strategies as st

from systemscape.scene.cells import CLUSTER, DEFAULT, INDEXED, WIDE_TAIL, Style
from systemscape.ui.compose import SCENE, Pen, Typesetter, blank, compose
from systemscape.ui.encode import diff, encode
from systemscape.ui.page import Page

COLUMNS, ROWS = 9, 3
WIDE = 80  # room for any row of runs
WIDTHS = {"a": 1, " ": 1, "%": 1, "▀": 1, "é": 1, "✓": 1, "q\u0301": 1, "x\u0323\u0302": 1, "漢": 2, "字": 2, "🚀": 2}
# Each colour, and the emulator's name for it.
COLOURS = {
    DEFAULT: "default",
    0: "000000",
    0x010203: "010203",
    0xFFB020: "ffb020",
    INDEXED + 1: "red",
    INDEXED + 12: "brightblue",
    INDEXED + 196: "ff0000",
}
STYLES = [0, Style.BOLD, Style.REVERSE, Style.BOLD | Style.UNDERLINE, Style.ITALIC]

pens = st.builds(Pen, st.sampled_from(list(COLOURS)), st.sampled_from(list(COLOURS)), st.sampled_from(STYLES))
graphemes = st.sampled_from(list(WIDTHS))
picture_rows = st.lists(st.tuples(graphemes, pens), min_size=COLUMNS, max_size=COLUMNS)
text_rows = st.lists(st.tuples(graphemes, pens) | st.just((" ", SCENE)), min_size=COLUMNS, max_size=COLUMNS)
frames = st.tuples(st.lists(picture_rows, min_size=2, max_size=2), st.lists(text_rows, min_size=ROWS, max_size=ROWS))


def spread(row, columns=COLUMNS):
    """One (text, pen) a cell, with "" under a wide character's right half, and no half at the edge."""
    cells = [cell for text, pen in row for cell in [(text, pen), ("", pen)][: WIDTHS[text]]][:columns]
    return [*cells[:-1], (" ", cells[-1][1])] if WIDTHS.get(cells[-1][0]) == 2 else cells


def as_cells(picture):
    cells = blank(COLUMNS, len(picture))
    for y, row in enumerate(picture):
        for x, (text, pen) in enumerate(spread(row)):
            if len(text) > 1:
                cells.glyphs[y, x] = CLUSTER + len(cells.clusters)
                cells.clusters.append(text)
            else:
                cells.glyphs[y, x] = ord(text) if text else WIDE_TAIL
            cells.foreground[y, x], cells.background[y, x], cells.styles[y, x] = pen
    return cells


def intended(picture, text):
    """The picture starts at row 1."""
    rows = []
    for over, under in zip(map(spread, text), [[(" ", Pen())] * COLUMNS, *map(spread, picture)], strict=True):
        row = []
        for x, cell in enumerate(over):
            if cell[1] == SCENE:
                cell = under[x]
                other_half = x - 1 if cell[0] == "" else x + 1 if WIDTHS[cell[0]] == 2 else x
                if over[other_half][1] != SCENE:
                    cell = (" ", cell[1])
            row.append(cell)
        rows.append(row)
    return rows


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(frames, min_size=1, max_size=4))
def test_a_terminal_shows_exactly_the_intended_cells(sequence):
    terminal = pyte.Screen(COLUMNS, ROWS)
    stream = pyte.ByteStream(terminal)
    stream.feed(b"\x1b[?7l")
    typesetter = Typesetter(lambda attribute: Pen() if attribute in (SCENE, None) else attribute, COLUMNS, False)
    shown = blank(COLUMNS, ROWS)
    for picture, text in sequence:
        layer = typesetter.layer([[(pen, None, grapheme.encode()) for grapheme, pen in row] for row in text])
        frame = compose(layer, as_cells(picture), 1)
        stream.feed(encode(frame, diff(shown, frame)) + b"\x1b[m")
        shown = frame
        assert_shows(terminal, intended(picture, text))
        assert encode(frame, diff(frame, compose(layer, as_cells(picture), 1))) == b""


def assert_shows(terminal, rows):
    for y, row in enumerate(rows):
        for x, (grapheme, pen) in enumerate(row):
            cell = terminal.buffer[y][x]
            assert unicodedata.normalize("NFC", cell.data) == unicodedata.normalize("NFC", grapheme)
            if grapheme:
                flags = (cell.bold, cell.italics, cell.underscore, cell.reverse)
                assert flags == tuple(bool(pen.style & bit) for bit in (1, 4, 8, 16))
                assert cell.bg == COLOURS[pen.background]
                if grapheme != " " or cell.reverse or cell.underscore:
                    assert cell.fg == COLOURS[pen.foreground]


runs = st.tuples(st.lists(graphemes, max_size=3), pens) | st.just(([" ", " "], Pen()))
pages = st.lists(st.lists(runs, max_size=6), min_size=ROWS, max_size=ROWS)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(pages, st.lists(st.tuples(st.integers(0, ROWS - 1), st.integers(0, 5), st.lists(runs, max_size=2)), max_size=6))
def test_a_terminal_shows_exactly_the_intended_text(rows, edits):
    terminal = pyte.Screen(WIDE + 1, ROWS)  # in its last column, this emulator misplaces combining marks
    stream = pyte.ByteStream(terminal)
    page = Page(lambda pen: pen, WIDE, False)
    for y, place, replacement in [(0, 0, []), *edits]:
        rows[y][place : place + 1] = replacement
        content = [[(pen, None, "".join(texts).encode()) for texts, pen in row] for row in rows]
        stream.feed(page.turn(page.read(content)))
        typed = [[(text, pen) for texts, pen in row for text in texts] for row in rows]
        assert_shows(terminal, [spread(row + [(" ", Pen())] * WIDE, WIDE) for row in typed])
        assert page.turn(page.read(content)) == b""


def test_only_the_run_that_changed_is_retyped():
    page = Page(lambda pen: pen, 20, False)
    pen = Pen(0x102030, INDEXED + 4, Style.BOLD)
    page.turn([((Pen(), "age "), (pen, "4s"), (Pen(), " x"))])
    assert page.turn([((Pen(), "age "), (pen, "5s"), (Pen(), " x"))]) == b"\x1b[1;5H\x1b[;1;38;2;16;32;48;44m5s\x1b[m"


def test_a_line_that_is_too_long_ends_in_an_ellipsis_and_halves_no_character():
    line = ((None, "ab"), (None, "漢字漢"))
    assert Page(lambda _: Pen(), 6, False).turn([line]) == "\x1b[1;1Hab漢\x1b[5G…".encode()
    assert Page(lambda _: Pen(), 6, True).turn([line]) == b"\x1b[1;1Hab???~"


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(0, 9)), min_size=2, max_size=5))
def test_rows_that_the_terminal_scrolls_end_up_as_intended(windows):
    terminal = pyte.Screen(6, 12)
    stream = pyte.ByteStream(terminal)
    page = Page(lambda _: Pen(), 6, False)
    for above, below, first in windows:
        lines = ["top"] * above + [f"漢{first + row}" for row in range(12 - above - below)] + ["foot"] * below
        stream.feed(page.turn(page.read([(None, None, line.encode())] for line in lines)))
        assert [line.rstrip() for line in terminal.display] == lines


def test_a_new_line_in_a_feed_costs_one_line():
    page, lines = Page(lambda _: Pen(), 9, False), [((None, f"line {number}"),) for number in range(9, 0, -1)]
    page.turn(lines[1:])
    assert page.turn(lines[:-1]) == b"\x1b[1;8r\x1b[1H\x1b[1L\x1b[r\x1b[1;1Hline 9"


def line_of(text, **planes):
    cells = blank(len(text), 1)
    cells.glyphs[0] = [ord(character) for character in text]
    for name, values in planes.items():
        getattr(cells, name)[0] = values
    return cells


def test_a_run_of_one_colour_is_addressed_and_coloured_once():
    frame = line_of(" abc  d", foreground=0x102030)
    assert encode(frame, diff(blank(7, 1), frame)) == b"\x1b[1;2H\x1b[38;2;16;32;48mabc\x1b[7Gd"


def test_ending_faint_keeps_bold():
    frame = line_of("ab", styles=[Style.BOLD | Style.FAINT, Style.BOLD])
    assert encode(frame, np.arange(2)) == b"\x1b[1;1H\x1b[1;2ma\x1b[22;1mb"


def test_control_characters_in_a_canvas_never_reach_the_terminal():
    frame = Typesetter(lambda _: Pen(), 8, False).layer([[(None, None, b"a\x1b[2J\x01\x02\x07b")]]).cells
    assert encode(frame, diff(blank(8, 1), frame)) == b"\x1b[1;1Ha[2Jb"
    assert Page(lambda _: Pen(), 8, False).turn([((None, "a\x1b[2J\x01\x02\x07b"),)]) == b"\x1b[1;1Ha[2Jb"


def test_ascii_text_keeps_its_columns():
    cells = Typesetter(lambda _: Pen(), 9, True).layer([[(None, None, "╭─é漢✓▇|".encode())]]).cells
    assert "".join(map(chr, cells.glyphs[0])) == "+-e??+*| "
