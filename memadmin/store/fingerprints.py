"""Keyed hashes of rejected, erased and blocked values, which refuse their return without storing them."""

import hmac
import json
from collections.abc import Collection, Iterable
from datetime import datetime
from enum import StrEnum
from typing import Literal

from django.conf import settings

from memadmin.core.sources import Provenance, bare_address
from memadmin.models import Fingerprint, sql

SourceField = Literal["ref", "sender", "domain"]
_BATCH = 300


class Reason(StrEnum):
    REJECTED = "rejected"
    ERASED = "erased"
    # An erased owner who asked not to be remembered again.
    STOPPED = "stopped"
    BLOCKED = "blocked"


def keyed(*parts: str) -> str:
    return hmac.digest(settings.FINGERPRINT_KEY.encode(), "\x00".join(parts).encode(), "sha256").hex()[:32]


def of_text(owner_id: str, digest: str) -> str:
    """`owner_id` is the host's, here and below, since it is all that survives an owner's erasure."""
    return keyed("text", owner_id, digest)


def of_path(owner_id: str, path: str) -> str:
    return keyed("path", owner_id, path)


def of_run(owner_id: str, run_name: str) -> str:
    return keyed("run", owner_id, run_name)


def of_owner(owner_id: str) -> str:
    return keyed("owner", owner_id)


def of_source(field: SourceField, value: str) -> str:
    return keyed("source", field, value if field == "ref" else bare_address(value))


def of_provenance(provenance: Provenance) -> list[str]:
    return blocks_on(provenance.source.ref, provenance.source.sender, provenance.domain)


def blocks_on(ref: str, sender: str, domain: str) -> list[str]:
    """Every block that would stop this source. A block on a domain covers its subdomains."""
    labels = domain.split(".")
    named: list[tuple[SourceField, str]] = [("ref", ref), ("sender", sender)]
    named += [("domain", ".".join(labels[i:])) for i in range(max(1, len(labels) - 1))]
    return [of_source(field, value) for field, value in named if value]


def look_up(digests: Collection[str]) -> dict[str, Fingerprint]:
    listed, found = list(digests), {}
    for start in range(0, len(listed), _BATCH):
        among, values = sql.one_of("digest", listed[start : start + _BATCH])
        found.update({row.digest: row for row in sql.select(Fingerprint, f"WHERE {among}", values)})
    return found


def remember(digests: Iterable[str], reason: Reason, at: datetime) -> None:
    listed = sorted(set(digests))
    each = "json_each" if sql.database().vendor == "sqlite" else "json_array_elements_text"
    for start in range(0, len(listed), _BATCH):
        # SQLite needs the WHERE to tell the ON of a conflict from that of a join.
        sql.rows(
            f"INSERT INTO memadmin_fingerprint (digest, reason, at) SELECT value, %s, %s FROM {each}(%s) WHERE true "
            "ON CONFLICT (digest) DO UPDATE SET reason = excluded.reason, at = excluded.at RETURNING 1",
            [reason.value, at, json.dumps(listed[start : start + _BATCH])],
        )


def forget(digests: Collection[str], reason: Reason) -> None:
    Fingerprint.objects.filter(digest__in=digests, reason=reason.value).delete()


def block(field: SourceField, value: str, at: datetime) -> None:
    remember([of_source(field, value)], Reason.BLOCKED, at)


def unblock(field: SourceField, value: str) -> None:
    forget([of_source(field, value)], Reason.BLOCKED)


def is_blocked(field: SourceField, value: str) -> bool:
    return bool(look_up([of_source(field, value)]))
