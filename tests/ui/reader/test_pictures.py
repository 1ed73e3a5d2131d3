import base64
import io
import os
import re

import pytest
from PIL import Image

from systemscape.transcript import Picture
from systemscape.ui.reader.pictures import BadImage, load
from tests.harnesses.native import Claude
from tests.ui.reader.desk import Desk, encoded, image_block


def with_image(home, data):
    return Claude().say("filler\n" * 50).user([{"type": "text", "text": "look"}, image_block(data)]).save(home)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "GIF"])
def test_half_blocks_keep_the_shape_and_the_colours(tmp_path, kind):
    desk = Desk(with_image(tmp_path, encoded(kind)))
    assert [row.count("▀") for row in desk.rows if "▀" in row] == [48] * 12 and f"{kind} image, 400×200" in desk.text
    pens = [style for row in desk.runs for style, text in row if "▀" in text]
    assert pens[0].get_rgb_values()[0] > 250 and pens[-1].get_rgb_values()[5] > 250


@pytest.mark.parametrize("in_tmux", [False, True])
def test_kitty_holds_an_image_only_while_it_is_in_view(tmp_path, in_tmux):
    def commands():
        sent = "".join(desk.written)
        desk.written.clear()
        assert ("\x1bPtmux;\x1b\x1b_G" in sent) == (in_tmux and "_G" in sent)
        return re.findall(r"_Ga=(\w).*?i=(\d+)", sent)

    desk = Desk(with_image(tmp_path, encoded()), kitty=True, in_tmux=in_tmux)
    payload = "".join(re.findall(r"m=\d;([\w+/=]+)", "".join(desk.written)))
    assert Image.open(io.BytesIO(base64.b64decode(payload))).size == (400, 200)
    [(action, number)] = commands()
    pens = {style.foreground_number for row in desk.runs for style, text in row if "\U0010eeee" in text}
    assert (action, pens, desk.text.count("\U0010eeee")) == ("T", {int(number) & 0xFF}, 40 * 10)
    assert (desk.press("up") and commands(), desk.press("g") and commands()) == ([], [("d", number)])
    desk.press("G").reader.close()
    assert commands() == [("T", number), ("d", number)]


def test_a_bad_image_is_a_note_and_private_mode_shows_none(tmp_path):
    assert "image not shown: damaged" in Desk(with_image(tmp_path, encoded()[:90])).text
    desk = Desk(with_image(tmp_path, encoded()), private=True, kitty=True)
    assert "image" not in desk.text and "_G" not in "".join(desk.written)


def test_a_path_is_tried_in_each_folder_in_turn(tmp_path):
    folders = [tmp_path / name for name in ("project", "log", "here")]
    for width, folder in enumerate(folders, 10):
        folder.mkdir()
        (folder / "a.png").write_bytes(encoded(size=(width, 4)))
    for width, folder in enumerate(folders, 10):
        assert load(Picture("", "a.png"), list(map(str, folders)))[0].width == width
        (folder / "a.png").unlink()


def test_only_regular_image_files_within_the_limits_are_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    (tmp_path / "notes.png").write_text("private notes")
    (tmp_path / "auth.json").write_bytes(encoded())
    (tmp_path / "link.png").symlink_to("auth.json")
    (tmp_path / "vast.png").write_bytes(encoded(size=(4001, 4000), mode="1"))
    (tmp_path / "heavy.png").write_bytes(encoded())
    os.truncate(tmp_path / "heavy.png", (32 << 20) + 1)
    reasons = {
        "pipe.png": "regular",
        "notes.png": "not a PNG",
        "link.png": "credentials",
        "vast.png": "16 megapixels",
        "heavy.png": "32 MiB",
        "nul\0.png": "regular",
        "https://example.invalid/a.png": "never fetched",
    }
    for path, reason in reasons.items():
        with pytest.raises(BadImage, match=reason):
            load(Picture("", path), [str(tmp_path)])
