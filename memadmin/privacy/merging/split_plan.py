"""Plans and applies a split, for staff and for a replay of the ledger."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q

from memadmin.access.actors import acting_at, system_actor
from memadmin.access.lookups import lock_owner
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound
from memadmin.jobs.queue import discard_for_erasure
from memadmin.models import (
    FeedbackComment,
    Finding,
    JobKind,
    Memory,
    Origin,
    Owner,
    Recall,
    Repeat,
    SavedTask,
)
from memadmin.models.base import new_id
from memadmin.privacy.ledger.file import Entry
from memadmin.privacy.merging import identity, keys, playbooks, runs, tables
from memadmin.privacy.merging.entanglement import Entanglement
from memadmin.privacy.merging.untangle import restate, take_repeats, untangle
from memadmin.store.change import owner_transaction
from memadmin.store.idempotency import clear_saved_replies
from memadmin.store.plan import Plan, Step

NOT_MERGED = "This id is not merged with this owner. It may have been split off already."
# Of the memories that were written since the merge, staff can choose the side of this many, newest first.
LISTED = 200


@dataclass(frozen=True, slots=True, kw_only=True)
class SplitPlan(Plan):
    """Its steps are the memories that come back. The stamp leaves them out, since they follow from the ticks."""

    holder: Owner
    # The first becomes an owner again, and the rest stay merged with it.
    leaving: list[Owner]
    staying: list[Owner]
    since: datetime
    # Live facts that were written since the merge, each with whether it leaves.
    written_since: list[tuple[Memory, bool]]
    # Memories that go against the id that they were written under.
    refiled: set[UUID]
    tangle: Entanglement
    # Recalls since the merge in which a run was given a memory of the other side.
    leaks: list[Recall]
    # Written since the merge, on runs that both sides used. They may be about either, so they are deleted.
    comments: list[FeedbackComment]
    saved_tasks: list[SavedTask]

    @property
    def head(self) -> Owner:
        return self.leaving[0]

    @property
    def stamp(self) -> str:
        return Plan(context=self.context).stamp

    @property
    def leaked_runs(self) -> int:
        return len({recall.run_id or recall.pk for recall in self.leaks})

    def returning_rows(self, most: int) -> list[Memory]:
        ids = [step.memory.pk for step in self.steps[:most]]
        return list(Memory.objects.filter(pk__in=ids).with_excerpts().order_by("pk"))


def lock_holder(actor: Actor, owner: Owner) -> Owner:
    """In the caller's transaction. What is due expires."""
    with owner_transaction(actor, owner, Action.OWNER_SPLIT) as change:
        holder = change.owner
    holder.reached_by = None
    return holder


def apply_split(actor: Actor, plan: SplitPlan) -> None:
    holder = plan.holder
    head, now, operation = plan.head, actor.now(), new_id()
    clear_saved_replies(holder)
    discard_for_erasure(holder.external_ids, [JobKind.EXPORT])  # It would give one person the other's data.
    tables.end_rows(holder.pks)
    _refile(plan)
    _drop_mixed_records(plan)
    identity.part(holder, plan.leaving, plan.staying, now)
    tables.move_filed(holder, head.pks, head)
    playbooks.part(holder, head)
    tables.follow_parents([holder.pk], head)
    runs.part(holder, head)
    repeats = take_repeats(holder, head)
    # As the system: staff state none of this, and confirm none of it.
    system = acting_at(system_actor(), now)
    with (
        owner_transaction(system, holder, Action.OWNER_UNTANGLE, operation=operation) as stays,
        owner_transaction(system, head, Action.OWNER_UNTANGLE, operation=operation) as goes,
    ):
        untangle(plan.tangle, {False: stays, True: goes})
        for change in (stays, goes):
            restate(change, repeats)
        tables.cut_links(holder, head)
        for change in (stays, goes):
            change.recount()
            keys.narrow(change.owner)
    for each, other in ((holder, head), (head, holder)):
        detail = {"other": other.pk, "memories": plan.tangle.count(each is head)}
        record(actor, Action.OWNER_SPLIT, owner=each, target=each, operation=operation, **detail)


def replay_split(entry: Entry) -> None:
    """The backup may be from before the merge, and then there is nothing to do."""
    actor, [head] = system_actor(), entry.owner_pks
    person = lock_owner(Owner(pk=head))
    if person and person.pk != head and not set(entry.target["stays"]).isdisjoint(map(str, person.pks)):
        refiled = map(UUID, entry.target["refiled"])
        apply_split(actor, plan_split(lock_holder(actor, person), head, None, refiled))


def split_to_match(pks: Iterable[UUID]) -> list[Owner]:
    """For a ledger entry about these ids: the locked owners who have them, parted from all other ids.

    A backup can be from before a merge, or have one that an earlier restore took back.
    """
    wanted, actor = set(pks), system_actor()
    while True:
        people = {owner.pk: owner for pk in sorted(wanted) if (owner := lock_owner(Owner(pk=pk)))}
        strangers = (
            (owner, row)
            for owner in people.values()
            for row in identity.merged_rows(owner)
            if (row.pk in wanted) != (row.merged_with in wanted)
        )
        if (found := next(strangers, None)) is None:
            return list(people.values())
        apply_split(actor, plan_split(lock_holder(actor, found[0]), found[1].pk, None))


def plan_split(
    holder: Owner, merged_pk: UUID, leaves: Collection[str] | None, replayed: Iterable[UUID] = ()
) -> SplitPlan:
    """`replayed` has the memories that staff refiled when they made this split."""
    rows = identity.merged_rows(holder)
    head = next((row for row in rows if row.pk == merged_pk), None)
    if head is None or head.linked_at is None:
        raise NotFound(NOT_MERGED)
    leaving, since = identity.branch_of(head, rows), head.linked_at
    pks = {row.pk for row in leaving}
    recent = Memory.objects.filter(owner=holder, written_at__gte=since, path="")
    listed = list(recent.live().with_excerpts().select_related("agent").order_by("-pk")[:LISTED])
    ticked = [(row, row.filed_under in pks if leaves is None else str(row.pk) in leaves) for row in listed]
    refiled = set(recent.filter(pk__in=list(replayed)).values_list("pk", flat=True))
    for row, goes in ticked:
        if goes != (row.filed_under in pks):
            # With the earlier versions that were written under the same id.
            versions = recent.ended().filter(chain=row.chain, filed_under=row.filed_under)
            refiled |= {row.pk, *versions.values_list("pk", flat=True)}
    tangle = Entanglement(holder, pks, refiled, since)
    recalls = Recall.objects.filter(owner=holder, at__gte=since).only("run", "filed_under", "memory_ids")
    comments = list(FeedbackComment.objects.filter(owner=holder, at__gte=since).order_by("pk"))
    tasks = list(SavedTask.objects.filter(owner=holder, saved_at__gte=since).order_by("pk"))
    shared = runs.used_by_both(
        {*(row.run_id for row in comments), *(row.run_id for row in tasks)}, pks, tangle.leaves
    )
    return SplitPlan(
        steps=tuple(Step.between(row, row.status, status) for row, status in tangle.returning),
        context=(holder.pks, merged_pk, [row.pk for row in (*listed, *comments, *tasks)]),
        holder=holder,
        leaving=leaving,
        staying=[row for row in rows if row.pk not in pks],
        since=since,
        written_since=ticked,
        refiled=refiled,
        tangle=tangle,
        leaks=[each for each in recalls if tangle.foreign(each.memory_ids, each.filed_under in pks)],
        comments=[row for row in comments if row.run_id in shared],
        saved_tasks=[row for row in tasks if row.run_id in shared],
    )


def _refile(plan: SplitPlan) -> None:
    for memory in Memory.objects.filter(pk__in=plan.refiled).only("filed_under"):
        filed_under = plan.head.pk if plan.tangle.leaves[memory.pk] else None
        for model in (Repeat, Origin):
            model.objects.filter(memory=memory, filed_under=memory.filed_under).update(
                filed_under=filed_under
            )
        Memory.objects.filter(pk=memory.pk).update(filed_under=filed_under)


def _drop_mixed_records(plan: SplitPlan) -> None:
    for model, rows in ((FeedbackComment, plan.comments), (SavedTask, plan.saved_tasks)):
        model.objects.filter(pk__in=[row.pk for row in rows]).delete()
    pks = {row.pk for row in plan.leaving}
    recalls = Recall.objects.filter(owner=plan.holder)
    for recall in recalls.filter(at__gte=plan.since).only("filed_under", "memory_ids"):
        if foreign := plan.tangle.foreign(recall.memory_ids, recall.filed_under in pks):
            kept = " ".join(each for each in recall.memory_ids.split() if each not in foreign)
            recalls.filter(pk=recall.pk).update(memory_ids=kept)
    # Upkeep finds again what is still true of either.
    findings = Finding.objects.filter(owner=plan.holder)
    named = findings.values_list("pk", "memory_ids", "filed_under")
    mixed = [pk for pk, ids, filed_under in named if plan.tangle.foreign(ids, filed_under in pks)]
    findings.filter(Q(pk__in=mixed) | Q(found_at__gte=plan.since)).delete()
