from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at
from memadmin.core.errors import Conflict, Forbidden, PreviouslyRejected
from memadmin.models import Memory, Owner
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.derived.owner_counters import COUNTER_FIELDS
from memadmin.store.undo import undo_transitions
from tests.fixtures.memories import remember, statuses, take_step


def undo_as(actor, operation):
    with owner_transaction(actor, "ana", "undo") as change:
        undo_transitions(change, operation)


def snapshot():
    figures = [name for name in COUNTER_FIELDS if not name.endswith("_at")]
    return list(Memory.objects.order_by("id").values()), list(Owner.objects.values(*figures))


def test_a_successor_inherits_a_pin_and_unless_the_customer_wrote_it_a_dispute(host, reviewer):
    old = remember(host, "Prefers email", subject="channel").memory
    take_step(reviewer, lifecycle.set_pinned, old, True)
    take_step(reviewer, lifecycle.set_restricted, old, True)
    new = remember(host, "Prefers SMS", "system", subject="channel").memory
    assert (new.pinned, new.restricted, new.queued, new.expires_at) == (True, True, True, None)
    own = remember(host, "Prefers post", "user", subject="channel").memory
    assert (own.pinned, own.restricted, own.queued) == (True, False, False)


def test_restore_returns_the_status_that_a_row_had(host, reviewer):
    for source, status in (("user", "active"), ("email", "claimed")):
        memory = remember(host, f"From {source}", source).memory
        take_step(reviewer, lifecycle.retract, memory)
        take_step(reviewer, lifecycle.restore, memory)
        assert memory.status == status


def test_a_row_whose_place_is_taken_returns_as_a_claim(host, reviewer):
    old = remember(host, "Prefers email", subject="channel").memory
    remember(host, "Prefers SMS", subject="channel")
    take_step(reviewer, lifecycle.restore, old)
    assert statuses() == [("Prefers email", "claimed"), ("Prefers SMS", "active")]


def test_an_expired_fact_returns_with_a_new_term(host, reviewer):
    memory = remember(acting_at(host, timezone.now() - timedelta(days=400)), "Prefers email").memory
    take_step(reviewer, lifecycle.restore, memory)
    assert memory.status_as_of(timezone.now() + timedelta(days=364)) == "active"


def test_undo_restores_every_field(host, reviewer):
    pinned = remember(host, "Prefers email", subject="channel").memory
    take_step(reviewer, lifecycle.set_pinned, pinned, True)
    other = remember(host, "Wants letters", subject="post").memory
    remember(host, "Prefers fax", "web", subject="channel")
    claim = remember(host, "Prefers SMS", "email", subject="channel").memory
    before = snapshot()
    operation = take_step(reviewer, lifecycle.activate, claim, other)
    assert [status for _, status in statuses()] == ["superseded"] * 3 + ["active"]
    undo_as(reviewer, operation)
    assert snapshot() == before
    with pytest.raises(Conflict, match="already"):
        undo_as(reviewer, operation)


def test_undoing_a_rejection_lifts_its_fingerprint(host, reviewer):
    claim = remember(host, "Lives in Porto", "email").memory
    operation = take_step(reviewer, lifecycle.reject, claim)
    with pytest.raises(PreviouslyRejected):
        remember(host, "Lives in Porto", "email")
    undo_as(reviewer, operation)
    take_step(reviewer, lifecycle.retract, claim)
    assert remember(host, "Lives in Porto", "email").outcome == "claimed"


def test_undo_waits_for_what_was_built_on_it_to_be_undone(host, reviewer):
    claim = remember(host, "Prefers SMS", "email").memory
    approval = take_step(reviewer, lifecycle.activate, claim)
    pin = take_step(reviewer, lifecycle.set_pinned, claim, True)
    with pytest.raises(Conflict) as refusal:
        undo_as(reviewer, approval)
    assert refusal.value.extra["memory_id"] == claim.pk
    undo_as(reviewer, pin)
    undo_as(reviewer, approval)
    assert statuses() == [("Prefers SMS", "claimed")]


def test_undo_never_makes_a_second_active_row(host, reviewer):
    operation = take_step(
        reviewer, lifecycle.retract, remember(host, "Prefers email", subject="channel").memory
    )
    remember(host, "Prefers SMS", subject="channel")
    with pytest.raises(Conflict, match="in its place"):
        undo_as(reviewer, operation)


def test_an_auditor_changes_nothing(host, auditor):
    with pytest.raises(Forbidden):
        take_step(auditor, lifecycle.activate, remember(host, "Prefers SMS", "email").memory)


def test_a_fact_that_inherits_a_pin_by_any_step_does_not_expire(host, reviewer):
    memory = remember(host, "Prefers email").memory
    take_step(reviewer, lambda change, row: change.step(change.get(row.pk), pinned=True), memory)
    assert (memory.pinned, memory.expires_at) == (True, None)
