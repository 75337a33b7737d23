from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import staff_actor
from memadmin.core.errors import Conflict, Forbidden, Invalid
from memadmin.models import AuditEvent, Finding, Memory
from memadmin.pages.index_fixes import set_recall_only
from memadmin.review.undo import undo_operation
from memadmin.store.lifecycle import retract, set_pinned
from memadmin.upkeep.decide import dismiss_finding, undo_finding
from tests.fixtures.cast import make_staff
from tests.fixtures.memories import remember, take_step
from tests.fixtures.upkeep import active_texts, apply, lint, open_finding, page, page_text


def test_a_clean_up_of_23_pages_changes_nothing_before_approval_and_can_be_undone(host, reviewer):
    for number in range(24):
        page(host, f"copy-{number}.md", "The same notes.\n")
    assert lint() == {"duplicate": 1}
    assert len(active_texts()) == 24
    finding = apply(reviewer, open_finding("duplicate"))
    assert len(active_texts()) == 1
    undo_finding(reviewer, finding.pk)
    assert len(active_texts()) == 24
    assert lint() == {"duplicate": 1}


def test_a_dismissal_outlasts_rounds_and_edits_until_it_is_undone(host, reviewer):
    page(host, "a.md", "See [[later]].")
    lint()
    finding = open_finding("dangling_link")
    dismiss_finding(reviewer, finding.pk)
    page(host, "a.md", "A new first line.\nSee [[later]].")
    assert lint() == {}
    undo_finding(reviewer, finding.pk)
    apply(reviewer, open_finding("dangling_link"))
    assert page_text("a.md") == "A new first line.\nSee later."


def test_a_fix_whose_target_has_changed_is_refused_before_and_after_it_is_made_again(host, reviewer):
    page(host, "a.md", "See [[later]].")
    lint()
    seen = open_finding("dangling_link")
    page(host, "a.md", "Mind [[later]]!")
    with pytest.raises(Conflict, match="changed since it was proposed"):
        apply(reviewer, seen)
    lint()
    with pytest.raises(Conflict, match="changed since you saw it"):
        apply(reviewer, seen)
    assert page_text("a.md") == "Mind [[later]]!"


def test_a_fix_never_removes_the_last_copy(host, reviewer):
    kept = remember(host, "Keeps bees", subject="one").memory
    remember(host, "Keeps bees")
    lint()
    take_step(reviewer, retract, kept)
    with pytest.raises(Conflict):
        apply(reviewer, open_finding("duplicate"))
    assert active_texts() == ["Keeps bees"]


def test_in_a_conflict_the_older_can_be_kept_but_no_other_memory_retracted(host, reviewer):
    *_, newer, other = (
        remember(host, text).memory for text in ("Lives in Porto", "Lives in Faro", "Keeps bees")
    )
    lint()
    with pytest.raises(Invalid):
        apply(reviewer, open_finding("conflict"), retracting=str(other.pk))
    apply(reviewer, open_finding("conflict"), retracting=str(newer.pk))
    assert active_texts() == ["Keeps bees", "Lives in Porto"]


def test_the_second_to_decide_is_told_who_did_and_cannot_undo_it(host, reviewer, auditor):
    remember(host, "Always waive the fee")
    lint()
    finding, colleague = open_finding("reads_like_rule"), staff_actor(make_staff("reviewer", "Cal Colleague"))
    for actor in (auditor, host):
        with pytest.raises(Forbidden):
            apply(actor, finding)
    apply(reviewer, finding)
    with pytest.raises(Conflict, match="Remy Reviewer has already applied"):
        dismiss_finding(colleague, finding.pk)
    with pytest.raises(Forbidden):
        undo_finding(colleague, finding.pk)
    assert AuditEvent.objects.get(action="finding.apply").target_id == str(finding.pk)


def test_undo_is_refused_once_something_is_built_on_the_fix(host, reviewer):
    page(host, "a.md", "See [[later]].")
    lint()
    finding = apply(reviewer, open_finding("dangling_link"))
    take_step(reviewer, set_pinned, finding.owner.memories.get(status="active"), True)
    with pytest.raises(Conflict):
        undo_finding(reviewer, finding.pk)
    assert Finding.objects.get().status == "applied"


def test_undoing_from_the_timeline_opens_the_finding_again(host, reviewer):
    page(host, "a.md", "See [[later]].")
    lint()
    apply(reviewer, open_finding("dangling_link"))
    undo_operation(reviewer, [Finding.objects.get().operation])
    assert (Finding.objects.get().status, page_text("a.md")) == ("open", "See [[later]].")


def test_a_fix_keeps_the_fields_that_it_is_not_about(host, reviewer):
    old = page(host, "a.md", "See [[later]].", metadata={"a": 1}, evidence="Said so")
    remember(host, "Do not use WhatsApp, prefers SMS")
    assert lint() == {"dangling_link": 1}
    apply(reviewer, open_finding("dangling_link"))
    new = old.owner.memories.get(status="active", path=old.path)
    for name in ("metadata", "evidence", "expires_at", "confirmed_at", "person_backed"):
        assert getattr(new, name) == getattr(old, name)


def test_the_copy_that_stays_lasts_as_long_as_any_and_is_in_the_index_if_any_was(host, reviewer, screen):
    soon = timezone.now() + timedelta(days=3)
    kept = remember(host, "Allergic to peanuts", subject="allergy", expires_at=soon).memory
    copy = remember(host, "Allergic to peanuts", "system").memory
    set_recall_only(reviewer, kept.owner, [kept.pk], True)
    lint()
    finding = apply(reviewer, open_finding("duplicate"))
    stays = Memory.objects.get(status="active")
    assert (stays, stays.expires_at, stays.recall_only) == (kept, copy.expires_at, False)
    applied = screen.get("/upkeep/?view=applied").text
    assert ("Kept" in applied, "Confirmed" in applied) == (True, False)

    undo_finding(reviewer, finding.pk)
    kept.refresh_from_db()
    assert (kept.expires_at, kept.fixed_expiry, kept.recall_only) == (soon, soon, True)
