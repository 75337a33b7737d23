"""mem0's add, update and delete, each through the operation that the API would use."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from memadmin.access.lookups import NO_SUCH_MEMORY, find_owner, parse_id
from memadmin.agent.memories import remember_many
from memadmin.api.mem0 import reading
from memadmin.api.mem0.filters import Filter
from memadmin.api.mem0.reading import SCOPE_IDS, Shown
from memadmin.audit.actions import Action
from memadmin.conversations import operations as conversations
from memadmin.conversations.messages import ASSISTANT, CUSTOMER, DOCUMENT, TOOL, parse_messages
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Mode, Outcome, Scope, Status
from memadmin.core.errors import Conflict, Forbidden, Invalid, NotFound, Problem
from memadmin.core.policy import OWN_SOURCE, USER_SOURCE
from memadmin.core.sources import Source
from memadmin.models import CARRIED_OUT, ConversationStatus, Erasure, Memory, Owner, Stage, Transition
from memadmin.models.base import visible_to
from memadmin.privacy.erasure import erase
from memadmin.privacy.merging.suggestions import refuse_address_as_id
from memadmin.store import lifecycle
from memadmin.store.change import Change, owner_transaction
from memadmin.store.derived.fields import expiry_for
from memadmin.store.write import ahead
from memadmin.store.write.guards import refuse_if_paused
from memadmin.store.write.pipeline import Write, Written, write

WAITS = "It waits for review, and search and get_all leave it out until it is approved."
_SOURCES = {CUSTOMER: USER_SOURCE, ASSISTANT: OWN_SOURCE, TOOL: "tool", DOCUMENT: "document"}
_EVENT_STATUS = {
    ConversationStatus.WAITING: "PENDING",
    ConversationStatus.DONE: "SUCCEEDED",
    ConversationStatus.KEPT: "SUCCEEDED",
    ConversationStatus.STOPPED: "FAILED",
    ConversationStatus.FAILED: "FAILED",
}


def add_verbatim(actor: Actor, owner: str, messages: Sequence[Any], shared: Write) -> list[Shown]:
    """Each message is a fact, with the other fields of `shared`. Raises if every one is refused."""
    actor.require_scope(Scope.WRITE)
    said = [event for event in parse_messages(messages, with_calls=False) if event.role in _SOURCES]
    if len(said) > limits.BATCH_WRITES:
        raise Invalid(f"With infer=False, send at most {limits.BATCH_WRITES} messages in one call.")
    writes = [replace(shared, text=event.text, source=Source(_SOURCES[event.role])) for event in said]
    replies = remember_many(actor, [(owner, each) for each in writes])
    refusals = [reply for reply in replies if isinstance(reply, Problem)]
    if refusals and len(refusals) == len(replies):
        raise refusals[0]
    return _results(actor, replies)


def _results(actor: Actor, replies: Sequence[Mapping[str, Any] | Problem]) -> list[Shown]:
    """One that has no `memory` is not the caller's to read."""
    shown = [None if isinstance(reply, Problem) else reply["memory"] for reply in replies]
    ids = [memory["id"] for memory in shown if memory]
    chains = {
        str(pk): str(chain) for pk, chain in Memory.objects.filter(pk__in=ids).values_list("pk", "chain")
    }
    # A claim has the id of the fact that it would replace.
    standing = Memory.objects.addressed_to(actor).filter(chain__in=chains.values(), status=Status.ACTIVE)
    taken = {str(chain) for chain in standing.values_list("chain", flat=True)}
    results = []
    for reply, memory in zip(replies, shown, strict=True):
        text, status = (memory["text"], memory["status"]) if memory else (None, None)
        if isinstance(reply, Problem):
            event, notices = "NONE", [reply.detail]
        else:
            notices = [*reply.get("notices", ()), *([WAITS] if status == Status.CLAIMED else [])]
            rivals = memory and status == Status.CLAIMED and chains.get(memory["id"]) in taken
            updates = reply.get("replaced") or rivals or (memory and memory["supersedes"])
            event = "NONE" if reply["outcome"] == Outcome.REPEATED else "UPDATE" if updates else "ADD"
        results.append(
            {
                "id": chains.get(memory["id"]) if memory else None,
                "data": {"memory": text},
                "memory": text,
                "event": event,
                "status": "refused" if isinstance(reply, Problem) else status,
                "notices": notices,
            }
        )
    return results


def get_event(actor: Actor, event_id: str) -> Shown:
    """A conversation's, or else a deletion's, which was done before its id was given out."""
    wanted = parse_id(event_id, "There is no such event.")
    retractions = Transition.objects.filter(operation=wanted, actor_id=actor.id)
    erasures = Erasure.objects.filter(pk=wanted, stage__in=CARRIED_OUT)
    if retractions.exists() or (Scope.PRIVACY in actor.scopes and erasures.exists()):
        return {"id": event_id, "status": "SUCCEEDED", "results": []}
    found = conversations.get(actor, event_id)
    reasons = Counter(each["reason"] for each in found["discarded"])
    dropped = ", ".join(f"{count:,} ({reason})" for reason, count in reasons.items())
    return {
        "id": found["id"],
        "status": _EVENT_STATUS[found["status"]],
        "results": _results(actor, [each for each in found["written"] if each["memory"]]),
        "message": f"{found['detail'] or ''} Discarded: {dropped}.".strip() if dropped else found["detail"],
        "created_at": found["received_at"],
        "completed_at": found["finished_at"],
    }


@ahead.outside_lock
def update(
    actor: Actor, memory_id: str, text: str | None, changes: Mapping[str, Any], observed_at: datetime | None
) -> Shown:
    """`changes` may hold `metadata`, `expires_at` and the readers. The reply is the memory as it now reads."""
    actor.require_scope(Scope.WRITE)
    found = reading.standing_version(actor, memory_id)
    found.owner.reached_by = found.filed_under  # The call names no user.
    with owner_transaction(actor, found.owner, Action.MEMORY_WRITE) as change:
        refuse_if_paused(change)
        old = change.get(reading.standing_version(actor, memory_id).pk)
        if text is None and old.status != Status.ACTIVE:
            raise Conflict("This memory waits for review. Until then, an update must give its 'text'.")
        kept_ids = {name: old.metadata[name] for name in SCOPE_IDS if name in old.metadata}
        metadata = {**changes.get("metadata", old.metadata), **kept_ids}
        expires_at = changes.get("expires_at", old.fixed_expiry if old.expires_at else None)
        request = Write(
            text=old.text if text is None else text,
            source=Source(USER_SOURCE),
            kind=old.kind,
            supersedes=old.pk,
            metadata=metadata,
            expires_at=expires_at,
            observed_at=observed_at,
            audience=changes.get("audience"),
            internal=changes.get("internal"),
        )
        differs = (metadata, expires_at) != (old.metadata, old.fixed_expiry)
        if request.text == old.text and differs:
            request = replace(
                request, is_edit=True, subject=old.subject, evidence=old.evidence, mode=Mode(old.mode)
            )
        if text is not None:
            written = write(change, request)
        else:
            written = _write_details(change, request) if differs else Written(Outcome.REPEATED, old, [])
    new = written.memory
    standing = new if new.status == Status.ACTIVE else old
    readable = standing.status == Status.ACTIVE and Scope.READ in actor.scopes and not standing.restricted
    notices = [*written.notices, *([f"Not updated yet. {WAITS}"] if new.status == Status.CLAIMED else [])]
    shown = reading.present(actor, [standing])[0] if readable else {}
    return shown | {"id": memory_id, "status": new.status, "message": " ".join(notices) or "Updated."}


def _write_details(change: Change, request: Write) -> Written:
    """Without words nobody has stated anything, so the fact keeps its source and gains no backing."""
    written = write(change, replace(request, rewords=True))
    row, end = written.memory, request.expires_at
    if row.status == Status.ACTIVE and row.fixed_expiry != end:
        due = expiry_for(row, change.policy, Status.ACTIVE, change.now, end)
        change.step(row, fixed_expiry=end, expires_at=None if row.pinned else due)
    return written


def delete(actor: Actor, memory_id: str) -> Shown:
    _require_deleter(actor)
    rows = list(reading.versions_of(actor, memory_id))
    reply = _remove(actor, rows[0].owner, rows)
    if reply["event_id"] is None:
        raise NotFound(NO_SUCH_MEMORY)
    return reply


def delete_all(actor: Actor, wanted: Filter) -> Shown:
    _require_deleter(actor)
    owner = find_owner(reading.owner_named_by(actor, wanted))
    if owner is None:
        if Scope.PRIVACY in actor.scopes:
            refuse_address_as_id(actor, reading.owner_named_by(actor, wanted))
        return {"message": "There was nothing to delete.", "event_id": None}
    # Erasing its owner would take a bound key with it.
    if Scope.PRIVACY in actor.scopes and not wanted.size and actor.bound_owner is None:
        return _erase_owner(actor, owner.external_id)
    if not wanted.size:
        return _remove(actor, owner, list(owner.memories.addressed_to(actor)))
    matches = reading.match_writes(actor, owner, reading.facts(actor).filter(owner=owner), wanted)
    staying = [row for row, writes in matches.items() if row.status in LIVE_STATUSES and not all(writes)]
    # Erasing an earlier version would take the present one with it.
    spared = {row.chain for row in staying}
    going = [
        row
        for row, writes in matches.items()
        if all(writes) and (row.status in LIVE_STATUSES or not (row.confirmed_at and row.chain in spared))
    ]
    reply = _remove(actor, owner, going)
    if shared := sum(any(matches[row]) for row in staying):
        reply["message"] += f" Kept: {shared:,}, also added outside this filter. Delete those by id."
    return reply


def delete_user(actor: Actor, name: str) -> Shown:
    _require_deleter(actor)
    if Scope.PRIVACY in actor.scopes:
        return _erase_owner(actor, name)
    return delete_all(actor, Filter(lambda _: True, frozenset([name])))


def _require_deleter(actor: Actor) -> None:
    if not {Scope.PRIVACY, Scope.VOUCH} & actor.scopes:
        raise Forbidden(
            "Deleting needs a key with the 'privacy' scope, which erases, or 'vouch', which retracts."
        )


def _erase_owner(actor: Actor, owner_id: str) -> Shown:
    receipt = erase.erase_owner(actor, owner_id)
    if receipt.stage == Stage.HELD:
        raise Conflict(erase.HELD)
    return {"message": "Erased, with all else that was held about this user.", "event_id": str(receipt.pk)}


def _remove(actor: Actor, owner: Owner, rows: Sequence[Memory]) -> Shown:
    if Scope.PRIVACY in actor.scopes:
        ids, receipt = [row.pk for row in rows], None
        for start in range(0, len(ids), limits.LIST_ROWS):
            # An earlier step may have taken its whole chain.
            left = owner.memories.filter(pk__in=ids[start : start + limits.LIST_ROWS])
            if step := list(left.values_list("pk", flat=True)):
                receipt = erase.erase_memories(actor, owner.external_id, step)
        return {
            "message": f"Erased: {len({row.chain for row in rows}):,}.",
            "event_id": receipt and str(receipt.pk),
        }
    # By chain, since an update may come before the lock does. A claim goes alone.
    chains = {row.chain for row in rows if row.status == Status.ACTIVE}
    with owner_transaction(actor, owner, Action.MEMORY_RETRACT) as change:
        refuse_if_paused(change)
        live = change.filter(visible_to(actor), status__in=LIVE_STATUSES, restricted=False)
        named = set(rows)
        going = [
            row
            for row in live
            if (row in named or (row.chain in chains and row.status == Status.ACTIVE)) and not row.is_draft
        ]
        for row in going:
            lifecycle.retract(change, row)
    message = f"Retracted: {len(going):,}. They stay in the history; a key with 'privacy' would erase them."
    return {"message": message, "event_id": str(change.operation) if going else None}
