"""A reader with no terminal: keys go in, and rows of text come out."""

import base64
import io
import math

import urwid
from PIL import Image

from systemscape.scene.cells import Look
from systemscape.text import Gate
from systemscape.ui.reader import Reader


def encoded(kind="PNG", size=(400, 200), mode="RGB"):
    image = Image.new(mode, size, "red")
    image.paste("blue", (0, size[1] // 2, *size))
    image.save(data := io.BytesIO(), kind)
    return data.getvalue()


def image_block(data):
    return {"type": "image", "source": {"data": base64.b64encode(data).decode()}}


class Desk:
    def __init__(self, path, size=(80, 24), kitty=False, settled=True, **options):
        urwid.set_encoding("utf-8")
        self.size, self.written, self.closed = size, [], []
        options = {"gate": Gate(), "look": Look(), "kitty": lambda: kitty, "in_tmux": False, **options}
        self.reader = Reader(path, write=self.written.append, on_close=lambda: self.closed.append(True), **options)
        self.settle() if settled else self.draw()

    def settle(self):
        self.reader.render(self.size, True)
        for _ in range(3):
            self.reader.poll(math.inf)
        return self.draw()

    def draw(self):
        canvas = self.reader.render(self.size, True)
        assert (canvas.cols(), canvas.rows()) == self.size
        self.runs = [[(style, data.decode()) for style, _, data in row] for row in canvas.content()]
        self.rows = ["".join(text for _, text in row).rstrip() for row in self.runs]
        self.text = "\n".join(self.rows)
        return self

    def press(self, *keys):
        for key in keys:
            self.reader.keypress(self.size, key)
            self.settle()
        return self

    def hurry(self, *keys):
        """Press keys, and draw with no time for work in the background."""
        for key in keys:
            self.reader.keypress(self.size, key)
        return self.draw()

    def mouse(self, event, button, column, row):
        self.reader.mouse_event(self.size, f"mouse {event}", button, column, row, True)
        return self.settle()

    def search(self, text):
        return self.press("/", *text, "enter")

    @property
    def current(self):
        """The rows of the current message."""
        return "\n".join(row[2 : self.size[0] - 4].rstrip() for row in self.rows if row.startswith("▌"))

    def styled(self, style):
        return [text for row in self.runs for own, text in row if own == style]
