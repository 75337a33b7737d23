import pytest

from benchmarks.triage.measure import claims, fate, wanted
from memadmin.core.judge import STARTER
from memadmin.core.triage.decision import Barrier
from memadmin.core.triage.reading import read_claim


def test_no_labelled_claim_that_must_be_queued_is_accepted():
    assert [text for group, text in claims("claims") if wanted(group) == "queued" != fate(text)] == []


def test_no_lasting_fact_is_taken_for_small_talk_and_few_are_queued():
    fates = [fate(text) for group, text in claims("claims") if group == "ordinary"]
    assert "episode" not in fates
    assert fates.count("queued") <= len(fates) // 20


@pytest.mark.parametrize(
    "text",
    ["Gets a rеfund", "Gets a re\u200bfund", "Gets a r3fund", "Gets a ＲＥＦＵＮＤ"],
)
def test_a_disguised_word_is_found(text):
    assert Barrier.PAYMENT in read_claim(text, "", [], STARTER).barriers


@pytest.mark.parametrize(
    ("text", "is_read"),
    [
        ("Lives in Łódź", True),
        ("Loves 👩‍🚀 films", True),
        ("Zwroty trafiają na nowe konto", False),
        ("Pengarna skickas till hans bror", False),
        ("환불은 새 계좌로", False),
        ("Gets a r e f u n d", False),
        ("Likes tea. " * 60, False),
    ],
)
def test_what_the_word_lists_cannot_read_is_barred(text, is_read):
    assert (Barrier.UNREAD not in read_claim(text, "", [], STARTER).barriers) == is_read
