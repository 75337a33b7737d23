"""Finds the rows that a memory replaces, and marks them superseded."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any
from uuid import UUID

from memadmin.core import audiences
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind, Status
from memadmin.core.policy import STAFF_SOURCE, USER_SOURCE
from memadmin.models import Memory, MemoryQuerySet, sql
from memadmin.store.change import Change

# What `find_rivals` and `stays_open` read of a row.
RIVAL_FIELDS = (
    "owner",
    "chain",
    "slot",
    "shared_slot",
    "replaces",
    "status",
    "path",
    "digest",
    "observed_at",
    "audience",
    "internal",
)
IS_LIVE = "status IN ('active', 'claimed')"


def live_rivals(change: Change, memory: Memory, also: Memory | None = None) -> list[Memory]:
    """`find_rivals` for one row, inside its owner's transaction."""
    change.flush()
    return change.adopt(find_rivals([memory], None, also)[memory.pk])


def find_rivals(
    memories: Sequence[Memory], rows: MemoryQuerySet | None, also: Memory | None = None
) -> dict[UUID, list[Memory]]:
    """For each memory, the live `rows` that share its chain, subject or path, in three queries at most.

    The chain of `also` counts too, as does the chain of the row that a claim asked to replace. With `rows` None,
    it looks among all, in plain SQL: triage asks this during an agent's write.
    """
    in_slot: dict[tuple[UUID, str], list[Memory]] = defaultdict(list)
    for row in _live_in_slots([memory for memory in memories if memory.slot], rows):
        in_slot[row.owner_id, row.slot or row.shared_slot].append(row)

    def on_subject(memory: Memory) -> list[Memory]:
        """Approving a claim in the mode `replace` also ends the facts that stand beside each other there."""
        return [
            row
            for row in in_slot[memory.owner_id, memory.slot]
            if row.slot or memory.status == Status.CLAIMED
        ]

    named = {m.pk: m.replaces_id for m in memories if m.replaces_id and m.status == Status.CLAIMED}
    chain_of = dict(Memory.objects.filter(pk__in=named.values()).values_list("pk", "chain")) if named else {}
    chains = {
        memory.pk: {memory.chain, (also or memory).chain, chain_of.get(named.get(memory.pk), memory.chain)}  # type: ignore[arg-type]
        # A draft can lie in the chain of a page that has since moved to another path.
        | {row.chain for row in on_subject(memory) if not row.is_draft}
        for memory in memories
    }
    in_chain: dict[UUID, list[Memory]] = defaultdict(list)
    for row in _live_in_chains(set().union(*chains.values()), rows):
        in_chain[row.chain].append(row)

    def rivals_of(memory: Memory) -> list[Memory]:
        found = set(on_subject(memory)).union(*(in_chain[c] for c in chains[memory.pk]))
        return sorted(found - {memory}, key=lambda row: row.pk)

    return {memory.pk: rivals_of(memory) for memory in memories}


def _live_in_slots(memories: Sequence[Memory], rows: MemoryQuerySet | None) -> Iterable[Memory]:
    if not memories:
        return []
    owners, slots = {memory.owner_id for memory in memories}, {memory.slot for memory in memories}
    if rows is None:
        own = f"WHERE owner_id IN ({sql.marks(owners)}) AND {IS_LIVE}"
        tails = (
            f"slot IN ({sql.marks(slots)})",
            f"shared_slot IN ({sql.marks(slots)}) AND NOT (shared_slot = '')",
        )
        return [row for tail in tails for row in sql.select(Memory, f"{own} AND {tail}", [*owners, *slots])]
    live = rows.live().filter(owner__in=owners)
    return live.filter(slot__in=slots).union(
        live.filter(shared_slot__in=slots).exclude(shared_slot=""), all=True
    )


def _live_in_chains(chains: set[UUID], rows: MemoryQuerySet | None) -> Iterable[Memory]:
    if rows is None:
        return sql.select(Memory, f"WHERE chain IN ({sql.marks(chains)}) AND {IS_LIVE}", chains)
    return rows.live().filter(chain__in=chains)


def stays_open(rival: Memory, claim: Memory) -> bool:
    """Whether a rival goes on waiting when `claim` is approved: a newer claim does, and so does a draft."""
    if rival.status != Status.CLAIMED or rival.digest == claim.digest:
        return False
    return rival.is_draft or (rival.observed_at, rival.pk) > (claim.observed_at, claim.pk)


def is_within_reach(actor: Actor, successor: Memory, other: Memory, *, imported: bool = False) -> bool:
    """Only staff may end a row that the writer cannot read, or take a fact from agents that cannot read the next."""
    if actor.kind in (ActorKind.STAFF, ActorKind.SYSTEM) and not imported:
        return True
    return audiences.may_read(actor, other) and audiences.contains(successor.audience, other.audience)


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
    # Agents are given this link, so it names only a row that they may read.
    linked = [row for row in replaced if audiences.contains(row.audience, successor.audience)]
    return {
        "chain": chain,
        "supersedes_id": linked[0].pk if linked else successor.supersedes_id,
        "pinned": successor.pinned or any(row.pinned for row in replaced),
        "restricted": successor.restricted or (not own_word and any(row.restricted for row in replaced)),
    }


def copy_verdict(change: Change, claim: Memory, replaced: Sequence[Memory]) -> None:
    """The judge's reason goes to the row that the claim asked to replace, before the claim's own is cleared."""
    for row in replaced:
        if row.pk == claim.replaces_id and claim.judge_reason:
            change.amend(row, judge_reason=claim.judge_reason, judge_level=claim.judge_level)


def confirmation_fields(change: Change, memory: Memory, source_type: str | None = None) -> dict[str, Any]:
    """The fields that record who confirmed a row: a trusted source, or else the person deciding."""
    by_staff = change.actor.kind in (ActorKind.STAFF, ActorKind.SYSTEM)
    via = source_type or (STAFF_SOURCE if by_staff else "owner")
    return {
        "confirmed_at": change.now,
        "confirmed_via": via,
        "accepted_by": "",
        "confirmed_by_id": change.actor.staff_id,
        "person_backed": memory.person_backed or via in (STAFF_SOURCE, USER_SOURCE, "owner"),
    }
