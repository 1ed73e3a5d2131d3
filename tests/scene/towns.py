"""Invented sessions, and a stage to put them on."""

import random
from dataclasses import replace

from systemscape.model import Clash, Counts, Session, State
from systemscape.scene.cells import CLUSTER, Look
from systemscape.scene.city import FOUNDING_SECONDS
from systemscape.scene.stage import Stage

NOW = 1_800_000_000.0
PLACES = ("web-app", "checkout-api", "infra", "docs", "mobile", "search", "billing", "design-system", "etl")
TITLES = ("Migrate refunds table", "Rotate certs", "Cart redesign", "Fix flaky login test", "Upgrade to React 19")
DOINGS = ("Bash: alembic upgrade head", "Bash: terraform plan", "Edit: src/cart.tsx", "Read: tests/login.py")
STATES = (State.NEEDS_YOU, State.FAILED, *[State.WORKING] * 4, State.DONE, State.QUIET)


def session(id, state=State.WORKING, place="web-app", events=60, **fields):
    chance = random.Random(id)
    floors = b""
    while len(floors) < events:
        floors += bytes(chance.choices(range(7), (1, 2, 9, 7, 6, 0.5, 0.3))) * chance.randint(1, 1 + events // 25)
    defaults = {
        "title": TITLES[chance.randrange(len(TITLES))],
        "doing": chance.choice(DOINGS),
        "counts": Counts(events, 3, events // 2),
        "floors": floors[:events],
        "district": place,
    }
    return Session(id, "claude", state, NOW - 130, NOW - 4000, NOW - 5, place=place, **defaults | fields)


def town(count):
    """A third or so are alive; one has two subagents, and two edit the same file."""
    chance = random.Random(count)
    places = PLACES[: max(1, round(count**0.5 * 0.8))]
    sessions = []
    for number in range(count):
        alive = number < 8 or chance.random() < 0.2
        state = (STATES[number] if number < 8 else chance.choice(STATES[2:])) if alive else State.ENDED
        place, events, fields = places[number % len(places)], int(2 ** chance.uniform(4, 11)), {}
        if number in (3, 4):
            place, events, fields = places[2 % len(places)], 25, {"parent": "s2"}
        elif number == 5:
            place, fields = places[2 % len(places)], {"clashes": (Clash("s2", "src/cart.tsx", True),)}
        sessions.append(session(f"s{number}", state, place, events, **fields))
    return sessions


def asking(count, every):
    """A town in which one in `every` needs the user."""
    return [one if n % every else replace(one, state=State.NEEDS_YOU) for n, one in enumerate(town(count))]


def staged(sessions, look=Look(), touring=True):  # noqa: B008
    """A stage whose towers have already risen."""
    stage = Stage(look)
    stage.touring = touring
    stage.update(sessions, -FOUNDING_SECONDS)
    stage.settle()
    return stage


def tour(stage, seconds, size=(120, 36), fps=12, start=0.0, hour=22):
    """Yields the time and the cells of each frame."""
    for number in range(int(seconds * fps)):
        t = start + number / fps
        yield t, stage.frame(*size, t, NOW + t, hour)


def picture(stage, size=(200, 60), t=0.0, hour=22):
    return stage.frame(*size, t, NOW, hour)


def words(cells):
    return "\n".join(
        "".join(cells.clusters[glyph - CLUSTER] if glyph >= CLUSTER else chr(glyph) for glyph in row if glyph)
        for row in cells.glyphs.tolist()
    )


def visible_share(stage, id):
    """How much of that tower's own pixels is in the last picture, plain or through glass."""
    one, pixels = stage.still.placed[id], stage.still.pixels
    rows, columns = one.facade.mask.nonzero()
    own = one.facade.pixels[rows, columns]
    rows, columns = rows + one.top, columns + one.left
    inside = (rows >= 0) & (rows < len(pixels)) & (columns >= 0) & (columns < pixels.shape[1])
    shown, own_inside = (
        part.view("4u1")[:, :3].astype(int) for part in (pixels[rows[inside], columns[inside]], own[inside])
    )
    return (abs(shown - own_inside).max(1) < 48).sum() / len(own)
