"""E-mails staff when work has waited too long. A digest holds counts and links, nothing about an owner."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Min
from django.utils.timesince import timesince
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from memadmin.access.addresses import absolute_url
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Unavailable
from memadmin.core.vocabulary import Role
from memadmin.models.audit import AuditEvent
from memadmin.models.rules import Proposal, ProposalStatus
from memadmin.models.staff import Staff
from memadmin.operations import mail
from memadmin.review.waiting import Waiting, waiting

_EVERY = timedelta(hours=24)


@dataclass(frozen=True)
class Item:
    summary: str
    urgency: str
    url: str
    for_reviewers: bool


def send_digests(actor: Actor) -> int:
    """Each person hears of what they can act on. Returns how many were told."""
    actor.require_admin()
    if not (settings.EMAIL_ENABLED and settings.DIGEST_AFTER_HOURS):
        return 0
    overdue, sent, failed = _overdue(waiting(actor), actor.now()), 0, 0
    for staff in _not_told_today(actor.now()):
        items = [item for item in overdue if item.for_reviewers or staff.role == Role.ADMIN]
        if not items:
            continue
        context = {"items": items, "summaries": [item.summary for item in items]}
        if mail.send(staff.email, "email/digest.txt", context):
            record(actor, "digest.send", target=staff)
            sent += 1
        else:
            failed += 1
    if failed:
        raise Unavailable(f"The mail server did not take {failed} of the digests. Check MEMADMIN_EMAIL_URL.")
    return sent


def _not_told_today(now: datetime) -> list[Staff]:
    told = AuditEvent.objects.filter(action="digest.send", at__gt=now - _EVERY).values_list(
        "target_id", flat=True
    )
    deciders = Staff.objects.filter(is_active=True, role__in=[Role.ADMIN, Role.REVIEWER])
    return list(deciders.exclude(pk__in=[int(staff_id) for staff_id in told]).order_by("pk"))


def oldest_proposal_at() -> datetime | None:
    return Proposal.objects.filter(status=ProposalStatus.PENDING).aggregate(at=Min("created_at"))["at"]


def _overdue(waits: Waiting, now: datetime) -> list[Item]:
    items = []
    if due := waits.requests_due_soon:
        summary = ngettext("%d deletion request is due", "%d deletion requests are due", due) % due
        urgency = (
            _("Late already: %d.") % waits.requests_late
            if waits.requests_late
            else _("Less than a week is left.")
        )
        items.append(Item(summary, urgency, absolute_url("/requests/"), for_reviewers=False))
    queues = [
        (
            ngettext("%d claim waits", "%d claims wait", waits.claims) % waits.claims,
            waits.oldest_claim_at,
            "/claims/",
        ),
        (
            ngettext("%d rule proposal waits", "%d rule proposals wait", waits.proposals) % waits.proposals,
            oldest_proposal_at(),
            "/rules/",
        ),
    ]
    for summary, oldest, path in queues:
        if oldest and (now - oldest).total_seconds() >= settings.DIGEST_AFTER_HOURS * 3600:
            age = timesince(oldest, now, depth=1).replace("\xa0", " ")
            urgency = _("The oldest has waited %s.") % age
            items.append(Item(summary, urgency, absolute_url(path), for_reviewers=path == "/claims/"))
    return items
