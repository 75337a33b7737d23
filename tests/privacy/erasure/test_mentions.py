import pytest

from memadmin.privacy.erasure.mentions import blank_out, phrase_of


@pytest.mark.parametrize(
    ("erased", "elsewhere", "left"),
    [
        ("Lives in Porto.", "She LIVES in porto, still", "She [erased], still"),
        ("Lives in Porto", "Lives in Portofino", "Lives in Portofino"),
        ("İzmir'de", "İİ İZMIR'DE yaşıyor", "İİ [erased] yaşıyor"),
        ("住在波尔图。", "她住在波尔图很久了", "她[erased]很久了"),
        ("a (b) .* c", "x a (b) .* c y; a b zz c", "x [erased] y; a b zz c"),
    ],
)
def test_the_same_words_are_blotted_and_nothing_else(erased, elsewhere, left):
    assert blank_out(elsewhere, [phrase_of(erased, is_page=False)]) == left


def test_overlapping_phrases_leave_no_remnant():
    assert blank_out("one two three four", ["one two", "two three"]) == "[erased] four"


def test_a_text_that_turns_up_by_chance_is_not_looked_for():
    assert phrase_of("No.", is_page=False) == phrase_of("---\nname: Notes\n---\n", is_page=True) == ""
