"""Keeps an upload from its preview to its import, encrypted with a key that only the browser has."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import IO
from uuid import UUID

from cryptography.fernet import Fernet, InvalidToken

from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict
from memadmin.models import UploadPart
from memadmin.models.base import new_id
from memadmin.transfer.files.text import Opener
from memadmin.transfer.importer import import_memories
from memadmin.transfer.records import Options, Report

HELD_FOR = timedelta(minutes=30)
_GONE = "That upload is no longer held: it was imported, cancelled or too old. Choose the file again."


def preview_upload(actor: Actor, chunks: Iterable[bytes], options: Options) -> tuple[Report, str]:
    """What importing it would do, and the ticket to do it with. What would add nothing is not held."""
    with _readable(chunks) as opener:
        report = import_memories(actor, opener, options, dry_run=True)
        return report, _hold(actor, opener) if report.added else ""


def import_upload(
    actor: Actor, ticket: str, options: Options, *, name: str = "", seen: str | None = None
) -> tuple[Report, str]:
    """`seen` is the preview's stamp. If that is out of date, this returns a new preview and ticket instead."""
    with _readable(_take(actor, ticket)) as opener:
        if (
            seen is not None
            and (report := import_memories(actor, opener, options, dry_run=True)).stamp != seen
        ):
            return report, _hold(actor, opener) if report.added else ""
        return import_memories(actor, opener, options, name=name), ""


@contextmanager
def _readable(chunks: Iterable[bytes]) -> Iterator[Opener]:
    """The content, in an anonymous temporary file."""
    with tempfile.TemporaryFile() as file:
        file.writelines(chunks)
        file.flush()
        yield partial(_rewound, file)


def _rewound(file: IO[bytes]) -> IO[bytes]:
    """Readers never overlap, so they can share the file position."""
    view = open(file.fileno(), "rb", closefd=False)  # noqa: SIM115
    view.seek(0)
    return view


def _hold(actor: Actor, opener: Opener) -> str:
    """Returns the ticket for it, which holds the only copy of the key."""
    actor.require_admin()
    discard_expired(actor)
    upload, key = new_id(), Fernet.generate_key()
    with opener() as file:
        for number, chunk in enumerate(iter(partial(file.read, limits.MIB), b"")):
            sealed = Fernet(key).encrypt(chunk)
            UploadPart.objects.create(
                upload=upload, number=number, sealed=sealed, expires_at=actor.now() + HELD_FOR
            )
    return f"{upload.hex}.{key.decode()}"


def _take(actor: Actor, ticket: str) -> Iterator[bytes]:
    """The content, once. Of two requests with one ticket, one is refused."""
    actor.require_admin()
    upload, key = _parsed(ticket)
    parts = UploadPart.objects.filter(upload=upload, expires_at__gt=actor.now())
    ids = list(parts.order_by("number").values_list("pk", flat=True))
    try:
        for part_id in ids:
            yield key.decrypt(bytes(parts.get(pk=part_id).sealed))
    except (InvalidToken, UploadPart.DoesNotExist):
        raise Conflict(_GONE) from None
    if not parts.delete()[0]:
        raise Conflict(_GONE)


def discard(actor: Actor, ticket: str) -> None:
    actor.require_admin()
    UploadPart.objects.filter(upload=_parsed(ticket)[0]).delete()


def discard_expired(actor: Actor) -> None:
    actor.require_admin()
    UploadPart.objects.filter(expires_at__lte=actor.now()).delete()


def _parsed(ticket: str) -> tuple[UUID, Fernet]:
    upload, _, key = ticket.partition(".")
    try:
        return UUID(upload), Fernet(key)
    except ValueError:
        raise Conflict(_GONE) from None
