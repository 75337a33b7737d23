"""Revoking a source: the preview, the action, and the proposals and runs that the source reached."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.errors import NotFound
from memadmin.core.policy import STAFF_SOURCE
from memadmin.models import (
    Memory,
    MemoryQuerySet,
    Owner,
    Proposal,
    ProposalStatus,
    Recall,
    Refusal,
    Repeat,
    Revocation,
)
from memadmin.models.base import new_id
from memadmin.models.memories import has_status
from memadmin.review.memories.history import Use, uses_in
from memadmin.review.sources.blocks import set_blocked
from memadmin.review.sources.queries import REVOCABLE, SourceGroup, written_by
from memadmin.review.sources.revoke_plan import apply_plan, plan_owners
from memadmin.rules.decide import proposals_for
from memadmin.store.change import owner_transaction
from memadmin.store.plan import Effect, Plan, Step
from memadmin.store.revocations import Revocations, source_digest

LISTED = 20
# One request does this much, so that it ends promptly. Revoking again goes on from there.
OWNERS_AT_ONCE = 500
MEMORIES_TRACED, RECALLS_READ, RUNS_LISTED = 2_000, 20_000, 200


@dataclass(frozen=True)
class Proposed:
    # Those that wait, then those that were approved.
    shown: list[Proposal]
    waiting: int
    total: int


def proposed_by(actor: Actor, source: SourceGroup) -> Proposed:
    """Proposals from the source or its runs. Only an admin decides one, so revoking just marks them."""
    related = source.sent
    for rows in (Memory.objects, Refusal.objects):
        related |= Q(Exists(rows.filter(source.sent, run=OuterRef("run"))))
    found = proposals_for(actor).filter(related, status__in=(ProposalStatus.PENDING, ProposalStatus.APPROVED))
    return Proposed(
        shown=list(found.order_by("-status", "-pk")[:LISTED]),
        waiting=found.filter(status=ProposalStatus.PENDING).count(),
        total=found.count(),
    )


def from_revoked(proposals: Sequence[Proposal]) -> set[UUID]:
    """The ids of those whose own source, or something that their run wrote, has been revoked."""
    revocations = Revocations()
    in_runs = Q(run__in={each.run_id for each in proposals if each.run_id})
    columns = ("source_address", "source_domain", "source_ref", "run")
    rows: list[Memory | Refusal] = [
        *Memory.objects.filter(in_runs).only("status", *columns),
        *Refusal.objects.filter(in_runs).only(*columns),
    ]
    runs = {row.run_id for row in rows if revocations.cover_source_of(row)}
    return {each.pk for each in proposals if each.run_id in runs or revocations.cover(each)}


def was_revoked(proposal: Proposal) -> bool:
    return bool(from_revoked([proposal]))


@dataclass(frozen=True)
class Exposure:
    """The runs that were given some memories."""

    uses: list[Use]
    count: int
    is_partial: bool


@dataclass(frozen=True)
class RevokePlan(Plan):
    """The steps for every owner that one request handles."""

    @property
    def retracted(self) -> list[Memory]:
        return [step.memory for step in self.steps if step.to_status == Status.RETRACTED]

    @property
    def brought_back(self) -> list[Step]:
        return [step for step in self.steps if step.effect in (Effect.RESTORED, Effect.ACTIVATED)]

    @property
    def kept(self) -> list[Step]:
        """What somebody else has stated too. It is written again under their name."""
        return [step for step in self.steps if step.effect is Effect.CREATED]

    @property
    def closed(self) -> list[Memory]:
        """Claims that say the same as something that comes back."""
        return [step.memory for step in self.steps if step.to_status == Status.SUPERSEDED]


@dataclass(frozen=True)
class RevokePreview:
    plan: RevokePlan
    statuses: Counter[str]
    owners: dict[UUID, Owner]
    # Memories that are left for a further request.
    remaining: int
    # Pages that it wrote a version of, and whose active version is somebody else's.
    built_on: int
    # Its facts that staff have corrected since. They stay, and may still say what it said.
    corrected: MemoryQuerySet
    exposure: Exposure


@dataclass(frozen=True)
class RevokeResult:
    operation: UUID
    blocked: bool
    applied: RevokePlan
    remaining: int
    # Whether another request has more to do.
    is_partial: bool


def preview_revoke(actor: Actor, source: SourceGroup) -> RevokePreview:
    plans, revocable = _plans(actor, source), _revocable(actor, source)
    plan = _joined(plans)
    once_active = revocable.filter(confirmed_at__isnull=False)
    others = Memory.objects.with_status(Status.ACTIVE, actor.now()).exclude(source.wrote)
    built_on = others.filter(chain__in=once_active.values("chain"))
    corrected = built_on.filter(
        Exists(once_active.filter(chain=OuterRef("chain"), pk__lt=OuterRef("pk"))),
        path="",
        source_type=STAFF_SOURCE,
    )
    return RevokePreview(
        plan=plan,
        statuses=Counter(row.status for row in plan.retracted),
        owners=Owner.objects.in_bulk(plans),
        remaining=revocable.count() - len(plan.retracted),
        built_on=built_on.exclude(path="").count(),
        corrected=corrected.select_related("owner").with_excerpts().order_by("-pk"),
        exposure=_exposure(revocable),
    )


def revoke_source(
    actor: Actor, source: SourceGroup, *, block: bool = False, seen: str | None = None
) -> RevokeResult:
    """`seen` is the stamp of the preview's plan. The block is made even if the plan has changed."""
    actor.require_reviewer()
    # The block comes first, or a source that keeps writing could keep changing the plan.
    blocked = block and set_blocked(actor, source.by, source.name, True)
    plans = _plans(actor, source)
    if seen is not None:
        _joined(plans).require_seen(seen)
    operation, revocations = new_id(), Revocations()
    with transaction.atomic():
        Revocation.objects.create(pk=operation, digest=source_digest(source.by, source.value))
        if not plans:
            record(actor, Action.SOURCE_REVOKE, operation=operation, by=source.by.value, retracted=0)
    applied: dict[UUID, Plan] = {}
    for owner in Owner.objects.filter(pk__in=plans).order_by("pk"):
        with (
            suppress(NotFound),
            owner_transaction(actor, owner, Action.SOURCE_REVOKE, operation=operation) as change,
        ):
            plan = plan_owners(source, [owner.pk], revocations, change.policy, change.now).get(owner.pk)
            # An owner whose memories changed in the last moment is left for the next preview.
            if plan and plan.same_effect(plans[owner.pk]):
                apply_plan(change, plan)
                done = applied[owner.pk] = RevokePlan(change.applied.steps)
                counts = {"retracted": len(done.retracted), "brought_back": len(done.brought_back)}
                # The audit screen names the source after this row, so it must be the source's own.
                if example := written_by(actor, source).filter(owner=owner).only("pk").first():
                    change.note(example, by=source.by.value)
                change.note(None, **counts)
    remaining = _revocable(actor, source).count()
    is_partial = bool(remaining) or len(applied) < len(plans)
    is_partial = is_partial or (len(plans) == OWNERS_AT_ONCE and bool(_plans(actor, source)))
    return RevokeResult(operation, blocked, _joined(applied), remaining, is_partial)


def is_revoked(source: SourceGroup) -> bool:
    """Whether it has been revoked, and has written nothing since."""
    revocations = Revocation.objects.filter(digest=source_digest(source.by, source.value))
    latest = revocations.order_by("-pk").values_list("pk", flat=True).first()
    return latest is not None and not any(
        model._base_manager.filter(theirs, pk__gt=latest).exists()
        for model, theirs in ((Memory, source.wrote), (Proposal, source.sent), (Repeat, source.sent))
    )


def exposure_of_revoked(actor: Actor, source: SourceGroup) -> Exposure:
    return _exposure(written_by(actor, source).filter(status=Status.RETRACTED))


def _revocable(actor: Actor, source: SourceGroup) -> MemoryQuerySet:
    """Without what is overdue, which expires as soon as its owner is locked."""
    return written_by(actor, source).filter(~has_status(Status.EXPIRED, actor.now()), status__in=REVOCABLE)


def _plans(actor: Actor, source: SourceGroup) -> dict[UUID, Plan]:
    plans: dict[UUID, Plan] = {}
    owners, revocations, policy = _owners_reached(actor, source), Revocations(), current_policy()
    while batch := list(islice(owners, OWNERS_AT_ONCE - len(plans))):
        plans |= plan_owners(source, batch, revocations, policy, actor.now())
    return plans


def _owners_reached(actor: Actor, source: SourceGroup) -> Iterator[UUID]:
    """First those with something to retract. What has ended may still have displaced or absorbed something."""
    ended = written_by(actor, source).filter(Q(confirmed_at__isnull=False) | Q(repeats__gt=0))
    seen: set[UUID] = set()
    for rows in (_revocable(actor, source), ended, Repeat.objects.filter(source.sent, source_trusted=True)):
        owners = set(rows.order_by().values_list("owner", flat=True).distinct()) - seen
        seen |= owners
        yield from sorted(owners)


def _joined(plans: dict[UUID, Plan]) -> RevokePlan:
    return RevokePlan(tuple(step for plan in plans.values() for step in plan.steps))


def _exposure(memories: MemoryQuerySet) -> Exposure:
    traced = list(memories.order_by("-written_at").values_list("pk", "owner", "written_at")[:MEMORIES_TRACED])
    if not traced:
        return Exposure([], 0, is_partial=False)
    wanted, owners, written = zip(*traced, strict=True)
    recalls = Recall.objects.filter(owner__in=set(owners), at__gte=min(written)).order_by("-at")
    wanted_hex, giving, read = {pk.hex for pk in wanted}, [], 0
    for pk, given in recalls.values_list("pk", "memory_ids")[:RECALLS_READ].iterator():
        read += 1
        if not wanted_hex.isdisjoint(given.split()):
            giving.append(pk)
    uses, count = uses_in(Recall.objects.filter(pk__in=giving), RUNS_LISTED)
    return Exposure(uses, count, is_partial=len(traced) == MEMORIES_TRACED or read == RECALLS_READ)
