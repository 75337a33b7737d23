"""What an owner can say about their own memories."""

from collections.abc import Collection
from uuid import UUID

from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.policy import USER_SOURCE
from memadmin.core.redaction import redact
from memadmin.core.sources import Source
from memadmin.core.vocabulary import Kind, Status
from memadmin.models.memories import Memory
from memadmin.models.review import NoteKind, ReviewNote
from memadmin.privacy.holdings import rivals_of
from memadmin.privacy.permissions import require_the_owner
from memadmin.privacy.requests import NOTE_CHARS
from memadmin.store import lifecycle
from memadmin.store.change import changing
from memadmin.store.writing import Write, Written, write


def can_confirm(memory: Memory) -> bool:
    """A draft of a page may need merging, which is work for staff."""
    return memory.status == Status.CLAIMED and not memory.is_page and memory.kind != Kind.WORKING


def can_correct(memory: Memory) -> bool:
    return memory.status == Status.ACTIVE and not memory.is_page and memory.kind == Kind.SEMANTIC


def confirm(actor: Actor, claim_id: UUID | str, seen_rivals: Collection[str]) -> Memory:
    """`seen_rivals` are the ids of the facts that the person was told it would replace."""
    with changing(actor, require_the_owner(actor), "claim.confirm") as change:
        claim = change.get(claim_id)
        rivals = rivals_of(change.owner, [claim], change.now)[claim.pk]
        if not can_confirm(claim) or {str(rival.pk) for rival in rivals} != set(seen_rivals):
            raise Conflict("This has changed since it was shown. Look at it again.")
        return lifecycle.set_restricted(change, lifecycle.activate(change, claim), False)


def deny(actor: Actor, claim_id: UUID | str) -> Memory:
    with changing(actor, require_the_owner(actor), "claim.deny") as change:
        claim = change.get(claim_id)
        if claim.status != Status.CLAIMED:
            raise Conflict("This no longer waits to be confirmed. Look at it again.")
        return lifecycle.reject(change, claim)


def correct(actor: Actor, memory_id: UUID | str, text: str) -> Written:
    """Their own word also settles their dispute of the old text."""
    with changing(actor, require_the_owner(actor), "memory.correct") as change:
        old = change.get(memory_id)
        if old.is_page or old.kind != Kind.SEMANTIC:
            raise Invalid("Only a fact can be corrected. Dispute or delete anything else.")
        if not can_correct(old):
            raise Conflict("This has changed since it was shown. Look at it again.")
        written = write(change, Write(text=text, source=Source(USER_SOURCE), supersedes=old.pk))
        if written.memory.status == Status.ACTIVE:
            lifecycle.set_restricted(change, written.memory, False)
        return written


def dispute(actor: Actor, memory_id: UUID | str, reason: str = "") -> Memory:
    """Hidden from agents at once, and queued for staff."""
    limits.check_text("reason", reason, NOTE_CHARS)
    with changing(actor, require_the_owner(actor), "memory.dispute") as change:
        memory = lifecycle.set_restricted(change, change.get(memory_id), True)
        if text := redact(reason.strip(), change.policy.redact).text:
            ReviewNote.objects.create(
                owner=change.owner, memory=memory, kind=NoteKind.DISPUTE, text=text, at=change.now
            )
            change.note(memory)
        return memory


def withdraw_dispute(actor: Actor, memory_id: UUID | str) -> Memory:
    with changing(actor, require_the_owner(actor), "memory.undispute") as change:
        return lifecycle.set_restricted(change, change.get(memory_id), False)


def set_paused(actor: Actor, paused: bool) -> None:
    with changing(actor, require_the_owner(actor), "owner.pause" if paused else "owner.resume") as change:
        if paused != (change.owner.paused_at is not None):
            change.owner.paused_at = change.now if paused else None
            change.owner.save(update_fields=["paused_at"])
            change.note(change.owner)
