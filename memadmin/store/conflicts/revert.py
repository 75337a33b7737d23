"""Takes back a wrong replacement or a wrong fold, so that both facts stand."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import F, Q, QuerySet

from memadmin.audit.actions import Action
from memadmin.core import hashes
from memadmin.core.enums import LIVE_STATUSES, Kind, Mode, Outcome, SourceClass, Status
from memadmin.core.errors import Conflict, Problem
from memadmin.core.judge import Subjects
from memadmin.core.policy import Policy
from memadmin.core.sources import Source
from memadmin.models import Memory, Repeat, Transition
from memadmin.models.base import new_id
from memadmin.store.change import Change
from memadmin.store.conflicts.resolve import ONE_VALUE, can_stand_together, mode_beside
from memadmin.store.derived.fields import expiry_for
from memadmin.store.plan import Effect, Plan, Step
from memadmin.store.supersede import confirmation_fields
from memadmin.store.write.pipeline import Write, write


class Reinstatement:
    """A replaced fact comes back beside the one that is active in its chain. Raises Conflict if it cannot."""

    def __init__(self, replaced: Memory, policy: Policy, now: datetime) -> None:
        if not was_replaced(replaced):
            raise Conflict("This is not a replaced fact now, so there is nothing to take back.")
        self.replaced = replaced
        chain = list(
            Memory.objects.filter(chain=replaced.chain).defer("text", "evidence", "metadata").order_by("pk")
        )
        current = next((row for row in chain if row.status_as_of(now) == Status.ACTIVE), None)
        if current is None:
            raise Conflict("Nothing is active in its place any more. Restore it instead.")
        self.current = current
        self._check(policy, now)
        history = Transition.objects.filter(memory__chain=replaced.chain, cancelled=False)
        steps = list(history.order_by("pk"))
        own = self._own_rows(chain, steps)
        # Its earlier versions, and the claims against it.
        self.leaving = [row for row in chain if row.pk in own and row != replaced]
        self.staying = [row for row in chain if row.pk not in own]
        self.unpinned = self._inherited_pins(steps) if replaced.pinned else []

    @property
    def returns_pin(self) -> bool:
        return self.current in self.unpinned

    @property
    def plan(self) -> Plan:
        steps = [
            Step(Effect.RESTORED, self.replaced, Status.ACTIVE),
            Step(Effect.CHANGED, self.current, Status.ACTIVE),
        ]
        return Plan.of(steps, self.returns_pin)

    def _check(self, policy: Policy, now: datetime) -> None:
        replaced = self.replaced
        if replaced.fixed_expiry and replaced.fixed_expiry <= now:
            raise Conflict("It named its own end, which has passed.")
        same = Memory.objects.with_status(Status.ACTIVE, now).filter(
            owner=replaced.owner_id, digest=replaced.digest
        )
        if same.exists():
            raise Conflict("The same text is active again, so there is nothing to take back.")
        if not can_stand_together(replaced, self.current, policy) or _only_value_is_taken(
            replaced.owner_id, replaced.subject, policy, now
        ):
            raise Conflict(ONE_VALUE)

    def _own_rows(self, chain: list[Memory], steps: list[Transition]) -> set[UUID]:
        """Chains merge when one fact replaces several, so ask which rows shared its chain when it ended."""
        ended = {step.memory_id: step.pk for step in steps if step.from_status != step.to_status}
        moment = ended.get(self.replaced.pk, UUID(int=0))
        chain_then = {
            step.memory_id: step.before["chain"]
            for step in reversed(steps)
            if step.pk > moment and "chain" in step.before
        }
        now_in = str(self.replaced.chain)
        was_in = chain_then.get(self.replaced.pk, now_in)
        earlier = {
            row.pk
            for row in chain
            if row.status not in LIVE_STATUSES
            and ended.get(row.pk, moment) < moment
            and chain_then.get(row.pk, now_in) == was_in
        }
        claims = {
            row.pk for row in chain if (row.status, row.replaces_id) == (Status.CLAIMED, self.replaced.pk)
        }
        return {self.replaced.pk, *earlier, *claims}

    def _inherited_pins(self, steps: list[Transition]) -> list[Memory]:
        """The staying rows with a pin, unless somebody pinned one of them for its own sake."""
        pinned = {row.pk: row for row in self.staying if row.pinned}
        by_hand = any(
            step.memory_id in pinned
            and step.before.get("pinned") is False
            and "supersedes_id" not in step.before
            for step in steps
        )
        return [] if by_hand else list(pinned.values())


def was_replaced(memory: Memory) -> bool:
    """A fact that was believed, or would have been had it not arrived late. A closed claim never was."""
    is_fact = memory.kind == Kind.SEMANTIC and not memory.is_page
    return (
        is_fact and memory.status == Status.SUPERSEDED and bool(memory.confirmed_at or memory.source_trusted)
    )


def reinstate(change: Change, replaced_id: UUID | str, seen: str) -> Plan:
    """Restore a replaced fact in a separate chain, so that erasing one of the two does not erase the other."""
    replaced, policy = change.get(replaced_id), change.policy
    change.filter(chain=replaced.chain)
    found = Reinstatement(replaced, policy, change.now)
    found.plan.require_seen(seen)
    chain, own = new_id(), {replaced.pk, *(row.pk for row in found.leaving)}
    for row in change.adopt(found.staying):
        fields: dict[str, Any] = {
            link: None for link in ("supersedes_id", "replaces_id") if getattr(row, link) in own
        }
        if row in found.unpinned:
            fields |= {"pinned": False, "expires_at": _next_expiry(change, row)}
        if row == found.current:
            fields["mode"] = mode_beside(row, policy)
        if fields:
            change.step(row, **fields)
    for row in change.adopt(found.leaving):
        change.step(row, chain=chain)
    change.flush()
    fields = {"chain": chain, "mode": mode_beside(replaced, policy)}
    if replaced.confirmed_at is None or (replaced.expires_at and replaced.expires_at <= change.now):
        fields |= {**confirmation_fields(change, replaced), "expires_at": _next_expiry(change, replaced)}
    change.step(replaced, status=Status.ACTIVE, **fields)
    change.note(replaced)
    change.flush()
    return change.applied


def folded_wordings(memory: Memory) -> QuerySet[Repeat]:
    """A wording that has been taken back lies with the row that was made of it, and is older than that row."""
    return Repeat.objects.filter(memory=memory, at__gte=memory.written_at).exclude(text="")


def plan_unfold(repeat: Repeat, policy: Policy, now: datetime) -> Plan:
    trusted = policy.source_class(repeat.source_type) is SourceClass.TRUSTED
    is_active = trusted and not _only_value_is_taken(repeat.owner_id, repeat.subject, policy, now)
    subjects = Subjects.of(policy.subjects)
    listed = subjects.find(repeat.subject) if subjects.is_single(repeat.subject) else None
    row = Memory(text=repeat.text, subject=listed.name if listed else repeat.subject)
    return Plan.of([Step(Effect.CREATED, row, Status.ACTIVE if is_active else Status.CLAIMED)])


def unfold(change: Change, memory_id: UUID | str, repeat_id: UUID, seen: str) -> Plan:
    """Store a folded wording as if its source had written it with `add`, through the write policy."""
    folded_into = change.get(memory_id)
    repeat = folded_wordings(folded_into).filter(pk=repeat_id).first()
    if repeat is None:
        raise Conflict("This wording has already been stored on its own, or has been erased.")
    plan = plan_unfold(repeat, change.policy, change.now)
    plan.require_seen(seen)
    wanted = plan.steps[0].memory
    for same in change.filter(
        digest=hashes.digest(wanted.text, subject=wanted.subject), status__in=LIVE_STATUSES
    ):
        raise Conflict("This wording is already stored on its own.", memory_id=same.pk)
    row = _write_wording(change, repeat, folded_into)
    kept = {
        "agent_id": repeat.agent_id,
        "run_id": repeat.run_id,
        "source_named_type": repeat.source_named_type,
    }
    change.amend(row, written_by_id=None, **kept)
    is_active = folded_into.status == Status.ACTIVE
    change.step(folded_into, mode=mode_beside(folded_into, change.policy) if is_active else folded_into.mode)
    change.amend(folded_into, repeats=folded_into.repeats - 1)
    # It no longer backs the other fact, and is erased with the new row.
    Repeat.objects.filter(pk=repeat.pk).update(memory=row)
    change.note(row)
    change.flush()
    return change.applied


def refold(change: Change, operation: UUID) -> None:
    """If the undone operation was an `unfold`, put its text back on the repeat."""
    steps = Transition.objects.filter(owner=change.owner, operation=operation, action=Action.MEMORY_UNFOLD)
    rows = {bool(was): pk for was, pk in steps.order_by("pk").values_list("from_status", "memory")}
    if len(rows) == 2:
        folded_into = change.get(rows[True])
        wording = Repeat.objects.filter(memory=rows[False], at__lt=F("memory__written_at"))
        change.amend(folded_into, repeats=folded_into.repeats + wording.update(memory=folded_into))


def _write_wording(change: Change, repeat: Repeat, folded_into: Memory) -> Memory:
    expires_at = folded_into.fixed_expiry
    if expires_at and expires_at <= change.now:
        raise Conflict("It named its own end, which has passed.")
    request = Write(
        source=Source(repeat.source_type, repeat.source_ref, repeat.source_sender, repeat.source_url),
        mode=Mode.ADD,
        expires_at=expires_at,
        audience=folded_into.audience,
        internal=folded_into.internal,
        **{
            name: getattr(repeat, name) for name in ("text", "subject", "evidence", "metadata", "observed_at")
        },
    )
    try:
        written = write(change, request)
    except Problem as problem:
        # A new error, or the refusal would be counted against a source that has sent nothing.
        raise Conflict(f"This wording cannot be stored. {problem.detail}") from None
    if written.outcome == Outcome.REPEATED or written.replaced:
        raise Conflict("This wording cannot be stored beside the customer’s other facts.")
    return written.memory


def _only_value_is_taken(owner_id: UUID, subject: str, policy: Policy, now: datetime) -> bool:
    subjects = Subjects.of(policy.subjects)
    if not (subjects.is_single(subject) and (listed := subjects.find(subject))):
        return False
    slots = {hashes.slot(Kind.SEMANTIC, subject=name) for name in (subject, listed.name)}
    active = Memory.objects.with_status(Status.ACTIVE, now).filter(owner=owner_id)
    return active.filter(Q(slot__in=slots) | Q(shared_slot__in=slots)).exists()


def _next_expiry(change: Change, memory: Memory) -> datetime | None:
    fixed = memory.fixed_expiry if memory.fixed_expiry and memory.fixed_expiry > change.now else None
    return expiry_for(memory, change.policy, Status.ACTIVE, change.now, fixed)
