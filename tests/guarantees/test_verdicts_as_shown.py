"""Over generated histories in every mode: what a question, a take-back or an approval showed is what changed."""

import random
from collections import Counter

import pytest
from django.db.models import Q

from memadmin.access.policy import current_policy
from memadmin.core.errors import Conflict
from memadmin.models import Memory, Owner, Repeat
from memadmin.review import questions
from memadmin.review.claims.decide import approve_beside, approve_claim
from memadmin.review.claims.detail import get_claim_detail
from memadmin.review.memories.history import get_memory_history
from memadmin.review.memories.verdicts import get_verdicts, reinstate_memory, unfold_wording
from memadmin.review.undo import undo_operation
from memadmin.store import lifecycle
from memadmin.store.conflicts.resolve import question_of
from memadmin.store.plan import Effect, Plan, Step
from tests.fixtures.conflicts import mark
from tests.fixtures.memories import remember, take_step
from tests.fixtures.soundness import assert_counts_are_true, assert_links_stay_within, assert_recorded

TEXTS = [
    *(form % town for town in ("Leeds", "Bath", "York") for form in ("Lives in %s", "Has moved to %s")),
    *(
        form % food
        for food in ("peanuts", "eggs")
        for form in ("Allergic to %s", "The customer is allergic to %s")
    ),
]
FIELDS = ("status", "chain", "mode", "slot", "pinned", "outdated_by", "supersedes", "replaces", "repeats")


def state():
    return {row["pk"]: row for row in Memory.objects.values("pk", *FIELDS)}


def grow(rng, host, reviewer):
    active = list(Memory.objects.filter(status="active").order_by("pk"))
    if len(active) > 1 and rng.random() < 0.25:
        mark(host, *sorted(rng.sample(active, 2), key=lambda row: row.last_observed_at))
    elif active and rng.random() < 0.15:
        take_step(reviewer, lifecycle.set_pinned, rng.choice(active), True)
    else:
        source, mode = rng.choice(["user", "user", "email"]), rng.choice(["auto", "auto", "add", "replace"])
        remember(host, rng.choice(TEXTS), source, subject=rng.choice(["", "home", "health"]), mode=mode)


def offers(actor, row):
    """Each button on a memory's screens: its name, the plan that it shows, and the call."""
    verdicts = get_verdicts(actor, get_memory_history(actor, row.pk))
    if row.outdated_by_id:
        for choice, plan in question_of(row, current_policy()).plans.items():
            yield choice, plan, lambda c=choice, p=plan: questions.answer(actor, row.pk, c, p.stamp)
    for found in filter(None, (each.reinstatement for each in verdicts.replacements)):
        yield "reinstate", found.plan, lambda f=found: reinstate_memory(actor, f.replaced.pk, f.plan.stamp)
    for repeat, plan in verdicts.wordings:
        yield "unfold", plan, lambda r=repeat, p=plan: unfold_wording(actor, row.pk, r.pk, p.stamp)
    if row.status == "claimed":
        detail = get_claim_detail(actor, row.pk)
        yield "approve", detail.impact.plan, lambda: approve_claim(actor, row.pk, seen=detail.impact.stamp)
        if detail.stamp_both:
            alone = Plan.of([Step(Effect.ACTIVATED, row, "active")])
            yield "beside", alone, lambda: approve_beside(actor, row.pk, seen=detail.stamp_both)


def act(rng, reviewer, done):
    kinds = (
        Q(outdated_by__isnull=False),
        Q(status="superseded"),
        Q(repeated_by__text__gt=""),
        Q(status="claimed"),
    )
    groups = [list(Memory.objects.filter(kind).order_by("pk")) for kind in kinds]
    found = [offer for rows in groups if rows for offer in offers(reviewer, rng.choice(rows))]
    if not found:
        return
    name, plan, call = min(rng.sample(found, len(found)), key=lambda offer: done[offer[0]])
    before, wordings = state(), set(Repeat.objects.values_list("pk", "memory"))
    created = [(row.text, row.subject) for row in plan.rows(Effect.CREATED)]
    if set(created) & set(Memory.objects.live().values_list("text", "subject")):
        with pytest.raises(Conflict, match="already stored"):
            call()
        return
    operation = call().operation
    done[name] += 1
    after = state()
    rows = Memory.objects.in_bulk()
    was = {pk: before.get(pk, {}).get("status", "") for pk in after}
    assert plan.same_effect(Plan.of(Step.between(rows[pk], was[pk], after[pk]["status"]) for pk in after)), (
        name
    )
    marked = {pk for pk in before if after[pk]["outdated_by"] and not before[pk]["outdated_by"]}
    assert marked <= {step.memory.pk for step in plan.steps if name == "approve"}
    if rng.random() < 0.4:
        undo_operation(reviewer, [operation])
        assert {pk: row for pk, row in state().items() if pk in before} == before, name
        assert set(Repeat.objects.values_list("pk", "memory")) == wordings


@pytest.mark.parametrize("seed", range(3))
def test_what_was_shown_is_what_changed_and_undo_reverses_it(host, reviewer, seed):
    rng, done = random.Random(seed), Counter()
    for _ in range(14):
        for _ in range(3):
            grow(rng, host, reviewer)
        act(rng, reviewer, done)
        owner, rows = Owner.objects.get(), list(Memory.objects.order_by("pk"))
        assert_counts_are_true(owner, rows)
        assert_links_stay_within(rows)
        assert_recorded(owner, rows)
        active, marked = {row.pk for row in rows if row.status == "active"}, Memory.objects.outdated()
        assert all({row.pk, row.outdated_by_id} <= active for row in marked)
        assert owner.outdated_count == len(marked)
    assert len(done) >= 5
