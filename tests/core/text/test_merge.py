import pytest

from memadmin.core.text.merge import Merged, has_conflict_marks, merge

BASE = "one\ntwo\nthree\n"


def test_changes_to_different_lines_merge():
    assert merge(BASE, "ONE\ntwo\nthree\n", "one\ntwo\nTHREE\n") == Merged("ONE\ntwo\nTHREE\n")


def test_lines_that_both_appended_are_all_kept_once():
    assert merge(BASE, BASE + "same\nours\n", BASE + "same\ntheirs\n") == Merged(
        BASE + "same\nours\ntheirs\n"
    )


def test_changes_to_one_line_conflict_and_keep_both():
    merged = merge(BASE, "one\n2\nthree\n", "one\nII\nthree\n")
    assert merged == Merged("one\n<<<<<<< the page now\n2\n=======\nII\n>>>>>>> this change\nthree\n", 1)
    assert has_conflict_marks(merged.text)
    assert not has_conflict_marks("Title\n=======\n")


def test_two_pages_created_at_one_path_conflict():
    assert merge("", "ours\n", "theirs\n").conflicts == 1


def test_line_endings_survive():
    assert merge("a\r\nb\r\nc", "A\r\nb\r\nc", "a\r\nb\r\nC").text == "A\r\nb\r\nC"


def page(modified, body=BASE, *, kind="user", end="\n"):
    return f"---\nname: a\nmetadata:\n  type: {kind}\n  modified: {modified}\n---\n{body}".replace("\n", end)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("2026-03-02T09:00:00.120Z", "2026-03-02T09:00:01.000Z"),
        ('"2026-03-02T10:30:00+02:00"', "'2026-03-02T09:00:00Z'"),
        ("2026-03-02", "2026-03-02T09:00:00Z"),
    ],
)
def test_of_two_modified_times_the_later_stays(earlier, later, end):
    for one, other in ((earlier, later), (later, earlier)):
        merged = merge(
            page("2026-03-01", end=end),
            page(one, "ONE\ntwo\nthree\n", end=end),
            page(other, "one\ntwo\nTHREE\n", end=end),
        )
        assert merged == Merged(page(later, "ONE\ntwo\nTHREE\n", end=end))


def test_a_new_time_does_not_clash_with_an_edit_of_the_line_beside_it():
    merged = merge(page("2026-03-01"), page("2026-03-01", kind="project"), page("2026-03-02", "new\n"))
    assert merged == Merged(page("2026-03-02", "new\n", kind="project"))


@pytest.mark.parametrize(
    "text",
    [
        "---\nmodified: by number {}\n---\n",
        "---\nname: a\n---\nmodified: 2026-03-0{}\n",
        "---\ndescription: |\n  modified: 2026-03-0{}\n---\n",
    ],
)
def test_a_line_that_only_looks_like_the_stamp_still_conflicts(text):
    assert merge(text.format(1), text.format(2), text.format(3)).conflicts == 1
