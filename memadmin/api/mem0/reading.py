"""Memories as mem0's clients read them. An id is that of a chain, so it lasts through updates."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Count, Min, Q, QuerySet

from memadmin.access.lookups import NO_SUCH_MEMORY, find_owner, owner_id_for, parse_id
from memadmin.api.mem0.filters import Filter
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.budget import OUTDATED_LABEL
from memadmin.core.enums import LIVE_STATUSES, Kind, Scope, Status
from memadmin.core.errors import Invalid, NotFound
from memadmin.core.text.sentences import stands_alone
from memadmin.models import Memory, MemoryQuerySet, Owner, Repeat
from memadmin.models.owners import owner_known_as
from memadmin.recall.search import search
from memadmin.store.recall_log import record_recall, record_unknown_recall

# Kept in a memory's metadata, as an import from mem0 keeps them.
SCOPE_IDS = ("agent_id", "app_id", "run_id")
NO_USER = (
    "memadmin keeps every memory under one user, and reads one user at a time. Name exactly one 'user_id'."
)
Shown = dict[str, Any]


def owner_named_by(actor: Actor, wanted: Filter) -> str:
    for named in wanted.owners or ():
        actor.require_owner(named)
    if wanted.owners is None and actor.bound_owner is not None:
        return actor.bound_owner
    if len(wanted.owners or ()) != 1:
        raise Invalid(NO_USER)
    return owner_id_for(actor, *wanted.owners or ())


def facts(actor: Actor) -> MemoryQuerySet:
    """Pages and working notes have no place in the protocol."""
    return (
        Memory.objects.addressed_to(actor)
        .filter(path="")
        .exclude(kind=Kind.WORKING)
        .select_related("owner", "run")
    )


def versions_of(actor: Actor, memory_id: str) -> MemoryQuerySet:
    """A version's own id names its chain too, since approving a claim can join two chains."""
    wanted = parse_id(memory_id, NO_SUCH_MEMORY)
    rows = (
        facts(actor)
        if actor.bound_owner is None
        else facts(actor).filter(owner=owner_known_as(actor.bound_owner))
    )
    own = rows.filter(pk=wanted).values_list("chain", flat=True).first()
    for chain in (wanted, own):
        if chain and rows.filter(chain=chain).exists():
            return rows.filter(chain=chain)
    raise NotFound(NO_SUCH_MEMORY)


def standing_version(actor: Actor, memory_id: str) -> Memory:
    """The active one or, failing that, the newest claim."""
    live = versions_of(actor, memory_id).live().unexpired(actor.now()).filter(restricted=False)
    if (row := live.order_by("status", "-id").first()) is None:
        raise NotFound(NO_SUCH_MEMORY)
    return row


def get_memory(actor: Actor, memory_id: str) -> Shown:
    actor.require_scope(Scope.READ)
    row = standing_version(actor, memory_id)
    if row.owner.hidden_from_agents:
        raise NotFound(NO_SUCH_MEMORY)
    if row.status != Status.ACTIVE:
        raise NotFound("This memory waits for review. It can be read once it is approved.")
    return present(actor, [row])[0] | {"id": memory_id}


def list_memories(
    actor: Actor, wanted: Filter, window: slice, *, latest_only: bool
) -> tuple[int, list[Shown]]:
    """How many match, and those in the window, newest first."""
    if (owner := _readable_owner(actor, wanted)) is None:
        return 0, []
    rows = facts(actor).readable_by(actor, owner, actor.now()).filter(status=Status.ACTIVE).order_by("-chain")
    if latest_only:
        rows = rows.filter(outdated_by=None)
    found: Any = matching(actor, owner, rows, wanted) if wanted.size else rows
    return len(found) if wanted.size else rows.count(), _give(
        actor, owner, list(found[window]), None, owner.called
    )


def search_memories(
    actor: Actor,
    wanted: Filter,
    query: str,
    *,
    top_k: int,
    threshold: float,
    latest_only: bool,
    run: str | None,
) -> list[Shown]:
    # The Vercel provider's query is the whole conversation, and it hides an error.
    query = query[-limits.QUERY_CHARS :]
    limits.check_text("query", query, limits.QUERY_CHARS)
    limits.check_text("run_id", run or "", limits.NAME_CHARS)
    if (owner := _readable_owner(actor, wanted)) is None:
        return []
    enough = owner.active_count if wanted.size else top_k + owner.page_count + owner.outdated_count
    scores = {
        hit.memory: hit.relevance
        for hit in search(actor, owner, query, actor.now(), enough, min_relevance=threshold).active
        if not (hit.memory.is_page or (latest_only and hit.memory.outdated_by_id))
    }
    # mem0's score is absolute, and its callers expect the highest first.
    best = sorted(matching(actor, owner, scores, wanted)[:top_k], key=lambda row: -scores[row])
    given = _give(actor, owner, best, run, owner.called)
    return [shown | {"score": scores[row]} for shown, row in zip(given, best, strict=False)]


def _readable_owner(actor: Actor, wanted: Filter) -> Owner | None:
    actor.require_scope(Scope.READ)
    owner = find_owner(owner_named_by(actor, wanted))
    if owner is None:
        record_unknown_recall(actor)
    return None if owner is None or owner.hidden_from_agents else owner


def _give(actor: Actor, owner: Owner, rows: list[Memory], run: str | None, user_id: str = "") -> list[Shown]:
    return (
        present(actor, rows, user_id)
        if record_recall(actor, owner, "recall", [row.pk for row in rows], run=run)
        else []
    )


def matching(actor: Actor, owner: Owner, rows: Iterable[Memory], wanted: Filter) -> list[Memory]:
    if not wanted.size:
        return list(rows)
    return [row for row, writes in match_writes(actor, owner, rows, wanted).items() if any(writes)]


def match_writes(
    actor: Actor, owner: Owner, rows: Iterable[Memory], wanted: Filter
) -> dict[Memory, list[bool]]:
    """Whether each write of each row matches. A fact that was added under two agent_ids is one memory."""
    created = _first_written(actor, Q(owner=owner))
    runs: dict[UUID | None, str] = dict(owner.runs.values_list("pk", "name"))
    repeats = defaultdict(list)
    columns = ("memory__chain", "memory", "memory__confirmed_at", "metadata", "run")
    for chain, *repeat in Repeat.objects.filter(
        owner=owner, memory__in=owner.memories.addressed_to(actor)
    ).values_list(*columns):
        repeats[chain].append(repeat)

    def writes(row: Memory) -> Iterator[tuple[Mapping[str, Any], Mapping[str, Any]]]:
        """Its metadata and its ids. An update replaces the metadata of earlier writes, but not their ids."""
        yield row.metadata, _scope_ids(row.metadata, runs.get(row.run_id))
        for memory_id, confirmed_at, metadata, run_id in repeats[row.chain]:
            if memory_id == row.pk or (confirmed_at and row.confirmed_at):
                yield (
                    metadata if memory_id == row.pk else row.metadata,
                    _scope_ids(metadata, runs.get(run_id)),
                )

    def matches(row: Memory, metadata: Mapping[str, Any], ids: Mapping[str, Any]) -> bool:
        return wanted.matches(
            {
                **{f"metadata.{name}": value for name, value in metadata.items()},
                **ids,
                "id": str(row.chain),
                "memory": row.text,
                "user_id": owner.called,
                "created_at": created.get(row.chain, row.observed_at),
                "updated_at": row.written_at,
                "timestamp": row.observed_at,
            }
        )

    return {row: [matches(row, *each) for each in writes(row)] for row in rows}


def present(actor: Actor, rows: Sequence[Memory], user_id: str = "") -> list[Shown]:
    """`user_id` is the one of a merged owner's ids that the call named."""
    created = _first_written(actor, Q(chain__in=[row.chain for row in rows]))
    return [
        {
            "id": str(row.chain),
            "memory": _text_of(row),
            "user_id": user_id or row.owner.id_of(row.filed_under),
            **_scope_ids(row.metadata, None),
            "metadata": {name: value for name, value in row.metadata.items() if name not in SCOPE_IDS},
            "categories": [],
            "created_at": created.get(row.chain, row.observed_at),
            "updated_at": row.written_at,
            "expiration_date": row.fixed_expiry and row.fixed_expiry.date(),
        }
        for row in rows
    ]


def _text_of(row: Memory) -> str:
    """Often only this reaches the prompt, so it must make sense alone and carry its own label."""
    text = f"{row.subject}: {row.text}" if row.subject and not stands_alone(row.text) else row.text
    return f"[{OUTDATED_LABEL}] {text}" if row.outdated_by_id else text


def _scope_ids(metadata: Mapping[str, Any], run_name: str | None) -> dict[str, Any]:
    return {name: metadata.get(name, run_name if name == "run_id" else None) for name in SCOPE_IDS}


def _first_written(actor: Actor, among: Q) -> dict[UUID, datetime]:
    believed = Memory.objects.addressed_to(actor).filter(among, confirmed_at__isnull=False)
    return dict(believed.values_list("chain").annotate(Min("observed_at")))


def get_history(actor: Actor, memory_id: str) -> list[Shown]:
    """The versions that have been active, oldest first."""
    actor.require_scope(Scope.PRIVACY)
    rows = list(versions_of(actor, memory_id).filter(restricted=False).order_by("confirmed_at", "id"))
    if not rows or rows[0].owner.hidden_from_agents:
        raise NotFound(NO_SUCH_MEMORY)
    events: list[Shown] = []
    old = None
    for row in (row for row in rows if row.confirmed_at):
        about = {"memory_id": memory_id, "user_id": row.owner.id_of(row.filed_under), "input": []}
        change = {"old_memory": old, "new_memory": row.text, "event": "UPDATE" if old else "ADD"}
        events.append({"id": str(row.pk), **about, **change, "created_at": row.confirmed_at})
        old = row.text
        if row.status_as_of(actor.now()) not in (*LIVE_STATUSES, Status.SUPERSEDED):
            ended_at = row.expires_at if row.status in LIVE_STATUSES else row.status_at
            change = {"old_memory": old, "new_memory": None, "event": "DELETE"}
            events.append({"id": f"{row.pk}-end", **about, **change, "created_at": ended_at})
            old = None
    for row in rows:
        if row.status_as_of(actor.now()) == Status.ACTIVE and events[-1]["id"] != str(row.pk):
            # What replaced it has been undone, rejected or revoked.
            last = events.pop() if events[-1]["event"] == "DELETE" else events[-1]
            change = {"old_memory": old or last["old_memory"], "new_memory": row.text, "event": "UPDATE"}
            events.append(last | change | {"id": f"{row.pk}-back", "created_at": row.status_at})
    return events


def users(actor: Actor) -> QuerySet[Owner]:
    actor.require_scope(Scope.PRIVACY)
    owners = Owner.objects.order_by("id")
    return owners if actor.bound_owner is None else owners.filter(pk=owner_known_as(actor.bound_owner))


def count_facts(actor: Actor, owners: Sequence[Owner]) -> dict[UUID, int]:
    hidden = Memory.objects.filter(owner__in=owners, status=Status.ACTIVE, path="").hidden_from(actor)
    unread = dict(hidden.values_list("owner").annotate(Count("pk")))
    return {owner.pk: owner.active_count - owner.page_count - unread.get(owner.pk, 0) for owner in owners}
