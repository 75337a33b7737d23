"""Cursors for lists that shrink while they are read: each holds a place in the order, and not a row."""

from collections.abc import Callable, Sequence

from django.core import signing
from django.db.models import Q

from memadmin.agent.memories import check_limit
from memadmin.core.errors import Invalid
from memadmin.models import Memory, MemoryQuerySet

COUNT_CAP = 10_000


def page_of(
    rows: MemoryQuerySet, order: Sequence[str], after: Callable[[Memory], Q], limit: int, cursor: str | None
) -> tuple[list[Memory], str | None]:
    """`after` selects what follows a row in `order`. Returns the page and the next cursor."""
    check_limit(limit)
    names = [name.lstrip("-") for name in order]
    signer = signing.Signer(salt=f"review:{order}")
    if cursor:
        try:
            place = Memory(**dict(zip(names, signer.unsign_object(cursor), strict=True)))
        except signing.BadSignature:
            raise Invalid("'cursor' is not one that this list gave. Pass 'next_cursor' as it came.") from None
        rows = rows.filter(after(place))
    found = list(rows.order_by(*order)[: limit + 1])
    if len(found) <= limit:
        return found, None
    return found[:limit], signer.sign_object([str(getattr(found[limit - 1], name)) for name in names])


def total_of(rows: MemoryQuerySet) -> int:
    return rows.order_by().values("pk")[:COUNT_CAP].count()
