import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memadmin.core.errors import Conflict, Invalid
from memadmin.core.rules.edits import Edit, lines_changed

BASE = "a\nlimit 50\nc\n"


@pytest.mark.parametrize(
    ("edit", "current", "result"),
    [
        (Edit("", "d"), "a\nc", "a\nc\nd\n"),
        (Edit("50", "75"), "top\na\nlimit 50\nc\n", "top\na\nlimit 75\nc\n"),
        (Edit("50", "75"), "A\nlimit 50\nC\n", "A\nlimit 75\nC\n"),
        (Edit("limit 50\n", ""), "a\nlimit 50\nc\nd\n", "a\nc\nd\n"),
        (Edit("a\n", "a\nb\n"), "a\nlimit 60\nc\n", "a\nb\nlimit 60\nc\n"),
        (Edit(BASE, "a\nlimit 50\nC\n"), "top\na\nlimit 50\nc\n", "top\na\nlimit 50\nC\n"),
    ],
)
def test_an_edit_carries_over_when_its_own_lines_are_untouched(edit, current, result):
    assert edit.carry_over(BASE, current) == result


@pytest.mark.parametrize(
    ("edit", "current"),
    [
        (Edit("50", "75"), "a\nlimit 500\nc\n"),
        (Edit("50", "75"), "a\nc\n"),
        (Edit("a\nlimit 50\n", ""), "a\nnew\nlimit 50\nc\n"),
        (Edit("", "d"), "a\nd\nc\n"),
        (Edit("a\n", "a\nb\n"), "a\nb\nlimit 50\nc\n"),
        (Edit("erased", "x"), BASE),
    ],
)
def test_it_does_not_when_they_changed_or_it_is_there_already(edit, current):
    assert edit.carry_over(BASE, current) is None


def test_old_must_occur_exactly_once():
    with pytest.raises(Conflict):
        Edit("z", "y").apply(BASE)
    with pytest.raises(Invalid):
        Edit("aa", "y").apply("aaa")


def test_a_reworded_line_counts_once():
    assert lines_changed("a\nb\nc\n", "A\nB\nc\nd\n") == 3


STEPS = st.lists(st.sampled_from(["keep", "keep", "drop", "reword", "insert"]), min_size=6, max_size=6)


def edited(steps, mark):
    lines = {"keep": "{0}\n", "drop": "", "reword": "{0}{1}\n", "insert": "{0}\n+{0}{1}\n"}
    return "".join(lines[step].format(n, mark) for n, step in enumerate(steps))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(STEPS, STEPS)
def test_carrying_over_loses_neither_sides_work(ours, theirs):
    base, proposed, current = edited(["keep"] * 6, ""), edited(ours, "p"), edited(theirs, "c")
    result = Edit(base, proposed).carry_over(base, current)
    if result is not None:
        was, wanted, now = (set(text.split()) for text in (base, proposed, current))
        assert sorted(result.split()) == sorted((wanted & now) | (wanted - was) | (now - was))
