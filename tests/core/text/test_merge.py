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
