import json
import os

import pytest

from systemscape.text import Gate
from systemscape.transcript import Refused, Role, peek
from tests.harnesses.builders import DeepSeek, Gemini, Opencode, Pi
from tests.harnesses.native import FIXTURES, Claude, write
from tests.transcript.reading import append, compress, lines, opened, problems, told


@pytest.mark.parametrize(
    ("glob", "format"),
    [
        ("home/.claude/projects/*/1*.jsonl", "claudecode"),
        ("home/.codex/sessions/*/*/*/*.jsonl", "codex"),
        ("streams/exec.jsonl", "codex-exec"),
        ("home/.pi/agent/sessions/*/*.jsonl", "pi"),
        ("home/.omp/agent/sessions/*/*.jsonl", "omp"),
        ("home/.dsh/sessions/*/*/*.jsonl", "deepseek-harness"),
        ("home/.gemini/tmp/*/chats/*.jsonl", "gemini-cli"),
        ("home/.gemini/antigravity-cli/brain/*/*/logs/*.jsonl", "antigravity"),
    ],
)
def test_the_content_decides_the_format_however_the_file_was_saved(tmp_path, glob, format):
    content = next(FIXTURES.glob(glob)).read_bytes()
    forms = [content, compress(content), b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n\r\n").rstrip()]
    stories = []
    for form in forms:
        (path := tmp_path / "export.jsonl").write_bytes(form)
        with opened(path) as transcript:
            assert (transcript.format, peek(str(path), Gate()).format, problems(transcript)) == (format, format, [])
            stories.append(told(transcript))
    assert len(stories[0]) > 2 and stories[0] == stories[1] == stories[2]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b'{"role":"user","content":"hi"}\n', "--format"),
        (b"plain words\n", "no JSON record"),
        (b"", "empty"),
        (b"\x28\xb5\x2f\xfd" + b"\xff" * 64, "zstd"),
        (b"SQLite format 3\0" + b"\1" * 4096, "database cannot be read"),
    ],
)
def test_what_cannot_be_shown_is_refused_with_the_cause(tmp_path, content, reason):
    (path := tmp_path / "x.jsonl").write_bytes(content)
    with pytest.raises(Refused, match=f"x.jsonl: .*{reason}"):
        opened(path)
    assert peek(str(path), Gate()) == ("", "", "")


def test_a_pipe_and_a_credential_file_are_refused_unread(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(Refused, match="not a regular file"):
        opened(tmp_path / "pipe")
    secret = write(tmp_path / ".codex/auth.json", [{"text": "hunter2"}])
    (tmp_path / "innocent.jsonl").symlink_to(secret)
    for path in (secret, tmp_path / "innocent.jsonl"):
        with pytest.raises(Refused, match="credential"):
            opened(path, "generic")


@pytest.mark.parametrize(
    ("name", "format", "barred"),
    [
        (".codex/auth.json", "", "credentials"),
        (".local/share/opencode/opencode.db-wal", "", "credentials"),
        (".codex/config.toml", "", "settings"),
        ("moved-home/settings.local.json", "", "settings"),
        (".claude-work/plugins/a/log.jsonl", "", "settings"),
        (".codex/log/codex.jsonl", "", "cache"),
        (".ssh/id_ed25519", "", "not a log"),
        ("notes.yaml", "", "not a log"),
        (".config/opencode/opencode.json", "", ""),
        (".local/share/opencode/opencode.db", "opencode", ""),
        ("project/log/a.jsonl", "pi", ""),
        (".claude-work/projects/debug/events.jsonl.1", "pi", ""),
        ("session-1.json", "pi", ""),
    ],
)
def test_a_listing_reads_only_what_is_named_like_a_log_and_lies_where_one_may(tmp_path, name, format, barred):
    path = write(tmp_path / name, Pi().prompt("hello").records)
    assert peek(str(path), Gate()) == (format, "hello" * (format == "pi"), barred)
    (link := tmp_path / "innocent.jsonl").symlink_to(path)
    assert peek(str(link), Gate())[1:] == ("hello" * (format == "pi"), barred)


def test_a_named_format_overrides_detection_and_is_checked(tmp_path):
    path = Pi().prompt("hello").save(tmp_path)
    assert opened(path, "claudecode").diagnostics[0].message == "it looks like pi, and not claudecode"
    with pytest.raises(Refused, match=r"unknown format.*codex-exec.*generic"):
        opened(path, "yaml")


@pytest.mark.parametrize("layout", ["lines", "list", "indented", "object"])
def test_generic_shows_any_json(tmp_path, layout):
    items = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": [{"text": "ho"}]}, {"n": 7}, 8]
    content = {
        "lines": lines(items).decode(),
        "list": json.dumps(items),
        "indented": json.dumps(items, indent=1),
        "object": json.dumps({"messages": items}, indent=1),
    }
    (path := tmp_path / "chat.json").write_text(content[layout])
    assert [(message.role, message.text) for message in opened(path, "generic")] == [
        (Role.PROMPT, "hi"),
        (Role.REPLY, "ho"),
        (Role.NOTE, '{\n  "n": 7\n}'),
        (Role.NOTE, "8"),
    ]


def test_a_document_is_read_and_read_again_when_it_is_rewritten(tmp_path):
    def save(chat):
        messages = [record for record in chat.records[1:] if "id" in record]
        path.write_text(json.dumps({**chat.records[0], "messages": messages}, indent=2))

    path, chat = tmp_path / "session-1.json", Gemini().prompt("one").say("two")
    save(chat)
    transcript = opened(path)
    assert (peek(str(path), Gate()).format, told(transcript)) == ("gemini-cli", ["one", "two"])
    path.write_text('{\n "sessionId": ')
    assert transcript.refresh() and told(transcript) == ["one", "two"]
    save(chat.prompt("three"))
    assert transcript.refresh() and (told(transcript), problems(transcript)) == (["one", "two", "three"], [])


def test_a_database_shows_one_session_and_follows_its_revised_rows(tmp_path):
    store = Opencode(tmp_path).session("old").prompt("first").say("done")
    store.session("new").prompt("second").call("bash", command="make")
    transcript = opened(store.path)
    assert (transcript.sessions(), told(transcript)) == (["new", "old"], ["second", "make"])
    store.update(output="built " * 2000).save()
    assert transcript.refresh() and told(transcript)[1].startswith("make\nbuilt")
    assert told(opened(store.path, session="old")) == ["first", "done"]
    with pytest.raises(Refused, match="no such session"):
        opened(store.path, session="gone")


def test_a_torn_last_frame_warns_until_it_is_whole(tmp_path):
    records = DeepSeek().prompt("one").say("two").records
    path, last = tmp_path / "session.jsonl.zstd", compress(lines(records[4:]))
    path.write_bytes(compress(lines(records[:1])) + compress(lines(records[1:4])) + last[:-5])
    transcript = opened(path)
    assert (told(transcript), problems(transcript)) == (["one"], [(None, "the last zstd frame is unfinished", 1)])
    append(path, last[-5:])
    transcript.refresh()
    assert (told(transcript), problems(transcript)) == (["one", "two"], [])


def test_unknown_and_malformed_lines_are_counted_and_shown_on_request(tmp_path):
    log = Claude().user("before").side("hologram", beam=3).side("hologram", beam=4).say("after")
    path = tmp_path / "log.jsonl"
    path.write_bytes(lines(log.records[:2]) + b"{broken\n\n[1]\n" + lines(log.records[2:]))
    transcript = opened(path)
    assert told(transcript) == ["before", "after"]
    assert problems(transcript) == [
        (2, "unknown record type: hologram", 2),
        (3, "not valid JSON", 1),
        (5, "not a JSON object", 1),
    ]
    transcript.everything = True
    _, unknown, broken, _, _, last = transcript
    assert (unknown.label, '"beam": 3' in unknown.text, broken.text) == ("hologram", True, "{broken")
    [record] = transcript.records(last)
    assert (record.source, record.line, record.type, record.ids) == (str(path), 7, "assistant", ("u3",))
    assert record.raw == path.read_bytes()[record.offset : -1]
