"""What a person rejected, erased or retracted stays out, however it is sent again."""

import pytest

from memadmin.core.errors import Erased, PreviouslyRejected
from memadmin.privacy.erasure.erase import erase_memories, erase_owner
from memadmin.review.sources.queries import GroupBy, get_source_group
from memadmin.review.sources.revoke import revoke_source
from memadmin.store import lifecycle
from tests.fixtures.memories import remember, statuses, take_step
from tests.fixtures.screens import days_ago

SENTENCES = [
    "Prefers SMS",
    "Speaks German",
    "Phone is 111",
    "Refunds go to account 9",
    "Wohnt in Köln",
    "返金は別の口座に送る",
]
VALUES = ["yes", "No, thanks", "Oslo", "New York", "42", "Dark blue", "12 High Street, Leeds", "a@b.example"]
MOVES = [("first", ""), ("first", "second"), ("", "second")]


def reject(host, reviewer, text, subject):
    claim = remember(host, text, "email", subject=subject).memory
    take_step(reviewer, lifecycle.reject, claim)
    return claim


@pytest.mark.parametrize(("rejected_under", "sent_under"), MOVES)
def test_a_rejected_sentence_stays_out_under_any_subject(host, reviewer, rejected_under, sent_under):
    for text in SENTENCES:
        reject(host, reviewer, text, rejected_under)
        with pytest.raises(PreviouslyRejected):
            remember(host, f"{text.upper()}.", "email", subject=sent_under)
        assert remember(host, text, subject=sent_under).outcome == "stored"


@pytest.mark.parametrize(("rejected_under", "sent_under"), MOVES)
def test_a_bare_value_needs_its_subject(host, reviewer, rejected_under, sent_under):
    for text in VALUES:
        reject(host, reviewer, text, rejected_under)
        assert remember(host, text, "email", subject=sent_under).outcome == "claimed"


def test_a_sentence_is_let_in_again_once_its_last_rejection_is_taken_back(host, reviewer):
    claims = [remember(host, "Prefers SMS", "email", subject=subject).memory for subject in "ab"]
    for claim in claims:
        take_step(reviewer, lifecycle.reject, claim)
    take_step(reviewer, lifecycle.restore, claims[0])
    with pytest.raises(PreviouslyRejected):
        remember(host, "Prefers SMS", "email")
    take_step(reviewer, lifecycle.restore, claims[1])
    assert remember(host, "Prefers SMS", "email").outcome == "claimed"


@pytest.mark.parametrize("whole_owner", [False, True])
def test_an_erased_sentence_stays_out_under_any_subject(host, admin, whole_owner):
    fact = remember(host, "Has type 2 diabetes", subject="health").memory
    erase_owner(admin, "ana") if whole_owner else erase_memories(admin, "ana", [fact.pk])
    for subject in ("", "conditions"):
        with pytest.raises(Erased):
            remember(host, "Has type 2 diabetes", "email", subject=subject)


@pytest.mark.parametrize("source", ["user", "email"])
def test_a_replay_does_not_bring_back_a_retracted_fact(host, reviewer, source):
    old = {"subject": "city", "observed_at": days_ago(host, 3).now()}
    take_step(reviewer, lifecycle.retract, remember(host, "Oslo", source, **old).memory)
    for observed_at in (old["observed_at"], days_ago(host, 1).now()):
        with pytest.raises(PreviouslyRejected, match="retracted"):
            remember(host, "Oslo", source, subject="city", observed_at=observed_at)
    assert statuses() == [("Oslo", "retracted")]
    assert remember(host, "Oslo", subject="city", observed_at=host.now()).outcome == "stored"


def test_revoking_stops_the_senders_replay_but_not_what_the_customer_said_before_it(host, reviewer):
    old = {"subject": "city", "observed_at": days_ago(host, 3).now()}
    planted = remember(host, "Oslo", "system", sender="eve@bad.example", **old).memory
    revoke_source(reviewer, get_source_group(reviewer, GroupBy.SENDER, planted.pk))
    with pytest.raises(PreviouslyRejected):
        remember(host, "Oslo", "system", sender="eve@bad.example", **old)
    assert remember(host, "Oslo", **old).outcome == "stored"


def test_a_replay_of_a_paraphrase_does_not_bring_it_back_either(host, reviewer):
    old = {"subject": "pets", "mode": "auto", "observed_at": days_ago(host, 3).now()}
    fact = remember(host, "Has a dog", **old).memory
    assert remember(host, "The customer has a dog", **old).paraphrase
    take_step(reviewer, lifecycle.retract, fact)
    with pytest.raises(PreviouslyRejected):
        remember(host, "The customer has a dog", **old)


@pytest.mark.parametrize("sent", ["Home city: Oslo", "- home_city: oslo."])
def test_a_rejected_fact_stays_out_when_it_is_sent_as_its_line_of_the_index(host, reviewer, sent):
    reject(host, reviewer, "Oslo", "home city")
    with pytest.raises(PreviouslyRejected):
        remember(host, sent, "email")
    assert remember(host, "Work city: Oslo", "email").outcome == "claimed"


@pytest.mark.parametrize(("retracted_under", "sent_under"), [("car", ""), ("", "car")])
def test_a_replayed_sentence_stays_out_with_or_without_a_subject(host, reviewer, retracted_under, sent_under):
    old = {"observed_at": days_ago(host, 3).now()}
    for text in ("Drives a red van", "Red"):
        take_step(reviewer, lifecycle.retract, remember(host, text, subject=retracted_under, **old).memory)
    with pytest.raises(PreviouslyRejected):
        remember(host, "drives a red van", subject=sent_under, **old)
    assert remember(host, "Red", subject=sent_under, **old).outcome == "stored"
