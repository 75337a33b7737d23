"""Refuses a source's future writes. A block is kept as a keyed hash, so it holds no address."""

import re
from collections.abc import Iterable
from typing import cast

from django.db import transaction

from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid
from memadmin.review.sources import By
from memadmin.store import fingerprints
from memadmin.store.fingerprints import SourceField

BLOCKABLE = (By.SENDER, By.DOMAIN, By.REF)
_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)+")


def blocked_among(by: By, names: Iterable[str]) -> set[str]:
    if by not in BLOCKABLE:
        return set()
    named = {fingerprints.of_source(cast(SourceField, by.value), name): name for name in names}
    return {named[digest] for digest in fingerprints.look_up(named)}


def set_blocked(actor: Actor, by: By, name: str, blocked: bool) -> bool:
    """Whether that changed anything."""
    actor.require_reviewer()
    limits.check_text("name", name, limits.SOURCE_REF_CHARS, required=True)
    if by not in BLOCKABLE:
        raise Invalid("A run cannot be blocked. Block its source, or revoke its agent's key.")
    if by is By.DOMAIN and not _DOMAIN.fullmatch(name):
        raise Invalid("That is not a domain. Give one such as example.com, without a scheme or an @.")
    field = cast(SourceField, by.value)
    with transaction.atomic():
        if fingerprints.is_blocked(field, name) == blocked:
            return False
        if blocked:
            fingerprints.block(field, name, actor.now())
        else:
            fingerprints.unblock(field, name)
        action = "source.block" if blocked else "source.unblock"
        record(actor, action, by=by.value, fingerprint=fingerprints.of_source(field, name))
    return True
