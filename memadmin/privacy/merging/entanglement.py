"""Reads from the transitions what two sides' memories have done to each other since they were merged."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from uuid import UUID

from memadmin.audit.actions import Action
from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.models import Memory, Owner, Transition

_FIELDS = "owner filed_under chain status slot digest path source_trusted written_at last_observed_at"


class Entanglement:
    """A side is True for the ids that leave, and False for those that stay."""

    def __init__(
        self, holder: Owner, leaving: Collection[UUID], refiled: Collection[UUID], since: datetime
    ) -> None:
        self.since = since
        self.rows = {
            row.pk: row for row in Memory.objects.filter(owner=holder).only(*_FIELDS.split()).order_by("pk")
        }
        self.leaves = {pk: (row.filed_under in leaving) != (pk in refiled) for pk, row in self.rows.items()}
        self.steps: dict[UUID, list[Transition]] = defaultdict(list)
        self._operations: dict[UUID, list[Transition]] = defaultdict(list)
        for step in Transition.objects.filter(owner=holder, at__gte=since, cancelled=False).order_by("pk"):
            if step.memory_id in self.rows:
                self.steps[step.memory_id].append(step)
                self._operations[step.operation].append(step)
        chains: dict[UUID, list[Memory]] = defaultdict(list)
        for row in self.rows.values():
            chains[row.chain].append(row)
        self._chains = chains
        # Each holds rows of both sides, oldest first.
        self.shared_chains = [
            rows for rows in chains.values() if len({self.leaves[row.pk] for row in rows}) > 1
        ]
        # Rows that ended for the other side's sake, each with the status that it gets back.
        self.returning = list(self._returning())

    def count(self, side: bool) -> int:
        return sum(leaves == side for leaves in self.leaves.values())

    @property
    def shared_pages(self) -> list[list[Memory]]:
        """The chains of pages that were edited on top of the other side's text."""
        pages = (rows for rows in self.shared_chains if rows[0].is_page)
        return [rows for rows in pages if any(row.written_at >= self.since for row in rows)]

    def foreign(self, hex_ids: str, side: bool) -> set[str]:
        return {each for each in hex_ids.split() if self.leaves.get(UUID(each), side) != side}

    def former_chain(self, row: Memory) -> UUID:
        earlier = (step.before["chain"] for step in self.steps[row.pk] if "chain" in step.before)
        return UUID(next(earlier, str(row.chain)))

    def is_joint(self, step: Transition) -> bool:
        """Whether it was part of a merge, or of an operation on both sides."""
        return step.action == Action.OWNER_MERGE or any(self._of_other_side(step))

    def _returning(self) -> Iterator[tuple[Memory, str]]:
        taken: set[tuple[bool, object]] = set()
        for row in self.rows.values():
            if row.status == Status.ACTIVE:
                taken |= self._places(row, row.chain)
        endings = filter(
            None, (self._ending(row) for row in self.rows.values() if row.status not in LIVE_STATUSES)
        )
        # The latest first: of two that want one place, it is the one that was said last.
        for step in sorted(
            endings, key=lambda step: (self.rows[step.memory_id].last_observed_at, step.pk), reverse=True
        ):
            row = self.rows[step.memory_id]
            if not self._is_others_doing(row, step) or self._has_successor(row, step):
                continue
            status = step.from_status or (Status.ACTIVE if row.source_trusted else Status.CLAIMED)
            places = self._places(row, self.former_chain(row)) if status == Status.ACTIVE else set()
            if places.isdisjoint(taken):
                taken |= places
                yield row, status

    def _places(self, row: Memory, chain: UUID) -> set[tuple[bool, object]]:
        return {(self.leaves[row.pk], place) for place in (row.slot, chain) if place}

    def _ending(self, row: Memory) -> Transition | None:
        last = next(
            (step for step in reversed(self.steps[row.pk]) if step.from_status != step.to_status), None
        )
        return last if last and last.from_status in ("", *LIVE_STATUSES) else None

    def _of_other_side(self, step: Transition) -> Iterator[Transition]:
        side = self.leaves[step.memory_id]
        return (other for other in self._operations[step.operation] if self.leaves[other.memory_id] != side)

    def _is_others_doing(self, row: Memory, ending: Transition) -> bool:
        if row.status == Status.RETRACTED:
            # "Keep the older" takes the mark off the older fact, and then retracts the newer.
            marks = (
                step.before.get("outdated_by_id")
                for step in self._of_other_side(ending)
                if step.pk < ending.pk
            )
            return str(row.pk) in marks
        if row.status != Status.SUPERSEDED:
            return False
        side, versions = self.leaves[row.pk], self._chains[row.chain]
        is_shared = any(self.leaves[each.pk] != side for each in versions)
        if ending.action == Action.OWNER_MERGE or not ending.from_status:
            # Folded into its twin, or it arrived after a newer fact. An import's own history stays history.
            own_is_active = any(
                self.leaves[each.pk] == side and each.status == Status.ACTIVE for each in versions
            )
            return is_shared and not own_is_active and ending.action != Action.MEMORY_IMPORT
        # What replaced it may have left with a third id, in an earlier split.
        was_replaced = is_shared and ending.from_status == Status.ACTIVE
        return was_replaced or any(step.to_status in LIVE_STATUSES for step in self._of_other_side(ending))

    def _has_successor(self, row: Memory, ending: Transition) -> bool:
        """Whether a row of its own side took its place, in the same operation or later."""
        side, wanted = self.leaves[row.pk], {Status.ACTIVE, ending.from_status or Status.ACTIVE}
        return any(
            step.to_status in wanted
            and (
                step.operation == ending.operation
                or (step.pk > ending.pk and step.from_status != step.to_status)
            )
            and not (step.operation == ending.operation and self._ended_before(other, ending))
            for other in self._chains[row.chain]
            if other is not row and self.leaves[other.pk] == side
            for step in self.steps[other.pk]
        )

    def _ended_before(self, row: Memory, ending: Transition) -> bool:
        """In a batch, an earlier write of its own side is no successor."""
        own = self._ending(row) if row.status not in LIVE_STATUSES else None
        return own is not None and own.pk < ending.pk
