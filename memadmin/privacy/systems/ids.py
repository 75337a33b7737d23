"""The ids that another system needs to find its copies, and their encryption while it has yet to delete them."""

import base64
import json
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db.models import Exists, OuterRef
from django.utils.crypto import salted_hmac

from memadmin.models import ErasureNotice, Memory, Origin, Owner, WebhookDelivery
from memadmin.privacy.keyed_hashes import keyed_digest

KEPT_FOR = timedelta(days=45)


@dataclass(frozen=True)
class Ids:
    # Every id that the host has for the person.
    owners: list[str]
    # The ids that imported rows had in their own stores, by the store's name.
    foreign: dict[str, list[str]]

    def for_stores(self, stores: Collection[str]) -> "Ids":
        """No names means every store."""
        wanted = {store.casefold() for store in stores}
        kept = {store: ids for store, ids in self.foreign.items() if not wanted or store.casefold() in wanted}
        return Ids(self.owners, kept)

    def __or__(self, other: "Ids") -> "Ids":
        rows = ((store, row) for ids in (self, other) for store, rows in ids.foreign.items() for row in rows)
        return Ids(sorted({*self.owners, *other.owners}), _by_store(rows))

    @property
    def digest(self) -> str:
        return keyed_digest("ids", self._as_json())

    def seal(self) -> bytes:
        return _cipher().encrypt(self._as_json().encode())

    def _as_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)


def ids_of_owners(owners: Collection[Owner]) -> Ids:
    origins = Origin.objects.filter(owner__in=[owner.pk for owner in owners])
    return Ids(_host_ids(owners), _by_store(origins.values_list("store", "foreign_id")))


def ids_of_memories(owner: Owner, memories: Collection[Memory]) -> Ids:
    """A row that its store has since changed into a fact that stays is not named: deleting it would lose that."""
    going = [memory.pk for memory in memories]
    origins = Origin.objects.filter(owner=owner)
    same_row = origins.filter(store=OuterRef("store"), foreign_id=OuterRef("foreign_id"))
    says_otherwise = Exists(same_row.filter(ended=False).exclude(memory__in=going))
    named = origins.filter(memory__in=going).exclude(says_otherwise, ended=True)
    return Ids(_host_ids([owner]), _by_store(named.values_list("store", "foreign_id")))


def _host_ids(owners: Collection[Owner]) -> list[str]:
    return sorted(each for owner in owners for each in owner.external_ids)


def _by_store(rows: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for store, foreign_id in sorted(set(rows)):
        if foreign_id:
            found.setdefault(store, []).append(foreign_id)
    return found


def read_ids(notice: ErasureNotice, now: datetime) -> Ids | None:
    """None once they are dropped or due to be, or if the fingerprint key has been replaced."""
    if notice.sealed_ids is None or now >= notice.created_at + KEPT_FOR:
        return None
    try:
        return Ids(**json.loads(_cipher().decrypt(bytes(notice.sealed_ids))))
    except InvalidToken:
        return None


def drop_old_ids(now: datetime) -> None:
    """Their notices go on waiting, for a person to confirm."""
    old = ErasureNotice.objects.filter(acknowledged_at=None, created_at__lte=now - KEPT_FOR)
    WebhookDelivery.objects.filter(notice__in=old).delete()
    old.exclude(sealed_ids=None).update(sealed_ids=None)


def _cipher() -> Fernet:
    key = salted_hmac("erased-ids", "", settings.FINGERPRINT_KEY, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
