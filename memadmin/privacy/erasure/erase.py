"""Erases an owner, some of their memories, or a line of a shared playbook. Each gives a receipt."""

from collections.abc import Collection
from uuid import UUID

from django.db import transaction

from memadmin.access.lookups import NO_SUCH_MEMORY, lock_or_create_owner, lock_owner, owner_id_for, parse_id
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.errors import Conflict, NotFound
from memadmin.models import EditKind, Erasure, ErasureScope, LedgerPlace, Owner, OwnerEdit, RuleReview, Stage
from memadmin.privacy import receipts, requests
from memadmin.privacy.erasure import shared_rules
from memadmin.privacy.erasure.delete import (
    delete_memories,
    delete_owner,
    fingerprint_owner,
    ledger_target_for_memories,
    ledger_target_for_owner,
)
from memadmin.privacy.erasure.paraphrases import with_paraphrases
from memadmin.privacy.erasure.plan import plan_erasure, plan_owner_erasure
from memadmin.privacy.erasure.preview import check_count
from memadmin.privacy.ledger.file import append_entry
from memadmin.privacy.ledger.replay import ledger_transaction
from memadmin.privacy.merging.suggestions import refuse_address_as_id, same_address
from memadmin.privacy.permissions import require_custodian, require_owner_eraser
from memadmin.privacy.systems.notices import notify_systems, receipt_still_waiting
from memadmin.store import fingerprints
from memadmin.store.change import owner_transaction
from memadmin.store.fingerprints import Reason

HELD = "This owner's deletion request is held, so nothing of theirs can be erased for now."
_DECIDED = "This line has already been kept or erased."


def erase_owner(
    actor: Actor, external_id: str | None, *, stop_remembering: bool = False, seen: str | None = None
) -> Erasure:
    """Carries out their open request, if there is one; a held one is returned instead.

    An unknown owner gets a receipt too, and their fingerprint keeps out an old import that is yet to come.
    """
    require_owner_eraser(actor)
    external_id = owner_id_for(actor, external_id)
    with ledger_transaction() as place:
        known = lock_owner(external_id)
        if known is None:
            refuse_address_as_id(actor, external_id)
            # A second receipt would lack their other ids, and could complete while the first still waits.
            earlier = receipt_still_waiting(external_id, actor.now())
            if earlier and (earlier.stop_remembering or not stop_remembering):
                return earlier
        for each in known.external_ids if known else ():  # A merge may have come between.
            actor.require_owner(each)
        owner = known or lock_or_create_owner(external_id, actor.now())
        request = requests.open_request_of(owner) or receipts.new_request(
            actor, ErasureScope.OWNER, owner, actor.now()
        )
        request.stop_remembering |= stop_remembering
        if request.stage == Stage.HELD:
            request.save(update_fields=["stop_remembering"])
            record(actor, Action.REQUEST_REPEAT, owner=owner, target=request)
            return request
        if known and seen is not None:
            plan_owner_erasure(owner).require_seen(seen)
        return _erase_owner(actor, place, owner, request, was_known=known is not None)


def execute_request(
    actor: Actor, request_id: UUID | str, *, stop_remembering: bool = False, seen: str | None = None
) -> Erasure:
    actor.require_request_handler()
    with ledger_transaction() as place:
        request, owner = requests.lock_open_request(actor, request_id)
        if request.is_access:
            raise Conflict("This is a request for access, so nothing is to be erased.")
        if request.stage == Stage.HELD or owner.held_at:
            raise Conflict(f"{HELD} Lift the hold first.")
        if seen is not None:
            plan_owner_erasure(owner).require_seen(seen)
        request.stop_remembering |= stop_remembering
        return _erase_owner(actor, place, owner, request, was_known=True)


def _erase_owner(
    actor: Actor, place: LedgerPlace, owner: Owner, request: Erasure, was_known: bool
) -> Erasure:
    is_stored, others = not request._state.adding, list[Erasure]()
    if is_stored:
        others += Erasure.objects.filter(owner__in=owner.pks, closed_at=None).exclude(pk=request.pk)
    request.stop_remembering |= any(other.stop_remembering for other in others)
    request.owner_id = owner.pk
    # A request that is stored already was made by the owner, whoever carries it out.
    was_asked_for = _speaks_for_owner(actor) or is_stored
    now, target = actor.now(), ledger_target_for_owner(owner, request.stop_remembering)
    if others:
        target["requests"] = [str(other.pk) for other in others]
    if left := same_address(owner).count():
        target["owners_left"] = left
    target |= notify_systems(request.pk, owner, now)
    fingerprint_owner(target, now)
    counts = delete_owner(owner, request.pk)
    entry = receipts.entry_for(actor, request, now, counts if was_known else {}, target)
    receipt = receipts.issue_receipt(entry, may_be_stored=is_stored)
    if was_known and was_asked_for:
        OwnerEdit.objects.log(EditKind.DELETED_ALL, [None], now)
    record(actor, Action.OWNER_ERASE, owner=owner, target=receipt, counts=entry.counts)
    append_entry(place, entry)
    return receipt


def erase_memories(
    actor: Actor,
    external_id: str | None,
    memory_ids: Collection[UUID | str],
    *,
    also: Collection[str] = (),
    everywhere: bool = False,
    seen: str | None = None,
) -> Erasure:
    """Each goes with its whole chain. A screen passes `seen`, the stamp of the plan that it showed."""
    require_custodian(actor)
    external_id = owner_id_for(actor, external_id)
    check_count(memory_ids)
    with ledger_transaction() as place:
        if (owner := lock_owner(external_id)) is None:
            raise NotFound(NO_SUCH_MEMORY)
        with owner_transaction(actor, owner, Action.MEMORY_ERASE) as change:
            chosen = [change.get_visible(memory_id) for memory_id in memory_ids]
            if change.owner.held_at:
                raise Conflict(HELD)
            plan = plan_erasure(actor, change.owner, chosen, also=also, everywhere=everywhere)
            if seen is not None:
                plan.require_seen(seen)
            plan = with_paraphrases(actor, plan, also, offer=False)
            request = receipts.new_request(actor, ErasureScope.MEMORY, owner, change.now)
            target = ledger_target_for_memories(plan, everywhere=everywhere)
            # An owner knows that there are internal notes, and is owed a true receipt. A key learns nothing.
            target["mentions_left"] += 0 if actor.is_agent else len(plan.withheld)
            target |= notify_systems(request.pk, owner, change.now, plan)
            fingerprints.save_fingerprints(target["fingerprints"], Reason.ERASED, change.now)
            counts = delete_memories(change, plan, request.pk)
            entry = receipts.entry_for(actor, request, change.now, counts, target)
            receipt = receipts.issue_receipt(entry)
            if _speaks_for_owner(actor):
                writers = {row.chain: row.agent_id for row in sorted(chosen, key=lambda row: row.pk)}
                OwnerEdit.objects.log(EditKind.DELETED, writers.values(), change.now)
            change.note(receipt, memories=[row.pk for row in chosen], counts=entry.counts)
        append_entry(place, entry)
    return receipt


def _speaks_for_owner(actor: Actor) -> bool:
    return actor.kind is ActorKind.OWNER or actor.is_agent


def erase_rule_line(actor: Actor, review_id: UUID | str) -> Erasure:
    actor.require_admin()
    with ledger_transaction() as place:
        review, now = _lock_review(review_id), actor.now()
        counts = shared_rules.remove_line(actor, review.playbook_id, review.line_digest)
        request = receipts.new_request(actor, ErasureScope.RULE_LINE, None, now)
        target = {"playbook": str(review.playbook_id), "line": review.line_digest}
        entry = receipts.entry_for(actor, request, now, counts, target)
        receipt = receipts.issue_receipt(entry)
        record(
            actor,
            Action.RULE_ERASE_LINE,
            target=receipt,
            playbook=review.playbook_id,
            after=review.erasure_id,
        )
        append_entry(place, entry)
    return receipt


@transaction.atomic
def keep_rule_line(actor: Actor, review_id: UUID | str) -> None:
    """An admin has read the line, and finds nothing personal in it."""
    actor.require_admin()
    review = _lock_review(review_id)
    record(
        actor, Action.RULE_KEEP_LINE, target=review.playbook, version=review.number, after=review.erasure_id
    )
    review.delete()


def _lock_review(review_id: UUID | str) -> RuleReview:
    review = RuleReview.objects.select_for_update().filter(pk=parse_id(review_id, _DECIDED)).first()
    if review is None:
        raise NotFound(_DECIDED)
    return review
