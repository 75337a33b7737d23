from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import system_actor
from memadmin.access.policy import current_policy
from memadmin.core.errors import Conflict, Forbidden, Invalid
from memadmin.core.policy import Budget, Policy
from memadmin.models import AuditEvent, Memory, Owner, PolicyVersion
from memadmin.store.lifecycle import set_pinned
from memadmin.upkeep.policy import versions
from memadmin.upkeep.policy.apply_policy import apply_policy_to_owners, owners_behind
from memadmin.upkeep.policy.preview import effects_of
from tests.fixtures.memories import remember, statuses, take_step
from tests.fixtures.screens import days_ago
from tests.fixtures.upkeep import lint


def effects(admin, policy):
    return {effect.what: effect.count for effect in effects_of(admin, current_policy(), policy)}


def days_left(text):
    expires_at = Memory.objects.get(text=text).expires_at
    return expires_at and round((expires_at - timezone.now()) / timedelta(days=1))


def test_a_shorter_life_expires_just_what_the_preview_counted_and_purges_none_of_it(host, admin):
    then = days_ago(host, 300)
    remember(then, "Old")
    take_step(admin, set_pinned, remember(then, "Pinned").memory, True)
    remember(then, "Dated", expires_at=timezone.now() + timedelta(days=50))
    remember(days_ago(host, 10), "Recent")
    remember(days_ago(host, 8), "Claimed", "email")
    shorter = Policy(fact_days=30, claim_days=7)
    assert effects(admin, shorter) == {"fact_days": 1, "claim_days": 1}
    versions.save(admin, shorter, based_on=0)
    lint()
    assert [text for text, status in statuses() if status == "expired"] == ["Old", "Claimed"]
    assert [days_left(text) for text in ("Pinned", "Dated", "Recent")] == [None, 50, 20]
    assert (Owner.objects.get().lines_total, Owner.objects.get().queued_count) == (3, 0)


def test_a_longer_life_and_none_at_all_reach_stored_rows(host, admin):
    remember(days_ago(host, 300), "Fact")
    remember(days_ago(host, 80), "Episode", kind="episodic")
    remember(host, "Claim", "email", expires_at=timezone.now() + timedelta(days=45))
    changed_at = Owner.objects.get().changed_at
    versions.save(admin, Policy(fact_days=None, episode_days=180, claim_days=60), based_on=0)
    assert [days_left(text) for text in ("Fact", "Episode", "Claim")] == [None, 100, 45]
    assert Owner.objects.get().changed_at == changed_at


@pytest.mark.parametrize(
    ("budget", "over"),
    [
        (Budget(lines=2), 1),
        (Budget(size=60), 1),
        (Budget(size=60, unit="utf16"), 0),
        (Budget(size=30, unit="utf16"), 1),
    ],
)
def test_a_new_budget_moves_the_owners_that_the_preview_counted(host, admin, budget, over):
    for text in ("喜欢喝绿茶和乌龙茶", "住在上海浦东新区", "周末喜欢骑自行车"):
        remember(host, text)
    remember(host, "Keeps bees", owner="bob")
    assert effects(admin, Policy(budget=budget)).get("over_budget", 0) == over
    versions.save(admin, Policy(budget=budget), based_on=0)
    assert Owner.objects.filter(load__gt=1).count() == over
    assert effects(admin, Policy()).get("within_budget", 0) == over


def test_bringing_owners_in_line_can_stop_and_resume_across_versions(host, db):
    for owner in ("ana", "bob", "cy"):
        remember(days_ago(host, 10), f"About {owner}", owner=owner)
    for number, policy in enumerate((Policy(fact_days=30), Policy(fact_days=30, note_days=3)), 1):
        PolicyVersion.objects.create(number=number, values=policy.to_json(), created_at=timezone.now())
        assert apply_policy_to_owners(system_actor(), 1) == 1
        assert owners_behind().count() == 2
    assert apply_policy_to_owners(system_actor()) == 2
    assert apply_policy_to_owners(system_actor()) == 0
    assert [days_left(f"About {owner}") for owner in ("ana", "bob", "cy")] == [20, 20, 20]


def test_the_preview_counts_what_trust_subjects_and_purging_touch(host, admin):
    for text in ("Monday", "Friday"):
        remember(days_ago(host, 20), text, subject="Delivery_Day")
    remember(host, "Keeps bees", "system")
    remember(host, "Is a member", "crm")
    policy = Policy(trusted_types=("user", "crm"), allowed_subjects=("delivery day",), history_days=10)
    assert effects(admin, policy) == {
        "history_days": 1,
        "trusted": 1,
        "distrusted": 1,
        "unlisted_subjects": 1,
    }


def test_a_change_is_versioned_audited_and_bound_to_the_version_that_was_seen(admin, reviewer):
    with pytest.raises(Forbidden):
        versions.save(reviewer, Policy(note_days=3), based_on=0)
    assert versions.save(admin, Policy(note_days=3), based_on=0) == 1
    with pytest.raises(Conflict):
        versions.save(admin, Policy(note_days=4), based_on=0)
    for bad in (
        Policy(note_days=3),
        Policy(fact_days=0),
        Policy(trusted_types=("Web!",)),
        Policy(budget=Budget(lines=0)),
    ):
        with pytest.raises(Invalid):
            versions.save(admin, bad, based_on=1)
    assert AuditEvent.objects.get(action="policy.change").detail == {
        "changed": ["note_days"],
        "failed_checks": [],
    }
    assert [(v.number, changes) for v, changes in versions.history(admin, 5)] == [(1, {"note_days": (7, 3)})]


def test_a_policy_that_fails_a_self_check_is_saved_only_knowingly(admin):
    trusting = Policy(trusted_types=("user", "web"))
    with pytest.raises(Invalid, match="self-check fails"):
        versions.save(admin, trusting, based_on=0)
    assert current_policy() == Policy()
    versions.save(admin, trusting, based_on=0, despite_failures=True)
    assert AuditEvent.objects.get(action="policy.change").detail["failed_checks"] == ["planted_instruction"]
