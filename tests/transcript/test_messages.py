import pytest

from systemscape.model import Cause
from systemscape.text import Gate
from systemscape.transcript import END, START, Form, Part, Phrase, Role, Transcript
from systemscape.transcript.calls import raw_part
from systemscape.transcript.search import search
from systemscape.transcript.tapes import PAGE_BYTES
from tests.harnesses.builders import DeepSeek, Pi
from tests.harnesses.native import Claude, Codex
from tests.transcript.reading import TOKEN, append, compress, lines, opened, problems, told


def long_log(turns, filler=3000):
    log = Claude()
    for turn in range(turns):
        log.user(f"ask {turn}").call(f"c{turn}", "Bash", {"command": f"run {turn}"})
        log.result(f"c{turn}", f"out {turn} " + "x" * filler)
    return log


def found(transcript, text):
    return [message.text for message in search(transcript.book, Phrase(text), START) if message]


def test_parallel_calls_each_get_their_own_result_time_and_usage(tmp_path):
    log = Claude().user("go").call("a", "Bash", {"command": "ls", "timeout": 5}).call("b", "Read", {"file_path": "/f"})
    _, listing, reading = opened(log.result("b", "gone", error=True).result("a", "src").save(tmp_path))
    assert (listing.label, listing.text, listing.seconds, listing.failed) == ("Bash", "ls\ntimeout: 5\nsrc", 3, False)
    assert (reading.text, reading.cause, reading.tokens[:4]) == ("/f\ngone", Cause.ERROR, (3, 10, 500, 40))


def test_an_edit_is_a_diff_with_three_lines_of_context(tmp_path):
    before = "\n".join("abcdefgh")
    edit = {"file_path": "/f", "old_string": before, "new_string": before.replace("f", "F")}
    [call] = opened(Claude().call("a", "Edit", edit).save(tmp_path))
    assert call.text == "/f\n c\n d\n e\n-f\n+F\n g\n h"


def test_codex_says_each_thing_once(tmp_path):
    for paginated in (True, False):
        log = Codex(paginated=paginated).prompt("go").call("a", "exec_command", cmd="ls").output("a", "src").say("ok")
        assert told(opened(log.save(tmp_path))) == ["go", "ls\nsrc", "ok"]


def test_a_script_keeps_its_nested_calls_merged_by_id(tmp_path):
    code = "await tools.bash({command: 'make'})\nawait tools.write(big)"
    calls = [
        {"id": "1", "name": "bash", "arguments": {"command": "make"}, "status": "error", "error": "no rule"},
        {"id": "2", "name": "write", "status": "ok", "durationMs": 1500},
    ]
    details = {"calls": [{"id": "1", "name": "bash", "status": "error", "cost": 0.25}], "fullOutputPath": "/tmp/all"}
    log = (
        Pi().call("codemode", code=code).result("end", nestedCalls={"complete": False, "calls": calls}, details=details)
    )
    [call] = opened(log.save(tmp_path))
    parts = [(part.form, part.text) for part in call.parts if part.text]
    assert parts[:4] == [
        (Form.CODE, code),
        (Form.NESTED, "bash make · error · $0.25"),
        (Form.ERROR, "no rule"),
        (Form.NESTED, "write · arguments not recorded · ok · 1.5s"),
    ]
    assert "/tmp/all" in parts[4][1] and "incomplete" in parts[5][1]


def test_a_reply_shows_as_it_streams_and_injected_text_waits_to_be_asked_for(tmp_path):
    log = DeepSeek().prompt("go").user("the rules", kind="plugin")
    data = {"turn": 1, "step": 1, "index": 0, "dt": [20, 25], "texts": ["No", " such", " file"]}
    log.records.append({"type": "text-chunks", "seq0": 4, "time0": 1772442009000, "data": data})
    transcript = opened(log.save(tmp_path))
    assert told(transcript) == ["go", "No such file…"]
    assert told(opened(log.say("No such file.").save(tmp_path / "later"))) == ["go", "No such file."]
    transcript.everything = True
    rules, packed = [message.text for message in transcript if message.role is Role.INJECTED][-2:]
    assert "the rules" in rules and "No such file" in packed


@pytest.mark.parametrize("packed", [False, True])
def test_a_long_log_reads_the_same_both_ways_and_before_it_is_surveyed(tmp_path, packed):
    path = long_log(300).save(tmp_path)
    assert path.stat().st_size > 8 * PAGE_BYTES
    if packed:
        path.write_bytes(compress(path.read_bytes()))
    story = [text for turn in range(300) for text in (f"ask {turn}", f"run {turn}\nout {turn} " + "x" * 3000)]
    transcript = Transcript(path)
    assert [message.text for message in transcript.walk(END, backward=True)] == story[::-1]
    assert transcript.progress == 0
    transcript.drain()
    assert told(transcript) == story
    assert transcript.records(next(transcript.walk(END, backward=True)))[1].line == 900


def test_a_result_far_from_its_call_joins_it(tmp_path):
    log = long_log(0).call("slow", "Bash", {"command": "sleep"})
    for _ in range(12):
        log.say("y" * PAGE_BYTES)
    transcript = opened(path := log.result("slow", "awake").save(tmp_path))
    assert [text for text in told(transcript) if "y" not in text] == ["sleep\nawake"]
    assert found(transcript, "awake") == ["sleep\nawake"]
    assert transcript.book.near(transcript.locate(path.read_bytes().rindex(b"\n", 0, -1) + 1)).text == "sleep\nawake"


def test_a_huge_line_is_whole_up_to_the_limit_and_cut_past_it(tmp_path):
    log = Claude().user("one").say("a" * (3 << 20)).say("b" * (33 << 20)).user("two")
    transcript = opened(log.save(tmp_path))
    one, whole, cut, two = transcript
    assert (one.text, len(whole.text), two.text) == ("one", 3 << 20, "two") and len(cut.text) < 70_000
    assert problems(transcript) == [(3, "a line of more than 32 MiB is not shown whole", 1)]


def test_a_growing_log_is_followed_and_a_rewritten_one_is_read_afresh(tmp_path):
    log = long_log(100).call("last", "Bash", {"command": "make"})
    transcript = opened(path := log.save(tmp_path))
    assert told(transcript)[-1] == "make" and not transcript.refresh()
    news = lines(log.result("last", "built").records[-1:])
    for piece, last, warnings in [(news[:40], "make", 1), (news[40:], "make\nbuilt", 0)]:
        append(path, piece)
        assert transcript.refresh()
        transcript.drain()
        assert (told(transcript)[-1], len(transcript.diagnostics)) == (last, warnings)
    path.write_bytes(lines(long_log(200).records))
    assert transcript.refresh() and told(transcript)[200] == "ask 100"
    path.write_bytes(lines(Claude().user("afresh").records))
    assert transcript.refresh() and told(transcript) == ["afresh"]


def test_only_the_live_branch_shows_until_another_is_chosen(tmp_path):
    log = Pi().prompt("root").say("stem")
    stem = log.last
    log.prompt("first try").say("a")
    log.last = stem
    log.prompt("second try")
    second = log.last
    log.say("b")
    log.last = second
    transcript = opened(log.say("c").save(tmp_path))
    stories = []
    for number in range(transcript.branches):
        transcript.branch = number
        stories.append(told(transcript)[2:])
    assert stories == [["second try", "c"], ["second try", "b"], ["first try", "a"]]


def test_a_rewind_is_a_branch_and_parallel_calls_compaction_and_a_lost_record_are_not(tmp_path):
    log = Claude().user("start").call("a", "Read", {"file_path": "/a"})
    first_call = log.last
    log.call("b", "Read", {"file_path": "/b"}).result("a", "A", parentUuid=first_call).result("b", "B", parentUuid="u2")
    before = log.last
    log.user("regretted").say("undone")
    log.user("instead", parentUuid=before)
    log.add("system", subtype="compact_boundary", parentUuid=None, logicalParentUuid=log.last, compactMetadata={})
    log.user("so far", isCompactSummary=True).user("onward", parentUuid="lost")
    transcript = opened(log.save(tmp_path))
    assert transcript.branches == 2
    assert [(message.role, message.text) for message in transcript if message.role is not Role.NOTE] == [
        (Role.PROMPT, "start"),
        (Role.TOOL, "/a\nA"),
        (Role.TOOL, "/b\nB"),
        (Role.PROMPT, "instead"),
        (Role.COMPACTION, "so far"),
        (Role.PROMPT, "onward"),
    ]


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("Straße ÜBER", "straße über"),
        ("数据库 错误", "库 错"),
        ("ship 🚀 it", "🚀"),
        ('say "a\\b" now', '"A\\B"'),
        ("\x1b[31merror\x1b[0m: bad", "error: bad"),
        ("a -> b", "->"),
    ],
)
def test_search_finds_text_in_a_large_log_however_json_spells_it(tmp_path, written, typed):
    log = long_log(350).call("hit", "Bash", {"command": "here"}).say("z" * PAGE_BYTES).result("hit", written)
    assert [text[:4] for text in found(opened(log.save(tmp_path)), typed)] == ["here"]


def test_a_fields_name_is_found_only_where_a_message_shows_it(tmp_path):
    log = long_log(34, filler=1_000_000).call("z", "Lookup", {"filter": {"parentUuid": 7}})
    transcript = opened(log.save(tmp_path))
    assert transcript.book.size > 32 << 20
    assert (len(found(transcript, "uuid")), found(transcript, "sessionId")) == (1, [])


def test_branches_are_known_before_the_rest_of_the_index(tmp_path):
    log = long_log(300).user("first try")
    log.records.append({**log.records[-1], "uuid": "again"})
    transcript = Transcript(log.save(tmp_path))
    while not transcript.branched:
        transcript.poll(0)
    assert (transcript.branches, transcript.progress < 0.2) == (2, True)


def test_a_large_packed_log_loads_in_slices_and_is_replaced_only_once_it_has(tmp_path):
    (path := tmp_path / "log.zst").write_bytes(compress(lines(long_log(20, filler=100_000).records)))
    transcript = Transcript(path)
    assert transcript.loading and transcript.poll(0) and transcript.loading
    before = told(transcript)
    transcript.drain()
    path.write_bytes(compress(lines(Pi("other").prompt("x" * (3 << 20)).prompt("new").records)))
    assert transcript.refresh() and told(transcript) == before and "ask 19" in before
    transcript.drain()
    assert told(transcript)[-1] == "new"


@pytest.mark.parametrize(("flood", "reported"), [(b"\r\n", 0), (b"{}\n", 1)])
def test_a_flood_of_short_lines_is_skipped_and_the_records_in_it_are_read(tmp_path, flood, reported):
    *first, last = Pi().prompt("one").prompt("two").records
    (path := tmp_path / "log").write_bytes(lines(first) + flood * 100_000 + lines([last]) + flood * 100_000)
    transcript = opened(path)
    assert (told(transcript), transcript.records([*transcript][-1])[0].line) == (["one", "two"], 100_003)
    assert sum("flood" in message for _, message, _ in problems(transcript)) == reported


@pytest.mark.parametrize("gap", ["\n", " "])
def test_the_slips_of_a_long_text_mask_what_lies_across_their_edges(gap):
    key = gap.join(["-----BEGIN PRIVATE KEY-----", *["c2VjcmV0" * 8] * 50, "-----END PRIVATE KEY-----"])
    part = Part(
        Form.OUTPUT, gap.join(f"{'word ' * n}Bearer {TOKEN} \x1b[1m{key * (n % 9 == 0)}" for n in range(200)), Gate()
    )
    shown = "".join("".join(slip.text for slip in part.slips()).split())
    assert part.is_long and shown == "".join(part.text.split()) and "c2Vj" not in shown and TOKEN not in shown


def test_credentials_and_escapes_reach_no_text_raw_view_or_search(tmp_path):
    key = "-----BEGIN PRIVATE KEY-----\n" + "\n".join(f"MIIE{row}" for row in range(20)) + "\n-----END PRIVATE KEY-----"
    edit = {"file_path": "/k", "old_string": key, "new_string": key.replace("MIIE10", "MIIEten")}
    log = Claude().user(f"use {TOKEN} \x1b]0;title\x07\ud83d").call("a", TOKEN, {"command": TOKEN, "env": [TOKEN]})
    path = log.result("a", TOKEN).call("b", "Edit", edit).side(TOKEN).save(tmp_path)
    transcript = opened(path)
    transcript.everything = True
    shown = [transcript.facts.title, *map(str, transcript.diagnostics)]
    for message in transcript:
        shown += [
            message.label,
            message.text,
            *(raw_part(each.raw, Gate()).text for each in transcript.records(message)),
        ]
    assert not any(secret in text for text in shown for secret in ("aB3d", "MIIE", "\x1b", "\ud83d"))
    assert not found(transcript, "aB3d") and len(found(opened(path, gate=Gate(masking=False)), "aB3d")) == 2
