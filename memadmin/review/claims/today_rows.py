"""What a list shows of today's items, in the same few queries for any number of cards."""

from collections.abc import Sequence
from dataclasses import dataclass

from memadmin.core.actors import Actor
from memadmin.models import Memory, RecallScore
from memadmin.review.claims.groups import COUNTED, count_groups
from memadmin.review.claims.queue import QueueFilter, QueueTab, filter_queue, reserved_by_others
from memadmin.review.claims.today import Item

_FIELDS = (
    *("path", "queued", "restricted", "risk", "outdated_by", "source_address", "written_at"),
    *("owner__name", "owner__external_id", "owner__queued_count", "owner__outdated_count"),
)


@dataclass(frozen=True)
class ItemRow:
    item: Item
    # With its owner and an excerpt.
    memory: Memory
    # How many runs were given it lately.
    runs: int
    # The colleague who has it open.
    holder: str
    # A colleague or a triage rule has handed it to the viewer.
    is_mine: bool
    # For a group: its claims, counted up to `COUNTED`.
    claims: int

    @property
    def is_capped(self) -> bool:
        return self.claims == COUNTED

    @property
    def others(self) -> int:
        """The customer's other claims and questions."""
        return self.memory.owner.queued_count + self.memory.owner.outdated_count - 1


def describe_items(actor: Actor, items: Sequence[Item]) -> list[ItemRow]:
    ids = [item.memory.pk for item in items]
    rows = (
        Memory.objects.visible_to(actor).select_related("owner").only(*_FIELDS).with_excerpts().in_bulk(ids)
    )
    runs = dict(RecallScore.objects.filter(memory__in=ids).values_list("memory", "runs"))
    claims = count_groups(actor, {item.memory.pk: item.group for item in items if item.group})
    holders = reserved_by_others(actor, ids)
    mine = set(
        filter_queue(actor, QueueFilter(QueueTab.MINE)).filter(pk__in=ids).values_list("pk", flat=True)
    )
    return [
        ItemRow(item, rows[pk], runs.get(pk, 0), holders.get(pk, ""), pk in mine, claims.get(pk, 0))
        for item, pk in zip(items, ids, strict=True)
        if pk in rows
    ]
