"""What is held about an owner, read for the owner themselves."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from memadmin.access.rows import memories_for, with_status
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.vocabulary import Kind, Status
from memadmin.models.history import Recall
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.models.rules import PlaybookVersion, Proposal
from memadmin.models.transcripts import TranscriptEvent
from memadmin.privacy.permissions import require_the_owner

_SEARCH_WORDS = 8
_WORD_CHARS = 100


@dataclass(frozen=True, slots=True)
class Holdings:
    unconfirmed: QuerySet[Memory]
    remembered: QuerySet[Memory]
    earlier: QuerySet[Memory]
    rules: QuerySet[PlaybookVersion]
    suggested_rules: QuerySet[Proposal]
    conversations: QuerySet[TranscriptEvent]


def holdings_of(actor: Actor, query: str = "") -> Holdings:
    """Everything, or what has every word of the query."""
    require_the_owner(actor)
    now, own = actor.now(), Q(owner_id=UUID(actor.id))
    memories = memories_for(actor).filter(_has_words(query, "subject", "path", "text", "evidence"))
    claimed, active = with_status(Status.CLAIMED, now), with_status(Status.ACTIVE, now)
    return Holdings(
        unconfirmed=memories.filter(claimed).exclude(kind=Kind.WORKING),
        remembered=memories.filter(active | claimed & Q(kind=Kind.WORKING)),
        earlier=memories.exclude(claimed | active),
        rules=PlaybookVersion.objects.filter(own, _has_words(query, "text")).select_related("playbook"),
        suggested_rules=Proposal.objects.filter(own, _has_words(query, "new", "reason")),
        conversations=TranscriptEvent.objects.filter(own, _has_words(query, "text")),
    )


def holdings_to_download(actor: Actor, owner: Owner) -> Holdings:
    holdings = holdings_of(actor)
    record(actor, "owner.export", owner=owner, target=owner, format="html")
    return holdings


def rivals_of(owner: Owner, claims: Collection[Memory], now: datetime) -> dict[UUID, list[Memory]]:
    """The active rows that each claim would replace."""
    if not claims:
        return {}
    active = Memory.objects.filter(with_status(Status.ACTIVE, now), owner=owner)
    named = Memory.objects.filter(owner=owner, pk__in=[claim.replaces_id for claim in claims])
    chain_of: dict[UUID | None, UUID] = dict(named.values_list("pk", "chain"))
    slots, chains = {claim.slot for claim in claims} - {""}, {claim.chain for claim in claims}
    rows = list(active.filter(Q(slot__in=slots) | Q(chain__in=chains | set(chain_of.values()))))
    return {
        claim.pk: [
            row
            for row in rows
            if (row.slot and row.slot == claim.slot)
            or row.chain in (claim.chain, chain_of.get(claim.replaces_id))
        ]
        for claim in claims
    }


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
