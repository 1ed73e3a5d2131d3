"""However large or hostile a log is, each step of reading it is small. `poll(0)` takes one step."""

from itertools import pairwise

import pytest

from systemscape.text import Gate
from systemscape.transcript import END, START, Phrase, Place, Transcript
from systemscape.transcript.search import search
from tests.harnesses.native import Claude
from tests.transcript.reading import MIB, TOKEN, bomb, lines, long_session, opened, problems, told


def test_a_zstd_log_is_unpacked_a_little_at_a_time(tmp_path):
    transcript = Transcript(bomb(tmp_path, b"x" * 40 * MIB))
    sizes = [0, transcript.loaded_bytes]
    while transcript.loading:
        transcript.poll(0)
        sizes.append(transcript.loaded_bytes)
    assert sizes[-1] > 40 * MIB and max(after - before for before, after in pairwise(sizes)) < 2 * MIB
    assert told(transcript) == ["before", "after"]


@pytest.mark.parametrize("junk", [b"x" * 40 * MIB, b"{}\n" * MIB, (b"x" * 63 + b"\n") * 8192], ids=len)
def test_a_message_beyond_junk_is_left_to_the_background(tmp_path, junk):
    transcript = Transcript(bomb(tmp_path, junk))
    while transcript.loading:
        transcript.poll(0)
    book = transcript.book
    assert book.beside(Place(len(junk)), backward=True) is None and book.errand
    while book.errand:
        transcript.poll(0)
    assert book.beside(Place(len(junk)), backward=True).text == "before"


@pytest.mark.parametrize("blank", [b"\n", b"\r\n"])
def test_a_flood_of_blank_lines_is_counted_and_then_never_visited(tmp_path, blank):
    transcript = opened(bomb(tmp_path, blank * 4 * MIB))
    assert len(list(transcript.book.numbers(START, backward=False))) <= 3
    before, after = transcript
    assert [transcript.records(message)[0].line for message in (before, after)] == [1, 4 * MIB + 3]
    assert problems(transcript) == []


def test_a_flood_of_tiny_lines_is_reported_and_the_records_among_them_are_kept(tmp_path):
    among = lines(Claude().user("before").say("after").say("among").records[2:])
    transcript = opened(bomb(tmp_path, b"{}\n" * 100_000 + among + b"{}\n" * 100_000), "claudecode")
    assert told(transcript) == ["before", "among", "after"]
    assert problems(transcript)[-1] == (1, "a flood of lines of under 48 bytes is skipped", 1)


def test_the_end_of_a_database_session_shows_before_the_rest_is_loaded(tmp_path):
    transcript = Transcript(long_session(tmp_path))
    assert transcript.loading and transcript.has_end
    assert transcript.book.beside(END, backward=True).text == "The end."
    assert told(transcript)[0] == "ask 0." and not transcript.loading


def test_a_search_gates_only_the_pieces_of_a_long_text_that_may_match(tmp_path):
    gated = []

    class Counting(Gate):
        def body(self, text):
            gated.append(len(text))
            return super().body(text)

    text = "hay " * 500_000 + f"the needle {TOKEN}"
    book = opened(Claude().say(text).save(tmp_path), gate=Counting()).book
    assert any(search(book, Phrase("THE needle"), START)) and not any(search(book, Phrase(TOKEN), START))
    assert 0 < sum(gated) < len(text) // 20


def test_a_phrase_is_found_across_the_pieces_of_a_long_text(tmp_path):
    words = [f"w{number}" for number in range(20_000)]
    [message] = transcript = opened(Claude().say(" ".join(words)).save(tmp_path))
    edge = next(message.parts[0].slips()).raw.split()[-1]
    assert any(search(transcript.book, Phrase(f"{edge} {words[words.index(edge) + 1]}"), START))
