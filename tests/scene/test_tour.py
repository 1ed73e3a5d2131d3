from dataclasses import replace
from itertools import groupby, pairwise

import pytest

from systemscape.model import State
from systemscape.scene.cells import Depth, Look
from systemscape.scene.stage import Stage
from systemscape.ui.encode import diff, encode
from tests.scene.towns import picture, session, staged, tour, town, visible_share, words

SIZES = [(60, 12), (80, 24), (200, 65), (512, 180), (70, 90)]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("count", [1, 12, 60, 256])
def test_the_overview_holds_every_tower_and_fills_the_pane(count, size):
    stage = staged(town(count))
    picture(stage, size)
    placed, (width, height) = stage.still.placed.values(), (size[0], size[1] * 2)
    assert len(placed) == count
    left, right = min(one.left for one in placed), max(one.left + one.width for one in placed)
    top, bottom = min(one.roof for one in placed), max(one.foot for one in placed)
    assert 0 <= left < right <= width
    assert 0 <= top < bottom < height
    assert bottom - top > height * (0.3 if count <= 12 else 0.5)
    assert right - left > width * 0.6 or count == 1
    assert abs(left + right - width) < width * 0.15


@pytest.mark.parametrize("size", [(200, 58), (100, 83)])
def test_the_overview_keeps_the_living_of_each_island_clear_of_the_others(size):
    states = [State.WORKING] * 10 + [State.ENDED] * 25
    stage = staged([session(f"s{n}", state, f"p{n % 5}") for n, state in enumerate(states)])
    picture(stage, size)
    assert min(visible_share(stage, f"s{n}") for n in range(10)) > 0.7
    assert {label.session for label in stage.labels} >= {f"s{n}" for n in range(10)}


def test_a_move_is_drawn_at_the_full_frame_rate_and_within_the_output_budget():
    stage, size = staged(town(40)), (200, 58)
    shown, sent, moving = picture(stage, size), [], []
    for _, cells in tour(stage, 48, size, fps=24):
        sent.append(len(encode(cells, diff(shown, cells))))
        moving.append(None if stage.settled else stage.still.view.pose)
        shown = cells
    poses = [pose for pose in moving if pose]
    assert len(set(poses)) == len(poses) > 24 * 8
    assert sum(sent) / 48 < 300 * 1024
    assert max(sum(sent[start : start + 24]) for start in range(len(sent))) < 900 * 1024


@pytest.mark.parametrize(("count", "size"), [(1, (80, 24)), (12, (70, 60)), (60, (160, 45)), (256, (100, 30))])
def test_a_long_tour_never_cuts_or_stalls_and_always_shows_its_subject(count, size):
    stage = staged(town(count))
    poses, subjects, shares = [], [], []
    for _ in tour(stage, 240, size, fps=2):
        poses.append(stage.still.view.pose)
        subjects.append(stage.subject)
        if stage.subject and stage.settled:
            one = stage.still.placed[stage.subject]
            assert 0 < one.left < size[0] - one.width
            assert 0 < one.roof < one.foot < size[1] * 2
            shares.append(visible_share(stage, stage.subject))
        assert all(one.width < size[0] / 3 for one in stage.still.placed.values())
    assert min(shares) > 0.55
    assert sum(shares) / len(shares) > 0.85
    for before, after in pairwise(poses):
        assert abs(after.yaw - before.yaw) < 0.12
        assert abs(after.zoom - before.zoom) < 0.3
    assert max(len(list(same)) for _, same in groupby(poses)) <= 8
    assert subjects.count(None) > 20


@pytest.mark.parametrize("look", [Look(), Look(Depth.PALETTE), Look(Depth.NONE)], ids=str)
def test_the_picture_never_stands_still_for_half_a_second(look):
    frames = (
        cells.glyphs.tobytes() + cells.background.tobytes()
        for _, cells in tour(staged([session("a")], look), 40, (80, 19))
    )
    assert max(len(list(same)) for _, same in groupby(frames)) <= 6


def test_settling_while_the_logs_are_first_read_does_not_make_an_old_question_news():
    stage, sessions = Stage(Look()), town(12)
    stage.update(sessions[2:], 0)
    stage.settle()
    picture(stage)
    stage.update(sessions, 0.1)
    assert {stage.subject for _ in tour(stage, 5, fps=2, start=0.1)} == {None}


def test_visits_begin_with_the_most_urgent_reach_all_the_living_and_vary():
    sessions = town(12)
    stage = staged(sessions)
    shots = [
        (id, len(list(frames))) for id, frames in groupby(stage.subject for _ in tour(stage, 900, (60, 16), fps=1))
    ]
    visits = [id for id, _ in shots if id]
    assert [id for id, _ in shots[:3]] == [None, "s0", "s1"]
    assert set(visits) == {one.id for one in sessions if one.state is not State.ENDED}
    assert visits.count("s0") > 2 * visits.count("s6")
    assert len({length for _, length in shots}) > 4
    assert all(visits[:-period] != visits[period:] for period in range(1, len(visits) // 2))


def test_the_tour_breaks_off_smoothly_for_a_new_question():
    sessions = town(12)
    stage = staged(sessions)
    list(tour(stage, 11))
    sessions[6] = replace(sessions[6], state=State.NEEDS_YOU, doing="Which region?")
    stage.update(sessions, 11)
    columns = [stage.still.placed["s0"].column]
    for _, cells in tour(stage, 4, start=11):
        assert stage.subject == "s6"
        assert "Which region?" in words(cells)
        columns += [one.column for id, one in stage.still.placed.items() if id == "s0"]
    assert max(abs(after - before) for before, after in pairwise(columns)) <= 6
    assert abs(stage.still.placed["s6"].column - 60) < 30


def test_a_question_that_was_seen_does_not_call_the_camera():
    stage = staged([session("a"), session("b")])
    picture(stage)
    stage.update([session("a"), session("b", State.NEEDS_YOU, seen=True)], 3)
    picture(stage, t=3)
    assert stage.subject is None


def test_a_question_found_at_the_end_of_the_first_read_does_not_cut_the_overview_short():
    stage = Stage(Look())
    for t, state in ((0, State.WORKING), (0.2, State.NEEDS_YOU)):
        stage.update([session("a"), session("b", state)], t)
        picture(stage, t=t)
    assert stage.subject is None


def test_a_calm_tour_drifts_over_the_whole_city():
    stage = staged(town(12))
    stage.calm = True
    yaws = set()
    for _ in tour(stage, 200, fps=1):
        assert (stage.subject, len(stage.still.placed), stage.settled) == (None, 12, True)
        yaws.add(stage.still.view.pose.yaw)
    assert len(yaws) > 20


@pytest.mark.parametrize(
    "press",
    [lambda s: s.turn(2), lambda s: s.tilt(1), lambda s: s.zoom(2), lambda s: s.select("s3")],
    ids=["turn", "tilt", "zoom", "select"],
)
def test_a_key_stops_the_tour_eases_and_then_needs_no_frames(press):
    stage = staged(town(12))
    first = picture(stage, (120, 36))
    press(stage)
    assert not stage.touring
    assert not stage.settled
    poses = {stage.still.view.pose for _ in tour(stage, 3)}
    assert len(poses) > 4
    assert stage.settled
    last, later = (picture(stage, (120, 36), t) for t in (3, 50))
    assert (last.background != first.background).any()
    assert (last.background == later.background).all()
    assert (last.glyphs == later.glyphs).all()


def test_settle_finishes_a_move_without_time_passing():
    stage = staged(town(12), touring=False)
    picture(stage)
    whole = stage.still.view.pose
    stage.select("s5")
    stage.settle()
    picture(stage)
    assert stage.settled
    assert stage.still.placed["s5"].column == 100
    stage.overview()
    stage.settle()
    picture(stage)
    assert (stage.subject, stage.still.view.pose) == (None, whole)


def test_the_camera_returns_to_the_overview_when_the_selected_session_leaves():
    stage = staged(town(12), touring=False)
    stage.select("s5")
    list(tour(stage, 2))
    stage.update(town(12)[6:], 2)
    list(tour(stage, 5, start=2))
    assert (stage.subject, len(stage.still.placed), stage.settled) == (None, 6, True)


def test_no_amount_of_turning_or_zooming_puts_the_camera_in_a_tower():
    stage = staged(town(60), touring=False)
    stage.select("s2")
    for step in range(60):
        stage.zoom(1 if step < 30 else -2)
        stage.turn(1)
        stage.tilt(1 if step // 15 % 2 else -1)
        stage.settle()
        picture(stage, (120, 36))
        assert "s2" in stage.still.placed
        assert all(one.width < 40 for one in stage.still.placed.values())


def test_pick_finds_a_tower_and_its_label_but_not_the_sky():
    stage = staged([session("a"), session("b", place="other")], touring=False)
    picture(stage)
    for id, one in stage.still.placed.items():
        assert stage.pick(one.column, one.roof // 2 + 2) == id
    assert {stage.pick(label.box.left, label.box.top) for label in stage.labels} == {"a", "b", None}
    assert stage.pick(0, 0) is stage.pick(-5, 999) is None
