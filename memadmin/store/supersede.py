"""Finds the rows that a memory replaces, and marks them superseded."""

from typing import Any

from memadmin.core.enums import ActorKind, Status
from memadmin.core.policy import STAFF_SOURCE, USER_SOURCE
from memadmin.models import Memory
from memadmin.store.change import Change


def live_rivals(change: Change, memory: Memory, also: Memory | None = None) -> list[Memory]:
    """The active rows and claims that share a chain, a subject or a path with `memory`, or a chain with `also`."""
    change.flush()
    live = Memory.objects.live().exclude(pk=memory.pk)
    in_slot = list(live.filter(owner=change.owner, slot=memory.slot)) if memory.slot else []
    # A draft can lie in the chain of a page that has since moved to another path.
    chains = {row.chain for row in in_slot if not row.is_draft} | {memory.chain, (also or memory).chain}
    rows = {row.pk: row for row in (*in_slot, *live.filter(chain__in=chains))}
    return change.adopt(rows[pk] for pk in sorted(rows))


def actives(rows: list[Memory]) -> list[Memory]:
    return [row for row in rows if row.status == Status.ACTIVE]


def supersede_rivals(change: Change, successor: Memory, rivals: list[Memory]) -> dict[str, Any]:
    """Supersede the rivals and merge their chains. Returns the fields that the successor takes on.

    Drafts stay open unless they say the same: they are merged when somebody approves them.
    """
    replaced = sorted(actives(rivals), key=lambda row: row.slot != successor.slot)
    chain = replaced[0].chain if replaced else successor.chain
    going = [row for row in rivals if not row.is_draft or row.digest == successor.digest]
    for row in going:
        change.step(row, status=Status.SUPERSEDED)
    joining = {row.chain for row in going if not row.is_draft} | {successor.chain}
    for other in joining - {chain}:
        for row in change.select("chain = %s", [other]):
            if row is not successor:
                change.step(row, chain=chain)
    # A dispute is of the old text. It does not hide what the customer has said since.
    own_word = successor.source_trusted and successor.source_type == USER_SOURCE and not successor.is_page
    return {
        "chain": chain,
        "supersedes_id": replaced[0].pk if replaced else successor.supersedes_id,
        "pinned": successor.pinned or any(row.pinned for row in replaced),
        "restricted": successor.restricted or (not own_word and any(row.restricted for row in replaced)),
    }


def confirmation_fields(change: Change, memory: Memory, source_type: str | None = None) -> dict[str, Any]:
    """The fields that record who confirmed a row: a trusted source, or else the person deciding."""
    by_staff = change.actor.kind in (ActorKind.STAFF, ActorKind.SYSTEM)
    via = source_type or (STAFF_SOURCE if by_staff else "owner")
    return {
        "confirmed_at": change.now,
        "confirmed_via": via,
        "confirmed_by_id": change.actor.staff_id,
        "person_backed": memory.person_backed or via in (STAFF_SOURCE, USER_SOURCE, "owner"),
    }
