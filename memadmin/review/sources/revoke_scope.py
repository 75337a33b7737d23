"""The rows that a revocation concerns, in groups that do not affect each other. It reads no text."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from datetime import datetime
from itertools import chain, groupby
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import BooleanField, Case, Exists, OuterRef, Q, When

from memadmin.audit.actions import Action
from memadmin.core.enums import ActorKind, Status
from memadmin.jobs.groups import connected, packed
from memadmin.models import Memory, Repeat, Transition
from memadmin.models.memories import status_as_of
from memadmin.review.sources.queries import SourceGroup
from memadmin.review.sources.replay import in_words_of

# One import can hold more memories than a statement can take parameters.
_BATCH = 2_000
# Each owner of a batch is looked up with each subject of it.
_OWNERS_IN_A_BATCH = 50


class Row(NamedTuple):
    pk: UUID
    owner_id: UUID
    chain: UUID
    slot: str
    shared_slot: str
    digest: str
    path: str
    # By the clock, since taking the owner's lock expires what is due.
    status: str
    is_theirs: bool
    was_active: bool
    # Another source repeated it, or the customer confirmed it.
    is_restated: bool

    @property
    def is_inert(self) -> bool:
        """The source's own, and it has neither displaced nor absorbed anything. Most claims are."""
        return self.is_theirs and not (self.was_active or self.is_restated)


class Group(NamedTuple):
    owner_id: UUID
    # The rows from which the group is found again.
    seeds: list[UUID]
    rows: list[Row]

    @property
    def is_simple(self) -> bool:
        """Nothing can come back, so it needs no replay. Such a group has one row."""
        return all(row.is_theirs and not row.is_restated for row in self.rows)


class Scope:
    def __init__(self, source: SourceGroup, now: datetime) -> None:
        self._source = source
        steps = Transition.objects.filter(memory=OuterRef("pk"), cancelled=False, to_status=Status.ACTIVE)
        confirmed = steps.filter(Q(actor_kind=ActorKind.OWNER) | Q(action=Action.CLAIM_CONFIRM))
        repeated = Repeat.objects.filter(memory=OuterRef("pk")).exclude(source.sent)
        self._rows = Memory.objects.order_by().values_list(
            *Row._fields[:7],
            status_as_of(now),
            _is(source.wrote),
            Exists(steps),
            _is(Q(Exists(repeated)) | Q(Exists(confirmed))),
        )

    def all_groups(self) -> Iterator[Group]:
        """From what the source wrote, what it renewed, and the claims that its writes closed."""
        source = self._source
        seeds = {row.pk: row for row in self._read(source.wrote)}
        others = set(Repeat.objects.filter(source.sent, source_trusted=True).values_list("memory", flat=True))
        if owners := {row.owner_id for row in seeds.values() if not row.is_inert}:
            written = Memory.objects.filter(source.wrote)
            operations = Transition.objects.filter(memory__in=written, from_status="").values("operation")
            closed = Transition.objects.filter(operation__in=operations, from_status=Status.CLAIMED)
            others.update(pk for pk, owner in closed.values_list("memory", "owner") if owner in owners)
        return self._groups([*seeds.values(), *self._with("pk", others - seeds.keys())])

    def groups_of(self, seeds: Collection[UUID]) -> Iterator[Group]:
        return self._groups(self._with("pk", seeds))

    def _groups(self, seeds: list[Row]) -> Iterator[Group]:
        seeds.sort(key=attrgetter("owner_id.int", "pk.int"))
        yield from (Group(row.owner_id, [row.pk], [row]) for row in seeds if row.is_inert)
        by_owner = groupby((row for row in seeds if not row.is_inert), key=attrgetter("owner_id"))
        for batch in packed((list(rows) for _, rows in by_owner), lambda rows: 1, _OWNERS_IN_A_BATCH):
            yield from self._around([*chain.from_iterable(batch)])

    def _around(self, seeds: list[Row]) -> Iterator[Group]:
        """With the rows whose status the seeds could have affected, and those that could stand in their way."""
        in_chains = [row for row in self._with("chain", {row.chain for row in seeds}) if not row.is_inert]
        related = {row.pk: row for row in in_chains}
        subjects = {(row.owner_id, row.slot or row.shared_slot) for row in in_chains}
        texts = {(row.owner_id, row.digest) for row in in_chains}
        for field, wanted in (("slot", subjects), ("digest", texts)):
            owners, values = {owner for owner, _ in wanted}, {value for _, value in wanted} - {""}
            for row in self._with(field, values, owner__in=owners):
                if (row.owner_id, getattr(row, field)) in wanted and not row.is_inert:
                    related[row.pk] = row
        is_seed, links = {row.pk for row in seeds}, _other_links(related)
        for rows in connected([*related.values()], lambda row: _keys(row, links)):
            group = Group(rows[0].owner_id, [row.pk for row in rows if row.pk in is_seed], rows)
            if group.is_simple:
                yield from (Group(row.owner_id, [row.pk], [row]) for row in rows if row.pk in is_seed)
            elif group.seeds:
                yield group

    def _read(self, condition: Q) -> list[Row]:
        return [*map(Row._make, self._rows.filter(condition).iterator(_BATCH))]

    def _with(self, field: str, values: Iterable[object], **lookups: Any) -> list[Row]:
        batches = packed(values, lambda value: 1, _BATCH)
        return [row for batch in batches for row in self._read(Q(**{f"{field}__in": batch}, **lookups))]


def _is(condition: Q) -> Case:
    return Case(When(condition, then=True), default=False, output_field=BooleanField())


def _keys(row: Row, links: dict[UUID, list[Hashable]]) -> Iterator[Hashable]:
    # Any page may take the room that another needs.
    own = (row.chain, row.slot, row.shared_slot, row.digest, row.path and "pages")
    return ((row.owner_id, key) for key in (*own, *links.get(row.pk, ())) if key)


def _other_links(rows: dict[UUID, Row]) -> dict[UUID, list[Hashable]]:
    """The judge ties together rows that share no chain, subject or text."""
    links: dict[UUID, list[Hashable]] = defaultdict(list)
    if all(row.is_theirs and not row.is_restated for row in rows.values()):
        return links
    judged, written = set[tuple[UUID, UUID]](), list[tuple[UUID, UUID]]()
    for batch in packed(rows, lambda pk: 1, _BATCH):
        for repeat in Repeat.objects.filter(memory__in=batch).exclude(text="").select_related("memory"):
            reworded = in_words_of(repeat, repeat.memory)
            links[repeat.memory_id] += [reworded.slot, reworded.shared_slot, reworded.digest]
        steps = Transition.objects.filter(memory__in=batch, cancelled=False).values_list(
            "memory", "operation"
        )
        judged.update(steps.filter(to_status=Status.SUPERSEDED, before__has_key="judge_reason"))
        written += steps.filter(from_status="", to_status=Status.ACTIVE)
    operations = {operation for _, operation in judged}
    for pk, operation in (*judged, *written):
        if operation in operations:
            links[pk].append(operation)
    return links
