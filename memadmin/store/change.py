"""One operation on one owner's memories: a transaction, a lock, its transitions and its audit event."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, Model, OuterRef, Q

from memadmin.access.actors import acting_at, system_actor
from memadmin.access.lookups import NO_SUCH_MEMORY, lock_or_create_owner, lock_owner, parse_id
from memadmin.access.policy import agent_and_policy
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import audiences
from memadmin.core.actors import Actor
from memadmin.core.audiences import Audience
from memadmin.core.enums import ActorKind, Kind, Status
from memadmin.core.errors import Forbidden, NotFound, Problem
from memadmin.core.policy import Policy
from memadmin.core.risk import Risk
from memadmin.database.lines import write_transaction
from memadmin.models import Agent, Memory, Owner, Run, Transition, sql
from memadmin.models.base import new_id
from memadmin.recall.cache import versions
from memadmin.store.derived import owner_counters, passages
from memadmin.store.derived.fields import TEXT_DERIVED_FIELDS, derive_from_text, waits_for_staff
from memadmin.store.idempotency import clear_saved_replies
from memadmin.store.plan import Effect, Plan, Step
from memadmin.store.triage.verdicts import update_verdicts
from memadmin.store.triage.withdraw import withdraw_acceptances
from memadmin.store.write import ahead


class Change:
    """Rows are changed in memory and written by `flush`, which lets a batch of writes share statements."""

    def __init__(self, actor: Actor, owner: Owner, action: Action, policy: Policy, operation: UUID) -> None:
        self.actor, self.owner, self.action, self.policy, self.operation = (
            actor,
            owner,
            action,
            policy,
            operation,
        )
        self.now = actor.now()
        self.runs: dict[str, Run] = {}
        # The names of runs whose recall log is known to be complete.
        self.runs_caught_up: set[str] = set()
        # The names of runs that will write outside text later in this batch.
        self.runs_writing_outside: set[str] = set()
        # A run has turned out to have read outside text, or an accepted fact has come back.
        self.check_acceptances = False
        self.touched = False
        # A refusal that was counted against its source: the count is committed although the write fails.
        self.counted_refusal: Problem | None = None
        self.turned_away = False
        # A long import turns this off for its batches, and ends with `recount`.
        self.measures_index = True
        self._noted = self._needs_recount = self._check_marks = self._readers_changed = False
        self._index = owner_counters.IndexTally(policy, self.now)
        self._target: Model | None = None
        self._detail: dict[str, object] = {}
        self._known: dict[UUID, Memory] = {}
        self._added: dict[UUID, Memory] = {}
        self._edited: dict[UUID, set[str]] = {}
        self._reindex: dict[UUID, Memory] = {}
        self._records: dict[type[Model], list[Model]] = {}
        self._first_status: dict[UUID, tuple[Memory, str]] = {}
        self._amended: set[UUID] = set()
        self._decided: set[UUID] = set()
        # Set while the steps are a triage rule's: the fields of their transitions that say so.
        self._by_rule: dict[str, object] = {}
        self._after_commit: set[tuple[Callable[[str], None], str]] = set()

    @cached_property
    def agent(self) -> Agent | None:
        return sql.first(Agent, "WHERE id = %s", [self.actor.agent_id]) if self.actor.agent_id else None

    @property
    def applied(self) -> Plan:
        """What has really changed so far: each row's net change of status."""
        rows = self._first_status.values()
        return Plan.of(Step.between(memory, was, memory.status) for memory, was in rows)

    def get(self, memory_id: UUID | str) -> Memory:
        """One of this owner's memories, as it is now that the lock is held."""
        wanted = parse_id(memory_id, NO_SUCH_MEMORY)
        if wanted not in self._known and not self.select("id = %s", [wanted]):
            raise NotFound(NO_SUCH_MEMORY)
        return self._known[wanted]

    def get_visible(self, memory_id: UUID | str) -> Memory:
        """For an id that the actor sent. One that they may not read is not found."""
        memory = self.get(memory_id)
        if not audiences.may_read(self.actor, memory):
            raise NotFound(NO_SUCH_MEMORY)
        return memory

    def audience_for(self, named: Sequence[str] | None) -> Audience:
        """What a write names, or else its agent's default."""
        return self.agent.audience if named is None and self.agent else audiences.clean_audience(named)

    def filter(self, *conditions: Q, **lookups: Any) -> list[Memory]:
        self.flush()
        return self.adopt(Memory.objects.filter(*conditions, owner=self.owner, **lookups).order_by("pk"))

    def select(self, condition: str, params: Iterable[object] = ()) -> list[Memory]:
        """As `filter`, in plain SQL: for an agent's write."""
        self.flush()
        tail = f"WHERE owner_id = %s AND {condition}"
        return self.adopt(sql.select(Memory, tail, [self.owner.pk, *params]))

    def adopt(self, rows: Iterable[Memory]) -> list[Memory]:
        """An identity map: each row has one instance, so every caller sees a change to it."""
        adopted = [self._known.setdefault(row.pk, row) for row in rows]
        for row in adopted:
            if row.owner_id != self.owner.pk:
                raise NotFound(NO_SUCH_MEMORY)
            row.owner = self.owner
        return adopted

    def note(self, target: Model | None = None, **detail: object) -> None:
        """Set the audit event's target and details. It is then written even if no memory changed."""
        self._noted = True
        self._target = target or self._target
        self._detail.update(detail)

    def add(self, memory: Memory) -> None:
        memory.queued = waits_for_staff(memory)
        self._known[memory.pk] = self._added[memory.pk] = memory
        self._count(memory, +1)
        self._log_step(memory, "", {}, self.now)

    def step(self, memory: Memory, *, at: datetime | None = None, **fields: Any) -> Transition:
        """Change a row's status or marks, and record the transition with what undo needs."""
        from_status, was_searchable = memory.status, passages.is_searchable(memory)
        if fields.get("status", from_status) != from_status:
            # A verdict explains one status, so it does not outlive it.
            fields = {"status_at": at or self.now, "judge_reason": "", "judge_level": "", **fields}
            if from_status == Status.ACTIVE:
                fields["outdated_by_id"], self._check_marks = None, True
            fields = {"set_aside": False, **fields}
            if memory.accepted_by and fields["status"] == Status.CLAIMED:
                fields |= {"accepted_by": "", "confirmed_at": None}
        if fields.get("pinned") and fields.get("status", from_status) == Status.ACTIVE:
            fields["expires_at"] = None
        changed = {name: value for name, value in fields.items() if getattr(memory, name) != value}
        before = {name: _storable(getattr(memory, name)) for name in changed if name != "status"}
        self._readers_changed |= bool(changed.keys() & {"audience", "internal"})
        self._count(memory, -1)
        self.amend(memory, **changed)
        self.amend(memory, queued=waits_for_staff(memory))
        if changed.keys() & {"kind", "mode", "outdated_by_id"}:
            derive_from_text(memory)
            self.amend(memory, **{name: getattr(memory, name) for name in TEXT_DERIVED_FIELDS})
            self._check_marks |= self.action == Action.OPERATION_UNDO
        self._count(memory, +1)
        if passages.is_searchable(memory) != was_searchable and memory.pk not in self._added:
            self._reindex[memory.pk] = memory
        return self._log_step(memory, from_status, before, at or self.now)

    def amend(self, memory: Memory, **fields: Any) -> None:
        """Change fields without recording a transition, such as the count of repeats or the risk."""
        self.touched = True
        self._known[memory.pk] = memory
        self._target = self._target or memory
        for name, value in fields.items():
            setattr(memory, name, value)
        if fields and memory.pk not in self._added:
            self._edited.setdefault(memory.pk, set()).update(fields)
            self._amended.add(memory.pk)

    @contextmanager
    def by_triage(self, action: Action, memory: Memory, rule_id: str, **detail: object) -> Iterator[None]:
        """The block's steps are a triage rule's: an operation of their own, which is not the actor's to undo."""
        system, operation = acting_at(system_actor(), self.now), new_id()
        self._by_rule = {
            "operation": operation,
            "action": action,
            "actor_kind": system.kind,
            "actor_id": rule_id,
        }
        try:
            yield
        finally:
            self._by_rule = {}
        record(system, action, owner=self.owner, target=memory, operation=operation, rule=rule_id, **detail)

    def attach(self, row: Model) -> None:
        """Insert a row of history with the next flush."""
        self._records.setdefault(type(row), []).append(row)

    def after_commit(self, callback: Callable[[str], None], argument: str) -> None:
        """Call this, once, when the owner's lock is released: for work that reaches other owners' rows."""
        self._after_commit.add((callback, argument))

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the block raises, the database, this change and the rows that it holds go back to how they were."""
        self.flush()
        mutable = dict | set | list | owner_counters.IndexTally
        own = {
            name: copy(value) if isinstance(value, mutable) else value for name, value in vars(self).items()
        }
        rows = [(row, dict(vars(row))) for row in (self.owner, *self._known.values())]
        try:
            with transaction.atomic():
                yield
                self.flush()
        except Exception:
            for holder, state in ((self, own), *rows):
                vars(holder).update(state)
            raise

    def recount(self) -> None:
        """Call after changing rows in bulk: the owner's counters are then recomputed."""
        self.flush()
        self._known.clear()
        self.touched = self._needs_recount = self._index.unknown = True

    def flush(self) -> None:
        if not (self._edited or self._added or self._reindex or self._records):
            return
        # Rows stop being active before others start, as the unique constraints are checked row by row.
        for memory in sorted(
            (self._known[pk] for pk in self._edited), key=lambda m: m.status == Status.ACTIVE
        ):
            sql.update(memory, self._edited[memory.pk])
        added = list(self._added.values())
        with sql.together():
            sql.insert(added)
            for rows in self._records.values():
                sql.insert(rows)
            passages.add_passages(added, self.policy.languages)
        passages.rebuild_passages(list(self._reindex.values()), self.policy.languages)
        for pending in (self._edited, self._added, self._reindex, self._records):
            pending.clear()

    def finish(self) -> None:
        self.flush()
        has_own_event = self.touched
        if self.check_acceptances and self.owner.accepted_count:
            withdraw_acceptances(self)
        update_verdicts(self._decided)
        if self._readers_changed:
            clear_saved_replies(self.owner)
        if (self._check_marks or self._readers_changed) and self.owner.outdated_count:
            self.update_marks()
        if self._needs_recount:
            owner_counters.recount(self.owner)
        if self.measures_index:
            self._index.apply(self.owner)
        with sql.together():
            if self.touched:
                self.owner.changed_at = self.now
                self._update_version()
                sql.update(self.owner, (*owner_counters.COUNTER_FIELDS, *versions.VERSION_FIELDS))
            if has_own_event or self._noted:
                record(
                    self.actor,
                    self.action,
                    owner=self.owner,
                    target=self._target,
                    operation=self.operation,
                    **self._detail,
                )
        if settings.WEBHOOK_URL and Action.CLAIM_CREATE in settings.WEBHOOK_EXTRA_EVENTS:
            self._announce_claims()

    def _update_version(self) -> None:
        if self._needs_recount:
            versions.start_generation(self.owner)
        else:
            added = {pk for pk, (_, was) in self._first_status.items() if not was}
            versions.note_changes(self.owner, added, self._amended - added)

    def _announce_claims(self) -> None:
        for row in self.applied.rows(Effect.CREATED):
            if row.status == Status.CLAIMED and row.kind == Kind.SEMANTIC:
                risks = [str(flag.name).lower() for flag in Risk(row.risk)]
                about = {
                    "queued": row.queued,
                    "asked": bool(row.asked_at),
                    "page": row.is_page,
                    "risks": risks,
                }
                record(
                    self.actor,
                    Action.CLAIM_CREATE,
                    owner=self.owner,
                    target=row,
                    operation=self.operation,
                    **about,
                )

    def update_marks(self) -> None:
        """A mark names an active fact. When that one ends, it passes to its successor or is taken off.

        It is also taken off if it would tell a reader of a fact that they may not read.
        """
        own = Memory.objects.filter(owner=self.owner)
        newer_is_active = Exists(own.filter(pk=OuterRef("outdated_by"), status=Status.ACTIVE))
        newer_is_narrow = Q(outdated_by__audience__isnull=False) | Q(outdated_by__internal=True)
        for older in self.adopt(own.outdated().filter(~newer_is_active | newer_is_narrow)):
            chain = own.filter(pk=older.outdated_by_id or older.pk).values("chain")
            successor = own.filter(chain__in=chain, status=Status.ACTIVE).exclude(pk=older.pk).first()
            mark = successor.pk if successor and audiences.covers(successor, older) else None
            if mark != older.outdated_by_id:
                self.step(older, outdated_by_id=mark)
        self.flush()

    def _count(self, memory: Memory, sign: int) -> None:
        owner_counters.count(self.owner, memory, sign)
        self._index.count(memory, sign)

    def _log_step(self, memory: Memory, from_status: str, before: dict[str, Any], at: datetime) -> Transition:
        self.touched = True
        self._target = self._target or memory
        self._first_status.setdefault(memory.pk, (memory, from_status))
        step = Transition(
            owner_id=self.owner.pk,
            memory_id=memory.pk,
            from_status=from_status,
            to_status=memory.status,
            at=at,
            operation=self.operation,
            action=self.action,
            actor_kind=self.actor.kind,
            actor_id=self.actor.id,
            before=before,
        )
        for name, value in self._by_rule.items():
            setattr(step, name, value)
        if not self._by_rule:
            self.check_acceptances |= bool(memory.accepted_by) and memory.status == Status.ACTIVE
            self._decided.update([memory.pk] if memory.triaged else ())
        self.attach(step)
        return step


def _storable(value: object) -> object:
    return (
        value.isoformat() if isinstance(value, datetime) else str(value) if isinstance(value, UUID) else value
    )


@contextmanager
def owner_transaction(
    actor: Actor, owner: Owner | str, action: Action, *, create: bool = False, operation: UUID | None = None
) -> Iterator[Change]:
    """Lock an owner, by row or by the host's id, and expire what is due. Work across owners shares an `operation`."""
    if actor.is_privacy_officer:
        if not (action is Action.MEMORY_ERASE or action.startswith("owner.")):
            raise Forbidden("A privacy officer can erase and merge, but not change memories.")
    elif actor.kind is ActorKind.STAFF and not actor.can_review:
        raise Forbidden("An auditor can read, but not change anything.")
    external_id = owner if isinstance(owner, str) else owner.called
    actor.require_owner(external_id)
    with write_transaction(external_id):
        locked = lock_owner(owner)
        if locked is None and not create:
            raise NotFound("There is no such owner. They may have been erased.")
        current = locked or lock_or_create_owner(external_id, actor.now())
        agent, policy = agent_and_policy(actor.agent_id)
        if not actor.may_open(current.external_ids):
            raise Forbidden("This key's owner has just been merged with another, so nothing was changed.")
        _expire_due(current, policy, actor.now())
        change = Change(actor, current, action, policy, operation or new_id())
        change.agent = agent
        refusal = None
        try:
            yield change
        except Problem as problem:
            if problem is not change.counted_refusal or change.touched:
                raise
            refusal = problem
        if locked is None and change.turned_away and not change.touched:
            transaction.set_rollback(True)  # Or refusing an erased owner's writes would store their id again.
        else:
            change.finish()
    ahead.after_transaction()
    for callback, argument in change._after_commit:
        callback(argument)
    if refusal:
        raise refusal


def _expire_due(owner: Owner, policy: Policy, now: datetime) -> None:
    if not owner.has_overdue(now):
        return
    expiry = Change(acting_at(system_actor(), now), owner, Action.MEMORY_EXPIRE, policy, new_id())
    due = expiry.adopt(Memory.objects.filter(owner=owner).overdue(now))
    for memory in due:
        expiry.step(memory, status=Status.EXPIRED, at=max(memory.expires_at or now, memory.status_at))
    expiry.flush()
    owner_counters.recount(owner)
    if due:
        expiry.note(count=len(due))
        expiry.finish()
    else:
        sql.update(owner, owner_counters.COUNTER_FIELDS)
