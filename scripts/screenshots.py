"""Makes the pictures in docs/images from the real program, running its demo in a private tmux server."""

import argparse
import sys
import time
from io import BytesIO
from pathlib import Path

from capture import Pane, render

DEMO = (sys.executable, "-m", "systemscape", "--demo")
SCENE_SIZE, TEXT_SIZE, FILM_SIZE = (200, 56), (160, 40), (160, 46)
FILM_CELL_WIDTH = 7
FILM_FPS = 10
FILM_BYTES = 2_900_000
FILM_QUALITY = 70
PATIENCE_SECONDS = 15


def _demo(size: tuple[int, int], hour: int) -> Pane:
    """The time zone sets the sky. The program is not told of tmux, or it would slow down in a pane nobody sees."""
    return Pane(DEMO, *size, {"TZ": f"DEMO{time.gmtime().tm_hour - hour:+}", "TMUX": ""})


def _await(pane: Pane, text: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while text not in pane.text():
        if time.monotonic() > deadline:
            sys.exit(f"{text!r} never appeared on this screen:\n{pane.text()}")
        time.sleep(0.1)


def _save(pane: Pane, path: Path, wait: float = 1) -> None:
    time.sleep(wait)
    render(pane.ansi(), pane.columns, pane.rows).save(path, optimize=True)
    print(path)


def stills(out: Path, hour: int, moment: float) -> None:
    with _demo(SCENE_SIZE, hour) as pane:
        _await(pane, "TOUR")
        time.sleep(moment)
        pane.press("0")
        _save(pane, out / "scene.png", wait=3)
        pane.resize(*TEXT_SIZE)
        pane.press("f")
        _save(pane, out / "flat.png")
        for key in ("Tab", "Enter"):
            pane.press(key)
        _await(pane, "Source:")
        _save(pane, out / "details.png")
        pane.press("v")
        _save(pane, out / "reader.png")


def film(out: Path, hour: int, start: float, seconds: float) -> None:
    """At its true speed. It is cut short if it would be too large for a README."""
    screens = []
    with _demo(FILM_SIZE, hour) as pane:
        _await(pane, "TOUR")
        began = time.monotonic() + start
        for frame in range(round(seconds * FILM_FPS)):
            time.sleep(max(0, began + frame / FILM_FPS - time.monotonic()))
            screens.append(pane.ansi())
    frames = [render(screen, *FILM_SIZE, cell_width=FILM_CELL_WIDTH) for screen in screens]
    while True:
        encoded = BytesIO()
        frames[0].save(
            encoded, "WEBP", append_images=frames[1:], duration=round(1000 / FILM_FPS), loop=0, quality=FILM_QUALITY
        )
        if encoded.tell() <= FILM_BYTES:
            break
        del frames[int(0.97 * len(frames) * FILM_BYTES / encoded.tell()) :]
    (out / "tour.webp").write_bytes(encoded.getvalue())
    print(f"{out / 'tour.webp'}: {len(frames) / FILM_FPS:.0f} s, {encoded.tell() / 1e6:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent.parent / "docs" / "images")
    parser.add_argument("--only", choices=("stills", "film"))
    parser.add_argument("--hour", type=int, choices=range(24), default=18, metavar="0..23", help="of the sky")
    parser.add_argument("--moment", type=float, default=22, help="seconds into the demo, for the stills")
    parser.add_argument("--start", type=float, default=5, help="seconds into the demo, for the film")
    parser.add_argument("--seconds", type=float, default=22, help="the film's longest length")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    if args.only != "film":
        stills(args.out, args.hour, args.moment)
    if args.only != "stills":
        film(args.out, args.hour, args.start, args.seconds)


if __name__ == "__main__":
    main()
