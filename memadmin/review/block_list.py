"""The blocks that stand. A block holds no name, so each is named from a row that its source left."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast
from uuid import UUID

from django.db.models import QuerySet

from memadmin.core.actors import Actor
from memadmin.core.errors import SourceBlocked
from memadmin.core.vocabulary import ActorKind
from memadmin.models.audit import AuditEvent
from memadmin.models.memories import Memory
from memadmin.models.sources import Fingerprint, Refusal
from memadmin.models.staff import Staff
from memadmin.review.blocking import BLOCKABLE
from memadmin.review.source_list import WINDOW
from memadmin.review.sources import By
from memadmin.store import fingerprints
from memadmin.store.fingerprints import SourceField

_COLUMNS = ("pk", *(by.column for by in BLOCKABLE))


@dataclass
class Block:
    digest: str
    at: datetime
    by: str = ""
    staff: Staff | None = None
    # Empty if the source has never written, or all that it wrote is gone.
    name: str = ""
    # A row of this very source, for a link to its page. A subdomain's row names a block but is not one.
    example: UUID | None = None


def standing_blocks(actor: Actor) -> QuerySet[Fingerprint]:
    actor.require_staff()
    return Fingerprint.objects.filter(reason=fingerprints.Reason.BLOCKED)


def describe(actor: Actor, standing: list[Fingerprint]) -> list[Block]:
    actor.require_staff()
    blocks = {row.digest: Block(row.digest, row.at) for row in standing}
    logged = AuditEvent.objects.filter(action="source.block", detail__fingerprint__in=list(blocks))
    events = {event.detail["fingerprint"]: event for event in logged.order_by("pk")}
    by_staff = {digest: int(e.actor_id) for digest, e in events.items() if e.actor_kind == ActorKind.STAFF}
    staff = Staff.objects.in_bulk(by_staff.values())
    for digest, event in events.items():
        blocks[digest].by, blocks[digest].staff = event.detail["by"], staff.get(by_staff.get(digest))
    examples = [event.detail["example"] for event in events.values() if event.detail.get("example")]
    rows = [
        *Memory.objects.filter(pk__in=examples).values_list(*_COLUMNS),
        *Refusal.objects.filter(pk__in=examples).values_list(*_COLUMNS),
        *Refusal.objects.filter(code=SourceBlocked.code).order_by("-pk").values_list(*_COLUMNS)[:WINDOW],
    ]
    for (by, name), example in _names_in(rows).items():
        if block := blocks.get(fingerprints.of_source(cast(SourceField, by.value), name)):
            block.by, block.name, block.example = by.value, name, example
    return list(blocks.values())


def _names_in(rows: list[tuple[Any, ...]]) -> dict[tuple[By, str], UUID | None]:
    names: dict[tuple[By, str], UUID | None] = {}
    for pk, *values in rows:
        for by, value in zip(BLOCKABLE, values, strict=True):
            if value:
                names[by, value] = pk
            for parent in _parents(value) if by is By.DOMAIN else ():
                names.setdefault((by, parent), None)
    return names


def _parents(domain: str) -> Iterator[str]:
    while "." in (domain := domain.partition(".")[2]):
        yield domain
