"""The keyed hash chain's arithmetic, and the copy of its head that is kept outside the database."""

import hmac
import json
import os
import tempfile
from datetime import UTC
from functools import cache
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from memadmin.models.audit import AuditEvent, AuditSeal


class Head(NamedTuple):
    position: int
    digest: str


START = Head(0, "")
UNREADABLE = Head(-1, "")


@cache
def _key(fingerprint_key: str) -> bytes:
    return hmac.digest(fingerprint_key.encode(), b"audit-chain", "sha256")


def extend(head: Head, event: AuditEvent) -> Head:
    content = [
        head.position + 1,
        head.digest,
        event.pk,
        event.at.astimezone(UTC).isoformat(timespec="microseconds"),
        event.action,
        event.actor_kind,
        event.actor_id,
        event.owner_id,
        event.target_type,
        event.target_id,
        event.operation,
        event.detail,
    ]
    message = json.dumps(content, sort_keys=True, separators=(",", ":"), default=str).encode()
    return Head(head.position + 1, hmac.digest(_key(settings.FINGERPRINT_KEY), message, "sha256").hex())


def head_in_database() -> Head:
    last = AuditSeal.objects.order_by("-position").first()
    return Head(last.position, last.digest) if last else START


def holds(head: Head) -> bool:
    return head == START or AuditSeal.objects.filter(position=head.position, digest=head.digest).exists()


def _anchor_path() -> Path:
    return Path(settings.LEDGER_DIR) / "audit-head"


def read_anchor() -> Head:
    """A chain that has lost its end is still a sound chain. Only this copy shows that it was longer."""
    try:
        position, _, digest = _anchor_path().read_text().strip().partition(" ")
        return Head(int(position), digest)
    except FileNotFoundError:
        return START
    except ValueError:
        return UNREADABLE


def write_anchor(head: Head) -> None:
    path = _anchor_path()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".audit-head-")
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(f"{head.position} {head.digest}\n")
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
