"""Refuses a source's future writes. A block is kept as a keyed hash, so it holds no address."""

import re
from collections.abc import Iterable
from typing import cast
from uuid import UUID

from django.db import transaction

from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid
from memadmin.models.memories import Memory
from memadmin.models.rules import Proposal
from memadmin.models.sources import Fingerprint
from memadmin.review.sources import By, example_of
from memadmin.store import fingerprints
from memadmin.store.fingerprints import SourceField

BLOCKABLE = (By.SENDER, By.DOMAIN, By.REF)
_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)+")


def blocked_among(by: By, names: Iterable[str]) -> set[str]:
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


def set_blocked(actor: Actor, by: By, name: str, blocked: bool) -> bool:
    """Whether that changed anything."""
    actor.require_reviewer()
    limits.check_text("name", name, limits.SOURCE_REF_CHARS, required=True)
    if by not in BLOCKABLE:
        raise Invalid("A run cannot be blocked. Block its source, or revoke its agent's key.")
    if by is By.DOMAIN and not _DOMAIN.fullmatch(name):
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
        action = "source.block" if blocked else "source.unblock"
        digest = fingerprints.of_source(field, name)
        record(actor, action, by=by.value, fingerprint=digest, example=example)
    return True


@transaction.atomic
def lift(actor: Actor, digest: str) -> bool:
    """Unblock by the hash, which is all that may be left of the name. Whether it was blocked."""
    actor.require_reviewer()
    limits.check_text("lift", digest, limits.NAME_CHARS)
    lifted, _ = Fingerprint.objects.filter(digest=digest, reason=fingerprints.Reason.BLOCKED).delete()
    if lifted:
        record(actor, "source.unblock", fingerprint=digest)
    return bool(lifted)
