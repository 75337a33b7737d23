"""Reads and removes the memories that a caller keeps under keys of its own, as JSON values."""

import operator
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
from memadmin.recall.search import search
from memadmin.store import lifecycle
from memadmin.store.change import owner_transaction
from memadmin.store.runs import find_run, record_recall
from memadmin.store.write.guards import refuse_if_paused

MOST_RESULTS = 1_000
_EQUALITY = {"$eq": operator.eq, "$ne": operator.ne}
_ORDER = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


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
    limit: int = 10,
    offset: int = 0,
    run: str | None = None,
) -> dict[str, Any]:
    """Active values: those that match the query, best first, and then the rest, oldest key first."""
    limits.check_text("query", query, limits.QUERY_CHARS)
    if not 0 <= limit <= MOST_RESULTS or not 0 <= offset < 2**31:
        raise Invalid(f"'limit' must be from 0 to {MOST_RESULTS:,}, and 'offset' cannot be negative.")
    _check_filter(where)
    found, rows = _readable(actor, owner, run)
    # A chain is named after its first row, so it keeps a key's place through rewrites.
    ordered = _under(rows, prefix).order_by("chain")
    if found and found.linked_ids:
        # A merge can leave two values under one key, until staff choose. The newer holds the slot.
        ordered = ordered.exclude(slot="", key__in=_under(rows, prefix).exclude(slot="").values("key"))
    matching: Iterator[Memory] = (
        row
        for row in ordered.iterator()
        if row.key.startswith(prefix) and (not where or _matches(_value_of(row), where))
    )
    scores = {}
    if found and query:
        hits = search(actor, found, query, actor.now(), found.active_count).active
        scores = {hit.memory.pk: hit.score for hit in hits}
        matching = iter(sorted(matching, key=lambda row: -scores.get(row.pk, 0)))
    given = {row: scores.get(row.pk) for row in islice(matching, offset, offset + limit)}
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
    actor: Actor, owner: Owner | None, scored: Mapping[Memory, float | None], run: str | None, *, via: str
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
            "score": score,
        }
        for row, score in scored.items()
    ]
    return {"items": items, "paused": False}


def _value_of(row: Memory) -> dict[str, Any]:
    return values.as_value(row.text, row.metadata.get(values.FIELD))


def _check_filter(wanted: Any, depth: int = 1) -> None:
    if depth > limits.METADATA_DEPTH + 1:
        raise Invalid(f"'filter' is nested too deeply; the limit is {limits.METADATA_DEPTH} levels.")
    if _has_operators(wanted):
        if not wanted.keys() <= _EQUALITY.keys() | _ORDER.keys():
            raise Invalid(f"'filter' takes only these operators: {' '.join([*_EQUALITY, *_ORDER])}.")
    elif isinstance(wanted, dict | list):
        for item in wanted.values() if isinstance(wanted, dict) else wanted:
            _check_filter(item, depth + 1)


def _has_operators(wanted: Any) -> bool:
    return isinstance(wanted, dict) and any(name.startswith("$") for name in wanted)


def _matches(value: Any, wanted: Any) -> bool:
    if _has_operators(wanted):
        return all(_compare(value, name, bound) for name, bound in wanted.items())
    if isinstance(wanted, dict):
        return isinstance(value, dict) and all(
            _matches(value.get(name), item) for name, item in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(value, list) and len(value) == len(wanted) and all(map(_matches, value, wanted))
    return bool(value == wanted)


def _compare(value: Any, name: str, bound: Any) -> bool:
    """Numbers are ordered as numbers, and other strings, such as dates, as text. Nothing else has an order."""
    if name in _EQUALITY:
        return bool(_EQUALITY[name](value, bound))
    try:
        return bool(_ORDER[name](float(value), float(bound)))
    except (TypeError, ValueError, OverflowError):
        return isinstance(value, str) and isinstance(bound, str) and bool(_ORDER[name](value, bound))
