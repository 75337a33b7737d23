"""What waits for staff. Every staff page shows it, so it is read from stored figures and small indexes."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Count, Q, Sum

from memadmin.access.rows import memories_for, owners_for, unexpired
from memadmin.core.actors import Actor
from memadmin.models.privacy import OPEN, Erasure
from memadmin.models.rules import Proposal, ProposalStatus

DUE_SOON = timedelta(days=7)


@dataclass(frozen=True)
class Waiting:
    claims: int
    oldest_claim_at: datetime | None
    proposals: int
    requests: int
    requests_due_soon: int
    requests_late: int
    over_budget: int


def waiting(actor: Actor) -> Waiting:
    now, owners = actor.now(), owners_for(actor)
    queued = memories_for(actor).filter(unexpired(now), queued=True)
    # A stored figure still counts a claim that has expired since its owner's last write.
    stale = owners.filter(queued_count__gt=0, next_expiry_at__lte=now)
    stored = owners.filter(queued_count__gt=0).aggregate(total=Sum("queued_count"))["total"] or 0
    lapsed = memories_for(actor).filter(owner__in=stale, status="claimed", queued=True, expires_at__lte=now)
    requests = Erasure.objects.filter(stage__in=OPEN).aggregate(
        requests=Count("pk"),
        requests_due_soon=Count("pk", filter=Q(due_at__lte=now + DUE_SOON)),
        requests_late=Count("pk", filter=Q(due_at__lte=now)),
    )
    return Waiting(
        claims=stored - lapsed.count(),
        oldest_claim_at=queued.order_by("written_at").values_list("written_at", flat=True).first(),
        proposals=Proposal.objects.filter(status=ProposalStatus.PENDING).count(),
        over_budget=owners.filter(load__gt=1).count(),
        **requests,
    )
