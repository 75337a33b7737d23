"""A round of upkeep. Each owner is a transaction of their own, so a round can be repeated, cut short or doubled."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID

from django.db import OperationalError
from django.db.models import Count, F, Q

from memadmin.access.policy import current_policy
from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound, Unavailable
from memadmin.models.owners import Owner
from memadmin.models.transcripts import TranscriptEvent
from memadmin.models.upkeep import Finding, FindingStatus, UpkeepState
from memadmin.recall.transcripts import kept_since
from memadmin.store.change import changing
from memadmin.upkeep import filing, purging
from memadmin.upkeep.inspecting import inspect, signature
from memadmin.upkeep.policy.aligning import align

logger = logging.getLogger(__name__)

_SOONEST = timedelta(hours=1)
# Recalls and refusals pile up without the owner changing.
_LATEST = timedelta(days=30)


@dataclass
class Round:
    owners: int = 0
    failed: int = 0
    expired: int = 0
    opened: int = 0
    closed: int = 0
    purged: Counter[str] = field(default_factory=Counter)


def due_owners(actor: Actor) -> list[UUID]:
    actor.require_admin()
    policy, now = current_policy(), actor.now()
    old_events = TranscriptEvent.objects.filter(stored_at__lte=kept_since(policy, now))
    up_to_date = UpkeepState.objects.filter(
        seen_change=F("owner__changed_at"), checked_with=signature(policy), due_at__gt=now
    )
    due = (
        ~Q(pk__in=up_to_date.values("owner"))
        | Q(next_expiry_at__lte=now)
        | Q(pk__in=old_events.values("owner"), held_at=None)
    )
    return list(Owner.objects.filter(due).order_by("pk").values_list("pk", flat=True))


def run_upkeep(actor: Actor) -> Round:
    """The scheduled job."""
    report = visit_all(actor, due_owners(actor))
    if report.failed:
        raise Unavailable(f"Upkeep failed for {report.failed:,} owners. The log names them.")
    return report


def visit_all(
    actor: Actor,
    owner_ids: Iterable[UUID],
    *,
    afresh: bool = False,
    advance: Callable[[], None] = lambda: None,
) -> Round:
    actor.require_admin()
    report = Round()
    for owner_id in owner_ids:
        try:
            _visit(actor, owner_id, report, afresh=afresh)
        except NotFound:
            pass  # Erased since the round began.
        except OperationalError:
            raise
        except Exception:
            # One owner's odd data must not keep everyone after them from being purged.
            logger.exception("Upkeep failed for an owner", extra={"fields": {"owner": str(owner_id)}})
            report.failed += 1
        advance()
    return report


def open_counts(actor: Actor, owner: Owner | None = None) -> dict[str, int]:
    actor.require_staff()
    findings = (owner.findings if owner else Finding.objects).filter(status=FindingStatus.OPEN)
    return dict(findings.values_list("kind").annotate(Count("pk")).order_by("kind"))


def recheck(actor: Actor, owner_id: UUID) -> None:
    """Bring one owner's findings up to date now. It purges nothing."""
    actor.require_reviewer()
    owner = _read(owner_id)
    _check(actor, owner, Round(), afresh=False, purges=False)


def _read(owner_id: UUID) -> Owner:
    owner = Owner.objects.filter(pk=owner_id).first()
    if owner is None:
        raise NotFound("There is no such owner. They may have been erased.")
    return owner


def _visit(actor: Actor, owner_id: UUID, report: Round, *, afresh: bool) -> None:
    owner = _read(owner_id)
    expired_before = owner.expired_count
    owner = align(actor, owner)
    if owner.next_expiry_at and owner.next_expiry_at <= actor.now():
        with changing(actor, owner, "upkeep.run") as change:  # Taking the lock expires what is due.
            owner = change.owner
    report.expired += max(0, owner.expired_count - expired_before)
    _check(actor, owner, report, afresh=afresh, purges=True)
    report.owners += 1


def _check(actor: Actor, owner: Owner, report: Round, *, afresh: bool, purges: bool) -> None:
    # The slow reading holds no lock. It is repeated under the lock only if a write overtook it.
    found = inspect(owner, current_policy(), actor.now(), afresh=afresh)
    with changing(actor, owner, "upkeep.run") as change:
        if (change.owner.changed_at, signature(change.policy)) != (found.seen_change, found.checked_with):
            found = inspect(change.owner, change.policy, change.now, afresh=afresh, earlier=found)
        opened, closed = filing.reconcile(change, found.faults)
        purged = purging.purge(change) if purges else {}
        if opened or closed or purged:
            change.note(change.owner, opened=opened, closed=closed, purged=purged)
        turns = (found.due_at, purging.next_purge(change), change.now + _LATEST)
        state = {
            "seen_change": change.now if change.touched else change.owner.changed_at,
            "checked_with": found.checked_with,
            "due_at": max(min(filter(None, turns)), change.now + _SOONEST) if purges else change.now,
        }
        if not UpkeepState.objects.filter(owner=owner).update(**state):
            UpkeepState.objects.create(owner=owner, **state)
    report.opened += opened
    report.closed += closed
    report.purged.update(purged)
