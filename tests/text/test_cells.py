import pytest

from systemscape.text import age, count, cut, fit, to_ascii, width


def test_wide_characters_take_two_cells_and_marks_none():
    assert [width(text) for text in ("abc", "日本", "e\u0301", "🎉")] == [3, 4, 1, 2]


def test_a_cut_never_halves_a_character():
    assert [cut("日本語", cells) for cells in (6, 5, 4, 1, 0)] == ["日本語", "日本…", "日…", "…", ""]


@pytest.mark.parametrize("cells", range(9))
def test_fitted_text_is_exactly_as_wide_as_asked(cells):
    assert width(fit("a日🎉e\u0301", cells)) == width(fit("ab", cells, right=True)) == cells


def test_ascii_forms_keep_the_width():
    assert to_ascii("✓ café 日…") == "+ cafe ??~"


def test_ages_and_counts_round_down():
    assert [age(seconds) for seconds in (-3, 59.9, 60, 7199, 86_400)] == ["0s", "59s", "1m", "1h", "1d"]
    assert [age(days * 86_400) for days in (62, 114, 800)] == ["62d", "16w", "2y"]
    assert [count(number) for number in (999, 1250, 9999, 38_500, 4_100_000)] == ["999", "1.2k", "9.9k", "38k", "4.1M"]
