import pytest

from memadmin.core.judge import Fact, Subject, Subjects, candidate_terms, related_pairs
from memadmin.core.text.terms import text_terms


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Lives in Porto", "Moved to Lisbon"),
        ("Wohnt in Kassel", "Ist nach Bremen gezogen"),
        ("Is vegetarian", "Has gone vegan"),
        ("Works at Acme", "Joined Globex"),
    ],
)
def test_the_terms_find_a_related_fact_that_shares_no_word(old, new):
    terms = set(candidate_terms(Fact(new)))
    assert terms & set(text_terms(old))
    assert not terms & set(text_terms("The user collects stamps now"))


def test_the_terms_include_a_policys_aliases():
    subjects = Subjects.of((Subject("mascot", ("totem",)),))
    assert "totem" in candidate_terms(Fact("Bruno", "mascot"), subjects)


def test_a_word_that_many_facts_share_pairs_none_of_them():
    facts = [Fact("Lives in Porto"), *(Fact(f"Bought item{n}") for n in range(50)), Fact("Moved to Lisbon")]
    assert list(related_pairs(facts)) == [(0, 51)]
