"""A job's arguments, journal and result. They may be personal, so they are encrypted and soon deleted.

They are in the database, since the server that runs a job need not be the one that is asked for its result.
"""

import base64
import pickle
import zlib
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from cryptography.fernet import Fernet, InvalidToken

from memadmin.core.errors import NotFound
from memadmin.models import JobPart
from memadmin.store import fingerprints

ARGUMENTS, RESULT, PROBLEM = "arguments", "result", "problem"


def seal(job_id: UUID, name: str, value: object) -> JobPart:
    """An unsaved part. Make it before the transaction that saves it."""
    sealed = _cipher(job_id).encrypt(zlib.compress(pickle.dumps(value), 1))
    return JobPart(job_id=job_id, name=name, sealed=sealed)


def read_all(job_id: UUID, name: str, at_once: int = 1) -> Iterator[Any]:
    """In the order that they were saved. No lock or cursor is held between two."""
    parts, cipher, last = JobPart.objects.filter(job=job_id, name=name).order_by("pk"), _cipher(job_id), 0
    while batch := list(parts.filter(pk__gt=last)[:at_once]):
        last = batch[-1].pk
        for part in batch:
            try:
                packed = cipher.decrypt(bytes(part.sealed))
            except InvalidToken:
                raise NotFound("This job's files were encrypted under another key.") from None
            # The cipher authenticates, so only what this installation pickled is unpickled.
            yield pickle.loads(zlib.decompress(packed))


def read(job_id: UUID, name: str) -> Any:
    """None if there is no such part."""
    return next(read_all(job_id, name), None)


def _cipher(job_id: UUID) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(fingerprints.keyed("job", job_id.hex).encode()))
