"""Rule proposals that came from a source, or from a run that it wrote in. Only an admin decides one, so
revoking leaves them waiting, and marks them."""

from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q

from memadmin.core.actors import Actor
from memadmin.core.vocabulary import Status
from memadmin.models.audit import AuditEvent
from memadmin.models.history import Transition
from memadmin.models.memories import Memory
from memadmin.models.rules import Proposal, ProposalStatus
from memadmin.models.sources import Refusal
from memadmin.review.sources import By, Origin
from memadmin.rules.deciding import proposals_for

REVOKE = "source.revoke"
LISTED = 20


@dataclass(frozen=True)
class Proposed:
    # Those that wait, then those that were approved.
    shown: list[Proposal]
    waiting: int
    total: int


def proposed_by(actor: Actor, origin: Origin) -> Proposed:
    """Outside content cannot propose a rule itself. It can only talk a run into proposing one."""
    related = origin.wrote
    for rows in (Memory.objects, Refusal.objects):
        related |= Q(Exists(rows.filter(origin.wrote, run=OuterRef("run"))))
    found = proposals_for(actor).filter(related, status__in=(ProposalStatus.PENDING, ProposalStatus.APPROVED))
    return Proposed(
        shown=list(found.order_by("-status", "-pk")[:LISTED]),
        waiting=found.filter(status=ProposalStatus.PENDING).count(),
        total=found.count(),
    )


def was_revoked(proposal: Proposal) -> bool:
    """Whether a revocation stands against its own source, or against something that its run wrote."""
    steps = Transition.objects.filter(action=REVOKE, to_status=Status.RETRACTED, cancelled=False)
    if proposal.run_id and steps.filter(memory__run=proposal.run_id).exists():
        return True
    for by in (By.SENDER, By.DOMAIN, By.REF):
        if name := getattr(proposal, by.column):
            written = Memory.objects.filter(by.is_named(name))
            # Revoking one sender says nothing about the rest of their domain.
            revocations = AuditEvent.objects.filter(action=REVOKE, detail__by=by.value).values("operation")
            if steps.filter(memory__in=written, operation__in=revocations).exists():
                return True
    return False
