"""Over generated histories, what is shown for approve, bulk, a card and undo is what changes in the database."""

import random
from collections import Counter
from contextlib import suppress
from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at, owner_actor
from memadmin.core.enums import Mode
from memadmin.core.errors import Conflict, Problem
from memadmin.models import Memory, Owner
from memadmin.privacy.portal.actions import dispute_memory
from memadmin.review.claims.bulk import bulk_approve, bulk_reject
from memadmin.review.claims.card import decide_card, preview_card
from memadmin.review.claims.decide import approve_claim
from memadmin.review.claims.detail import get_claim_detail
from memadmin.review.claims.reword import Rewording
from memadmin.review.memories.edit import retract_memory
from memadmin.review.undo import preview_undo, undo_operation
from memadmin.store.claim_impact import get_claim_impacts
from tests.fixtures.conflicts import one_value
from tests.fixtures.memories import remember
from tests.fixtures.soundness import assert_sound

SUBJECTS = ("phone", "city", "")
TOWNS = ("Porto", "Lisbon", "Faro", "Leeds", "Bath", "York", "Oslo", "Bern")


class History:
    texts = tuple(f"Is number {number}" for number in range(30))
    sources, modes = ("user", "web", "web"), (Mode.REPLACE, Mode.REPLACE, Mode.ADD)

    def __init__(self, seed, host, reviewer):
        self.random, self.now = random.Random(seed), timezone.now()
        self._host, self._reviewer = host, reviewer
        self.operations, self.done = [], Counter()

    @property
    def reviewer(self):
        return acting_at(self._reviewer, self.now)

    def statuses(self):
        return {row.pk: row.status_as_of(self.now) for row in Memory.objects.all()}

    def changes_since(self, before):
        return {pk: status for pk, status in self.statuses().items() if before.get(pk, status) != status}

    def some(self, **filters):
        rows = list(Memory.objects.unexpired(self.now).filter(**filters).order_by("pk"))
        return self.random.choice(rows) if rows else None

    def write(self):
        pick, owner = self.random.choice, self.random.choice(("ana", "ana", "ana", "bo"))
        text = pick(self.texts)
        fields = {"observed_at": self.now - timedelta(days=pick((0, 0, 2)))}
        if self.random.random() < 0.2:
            lines = [text if n == self.random.randrange(3) else f"Line {n}" for n in range(3)]
            text, fields = "\n\n".join(lines), {"path": "/memories/a.md", "run": f"r{self.now}"}
        else:
            target = pick((None, None, self.some(owner__external_id=owner, path="", status="active")))
            fields |= {"subject": pick(SUBJECTS), "supersedes": target and target.pk}
            fields["mode"] = pick(self.modes)
        with suppress(Problem):
            remember(acting_at(self._host, self.now), text, pick(self.sources), owner=owner, **fields)

    def meddle(self):
        if fact := self.some(status="active", restricted=False):
            if self.random.random() < 0.5:
                self.operations.append(retract_memory(self.reviewer, fact.pk).operation)
            else:
                dispute_memory(acting_at(owner_actor(fact.owner), self.now), fact.pk)

    def wait(self):
        self.now += timedelta(days=self.random.choice((1, 20)))

    def approve(self):
        if not (claim := self.some(queued=True)):
            return
        chance, typed = self.random.random, None
        other = self.some(owner=claim.owner, path="", status="active") if chance() < 0.3 else None
        if not claim.is_page and chance() < 0.5:
            typed = Rewording(f"Is number {self.random.randrange(30)}", self.random.choice(SUBJECTS))
        shown = get_claim_detail(self.reviewer, claim.pk, str(other.pk) if other else "", typed)
        if is_stale := chance() < 0.3:
            self.write()
        before, picked = self.statuses(), shown.picked and shown.picked.pk
        try:
            decided = approve_claim(
                self.reviewer, claim.pk, seen=shown.impact.stamp, replacing=picked, rewording=typed
            )
        except Conflict:
            assert is_stale or shown.merged.conflicts
            assert self.statuses() == before
            self.done["look again"] += 1
            return
        changed = self.changes_since(before)
        changed.pop(claim.pk, None)
        expected = {row.pk for row in shown.replaced} | {row.pk for row, closes in shown.rivals if closes}
        if shown.merged:
            assert decided.memory.text == shown.merged.text
            # A merge that comes out as the page, or as another draft, leaves the one and closes the other.
            expected -= {decided.memory.pk}
            expected |= {row.pk for row, _ in shown.rivals if row.digest == decided.memory.digest}
        assert changed == dict.fromkeys(expected, "superseded")
        assert self.statuses()[decided.memory.pk] == "active"
        self.operations.append(decided.operation)
        self.done["edit" if typed else "draft" if shown.merged else "approve"] += 1

    def bulk(self):
        rows = list(Memory.objects.unexpired(self.now).filter(queued=True).order_by("pk"))
        ticked = self.random.sample(rows, min(len(rows), 3))
        seen = {pk: impact.stamp for pk, impact in get_claim_impacts(ticked, self.now).items()}
        decide, status = self.random.choice(((bulk_approve, "active"), (bulk_reject, "rejected")))
        if not seen:
            return
        before, result = self.statuses(), decide(self.reviewer, seen)
        assert self.changes_since(before) == dict.fromkeys(seen.keys() - result.left.keys(), status)
        assert len(result.decided) + len(result.left) == len(seen)
        assert decide is bulk_approve or not result.left
        self.operations += [result.operation] if result.decided else []
        self.done["bulk"] += bool(result.decided)

    def card(self):
        if not (claim := self.some(queued=True, path="", restricted=False)):
            return
        lines, before = preview_card(self.reviewer, claim.owner).lines, self.statuses()
        flips = {
            n.id: self.random.choice(n.options) for n in lines if n.options and self.random.random() < 0.5
        }
        shown = preview_card(self.reviewer, claim.owner, flips)
        assert self.statuses() == before
        if is_stale := self.random.random() < 0.3:
            self.write()
        before, ids = self.statuses(), [line.id for line in shown.lines]
        try:
            done = decide_card(self.reviewer, claim.owner, seen=shown.stamp, lines=ids, choices=flips)
        except Problem:
            assert is_stale or not shown.decided
            assert self.statuses() == before
            return
        changed = self.changes_since(before)
        assert changed == {
            s.memory.pk: s.to_status for s in shown.plan.steps if s.to_status != before[s.memory.pk]
        }
        named = {row.pk for n in shown.decided for row in (n.memory, n.newer, *n.ended) if row}
        assert changed.keys() <= named
        assert all(line.id in flips for line in done.decided if line.needs_own_key)
        assert not any(changed.get(line.id) == "active" for line in done.left)
        for step in shown.plan.steps:
            assert Memory.objects.get(pk=step.memory.pk).outdated_by_id == step.memory.outdated_by_id
        self.operations.append(done.operation)
        self.done["card"] += 1

    def undo(self):
        if not self.operations:
            return
        operation = self.random.choice(self.operations[-3:])
        shown, before = preview_undo(self.reviewer, operation), self.statuses()
        expected = {s.memory.pk: s.to_status for s in shown.steps if s.to_status != before[s.memory.pk]}
        if shown.owners:
            assert undo_operation(self.reviewer, [operation], shown.plan.stamp).plan.same_effect(shown.plan)
        else:
            with pytest.raises(Conflict):
                undo_operation(self.reviewer, [operation], shown.plan.stamp)
        assert self.changes_since(before) == expected
        self.done["undo" if shown.owners else "undo refused"] += 1


@pytest.mark.parametrize("seed", range(3))
def test_what_was_shown_is_what_changed(host, reviewer, seed):
    history = History(seed, host, reviewer)
    weights = {"write": 10, "approve": 5, "undo": 2, "bulk": 1, "meddle": 1, "wait": 0.3}
    for name in history.random.choices(list(weights), list(weights.values()), k=150):
        history.now += timedelta(seconds=1)
        getattr(history, name)()
    for owner in Owner.objects.all():
        assert_sound(owner, history.now)
    assert {name for name, count in history.done.items() if count} >= {
        "approve",
        "edit",
        "draft",
        "bulk",
        "undo",
    }


@pytest.mark.parametrize("seed", range(3))
def test_what_a_card_showed_is_what_changed(host, reviewer, seed):
    history = History(seed, host, reviewer)
    history.sources, history.modes = ("user", "web", "agent", "agent"), list(Mode)
    history.texts = [f"{start} {town}" for start in ("Lives in", "Has a flat in") for town in TOWNS]
    if seed == 2:
        one_value("city")
    weights = {"write": 12, "card": 4, "undo": 2, "meddle": 1, "wait": 0.3}
    for name in history.random.choices(list(weights), list(weights.values()), k=100):
        history.now += timedelta(seconds=1)
        getattr(history, name)()
    for owner in Owner.objects.all():
        assert_sound(owner, history.now)
    assert min(history.done["card"], history.done["undo"]) > 0
