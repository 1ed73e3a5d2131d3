"""The tailer knows bytes only."""

import math
import os
import tempfile
import tracemalloc
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from systemscape.collect.tailer import Changed, Reset, Tailer, first_lines
from systemscape.collect.windows import COLD_BYTES, TAIL_BYTES
from tests.collect.logs import BOMB, KIB, MIB, append, frame


def read(tailer, deadline=math.inf):
    """Each new line, as (number, offset, bytes)."""
    found = []
    for lines, offset, number in tailer.poll(deadline):
        for line in lines:
            found.append((number, offset, line.removesuffix(b"\n")))
            offset, number = offset + len(line), number and number + 1
    return found


def texts(tailer):
    return [line for _, _, line in read(tailer)]


def placed(content):
    lines = content.split(b"\n")[:-1]
    offsets = [0]
    for line in lines:
        offsets.append(offsets[-1] + len(line) + 1)
    return list(zip(count(1), offsets, lines))


def numbered(total, width=100):
    return b"".join(b"%*d\n" % (width - 1, number) for number in range(1, total + 1))


@pytest.fixture
def log(tmp_path):
    return tmp_path / "log"


def follow(log, content, *arguments, **options):
    log.write_bytes(content)
    return Tailer(str(log), *arguments, **options)


def reset_of(tailer):
    with pytest.raises(Changed) as caught:
        read(tailer)
    return caught.value.reset


def test_a_line_waits_for_its_newline(log):
    tailer = follow(log, b"")
    assert read(tailer) == []
    append(log, b"one\ntw")
    assert (read(tailer), tailer.unfinished) == ([(1, 0, b"one")], True)
    append(log, b"o")
    assert read(tailer) == []
    append(log, b"\n\nfour\r\n")
    assert (read(tailer), tailer.unfinished) == ([(2, 4, b"two"), (3, 8, b""), (4, 9, b"four\r")], False)
    assert read(tailer) == []


def test_a_passed_deadline_still_makes_headway_and_loses_nothing(log):
    content = numbered(6_000)
    tailer, slices = follow(log, content), []
    while tailer.behind:
        slices.append(read(tailer, 0))
    assert max(map(len, slices)) < 1_400
    assert [line for lines in slices for line in lines] == placed(content)


def test_another_file_under_the_name_is_a_replacement(log):
    read(tailer := follow(log, b"one\n"))
    log.rename(log.with_name("log.1"))
    log.write_bytes(b"one\ntwo\n")
    assert reset_of(tailer) is Reset.REPLACED


def test_a_shorter_file_is_a_truncation(log):
    read(tailer := follow(log, b"one\ntwo\n"))
    os.truncate(log, 4)
    assert reset_of(tailer) is Reset.TRUNCATED


@pytest.mark.parametrize("at", [0, -10], ids=["head", "before the offset"])
def test_changed_bytes_are_a_rewrite_even_if_the_file_grew(log, at):
    content = bytearray(numbered(50))
    read(tailer := follow(log, content))
    content[at] = ord("x")
    log.write_bytes(content + b"more\n")
    assert reset_of(tailer) is Reset.REWRITTEN


def test_a_touch_is_no_reset(log):
    read(tailer := follow(log, b"one\n"))
    os.utime(log, (1, 1))
    assert read(tailer) == []


def test_a_mutable_head_is_a_rewrite_only_when_nothing_was_appended(log):
    read(tailer := follow(log, b"aaaa\nbody\n", mutable_head=5))
    log.write_bytes(b"bbbb\nbody\nmore\n")
    assert texts(tailer) == [b"more"]
    log.write_bytes(b"cccc\nbody\nmore\n")
    os.utime(log, (1, 1))
    assert reset_of(tailer) is Reset.REWRITTEN


def test_what_follows_a_mutable_head_is_still_checked(log):
    read(tailer := follow(log, b"aaaa\nbody\n", mutable_head=5))
    log.write_bytes(b"aaaa\nBODY\nmore\n")
    assert reset_of(tailer) is Reset.REWRITTEN


def test_a_fifo_is_refused_without_waiting(log):
    os.mkfifo(log)
    with pytest.raises(OSError, match="not a regular file"):
        read(Tailer(str(log)))


def test_a_huge_line_has_its_strings_cut_and_its_neighbours_keep_their_places(log):
    huge = b'a "' + b"x" * (5 * MIB) + b'" b "short" c'
    tailer = follow(log, b"one\n" + huge + b"\nthree\n")
    shrunk = b'a "' + b"x" * (64 * KIB) + '…" b "short" c'.encode()
    assert read(tailer) == [(1, 0, b"one"), (2, 4, shrunk), (3, len(huge) + 5, b"three")]
    assert (tailer.buffer.shrunk, tailer.buffer.skipped) == (1, 0)
    assert tailer.line_at(4) == shrunk


@pytest.mark.parametrize("unit", [b'\\"', b"\\\\", b"\\u00e9", "é".encode(), "🙂".encode()])
@pytest.mark.parametrize("shift", range(3))
def test_a_cut_halves_no_escape_or_character(log, unit, shift):
    opening = b'"' + b"x" * shift
    (line,) = texts(follow(log, opening + unit * (MIB // len(unit) + 9) + b'" "end"\n'))
    kept = line.removeprefix(opening).removesuffix('…" "end"'.encode())
    assert kept == unit * (len(kept) // len(unit))
    assert len(line) < 65 * KIB


def test_a_huge_line_of_short_strings_is_kept_whole(log):
    line = b'"ab\\"",' * 200_000
    assert texts(follow(log, line + b"\n")) == [line]


def test_a_line_that_will_not_shrink_is_skipped_unheld(log):
    tailer = follow(log, b"one\n")
    os.truncate(log, 40 * MIB)
    tracemalloc.start()
    try:
        assert texts(tailer) == [b"one"]
        assert tracemalloc.get_traced_memory()[1] < 5 * MIB
    finally:
        tracemalloc.stop()
    assert tailer.buffer.skipped == 1  # told at once, as its end may never come
    append(log, b"\nthree\n")
    assert (read(tailer), tailer.buffer.skipped) == ([(3, 40 * MIB + 1, b"three")], 1)


def test_a_quick_look_takes_head_and_tail_with_true_offsets(log):
    content = numbered(20_000)
    whole, tailer = placed(content), follow(log, content, TAIL_BYTES)
    tail = [(None, offset, line) for _, offset, line in whole if offset + 100 > len(content) - TAIL_BYTES]
    assert read(tailer) == whole[: 64 * KIB // 100] + tail
    assert tailer.gap_bytes > 0
    append(log, b"next\n")
    assert read(tailer) == [(None, len(content), b"next")]


def test_a_file_that_head_and_tail_cover_has_no_gap(log):
    content = numbered(3_000)
    tailer = follow(log, content, TAIL_BYTES)
    assert (read(tailer), tailer.gap_bytes) == (placed(content), 0)


def test_a_cold_read_counts_the_lines_that_it_leaves_out(log):
    content = numbered(2_200, width=16 * KIB)
    whole = placed(content)
    assert read(follow(log, content, COLD_BYTES)) == whole[:4] + whole[-2_048:]


def test_the_head_is_one_whole_line_at_least(log):
    first = b"h" * (300 * KIB)
    assert texts(follow(log, first + b"\n" + numbered(20_000), TAIL_BYTES))[0] == first


@pytest.mark.parametrize("pack", [bytes, frame], ids=["plain", "zstd"])
@pytest.mark.parametrize("ending", [b"\n", b"\nlast\n"])
def test_a_tail_reaches_back_over_a_line_longer_than_itself(log, pack, ending):
    long = b"y" * (900 * KIB)
    tailer = follow(log, pack(numbered(20_000) + b"call\n" + long + ending), TAIL_BYTES)
    found = texts(tailer)
    assert found[found.index(long) - 1] == b"call"
    assert tailer.gap_bytes > MIB


def test_frames_are_one_stream_and_an_unfinished_one_waits(log):
    last = frame(b"o\nthree\n")
    tailer = follow(log, frame(b"one\ntw") + last[:-2], TAIL_BYTES)
    assert (read(tailer), tailer.unfinished, tailer.fault) == ([(1, 0, b"one")], True, "")
    append(log, last[-2:])
    assert (read(tailer), tailer.unfinished) == ([(2, 4, b"two"), (3, 8, b"three")], False)
    assert tailer.line_at(4) == b"two"


def test_a_frame_may_arrive_a_byte_at_a_time(log):
    tailer, found = follow(log, b"", TAIL_BYTES), []
    for byte in frame(b"one\n") + frame(b"two\n"):
        append(log, bytes([byte]))
        found += texts(tailer)
    assert found == [b"one", b"two"]


def test_a_frame_with_a_wrong_checksum_gives_nothing(log):
    bad = bytearray(frame(b"two\n"))
    bad[-1] ^= 1
    tailer = follow(log, frame(b"one\n") + bad + frame(b"three\n"), TAIL_BYTES)
    assert texts(tailer) == [b"one"]
    assert "checksum" in tailer.fault


def test_what_precedes_a_bomb_is_read_to_its_end(log):
    content = numbered(20_000)
    tailer = follow(log, frame(content) + BOMB, TAIL_BYTES)
    assert read(tailer)[-1] == placed(content)[-1]
    assert tailer.fault == "a zstd frame holds more than 512 MiB"


def test_a_compressed_tail_has_true_offsets_and_numbers(log):
    content = numbered(20_000)
    found = read(follow(log, frame(content), TAIL_BYTES))
    assert set(found) < set(placed(content))
    assert (found[0][0], found[-1][0]) == (1, 20_000)


def test_first_lines_pass_over_blanks_and_take_an_unended_one(log):
    log.write_bytes(b"\n \none\ntwo")
    assert (first_lines(str(log), 1), first_lines(str(log), 5)) == ([b"one\n"], [b"one\n", b"two"])


class Follower(RuleBasedStateMachine):
    """Whatever happens to the file, the lines read since the last reset are the lines that it holds."""

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.log = Path(self.folder.name, "log")
        self.ticks = count(1)
        self.content = None
        self.restart()

    def restart(self):
        self.tailer, self.seen, self.only_grew = Tailer(str(self.log)), [], True

    def save(self, content):
        self.content = content
        self.log.write_bytes(content)
        os.utime(self.log, (0, next(self.ticks)))

    def fresh(self, sizes):
        """No two lines are alike, as a checkpoint is only a sample."""
        return b"".join((b"%d," % next(self.ticks) * size)[:size] + b"%d\n" % next(self.ticks) for size in sizes)

    sizes = st.lists(st.sampled_from([0, 7, 300, 70_000]), max_size=4)

    @rule(sizes=sizes, cut=st.sampled_from([None, -1, -2]))
    def write(self, sizes, cut):
        self.save((self.content or b"") + self.fresh(sizes)[:cut])

    @precondition(lambda self: self.content is not None)
    @rule(sizes=sizes)
    def rotate(self, sizes):
        self.log.rename(f"{self.log}.{next(self.ticks)}")
        self.save(self.fresh(sizes))
        self.only_grew = False

    @precondition(lambda self: self.content)
    @rule(share=st.sampled_from([0, 0.3, 0.9]))
    def truncate(self, share):
        self.save(self.content[: int(len(self.content) * share)])
        self.only_grew = False

    @rule(sizes=sizes)
    def rewrite(self, sizes):
        self.save(self.fresh(sizes))
        self.only_grew = False

    @precondition(lambda self: self.content is not None)
    @rule()
    def delete(self):
        self.log.unlink()
        self.content, self.only_grew = None, False

    @rule(deadline=st.sampled_from([0, math.inf]))
    def poll(self, deadline):
        if self.content is None:
            with pytest.raises(FileNotFoundError):
                read(self.tailer)
            return
        try:
            self.seen += read(self.tailer, deadline)
        except Changed:
            assert not self.only_grew
            self.restart()
            return
        expected = placed(self.content)
        assert self.seen == (expected[: len(self.seen)] if self.tailer.behind else expected)

    def teardown(self):
        self.poll(math.inf)
        self.poll(math.inf)
        self.folder.cleanup()


TestFollower = Follower.TestCase
TestFollower.settings = settings(max_examples=60, stateful_step_count=25, derandomize=True, deadline=None)
