import pytest

from tests.harnesses.native import Codex, timed_id
from tests.transcript.reading import compress, lines, opened, told


def continuing(base, number, text, rollout=None, **wrong):
    """A rollout that inherits all that the base holds so far."""
    end = base.records[-1]["ordinal"] + 1
    reference = {"thread_id": rollout or base.id, "end_ordinal_exclusive": end}
    reference |= {"end_byte_offset": len(lines(base.records)), **wrong}
    log = Codex(start=100 * number, history_base=reference).prompt(text)
    for record in log.records:
        record["ordinal"] += end
    return log


def test_a_chain_resolves_across_both_trees_through_zstd_and_reverted_names(tmp_path):
    root = Codex().prompt("root")
    middle = continuing(root, 1, "middle")
    leaf = continuing(middle, 2, "leaf", rollout=timed_id(7))
    plain = root.prompt("after the cutoff").save(tmp_path, "archived_sessions")
    plain.with_name(plain.name + ".zst").write_bytes(compress(plain.read_bytes()))
    plain.unlink()
    named = middle.save(tmp_path, "sessions/2026/03/01")
    reverted = named.rename(named.with_name(f"{named.stem}_{timed_id(7)}.jsonl"))
    transcript = opened(leaf.save(tmp_path))
    assert (told(transcript), transcript.diagnostics) == (["root", "middle", "leaf"], [])
    [record] = transcript.records(list(transcript)[1])
    assert (record.source, record.line) == (str(reverted), 5)


def test_an_exported_file_looks_among_its_siblings_only(tmp_path):
    root = Codex().prompt("root")
    leaf = continuing(root, 1, "leaf").save(tmp_path, "export")
    root.save(tmp_path, "export/deeper")
    assert told(opened(leaf)) == ["leaf"]
    root.save(tmp_path, "export")
    assert told(opened(leaf)) == ["root", "leaf"]


def _link(root, home):
    (home / ".codex/sessions").mkdir(parents=True)
    (home / ".codex/sessions/link").symlink_to(root.save(home / "elsewhere").parent)


def _gap(root, home):
    root.records[2]["ordinal"] = 3
    root.save(home)


@pytest.mark.parametrize(
    ("arrange", "wrong", "warning"),
    [
        (lambda root, home: None, {}, "is missing"),
        (_link, {}, "is missing"),
        (lambda root, home: (root.save(home), root.save(home, "archived_sessions")), {}, "in several files"),
        (_gap, {}, "gap"),
        (Codex.save, {"thread_id": timed_id(100)}, "its own ancestor"),
        (Codex.save, {"end_byte_offset": "all"}, "malformed"),
        (Codex.save, {"end_byte_offset": 50}, "not at the end of a record"),
        (Codex.save, {"end_byte_offset": 50_000}, "not at the end of a record"),
        (Codex.save, {"end_byte_offset": len(lines(Codex().records))}, "disagree"),
        (Codex.save, {"end_ordinal_exclusive": 3}, "does not follow on"),
        (Codex.save, {"end_byte_offset": 513 << 20}, "512 MiB"),
    ],
)
def test_a_bad_reference_warns_and_shows_the_one_file(tmp_path, arrange, wrong, warning):
    root = Codex().prompt("root")
    leaf = continuing(root, 1, "leaf", **wrong)
    arrange(root, tmp_path)
    transcript = opened(leaf.save(tmp_path))
    [diagnostic] = transcript.diagnostics
    assert told(transcript) == ["leaf"] and warning in diagnostic.message


def test_a_chain_holds_at_most_64_files(tmp_path):
    log = Codex().prompt("0")
    paths = [log.save(tmp_path)]
    for number in range(1, 65):
        log = continuing(log, number, str(number))
        paths.append(log.save(tmp_path))
    with opened(paths[63]) as longest, opened(paths[64]) as too_long:
        assert told(longest) == [str(number) for number in range(64)]
        assert told(too_long) == ["64"] and "64 files" in too_long.diagnostics[0].message
