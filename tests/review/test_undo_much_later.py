"""A merge, a purge or a new policy has come between a change and its undoing."""

from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at
from memadmin.audit.actions import Action
from memadmin.core.errors import Conflict
from memadmin.core.policy import Policy
from memadmin.models import Memory
from memadmin.review.sources.queries import GroupBy, get_source_group
from memadmin.review.sources.revoke import revoke_source
from memadmin.review.undo import undo_operation
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.delete import purge_history
from memadmin.upkeep.policy import versions
from memadmin.upkeep.policy.apply_policy import apply_policy_to_owners
from tests.fixtures.memories import remember, take_step
from tests.fixtures.merging import active, merge

EVE = "eve@bad.example"
ALLERGY = "Is allergic to penicillin"


def later(actor, days):
    return acting_at(actor, timezone.now() + timedelta(days=days))


def revoke(actor, memory):
    return revoke_source(actor, get_source_group(actor, GroupBy.SENDER, memory.pk))


def last_operation(memory):
    return memory.transitions.latest("pk").operation


@pytest.fixture
def twins(host, admin):
    """One id's user said it, and the other's e-mail was approved later, so a merge keeps that one."""
    remember(host, ALLERGY, owner="zd")
    claim = remember(host, ALLERGY, "email", owner="cus", sender=EVE).memory
    take_step(admin, lifecycle.activate, claim)
    approval = last_operation(claim)
    merge("zd", "cus")
    assert Memory.objects.get(status="active") == claim
    return claim, approval


def test_an_approval_that_a_merge_has_built_on_stays(twins, admin):
    with pytest.raises(Conflict, match="Merged"):
        undo_operation(admin, [twins[1]])
    assert active("zd") == [ALLERGY]


def test_revoking_the_twin_that_a_merge_kept_brings_back_the_other(twins, admin):
    revoke(admin, twins[0])
    assert Memory.objects.get(status="active").source_type == "user"


@pytest.fixture
def planted(host):
    remember(host, "Leeds", subject="home")
    return remember(host, "Bath", "system", subject="home", sender=EVE).memory


def test_an_undo_does_not_end_a_fact_for_one_that_has_been_purged(planted, admin):
    operation = revoke(admin, planted).operation
    with owner_transaction(later(admin, 91), "ana", Action.POLICY_ALIGN) as change:
        assert purge_history(change, timezone.now()) == 1
    with pytest.raises(Conflict, match="older than the history"):
        undo_operation(later(admin, 91), [operation])
    assert active("ana") == ["Leeds"]


@pytest.mark.parametrize(("days", "after"), [(None, 400), (500, 400), (30, 1)])
def test_a_fact_that_comes_back_follows_the_policy_in_force(planted, admin, days, after):
    versions.save(admin, Policy(fact_days=days), based_on=0)
    apply_policy_to_owners(admin)
    revoke(later(admin, after), planted)
    back = Memory.objects.get(status="active")
    assert (back.text, back.expires_at) == ("Leeds", days and back.confirmed_at + timedelta(days=days))
