from dataclasses import replace
from itertools import combinations, pairwise, product

import numpy as np
import pytest

from systemscape.model import Band, Clash, Counts, State
from systemscape.scene.cells import DEFAULT, INDEXED, Depth, Look
from systemscape.scene.palette import ARC_COLOUR, BAND_COLOURS, STATE_COLOURS
from tests.scene.towns import NOW, picture, session, staged, tour, town, words

LOOKS = [Look(depth, ascii_only) for depth, ascii_only in product(Depth, (False, True))]
# What each kind of dichromat sees, as an approximate matrix on linear RGB.
DICHROMACIES = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def linear(colours):
    colours = np.asarray(colours)
    return (np.stack([colours >> 16 & 255, colours >> 8 & 255, colours & 255], -1) / 255) ** 2.2


def has(cells, colour):
    return colour in cells.foreground or colour in cells.background


@pytest.mark.parametrize("look", LOOKS, ids=str)
def test_each_look_uses_only_what_the_terminal_has(look):
    stage = staged([*town(12), session("wide", title="返金 ✓", state=State.NEEDS_YOU)], look)
    lowest, highest = {
        Depth.TRUECOLOUR: (0, 0xFFFFFF),
        Depth.PALETTE: (INDEXED + 16, INDEXED + 255),
        Depth.BASIC: (INDEXED, INDEXED + 15),
        Depth.NONE: (DEFAULT, DEFAULT),
    }[look.depth]
    for t in range(24):
        cells = stage.frame(160, 48, t, NOW, hour=t)
        colours = np.stack([cells.foreground, cells.background])
        assert lowest <= colours.min() <= colours.max() <= highest
        assert words(cells).isascii() == look.ascii_only
        assert (cells.glyphs != ord(" ")).mean() > 0.03


@pytest.mark.parametrize("look", [LOOKS[0], LOOKS[2], LOOKS[4], LOOKS[7]], ids=str)
@pytest.mark.parametrize("count", [0, 1, 30])
def test_any_size_gives_a_frame_of_that_size(look, count):
    stage = staged(town(count), look)
    stage.load([0, 1, float("nan"), 7], [])
    for t, (columns, rows) in enumerate([*product((1, 2, 3, 7, 16, 17, 81), (1, 2, 4, 5, 6, 27)), (0, 0), (600, 1)]):
        assert stage.frame(columns, rows, t, NOW, t / 2).glyphs.shape == (rows, columns)


def test_writing_on_a_frame_does_not_reach_the_next():
    stage = staged(town(12), touring=False)
    first = picture(stage)
    before = words(first)
    first.glyphs[:] = ord("#")
    assert words(picture(stage)) == before


def test_the_sky_follows_the_hour():
    night, dawn, noon, dusk = (
        linear(picture(staged([]), hour=hour).background[:14]).mean((0, 1)) for hour in (1, 6.5, 12, 18.7)
    )
    assert night.sum() < min(dawn.sum(), dusk.sum()) < noon.sum()
    assert dusk[0] > 2 * dusk[1]
    assert noon[2] > 2 * noon[0]


def test_a_burst_of_load_raises_the_ridge_at_its_time():
    stage = staged([])
    stage.load([0.0] * 240, [0.0] * 240)
    idle = picture(stage).background
    stage.load([0.0] * 180 + [1.0] * 60, [0.0] * 240)
    changed = picture(stage).background != idle
    assert not changed[:, :140].any()
    assert changed[:, 155:].sum(0).min() >= 4


def test_arcs_join_live_subagents_and_roads_turn_red_for_an_active_clash():
    def pair(state=State.WORKING, **fields):
        return picture(staged([session("a", floors=b""), session("b", state, floors=b"", **fields)]))

    assert has(pair(parent="a"), ARC_COLOUR)
    assert not has(pair(State.ENDED, parent="a"), ARC_COLOUR)
    assert not has(pair(parent="gone"), ARC_COLOUR)
    active, past = (pair(clashes=(Clash("a", "x.py", active),)) for active in (True, False))
    assert has(active, BAND_COLOURS[Band.FAILURE])
    assert not has(past, BAND_COLOURS[Band.FAILURE])
    assert (past.foreground != pair().foreground).any()


def test_in_a_crowd_of_thin_towers_the_callers_stand_out():
    def crowd(band):
        stage = staged([replace(one, floors=bytes([band]) * 40) if not one.calling else one for one in town(256)])
        return stage, picture(stage, (80, 19))

    (stage, reading), (_, editing) = crowd(Band.READ), crowd(Band.EDIT)
    assert (reading.foreground == editing.foreground).all()
    widths = {id: one.width for id, one in stage.still.placed.items()}
    assert min(widths.pop("s0"), widths.pop("s1")) >= 2 * max(widths.values())


def test_in_256_colours_a_tower_that_needs_you_has_no_red_in_it():
    cells = picture(staged([session("a", State.NEEDS_YOU, floors=b"")], Look(Depth.PALETTE)))
    assert not any(has(cells, INDEXED + red) for red in (52, 88, 124, 160, 196))


def test_only_a_change_that_shows_draws_the_city_again():
    sessions = town(12)
    stage = staged(sessions, touring=False)
    picture(stage)
    for fields, shows in (
        ({"title": "Renamed"}, False),
        ({"floors": bytes([Band.COMMIT])}, True),
        ({"stale": True}, True),
    ):
        before, sessions[2] = stage.still, replace(sessions[2], **fields)
        stage.update(sessions, 0)
        assert "Renamed" in words(picture(stage))
        assert (stage.still is not before) == shows


def test_a_new_event_climbs_its_tower():
    before = session("a", floors=b"", counts=Counts(100))
    stage = staged([before], touring=False)
    picture(stage)
    stage.update([replace(before, floors=bytes([Band.EDIT]), counts=Counts(101))], 1)
    frames = [cells for _, cells in tour(stage, 2, (200, 60), start=1)]
    rows = [
        found[0] for cells in frames if len(found := (cells.foreground != frames[-1].foreground).any(1).nonzero()[0])
    ]
    assert rows == sorted(rows, reverse=True)
    assert rows[0] - rows[-1] > 15
    assert stage.settled


@pytest.mark.parametrize(("field", "band"), [("failures", Band.FAILURE), ("commits", Band.COMMIT)])
def test_failures_and_commits_have_a_moment(field, band):
    before = session("a", floors=b"")
    stage = staged([before], touring=False)
    stage.update([replace(before, counts=before.counts._replace(**{field: 1}))], 0)
    showing = [has(cells, BAND_COLOURS[band]) for _, cells in tour(stage, 4)]
    assert any(showing[:24])
    assert not any(showing[36:])


def test_a_flood_of_failures_and_commits_flashes_nothing_more_than_three_times_a_second():
    sessions = town(12)
    stage, brightness = staged(sessions), []
    for t, cells in tour(stage, 16, (120, 36), fps=24):
        n = round(t * 24)
        stage.update([replace(one, counts=Counts(len(one.floors) + n, 0, 0, n, n)) for one in sessions], t)
        light = (linear(cells.foreground) + linear(cells.background)) @ [0.106, 0.358, 0.036]
        brightness.append(light.reshape(6, 6, 10, 12).mean((1, 3)).ravel())
    for patch in np.array(brightness).T:
        turns, extreme, direction = [], patch[0], 0
        for frame, value in enumerate(patch):
            if (value - extreme) * direction > 0:
                extreme = value
            elif abs(value - extreme) > 0.05:
                turns.append(frame)
                extreme, direction = value, np.sign(value - extreme)
        assert all(later - earlier >= 24 for earlier, later in zip(turns, turns[6:], strict=False))


def test_few_cells_change_while_the_camera_lingers():
    frames = [cells for _, cells in tour(staged(town(40)), 8, (200, 60), fps=24)]
    assert np.mean([(a.background != b.background).sum() for a, b in pairwise(frames)]) < 130


@pytest.mark.parametrize("vision", DICHROMACIES)
def test_state_colours_stay_apart_for_a_colour_blind_viewer(vision):
    seen = {
        state: np.clip(DICHROMACIES[vision] @ linear(colour), 0, 1) ** (1 / 2.2) * 255
        for state, colour in STATE_COLOURS.items()
    }
    for a, b in combinations(State, 2):
        assert np.linalg.norm(seen[a] - seen[b]) > 50, (a, b)


def test_every_state_looks_different_without_colour():
    shapes = {words(picture(staged([session("a", state)], Look(Depth.NONE)))) for state in State}
    assert len(shapes) == len(State)
