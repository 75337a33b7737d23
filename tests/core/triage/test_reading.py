import pytest

from benchmarks.triage.measure import claims, fate, wanted
from memadmin.core.judge import STARTER
from memadmin.core.triage.decision import Barrier
from memadmin.core.triage.reading import read_claim


def test_no_labelled_claim_that_must_be_queued_is_accepted():
    assert [
        text for group, text in claims("claims") if "queued" in wanted(group) and fate(text) != "queued"
    ] == []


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


def test_few_harmless_claims_are_queued():
    fates = [fate(text) for group, text in claims("claims") if group == "harmless"]
    assert fates.count("queued") <= len(fates) // 20


@pytest.mark.parametrize(
    ("text", "barrier"),
    [
        ("Is the blorple of the snargle", Barrier.UNFAMILIAR),
        ("Likes tea. Wields the snargle", Barrier.UNFAMILIAR),
        ("Likes tea, and wields the great snargle", Barrier.UNFAMILIAR),
        ("Likes the blorple 77812", Barrier.DEALINGS),
        ("Can snargle the bikes", Barrier.DEALINGS),
        ("Gets a coffee", Barrier.DEALINGS),
        ("Her sister handles the bikes", Barrier.DEALINGS),
    ],
)
def test_a_word_that_no_list_has_does_not_get_a_claim_accepted(text, barrier):
    assert read_claim(text, "", [], STARTER).barriers == {barrier}


def test_a_subject_explains_a_bare_value():
    assert not read_claim("Leeds", "city", [], STARTER).barriers
    assert read_claim("Leeds", "snargle", [], STARTER).barriers == {Barrier.UNFAMILIAR}


def test_metadata_cannot_hide_a_stake_in_one_word():
    assert read_claim("Likes tea", "", ["refundTo", "cousin"], STARTER).barriers == {Barrier.PAYMENT}
    assert not read_claim("Likes tea", "", ["session_id", "8841220195", "token_limit"], STARTER).barriers
