"""Keeps the reply to a change, so that a retry gets it again and changes nothing."""

import hmac
import os
from dataclasses import dataclass
from datetime import datetime, timedelta

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.db import connection

from memadmin.core.errors import Conflict, Invalid
from memadmin.models import KeptReply, Owner
from memadmin.store import fingerprints

KEPT_FOR = timedelta(hours=1)
# Stands for the owner of a request that names several. Any owner's erasure empties its reply.
SEVERAL_OWNERS = "\x00"
_NONCE_BYTES = 12
_RESERVE = (
    "INSERT INTO memadmin_keptreply (id, request_digest, owner_print, status, expires_at) "
    "VALUES (%s, %s, %s, 0, %s) ON CONFLICT (id) DO NOTHING"
)


@dataclass(frozen=True, slots=True)
class IdempotencyKey:
    """One caller's use of one idempotency key. Take its steps in the transaction of the change."""

    id: str
    request_digest: str
    cipher: AESGCM

    @classmethod
    def derive(cls, api_secret: str, idempotency_key: str, request: bytes) -> "IdempotencyKey":
        root = hmac.digest(api_secret.encode(), idempotency_key.encode(), "sha256")
        row, digest, seal = (hmac.digest(root, use, "sha256") for use in (b"row", b"of " + request, b"seal"))
        return cls(row.hex()[:32], digest.hex()[:32], AESGCM(seal))

    def reserve(self, owner_id: str | None, now: datetime) -> tuple[int, bytes] | None:
        """The earlier reply, or None if this is the first request. A concurrent duplicate is waited for."""
        owner_print = "" if owner_id is None else fingerprints.of_owner(owner_id)
        expires_at = connection.ops.adapt_datetimefield_value(now + KEPT_FOR)
        # A loop, since the row that was in the way may be tidied before it is read.
        while True:
            with connection.cursor() as cursor:
                cursor.execute(_RESERVE, [self.id, self.request_digest, owner_print, expires_at])
                if cursor.rowcount:
                    return None
            if kept := KeptReply.objects.filter(pk=self.id).first():
                return kept.status, self._unseal(kept)

    def keep(self, status: int, body: bytes) -> None:
        nonce = os.urandom(_NONCE_BYTES)
        with connection.cursor() as cursor:
            cursor.execute(
                "UPDATE memadmin_keptreply SET status = %s, sealed = %s WHERE id = %s",
                [status, nonce + self.cipher.encrypt(nonce, body, None), self.id],
            )

    def release(self) -> None:
        KeptReply.objects.filter(pk=self.id).delete()

    def _unseal(self, kept: KeptReply) -> bytes:
        if kept.request_digest != self.request_digest:
            raise Invalid("This Idempotency-Key was used for a different request. Use a new one for each.")
        if kept.sealed is None:
            raise Conflict(
                "This request was carried out, and an erasure or a change of readers has since removed its reply."
            )
        sealed = bytes(kept.sealed)
        return self.cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)


def clear_saved_replies(owner: Owner | None) -> None:
    """For an erasure or a change of readers: empty an owner's replies or, when a shared rule is erased, everyone's."""
    rows = KeptReply.objects.exclude(sealed=None)
    if owner:
        rows = rows.filter(owner_print__in=map(fingerprints.of_owner, (*owner.external_ids, SEVERAL_OWNERS)))
    rows.update(sealed=None)
