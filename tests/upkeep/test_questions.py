from memadmin.review.questions import answer
from memadmin.store.conflicts.resolve import Answer
from tests.fixtures.conflicts import fold, form_for, mark, store_wording
from tests.fixtures.memories import remember
from tests.fixtures.upkeep import lint


def test_no_finding_for_a_pair_that_is_a_question_or_was_kept(host, reviewer):
    older, newer = (remember(host, text).memory for text in ("Lives in Leeds", "Now lives in Bristol"))
    assert lint() == {"conflict": 1}
    mark(host, older, newer)
    assert lint() == {}
    answer(reviewer, older.pk, Answer.BOTH, form_for(older, "both")["seen"])
    assert lint() == {}


def test_a_wording_that_is_no_repeat_is_not_reported_as_a_duplicate(host, reviewer):
    fact, repeat = fold(host)
    store_wording(reviewer, repeat)
    assert lint() == {}
    for row in (fact, repeat):
        remember(host, row.text, subject=row.subject, owner="ben", mode="add")
    assert lint() == {"duplicate": 1}
