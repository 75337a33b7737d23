"""An agent's operations on memories: list, fetch, write, confirm, deny and retract."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.db.models import Q

from memadmin.access.lookups import NO_SUCH_MEMORY, again_if_moved, find_owner, owner_id_for, parse_id
from memadmin.access.policy import current_policy
from memadmin.agent.proposals import propose, proposed_reply
from memadmin.agent.serializers import (
    may_quote,
    serialize_memories,
    serialize_memory,
    serialize_references,
    without_content,
)
from memadmin.audit.actions import Action
from memadmin.core import audiences, limits
from memadmin.core.actors import Actor
from memadmin.core.budget import OUTDATED_LABEL
from memadmin.core.enums import LIVE_STATUSES, Kind, Outcome, Scope, Status
from memadmin.core.errors import Forbidden, Invalid, NotFound, Problem
from memadmin.database.snapshots import snapshot
from memadmin.models import EditKind, Memory, MemoryQuerySet, OwnerEdit
from memadmin.models.base import visible_to
from memadmin.store import lifecycle
from memadmin.store.change import Change, owner_transaction
from memadmin.store.recall_log import record_recall
from memadmin.store.runs import mark_exposed, open_run
from memadmin.store.triage.exposure import is_outside
from memadmin.store.write import ahead
from memadmin.store.write.guards import check_owner_accepts_writes, mark_run_after_refusal, refuse_if_paused
from memadmin.store.write.pipeline import Write, Written, write, write_many
from memadmin.store.write.prepare import prepare_writes

ALL = "all"
DEFAULT_ROWS = 50
# A list's page ends early past this much text, since one memory can be a megabyte.
_PAGE_CHARS = 8 * limits.MIB
_DISPUTED = "The owner has disputed this, so it is hidden from agents until staff have looked at it."


@again_if_moved
def list_memories(
    actor: Actor,
    owner: str | None,
    *,
    status: str = Status.ACTIVE,
    kind: str | None = None,
    key: str | None = None,
    pages_only: bool = False,
    limit: int = DEFAULT_ROWS,
    cursor: str | None = None,
    for_run: str | None = None,
) -> dict[str, Any]:
    """Newest first."""
    owner_id, now = owner_id_for(actor, owner), actor.now()
    with snapshot():  # Or a merge or a split could move the rows after their owner is read.
        rows = _visible_memories(actor, owner_id, now)
        if status not in (*LIVE_STATUSES, ALL) and Scope.PRIVACY not in actor.scopes:
            raise Forbidden(
                f"Memories that are {status} are history, which needs a key with the 'privacy' scope."
            )
        check_limit(limit)
        if status != ALL:
            rows = rows.with_status(status, now)
        if kind:
            rows = rows.filter(kind=kind)
        if key is not None:
            limits.check_text("key", key, limits.KEY_CHARS, required=True)
            rows = rows.filter(key=key).exclude(key="")
        if pages_only:
            rows = rows.exclude(path="")
        page, more = _page(rows.filter(_after(cursor)) if cursor else rows, limit)
        total = rows.count() if more or cursor else len(page)
    if not _give(actor, page, for_run):
        return {"items": [], "next_cursor": None, "total": 0}
    return {
        "items": serialize_memories(actor, page, owner_id, now),
        "next_cursor": _cursor(page[-1]) if more else None,
        "total": total,
    }


def get_memory(actor: Actor, owner: str | None, memory_id: str, for_run: str | None = None) -> dict[str, Any]:
    owner_id, now = owner_id_for(actor, owner), actor.now()
    found = list(_visible_memories(actor, owner_id, now).filter(pk=parse_id(memory_id, NO_SUCH_MEMORY)))
    if not (_give(actor, found, for_run) and found):
        raise NotFound(NO_SUCH_MEMORY)
    return serialize_memories(actor, found, owner_id, now)[0]


def _give(actor: Actor, rows: list[Memory], run: str | None) -> bool:
    """Log a read that is for a run. False if the owner was erased meanwhile."""
    limits.check_text("for_run", run or "", limits.NAME_CHARS)
    if not (run and rows):
        return True
    unconfirmed = any(is_outside(row) and row.status != Status.ACTIVE for row in rows)
    ids = [row.pk for row in rows]
    return record_recall(actor, rows[0].owner, "view", ids, run=run, gave_outside=unconfirmed)


def check_limit(limit: int) -> None:
    if not 1 <= limit <= limits.LIST_ROWS:
        raise Invalid(f"'limit' must be from 1 to {limits.LIST_ROWS}.")


def _visible_memories(actor: Actor, owner_id: str, now: datetime) -> MemoryQuerySet:
    actor.require_scope(Scope.READ)
    owner = find_owner(owner_id)
    if owner is None:
        return Memory.objects.none()
    if Scope.PRIVACY in actor.scopes and not owner.hidden_from_agents:
        # A disputed memory reaches no key: the host gets it in an export.
        return Memory.objects.filter(owner=owner, restricted=False).addressed_to(actor)
    return Memory.objects.readable_by(actor, owner, now)


def _page(rows: MemoryQuerySet, limit: int) -> tuple[list[Memory], bool]:
    page: list[Memory] = []
    size = 0
    for row in rows.order_by("-written_at", "-id")[: limit + 1]:
        if len(page) == limit or size > _PAGE_CHARS:
            return page, True
        page.append(row)
        size += len(row.text)
    return page, False


def _cursor(last: Memory) -> str:
    return urlsafe_b64encode(f"{last.written_at.isoformat()} {last.pk.hex}".encode()).decode().rstrip("=")


def _after(cursor: str) -> Q:
    try:
        moment, pk = urlsafe_b64decode(cursor + "==").decode().split(" ")
        written_at, last_id = datetime.fromisoformat(moment).astimezone(UTC), UUID(pk)
    except (ValueError, OverflowError):
        raise Invalid("'cursor' is not one that this server gave. Pass 'next_cursor' as it came.") from None
    return Q(written_at__lte=written_at) & (Q(written_at__lt=written_at) | Q(id__lt=last_id))


def remember(actor: Actor, owner: str | None, request: Write) -> dict[str, Any]:
    actor.require_scope(Scope.WRITE)
    owner_id = owner_id_for(actor, owner)
    if request.kind == Kind.PROCEDURAL:
        return _propose_as_rule(actor, owner_id, request)
    try:
        return _write_fact(actor, owner_id, request)
    except Problem:
        mark_run_after_refusal(actor, owner_id, request.run, request.source)
        raise


@ahead.outside_lock
def _write_fact(actor: Actor, owner_id: str, request: Write) -> dict[str, Any]:
    prepare_writes(actor, current_policy(), [request])
    with owner_transaction(actor, owner_id, Action.MEMORY_WRITE, create=True) as change:
        return write_reply(change, write(change, request))


@ahead.keeping()
def remember_many(
    actor: Actor, requests: Sequence[tuple[str | None, Write] | Problem]
) -> list[dict[str, Any] | Problem]:
    """The reply to each, in order. Each owner's writes share one transaction, and a refusal stops no other."""
    actor.require_scope(Scope.WRITE)
    replies: dict[int, dict[str, Any] | Problem] = {}
    by_owner: dict[str, dict[int, Write]] = defaultdict(dict)
    for position, request in enumerate(requests):
        if isinstance(request, Problem):
            replies[position] = request
            continue
        try:
            by_owner[owner_id_for(actor, request[0])][position] = request[1]
        except Problem as problem:
            replies[position] = problem
    prepare_writes(
        actor, current_policy(), [each for writes in by_owner.values() for each in writes.values()]
    )
    # Sorted, since an idempotency key holds every owner's lock to the end.
    for owner_id, writes in sorted(by_owner.items()):
        facts = {position: each for position, each in writes.items() if each.kind != Kind.PROCEDURAL}
        replies |= zip(facts, _write_facts(actor, owner_id, [*facts.values()]) if facts else (), strict=True)
        for position, each in facts.items():
            if isinstance(replies[position], Problem):
                mark_run_after_refusal(actor, owner_id, each.run, each.source)
        for position in sorted(writes.keys() - facts.keys()):
            try:
                replies[position] = _propose_as_rule(actor, owner_id, writes[position])
            except Problem as problem:
                replies[position] = problem
    return [replies[position] for position in range(len(requests))]


@ahead.outside_lock
def _write_facts(actor: Actor, owner_id: str, writes: list[Write]) -> Sequence[dict[str, Any] | Problem]:
    try:
        with owner_transaction(actor, owner_id, Action.MEMORY_WRITE, create=True) as change:
            results = write_many(change, writes)
            change.turned_away |= all(isinstance(result, Invalid) for result in results)
            return [each if isinstance(each, Problem) else write_reply(change, each) for each in results]
    except Problem as problem:
        return [problem] * len(writes)


def write_reply(change: Change, written: Written) -> dict[str, Any]:
    hidden = written.memory.restricted
    is_unreadable = written.outcome == Outcome.REPEATED and not audiences.may_read(
        change.actor, written.memory
    )
    shown = None if hidden or is_unreadable else serialize_memory(change.actor, written.memory, change.now)
    if shown and written.paraphrase and not may_quote(change.actor, written.memory):
        shown = without_content(shown)
    return {
        "outcome": written.outcome,
        "memory": shown,
        "proposal": None,
        "replaced": serialize_references(change.actor, written.replaced),
        "conflicts": serialize_references(change.actor, written.conflicts),
        "notices": [
            *written.notices,
            *_effect_notices(change.actor, written),
            *([_DISPUTED] if hidden else []),
        ],
    }


def _effect_notices(actor: Actor, written: Written) -> list[str]:
    """What happened to other facts, and the one call that puts it right. They quote no fact's text."""
    notices = []
    if written.paraphrase:
        notices.append(
            "This says what a stored fact says, in other words, so that one was kept. "
            "If it is a different fact, write it again with mode 'add'."
        )
    if written.replaced:
        notice = f"This replaced {_named(written.replaced)}."
        # `add` keeps only facts and working notes beside each other.
        if not written.memory.is_page:
            # A bare value, such as an address, means little without its subject.
            subjects = {m.subject if may_quote(actor, m) else "" for m in written.replaced}
            subject = subjects.pop() if len(subjects) == 1 else ""
            notice += " If what it replaced is still true, write that again with mode 'add'"
            notice += f" and the subject {subject!r}." if subject else "."
        notices.append(notice)
    if written.conflicts and written.outcome == Outcome.CLAIMED:
        notices.append(
            f"This may conflict with {_named(written.conflicts)}. A claim replaces nothing: a person decides."
        )
    elif written.conflicts:
        notices.append(
            f"This may conflict with {_named(written.conflicts)}. Both are kept, and the older is labelled "
            f"'{OUTDATED_LABEL}'. If one is no longer true, write the other again with mode 'add' and that "
            "one's id in 'supersedes'. If both are true, write the older again with mode 'add' and no subject."
        )
    return notices


def _named(memories: Sequence[Memory]) -> str:
    if len(memories) == 1:
        return f"the memory {memories[0].pk}"
    return f"{len(memories):,} memories, such as {memories[0].pk}"


def confirm(actor: Actor, owner: str | None, memory_id: str, run: str | None = None) -> dict[str, Any]:
    return _relay_answer(actor, owner, memory_id, run, Action.CLAIM_CONFIRM, lifecycle.activate)


def deny(actor: Actor, owner: str | None, memory_id: str, run: str | None = None) -> dict[str, Any]:
    return _relay_answer(actor, owner, memory_id, run, Action.CLAIM_DENY, _deny)


def _deny(change: Change, claim: Memory) -> Memory:
    denied = lifecycle.reject_claim(change, claim)
    OwnerEdit.objects.log(EditKind.DISPUTED, [claim.agent_id], change.now)
    return denied


def retract(actor: Actor, owner: str | None, memory_id: str) -> dict[str, Any]:
    actor.require_scope(Scope.VOUCH)
    with owner_transaction(actor, owner_id_for(actor, owner), Action.MEMORY_RETRACT) as change:
        refuse_if_paused(change)
        return serialize_memory(actor, lifecycle.retract(change, _get_visible(change, memory_id)), change.now)


def end_task(actor: Actor, owner: str | None, task: str) -> int:
    """Expire a task's notes, and return how many there were."""
    actor.require_scope(Scope.WRITE)
    limits.check_text("task", task, limits.NAME_CHARS, required=True)
    found = find_owner(owner_id_for(actor, owner))
    if found is None:
        return 0
    with owner_transaction(actor, found, Action.TASK_END) as change:
        refuse_if_paused(change)
        notes = change.filter(visible_to(actor), status__in=LIVE_STATUSES, kind=Kind.WORKING, task=task)
        for note in notes:
            lifecycle.expire(change, note)
    return len(notes)


def _relay_answer(
    actor: Actor,
    owner: str | None,
    memory_id: str,
    run: str | None,
    action: Action,
    step: Callable[[Change, Memory], Memory],
) -> dict[str, Any]:
    actor.require_scope(Scope.VOUCH)
    limits.check_text("run", run or "", limits.NAME_CHARS)
    with owner_transaction(actor, owner_id_for(actor, owner), action) as change:
        check_owner_accepts_writes(change, run)
        claim = _get_visible(change, memory_id)
        if claim.is_page or claim.kind == Kind.WORKING:
            raise Invalid("The owner can answer only for a claimed fact, not for a page or a working note.")
        if relaying := open_run(change, run):
            change.note(run=relaying.pk)
            if is_outside(claim):
                mark_exposed(change, relaying, given_outside=True)
        return serialize_memory(actor, step(change, claim), change.now)


def _get_visible(change: Change, memory_id: str) -> Memory:
    memory = change.get_visible(memory_id)
    if memory.restricted or memory.is_draft:
        raise NotFound(NO_SUCH_MEMORY)
    return memory


def _propose_as_rule(actor: Actor, owner_id: str, request: Write) -> dict[str, Any]:
    limits.check_text("text", request.text, limits.FACT_CHARS, required=True)
    if request.supersedes:
        raise Invalid("A rule supersedes no memory. To change a rule, propose 'old' and 'new'.")
    if request.audience or request.internal:
        raise Invalid(
            "A rule is for its own agent, and takes neither 'audience' nor 'internal'. Leave them out."
        )
    proposal = propose(
        actor,
        source=request.source,
        reason=request.evidence or "Written as a procedural memory.",
        owner=owner_id,
        run=request.run,
        append=request.text,
    )
    return {**proposed_reply(proposal), "memory": None, "replaced": [], "conflicts": []}
