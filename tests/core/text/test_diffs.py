import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memadmin.core.text.alignment import align
from memadmin.core.text.diffs import line_diff, split_lines, unified, word_diff

quick = settings(max_examples=150, derandomize=True, deadline=None)
LINES = ["a", "b c", "b d", "", "-x", "+y", "e\r", "f\u2028g"]
documents = st.lists(st.sampled_from(LINES), max_size=25).map(lambda ls: "".join(f"{x}\n" for x in ls))


def marked(spans):
    return [span.text for span in spans if span.changed]


def joined(spans):
    return "".join(span.text for span in spans)


def patch(old, diff):
    lines, out, at = split_lines(old), [], 0
    for line in split_lines(diff)[2:]:
        if header := re.match(r"@@ -(\d+),(\d+)", line):
            start = int(header[1]) - (header[2] != "0")
            out, at = out + lines[at:start], start
            continue
        if line[0] != "+":
            assert lines[at] == line[1:]
            at += 1
        if line[0] != "-":
            out.append(line[1:])
    return out + lines[at:]


@pytest.mark.parametrize(
    ("old", "new", "removed", "added"),
    [
        ("Prefers email", "Prefers SMS", ["email"], ["SMS"]),
        ("Lives in New York now", "Lives in San Diego now", ["New York"], ["San Diego"]),
        ("住在北京", "住在南京", ["北"], ["南"]),
        ("", "New", [], ["New"]),
    ],
)
def test_only_the_changed_words_are_marked(old, new, removed, added):
    diff = word_diff(old, new)
    assert (marked(diff.old), marked(diff.new)) == (removed, added)


@quick
@given(st.text(), st.text())
def test_a_word_diff_keeps_both_texts_whole(old, new):
    diff = word_diff(old, new)
    assert (joined(diff.old), joined(diff.new)) == (old, new)


@quick
@given(documents, documents)
def test_a_unified_diff_turns_the_old_text_into_the_new(old, new):
    assert patch(old, unified(old, new)) == split_lines(new)


@quick
@given(documents, documents, st.sampled_from([None, 0, 1, 3]))
def test_rows_show_every_change_under_its_own_line_number(old, new, context):
    diff = line_diff(old, new, context=context)
    assert diff.left_out == 0
    assert diff.added - diff.removed == len(split_lines(new)) - len(split_lines(old))
    for row in diff.rows:
        for text, number in ((old, row.old_number), (new, row.new_number)):
            assert number is None or split_lines(text)[number - 1] == joined(row.spans)


def test_far_lines_are_skipped_and_counted():
    old = "".join(f"rule {n}\n" for n in range(1, 41))
    diff = line_diff(old, old.replace("rule 10\n", "rule ten\n").replace("rule 30\n", ""), context=1)
    assert [(row.old_number, row.skipped) for row in diff.rows if row.skipped] == [(9, 8), (29, 17)]
    assert [marked(row.spans) for row in diff.rows if row.change == "added"] == [["ten"]]


def test_a_diff_that_is_cut_says_how_much_is_missing():
    diff = line_diff("", "x\n" * 50, max_rows=20)
    assert (len(diff.rows), diff.added, diff.left_out) == (20, 50, 30)


def test_two_edits_at_the_ends_of_a_huge_page_stay_two_edits():
    body = "".join(f"line {n}\n" for n in range(90_000))
    diff = line_diff(f"top\n{body}end\n", f"TOP\n{body}END\n")
    assert (diff.added, diff.removed) == (2, 2)


def test_huge_pages_with_no_unique_line_still_align_correctly():
    old, new = ["a", "b"] * 100_000, ["b", "b", "a"] * 70_000
    blocks = align(old, new)
    assert [j for block in blocks for j in block.new] == list(range(len(new)))
    assert all(old[i] == new[j] for b in blocks if b.same for i, j in zip(b.old, b.new, strict=True))
