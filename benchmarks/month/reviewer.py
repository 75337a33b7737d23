"""A scripted reviewer, who knows the truth and acts against it now and then."""

import random
from collections.abc import Callable
from uuid import UUID

from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.models import Memory, Owner
from memadmin.review.claims import bulk
from memadmin.review.claims.card import Choice, Line, decide_card, preview_card
from memadmin.review.claims.decide import approve_claim, reject_claim
from memadmin.review.claims.groups import preview_group
from memadmin.review.claims.today import Item, ItemKind, get_today, todays_items
from memadmin.review.triage import spot_checks
from memadmin.store.claim_impact import get_claim_impact, with_conflicts

ERRS = 0.05
_KEEPING = (Choice.APPROVE, Choice.BOTH, Choice.REPLACE)


def _presses(line: Line, wanted: Choice) -> int:
    """Y or R answers a line that waits. Otherwise the line's number steps through its outcomes."""
    if line.choice is Choice.LATER and wanted in (line.options[0], Choice.REJECT, Choice.OLDER):
        return 1
    return (line.options.index(wanted) - line.options.index(line.choice)) % len(line.options)


class Reviewer:
    def __init__(
        self, actor: Actor, is_true: Callable[[UUID], bool], was_true: Callable[[UUID], bool], seed: int
    ) -> None:
        """`is_true` says that a memory is worth keeping now, and `was_true` that it was right when written."""
        self.actor, self.is_true, self.was_true, self.rng = actor, is_true, was_true, random.Random(seed)
        self.decisions = self.checks = 0
        self.key_presses: list[int] = []

    def answer_spot_checks(self) -> None:
        for check in list(spot_checks.waiting(self.actor)):
            seen = spot_checks.plan_wrong(self.actor, check.memory).stamp
            spot_checks.answer(
                self.actor, check.pk, wrong=self.was_true(check.memory_id) == self._errs(), seen=seen
            )
            self.checks += 1

    def work_through_today(self) -> None:
        done: set[UUID] = set()
        while item := next(
            (i for i in todays_items(self.actor, get_today(self.actor)) if i.id not in done), None
        ):
            done.add(item.id)
            {ItemKind.CARD: self._card, ItemKind.GROUP: self._group, ItemKind.ALONE: self._alone}[item.kind](
                item
            )

    def _errs(self) -> bool:
        return self.rng.random() < ERRS

    def _believes(self, memory_id: UUID) -> bool:
        return self.is_true(memory_id) != self._errs()

    def _card(self, item: Item) -> None:
        """Goes down the card, and flips each line whose outcome looks wrong."""
        owner, flips, presses = Owner.objects.get(pk=item.id), {}, 1
        card = preview_card(self.actor, owner)
        lines = [line.id for line in card.lines]
        for line_id in lines:
            line = next(line for line in card.lines if line.id == line_id)
            if line.options and (wanted := self._choose(line)) != line.choice:
                flips[line_id], presses = wanted, presses + _presses(line, wanted)
                card = preview_card(self.actor, owner, flips, lines=lines)
        if card.decided:
            decide_card(self.actor, owner, seen=card.stamp, lines=lines, choices=flips)
            self.decisions += 1
            self.key_presses.append(presses)

    def _choose(self, line: Line) -> Choice:
        related = [self.is_true(row.pk) for row in line.related if row.status != Status.CLAIMED]
        if line.newer:
            keeps_newer = self.is_true(line.newer.pk)
            wanted = [
                (Choice.BOTH if keeps_newer else Choice.OLDER) if self._believes(line.id) else Choice.NEWER
            ]
        elif not self._believes(line.id):
            wanted = [Choice.OUTDATED, Choice.REJECT]
        elif any(related) and (
            line.choice not in _KEEPING or any(self.is_true(row.pk) for row in line.ended)
        ):
            wanted = [Choice.BOTH, Choice.APPROVE]
        elif related and not any(related) and (line.untouched or line.questioned):
            wanted = [Choice.REPLACE, Choice.APPROVE]
        else:
            wanted = [line.choice] if line.choice in _KEEPING else list(_KEEPING)
        return next((choice for choice in wanted if choice in line.options), line.choice)

    def _group(self, item: Item) -> None:
        """Approving some and rejecting the others is two decisions. What a group cannot approve is one each."""
        members = [(m, self._believes(m.impact.claim.pk)) for m in preview_group(self.actor, item.group)]
        rejected = {m.impact.claim.pk: m.impact.stamp for m, believed in members if not believed}
        approved = {
            m.impact.claim.pk: m.impact.stamp for m, believed in members if believed and not m.why_alone
        }
        for decide, seen in ((bulk.bulk_reject, rejected), (bulk.bulk_approve, approved)):
            if seen:
                decide(self.actor, seen)
                self.decisions += 1
        for member, believed in members:
            if believed and member.why_alone and get_today(self.actor).places > 0:
                self._decide(member.impact.claim.pk, True)

    def _alone(self, item: Item) -> None:
        self._decide(item.id, self.was_true(item.id) != self._errs())

    def _decide(self, claim_id: UUID, approves: bool) -> None:
        claim = Memory.objects.get(pk=claim_id)
        if claim.queued:
            impact = with_conflicts(
                get_claim_impact(claim, self.actor.now()), current_policy(), self.actor.now()
            )
            if approves:
                approve_claim(self.actor, claim_id, seen=impact.stamp)
            else:
                reject_claim(self.actor, claim_id, seen=get_claim_impact(claim, self.actor.now()).stamp)
            self.decisions += 1
