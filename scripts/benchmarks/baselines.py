"""What the same work costs done the plain way, measured in the same run."""

import os
import sqlite3
import time
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Final

import numpy as np
import orjson
import urwid

from systemscape.collect.zstandard import zstd
from systemscape.model import Session
from systemscape.scene.cells import CLUSTER, WIDE_TAIL, Cells, Look
from systemscape.scene.stage import Stage

TRUE_COLOURS: Final = 16_777_216
STOCK_FRAMES = 48
WARM_UP_SECONDS = 3  # of the tour, so that the towers have risen


def bare_orjson(logs: list[Path]) -> tuple[float, int]:
    """CPU seconds and bytes of one pass that reads and parses every record, and keeps none."""
    began, size = time.process_time(), 0
    for path in logs:
        if path.suffix == ".db":
            with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
                sql = "SELECT CAST(data AS BLOB) FROM message UNION ALL SELECT CAST(data AS BLOB) FROM part"
                records = [data for (data,) in database.execute(sql)]
        else:
            content = zstd.decompress(path.read_bytes()) if path.suffix == ".zstd" else path.read_bytes()
            records = content.split(b"\n")[:-1]
        for record in records:
            orjson.loads(record)
        size += sum(map(len, records))
    return time.process_time() - began, size


@cache
def _attribute(foreground: int, background: int) -> urwid.AttrSpec:
    return urwid.AttrSpec(f"#{foreground & 0xFFFFFF:06x}", f"#{background & 0xFFFFFF:06x}", TRUE_COLOURS)


def _canvas(cells: Cells) -> urwid.Canvas:
    """As cheaply as stock urwid allows: cached attributes, one for each run of equal cells."""
    texts, attributes = [], []
    for glyphs, foreground, background in zip(cells.glyphs, cells.foreground, cells.background, strict=True):
        glyphs = np.where(glyphs >= CLUSTER, ord("?"), glyphs).astype(np.uint32)
        line = glyphs.tobytes().decode("utf-32-le")
        changes = (foreground[1:] != foreground[:-1]) | (background[1:] != background[:-1])
        starts = [0, *(np.flatnonzero(changes) + 1).tolist()]
        ends = [*starts[1:], len(line)]
        runs = [line[start:end].replace(chr(WIDE_TAIL), "").encode() for start, end in zip(starts, ends, strict=True)]
        pens = map(_attribute, foreground[starts].tolist(), background[starts].tolist())
        texts.append(b"".join(runs))
        attributes.append(list(zip(pens, map(len, runs), strict=True)))
    return urwid.TextCanvas(texts, attributes, maxcol=cells.glyphs.shape[1], check_width=False)  # type: ignore[arg-type]


class _Sink:
    written = 0

    def write(self, text: str) -> None:
        self.written += len(text.encode())

    def flush(self) -> None:
        pass


def stock_urwid(sessions: list[Session], size: tuple[int, int], fps: int) -> tuple[float, float]:
    """CPU seconds and bytes for one frame of the tour, through a stock canvas and `draw_screen`."""
    urwid.set_encoding("utf-8")
    stage, sink = Stage(Look()), _Sink()
    stage.touring = True
    stage.update(sessions, 0)
    for frame in range(WARM_UP_SECONDS * fps):
        stage.frame(*size, frame / fps, time.time(), 12)
    master, slave = os.openpty()
    with open(master), open(slave) as keyboard:
        screen = urwid.display.raw.Screen(keyboard, sink)
        screen.set_terminal_properties(colors=TRUE_COLOURS)
        with screen.start():
            began, sink.written = time.process_time(), 0
            for frame in range(STOCK_FRAMES):
                screen.draw_screen(size, _canvas(stage.frame(*size, WARM_UP_SECONDS + frame / fps, time.time(), 12)))
            return (time.process_time() - began) / STOCK_FRAMES, sink.written / STOCK_FRAMES
