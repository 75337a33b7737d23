"""The plan of approving a claim, which every screen shows and every decision is checked against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from uuid import UUID

from memadmin.core import audiences
from memadmin.core.enums import Kind, Status
from memadmin.core.policy import Policy
from memadmin.core.risk import Risk
from memadmin.models import Memory, MemoryQuerySet
from memadmin.store.conflicts.detect import Match, conflicts_of_claim, older_first
from memadmin.store.plan import Effect, Plan, Step
from memadmin.store.supersede import RIVAL_FIELDS, actives, find_rivals, stays_open


@dataclass(frozen=True)
class ClaimImpact:
    """The other rows hold only `RIVAL_FIELDS`: load their text in one query to show them."""

    claim: Memory
    # The active rows that approving replaces.
    replaced: list[Memory]
    # The rival claims that it closes, and those that go on waiting.
    closed: list[Memory]
    kept: list[Memory]
    # The active facts that it may conflict with, whole. Only `with_conflicts` fills this in.
    conflicts: Sequence[Match] = ()

    @cached_property
    def plan(self) -> Plan:
        claim = self.claim
        steps = [
            Step.between(claim, claim.status, Status.ACTIVE if claim.kind == Kind.SEMANTIC else claim.status),
            *(Step(Effect.REPLACED, row, Status.SUPERSEDED) for row in self.replaced),
            *(Step(Effect.CLOSED, row, Status.SUPERSEDED) for row in self.closed),
            *(Step(Effect.CHANGED, row, Status.ACTIVE) for row in self.marked),
        ]
        shown = [*self.kept, *(match.memory for match in self.conflicts)]
        return Plan.of(steps, claim.restricted, claim.path, *sorted(row.pk for row in shown))

    @property
    def marked(self) -> list[Memory]:
        """The facts that approving marks as possibly outdated. Against a later one, the claim itself is marked."""
        return [
            row
            for row, _ in self.conflicts
            if older_first(self.claim, row)[0] is row and audiences.covers(self.claim, row)
        ]

    @cached_property
    def stamp(self) -> str:
        return self.plan.stamp

    @property
    def rivals(self) -> list[Memory]:
        return [*self.kept, *self.closed]

    @property
    def spared_by_keeping_both(self) -> list[Memory]:
        """The facts that approving would replace or mark or, with none, the claims that it would close."""
        return [*self.replaced, *(match.memory for match in self.conflicts)] or self.closed

    @property
    def risk(self) -> Risk:
        """The stored flags order the queue. Whether it contradicts anything is taken from today's rows."""
        stored = Risk(self.claim.risk) & ~Risk.CONTRADICTS
        return stored | Risk.CONTRADICTS if self.replaced else stored

    @property
    def other_readers(self) -> list[Memory]:
        """The rows that it would end, whose readers differ from its own."""
        return [row for row in (*self.replaced, *self.closed) if not audiences.same_readers(row, self.claim)]

    @property
    def is_high_risk(self) -> bool:
        return bool(self.risk) or self.claim.restricted or bool(self.other_readers)

    def covers(self, other: "ClaimImpact") -> bool:
        """Whether a person who saw this has seen all that `other` replaces, closes or marks."""
        # A rival draft is closed only by a page that says just what it says.
        closed = {row for row in other.closed if not (row.is_page and row in self.kept)}
        conflicts = {row for row, _ in other.conflicts} <= {row for row, _ in self.conflicts}
        return set(other.replaced) <= set(self.replaced) and closed <= set(self.closed) and conflicts


def get_claim_impact(claim: Memory, now: datetime, replacing: Memory | None = None) -> ClaimImpact:
    """`replacing` is a further active fact that the reviewer has picked."""
    return _impact(claim, find_rivals([claim], _rows(now), replacing)[claim.pk])


def get_claim_impacts(claims: Sequence[Memory], now: datetime) -> dict[UUID, ClaimImpact]:
    """Three queries at most, however many claims and owners there are."""
    rivals = find_rivals(claims, _rows(now))
    return {claim.pk: _impact(claim, rivals[claim.pk]) for claim in claims}


def with_conflicts(impact: ClaimImpact, policy: Policy, now: datetime) -> ClaimImpact:
    """The whole plan. This asks the judge, in a few queries for each `auto` claim, so tables leave it out."""
    if impact.claim.status != Status.CLAIMED:
        return impact
    return replace(impact, conflicts=conflicts_of_claim(impact.claim, policy, now, impact.replaced))


def _rows(now: datetime) -> MemoryQuerySet:
    return Memory.objects.unexpired(now).only(*RIVAL_FIELDS)


def _impact(claim: Memory, rivals: list[Memory]) -> ClaimImpact:
    claims = [row for row in rivals if row.status == Status.CLAIMED]
    if claim.status == Status.ACTIVE or claim.kind != Kind.SEMANTIC:
        # Keeping a disputed memory only ends the dispute.
        return ClaimImpact(claim, [], [], claims)
    replaced = sorted(actives(rivals), key=lambda row: (row.chain != claim.chain, row.slot != claim.slot))
    if claim.is_page and replaced and replaced[0].chain == claim.chain and replaced[0].slot != claim.slot:
        # The draft follows its page to the new path, and leaves alone a page that has taken the old one.
        replaced = replaced[:1]
    kept = [row for row in claims if stays_open(row, claim)]
    return ClaimImpact(claim, replaced, [row for row in claims if not stays_open(row, claim)], kept)
