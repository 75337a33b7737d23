"""Revoking a source: the preview, the action, and the proposals and runs that the source reached."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q

from memadmin.access.actors import acting_at
from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import Status
from memadmin.core.policy import STAFF_SOURCE
from memadmin.database.snapshots import snapshot
from memadmin.jobs.groups import packed
from memadmin.jobs.progress import OWNER_COST, ROWS_AT_ONCE, SLICE_ROWS, Progress
from memadmin.jobs.queue import has_scheduler, start_job
from memadmin.models import (
    Import,
    Job,
    JobKind,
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
from memadmin.review.sources.queries import REVOCABLE, GroupBy, SourceGroup, written_by
from memadmin.review.sources.revoke_plan import Part, apply_plan, plan_parts
from memadmin.rules.decide import proposals_for
from memadmin.store.change import owner_transaction
from memadmin.store.plan import Effect, Plan, Step
from memadmin.store.revocations import Revocations, source_digest

LISTED = 20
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
    """The steps for every owner."""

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

    @property
    def counts(self) -> dict[str, int]:
        return {name: len(getattr(self, name)) for name in ("retracted", "brought_back", "kept", "closed")}


@dataclass(frozen=True)
class RevokePreview:
    plan: RevokePlan
    statuses: Counter[str]
    owners: int
    # Pages that it wrote a version of, and whose active version is somebody else's.
    built_on: int
    # Its facts that staff have corrected since. They stay, and may still say what it said.
    corrected: MemoryQuerySet
    exposure: Exposure


@dataclass(frozen=True)
class RevokeResult:
    """What was done, also of a job that stopped early."""

    operation: UUID
    blocked: bool
    # As `RevokePlan.counts`.
    counts: Counter[str]
    remaining: int
    # Whether revoking again has more to do.
    is_partial: bool
    # A job keeps none of the steps.
    applied: RevokePlan

    @classmethod
    def of(cls, state: dict[str, Any], steps: Iterable[Step] = ()) -> "RevokeResult":
        counts = Counter(state["counts"])
        remaining = state.get("remaining", state["planned"] - counts["retracted"])
        is_partial = bool(remaining or state["parts_left"])
        return cls(
            UUID(state["operation"]),
            state["blocked"],
            counts,
            remaining,
            is_partial,
            RevokePlan(tuple(steps)),
        )


@dataclass(frozen=True, slots=True)
class Slice:
    """Some of an owner's parts, as they were confirmed."""

    owner_id: UUID
    seeds: list[UUID]
    stamps: list[str]
    size: int

    def __len__(self) -> int:
        return self.size + OWNER_COST


@snapshot()
def preview_revoke(actor: Actor, source: SourceGroup) -> RevokePreview:
    actor.require_staff()
    parts, revocable = plan_parts(source, current_policy(), actor.now()), _revocable(actor, source)
    plan = _joined(parts)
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
        owners=len({part.owner_id for part in parts}),
        built_on=built_on.exclude(path="").count(),
        corrected=corrected.select_related("owner").with_excerpts().order_by("-pk"),
        exposure=_exposure(revocable),
    )


def revoke_source(
    actor: Actor, source: SourceGroup, *, block: bool = False, seen: str | None = None
) -> RevokeResult:
    """`seen` is the stamp of the preview's plan. The block is made even if the plan has changed."""
    progress = Progress()
    progress.state["blocked"] = _block_first(actor, source, block)
    return run_revoke(actor, progress, source, seen)


def start_revoke(actor: Actor, source: SourceGroup, *, block: bool, seen: str | None) -> RevokeResult | Job:
    """As `revoke_source`, but a large one is left to a job."""
    theirs = (written_by(actor, source), Repeat.objects.filter(source.sent, source_trusted=True))
    if all(rows[: ROWS_AT_ONCE + 1].count() <= ROWS_AT_ONCE for rows in theirs) or not has_scheduler():
        return revoke_source(actor, source, block=block, seen=seen)
    state = {"blocked": _block_first(actor, source, block), "source": [source.by, str(source.example)]}
    key = f"revoke {source_digest(source.by, source.value)}"
    return start_job(actor, JobKind.REVOKE, key, {"source": source, "seen": seen}, state=state)


def _block_first(actor: Actor, source: SourceGroup, block: bool) -> bool:
    """Or a source that keeps writing could keep changing the plan."""
    actor.require_reviewer()
    return block and set_blocked(actor, source.by, source.name, True)


def run_revoke(actor: Actor, progress: Progress, source: SourceGroup, seen: str | None) -> RevokeResult:
    actor.require_reviewer()
    progress.begin("checking")
    planned, slices = progress.once("plan", lambda: _confirmed_slices(actor, source, seen))
    state, parts = progress.state, sum(len(each.stamps) for each in slices)
    first = {"operation": str(new_id()), "counts": {}, "planned": planned, "parts_left": parts, "next": 0}
    steps: list[Step] = []

    def take_step(taken: Sequence[Slice]) -> None:
        if "operation" not in state:
            state.update(first)
            Revocation.objects.create(pk=state["operation"], digest=source_digest(source.by, source.value))
        done, applied = _apply(acting_at(actor, actor.now()), source, UUID(state["operation"]), taken)
        state["counts"] = Counter(state["counts"]) + Counter(done.counts)
        state["parts_left"] -= applied
        state["next"] += len(taken)
        steps.extend(() if progress.is_job else done.steps)
        progress.advance(sum(each.size for each in taken))

    start = state.get("next", 0)
    progress.begin("revoking", sum(each.size for each in slices), sum(each.size for each in slices[:start]))
    progress.in_steps(slices[start:], take_step)
    remaining = _revocable(actor, source).count()
    if state.get("parts_left") and not remaining:  # What was skipped may have been erased.
        state["parts_left"] = sum(len(each.stamps) for each in _confirmed_slices(actor, source, None)[1])
    with progress.step():
        if "operation" not in state:
            take_step([])
            record(
                actor,
                Action.SOURCE_REVOKE,
                operation=UUID(state["operation"]),
                by=source.by.value,
                retracted=0,
            )
        state["remaining"] = remaining
    return RevokeResult.of(state, steps)


@snapshot()
def _confirmed_slices(actor: Actor, source: SourceGroup, seen: str | None) -> tuple[int, list[Slice]]:
    """With the number of memories that they retract."""
    parts, slices = plan_parts(source, current_policy(), actor.now()), []
    plan = _joined(parts)
    if seen is not None:
        plan.require_seen(seen)
    for owner_id, theirs in groupby(parts, key=attrgetter("owner_id")):
        for run in packed(theirs, lambda part: len(part.steps), SLICE_ROWS):
            seeds, size = [pk for part in run for pk in part.seeds], sum(len(part.steps) for part in run)
            slices.append(Slice(owner_id, seeds, [part.stamp for part in run], size))
    return len(plan.retracted), slices


def _apply(
    actor: Actor, source: SourceGroup, operation: UUID, slices: Sequence[Slice]
) -> tuple[RevokePlan, int]:
    """What was done, and how many parts that is. One that has changed since is left for the next preview."""
    owners = Owner.objects.locked({each.owner_id for each in slices})
    confirmed = {stamp for each in slices for stamp in each.stamps}
    parts = plan_parts(source, current_policy(), actor.now(), [pk for each in slices for pk in each.seeds])
    parts = [part for part in parts if part.stamp in confirmed and part.owner_id in owners]
    steps: list[Step] = []
    for owner_id, theirs in groupby(parts, key=attrgetter("owner_id")):
        plan = _joined(theirs)
        with owner_transaction(actor, owners[owner_id], Action.SOURCE_REVOKE, operation=operation) as change:
            apply_plan(change, plan)
            done = RevokePlan(change.applied.steps)
            # The audit screen names the source after this row, so it must be the source's own.
            if own := done.retracted or written_by(actor, source).filter(owner=owner_id).only("pk")[:1]:
                change.note(own[0], by=source.by.value)
            change.note(None, retracted=len(done.retracted), brought_back=len(done.brought_back))
        steps += done.steps
    return RevokePlan(tuple(steps)), len(parts)


def is_revoked(source: SourceGroup) -> bool:
    """Whether it has been revoked, and has written nothing since."""
    revocations = Revocation.objects.filter(digest=source_digest(source.by, source.value))
    latest = revocations.order_by("-pk").values_list("pk", flat=True).first()
    return latest is not None and not any(
        model._base_manager.filter(theirs, pk__gt=latest).exists()
        for model, theirs in ((Memory, source.wrote), (Proposal, source.sent), (Repeat, source.sent))
    )


def imports_still_in_force(imports: Collection[UUID], now: datetime) -> set[UUID]:
    """Those that have memories left to revoke. What a later import of the same file wrote is that one's."""
    later = Import.objects.filter(
        ref=OuterRef("source_ref"), pk__gt=OuterRef(OuterRef("pk")), pk__lt=OuterRef("pk")
    )
    left = Memory.objects.filter(
        GroupBy.REF.is_set,
        ~has_status(Status.EXPIRED, now),
        ~Exists(later),
        source_ref=OuterRef("ref"),
        status__in=REVOCABLE,
    )
    return set(Import.objects.filter(Exists(left), pk__in=imports).values_list("pk", flat=True))


def exposure_of_revoked(actor: Actor, source: SourceGroup) -> Exposure:
    return _exposure(written_by(actor, source).filter(status=Status.RETRACTED))


def _revocable(actor: Actor, source: SourceGroup) -> MemoryQuerySet:
    """Without what is overdue, which expires as soon as its owner is locked."""
    return written_by(actor, source).filter(~has_status(Status.EXPIRED, actor.now()), status__in=REVOCABLE)


def _joined(parts: Iterable[Part]) -> RevokePlan:
    return RevokePlan(tuple(step for part in parts for step in part.steps))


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
