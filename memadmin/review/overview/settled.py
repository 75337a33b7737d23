"""Who settled the claims, and how often what they decided was taken back."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Value, When

from memadmin.audit.actions import Action
from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.triage.rules import TriageAction
from memadmin.models import Transition, TriageRecord
from memadmin.review.overview import steps


class Settler(StrEnum):
    RULES = "rules"
    CUSTOMERS = "customers"
    STAFF = "staff"


@dataclass(frozen=True)
class Settled:
    by: Settler
    # Said to be true or false. Only these can be reversed.
    decided: int
    reversed: int
    # Kept as a labelled claim or an episode, by a triage rule.
    set_aside: int = 0
    # Undone with Undo, and so in no other figure.
    undone: int = 0

    @property
    def count(self) -> int:
        return self.decided + self.set_aside

    @property
    def reversed_percent(self) -> float:
        return 100 * self.reversed / self.decided if self.decided else 0


def set_aside_by_rules(since: datetime) -> QuerySet[TriageRecord]:
    actions = (TriageAction.KEEP, TriageAction.EPISODE)
    return TriageRecord.objects.filter(at__gte=since, action__in=actions, shadow=False)


def settled_since(since: datetime) -> list[Settled]:
    settler = Case(
        When(steps.BY_RULE, Value(Settler.RULES.value)),
        When(steps.BY_CUSTOMER, Value(Settler.CUSTOMERS.value)),
        default=Value(Settler.STAFF.value),
    )
    exits = steps.steps_of_claims(since)
    groups = exits.filter(steps.decided()).values_list(settler).order_by()
    decided, taken_back = Counter[str](), Counter[str]()
    for who, count, reversals in groups.annotate(all=Count("pk"), back=Count("pk", filter=_is_reversed())):
        decided[who], taken_back[who] = count, reversals
    # What becomes of a reworded claim happens to its new wording.
    operations = exits.filter(steps.reworded()).values("operation")
    wordings = Transition.objects.filter(operation__in=operations, from_status="", to_status=Status.ACTIVE)
    taken_back[Settler.STAFF] += wordings.filter(_is_reversed()).count()
    more = {
        Settler.RULES: {"set_aside": set_aside_by_rules(since).count()},
        Settler.STAFF: {"undone": steps.steps_of_claims(since, undone=True).filter(steps.decided()).count()},
    }
    return [Settled(who, decided[who], taken_back[who], **more.get(who, {})) for who in Settler]


def _is_reversed() -> Q:
    """A fact that a newer one replaces was not wrong, and nor was a page that is later edited or deleted."""
    withdrawn = Q(to_status__in=(Status.REJECTED, Status.RETRACTED, Status.CLAIMED))
    corrected = Q(to_status=Status.SUPERSEDED, action=Action.MEMORY_CORRECT)
    later = Transition.objects.filter(
        (Q(from_status=Status.ACTIVE) & (withdrawn | corrected))
        | Q(from_status=Status.REJECTED, to_status__in=LIVE_STATUSES),
        memory=OuterRef("memory"),
        pk__gt=OuterRef("pk"),
        from_status=OuterRef("to_status"),
        cancelled=False,
    )
    return Q(Exists(later.exclude(action__startswith="page.")))
