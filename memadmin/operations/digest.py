"""The work that waits for staff, as e-mail and chat report it: counts, ages and links, and nothing personal."""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db.models import Min
from django.urls import reverse
from django.utils.timesince import timesince
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from memadmin.access.policy import current_policy
from memadmin.access.site_url import absolute_url
from memadmin.core.actors import Actor
from memadmin.core.triage.rules import RuleState
from memadmin.models import Proposal, ProposalStatus
from memadmin.review.nav_counts import NavCounts, get_nav_counts
from memadmin.review.triage import spot_checks


@dataclass(frozen=True)
class DigestItem:
    summary: str
    urgency: str
    url: str
    for_reviewers: bool
    # Only these are worth an e-mail. The chat summary has every item.
    is_overdue: bool = True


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
        items.append(_requests(counts))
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


def _requests(counts: NavCounts) -> DigestItem:
    due, late = counts.requests_due_soon, counts.requests_late
    summary = ngettext("%d deletion request is due", "%d deletion requests are due", due) % due
    urgency = _("Late already: %d.") % late if late else _("Less than a week is left.")
    return DigestItem(summary, urgency, absolute_url("/requests/"), for_reviewers=False)


def _queue(
    summary: str, oldest: datetime | None, now: datetime, path: str, *, for_reviewers: bool
) -> DigestItem:
    if oldest is None:
        return DigestItem(summary, "", absolute_url(path), for_reviewers, is_overdue=False)
    urgency = _("The oldest has waited %s.") % timesince(oldest, now, depth=1).replace("\xa0", " ")
    is_overdue = (now - oldest).total_seconds() >= settings.DIGEST_AFTER_HOURS * 3600
    return DigestItem(summary, urgency, absolute_url(path), for_reviewers, is_overdue)
