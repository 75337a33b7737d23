"""Keeps an upload from its preview to its import, encrypted with a key that only the browser or a job has."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import IO
from uuid import UUID

from cryptography.fernet import Fernet, InvalidToken
from django.db.models import Q

from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict
from memadmin.jobs.queue import is_being_imported
from memadmin.models import Job, UploadPart
from memadmin.models.base import new_id
from memadmin.transfer.files.text import Opener
from memadmin.transfer.importer import import_memories
from memadmin.transfer.records import NeedsChoice, Options, Report

HELD_FOR = timedelta(minutes=30)
_GONE = "That upload is no longer held: it was imported, cancelled, erased or too old. Choose the file again."


@dataclass(frozen=True, slots=True)
class Upload:
    """A file's preview or result, or why it cannot be read as chosen. It is held while it has a ticket."""

    outcome: Report | NeedsChoice
    ticket: str = ""


def preview_upload(actor: Actor, chunks: Iterable[bytes], options: Options) -> Upload:
    with readable(chunks) as opener:
        return Upload(_preview(actor, opener, options), hold(actor, opener))


def preview_again(actor: Actor, ticket: str, options: Options) -> Upload:
    with readable(held(actor, ticket)) as opener:
        return Upload(_preview(actor, opener, options), ticket)


def import_upload(
    actor: Actor, ticket: str, options: Options, *, name: str = "", seen: str | None = None
) -> Upload:
    """`seen` is the preview's stamp. If that is out of date, this returns a new preview instead."""
    with readable(held(actor, ticket)) as opener:
        if seen is not None or options.sync:
            preview = _preview(actor, opener, options)
            if not isinstance(preview, Report) or preview.stamp != seen:
                return Upload(preview, ticket)
        # Of two requests with one ticket, one is refused.
        if not delete(ticket):
            raise Conflict(_GONE)
        return Upload(import_memories(actor, opener, options, name=name))


def _preview(actor: Actor, opener: Opener, options: Options) -> Report | NeedsChoice:
    try:
        return import_memories(actor, opener, options, dry_run=True)
    except NeedsChoice as question:
        return question


@contextmanager
def readable(chunks: Iterable[bytes]) -> Iterator[Opener]:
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


def hold(actor: Actor, opener: Opener) -> str:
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


def held(actor: Actor, ticket: str) -> Iterator[bytes]:
    actor.require_admin()
    upload, key = _parsed(ticket)
    parts = UploadPart.objects.filter(upload=upload).exclude(_expired(actor))
    ids = list(parts.order_by("number").values_list("pk", flat=True))
    try:
        for part_id in ids:
            yield key.decrypt(bytes(parts.get(pk=part_id).sealed))
    except (InvalidToken, UploadPart.DoesNotExist):
        raise Conflict(_GONE) from None
    if not ids:
        raise Conflict(_GONE)


def discard(actor: Actor, ticket: str) -> bool:
    """False if it was no longer held."""
    actor.require_admin()
    if is_being_imported(upload_id(ticket)):
        raise Conflict("This file is being imported. To stop that, cancel it under Background work.")
    return delete(ticket)


def delete(ticket: str) -> bool:
    return bool(UploadPart.objects.filter(upload=upload_id(ticket)).delete()[0])


def is_held(actor: Actor, ticket: str) -> bool:
    return UploadPart.objects.filter(upload=upload_id(ticket)).exclude(_expired(actor)).exists()


def upload_id(ticket: str) -> UUID:
    return _parsed(ticket)[0]


def _expired(actor: Actor) -> Q:
    """The time for which it is held starts again when a job on it ends."""
    jobs = Job.objects.exclude(upload=None).exclude(finished_at__lte=actor.now() - HELD_FOR)
    return Q(expires_at__lte=actor.now()) & ~Q(upload__in=jobs.values("upload"))


def discard_expired(actor: Actor) -> None:
    actor.require_admin()
    UploadPart.objects.filter(_expired(actor)).delete()


def _parsed(ticket: str) -> tuple[UUID, Fernet]:
    upload, _, key = ticket.partition(".")
    try:
        return UUID(upload), Fernet(key)
    except ValueError:
        raise Conflict(_GONE) from None
