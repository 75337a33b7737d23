"""What an owner can say about their own memories."""

from uuid import UUID

from django.utils import translation

from memadmin.audit.actions import Action
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Outcome, Status
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.policy import USER_SOURCE
from memadmin.core.sources import Source
from memadmin.models import EditKind, Memory, NoteKind, OwnerEdit, ReviewNote
from memadmin.privacy.permissions import require_the_owner
from memadmin.privacy.requests import NOTE_CHARS
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.claim_impact import get_claim_impact, with_conflicts
from memadmin.store.conflicts.resolve import Answer, answer_question
from memadmin.store.plan import Plan
from memadmin.store.write import ahead
from memadmin.store.write.pipeline import Written, edit


def can_confirm(memory: Memory) -> bool:
    """A draft of a page may need merging, which is work for staff."""
    return memory.status == Status.CLAIMED and not memory.is_page and memory.kind != Kind.WORKING


def can_correct(memory: Memory) -> bool:
    return memory.status == Status.ACTIVE and not memory.is_page and memory.kind == Kind.SEMANTIC


def confirm_memory(actor: Actor, claim_id: UUID | str, seen: str) -> Memory:
    """`seen` is the stamp of the plan that the person was shown."""
    with owner_transaction(actor, require_the_owner(actor), Action.CLAIM_CONFIRM) as change:
        claim = change.get_visible(claim_id)
        if not can_confirm(claim):
            raise Conflict("This no longer waits to be confirmed. Look at it again.")
        with_conflicts(get_claim_impact(claim, change.now), change.policy, change.now).plan.require_seen(seen)
        return lifecycle.set_restricted(change, lifecycle.activate(change, claim), False)


def deny_claim(actor: Actor, claim_id: UUID | str) -> Memory:
    with owner_transaction(actor, require_the_owner(actor), Action.CLAIM_DENY) as change:
        claim = change.get_visible(claim_id)
        if claim.status != Status.CLAIMED:
            raise Conflict("This no longer waits to be confirmed. Look at it again.")
        OwnerEdit.objects.log(EditKind.DISPUTED, [claim.agent_id], change.now)
        return lifecycle.reject(change, claim)


def answer(actor: Actor, older_id: UUID | str, choice: Answer, seen: str) -> Plan:
    with owner_transaction(actor, require_the_owner(actor), choice.action) as change:
        return answer_question(change, change.get_visible(older_id).pk, choice, seen)


@ahead.outside_lock
def correct_memory(actor: Actor, memory_id: UUID | str, text: str, seen: str = "") -> Written:
    """A new text settles their dispute of the old one. With the same text, the outcome is REPEATED.

    It also closes the rival claims, so `seen` must be the stamp that names them, if there are any.
    """
    with owner_transaction(actor, require_the_owner(actor), Action.MEMORY_CORRECT) as change:
        old = change.get_visible(memory_id)
        if old.is_page or old.kind != Kind.SEMANTIC:
            raise Invalid("Only a fact can be corrected. Dispute or delete anything else.")
        if not can_correct(old):
            raise Conflict("This has changed since it was shown. Look at it again.")
        # A form trims its text and changes its line endings, which is no correction.
        if text.strip().splitlines() == old.text.strip().splitlines():
            return Written(Outcome.REPEATED, old, [])
        impact = get_claim_impact(old, change.now)
        if any(not rival.internal for rival in impact.rivals):
            impact.plan.require_seen(seen)
        written = edit(change, old, Source(USER_SOURCE), text=text)
        if change.touched:
            OwnerEdit.objects.log(EditKind.CORRECTED, [old.agent_id], change.now)
        if written.outcome == Outcome.STORED and written.memory.status == Status.ACTIVE:
            lifecycle.set_restricted(change, written.memory, False)
        return written


@ahead.outside_lock
def dispute_memory(actor: Actor, memory_id: UUID | str, reason: str = "") -> Memory:
    """Hidden from agents at once, and queued for staff."""
    limits.check_text("reason", reason, NOTE_CHARS)
    with owner_transaction(actor, require_the_owner(actor), Action.MEMORY_DISPUTE) as change:
        memory = lifecycle.set_restricted(change, change.get_visible(memory_id), True)
        if change.touched:
            OwnerEdit.objects.log(EditKind.DISPUTED, [memory.agent_id], change.now)
        if text := ahead.redact(reason.strip(), change.policy.redact).text:
            ReviewNote.objects.create(
                owner=change.owner, memory=memory, kind=NoteKind.DISPUTE, text=text, at=change.now
            )
        # If staff turn the dispute down, the e-mail is in this language.
        change.note(memory, language=(translation.get_language() or "").lower())
        return memory


def withdraw_dispute(actor: Actor, memory_id: UUID | str) -> Memory:
    with owner_transaction(actor, require_the_owner(actor), Action.MEMORY_UNDISPUTE) as change:
        return lifecycle.set_restricted(change, change.get_visible(memory_id), False)


def set_paused(actor: Actor, paused: bool) -> None:
    with owner_transaction(
        actor, require_the_owner(actor), Action.OWNER_PAUSE if paused else Action.OWNER_RESUME
    ) as change:
        if paused != (change.owner.paused_at is not None):
            change.owner.paused_at = change.now if paused else None
            change.owner.save(update_fields=["paused_at"])
            change.note(change.owner)
