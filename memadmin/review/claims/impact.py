"""What a decision on a claim would change, and the stamp that binds the decision to it."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from memadmin.core.enums import Status
from memadmin.core.risk import Risk
from memadmin.models import Memory


class _Row(NamedTuple):
    id: UUID
    owner_id: UUID
    slot: str
    chain: UUID
    status: str
    path: str


@dataclass(frozen=True, slots=True)
class ClaimImpact:
    claim: Memory
    # The active rows that approving would supersede, and the other claims on the same thing.
    replaced_ids: list[UUID]
    rival_ids: list[UUID]

    @property
    def stamp(self) -> str:
        """A decision sends this back, and is refused if the claim or what it would replace has changed."""
        claim = self.claim
        state = [claim.pk, claim.status, claim.restricted, claim.path, *self.replaced_ids]
        return hashlib.sha256(" ".join(map(str, state)).encode()).hexdigest()[:16]

    @property
    def risk(self) -> Risk:
        """The stored flags order the queue. Whether it contradicts anything is taken from today's rows."""
        stored = Risk(self.claim.risk) & ~Risk.CONTRADICTS
        return stored | Risk.CONTRADICTS if self.replaced_ids else stored

    @property
    def is_high_risk(self) -> bool:
        return bool(self.risk) or self.claim.restricted


def get_claim_impact(claim: Memory, now: datetime) -> ClaimImpact:
    return get_claim_impacts([claim], now)[claim.pk]


def get_claim_impacts(claims: Sequence[Memory], now: datetime) -> dict[UUID, ClaimImpact]:
    """Three queries at most, however many claims and owners there are."""
    in_slot: dict[tuple[UUID, str], list[_Row]] = defaultdict(list)
    slotted = [claim for claim in claims if claim.slot]
    for row in _live_rows(now, owner_id={c.owner_id for c in slotted}, slot={c.slot for c in slotted}):
        in_slot[row.owner_id, row.slot].append(row)
    chain_of = _chains_of({claim.replaces_id for claim in claims if claim.replaces_id})
    chains = {
        claim.pk: {claim.chain, chain_of.get(claim.replaces_id, claim.chain)}
        # A draft can lie in the chain of a page that has since moved to another path.
        | {r.chain for r in in_slot[claim.owner_id, claim.slot] if r.status == Status.ACTIVE or not r.path}
        for claim in claims
    }
    in_chain: dict[UUID, list[_Row]] = defaultdict(list)
    for row in _live_rows(now, chain=set().union(*chains.values())):
        in_chain[row.chain].append(row)

    def impact(claim: Memory) -> ClaimImpact:
        rows = {*in_slot[claim.owner_id, claim.slot], *(r for c in chains[claim.pk] for r in in_chain[c])}
        others = sorted(row for row in rows if row.id != claim.pk)
        replaced = [row.id for row in others if row.status == Status.ACTIVE]
        return ClaimImpact(claim, replaced, [row.id for row in others if row.status == Status.CLAIMED])

    return {claim.pk: impact(claim) for claim in claims}


def _chains_of(ids: set[UUID]) -> dict[UUID | None, UUID]:
    return dict(Memory.objects.filter(pk__in=ids).values_list("pk", "chain")) if ids else {}


def _live_rows(now: datetime, **among: Collection[object]) -> list[_Row]:
    rows = Memory.objects.live().unexpired(now).filter(**{f"{name}__in": among[name] for name in among})
    return list(map(_Row._make, rows.values_list(*_Row._fields)))
