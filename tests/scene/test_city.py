import gc
import random
import tracemalloc
from dataclasses import replace
from itertools import combinations

from systemscape.model import Band, Counts, State
from systemscape.scene.cells import Look
from systemscape.scene.city import MOST_TOWERS, City, height_for
from systemscape.scene.facade import spread, storeys
from systemscape.scene.stage import Stage
from tests.scene.towns import NOW, picture, session, staged, town, words


def test_a_tower_keeps_its_plot_while_others_come_and_go():
    chance, city, present, plots = random.Random(1), City(), {}, {}
    for step in range(400):
        if len(present) > 40:
            del present[chance.choice(sorted(present))]
        present[f"s{step}"] = session(f"s{step}", place=f"p{chance.randrange(7)}", events=5)
        city.update(list(present.values()), step * 2)
        for id in present:
            assert plots.setdefault(id, city.towers[id].plot) == city.towers[id].plot
        assert len({tower.plot for tower in city.towers.values()}) == len(city.towers)


def test_water_parts_districts_even_when_every_session_has_its_own():
    for sessions in (town(60), [session(f"s{n}", place=f"p{n}", events=1) for n in range(MOST_TOWERS)]):
        city = City()
        city.update(sessions, 0)
        for a, b in combinations(city.standing, 2):
            if a.district != b.district:
                assert max(abs(a.plot[0] - b.plot[0]), abs(a.plot[1] - b.plot[1])) >= 2


def test_a_tower_rises_and_sinks_and_then_frees_its_plot():
    city = City()
    city.update([session("a")], 10)
    tower = city.towers["a"]
    assert 0 == tower.height(10) < tower.height(10.5) < tower.height(11) < tower.height(13) == tower.goal
    city.update([], 20)
    assert 0 < tower.height(20.5) < tower.height(20)
    city.update([], 30)
    assert not city.towers
    assert not city.layout.land.any()


def test_height_grows_with_the_log_of_the_work():
    small, middling, large = (height_for(session("a", events=events)) for events in (50, 500, 5000))
    assert small < middling < large < 3 * small
    assert abs((large - middling) - (middling - small)) <= 0.25


def test_an_ended_tower_lies_low_only_while_another_is_alive():
    city, ended = City(), session("a", State.ENDED)
    city.update([ended, session("b")], 0)
    assert city.towers["a"].goal < city.towers["b"].goal / 2
    city.update([ended], 1)
    assert city.towers["a"].goal == height_for(ended)


def test_the_islands_are_laid_out_again_only_when_the_pane_turns():
    stage = staged(town(40))

    def plots(size):
        picture(stage, size)
        return {id: one.tower.plot for id, one in stage.still.placed.items()}

    wide = plots((200, 58))
    assert plots((80, 19)) == wide != plots((100, 83))
    assert len(set(plots((100, 83)).values())) == 40
    assert plots((200, 58)) == wide


def test_the_first_batches_make_the_same_city_as_one_and_do_not_call_the_camera():
    sessions, whole, batched = town(24), Stage(Look()), Stage(Look())
    whole.update(sessions, 0)
    for t, count in ((0, 3), (0.3, 12), (0.9, 24)):
        batched.update(sessions[-count:], t)
        picture(batched, t=t)
    for stage in (whole, batched):
        picture(stage, t=4)
    assert batched.subject is None
    assert len(whole.still.placed) == 24
    assert all(batched.still.placed[id].tower.plot == one.tower.plot for id, one in whole.still.placed.items())


def test_past_the_limit_the_most_urgent_are_drawn_and_the_rest_are_counted():
    sessions = [session(f"e{n}", State.ENDED, events=1) for n in range(300)] + [session("asks", State.NEEDS_YOU)]
    stage = staged(sessions)
    assert "45 more not drawn" in words(picture(stage))
    assert len(stage.still.placed) == MOST_TOWERS
    assert "asks" in stage.still.placed


def test_one_failure_and_one_commit_survive_among_fifty_thousand_events():
    floors = bytearray([Band.READ]) * 50_000
    floors[20_001], floors[20_002] = Band.FAILURE, Band.COMMIT
    for count in (1, 3, 20, 90):
        assert set(spread(storeys(bytes(floors)), count).tolist()) - {Band.READ} == {Band.READ + 8 + 16}
    plain, marked = (
        picture(staged([session("a", floors=bytes(events), counts=Counts(50_000))])).foreground
        for events in (bytes([Band.READ]) * 50_000, floors)
    )
    assert len(set(marked.ravel().tolist()) - set(plain.ravel().tolist())) == 2


def test_memory_stays_flat_as_sessions_come_and_go():
    stage, model = staged([]), session("model", events=30)

    def live(steps):
        for step in steps:
            ids = range(step, step + 8)
            stage.update([replace(model, id=f"s{n}", district=f"d{n // 3}", title=f"t{n}") for n in ids], step * 0.6)
            stage.frame(60, 16, step * 0.6, NOW + step, 12)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -live(range(250)) + live(range(250, 450)) < 100_000
    finally:
        tracemalloc.stop()
