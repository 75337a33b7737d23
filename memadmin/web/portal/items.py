"""Turns an owner's rows into what the portal shows of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memadmin.core import frontmatter
from memadmin.core.vocabulary import STANDING, Status
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.privacy import choices
from memadmin.privacy.holdings import last_uses, rivals_of
from memadmin.web.portal import words

_OPENING_LINES = 40


@dataclass(frozen=True, slots=True)
class Item:
    memory: Memory
    title: str
    summary: str
    # Where it came from, who confirmed it and when it was last used.
    story: list[str]
    ending: str
    stands: bool
    is_claim: bool
    can_confirm: bool
    can_correct: bool
    rivals: list[Memory]


def items_of(owner: Owner, memories: Sequence[Memory], now: datetime) -> list[Item]:
    used = last_uses(owner, memories)
    rivals = rivals_of(owner, [memory for memory in memories if choices.can_confirm(memory)], now)
    return [_item(memory, now, used.get(memory.pk), rivals.get(memory.pk, [])) for memory in memories]


def _opening(page: str) -> str:
    """The first lines of a page as one, without the marks of Markdown's headings and lists."""
    lines = frontmatter.split(page)[1].split("\n", _OPENING_LINES)[:_OPENING_LINES]
    return " · ".join(filter(None, (line.lstrip("#*- ").strip() for line in lines)))


def _item(memory: Memory, now: datetime, last_used: datetime | None, rivals: list[Memory]) -> Item:
    status = memory.status_as_of(now)
    stands = status in STANDING
    return Item(
        memory,
        title=words.title(memory),
        summary=_opening(memory.text) if memory.is_page else memory.text,
        story=list(filter(None, (words.origin(memory), words.confirmation(memory), words.use(last_used)))),
        ending=words.ending(status),
        stands=stands,
        is_claim=status == Status.CLAIMED,
        can_confirm=stands and choices.can_confirm(memory),
        can_correct=stands and choices.can_correct(memory),
        rivals=rivals,
    )
