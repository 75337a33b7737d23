"""Plain-text e-mail to staff, and the digest of work that has waited too long, which holds only counts and links."""

import logging
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.template.loader import render_to_string

from memadmin.access.sign_in import reset_link
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import Role
from memadmin.core.errors import Unavailable
from memadmin.models import AuditEvent, Staff
from memadmin.operations.digest import DigestItem, waiting_work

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


def send_digests(actor: Actor) -> int:
    """Tell each person about what they can act on. Returns the number of e-mails sent."""
    actor.require_admin()
    if not (settings.EMAIL_ENABLED and settings.DIGEST_AFTER_HOURS):
        return 0
    overdue, sent, failed = [item for item in waiting_work(actor) if item.is_overdue], 0, 0
    for staff in _staff_due_a_digest(actor.now()):
        items = [item for item in overdue if _concerns(item, staff)]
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


def _concerns(item: DigestItem, staff: Staff) -> bool:
    if staff.role == Role.PRIVACY:
        return item.for_privacy_officers
    return item.for_reviewers or staff.role == Role.ADMIN


def _staff_due_a_digest(now: datetime) -> list[Staff]:
    """A triage rule that has paused itself does not wait for the admins' next turn."""
    recent = AuditEvent.objects.filter(at__gt=now - _EVERY).order_by("pk")
    told = dict(recent.filter(action=Action.DIGEST_SEND).values_list("target_id", "pk"))
    pause = recent.filter(action=Action.TRIAGE_PAUSE).values_list("pk", flat=True).last() or 0
    deciders = Staff.objects.filter(is_active=True).exclude(role=Role.AUDITOR).order_by("pk")
    return [
        staff
        for staff in deciders
        if told.get(str(staff.pk), 0) <= (pause if staff.role == Role.ADMIN else 0)
    ]
