"""Creates, looks up and serializes erasure requests and their receipts."""

import calendar
import re
from collections.abc import Mapping
from datetime import UTC, datetime, time
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memadmin.access.lookups import parse_id
from memadmin.access.rate_limits import consume
from memadmin.core.actors import Actor
from memadmin.core.enums import Scope
from memadmin.core.errors import NotFound
from memadmin.models import CARRIED_OUT, Erasure, ErasureScope, Owner, Stage
from memadmin.privacy.erasure import sqlite_vacuum
from memadmin.privacy.ledger.file import Entry
from memadmin.privacy.systems import notices

SHORT_TRIES_OF_A_CLIENT = 10
SHORT_TRIES_IN_ALL = 60
_HOUR = 3600
# Hexadecimal digits in a receipt's number.
_SHORTEST, _WHOLE = 8, 32
_MISSING = "There is no request or receipt with this id. Check it for a slip."
# To a program, "not begun", "not yet out of the files" and "not yet acknowledged" all mean: ask again.
_PUBLIC_STATUS: dict[str, str] = dict.fromkeys((Stage.REQUESTED, Stage.CLEARING, Stage.WAITING), "pending")


def _one_month_after(moment: datetime) -> datetime:
    """The same day of the next month, or that month's last day when it is shorter."""
    year, month = (moment.year + 1, 1) if moment.month == 12 else (moment.year, moment.month + 1)
    return moment.replace(year=year, month=month, day=min(moment.day, calendar.monthrange(year, month)[1]))


def due_date(requested_at: datetime) -> datetime:
    """The end of the due day, in UTC."""
    return datetime.combine(_one_month_after(requested_at.astimezone(UTC)), time.max, UTC)


def new_request(actor: Actor, scope: ErasureScope, owner: Owner | None, at: datetime) -> Erasure:
    """Not saved yet."""
    return Erasure(
        scope=scope,
        stage=Stage.REQUESTED,
        # On the row of the id that was named, with which it leaves in a split.
        owner_id=(owner.reached_by or owner.pk) if owner else None,
        requested_at=at,
        requested_by_kind=actor.kind,
        requested_by_id=actor.id,
        due_at=due_date(at),
    )


def entry_for(
    actor: Actor, request: Erasure, at: datetime, counts: Mapping[str, int], target: dict[str, Any]
) -> Entry:
    return Entry(
        erasure=str(request.pk),
        scope=request.scope,
        owner=str(request.owner_id) if request.owner_id else None,
        requested_at=request.requested_at,
        requested_by=[request.requested_by_kind, request.requested_by_id],
        at=at,
        by=[actor.kind, actor.id],
        counts={"memories": 0} | {category: count for category, count in counts.items() if count},
        target=target,
    )


def issue_receipt(entry: Entry, *, may_be_stored: bool = False) -> Erasure:
    """Store the receipt for a ledger entry, so that a replay brings back the same receipt."""
    if entry.scope == ErasureScope.OWNER:
        _close_other_requests(entry)
    on_disk = sqlite_vacuum.vacuum_is_needed()
    stage = Stage.CLEARING if on_disk else Stage.WAITING if "systems" in entry.target else Stage.COMPLETED
    values = {
        "scope": entry.scope,
        "stage": stage,
        "owner_id": UUID(entry.owner) if entry.owner else None,
        "requested_at": entry.requested_at,
        "requested_by_kind": entry.requested_by[0],
        "requested_by_id": entry.requested_by[1],
        "due_at": due_date(entry.requested_at),
        "stop_remembering": entry.target.get("stop_remembering", False),
        "closed_at": entry.at,
        "closed_by_kind": entry.by[0],
        "closed_by_id": entry.by[1],
        "completed_at": entry.at if stage == Stage.COMPLETED else None,
        "counts": entry.counts,
        "mentions_left": entry.target.get("mentions_left", 0),
        "owners_left": entry.target.get("owners_left", 0),
    }
    stored = Erasure.objects.filter(pk=entry.erasure)
    # The ledger is locked, so `update_or_create` would spend four more statements on a race that cannot happen.
    is_stored = may_be_stored and stored.update(**values)
    receipt = stored.get() if is_stored else stored.create(pk=UUID(entry.erasure), **values)
    if on_disk:
        transaction.on_commit(sqlite_vacuum.background.wake)
    return receipt


def _close_other_requests(entry: Entry) -> None:
    """A request for access ends with its data. And a restored backup can hold one that was withdrawn since."""
    others = Erasure.of_any_kind.filter(owner__in=entry.owner_pks, closed_at=None).exclude(pk=entry.erasure)
    if "requests" in entry.target:
        closed = {"closed_at": entry.at, "closed_by_kind": entry.by[0], "closed_by_id": entry.by[1]}
        settled = others.filter(pk__in=entry.target["requests"])
        settled.update(stage=Stage.COMPLETED, completed_at=entry.at, settled_by=entry.erasure, **closed)
    others.update(stage=Stage.WITHDRAWN, closed_at=entry.at, closed_by_kind="system")


def get_erasure(actor: Actor, erasure_id: UUID | str) -> Erasure:
    if actor.is_agent:
        actor.require_scope(Scope.PRIVACY)
        rows = Erasure.objects.select_related("owner")
    else:
        actor.require_staff()
        rows = Erasure.of_any_kind.select_related("owner")
    if actor.bound_owner is not None:
        rows = rows.filter(owner__external_id__in=[actor.bound_owner, *actor.bound_ids])
    if (erasure := rows.filter(pk=parse_id(erasure_id, _MISSING)).first()) is None:
        raise NotFound(_MISSING)
    return _with_receipt(erasure)


def _with_receipt(request: Erasure) -> Erasure:
    return (
        Erasure.objects.select_related("owner").get(pk=request.settled_by) if request.settled_by else request
    )


def public_receipt(erasure_id: UUID | str) -> Erasure:
    """For whoever has the id: a receipt names nobody, and its owner can no longer sign in."""
    rows = Erasure.objects.filter(pk=parse_id(erasure_id, _MISSING), stage__in=CARRIED_OUT)
    if (receipt := rows.first()) is None:
        raise NotFound(_MISSING)
    return _with_receipt(receipt)


def find_erasure(actor: Actor, number: str) -> Erasure:
    """For staff, by the whole number or by its start."""
    actor.require_staff()
    return _by_number(Erasure.of_any_kind.all(), number)


def find_public_receipt(number: str, client: str) -> Erasure:
    """A short number could be guessed, so tries are limited: for each client, and for all of them together."""
    if _SHORTEST <= len(_digits(number)) < _WHOLE:
        consume(f"receipt-client:{client}", SHORT_TRIES_OF_A_CLIENT, _HOUR)
        consume("receipt-all", SHORT_TRIES_IN_ALL, _HOUR)
    return _by_number(Erasure.objects.filter(stage__in=CARRIED_OUT), number)


def _digits(number: str) -> str:
    # On a phone and on paper the number breaks over two lines.
    digits = re.sub(r"[\s-]", "", number).lower()
    return digits if re.fullmatch(r"[0-9a-f]+", digits) else ""


def _by_number(rows: QuerySet[Erasure], number: str) -> Erasure:
    digits = _digits(number)
    if not _SHORTEST <= len(digits) <= _WHOLE:
        raise NotFound(_MISSING)
    found = list(rows.filter(pk__range=[UUID(digits.ljust(_WHOLE, end)) for end in "0f"])[:2])
    if len(found) > 1:
        raise NotFound("More than one number starts like this. Give more of it.")
    if not found:
        raise NotFound(_MISSING)
    return _with_receipt(found[0])


def receipt_of_erased(owner_id: UUID | str) -> Erasure | None:
    """The caller has shown that they were this owner."""
    erased = Erasure.objects.filter(owner_id=owner_id, scope=ErasureScope.OWNER, stage__in=CARRIED_OUT)
    return erased.filter(settled_by=None).first()


def serialize_receipt(erasure: Erasure) -> dict[str, Any]:
    """The receipt as the API and the command give it."""
    return {
        "id": str(erasure.pk),
        "scope": erasure.scope,
        "status": _PUBLIC_STATUS.get(erasure.stage, erasure.stage),
        "counts": erasure.counts,
        "requested_at": erasure.requested_at,
        "requested_by": erasure.requested_by_kind,
        "due_at": erasure.due_at,
        "hold_reason": erasure.hold_reason if erasure.stage == Stage.HELD else None,
        "erased_at": erasure.closed_at if erasure.stage in CARRIED_OUT else None,
        "erased_by": erasure.closed_by_kind if erasure.stage in CARRIED_OUT else None,
        "completed_at": erasure.completed_at,
        "stop_remembering": erasure.stop_remembering,
        "mentions_left": erasure.mentions_left,
        "owners_left": erasure.owners_left,
        "rules_awaiting_review": erasure.rule_reviews.count(),
        "systems": [
            {
                "name": notice.system.name,
                "state": notices.state_of(notice, timezone.now()),
                "due_at": notice.due_at,
                "acknowledged_at": notice.acknowledged_at,
            }
            for notice in notices.notices_of(erasure)
        ],
    }
