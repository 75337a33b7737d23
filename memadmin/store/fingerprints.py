"""Keyed hashes of rejected, erased and blocked values, which refuse their return without storing them."""

import hmac
import json
import re
from collections.abc import Collection, Iterable
from datetime import datetime
from enum import StrEnum
from typing import Literal

from django.conf import settings

from memadmin.core import hashes
from memadmin.core.sources import Provenance, bare_address, domains_above
from memadmin.core.text.sentences import stands_alone
from memadmin.models import Fingerprint, sql

SourceField = Literal["ref", "sender", "domain"]
_BATCH, _SAVED_AT_ONCE = 300, 2_000
_RELEASED_ADDRESS = re.compile(r"<([^<>\s]+@[^<>\s]+)>\s*$")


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


def of_sentence(owner_id: str, text: str) -> str:
    """A fact's text, whatever its subject."""
    return keyed("sentence", owner_id, hashes.text_key(text))


def of_memory(owner_id: str, digest: str, fact_text: str) -> list[str]:
    """What a rejected or erased memory leaves. `fact_text` is empty for a page."""
    sentence = [of_sentence(owner_id, fact_text)] if stands_alone(fact_text) else []
    return [of_text(owner_id, digest), *sentence]


def matching_memory(owner_id: str, digest: str, fact_text: str) -> list[str]:
    """Every fingerprint that would keep this memory out."""
    found = [of_text(owner_id, digest)]
    if fact_text:
        found.append(of_sentence(owner_id, fact_text))
    # Version 0.1.0 kept only this of a sentence that had no subject.
    if (without_subject := hashes.digest(fact_text)) != digest and stands_alone(fact_text):
        found.append(of_text(owner_id, without_subject))
    # Agents read a fact as `- subject: text`, and may write it back like that.
    subject, colon, text = fact_text.removeprefix("- ").partition(": ")
    if colon:
        found.append(of_text(owner_id, hashes.digest(text, subject=subject)))
    return found


def of_path(owner_id: str, path: str) -> str:
    return keyed("path", owner_id, path)


def of_run(owner_id: str, run_name: str) -> str:
    return keyed("run", owner_id, run_name)


def of_owner(owner_id: str) -> str:
    return keyed("owner", owner_id)


def short_of_owner(owner_id: str) -> str:
    """A short form of the owner's fingerprint, for long lists in which a collision does no harm."""
    return of_owner(owner_id)[:10]


def of_source(field: SourceField, value: str) -> str:
    return keyed("source", field, value if field == "ref" else bare_address(value))


def of_provenance(provenance: Provenance) -> list[str]:
    return blocks_on(provenance.source.ref, provenance.source.sender, provenance.domain)


def blocks_on(ref: str, sender: str, domain: str) -> list[str]:
    """Every block that would stop this source. A block on a domain covers its subdomains."""
    named: list[tuple[SourceField, str]] = [("ref", ref), ("sender", sender)]
    named += [("domain", each) for each in domains_above(domain)]
    digests = [of_source(field, value) for field, value in named if value]
    # Version 0.1.0 hashed `a@b (Name)` and `mailto:a@b` as they were written.
    bracketed = _RELEASED_ADDRESS.search(sender)
    as_released = (bracketed[1] if bracketed else sender).strip().casefold()
    if as_released != bare_address(sender):
        digests.append(keyed("source", "sender", as_released))
    return digests


def look_up(digests: Collection[str]) -> dict[str, Fingerprint]:
    listed, found = list(digests), {}
    for start in range(0, len(listed), _BATCH):
        among, values = sql.one_of("digest", listed[start : start + _BATCH])
        found.update({row.digest: row for row in sql.select(Fingerprint, f"WHERE {among}", values)})
    return found


def any_of(digests: Collection[str]) -> sql.Read:
    return sql.exists(f"SELECT 1 FROM memadmin_fingerprint WHERE digest IN ({sql.marks(digests)})", digests)


def latest(found: Iterable[Fingerprint | None]) -> Fingerprint | None:
    """The strictest of the fingerprints that an owner's ids have of one thing."""
    return max(filter(None, found), key=lambda mark: (mark.reason == Reason.STOPPED, mark.at), default=None)


def save_fingerprints(digests: Iterable[str], reason: Reason, at: datetime) -> None:
    listed = list(dict.fromkeys(sorted(digests)))  # An erasure's are sorted already, which makes this quick.
    each = "json_each" if sql.database().vendor == "sqlite" else "json_array_elements_text"
    for start in range(0, len(listed), _SAVED_AT_ONCE):
        # SQLite needs the WHERE to tell the ON of a conflict from that of a join.
        sql.rows(
            f"INSERT INTO memadmin_fingerprint (digest, reason, at) SELECT value, %s, %s FROM {each}(%s) WHERE true "
            "ON CONFLICT (digest) DO UPDATE SET reason = excluded.reason, at = excluded.at RETURNING 1",
            [reason.value, at, json.dumps(listed[start : start + _SAVED_AT_ONCE])],
        )


def delete_fingerprints(digests: Collection[str], reason: Reason) -> int:
    return Fingerprint.objects.filter(digest__in=digests, reason=reason.value).delete()[0]


def block(field: SourceField, value: str, at: datetime) -> None:
    save_fingerprints([of_source(field, value)], Reason.BLOCKED, at)
