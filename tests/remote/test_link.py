import os
from contextlib import closing

import psutil

from systemscape.collect.link import Link
from tests.ui.tmux import until


class Clock:
    now = 1_000.0

    def __call__(self):
        return self.now


def running(script, clock):
    return closing(Link(["sh", "-c", script], {"PATH": os.defpath}, clock))


def until_closed(link):
    """Every line of one connection."""
    lines = []

    def closed():
        while (some := link.read()) is not None:
            lines.extend(some)
        return not link.open

    until(closed)
    return lines


def test_retries_double_up_to_a_minute():
    clock, tried = Clock(), []
    with running("echo warning >&2; echo no route >&2; exit 255", clock) as link:
        for second in range(190):
            clock.now = second
            link.read()
            if link.open:
                tried.append(second)
                until_closed(link)
        assert tried == [0, 1, 3, 7, 15, 31, 63, 123, 183]
        assert link.trouble == "no route"


def test_a_silent_command_is_ended_with_its_children():
    clock = Clock()
    with running("sleep 100 & echo $!; wait", clock) as link:
        child = psutil.Process(int(until(link.read)[0]))
        clock.now += 29
        assert link.read() is None and link.open
        clock.now += 2
        assert link.read() is None and not link.open
        assert link.trouble == "no answer for 30 s"
        until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)


def test_a_huge_line_is_skipped_and_its_neighbours_are_read():
    with running("echo before; head -c 20000000 /dev/zero; echo; echo after; printf 'cut sho'", Clock()) as link:
        assert until_closed(link) == [b"before", b"after"]
        assert link.skipped == 1


def test_a_flood_is_taken_in_small_batches_and_then_made_to_wait():
    clock = Clock()
    with running("yes", clock) as link:

        def taken():
            batches = [until(link.read), *iter(link.read, None)]
            assert max(map(len, batches)) <= 64
            return sum(map(len, batches))

        burst = 0
        while burst < 190_000:
            burst += taken()
        assert burst < 200_000 and link.read() is None
        clock.now += 1
        assert 3_000 < taken() < 5_000


def test_a_missing_ssh_is_named():
    with closing(Link(["ssh"], {"PATH": os.devnull})) as link:
        link.read()
        assert link.trouble.startswith("cannot run ssh: ")
