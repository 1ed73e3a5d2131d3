import pytest

from systemscape.harnesses.recent import Recent
from systemscape.harnesses.tools import arguments_of, patch_paths, summarise


@pytest.mark.parametrize(
    ("arguments", "summary"),
    [
        ({"description": "Run it", "command": "make test"}, "make test"),
        ({"command": ["/bin/zsh", "-lc", "ls | wc"]}, "ls | wc"),
        ({"command": ["python", "-c", "pass"]}, "python -c pass"),
        ({"content": "long text", "file_path": "a.py"}, "a.py"),
        ({"path": "src", "pattern": "TODO"}, "TODO"),
        ({"questions": [{"header": "Unit", "question": "Which?"}, {"title": "When?"}]}, "Which?; When?"),
        ({"limit": 3, "ticket": "ORC-4"}, "ORC-4"),
        ({"command": None, "timeout": 5}, ""),
        (None, ""),
    ],
)
def test_a_summary_is_the_most_telling_argument(arguments, summary):
    assert summarise(arguments) == summary


@pytest.mark.parametrize(
    ("given", "arguments"),
    [(' {"a": 1}', {"a": 1}), ('{"a": ', {"input": '{"a": '}), ("text", {"input": "text"}), (None, {})],
)
def test_arguments_are_always_an_object(given, arguments):
    assert arguments_of(given) == arguments


def test_a_patch_names_every_file_once_and_its_content_names_none():
    lines = ["*** Begin Patch", "*** Add File: a b.py", "+*** Delete File: quoted.py", "*** Update File: c.py"]
    lines += ["*** Move to: d.py", "*** Delete File: e.py", "*** Update File: c.py", "*** End Patch"]
    assert patch_paths("\r\n".join(lines)) == ["a b.py", "c.py", "d.py", "e.py"]


def test_recent_forgets_the_oldest():
    recent = Recent(2)
    for key in "abc":
        recent.put(key, True)
    assert list(recent) == ["b", "c"]
