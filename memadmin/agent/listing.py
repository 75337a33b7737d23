"""Lists and fetches an owner's memories for a key, within its scopes."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from memadmin.access.owners import find_owner, owner_id_for
from memadmin.access.rows import NO_SUCH_MEMORY, parse_id, readable_by_agents, with_status
from memadmin.agent.presenting import present
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Forbidden, Invalid, NotFound
from memadmin.core.vocabulary import STANDING, Scope, Status
from memadmin.models.memories import Memory

ALL = "all"
DEFAULT_ROWS = 50
# A list's page ends early past this much text, since one memory can be a megabyte.
_PAGE_CHARS = 8 * limits.MIB


def list_memories(
    actor: Actor,
    owner: str | None,
    *,
    status: str = Status.ACTIVE,
    kind: str | None = None,
    pages_only: bool = False,
    limit: int = DEFAULT_ROWS,
    cursor: str | None = None,
) -> dict[str, Any]:
    """Newest first."""
    owner_id, now = owner_id_for(actor, owner), actor.now()
    rows = _reachable(actor, owner_id, now)
    if status not in (*STANDING, ALL) and Scope.PRIVACY not in actor.scopes:
        raise Forbidden(
            f"Memories that are {status} are history, which needs a key with the 'privacy' scope."
        )
    check_limit(limit)
    if status != ALL:
        rows = rows.filter(with_status(status, now))
    if kind:
        rows = rows.filter(kind=kind)
    if pages_only:
        rows = rows.exclude(path="")
    page, more = _page(rows.filter(_after(cursor)) if cursor else rows, limit)
    return {
        "items": present(page, owner_id, now),
        "next_cursor": _cursor(page[-1]) if more else None,
        "total": rows.count() if more or cursor else len(page),
    }


def get_memory(actor: Actor, owner: str | None, memory_id: str) -> dict[str, Any]:
    owner_id, now = owner_id_for(actor, owner), actor.now()
    found = list(_reachable(actor, owner_id, now).filter(pk=parse_id(memory_id, NO_SUCH_MEMORY)))
    if not found:
        raise NotFound(NO_SUCH_MEMORY)
    return present(found, owner_id, now)[0]


def check_limit(limit: int) -> None:
    if not 1 <= limit <= limits.LIST_ROWS:
        raise Invalid(f"'limit' must be from 1 to {limits.LIST_ROWS}.")


def _reachable(actor: Actor, owner_id: str, now: datetime) -> QuerySet[Memory]:
    actor.require_scope(Scope.READ)
    owner = find_owner(owner_id)
    if owner is None:
        return Memory.objects.none()
    if Scope.PRIVACY in actor.scopes and not owner.hidden_from_agents:
        # A disputed memory reaches no key: the host gets it in an export.
        return Memory.objects.filter(owner=owner, restricted=False)
    return readable_by_agents(owner, now)


def _page(rows: QuerySet[Memory], limit: int) -> tuple[list[Memory], bool]:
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
