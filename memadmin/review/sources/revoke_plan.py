"""What revoking a source does to each owner's memories, and doing it."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any
from uuid import UUID

from memadmin.core import limits, values
from memadmin.core.enums import LIVE_STATUSES, Mode, Status
from memadmin.core.paths import folders_above
from memadmin.core.policy import STAFF_SOURCE, USER_SOURCE, Policy
from memadmin.core.risk import Risk
from memadmin.jobs.groups import packed
from memadmin.models import Memory, Repeat, Transition
from memadmin.models.base import Sourced, new_id
from memadmin.review.sources.queries import REVOCABLE, SourceGroup
from memadmin.review.sources.replay import Statement, replay, text_key
from memadmin.review.sources.revoke_scope import Row, Scope
from memadmin.store.change import Change
from memadmin.store.derived.fields import derive_from_text, expiry_for
from memadmin.store.plan import Effect, Plan, Step, rows_to_change
from memadmin.store.revocations import Revocations

_SOURCE_FIELDS = ("agent_id", "run_id", *(field.name for field in Sourced._meta.fields))
# One import can hold more memories than a statement can take parameters.
_BATCH = 2_000


@dataclass(frozen=True, slots=True)
class Part:
    """Steps that are taken together or not at all."""

    owner_id: UUID
    seeds: list[UUID]
    steps: list[Step]
    is_simple: bool

    @property
    def stamp(self) -> str:
        return Plan.of(self.steps, self.owner_id).stamp


def plan_parts(
    source: SourceGroup, policy: Policy, now: datetime, seeds: Collection[UUID] | None = None
) -> list[Part]:
    """An owner's parts come together, the simple ones first, as those can make room for what comes back.

    With `seeds` it plans their parts again, with rows that can be changed. The plan of a whole
    source can be large, so its stored rows have only their ids and statuses loaded.
    """
    scope, revocations, parts = Scope(source, now), Revocations(), []
    groups = scope.all_groups() if seeds is None else scope.groups_of(seeds)
    for batch in packed(groups, lambda group: len(group.rows), _BATCH):
        ids = [row.pk for group in batch if seeds is not None or not group.is_simple for row in group.rows]
        rows = rows_to_change(ids)
        history = _history([row.pk for group in batch if not group.is_simple for row in group.rows])
        for group in batch:
            going = [row for row in group.rows if row.is_theirs and row.status in REVOCABLE]
            steps = [
                Step.between(rows.get(row.pk) or _outline(row), row.status, Status.RETRACTED) for row in going
            ]
            if not group.is_simple:
                found = {row.pk: rows[row.pk] for row in group.rows}
                events = [event for pk in found for event in history[pk]]
                live = replay(found, events, partial(_is_revoked, source, revocations))
                staying = [
                    found[row.pk] for row in group.rows if row.status in LIVE_STATUSES and not row.is_theirs
                ]
                steps += _returning(live, staying, [found[row.pk] for row in going], policy, now)
            if steps and not group.is_simple and seeds is None:
                steps = [*map(_outlined, steps)]
            if steps:
                parts.append(Part(group.owner_id, group.seeds, steps, group.is_simple))
    return sorted(parts, key=lambda part: (part.owner_id.int, not part.is_simple))


def _history(ids: list[UUID]) -> dict[UUID, list[Repeat | Transition]]:
    history: dict[UUID, list[Repeat | Transition]] = defaultdict(list)
    for batch in packed(ids, lambda pk: 1, _BATCH):
        for events in (Transition.objects.filter(cancelled=False), Repeat.objects.all()):
            for event in events.filter(memory__in=batch):
                history[event.memory_id].append(event)
    return history


def _is_revoked(source: SourceGroup, revocations: Revocations, row: Memory | Repeat) -> bool:
    is_rejected = isinstance(row, Memory) and row.status == Status.REJECTED
    return source.includes(row) or (revocations.cover_source_of if is_rejected else revocations.cover)(row)


def _outline(row: Row | Memory) -> Memory:
    """Its other fields are deferred."""
    return Memory.from_db("default", ("id", "owner_id", "status"), (row.pk, row.owner_id, row.status))


def _outlined(step: Step) -> Step:
    return step if step.effect is Effect.CREATED else replace(step, memory=_outline(step.memory))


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
    # Only where an active fact goes or something returns can a claim start or stop contradicting one.
    slots = {
        step.memory.slot
        for step in plan.steps
        if not step.memory.is_page
        and (step.memory.status == Status.ACTIVE or step.to_status in LIVE_STATUSES)
    }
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
    _update_contradictions(change, slots - {""})


def _separate_chains(change: Change, returning: dict[Memory, str]) -> dict[UUID, UUID]:
    """The chain for each row. One write that replaced two facts had merged their chains."""
    in_chain: dict[UUID, dict[UUID, Memory]] = defaultdict(dict)
    change.flush()
    for chains in packed({row.chain for row in returning}, lambda chain: 1, _BATCH):
        # Asked for the owner too, SQLite would read all of their rows.
        rows = Memory.objects.filter(chain__in=chains).order_by("pk")
        for row in change.adopt(row for row in rows if row.owner_id == change.owner.pk):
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
    batches = packed(slots, lambda slot: 1, _BATCH)
    rows = [row for some in batches for row in change.filter(slot__in=some, status__in=LIVE_STATUSES)]
    active = {row.slot for row in rows if row.status == Status.ACTIVE}
    for claim in (row for row in rows if row.status == Status.CLAIMED):
        if bool(claim.risk & Risk.CONTRADICTS) != (claim.slot in active) and (
            claim.slot in active or not claim.replaces_id
        ):
            change.step(claim, risk=claim.risk ^ int(Risk.CONTRADICTS))
