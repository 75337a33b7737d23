from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at, owner_actor, staff_actor
from memadmin.agent import memories as agents
from memadmin.core.errors import Conflict, Forbidden, Invalid, PreviouslyRejected
from memadmin.core.risk import Risk
from memadmin.models import AuditEvent, Memory, ReviewNote
from memadmin.privacy.portal.actions import deny_claim
from memadmin.review.claims.assignment import add_note
from memadmin.review.claims.bulk import bulk_approve
from memadmin.review.claims.decide import DecisionResult, ImpactChanged, approve_claim, reject_claim
from memadmin.review.claims.detail import get_claim_detail
from memadmin.review.claims.queue import QueueFilter, filter_queue
from memadmin.review.claims.reword import Rewording
from memadmin.review.undo import undo_operation
from memadmin.store import lifecycle
from memadmin.store.claim_impact import get_claim_impact
from memadmin.store.plan import Effect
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


def approve(actor, claim, replacing=None, **options):
    seen = stamp(claim, replacing and Memory.objects.get(pk=replacing))
    return approve_claim(actor, claim.pk, seen=seen, replacing=replacing, **options)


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


def test_an_edit_back_to_the_fact_replaces_it_as_was_shown(reviewer, claim):
    approve(reviewer, claim, rewording=Rewording("Prefers email"))
    assert [status for _, status in statuses()] == ["superseded", "superseded", "active"]
    assert active_texts() == ["Prefers email"]


def test_an_edited_subject_replaces_no_fact_unseen(host, reviewer, claim):
    other = remember(host, "Calls only", subject="phone").memory
    rewording, before = Rewording("Texts only", "Phone"), statuses()
    with pytest.raises(ImpactChanged, match="not shown") as refusal:
        approve(reviewer, claim, rewording=rewording)
    assert (refusal.value.impact.replaced, statuses()) == ([other], before)
    approve_claim(reviewer, claim.pk, seen=refusal.value.plan.stamp, rewording=rewording)
    assert active_texts() == ["Prefers email", "Texts only"]


@pytest.mark.parametrize("subject", ["daughter", ""])
@pytest.mark.parametrize("names_it", [False, True])
def test_a_changed_or_cleared_subject_leaves_the_old_subject_alone(host, reviewer, subject, names_it):
    son = remember(host, "Has a son", subject="children").memory
    remember(host, "Has twins", "web", subject="children")
    named = son.pk if names_it else None
    claim = remember(host, "Has a daughter", "email", subject="children", supersedes=named).memory
    row = approve(reviewer, claim, rewording=Rewording("Has a daughter", subject)).memory
    assert (row.subject, active_texts()) == (subject, ["Has a son", "Has a daughter"])
    assert ("Has twins", "claimed") in statuses()


def test_an_edit_still_replaces_the_fact_that_the_claim_named(host, reviewer):
    fact = remember(host, "Lives in Porto").memory
    claim = remember(host, "Lives in Faro", "email", supersedes=fact.pk).memory
    approve(reviewer, claim, rewording=Rewording("Lives in Faro", "city"))
    assert active_texts() == ["Lives in Faro"]


@pytest.mark.parametrize("rewording", [None, Rewording("Phone is 111, at work")])
def test_a_rival_that_arrives_unseen_means_look_again_and_being_newer_stays_open(host, reviewer, rewording):
    oldest, claim = (remember(host, f"Phone is {n}", "email", subject="phone").memory for n in (100, 111))
    seen = stamp(claim)
    newer = remember(host, "Phone is 222", "email", subject="phone").memory
    with pytest.raises(ImpactChanged, match="Look again"):
        approve_claim(reviewer, claim.pk, seen=seen, rewording=rewording)
    assert get_claim_detail(reviewer, claim.pk).rivals == [(newer, False), (oldest, True)]
    approved = approve(reviewer, claim, rewording=rewording).memory
    assert {("Phone is 100", "superseded"), ("Phone is 222", "claimed")} < set(statuses())
    assert get_claim_detail(reviewer, newer.pk).replaced == [approved]


def test_a_claim_is_as_old_as_what_it_reports(host, reviewer):
    remember(host, "Phone is 222", "email", subject="phone")
    last_year = timezone.now() - timedelta(days=300)
    approve(reviewer, remember(host, "Phone is 111", "email", subject="phone", observed_at=last_year).memory)
    assert statuses() == [("Phone is 222", "claimed"), ("Phone is 111", "active")]


def test_a_customers_yes_to_an_older_claim_leaves_the_newer_open(host):
    older, _newer = (remember(host, f"Phone is {n}", "email", subject="phone").memory for n in (111, 222))
    agents.confirm(host, "ana", str(older.pk))
    assert statuses() == [("Phone is 111", "active"), ("Phone is 222", "claimed")]


def test_picking_a_fact_shows_the_claims_against_it_that_would_close(host, reviewer, fact, claim):
    later = remember(host, "Wants texts", "email", subject="contact method").memory
    with pytest.raises(ImpactChanged):
        approve_claim(reviewer, later.pk, seen=stamp(later), replacing=fact.pk)
    assert get_claim_detail(reviewer, later.pk, str(fact.pk)).rivals == [(claim, True)]


@pytest.mark.parametrize(
    "typed", [Rewording("Stays at McDonald"), Rewording("stays at mcdonald", "Hotel", "She rang")]
)
def test_an_edit_keeps_all_that_it_did_not_change(host, reviewer, typed):
    soon, earlier = timezone.now() + timedelta(days=3), timezone.now() - timedelta(days=2)
    fields = {"subject": "hotel", "evidence": "I am at", "metadata": {"ticket": 7}}
    claim = remember(
        host, "stays at mcdonald", "email", expires_at=soon, observed_at=earlier, **fields
    ).memory
    add_note(reviewer, claim.pk, "Rang her.")
    approve(reviewer, claim, rewording=typed, note="She agreed.")
    row = Memory.objects.get(status="active")
    assert (row.text, row.subject) == (typed.text, typed.subject or "hotel")
    assert (row.evidence, row.metadata) == (typed.evidence or "I am at", {"ticket": 7})
    assert (row.expires_at, row.observed_at) == (soon, earlier)
    assert [note.text for note in row.notes.order_by("at", "pk")] == ["Rang her.", "She agreed."]


def test_what_a_browser_does_to_line_ends_is_no_edit(host, reviewer):
    claim = remember(host, "One\rtwo\nthree", "email", subject="a\nb", evidence="x\ny").memory
    sent = Rewording("One\r\ntwo\r\nthree", "ab", "x\r\ny")
    assert approve(reviewer, claim, rewording=sent).memory == claim


@pytest.mark.parametrize("door", ["api", "portal"])
def test_a_customers_denial_flags_the_senders_other_claims(host, reviewer, claim, door):
    other = remember(host, "Likes tea", "email", owner="bo", sender=SENDER).memory
    if door == "api":
        agents.deny(host, "ana", str(claim.pk))
    else:
        deny_claim(owner_actor(claim.owner), claim.pk)
    assert "high-risk" in bulk_approve(reviewer, {other.pk: stamp(other)}).left[other.pk]
    take_step(reviewer, lifecycle.restore, claim)
    assert bulk_approve(reviewer, {other.pk: stamp(other)}).decided == [other]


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
    undo_operation(reviewer, [decided.operation])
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
    assert set(get_claim_impact(across, timezone.now()).replaced) == {fact, other}
    assert set(approve(reviewer, across).applied.rows(Effect.REPLACED)) == {fact, other}
