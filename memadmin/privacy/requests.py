"""An owner's requests, for deletion or for access: logged, perhaps held, and then carried out or withdrawn."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from memadmin.access.lookups import lock_owner, owner_id_for
from memadmin.access.policy import current_policy
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, Invalid, NotFound
from memadmin.core.redaction import redact
from memadmin.models import OPEN, Erasure, ErasureScope, HoldReason, Owner, RequestKind, RequestNote, Stage
from memadmin.privacy.erasure.delete import count_rows
from memadmin.privacy.permissions import require_the_owner
from memadmin.privacy.receipts import get_erasure, new_request

NOTE_CHARS = 2_000
_OLDEST = timedelta(days=3650)
NO_SUCH_OWNER = "There is no owner with exactly this id. They may have been erased already."
# A webhook's receiver takes any `request.*` event to be about a deletion.
_FOR_ACCESS = {
    Action.REQUEST_LOG: Action.ACCESS_LOG,
    Action.REQUEST_HOLD: Action.ACCESS_HOLD,
    Action.REQUEST_RELEASE: Action.ACCESS_RELEASE,
    Action.REQUEST_WITHDRAW: Action.ACCESS_WITHDRAW,
}


def open_requests(actor: Actor) -> QuerySet[Erasure]:
    actor.require_staff()
    return Erasure.of_any_kind.filter(stage__in=OPEN).select_related("owner")


def closed_requests(actor: Actor) -> QuerySet[Erasure]:
    actor.require_staff()
    return Erasure.of_any_kind.filter(closed_at__isnull=False)


def notes_on(request: Erasure) -> QuerySet[RequestNote]:
    notes = RequestNote.objects.filter(request=request.pk)
    return notes.select_related("author").order_by("at", "pk")


def open_request_of(owner: Owner, kind: str = RequestKind.DELETION) -> Erasure | None:
    """Each of a merged owner's ids may have one. A held one counts first, and then the oldest."""
    rows = Erasure.of_any_kind.filter(owner__in=owner.pks, kind=kind, closed_at=None)
    return min(rows, key=lambda row: (row.stage != Stage.HELD, row.requested_at), default=None)


def held_since(owner: Owner) -> datetime | None:
    request = open_request_of(owner)
    return request.held_at if request and request.stage == Stage.HELD else None


@transaction.atomic
def log_request(
    actor: Actor,
    external_id: str,
    *,
    kind: str = RequestKind.DELETION,
    received_at: datetime | None = None,
    note: str = "",
    stop_remembering: bool = False,
) -> Erasure:
    """The month runs from when the person asked, which may be before anyone logged it."""
    actor.require_exporter()
    owner = lock_owner(owner_id_for(actor, external_id))
    if owner is None:
        raise NotFound(NO_SUCH_OWNER)
    if open_request_of(owner, kind):
        raise Conflict("This owner already has an open request. Find it under Requests.")
    now = actor.now()
    if received_at and not now - _OLDEST <= received_at <= now:
        raise Invalid("The date of the request is in the future, or over ten years ago. Check it.")
    request = new_request(actor, ErasureScope.OWNER, owner, received_at or now)
    request.kind = RequestKind(kind)
    request.stop_remembering = stop_remembering and not request.is_access
    request.save(force_insert=True)
    _add_note(actor, owner, request, note)
    record(actor, _action(request, Action.REQUEST_LOG), owner=owner, target=request)
    return request


@transaction.atomic
def ask_for_access(actor: Actor) -> Erasure:
    """The owner asks in the portal. Asking again does not move the due date."""
    if (owner := lock_owner(require_the_owner(actor))) is None:
        raise NotFound(NO_SUCH_OWNER)
    if earlier := open_request_of(owner, RequestKind.ACCESS):
        return earlier
    request = new_request(actor, ErasureScope.OWNER, owner, actor.now())
    request.kind = RequestKind.ACCESS
    request.save(force_insert=True)
    record(actor, Action.ACCESS_LOG, owner=owner, target=request)
    return request


def answer_request(actor: Actor, request_id: UUID | str, note: str = "") -> Erasure:
    """Staff have given the person their data. The record keeps how much there was."""
    with _update_request(actor, request_id, Action.ACCESS_ANSWER) as (request, owner):
        if not request.is_access:
            raise Conflict("This is a request for deletion. Carry it out, or withdraw it.")
        if request.stage == Stage.HELD:
            raise Conflict("This request is on hold. Lift the hold first.")
        request.counts = count_rows(owner)
        request.stage, request.closed_at, request.completed_at = Stage.ANSWERED, actor.now(), actor.now()
        request.closed_by_kind, request.closed_by_id = actor.kind, actor.id
        _add_note(actor, owner, request, note)
    return request


def hold_request(actor: Actor, request_id: UUID | str, reason: str, note: str = "") -> Erasure:
    """For a deletion, the data is kept for now, and hidden from agents."""
    with _update_request(actor, request_id, Action.REQUEST_HOLD) as (request, owner):
        if reason not in set(HoldReason):
            raise Invalid(f"A hold needs a reason: {', '.join(HoldReason)}.")
        if reason == HoldReason.OTHER and not note.strip():
            raise Invalid("Say in the note why the request is held.")
        request.stage, request.hold_reason = Stage.HELD, reason
        request.held_at, request.held_by_id = actor.now(), actor.id
        _add_note(actor, owner, request, note)
    return request


def release_request(actor: Actor, request_id: UUID | str) -> Erasure:
    with _update_request(actor, request_id, Action.REQUEST_RELEASE) as (request, _owner):
        if request.stage != Stage.HELD:
            raise Conflict("This request is not held.")
        request.stage = Stage.REQUESTED
    return request


def withdraw_request(actor: Actor, request_id: UUID | str) -> Erasure:
    """For one that was logged by mistake, or that the person took back."""
    with _update_request(actor, request_id, Action.REQUEST_WITHDRAW) as (request, _owner):
        request.stage, request.closed_at = Stage.WITHDRAWN, actor.now()
        request.closed_by_kind, request.closed_by_id = actor.kind, actor.id
    return request


def lock_open_request(actor: Actor, request_id: UUID | str) -> tuple[Erasure, Owner]:
    """Lock its owner, and read the request again under that lock."""
    actor.require_request_handler()
    request = get_erasure(actor, request_id)
    owner = lock_owner(request.owner) if request.stage in OPEN and request.owner else None
    request.refresh_from_db()
    if owner is None or request.stage not in OPEN:
        raise Conflict("This request has already been carried out or withdrawn.")
    return request, owner


@contextmanager
def _update_request(actor: Actor, request_id: UUID | str, action: Action) -> Iterator[tuple[Erasure, Owner]]:
    with transaction.atomic():
        request, owner = lock_open_request(actor, request_id)
        yield request, owner
        request.save()
        held = request.stage == Stage.HELD
        if not request.is_access:
            owner.held_at = held_since(owner)
            owner.save(update_fields=["held_at"])
        reason = request.hold_reason if held else None
        record(actor, _action(request, action), owner=owner, target=request, reason=reason)


def _action(request: Erasure, action: Action) -> Action:
    return _FOR_ACCESS.get(action, action) if request.is_access else action


def _add_note(actor: Actor, owner: Owner, request: Erasure, note: str) -> None:
    limits.check_text("note", note, NOTE_CHARS)
    if text := redact(note.strip(), current_policy().redact).text:
        RequestNote.objects.create(
            owner=owner, request=request.pk, author_id=actor.staff_id, text=text, at=actor.now()
        )
