from dataclasses import replace
from itertools import combinations, pairwise, product

import pytest

from systemscape import text
from systemscape.model import Clash, State
from systemscape.scene.palette import STATE_COLOURS
from tests.scene.towns import NOW, asking, picture, session, staged, tour, town, words

DISTRICTS = ("storefront", "payments-api", "telemetry", "handbook", "infra")


def count_area(cells, state):
    return int((cells.background[:12, :24] == STATE_COLOURS[state]).sum())


@pytest.mark.parametrize(("count", "size"), [(12, (60, 12)), (60, (200, 60)), (256, (80, 50))])
def test_labels_stay_apart_and_inside_the_pane(count, size):
    stage, seen = staged(asking(count, 9)), 0
    for _ in tour(stage, 90, size, fps=2):
        boxes = [label.box for label in stage.labels]
        seen += len(boxes)
        assert all(0 <= top < bottom <= size[1] and 0 <= left < right <= size[0] for top, left, bottom, right in boxes)
        for a, b in combinations(boxes, 2):
            assert a.bottom <= b.top or b.bottom <= a.top or a.right <= b.left or b.right <= a.left
    assert seen > 300


def test_labels_neither_shake_nor_blink():
    stage = staged(town(24))
    places = {f"s{n}": [] for n in range(24)}
    for _ in tour(stage, 75, (160, 48)):
        boxes = {label.session: label.box for label in stage.labels if label.session != stage.subject}
        for id, history in places.items():
            history.append(boxes.get(id))
    assert sum(any(history) for history in places.values()) >= 5
    for history in places.values():
        for start in range(len(history) - 12):
            second = history[start : start + 12]
            assert sum((a is None) != (b is None) for a, b in pairwise(second)) <= 2
            for edge in (0, 1):
                steps = [b[edge] - a[edge] for a, b in pairwise(second) if a and b and a[edge] != b[edge]]
                assert sum(a * b < 0 for a, b in pairwise(steps)) <= 2


def gain(before, after):
    """How far a span has moved. One that only grew or shrank has not."""
    low, high = sorted(new - old for old, new in zip(before, after, strict=True))
    return max(low, 0) + min(high, 0)


@pytest.mark.parametrize(("count", "every", "size"), [(12, 12, (60, 12)), (60, 9, (120, 34)), (256, 40, (80, 19))])
def test_a_label_slides_with_its_tower_and_never_hops(count, every, size):
    stage, before, followed = staged(asking(count, every)), {}, 0
    for _ in tour(stage, 80, size):
        after = {
            label.session: (label.box, one.peak // 2, one.column)
            for label in stage.labels
            if label.session != stage.subject and (one := stage.still.placed.get(label.session))
        }
        for id in before.keys() & after.keys():
            (old, old_row, old_column), (new, row, column) = before[id], after[id]
            assert abs(gain(old[::2], new[::2])) <= abs(row - old_row) + 1
            assert abs(gain(old[1::2], new[1::2])) <= abs(column - old_column) + 3
            followed += 1
        before = after
    assert followed > 800


@pytest.mark.parametrize("size", [(60, 12), (80, 19), (120, 34)])
def test_labels_come_to_rest_after_each_key(size):
    stage, t = staged(asking(60, 7), touring=False), 0
    for step in range(12):
        stage.select(f"s{step}") if step % 3 else stage.overview()
        stage.turn(step - 5)
        *_, (t, last) = tour(stage, 5, size, fps=4, start=t + 0.25)
        assert stage.settled
        assert words(stage.frame(*size, t, NOW + t, 22)) == words(last)


def test_every_living_district_is_named_in_a_small_overview():
    states = [State.NEEDS_YOU] + [State.WORKING] * 9 + [State.ENDED] * 25
    stage, named = staged([session(f"s{n}", state, DISTRICTS[n % 5]) for n, state in enumerate(states)]), []
    for _, cells in tour(stage, 400, (80, 19), fps=2):
        if stage.subject is None and stage.settled:
            named.append({place for place in DISTRICTS if place in words(cells)})
    assert len(named) > 100
    assert all(names == set(DISTRICTS) for names in named)


def test_districts_keep_their_names_while_the_camera_makes_room_for_new_towers():
    sessions = [session(f"s{n}", State.WORKING if n < 8 else State.ENDED, DISTRICTS[n % 5]) for n in range(33)]
    for parent in sessions[:5]:
        stage = staged(sessions)
        picture(stage, (80, 19))
        stage.update([*sessions, *(session(f"new{n}", place=parent.place, parent=parent.id) for n in range(3))], 0)
        for _, cells in tour(stage, 4, (80, 19)):
            assert all(place in words(cells) for place in DISTRICTS)


def test_a_crowd_in_a_small_pane_names_its_callers_and_their_districts_and_no_other_session():
    stage = staged(town(256))
    shown = words(picture(stage, (80, 19)))
    assert {label.session for label in stage.labels} == {None, "s0", "s1"}
    assert " web-app " in shown
    assert " checkout-api " in shown


def test_a_callers_chip_is_at_the_end_of_its_label_nearest_its_tower():
    stage, sides = staged(asking(12, 4), touring=False), set()
    cells = picture(stage)
    for (top, left, _, right), _, id, _ in stage.labels:
        if (one := stage.still.placed.get(id)) and one.mood.calling:
            sides.add(leftward := right <= one.column)
            assert cells.background[top, right - 1 if leftward else left] == STATE_COLOURS[one.mood.state]
    assert sides == {False, True}


def test_the_narrowest_label_still_says_who_needs_you():
    stage = staged([session(f"s{n}", State.NEEDS_YOU, title=f"Task {n}") for n in range(9)])
    shown = words(picture(stage, (60, 12)))
    assert " ? Task " in shown
    assert all(f"Task {label.session[1:]}" in shown for label in stage.labels if label.session)


def test_a_short_caption_names_the_district():
    stage = staged([session("a", title="Fix cart", place="shop")], touring=False)
    stage.select("a")
    stage.settle()
    assert "Fix cart · shop" in words(picture(stage, (80, 19)))


@pytest.mark.parametrize(("count", "every", "size"), [(12, 12, (80, 24)), (30, 14, (200, 58)), (60, 60, (70, 60))])
def test_the_count_hides_neither_a_beam_nor_the_subject(count, every, size):
    stage, checked = staged(asking(count, every)), 0
    for _, cells in tour(stage, 300, size, fps=1):
        for id, one in stage.still.placed.items() if stage.settled else ():
            beam = one.mood.state is State.NEEDS_YOU and one.peak > 8
            if (beam or id == stage.subject) and 0 <= one.column < size[0]:
                sky = stage.still.pixels[2:4, one.column] & 0xFFFFFF  # before the count is laid over it
                lettered = any(label.box.top <= 1 for label in stage.labels)
                shown = {cells.foreground[1, one.column], cells.background[1, one.column]}
                assert lettered or shown <= {*sky, 0xFFFFFF}
                checked += not lettered
    assert checked > 60


@pytest.mark.parametrize("columns", range(36, 48))
def test_wide_and_combining_text_keeps_every_row_its_width(columns):
    title = "e\u0301tude 返金テーブルを移行する 👩‍💻 の続き"
    sessions = [session("a", State.NEEDS_YOU, "決済", title=title, doing=title), session("b", title="n\u0303 " + title)]
    stage = staged(sessions, touring=False)
    for selected in (None, "b"):
        stage.select(selected)
        stage.settle()
        shown = words(picture(stage, (columns, 24)))
        assert "e\u0301tude 返金" in shown
        assert {text.width(line) for line in shown.split("\n")} == {columns}


def test_a_label_names_the_district_worktree_and_host():
    shown = words(picture(staged([session("a", place="shop", title="Fix cart", worktree="feat-x", host="lab")])))
    assert " lab:shop " in shown
    assert "lab: Fix cart [feat-x]" in shown


@pytest.mark.parametrize("state", [State.NEEDS_YOU, State.DONE])
@pytest.mark.parametrize("size", [(200, 60), (60, 16)])
def test_a_guess_is_worded_as_one(state, size):
    assert "probably" in words(picture(staged([session("a", state, certain=False)]), size))
    assert "probably" not in words(picture(staged([session("a", state)]), size)).lower()


def test_the_count_is_large_until_the_session_is_seen():
    asking = session("a", State.NEEDS_YOU)
    loud, quiet = picture(staged([asking])), picture(staged([replace(asking, seen=True)]))
    assert count_area(loud, State.NEEDS_YOU) > 70
    assert count_area(quiet, State.NEEDS_YOU) == 0
    assert (loud.background[0, 90:110] != quiet.background[0, 90:110]).any()  # the beam
    assert "NEEDS YOU" not in words(quiet)
    assert count_area(picture(staged([session("a", State.FAILED)])), State.FAILED) > 70


@pytest.mark.parametrize(("count", "said"), [(1, "NEEDS YOU"), (2, "NEED YOU")])
def test_the_count_agrees_with_its_verb(count, said):
    stage = staged([session(f"s{n}", State.NEEDS_YOU) for n in range(count)])
    assert words(picture(stage, (100, 40))).split("\n")[7][2:13].strip() == said


def test_a_title_is_whole_where_there_is_room():
    title = "Estimate shipping in the checkout"
    assert title in words(picture(staged([session("a", title=title)]), (120, 36)))


def test_no_district_name_lies_over_a_living_tower():
    stage = staged(town(60))
    picture(stage)
    names = [label.box for label in stage.labels if label.session is None]
    living = [one for one in stage.still.placed.values() if not one.mood.dark]
    assert len(names) >= 4
    for (row, left, _, right), one in product(names, living):
        assert not (one.roof <= row * 2 < one.foot and one.left < right and left < one.left + one.width)


def test_a_stale_session_says_so_and_loses_its_colour():
    cells = picture(staged([session("a", host="lab", stale=True)]))
    assert "stale" in words(cells)
    assert STATE_COLOURS[State.WORKING] not in cells.background


def test_the_caption_says_what_the_subject_is_doing_and_warns_of_a_clash():
    clash = (Clash("b", "/srv/app/cart.tsx", True),)
    stage = staged([session("a", doing="Bash: make test", clashes=clash), session("b")], touring=False)
    stage.select("a")
    stage.settle()
    bottom = "\n".join(words(picture(stage)).split("\n")[-6:])
    assert "Bash: make test" in bottom
    assert "another session is editing cart.tsx" in bottom


def test_ended_sessions_are_named_only_when_none_is_alive():
    ended = session("a", State.ENDED, title="Old work")
    assert "Old work" in words(picture(staged([ended])))
    assert "Old work" not in words(picture(staged([ended, session("b")])))


@pytest.mark.parametrize("size", [(100, 25), (90, 26), (110, 30), (70, 28)])
def test_a_lone_caller_has_a_label_wherever_it_and_the_count_stand(size):
    for caller in range(5):
        sessions = [session(f"s{number}", place=place, events=200) for number, place in enumerate(DISTRICTS)]
        sessions[caller] = session(f"s{caller}", State.NEEDS_YOU, DISTRICTS[caller])
        stage = staged(sessions, touring=False)
        stage.frame(*size, 0, NOW, 22)
        assert f"s{caller}" in [label.session for label in stage.labels]
