"""An owner's history, and their memory as it stood at a past moment."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from uuid import UUID

from django.db.models import Case, F, OuterRef, QuerySet, Subquery, Value, When

from memadmin.core.actors import Actor
from memadmin.core.vocabulary import STANDING, ActorKind, Status
from memadmin.models.agents import ApiKey
from memadmin.models.history import Transition
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner
from memadmin.models.staff import Staff
from memadmin.review.excerpts import with_excerpts


@dataclass(frozen=True)
class Event:
    """The steps that one operation took, the one that it was for first."""

    steps: list[Transition]
    # A member of staff's or an agent's name. Empty for the owner and the system.
    actor_name: str

    @property
    def lead(self) -> Transition:
        return self.steps[0]


def steps_of(actor: Actor, owner: Owner) -> QuerySet[Transition]:
    actor.require_staff()
    return with_excerpts(Transition.objects.filter(owner=owner).select_related("memory"), "memory__")


def events(steps: Iterable[Transition]) -> list[Event]:
    steps = list(steps)
    names = _actor_names(steps)
    operations = (list(group) for _, group in groupby(steps, key=lambda step: step.operation))
    return [
        Event(sorted(group, key=_is_side_effect), names.get((group[0].actor_kind, group[0].actor_id), ""))
        for group in operations
    ]


def _is_side_effect(step: Transition) -> bool:
    return bool(step.from_status) and step.to_status in (Status.SUPERSEDED, Status.EXPIRED)


def _actor_names(steps: list[Transition]) -> dict[tuple[str, str], str]:
    def ids(kind: ActorKind) -> set[str]:
        return {step.actor_id for step in steps if step.actor_kind == kind and step.actor_id}

    staff = Staff.objects.filter(pk__in=ids(ActorKind.STAFF))
    keys = ApiKey.objects.filter(pk__in=map(UUID, ids(ActorKind.AGENT))).values_list("pk", "agent__name")
    names: dict[tuple[str, str], str] = {(ActorKind.STAFF, str(member.pk)): str(member) for member in staff}
    return names | {(ActorKind.AGENT, str(pk)): name for pk, name in keys}


def as_they_stood(memories: QuerySet[Memory], moment: datetime) -> QuerySet[Memory]:
    """The rows that existed at a moment, each with the status that it had then as `status_then`."""
    last_step = Transition.objects.filter(memory=OuterRef("pk"), at__lte=moment).order_by("-at", "-pk")
    return (
        memories.filter(written_at__lte=moment)
        .annotate(marked_then=Subquery(last_step.values("to_status")[:1]))
        .annotate(
            status_then=Case(
                # An expiry takes effect by the clock, and is marked some time later.
                When(status__in=STANDING, expires_at__lte=moment, then=Value(Status.EXPIRED)),
                default=F("marked_then"),
            )
        )
    )
