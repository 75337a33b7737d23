"""The Idempotency-Key header: a change and its reply are committed together, so a retry repeats neither."""

import re
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from django.db import connection
from django.http import HttpResponse

from memadmin.access.lookups import parse_id
from memadmin.api.auth import ApiRequest
from memadmin.api.parsing import read_body
from memadmin.api.responses import problem_json
from memadmin.core.errors import Invalid, NotFound, Problem
from memadmin.database.lines import write_transaction
from memadmin.models import Memory
from memadmin.store.idempotency import SEVERAL_OWNERS, IdempotencyKey
from memadmin.store.write import ahead

HEADER = "Idempotency-Key"
# POSTs that change nothing.
READING_CALLS = frozenset(
    {"recall", "search_transcripts", "search_values", "list_revisions", "preview_claim"}
)
_WELL_FORMED = re.compile(r"[ -~]{1,255}")


def with_idempotency(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    if view.__name__ in READING_CALLS:
        return view

    @wraps(view)
    def once(request: ApiRequest, **arguments: Any) -> HttpResponse:
        key = request.META.get("HTTP_IDEMPOTENCY_KEY")
        if key is None or request.method == "GET":
            return view(request, **arguments)
        change = partial(change_once, _idempotency_key(request, key), request, arguments)
        # On SQLite its transaction holds the one write lock.
        return ahead.around_transaction(change) if connection.vendor == "sqlite" else change()

    def change_once(stored: IdempotencyKey, request: ApiRequest, arguments: dict[str, Any]) -> HttpResponse:
        owner = _owner(request, arguments)
        with write_transaction(owner or _owner_of_memory(arguments.get("memory_id", "")) or request.path):
            if earlier := stored.reserve(owner, request.auth.now()):
                status, body = earlier
                return HttpResponse(body, "application/json", status, headers={"Idempotent-Replayed": "true"})
            try:
                response = view(request, **arguments)
            except Problem as problem:
                # Not raised: a refusal may have been counted against its source, and that must commit.
                stored.release()
                return problem_json(problem)
            stored.keep(response.status_code, response.content)
            return response

    return once


def _idempotency_key(request: ApiRequest, key: str) -> IdempotencyKey:
    if not _WELL_FORMED.fullmatch(key):
        raise Invalid(f"'{HEADER}' must be 1 to 255 printable ASCII characters, such as a UUID.")
    secret = request.META["HTTP_AUTHORIZATION"].split()[-1]
    call = f"{request.method} {request.get_full_path()}\n"
    return IdempotencyKey.derive(secret, key, call.encode() + read_body(request))


def _owner_of_memory(memory_id: str) -> str | None:
    """Only to know which line the request waits in."""
    try:
        rows = Memory.objects.filter(pk=parse_id(memory_id, ""))
    except NotFound:
        return None
    return rows.values_list("owner__external_id", flat=True).first()


def _owner(request: ApiRequest, arguments: dict[str, Any]) -> str | None:
    named = {getattr(value, "owner", None) for value in arguments.values()} | {request.GET.get("owner")}
    named.update(getattr(arguments.get("body"), "owners", ()))
    owners = set(filter(None, named))
    owner = request.auth.bound_owner or (SEVERAL_OWNERS if len(owners) > 1 else next(iter(owners), None))
    # The call itself refuses an id that is not valid Unicode.
    return owner.encode(errors="replace").decode() if owner else None
