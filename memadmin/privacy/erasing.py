"""Erases an owner, some of their memories, or a line of a shared playbook. Each gives a receipt."""

from collections.abc import Collection
from uuid import UUID

from django.db import transaction

from memadmin.access.owners import lock_or_create_owner, lock_owner, owner_id_for
from memadmin.access.rows import NO_SUCH_MEMORY, parse_id
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, NotFound
from memadmin.models.owners import Owner
from memadmin.models.privacy import Erasure, ErasureScope, LedgerPlace, RuleReview, Stage
from memadmin.privacy import ledger, memory_sweep, owner_sweep, receipts, requests, shared_rules
from memadmin.privacy.memory_plan import plan_for
from memadmin.privacy.permissions import require_custodian, require_owner_eraser
from memadmin.privacy.previews import check_count
from memadmin.privacy.replay import turn_to_erase
from memadmin.store import fingerprints
from memadmin.store.change import changing
from memadmin.store.fingerprints import Reason

HELD = "An admin has held this owner's deletion request, so nothing of theirs can be erased for now."
_DECIDED = "This line has already been kept or erased."


def erase_owner(actor: Actor, external_id: str | None, *, stop_remembering: bool = False) -> Erasure:
    """Carries out their open request, if there is one; a held one is returned instead.

    An unknown owner gets a receipt too, and their fingerprint keeps out an old import that is yet to come.
    """
    require_owner_eraser(actor)
    external_id = owner_id_for(actor, external_id)
    with turn_to_erase() as place:
        known = lock_owner(external_id)
        owner = known or lock_or_create_owner(external_id, actor.now())
        request = requests.open_request_of(owner) or receipts.new_request(
            actor, ErasureScope.OWNER, owner, actor.now()
        )
        request.stop_remembering |= stop_remembering
        if request.stage == Stage.HELD:
            request.save(update_fields=["stop_remembering"])
            record(actor, "request.repeat", owner=owner, target=request)
            return request
        return _erase_owner(actor, place, owner, request, was_known=known is not None)


def carry_out(actor: Actor, request_id: UUID | str) -> Erasure:
    actor.require_admin()
    with turn_to_erase() as place:
        request, owner = requests.lock_open_request(actor, request_id)
        if request.stage == Stage.HELD:
            raise Conflict(f"{HELD} Lift the hold first.")
        return _erase_owner(actor, place, owner, request, was_known=True)


def _erase_owner(
    actor: Actor, place: LedgerPlace, owner: Owner, request: Erasure, was_known: bool
) -> Erasure:
    now, target = actor.now(), owner_sweep.target_of(owner, request.stop_remembering)
    owner_sweep.keep_out(target, now)
    counts = owner_sweep.sweep(owner, request.pk)
    entry = receipts.entry_for(actor, request, now, counts if was_known else {}, target)
    receipt = receipts.issue(entry)
    record(actor, "owner.erase", owner=owner, target=receipt, counts=entry.counts)
    ledger.append(place, entry)
    return receipt


def erase_memories(
    actor: Actor, external_id: str | None, memory_ids: Collection[UUID | str], *, everywhere: bool = False
) -> Erasure:
    """Each goes with its whole chain. With `everywhere`, so does the same text in the owner's other rows."""
    require_custodian(actor)
    external_id = owner_id_for(actor, external_id)
    check_count(memory_ids)
    with turn_to_erase() as place:
        if (owner := lock_owner(external_id)) is None:
            raise NotFound(NO_SUCH_MEMORY)
        with changing(actor, owner, "memory.erase") as change:
            chosen = [change.get(memory_id) for memory_id in memory_ids]
            if change.owner.held_at:
                raise Conflict(HELD)
            plan = plan_for(change.owner, chosen, everywhere=everywhere)
            request = receipts.new_request(actor, ErasureScope.MEMORY, owner, change.now)
            target = memory_sweep.target_of(change, plan, everywhere=everywhere)
            fingerprints.remember(target["fingerprints"], Reason.ERASED, change.now)
            counts = memory_sweep.sweep(change, plan, request.pk)
            entry = receipts.entry_for(actor, request, change.now, counts, target)
            receipt = receipts.issue(entry)
            change.note(receipt, memories=[row.pk for row in chosen], counts=entry.counts)
        ledger.append(place, entry)
    return receipt


def erase_rule_line(actor: Actor, review_id: UUID | str) -> Erasure:
    actor.require_admin()
    with turn_to_erase() as place:
        review, now = _lock_review(review_id), actor.now()
        counts = shared_rules.remove_line(actor, review.playbook_id, review.line_digest)
        request = receipts.new_request(actor, ErasureScope.RULE_LINE, None, now)
        target = {"playbook": str(review.playbook_id), "line": review.line_digest}
        entry = receipts.entry_for(actor, request, now, counts, target)
        receipt = receipts.issue(entry)
        record(actor, "rule.erase_line", target=receipt, playbook=review.playbook_id, after=review.erasure_id)
        ledger.append(place, entry)
    return receipt


@transaction.atomic
def keep_rule_line(actor: Actor, review_id: UUID | str) -> None:
    """An admin has read the line, and finds nothing personal in it."""
    actor.require_admin()
    review = _lock_review(review_id)
    record(actor, "rule.keep_line", target=review.playbook, version=review.number, after=review.erasure_id)
    review.delete()


def _lock_review(review_id: UUID | str) -> RuleReview:
    review = RuleReview.objects.select_for_update().filter(pk=parse_id(review_id, _DECIDED)).first()
    if review is None:
        raise NotFound(_DECIDED)
    return review
