"""Blocking a source's future writes, and listing the blocks. A keyed hash enforces each block."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, cast
from uuid import UUID

from django.db import transaction
from django.db.models import OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid, SourceBlocked
from memadmin.core.redaction import FieldRedactor
from memadmin.core.sources import Source, bare_address, domain_of, domains_above
from memadmin.models import BlockLabel, Fingerprint, Memory, Proposal, Refusal, Staff
from memadmin.review.sources.names import DOMAIN, Name
from memadmin.review.sources.queries import GroupBy, example_of
from memadmin.review.sources.ranking import WINDOW
from memadmin.store import fingerprints
from memadmin.store.fingerprints import SourceField

BLOCKABLE = (GroupBy.SENDER, GroupBy.DOMAIN, GroupBy.REF)


@dataclass
class Block:
    digest: str
    at: datetime
    by: str = ""
    staff: Staff | None = None
    # Empty once an erasure has removed the label, unless the source has been refused since.
    name: str = ""
    # A row from this source, for a link to its page.
    example: UUID | None = None


def blocked_among(by: GroupBy, names: Iterable[str]) -> dict[str, Name]:
    """For each of these sources whose writes are refused, the widest block that refuses them."""
    if by not in BLOCKABLE:
        return {}
    covering = {name: {_digest(*block): block for block in _covering(by, name)} for name in names}
    found = fingerprints.look_up({digest for blocks in covering.values() for digest in blocks})
    return {
        name: block
        for name, blocks in covering.items()
        for digest, block in blocks.items()
        if digest in found
    }


def from_blocked(rows: Iterable[Memory | Proposal]) -> set[UUID]:
    """The ids of those rows whose source would be refused today."""
    blocks_on = cache(fingerprints.blocks_on)
    stopped_by = {row.pk: blocks_on(row.source_ref, row.source_sender, row.source_domain) for row in rows}
    blocks = fingerprints.look_up({digest for digests in stopped_by.values() for digest in digests})
    return {pk for pk, digests in stopped_by.items() if not blocks.keys().isdisjoint(digests)}


def is_from_blocked(row: Memory | Proposal) -> bool:
    return bool(from_blocked([row]))


@transaction.atomic
def set_all_blocked(actor: Actor, names: Sequence[Name], blocked: bool) -> list[Name]:
    """All or none. Returns those that changed."""
    return [(by, name) for by, name in names if set_blocked(actor, by, name, blocked)]


@transaction.atomic
def set_blocked(actor: Actor, by: GroupBy, name: str, blocked: bool) -> bool:
    """Whether that changed anything."""
    actor.require_reviewer()
    limits.check_text("name", name, limits.SOURCE_REF_CHARS, required=True)
    if by not in BLOCKABLE:
        raise Invalid("A run cannot be blocked. Block its source, or revoke its agent's key.")
    if blocked and by is GroupBy.DOMAIN and not DOMAIN.fullmatch(name):
        raise Invalid("That is not a domain. Give one such as example.com, without a scheme or an @.")
    # A write's source is redacted before it is checked against the blocks.
    name = FieldRedactor(current_policy().redact).name(name)
    digest = _digest(by, name)
    if not blocked:
        return remove_block(actor, digest, by=by.value)
    is_new = not fingerprints.look_up([digest])
    label = {"kind": by.value, "name": name if by is GroupBy.REF else bare_address(name)}
    BlockLabel.objects.update_or_create(
        digest=digest, defaults=label | ({"staff_id": actor.staff_id} if is_new else {})
    )
    if is_new:
        fingerprints.block(cast(SourceField, by.value), name, actor.now())
        record(actor, Action.SOURCE_BLOCK, by=by.value, fingerprint=digest, example=example_of(by, name))
    return is_new


@transaction.atomic
def remove_block(actor: Actor, digest: str, **detail: Any) -> bool:
    """Unblock by the hash, which is all that may be left of the name. Whether it was blocked."""
    actor.require_reviewer()
    limits.check_text("lift", digest, limits.NAME_CHARS)
    lifted = fingerprints.delete_fingerprints([digest], fingerprints.Reason.BLOCKED)
    if lifted:
        BlockLabel.objects.filter(digest=digest).delete()
        record(actor, Action.SOURCE_UNBLOCK, fingerprint=digest, **detail)
    return bool(lifted)


def list_blocks(actor: Actor) -> QuerySet[Fingerprint]:
    actor.require_staff()
    return Fingerprint.objects.filter(reason=fingerprints.Reason.BLOCKED)


def describe_blocks(actor: Actor, rows: list[Fingerprint]) -> list[Block]:
    actor.require_staff()
    blocks = {row.digest: Block(row.digest, row.at) for row in rows}
    for by in BLOCKABLE:
        examples = (
            Subquery(model._base_manager.filter(by.is_set, **{by.column: OuterRef("name")}).values("pk")[:1])
            for model in (Memory, Refusal)
        )
        labels = BlockLabel.objects.filter(digest__in=blocks, kind=by.value).select_related("staff")
        for label in labels.annotate(example=Coalesce(*examples)):
            block = blocks[label.digest]
            block.by, block.name, block.staff, block.example = (
                by.value,
                label.name,
                label.staff,
                label.example,
            )
    if not all(block.name for block in blocks.values()):
        _name_from_refusals(blocks)
    return list(blocks.values())


def _name_from_refusals(blocks: dict[str, Block]) -> None:
    refused = Refusal.objects.filter(code=SourceBlocked.code).order_by("-pk")
    for values in set(refused.values_list(*(by.column for by in BLOCKABLE))[:WINDOW]):
        for by, name in (block for pair in zip(BLOCKABLE, values, strict=True) for block in _covering(*pair)):
            if (block := blocks.get(_digest(by, name))) and not block.name:
                block.by, block.name = by.value, name


def _covering(by: GroupBy, name: str) -> list[Name]:
    """The source itself, then each wider one whose block covers it."""
    domain = (
        name if by is GroupBy.DOMAIN else domain_of(Source("", sender=name)) if by is GroupBy.SENDER else ""
    )
    return [(by, name), *((GroupBy.DOMAIN, each) for each in domains_above(domain))]


def _digest(by: GroupBy, name: str) -> str:
    return fingerprints.of_source(cast(SourceField, by.value), name)
