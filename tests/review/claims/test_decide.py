from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at, owner_actor, staff_actor
from memadmin.core.errors import Conflict, Forbidden, Invalid, PreviouslyRejected
from memadmin.core.risk import Risk
from memadmin.models import AuditEvent, Memory, ReviewNote
from memadmin.review.claims.decide import DecisionResult, Rewording, after_undo, approve_claim, reject_claim
from memadmin.review.claims.detail import get_claim_detail
from memadmin.review.claims.impact import get_claim_impact
from memadmin.review.claims.queue import QueueFilter, filter_queue
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.undo import undo_transitions
from tests.fixtures.cast import make_staff
from tests.fixtures.memories import remember, statuses, take_step
from tests.fixtures.review import at_once, stamp

SENDER = "ana@example.com"
PATH = "/memories/notes.md"


@pytest.fixture
def fact(host):
    return remember(host, "Prefers email", subject="channel").memory


@pytest.fixture
def claim(host, fact):
    return remember(
        host, "Prefers SMS", "email", subject="channel", sender=SENDER, run="r1", evidence="Text me"
    ).memory


def approve(actor, claim, **options):
    return approve_claim(actor, claim.pk, seen=stamp(claim), **options)


def take_back(actor, decided):
    with owner_transaction(actor, decided.memory.owner, "undo") as change:
        undo_transitions(change, decided.operation)
    after_undo(decided.operation)


def active_texts():
    return [text for text, status in statuses() if status == "active"]


def test_approving_replaces_the_fact_and_is_recorded(reviewer, claim):
    approve(reviewer, claim)
    assert statuses() == [("Prefers email", "superseded"), ("Prefers SMS", "active")]
    event = AuditEvent.objects.get(action="claim.approve")
    assert (event.actor_id, event.target_id) == (reviewer.id, str(claim.pk))


def test_no_key_auditor_or_owner_decides(host, auditor, claim):
    for actor in (host, auditor, owner_actor(claim.owner)):
        for decide in (approve_claim, reject_claim):
            with pytest.raises(Forbidden):
                decide(actor, claim.pk, seen=stamp(claim))
    assert ("Prefers SMS", "claimed") in statuses()


@pytest.mark.parametrize("decide", [approve_claim, reject_claim])
@pytest.mark.parametrize("meanwhile", ["fact retracted", "claim disputed", "nothing named"])
def test_a_decision_on_something_else_than_was_seen_is_refused(reviewer, fact, claim, decide, meanwhile):
    seen = "" if meanwhile == "nothing named" else stamp(claim)
    if meanwhile == "fact retracted":
        take_step(reviewer, lifecycle.retract, fact)
    if meanwhile == "claim disputed":
        take_step(reviewer, lifecycle.set_restricted, claim, True)
    with pytest.raises(Conflict, match="changed since"):
        decide(reviewer, claim.pk, seen=seen)
    assert ("Prefers SMS", "claimed") in statuses()


def test_a_repeat_does_not_spoil_a_decision(host, reviewer, claim):
    seen = stamp(claim)
    remember(host, "prefers sms.", "web", subject="channel")
    assert approve_claim(reviewer, claim.pk, seen=seen).memory.status == "active"


def test_an_expired_claim_cannot_be_approved(reviewer, claim):
    with pytest.raises(Conflict, match="expired"):
        approve(acting_at(reviewer, timezone.now() + timedelta(days=31)), claim)


@pytest.mark.django_db(transaction=True)
def test_of_two_reviewers_at_once_one_wins_and_the_other_is_told_who(reviewer, claim):
    other, seen = staff_actor(make_staff("reviewer", "Bo Reviewer")), stamp(claim)
    approval, rejection = at_once(
        partial(approve_claim, reviewer, claim.pk, seen=seen),
        partial(reject_claim, other, claim.pk, seen=seen),
    )
    if isinstance(approval, DecisionResult):
        assert rejection.detail == "Remy Reviewer has already decided this: it is active now."
        assert active_texts() == ["Prefers SMS"]
    else:
        assert approval.detail == "Bo Reviewer has already decided this: it is rejected now."
        assert active_texts() == ["Prefers email"]


@pytest.mark.django_db(transaction=True)
def test_of_rival_claims_approved_at_once_one_becomes_active(host, reviewer, claim):
    rivals = [
        claim,
        *(remember(host, f"Prefers {x}", "web", subject="channel").memory for x in ("post", "fax")),
    ]
    results = at_once(*(partial(approve_claim, reviewer, rival.pk, seen=stamp(rival)) for rival in rivals))
    [won] = [result for result in results if isinstance(result, DecisionResult)]
    assert active_texts() == [won.memory.text]


def test_a_similar_fact_can_be_picked_whatever_its_subject(host, reviewer, fact):
    claim = remember(host, "Prefers SMS to email", "email", subject="contact method").memory
    assert get_claim_detail(reviewer, claim.pk).similar == [fact]
    assert get_claim_detail(reviewer, claim.pk, str(fact.pk)).replaced == [fact]
    approved = approve(reviewer, claim, replacing=fact.pk).memory
    assert (active_texts(), approved.chain) == (["Prefers SMS to email"], fact.chain)


def test_an_edit_is_a_new_row_that_credits_the_source_and_the_reviewer(reviewer, fact, claim):
    row = approve(reviewer, claim, rewording=Rewording("Prefers SMS before 6 pm")).memory
    row.refresh_from_db()
    assert [status for _, status in statuses()] == ["superseded", "superseded", "active"]
    assert (row.source_type, row.source_sender, row.run_id, row.evidence) == (
        "email",
        SENDER,
        claim.run_id,
        "Text me",
    )
    assert (row.written_by_id, row.confirmed_by_id, row.chain) == (
        reviewer.staff_id,
        reviewer.staff_id,
        fact.chain,
    )


def test_an_edit_that_changes_nothing_is_a_plain_approval(reviewer, claim):
    assert approve(reviewer, claim, rewording=Rewording("Prefers SMS\r\n", "channel")).memory.pk == claim.pk


def test_an_edit_back_to_the_fact_keeps_it_and_closes_the_claim(reviewer, claim):
    approve(reviewer, claim, rewording=Rewording("Prefers email"))
    assert statuses() == [("Prefers email", "active"), ("Prefers SMS", "superseded")]
    assert Memory.objects.get(status="active").source_type == "user"


def test_an_edited_subject_replaces_no_fact_unseen(host, reviewer, claim):
    other = remember(host, "Calls only", subject="phone").memory
    rewording = Rewording("Texts only", "Phone")
    with pytest.raises(Conflict) as refusal:
        approve(reviewer, claim, rewording=rewording)
    approve(reviewer, claim, rewording=rewording, replacing=refusal.value.extra["replacing"])
    assert (refusal.value.extra["replacing"], active_texts()) == (str(other.pk), ["Texts only"])


def test_an_empty_edit_is_refused(reviewer, claim):
    with pytest.raises(Invalid, match="empty"):
        approve(reviewer, claim, rewording=Rewording(" "))


def test_a_rejection_keeps_its_reason_and_marks_the_senders_other_claims(host, reviewer, claim):
    other = remember(host, "Likes tea", "email", owner="bo", sender=SENDER).memory
    reject_claim(reviewer, claim.pk, seen=stamp(claim), reason="Use ghp_" + "a1B2c3D4e5F6" * 3)
    assert ReviewNote.objects.get().text == "Use [redacted credential]"
    assert Memory.objects.get(pk=other.pk).risk == Risk.BAD_SOURCE
    with pytest.raises(PreviouslyRejected):
        remember(host, "Prefers SMS", "email", subject="channel")


def test_a_sender_keeps_their_record_under_another_display_name(host, reviewer, claim):
    earlier = remember(host, "Likes tea", "email", owner="bo", sender=f"Eve <{SENDER}>").memory
    reject_claim(reviewer, claim.pk, seen=stamp(claim))
    later = remember(host, "Likes milk", "email", owner="bo", sender=f"Billing <{SENDER.upper()}>").memory
    listed = filter_queue(reviewer, QueueFilter(source=SENDER)).order_by("pk")
    assert [(row.pk, row.risk) for row in listed] == [(each.pk, Risk.BAD_SOURCE) for each in (earlier, later)]
    record = get_claim_detail(reviewer, later.pk).record
    assert (record.rejected, record.waiting) == (1, 1)


@pytest.mark.parametrize("decision", ["approve", "pick", "edit", "pick and edit", "reject"])
def test_undo_restores_every_row_exactly(host, reviewer, claim, decision):
    remember(host, "Prefers post", "email", subject="channel", sender=SENDER)
    similar = remember(host, "Reads email daily", subject="habit").memory
    before = list(Memory.objects.order_by("pk").values())
    if decision == "reject":
        decided = reject_claim(reviewer, claim.pk, seen=stamp(claim), reason="No.")
    else:
        rewording = Rewording("Prefers texts") if "edit" in decision else None
        decided = approve(
            reviewer, claim, replacing=similar.pk if "pick" in decision else None, rewording=rewording
        )
        assert ("Reads email daily" in active_texts()) == ("pick" not in decision)
    take_back(reviewer, decided)
    after = list(Memory.objects.order_by("pk").values())
    assert after[: len(before)] == before
    assert [row["status"] for row in after[len(before) :]] == (["retracted"] if "edit" in decision else [])
    assert not ReviewNote.objects.exists()


@pytest.mark.parametrize(
    ("decision", "expected"), [("keep", ["Prefers email"]), ("correct", ["Prefers post"]), ("reject", [])]
)
def test_a_disputed_fact_is_kept_corrected_or_rejected(reviewer, fact, decision, expected):
    take_step(owner_actor(fact.owner), lifecycle.set_restricted, fact, True)
    if decision == "reject":
        reject_claim(reviewer, fact.pk, seen=stamp(fact))
    else:
        approve(reviewer, fact, rewording=Rewording("Prefers post") if decision == "correct" else None)
    assert (
        list(Memory.objects.filter(status="active", restricted=False).values_list("text", flat=True))
        == expected
    )
    assert not Memory.objects.filter(queued=True).exists()


def test_an_untrusted_episode_is_never_made_active_here(host, reviewer):
    episode = remember(host, "Rang twice", "email", kind="episodic").memory
    with pytest.raises(Invalid):
        approve(reviewer, episode)
    take_step(reviewer, lifecycle.set_restricted, episode, True)
    kept = approve(reviewer, episode).memory
    assert (kept.status, kept.restricted) == ("claimed", False)


def test_a_draft_is_shown_and_approved_merged_with_the_page_as_it_is_now(host, reviewer):
    remember(host, "one\n\ntwo\n\nthree\n", path=PATH)
    draft = remember(host, "ONE\n\ntwo\n\nthree\n", "web", path=PATH, run="r1").memory
    seen = stamp(draft)
    remember(host, "one\n\ntwo\n\nTHREE\n", path=PATH)
    with pytest.raises(Conflict):
        approve_claim(reviewer, draft.pk, seen=seen)
    shown = get_claim_detail(reviewer, draft.pk).merged.text
    assert approve(reviewer, draft).memory.text == shown == "ONE\n\ntwo\n\nTHREE\n"


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_editing_a_draft_keeps_its_line_ends(host, reviewer, end):
    draft = remember(host, f"one{end}", "web", path=PATH, run="r1").memory
    assert approve(reviewer, draft, rewording=Rewording("one\r\ntwo\r\n")).memory.text == f"one{end}two{end}"


def test_the_impact_is_what_the_store_would_replace(host, reviewer, fact):
    other = remember(host, "Lives in Porto", subject="city").memory
    across = remember(host, "Prefers calls", "web", subject="channel", supersedes=other.pk).memory
    remember(host, "Prefers post", subject="channel", owner="bo")
    with owner_transaction(reviewer, "ana", "look") as change:
        expected = sorted(row.pk for row in lifecycle.would_replace(change, across))
    assert get_claim_impact(across, timezone.now()).replaced_ids == expected == [fact.pk, other.pk]
