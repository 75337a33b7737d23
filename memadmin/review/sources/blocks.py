"""Blocking a source's future writes, and listing the blocks. A block is stored as a keyed hash."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, cast
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind
from memadmin.core.errors import Invalid, SourceBlocked
from memadmin.models import AuditEvent, Fingerprint, Memory, Proposal, Refusal, Staff
from memadmin.review.sources.queries import GroupBy, example_of
from memadmin.review.sources.ranking import WINDOW
from memadmin.store import fingerprints
from memadmin.store.fingerprints import SourceField

BLOCKABLE = (GroupBy.SENDER, GroupBy.DOMAIN, GroupBy.REF)
_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)+")
_COLUMNS = ("pk", *(by.column for by in BLOCKABLE))


def blocked_among(by: GroupBy, names: Iterable[str]) -> set[str]:
    if by not in BLOCKABLE:
        return set()
    named = {fingerprints.of_source(cast(SourceField, by.value), name): name for name in names}
    return {named[digest] for digest in fingerprints.look_up(named)}


def from_blocked(rows: Iterable[Memory | Proposal]) -> set[UUID]:
    """The ids of those rows whose source would be refused today."""
    stopped_by = {
        row.pk: fingerprints.blocks_on(row.source_ref, row.source_sender, row.source_domain) for row in rows
    }
    blocks = fingerprints.look_up({digest for digests in stopped_by.values() for digest in digests})
    return {pk for pk, digests in stopped_by.items() if not blocks.keys().isdisjoint(digests)}


def is_from_blocked(row: Memory | Proposal) -> bool:
    return bool(from_blocked([row]))


def set_blocked(actor: Actor, by: GroupBy, name: str, blocked: bool) -> bool:
    """Whether that changed anything."""
    actor.require_reviewer()
    limits.check_text("name", name, limits.SOURCE_REF_CHARS, required=True)
    if by not in BLOCKABLE:
        raise Invalid("A run cannot be blocked. Block its source, or revoke its agent's key.")
    if by is GroupBy.DOMAIN and not _DOMAIN.fullmatch(name):
        raise Invalid("That is not a domain. Give one such as example.com, without a scheme or an @.")
    field = cast(SourceField, by.value)
    # A row's id lets the list of blocks show the name for as long as that row is kept.
    example = example_of(by, name)
    with transaction.atomic():
        if fingerprints.is_blocked(field, name) == blocked:
            return False
        if blocked:
            fingerprints.block(field, name, actor.now())
        else:
            fingerprints.unblock(field, name)
        action = Action.SOURCE_BLOCK if blocked else Action.SOURCE_UNBLOCK
        digest = fingerprints.of_source(field, name)
        record(actor, action, by=by.value, fingerprint=digest, example=example)
    return True


@transaction.atomic
def remove_block(actor: Actor, digest: str) -> bool:
    """Unblock by the hash, which is all that may be left of the name. Whether it was blocked."""
    actor.require_reviewer()
    limits.check_text("lift", digest, limits.NAME_CHARS)
    lifted, _ = Fingerprint.objects.filter(digest=digest, reason=fingerprints.Reason.BLOCKED).delete()
    if lifted:
        record(actor, Action.SOURCE_UNBLOCK, fingerprint=digest)
    return bool(lifted)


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


def list_blocks(actor: Actor) -> QuerySet[Fingerprint]:
    actor.require_staff()
    return Fingerprint.objects.filter(reason=fingerprints.Reason.BLOCKED)


def describe_block(actor: Actor, rows: list[Fingerprint]) -> list[Block]:
    actor.require_staff()
    blocks = {row.digest: Block(row.digest, row.at) for row in rows}
    logged = AuditEvent.objects.filter(action=Action.SOURCE_BLOCK, detail__fingerprint__in=list(blocks))
    events = {event.detail["fingerprint"]: event for event in logged.order_by("pk")}
    by_staff = {digest: int(e.actor_id) for digest, e in events.items() if e.actor_kind == ActorKind.STAFF}
    staff = Staff.objects.in_bulk(by_staff.values())
    for digest, event in events.items():
        blocks[digest].by, blocks[digest].staff = event.detail["by"], staff.get(by_staff.get(digest))
    examples = [event.detail["example"] for event in events.values() if event.detail.get("example")]
    named = [
        *Memory.objects.filter(pk__in=examples).values_list(*_COLUMNS),
        *Refusal.objects.filter(pk__in=examples).values_list(*_COLUMNS),
        *Refusal.objects.filter(code=SourceBlocked.code).order_by("-pk").values_list(*_COLUMNS)[:WINDOW],
    ]
    for (by, name), example in _names_in(named).items():
        if block := blocks.get(fingerprints.of_source(cast(SourceField, by.value), name)):
            block.by, block.name, block.example = by.value, name, example
    return list(blocks.values())


def _names_in(rows: list[tuple[Any, ...]]) -> dict[tuple[GroupBy, str], UUID | None]:
    names: dict[tuple[GroupBy, str], UUID | None] = {}
    for pk, *values in rows:
        for by, value in zip(BLOCKABLE, values, strict=True):
            if value:
                names[by, value] = pk
            for parent in _parents(value) if by is GroupBy.DOMAIN else ():
                names.setdefault((by, parent), None)
    return names


def _parents(domain: str) -> Iterator[str]:
    while "." in (domain := domain.partition(".")[2]):
        yield domain
