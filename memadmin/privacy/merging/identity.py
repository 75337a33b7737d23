"""The `Owner` rows of a merge and a split: who points at whom, and the person's name, address, pause and hold."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from memadmin.models import Owner
from memadmin.privacy.requests import held_since
from memadmin.store.derived.owner_counters import COUNTER_FIELDS

_DETAILS = ("name", "email")


def merged_rows(owner: Owner) -> list[Owner]:
    """The rows of their other ids, in the order in which they were merged."""
    return list(Owner.with_merged.filter(pk__in=owner.pks[1:]).order_by("linked_at", "pk"))


def branch_of(head: Owner, rows: Sequence[Owner]) -> list[Owner]:
    """`head` and the ids that were merged with it, directly or not: they leave together."""
    branch = [head]
    for member in branch:
        branch += [row for row in rows if row.merged_with == member.pk]
    return branch


def join(source: Owner, into: Owner, now: datetime) -> None:
    into.own_details = into.own_details or _own_details(into)
    into.linked_ids |= {source.external_id: str(source.pk), **source.linked_ids}
    for name in (*_DETAILS, "paused_at"):
        setattr(into, name, getattr(into, name) or getattr(source, name))
    into.held_at, into.linked_at = held_since(into), now
    into.save()
    counters = {name: Owner._meta.get_field(name).get_default() for name in COUNTER_FIELDS}  # type: ignore[union-attr]
    own = {name: source.own_details.get(name, getattr(source, name)) for name in _DETAILS}
    rows = Owner.with_merged.filter(pk__in=source.pks)
    rows.update(merged_into=into)
    rows.filter(pk=source.pk).update(
        **counters | own | {"changed_at": now},
        merged_with=into.reached_by or into.pk,
        linked_at=now,
        linked_ids={},
        own_details={},
        search_text="",
        held_at=None,
    )


def part(holder: Owner, leaving: Sequence[Owner], staying: Sequence[Owner], now: datetime) -> None:
    """The first of `leaving` becomes an owner again. A pause from after the merge goes on for both."""
    head, *followers = leaving
    paused_at, had_own_pause = holder.paused_at, holder.own_details["paused"]
    if paused_at and not had_own_pause and paused_at in {row.paused_at for row in leaving}:
        holder.paused_at, paused_at = _first(staying, "paused_at"), None
    elif paused_at and head.linked_at and paused_at < head.linked_at:
        paused_at = None
    head.own_details = _own_details(head)
    head.paused_at = _first(leaving, "paused_at") or paused_at
    head.merged_into = head.merged_with = None
    Owner.with_merged.filter(pk__in=[row.pk for row in followers]).update(merged_into=head)
    for owner, rows in ((holder, staying), (head, followers)):
        for name in _DETAILS:
            setattr(owner, name, owner.own_details[name] or _first(rows, name) or "")
        owner.linked_ids = {row.external_id: str(row.pk) for row in rows}
        owner.own_details = owner.own_details if rows else {}
        owner.held_at, owner.linked_at = held_since(owner), now
        owner.save()


def _own_details(owner: Owner) -> dict[str, object]:
    return {"name": owner.name, "email": owner.email, "paused": owner.paused_at is not None}


def _first(rows: Sequence[Owner], name: str) -> Any:
    return next(filter(None, (getattr(row, name) for row in rows)), None)
