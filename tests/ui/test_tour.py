from systemscape.model import Session, State
from systemscape.scene.cells import Look
from systemscape.ui.tour import Tour


def touring(fps=24):
    tour = Tour(Look(), fps, clock=0)
    tour.update([Session("a", "claude", State.WORKING, since=0, started=0, latest=0)])
    tour.stage.settle()
    tour.frame(60, 14, clock=0, now=0)
    return tour


def frames_in(tour, start, seconds):
    clock, frames = start, 0
    while (clock := clock + max(0, tour.wait(clock))) < start + seconds:
        tour.frame(60, 14, clock, now=clock)
        frames += 1
    return frames


def test_it_runs_at_full_rate_while_anything_is_active():
    tour = touring()
    tour.pace(1000, touched=0, active=True)
    assert frames_in(tour, 1000, 0.99) == 24


def test_it_slows_to_a_drift_after_five_idle_minutes():
    tour = touring()
    tour.pace(299, touched=0, active=False)
    assert tour.rate == 24
    tour.pace(300, touched=0, active=False)
    assert frames_in(tour, 300, 0.99) == 5


def test_a_hidden_pane_gets_two_frames_a_second():
    tour = touring()
    tour.hidden = True
    assert frames_in(tour, 10, 1.99) == 4


def test_no_frames_are_due_when_paused_or_still():
    tour = touring()
    tour.toggle()
    tour.frame(60, 14, clock=1, now=1)
    assert frames_in(tour, 1, 60) == frames_in(touring(fps=0), 1, 60) == 0


def test_a_camera_key_pauses_for_two_idle_minutes_and_space_for_good():
    tour = touring()
    tour.stage.turn(1)
    tour.pace(129, touched=10, active=True)
    assert not tour.stage.touring
    tour.pace(130, touched=10, active=True)
    assert tour.stage.touring
    tour.toggle()
    tour.pace(9999, touched=130, active=True)
    assert not tour.stage.touring
