"""Plain-text e-mail to staff, and the digest of work that has waited too long, which holds only counts and links."""

import logging
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import Min
from django.template.loader import render_to_string
from django.utils.timesince import timesince
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from memadmin.access.sign_in import reset_link
from memadmin.access.site_url import absolute_url
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import Role
from memadmin.core.errors import Unavailable
from memadmin.models import AuditEvent, Proposal, ProposalStatus, Staff
from memadmin.review.nav_counts import NavCounts, get_nav_counts

logger = logging.getLogger(__name__)
_EVERY = timedelta(hours=24)


def send_staff_mail(to: str, template: str, context: dict[str, Any]) -> bool:
    """The template's first line is the subject. Returns whether the mail server accepted it."""
    subject, _, body = render_to_string(template, context).strip().partition("\n")
    message = EmailMessage(
        subject, body.strip() + "\n", to=[to], headers={"Auto-Submitted": "auto-generated"}
    )
    try:
        message.send()
    except OSError as error:
        logger.error("An e-mail was not sent", extra={"fields": {"error": type(error).__name__}})
        return False
    return True


def send_reset_link(actor: Actor, email: str) -> None:
    if link := reset_link(actor, email):
        send_staff_mail(email, "email/password_reset.txt", {"link": link})


@dataclass(frozen=True)
class DigestItem:
    summary: str
    urgency: str
    url: str
    for_reviewers: bool


def send_digests(actor: Actor) -> int:
    """Tell each person about what they can act on. Returns the number of e-mails sent."""
    actor.require_admin()
    if not (settings.EMAIL_ENABLED and settings.DIGEST_AFTER_HOURS):
        return 0
    overdue, sent, failed = _overdue(get_nav_counts(actor), actor.now()), 0, 0
    for staff in _staff_due_a_digest(actor.now()):
        items = [item for item in overdue if item.for_reviewers or staff.role == Role.ADMIN]
        if not items:
            continue
        context = {"items": items, "summaries": [item.summary for item in items]}
        if send_staff_mail(staff.email, "email/digest.txt", context):
            record(actor, Action.DIGEST_SEND, target=staff)
            sent += 1
        else:
            failed += 1
    if failed:
        raise Unavailable(f"The mail server did not take {failed} of the digests. Check MEMADMIN_EMAIL_URL.")
    return sent


def _staff_due_a_digest(now: datetime) -> list[Staff]:
    told = AuditEvent.objects.filter(action=Action.DIGEST_SEND, at__gt=now - _EVERY).values_list(
        "target_id", flat=True
    )
    deciders = Staff.objects.filter(is_active=True, role__in=[Role.ADMIN, Role.REVIEWER])
    return list(deciders.exclude(pk__in=[int(staff_id) for staff_id in told]).order_by("pk"))


def oldest_proposal_at() -> datetime | None:
    return Proposal.objects.filter(status=ProposalStatus.PENDING).aggregate(at=Min("created_at"))["at"]


def _overdue(counts: NavCounts, now: datetime) -> list[DigestItem]:
    items = []
    if due := counts.requests_due_soon:
        summary = ngettext("%d deletion request is due", "%d deletion requests are due", due) % due
        urgency = (
            _("Late already: %d.") % counts.requests_late
            if counts.requests_late
            else _("Less than a week is left.")
        )
        items.append(DigestItem(summary, urgency, absolute_url("/requests/"), for_reviewers=False))
    queues = [
        (
            ngettext("%d claim waits", "%d claims wait", counts.claims) % counts.claims,
            counts.oldest_claim_at,
            "/claims/",
        ),
        (
            ngettext("%d rule proposal waits", "%d rule proposals wait", counts.proposals) % counts.proposals,
            oldest_proposal_at(),
            "/rules/",
        ),
    ]
    for summary, oldest, path in queues:
        if oldest and (now - oldest).total_seconds() >= settings.DIGEST_AFTER_HOURS * 3600:
            age = timesince(oldest, now, depth=1).replace("\xa0", " ")
            urgency = _("The oldest has waited %s.") % age
            items.append(DigestItem(summary, urgency, absolute_url(path), for_reviewers=path == "/claims/"))
    return items
