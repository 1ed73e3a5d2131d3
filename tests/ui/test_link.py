from systemscape.ui.link import Link

FRAME_BYTES, FPS = 8000, 24


def tour(bytes_per_second, round_trip, seconds=30):
    """The frames sent over a link with an endless buffer, and the longest that one waited in it once under way."""
    link, free_at, answers, frames, longest = Link(), 0.0, [round_trip], 0, 0.0
    link.ask(0)
    for clock in (tick / FPS for tick in range(1, seconds * FPS + 1)):
        if answers and answers[0] <= clock:
            link.answered(answers.pop())
        if not link.behind(clock):
            longest = max(longest, (free_at - clock) * (clock > 5))
            free_at = max(free_at, clock) + FRAME_BYTES / bytes_per_second
            frames += 1
            if link.ask(clock):
                answers.append(free_at + round_trip)
    return frames / seconds, longest


def test_a_fast_link_gets_every_frame_however_far_away():
    assert tour(5_000_000, round_trip=0.3) == (FPS, 0)


def test_a_slow_link_gets_the_frames_that_it_can_carry_and_none_queue():
    rate, longest_wait = tour(20_000, round_trip=0.05)
    assert 2 <= rate <= 2.5
    assert longest_wait == 0


def test_a_terminal_that_never_answers_is_asked_once_and_never_waited_for():
    link = Link()
    assert link.ask(0)
    assert not any(link.behind(clock) or link.ask(clock) for clock in range(1, 100))
