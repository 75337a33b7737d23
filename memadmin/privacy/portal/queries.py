"""What is held about an owner, read for the owner themselves."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import Kind, Status
from memadmin.models import (
    Memory,
    MemoryQuerySet,
    Owner,
    PlaybookVersion,
    Proposal,
    Recall,
    TranscriptEvent,
    has_status,
)
from memadmin.privacy.permissions import require_the_owner
from memadmin.privacy.withheld import Withheld
from memadmin.recall.transcripts import events_visible_to
from memadmin.store.conflicts.resolve import Question, open_questions, question_of

_QUESTIONS = 3
_SEARCH_WORDS = 8
_WORD_CHARS = 100


@dataclass(frozen=True, slots=True)
class OwnerMemories:
    unconfirmed: MemoryQuerySet
    remembered: MemoryQuerySet
    earlier: MemoryQuerySet
    rules: QuerySet[PlaybookVersion]
    suggested_rules: QuerySet[Proposal]
    conversations: QuerySet[TranscriptEvent]


def get_owner_memories(actor: Actor, owner: Owner, query: str = "") -> OwnerMemories:
    """Everything, or what has every word of the query."""
    require_the_owner(actor)
    now, own = actor.now(), Q(owner_id=UUID(actor.id))
    memories = Memory.objects.visible_to(actor).filter(
        _has_words(query, "subject", "path", "text", "evidence")
    )
    claimed, active = has_status(Status.CLAIMED, now), has_status(Status.ACTIVE, now)
    return OwnerMemories(
        unconfirmed=memories.filter(claimed).exclude(kind=Kind.WORKING),
        remembered=memories.filter(active | claimed & Q(kind=Kind.WORKING)),
        earlier=memories.exclude(claimed | active),
        rules=PlaybookVersion.objects.filter(own, _has_words(query, "text")).select_related("playbook"),
        suggested_rules=Proposal.objects.filter(own, _has_words(query, "new", "reason")),
        conversations=TranscriptEvent.objects.filter(
            own, events_visible_to(actor, owner), _has_words(query, "text")
        ),
    )


def newest_first(rows: QuerySet[Any]) -> tuple[str, ...]:
    return ("-written_at", "-pk") if rows.model is Memory else ("-pk",)


def has_internal_notes(actor: Actor, owner: Owner) -> bool:
    return Withheld(actor, owner).exists()


def record_download(actor: Actor, owner: Owner) -> None:
    record(actor, Action.OWNER_EXPORT, owner=owner, target=owner, format="html")


def get_questions(actor: Actor, owner: Owner, about: Memory | None = None) -> list[Question]:
    """The latest few pairs of facts that may conflict. Answering one brings the next."""
    if not owner.outdated_count:
        return []
    rows, policy = open_questions(Memory.objects.visible_to(actor), actor.now()), current_policy()
    if about:
        rows = rows.filter(Q(pk=about.pk) | Q(outdated_by=about.pk))
    return [question_of(older, policy) for older in rows.order_by("-outdated_by_id", "pk")[:_QUESTIONS]]


def last_uses(owner: Owner, memories: Collection[Memory]) -> dict[UUID, datetime]:
    """Reads the recall log from its newest end, and only as far back as these rows go."""
    wanted = {memory.pk.hex: memory.pk for memory in memories}
    found: dict[UUID, datetime] = {}
    if wanted:
        recalls = Recall.objects.filter(owner=owner, at__gte=min(memory.written_at for memory in memories))
        for at, given in recalls.order_by("-at").values_list("at", "memory_ids").iterator(200):
            found |= {wanted.pop(part): at for part in wanted.keys() & given.split()}
            if not wanted:
                break
    return found


def _has_words(query: str, *fields: str) -> Q:
    condition = Q()
    for word in query.split()[:_SEARCH_WORDS]:
        matches: list[Any] = [_contains(field, word[:_WORD_CHARS]) for field in fields]
        condition &= Q(*matches, _connector=Q.OR)
    return condition


def _contains(field: str, word: str) -> tuple[str, str]:
    if word.isascii():
        return f"{field}__icontains", word
    # SQLite, and PostgreSQL in the C locale, know the case of ASCII letters only.
    cases = ({c, *(other for other in (c.lower(), c.upper()) if len(other) == 1)} for c in word)
    return f"{field}__regex", "".join(f"[{re.escape(''.join(sorted(forms)))}]" for forms in cases)
