"""Tells an owner that staff have looked at a disputed memory and kept it."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import translation

from memadmin.access.rate_limits import consume
from memadmin.audit.actions import Action
from memadmin.core.enums import ActorKind
from memadmin.core.errors import RateLimited, Unavailable
from memadmin.models import AuditEvent, Memory, Owner, Transition
from memadmin.privacy.portal.links import send_mail, why_cannot_send
from memadmin.store.change import Change

logger = logging.getLogger(__name__)

# How long the portal's first page mentions it. The memory's own page always does.
NEWS_FOR = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class TurnedDown:
    at: datetime
    # What staff kept is a later version of what was disputed.
    is_reworded: bool


def rejected_disputes(owner: Owner, now: datetime) -> dict[UUID, TurnedDown]:
    """The live memories whose last dispute staff ended. Undoing the decision takes one out."""
    steps = Transition.objects.filter(owner=owner, cancelled=False, before__has_key="restricted")
    disputed = dict(steps.filter(action=Action.MEMORY_DISPUTE).values_list("memory", "memory__chain"))
    versions = Memory.objects.filter(
        owner=owner, chain__in=disputed.values(), restricted=False, internal=False
    )
    ordered = steps.filter(memory__in=versions.live().unexpired(now)).order_by("pk")
    last = {step.memory_id: step for step in ordered}
    return {
        pk: TurnedDown(step.at, is_reworded=pk not in disputed)
        for pk, step in last.items()
        if step.action == Action.CLAIM_APPROVE
    }


def mail_on_commit(change: Change, memory: Memory, **kwargs: Any) -> None:
    """Receives `lifecycle.dispute_ended`."""
    if settings.EMAIL_ENABLED and change.actor.kind is not ActorKind.OWNER:
        transaction.on_commit(lambda: _mail(change, memory), robust=True)


def _mail(change: Change, memory: Memory) -> None:
    owner = change.owner
    if why_cannot_send(owner) or not (decision := rejected_disputes(owner, change.now).get(memory.pk)):
        return
    disputes = AuditEvent.objects.filter(owner_id=owner.pk, action=Action.MEMORY_DISPUTE)
    detail = disputes.order_by("-pk").values_list("detail", flat=True).first() or {}
    with suppress(RateLimited), translation.override(detail.get("language") or settings.LANGUAGE_CODE):
        # One message for a decision, however many memories it was about.
        consume(f"dispute-mail:{owner.pk}:{change.operation}", 1, 3600)
        try:
            send_mail(owner, "portal/dispute_mail.txt", is_reworded=decision.is_reworded)
        except Unavailable as problem:
            logger.warning("An owner was not told that their dispute was turned down: %s", problem.detail)
