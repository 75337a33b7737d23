"""The work that waits for staff, as e-mail and chat report it: counts, ages and links, and nothing personal."""

from dataclasses import dataclass, replace
from datetime import datetime

from django.conf import settings
from django.db.models import Min, Q
from django.urls import reverse
from django.utils.timesince import timesince
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from memadmin.access.policy import current_policy
from memadmin.access.site_url import absolute_url
from memadmin.core.actors import Actor
from memadmin.core.triage.rules import RuleState
from memadmin.models import OPEN, Erasure, Proposal, ProposalStatus, RequestKind, SystemKind
from memadmin.privacy.systems import notices
from memadmin.review.nav_counts import DUE_SOON, get_nav_counts
from memadmin.review.triage import spot_checks


@dataclass(frozen=True)
class DigestItem:
    summary: str
    urgency: str
    url: str
    for_reviewers: bool
    # Only these are worth an e-mail. The chat summary has every item.
    is_overdue: bool = True
    for_privacy_officers: bool = False


def oldest_proposal_at() -> datetime | None:
    return Proposal.objects.filter(status=ProposalStatus.PENDING).aggregate(at=Min("created_at"))["at"]


def waiting_work(actor: Actor) -> list[DigestItem]:
    counts, now, items = get_nav_counts(actor), actor.now(), []
    if paused := sum(rule.state == RuleState.PAUSED for rule in current_policy().triage_rules):
        summary = ngettext(
            "%d triage rule has paused itself", "%d triage rules have paused themselves", paused
        )
        urgency = _("Spot checks found too many errors, so more claims wait for staff.")
        items.append(DigestItem(summary % paused, urgency, absolute_url("/settings/triage/"), False))
    if counts.requests_due_soon:
        items += _requests(now)
    if counts.notices:
        items += _copies_elsewhere(now)
    if waiting := counts.claims:
        summary = ngettext("%d claim waits", "%d claims wait", waiting) % waiting
        items.append(_queue(summary, counts.oldest_claim_at, now, "/claims/", for_reviewers=True))
    if waiting := counts.questions:
        summary = ngettext("%d question waits", "%d questions wait", waiting) % waiting
        summary = _("At least %s") % summary if counts.has_more_questions else summary
        items.append(_queue(summary, None, now, "/questions/", for_reviewers=True))
    if waiting := spot_checks.waiting(actor).count():
        summary = ngettext("%d spot check waits", "%d spot checks wait", waiting) % waiting
        items.append(_queue(summary, None, now, reverse("spot_check_next"), for_reviewers=True))
    if waiting := counts.proposals:
        summary = ngettext("%d rule proposal waits", "%d rule proposals wait", waiting) % waiting
        items.append(_queue(summary, oldest_proposal_at(), now, "/rules/", for_reviewers=False))
    return items


def _requests(now: datetime) -> list[DigestItem]:
    items = []
    for kind in RequestKind:
        rows = Erasure.of_any_kind.filter(kind=kind, stage__in=OPEN, due_at__lte=now + DUE_SOON)
        if not (due := rows.count()):
            continue
        if kind == RequestKind.ACCESS:
            summary = ngettext("%d request for access is due", "%d requests for access are due", due)
        else:
            summary = ngettext("%d deletion request is due", "%d deletion requests are due", due)
        late = rows.filter(due_at__lte=now).count()
        urgency = _("Late already: %d.") % late if late else _("Less than a week is left.")
        url = absolute_url("/requests/")
        items.append(DigestItem(summary % due, urgency, url, False, for_privacy_officers=True))
    return items


def _copies_elsewhere(now: datetime) -> list[DigestItem]:
    items, path, late = [], "/requests/#systems", notices.waiting().filter(due_at__lte=now)
    if count := late.count():
        summary = ngettext(
            "%d deletion in another system is late", "%d deletions in other systems are late", count
        )
        urgency = _("Until each is acknowledged, its receipt is not complete.")
        items.append(DigestItem(summary % count, urgency, absolute_url(path), False))
    by_hand = Q(system__kind=SystemKind.TASK) | Q(system__removed_at__isnull=False) | Q(ids_incomplete=True)
    tasks = notices.waiting().filter(by_hand, due_at__gt=now)
    if count := tasks.count():
        summary = ngettext(
            "%d deletion waits to be done by hand", "%d deletions wait to be done by hand", count
        )
        oldest = tasks.aggregate(at=Min("created_at"))["at"]
        items.append(_queue(summary % count, oldest, now, path, for_reviewers=False))
    return [replace(item, for_privacy_officers=True) for item in items]


def _queue(
    summary: str, oldest: datetime | None, now: datetime, path: str, *, for_reviewers: bool
) -> DigestItem:
    if oldest is None:
        return DigestItem(summary, "", absolute_url(path), for_reviewers, is_overdue=False)
    urgency = _("The oldest has waited %s.") % timesince(oldest, now, depth=1).replace("\xa0", " ")
    is_overdue = (now - oldest).total_seconds() >= settings.DIGEST_AFTER_HOURS * 3600
    return DigestItem(summary, urgency, absolute_url(path), for_reviewers, is_overdue)
