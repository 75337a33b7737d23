"""What revoking a source does to each owner's memories, and doing it."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q
from django.db.models.functions import Concat

from memadmin.core import limits, values
from memadmin.core.enums import LIVE_STATUSES, Mode, Status
from memadmin.core.paths import folders_above
from memadmin.core.policy import STAFF_SOURCE, USER_SOURCE, Policy
from memadmin.core.risk import Risk
from memadmin.models import Memory, MemoryQuerySet, Repeat, Transition
from memadmin.models.base import Sourced, new_id
from memadmin.review.sources.queries import REVOCABLE, SourceGroup
from memadmin.review.sources.replay import Statement, replay, text_key
from memadmin.store.change import Change
from memadmin.store.derived.fields import derive_from_text, expiry_for
from memadmin.store.plan import Effect, Plan, Step
from memadmin.store.revocations import Revocations

_SOURCE_FIELDS = ("agent_id", "run_id", *(field.name for field in Sourced._meta.fields))
# One import can hold more memories than a statement can take parameters.
_BATCH = 2_000


def plan_owners(
    source: SourceGroup, owner_ids: Collection[UUID], revocations: Revocations, policy: Policy, now: datetime
) -> dict[UUID, Plan]:
    """A plan for each of these owners whose memories would change."""
    related = _related_rows(source, owner_ids)
    rows: dict[UUID, dict[UUID, Memory]] = defaultdict(dict)
    for row in related.with_excerpts():
        rows[row.owner_id][row.pk] = row
    history: dict[UUID, list[Repeat | Transition]] = defaultdict(list)
    for events in (Transition.objects.filter(cancelled=False), Repeat.objects.all()):
        for event in events.filter(memory__in=related):
            history[event.owner_id].append(event)

    def is_revoked(row: Memory | Repeat) -> bool:
        is_rejected = isinstance(row, Memory) and row.status == Status.REJECTED
        return source.includes(row) or (revocations.cover_source_of if is_rejected else revocations.cover)(
            row
        )

    plans = {}
    for owner_id, found in rows.items():
        # By the clock, since taking the owner's lock expires what is due.
        current = [row for row in found.values() if row.status_as_of(now) == row.status]
        going = [row for row in current if source.includes(row) and row.status in REVOCABLE]
        staying = [row for row in current if row.status in LIVE_STATUSES and not source.includes(row)]
        live = replay(found, history[owner_id], is_revoked)
        steps = [Step.between(row, row.status, Status.RETRACTED) for row in going]
        steps += _returning(live, staying, going, policy, now)
        if steps:
            plans[owner_id] = Plan.of(steps)
    return plans


def _related_rows(source: SourceGroup, owner_ids: Collection[UUID]) -> MemoryQuerySet:
    """The rows whose status the source could have affected, and those that could stand in their way."""
    theirs = Memory.objects.filter(owner__in=owner_ids)
    written = theirs.filter(source.wrote)
    renewed = Repeat.objects.filter(source.sent, owner__in=owner_ids, source_trusted=True)
    operations = Transition.objects.filter(memory__in=written, from_status="").values("operation")
    closed = Transition.objects.filter(
        operation__in=operations, owner__in=owner_ids, from_status=Status.CLAIMED
    )
    chains = written.values("chain").union(renewed.values("memory__chain"), closed.values("memory__chain"))
    in_chains = Memory.objects.filter(chain__in=chains)
    subjects = in_chains.annotate(place=Concat("slot", "shared_slot")).exclude(place="").values("place")
    return theirs.filter(
        Q(chain__in=chains) | Q(slot__in=subjects) | Q(digest__in=in_chains.values("digest"))
    )


def _returning(
    live: list[Statement], staying: list[Memory], going: list[Memory], policy: Policy, now: datetime
) -> Iterator[Step]:
    """A live row of another source is never displaced, except a claim that repeats what comes back."""
    taken = {
        key for row in staying if row.status == Status.ACTIVE for key in (row.slot, text_key(row)) if key
    }
    claims = {text_key(row): row for row in staying if row.status == Status.CLAIMED}
    tree: _PageTree | None = None
    for statement in sorted(live, key=lambda each: each.id):
        status = statement.status
        row = _restated(statement, policy, now) if statement.made_by else statement.row
        if row.status == status or row.status not in ("", Status.SUPERSEDED, Status.CLAIMED):
            continue
        if status == Status.ACTIVE and not (row.confirmed_at or row.source_trusted):
            continue  # An acceptance that has been taken back.
        key, expires_at = (
            text_key(statement.row),
            _return_fields(row, status, policy).get("expires_at", row.expires_at),
        )
        if isinstance(expires_at, datetime) and expires_at <= now:
            continue
        if key in taken or (row.slot in taken if status == Status.ACTIVE else key in claims):
            continue
        if row.is_page and status == Status.ACTIVE:
            tree = tree or _PageTree(row.owner_id, going)
            if not tree.add(row.path):
                continue
        if status == Status.ACTIVE and (repeat := claims.get(key)) and repeat is not row:
            yield Step.between(repeat, repeat.status, Status.SUPERSEDED)
        yield Step.between(row, row.status, status)


def _restated(statement: Statement, policy: Policy, now: datetime) -> Memory:
    """An unsaved row with the revoked row's text, under the source that also stated it."""
    old, made_by, at = statement.row, statement.made_by, statement.at or now
    row = Memory(
        **{
            name: getattr(old, name)
            for name in ("owner_id", "chain", "kind", "subject", "path", "key", "text", "task")
        },
        observed_at=min(at, old.last_observed_at),
        last_observed_at=min(at, old.last_observed_at),
        written_at=at,
        mode=old.mode,
        recall_only=old.recall_only,
        restricted=old.restricted,
        audience=old.audience,
        internal=old.internal,
        pinned=old.pinned and statement.status == Status.ACTIVE,
        fixed_expiry=old.fixed_expiry,
        source_type=USER_SOURCE,
        source_trusted=True,
    )
    for name in _SOURCE_FIELDS if isinstance(made_by, Repeat) else ():
        setattr(row, name, getattr(made_by, name))
    if isinstance(made_by, Repeat):
        row.evidence, row.metadata = made_by.evidence, made_by.metadata
    if old.key and values.FIELD in old.metadata:
        row.metadata = {values.FIELD: old.metadata[values.FIELD]}
    if statement.status == Status.CLAIMED:
        row.risk = old.risk & ~int(Risk.BAD_SOURCE | Risk.CONTRADICTS)
        row.expires_at = expiry_for(row, policy, Status.CLAIMED, at, row.fixed_expiry)
    derive_from_text(row)
    return row


def _return_fields(row: Memory, status: str, policy: Policy) -> dict[str, Any]:
    """A trusted write that has never been active becomes what it would have been when it was written."""
    if status != Status.ACTIVE or row.confirmed_at:
        return {}
    expires_at = expiry_for(row, policy, Status.ACTIVE, row.written_at, row.fixed_expiry)
    return {
        "confirmed_at": row.written_at,
        "confirmed_via": row.source_type,
        "person_backed": row.source_type in (STAFF_SOURCE, USER_SOURCE),
        "expires_at": None if row.pinned else expires_at,
    }


class _PageTree:
    """An owner's active pages. Another page may have taken the place of one that would come back."""

    def __init__(self, owner_id: UUID, going: list[Memory]) -> None:
        pages = Memory.objects.filter(owner=owner_id, status=Status.ACTIVE).exclude(path="")
        leaving = {row.path for row in going if row.status == Status.ACTIVE}
        self._paths = set(pages.values_list("path", flat=True)) - leaving
        self._folders = {folder for path in self._paths for folder in folders_above(path)}

    def add(self, path: str) -> bool:
        """Whether there was room."""
        above = folders_above(path)
        is_full = len(self._paths) >= limits.PAGES_PER_OWNER
        if is_full or path in self._folders or not self._paths.isdisjoint(above):
            return False
        self._paths.add(path)
        self._folders.update(above)
        return True


def apply_plan(change: Change, plan: Plan) -> None:
    """`plan` must have been made while the owner's lock was held."""
    change.adopt(step.memory for step in plan.steps if step.effect is not Effect.CREATED)
    returning = [step for step in plan.steps if step.to_status in LIVE_STATUSES]
    for step in plan.steps:
        if step.to_status not in LIVE_STATUSES:
            change.step(step.memory, status=step.to_status)
    returning.sort(key=lambda step: (step.to_status != Status.ACTIVE, step.memory.written_at))
    chains = _separate_chains(change, {step.memory: step.to_status for step in returning})
    for step in returning:
        row = step.memory
        fields = _return_fields(row, step.to_status, change.policy)
        fields |= {"status": step.to_status, "chain": chains[row.pk], "asked_at": None}
        if step.effect is Effect.CREATED:
            for name, value in (fields | {"status_at": change.now, "owner": change.owner}).items():
                setattr(row, name, value)
            change.add(row)
        else:
            change.step(row, **fields)
    _update_contradictions(
        change, {step.memory.slot for step in plan.steps if not step.memory.is_page} - {""}
    )


def _separate_chains(change: Change, returning: dict[Memory, str]) -> dict[UUID, UUID]:
    """The chain for each row. One write that replaced two facts had merged their chains."""
    in_chain: dict[UUID, dict[UUID, Memory]] = defaultdict(dict)
    for row in _rows_with(change, "chain", list({row.chain for row in returning})):
        in_chain[row.chain][row.pk] = row
    chain_for: dict[tuple[UUID, Hashable], UUID] = {}
    held: set[UUID] = set()
    live = [row for rows in in_chain.values() for row in rows.values() if row.status in LIVE_STATUSES]
    for row in sorted(live, key=lambda row: row.status != Status.ACTIVE):
        if row not in returning and not _follows_its_chain(row, row.status) and row.chain not in held:
            chain_for[row.chain, row.slot or row.pk] = row.chain
            held.add(row.chain)
    found: dict[UUID, UUID] = {}
    moved: dict[Memory, UUID] = {}
    for row, status in returning.items():
        if not row.slot and _follows_its_chain(row, status):
            found[row.pk] = row.chain
            continue
        key = row.chain, row.slot or row.pk
        if key not in chain_for:
            chain_for[key] = new_id() if row.chain in held else row.chain
            held.add(row.chain)
        found[row.pk] = chain_for[key]
        if found[row.pk] != row.chain:
            moved |= dict.fromkeys(_versions_of(row, in_chain[row.chain]), found[row.pk])
    for version, chain in moved.items():
        if version.pk not in found and version.status not in LIVE_STATUSES:
            change.step(version, chain=chain)
    return found


def _follows_its_chain(row: Memory, status: str) -> bool:
    """A draft, or a claim that the judge placed, rivals whatever is active in its chain."""
    return status == Status.CLAIMED and (row.is_page or row.mode == Mode.AUTO)


def _versions_of(row: Memory, chain: dict[UUID, Memory]) -> set[Memory]:
    """They follow it into its new chain, so that erasing it still reaches them."""
    versions, earlier = set(), chain.get(row.supersedes_id or row.pk)
    while earlier and earlier not in versions:
        versions.add(earlier)
        earlier = chain.get(earlier.supersedes_id or earlier.pk)
    return versions | {other for other in chain.values() if row.slot and other.slot == row.slot}


def _update_contradictions(change: Change, slots: set[str]) -> None:
    if not change.owner.claimed_count:
        return
    rows = list(_rows_with(change, "slot", list(slots), status__in=LIVE_STATUSES))
    active = {row.slot for row in rows if row.status == Status.ACTIVE}
    for claim in (row for row in rows if row.status == Status.CLAIMED):
        if bool(claim.risk & Risk.CONTRADICTS) != (claim.slot in active) and (
            claim.slot in active or not claim.replaces_id
        ):
            change.step(claim, risk=claim.risk ^ int(Risk.CONTRADICTS))


def _rows_with(change: Change, field: str, values: Sequence[object], **lookups: object) -> Iterator[Memory]:
    for start in range(0, len(values), _BATCH):
        yield from change.filter(**{f"{field}__in": values[start : start + _BATCH]}, **lookups)
