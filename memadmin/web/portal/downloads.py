"""An owner's copy of their data: a data file, or a page to read."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import fields
from datetime import datetime
from itertools import chain, islice
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from uuid import UUID

from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from memadmin.access.lookups import get_owner
from memadmin.core.actors import Actor
from memadmin.database.lines import one_at_a_time
from memadmin.database.snapshots import snapshot
from memadmin.models import Memory, Owner, RequestNote
from memadmin.privacy.export import IN_MEMORY_BYTES, ROWS_AT_ONCE, export_tables
from memadmin.privacy.portal.queries import (
    get_owner_memories,
    has_internal_notes,
    newest_first,
    record_download,
)
from memadmin.store.runs import last_used
from memadmin.templatetags.portal import record
from memadmin.web.portal.decorators import owner_view, show
from memadmin.web.portal.labels import item_on_paper
from memadmin.web.responses import export_response

_PAGE_NAME = "my-data.html"


@owner_view
@require_safe
def download_json(request: HttpRequest, actor: Actor, owner: Owner) -> HttpResponseBase:
    return export_response(actor, owner.external_id, "my-data.json")


@owner_view
@require_safe
def download_page(request: HttpRequest, actor: Actor, owner: Owner) -> HttpResponseBase:
    """A long page goes through a file, so that it is never in memory, and a slow reader holds no snapshot."""
    with ExitStack() as cleanup:
        file = cleanup.enter_context(SpooledTemporaryFile(IN_MEMORY_BYTES))
        with one_at_a_time((_PAGE_NAME, owner.pk)), snapshot():
            _write_page(request, actor, get_owner(actor, owner.pk), file)
        record_download(actor, owner)
        is_short = file.tell() <= IN_MEMORY_BYTES
        file.seek(0)
        if is_short:
            disposition = content_disposition_header(True, _PAGE_NAME)
            return HttpResponse(file.read(), headers={"Content-Disposition": disposition})
        cleanup.pop_all()
    return FileResponse(
        file, as_attachment=True, filename=_PAGE_NAME, content_type="text/html; charset=utf-8"
    )


def _write_page(request: HttpRequest, actor: Actor, owner: Owner, file: IO[bytes]) -> None:
    """The template is rendered with a slot in the place of each list, and the rows are then written into these."""
    slot, memories, used = secrets.token_hex(), get_owner_memories(actor, owner), last_used(owner.pk)
    sections = _not_empty(
        (name, _section_rows(actor, name, getattr(memories, name), used))
        for name in (field.name for field in fields(memories))
    )
    records = _not_empty(
        (category, (f"<li>{record(row)}</li>" for row in rows))
        for category, rows in export_tables(actor, owner).items()
    )
    context = {
        "owner": owner,
        "sections": {name: {"slot": slot} for name in sections},
        "on_paper": True,
        "has_internal": has_internal_notes(actor, owner),
        "now": actor.now(),
        "request_notes": RequestNote.objects.filter(owner=owner).order_by("pk"),
        "records": dict.fromkeys(records, slot),
    }
    frame = show(request, "copy", context).text.split(slot)
    for before, rows in zip(frame, [*sections.values(), *records.values(), ()], strict=True):
        for text in chain([before], rows):
            file.write(text.encode())


def _not_empty(lists: Iterable[tuple[str, Iterator[str]]]) -> dict[str, Iterator[str]]:
    return {name: chain([first], rows) for name, rows in lists if (first := next(rows, None))}


def _section_rows(actor: Actor, name: str, rows: QuerySet[Any], used: dict[UUID, datetime]) -> Iterator[str]:
    rows = rows.order_by(*newest_first(rows))
    shown: Iterator[Any]
    if rows.model is Memory:
        memories = rows.prefetch_related("notes").iterator(ROWS_AT_ONCE)
        shown = (item_on_paper(actor, row, actor.now(), used.get(row.pk)) for row in memories)
    else:
        shown = rows.iterator(ROWS_AT_ONCE)

    while batch := list(islice(shown, ROWS_AT_ONCE)):
        yield render_to_string("portal/section_rows.html", {"name": name, "rows": batch, "on_paper": True})
