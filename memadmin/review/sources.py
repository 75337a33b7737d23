"""What one message, sender, domain or run wrote, across owners."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from django.db.models import Count, Max, Min, Q, QuerySet

from memadmin.access.rows import memories_for
from memadmin.core.actors import Actor
from memadmin.core.errors import NotFound
from memadmin.core.sources import bare_address
from memadmin.core.vocabulary import STANDING, Status
from memadmin.models.agents import Run
from memadmin.models.history import Repeat
from memadmin.models.memories import Memory
from memadmin.models.sources import Refusal

# Superseded rows go too, or revoking the source that replaced them would bring them back.
REVOCABLE = (*STANDING, Status.SUPERSEDED)


class By(StrEnum):
    SENDER = "sender"
    DOMAIN = "domain"
    REF = "ref"
    RUN = "run"

    @property
    def column(self) -> str:
        return {By.RUN: "run_id", By.SENDER: "source_address"}.get(self, f"source_{self}")

    @property
    def is_set(self) -> Q:
        # Spelled as in the partial indexes, which SQLite would not use otherwise.
        return Q(run__isnull=False) if self is By.RUN else ~Q(**{self.column: ""})

    def is_named(self, name: str) -> Q:
        value = bare_address(name) if self in (By.SENDER, By.DOMAIN) else name
        return Q(**{self.column: value}) & self.is_set


@dataclass(frozen=True)
class Origin:
    by: By
    name: str
    # A run's id, or that of any row that came from here: an address must not hold the name itself.
    example: UUID

    @property
    def wrote(self) -> Q:
        return Q(**{self.by.column: self.example if self.by is By.RUN else self.name}) & self.by.is_set


@dataclass
class SourceRecord:
    statuses: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)
    owners: int = 0
    first_at: datetime | None = None
    last_at: datetime | None = None

    @property
    def writes(self) -> int:
        return self.statuses.total()

    @property
    def revocable(self) -> int:
        return sum(self.statuses[status] for status in REVOCABLE)


def get_origin(actor: Actor, by: By, example: UUID) -> Origin:
    actor.require_staff()
    if by is By.RUN:
        if run := Run.objects.filter(pk=example).first():
            return Origin(by, run.name, example)
    else:
        for model in (Memory, Refusal, Repeat):
            if value := model._base_manager.filter(pk=example).values_list(by.column, flat=True).first():
                return Origin(by, value, example)
    raise NotFound("There is no such source. What it wrote may have been erased; look for it under Sources.")


def origin_named(actor: Actor, by: By, name: str) -> Origin | None:
    actor.require_staff()
    example = example_of(by, name)
    return get_origin(actor, by, example) if example else None


def example_of(by: By, name: str) -> UUID | None:
    """The id of a row that this source left."""
    for model in (Memory, Refusal):
        named = model._base_manager.filter(by.is_named(name))
        if example := named.values_list("pk", flat=True)[:1]:
            return example[0]
    return None


def written_by(actor: Actor, origin: Origin) -> QuerySet[Memory]:
    return memories_for(actor).filter(origin.wrote)


def record_of(actor: Actor, origin: Origin) -> SourceRecord:
    written = written_by(actor, origin).order_by()
    refused = Refusal.objects.filter(origin.wrote).order_by()
    return SourceRecord(
        statuses=Counter(dict(written.values_list("status").annotate(Count("pk")))),
        refusals=Counter(dict(refused.values_list("code").annotate(Count("pk")))),
        **written.aggregate(
            owners=Count("owner", distinct=True), first_at=Min("written_at"), last_at=Max("written_at")
        ),
    )
