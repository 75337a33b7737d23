"""Reads and removes the memories that a caller keeps under keys of its own, as JSON values."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from django.db.models import Q

from memadmin.access.lookups import find_owner, owner_id_for
from memadmin.agent.serializers import timestamp
from memadmin.audit.actions import Action
from memadmin.core import limits, values
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Scope, Status
from memadmin.core.errors import Forbidden, Invalid
from memadmin.models import Memory, MemoryQuerySet, Owner, Repeat
from memadmin.models.base import visible_to
from memadmin.recall.filters import check_fields, check_relevance, has_fields
from memadmin.recall.search import Hit, search
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.recall_log import record_recall, record_unknown_recall
from memadmin.store.runs import find_run
from memadmin.store.write.guards import refuse_if_paused

MOST_RESULTS = 1_000


def get_value(actor: Actor, owner: str | None, key: str, run: str | None = None) -> dict[str, Any]:
    """The active value or, for the run that wrote a newer one, the value that waits for review."""
    limits.check_text("key", key, limits.KEY_CHARS, required=True)
    found, rows = _readable(actor, owner, run)
    shown = Q(status=Status.ACTIVE)
    if found and run and (own_run := find_run(found.pk, actor.agent_id, run)):
        shown |= Q(run=own_run) | Q(pk__in=Repeat.objects.filter(run=own_run).values("memory"))
    # Claims sort after active rows.
    latest = rows.filter(shown, key=key).order_by("-status", "-slot", "-id")[:1]
    return _give(actor, found, dict.fromkeys(latest), run, via="view")


def search_values(
    actor: Actor,
    owner: str | None,
    *,
    prefix: str = "",
    query: str = "",
    where: Mapping[str, Any] | None = None,
    min_relevance: float = 0,
    limit: int = 10,
    offset: int = 0,
    run: str | None = None,
) -> dict[str, Any]:
    """Active values: those that match the query, best first, and without `min_relevance` the rest, oldest key first."""
    limits.check_text("query", query, limits.QUERY_CHARS)
    if not 0 <= limit <= MOST_RESULTS or not 0 <= offset < 2**31:
        raise Invalid(f"'limit' must be from 0 to {MOST_RESULTS:,}, and 'offset' cannot be negative.")
    check_fields("filter", where)
    check_relevance(min_relevance)
    found, rows = _readable(actor, owner, run)
    if found is None:
        record_unknown_recall(actor)
    # A chain is named after its first row, so it keeps a key's place through rewrites.
    ordered = _under(rows, prefix).order_by("chain")
    if found and found.linked_ids:
        # A merge can leave two values under one key, until staff choose. The newer holds the slot.
        ordered = ordered.exclude(slot="", key__in=_under(rows, prefix).exclude(slot="").values("key"))
    matching: Iterator[Memory] = (
        row
        for row in ordered.iterator()
        if row.key.startswith(prefix) and (not where or has_fields(_value_of(row), where))
    )
    hits = {}
    if found and query:
        best = search(actor, found, query, actor.now(), found.active_count, min_relevance=min_relevance)
        hits = {hit.memory.pk: hit for hit in best.active}
        kept = (row for row in matching if row.pk in hits or not min_relevance)
        matching = iter(sorted(kept, key=lambda row: -hits[row.pk].score if row.pk in hits else 0))
    given = {row: hits.get(row.pk) for row in islice(matching, offset, offset + limit)}
    return _give(actor, found, given, run, via="recall")


def list_keys(actor: Actor, owner: str | None, prefix: str = "") -> list[str]:
    """The keys that have an active value."""
    keys = _under(_readable(actor, owner, None)[1], prefix).values_list("key", flat=True)
    return sorted({key for key in keys if key.startswith(prefix)})


def delete_value(actor: Actor, owner: str | None, key: str) -> int:
    """Retract a key's value, and the caller's own claims on it. Returns how many rows that was."""
    actor.require_scope(Scope.WRITE)
    limits.check_text("key", key, limits.KEY_CHARS, required=True)
    found = find_owner(owner_id_for(actor, owner))
    if found is None:
        return 0
    with owner_transaction(actor, found, Action.MEMORY_RETRACT) as change:
        refuse_if_paused(change)
        live = change.filter(visible_to(actor), key=key, status__in=LIVE_STATUSES, restricted=False)
        going = [row for row in live if row.status == Status.ACTIVE or row.agent_id == actor.agent_id]
        if Scope.VOUCH not in actor.scopes and any(row.status == Status.ACTIVE for row in going):
            raise Forbidden("This value is active, and removing it needs a key with the 'vouch' scope.")
        for row in going:
            lifecycle.retract(change, row)
    return len(going)


def _readable(actor: Actor, owner: str | None, run: str | None) -> tuple[Owner | None, MemoryQuerySet]:
    actor.require_scope(Scope.READ)
    limits.check_text("run", run or "", limits.NAME_CHARS)
    found = find_owner(owner_id_for(actor, owner))
    rows = Memory.objects.readable_by(actor, found, actor.now()) if found else Memory.objects.none()
    return found, rows.exclude(key="")


def _under(rows: MemoryQuerySet, prefix: str) -> MemoryQuerySet:
    """SQLite ignores case here, so callers check the prefix again."""
    limits.check_text("prefix", prefix, limits.KEY_CHARS)
    return rows.filter(status=Status.ACTIVE, key__startswith=prefix)


def _give(
    actor: Actor, owner: Owner | None, scored: Mapping[Memory, Hit | None], run: str | None, *, via: str
) -> dict[str, Any]:
    paused = owner is not None and owner.hidden_from_agents
    if owner is None or paused or not record_recall(actor, owner, via, [row.pk for row in scored], run=run):
        return {"items": [], "paused": paused}
    items = [
        {
            "id": str(row.pk),
            "key": row.key,
            "value": _value_of(row),
            "status": row.status,
            "written_at": timestamp(row.written_at),
            "score": hit and hit.score,
            "relevance": hit and hit.relevance,
        }
        for row, hit in scored.items()
    ]
    return {"items": items, "paused": False}


def _value_of(row: Memory) -> dict[str, Any]:
    return values.as_value(row.text, row.metadata.get(values.FIELD))
