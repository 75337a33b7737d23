"""Names the transitions that the figures count. Each starts from a partial index on their time."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from memadmin.audit.actions import Action
from memadmin.core.enums import ActorKind, Kind, Status
from memadmin.models import Transition

BY_RULE = Q(action=Action.TRIAGE_ACCEPT)
# In the portal, or relayed by an agent.
BY_CUSTOMER = Q(actor_kind=ActorKind.OWNER) | Q(action__in=(Action.CLAIM_CONFIRM, Action.CLAIM_DENY))
# A card can also close a claim as outdated.
REJECTED = Q(to_status=Status.REJECTED) | Q(to_status=Status.SUPERSEDED, action=Action.CLAIM_CLOSE)


def arrivals(since: datetime) -> QuerySet[Transition]:
    """Claimed facts and drafts, including those that a triage rule then made an episode."""
    written = Transition.objects.filter(at__gte=since, from_status="", to_status=Status.CLAIMED)
    return written.filter(Q(memory__kind=Kind.SEMANTIC) | Q(memory__triaged=True))


def steps_of_claims(since: datetime, *, undone: bool = False) -> QuerySet[Transition]:
    steps = Transition.objects.filter(at__gte=since, from_status=Status.CLAIMED, cancelled=undone)
    return steps.filter(memory__kind=Kind.SEMANTIC).exclude(action=Action.OPERATION_UNDO)


def reworded() -> Q:
    """A claim that is reworded on approval is superseded by the new wording. So are its rivals: count one."""
    same_decision = Transition.objects.filter(
        Q(to_status=Status.ACTIVE) | Q(to_status=Status.SUPERSEDED, pk__lt=OuterRef("pk")),
        from_status=Status.CLAIMED,
        operation=OuterRef("operation"),
        memory__chain=OuterRef("memory__chain"),
    )
    return Q(to_status=Status.SUPERSEDED, action=Action.CLAIM_APPROVE) & Q(~Exists(same_decision))


def decided() -> Q:
    """Approved, accepted or rejected."""
    return Q(to_status=Status.ACTIVE) | REJECTED | reworded()
