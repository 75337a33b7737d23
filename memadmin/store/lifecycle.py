"""The status changes of a stored memory. Callers check permissions."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import F
from django.dispatch import Signal

from memadmin.core.enums import LIVE_STATUSES, Kind, Status
from memadmin.core.errors import Conflict, Invalid
from memadmin.core.risk import Risk
from memadmin.models import Memory, Transition
from memadmin.models.base import Sourced
from memadmin.store import fingerprints
from memadmin.store.change import Change
from memadmin.store.conflicts.detect import conflicts_of_claim, mark_conflicts
from memadmin.store.derived.fields import expiry_for
from memadmin.store.fingerprints import Reason
from memadmin.store.page_paths import check_room_for_page
from memadmin.store.supersede import (
    actives,
    confirmation_fields,
    copy_verdict,
    is_within_reach,
    live_rivals,
    stays_open,
    supersede_rivals,
)
from memadmin.store.write.guards import source_was_rejected

_PROVENANCE_FIELDS = ("agent_id", "run_id", *(field.name for field in Sourced._meta.fields))
# Sent inside the transaction, with `change` and `memory`.
dispute_ended = Signal()


def update_sender_risk(address: str) -> None:
    """Flag a sender's open claims if anything of theirs has been rejected, and otherwise clear the flag.

    The flag is derived and crosses owners, so this takes no owner's lock and waits for no row.
    """
    if not address:
        return
    claims = Memory.objects.filter(source_address=address, status=Status.CLAIMED).exclude(source_address="")
    with transaction.atomic():
        others = F("risk").bitand(~int(Risk.BAD_SOURCE))
        wanted = others.bitor(int(Risk.BAD_SOURCE)) if source_was_rejected("", address) else others
        outdated = claims.exclude(risk=wanted).select_for_update(skip_locked=True, no_key=True)
        Memory.objects.filter(pk__in=outdated.values("pk")).update(risk=wanted)


def activate(change: Change, claim: Memory, replacing: Memory | None = None) -> Memory:
    """Make a claim active, and mark what it may conflict with. `replacing` is a further row for it to replace."""
    claim = _require_status(change, claim, Status.CLAIMED)
    if replacing is not None:
        replacing = _require_status(change, replacing, Status.ACTIVE)
        check_replaceable(claim, replacing)
    rivals = [row for row in live_rivals(change, claim, replacing) if not stays_open(row, claim)]
    if not all(is_within_reach(change.actor, claim, row) for row in actives(rivals)):
        raise Conflict("This claim waits for staff, and only they can approve it.")
    rivals = [row for row in rivals if is_within_reach(change.actor, claim, row)]
    if claim.is_page:
        check_room_for_page(change, claim.path, leaving=rivals)
    replaced = actives(rivals)
    conflicts = conflicts_of_claim(claim, change.policy, change.now, replaced)
    inherited = supersede_rivals(change, claim, rivals)
    copy_verdict(change, claim, replaced)
    expires_at = None if inherited["pinned"] else _expiry(change, claim, Status.ACTIVE)
    fields = {**inherited, **confirmation_fields(change, claim), "expires_at": expires_at, "asked_at": None}
    change.step(claim, status=Status.ACTIVE, **fields)
    mark_conflicts(change, claim, conflicts)
    change.note(claim)
    change.flush()
    return claim


def reject(change: Change, memory: Memory) -> Memory:
    """Reject a claim or a disputed fact. Untrusted repeats are refused from now on."""
    memory = _save_step(change, _require_status(change, memory, *LIVE_STATUSES), status=Status.REJECTED)
    sync_rejection(change, memory)
    return memory


def reject_claim(change: Change, claim: Memory) -> Memory:
    return reject(change, _require_status(change, claim, Status.CLAIMED))


def retract(change: Change, memory: Memory) -> Memory:
    return _save_step(change, _require_status(change, memory, *LIVE_STATUSES), status=Status.RETRACTED)


def expire(change: Change, memory: Memory) -> Memory:
    return _save_step(
        change, _require_status(change, memory, *LIVE_STATUSES), status=Status.EXPIRED, expires_at=change.now
    )


def supersede(change: Change, memory: Memory) -> Memory:
    """For a row that another has made needless, such as a draft that was merged."""
    return _save_step(change, _require_status(change, memory, *LIVE_STATUSES), status=Status.SUPERSEDED)


def restore(change: Change, memory: Memory) -> Memory:
    """Back to the status it had; as a claim if it was not active, or if another row is active in its place."""
    memory = _require_status(change, memory, *(status for status in Status if status not in LIVE_STATUSES))
    rivals = live_rivals(change, memory)
    if any(row.digest == memory.digest for row in rivals):
        raise Conflict("The same text already stands, so there is nothing to restore.")
    was_rejected, in_its_place = memory.status == Status.REJECTED, actives(rivals)
    fixed = _unexpired(change, memory.fixed_expiry)
    fields: dict[str, Any] = {"fixed_expiry": fixed, "asked_at": None}
    if _status_before(memory) == Status.ACTIVE and not in_its_place:
        if memory.is_page:
            check_room_for_page(change, memory.path, leaving=[])
        fields["status"] = Status.ACTIVE
        if memory.expires_at and memory.expires_at <= change.now:
            fields |= {
                **confirmation_fields(change, memory),
                "expires_at": _expiry(change, memory, Status.ACTIVE),
            }
    else:
        fields |= {"status": Status.CLAIMED, "expires_at": _expiry(change, memory, Status.CLAIMED)}
        if in_its_place:
            fields |= {"replaces_id": in_its_place[0].pk, "risk": int(memory.risk | Risk.CONTRADICTS)}
    _save_step(change, memory, **fields)
    if was_rejected:
        sync_rejection(change, memory)
    return memory


def renew(change: Change, memory: Memory) -> Memory:
    """Confirm an active memory again, which restarts its lifetime."""
    memory = _require_status(change, memory, Status.ACTIVE)
    expires_at = None if memory.pinned else _expiry(change, memory, Status.ACTIVE)
    return _save_step(change, memory, **confirmation_fields(change, memory), expires_at=expires_at)


def set_pinned(change: Change, memory: Memory, pinned: bool) -> Memory:
    memory = _require_status(change, memory, Status.ACTIVE)
    if memory.kind != Kind.SEMANTIC:
        raise Invalid("Only a semantic fact or a page can be pinned.")
    if memory.pinned == pinned:
        return memory
    if pinned:
        return _save_step(change, memory, pinned=True, expires_at=None)
    # A row that outlived its date while pinned starts a new term rather than vanishing.
    due = expiry_for(
        memory, change.policy, Status.ACTIVE, memory.confirmed_at or change.now, memory.fixed_expiry
    )
    return _save_step(
        change,
        memory,
        pinned=False,
        expires_at=_unexpired(change, due) or _expiry(change, memory, Status.ACTIVE),
    )


def set_restricted(change: Change, memory: Memory, restricted: bool) -> Memory:
    memory = _require_status(change, memory, *LIVE_STATUSES)
    if memory.restricted != restricted:
        _save_step(change, memory, restricted=restricted)
        if not restricted:
            dispute_ended.send(Memory, change=change, memory=memory)
    return memory


def set_asked(change: Change, claim: Memory, asked: bool) -> Memory:
    """Put a claim to the customer, which takes it out of the staff queue; or take it back."""
    return _save_step(
        change,
        _require_status(change, claim, Status.CLAIMED),
        asked_at=change.now if asked else None,
        set_aside=False,
    )


def copy_provenance(change: Change, claim: Memory, version: Memory) -> None:
    """The version that a reviewer made of a claim names the claim's source, agent and run."""
    change.amend(version, **{name: getattr(claim, name) for name in _PROVENANCE_FIELDS})


def check_replaceable(successor: Memory, target: Memory) -> None:
    same_task = successor.kind != Kind.WORKING or successor.task == target.task
    if target.kind == Kind.EPISODIC:
        raise Invalid("An episode is append-only, so nothing can supersede it.")
    if target.kind != successor.kind or target.is_page != successor.is_page or not same_task:
        raise Invalid("A fact can supersede only a fact, a page a page, and a note a note of the same task.")


def sync_rejection(change: Change, memory: Memory) -> None:
    """Keep the fingerprint and the sender's risk flags in step with a row that has entered or left `rejected`."""
    change.after_commit(update_sender_risk, memory.source_address)
    owner_id = change.owner.id_of(memory.filed_under)
    digests = set(fingerprints.of_memory(owner_id, memory.digest, memory.fact_text))
    if memory.status != Status.REJECTED:
        # The same sentence may have been rejected under another subject too.
        others = Memory.objects.filter(owner=change.owner, status=Status.REJECTED, path="").exclude(
            pk=memory.pk
        )
        for text in others.values_list("text", flat=True) if len(digests) > 1 else ():
            digests.discard(fingerprints.of_sentence(owner_id, text))
        fingerprints.delete_fingerprints(digests, Reason.REJECTED)
    else:
        erased = {
            key for key, found in fingerprints.look_up(digests).items() if found.reason == Reason.ERASED
        }
        fingerprints.save_fingerprints(digests - erased, Reason.REJECTED, change.now)


def _require_status(change: Change, memory: Memory, *allowed: str) -> Memory:
    memory = change.get(memory.pk)
    if memory.status not in allowed:
        raise Conflict(f"This memory is {memory.status} now; that needs one that is {' or '.join(allowed)}.")
    return memory


def _save_step(change: Change, memory: Memory, **fields: Any) -> Memory:
    change.step(memory, **fields)
    change.note(memory)
    change.flush()
    return memory


def _unexpired(change: Change, moment: datetime | None) -> datetime | None:
    return moment if moment and moment > change.now else None


def _expiry(change: Change, memory: Memory, status: str) -> datetime | None:
    return expiry_for(memory, change.policy, status, change.now, _unexpired(change, memory.fixed_expiry))


def _status_before(memory: Memory) -> str:
    steps = Transition.objects.filter(memory=memory, to_status=memory.status, cancelled=False)
    earlier = (
        steps.exclude(from_status=memory.status).order_by("-id").values_list("from_status", flat=True).first()
    )
    return earlier or Status.CLAIMED
