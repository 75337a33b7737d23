"""What one message, sender, domain or run wrote, or one triage rule accepted, across owners."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from uuid import UUID

from django.db.models import Count, Max, Min, Q

from memadmin.access.policy import triage_rule_name
from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, Status
from memadmin.core.errors import NotFound
from memadmin.core.sources import bare_address
from memadmin.models import Memory, MemoryQuerySet, Proposal, Refusal, Repeat, Run, Suspect, TriageRecord
from memadmin.models.memories import status_as_of

# Superseded rows go too, or revoking the source that replaced them would bring them back.
REVOCABLE = (*LIVE_STATUSES, Status.SUPERSEDED)
_SOURCED = (Memory, Refusal, Proposal, Repeat)


class GroupBy(StrEnum):
    SENDER = "sender"
    DOMAIN = "domain"
    REF = "ref"
    RUN = "run"
    RULE = "triage"

    @property
    def column(self) -> str:
        columns = {GroupBy.RUN: "run_id", GroupBy.SENDER: "source_address", GroupBy.RULE: "accepted_by"}
        return columns.get(self, f"source_{self}")

    @property
    def is_set(self) -> Q:
        # Spelled as in the partial indexes, which SQLite would not use otherwise.
        return Q(run__isnull=False) if self is GroupBy.RUN else ~Q(**{self.column: ""})

    def is_named(self, name: str) -> Q:
        value = bare_address(name) if self in (GroupBy.SENDER, GroupBy.DOMAIN) else name
        return Q(**{self.column: value}) & self.is_set


@dataclass(frozen=True)
class SourceGroup:
    by: GroupBy
    name: str
    # A run's id, or that of any row from this source. URLs use it, so that they hold no personal data.
    example: UUID

    @property
    def value(self) -> str | UUID:
        return self.example if self.by is GroupBy.RUN else self.name

    @property
    def wrote(self) -> Q:
        return Q(**{self.by.column: self.value}) & self.by.is_set

    @property
    def sent(self) -> Q:
        """`wrote`, for repeats, refusals and proposals. A triage rule has none."""
        return Q(pk__in=[]) if self.by is GroupBy.RULE else self.wrote

    @property
    def label(self) -> str:
        return triage_rule_name(self.name) if self.by is GroupBy.RULE else self.name

    def includes(self, row: Memory | Repeat) -> bool:
        return bool(getattr(row, self.by.column, None) == self.value)


@dataclass
class SourceRecord:
    statuses: Counter[str] = field(default_factory=Counter)
    refusals: Counter[str] = field(default_factory=Counter)
    # The bad runs that its memories were found to have caused.
    bad_runs: int = 0
    owners: int = 0
    first_at: datetime | None = None
    last_at: datetime | None = None

    @property
    def writes(self) -> int:
        return self.statuses.total()

    @property
    def revocable(self) -> int:
        return sum(self.statuses[status] for status in REVOCABLE)


def get_source_group(actor: Actor, by: GroupBy, example: UUID) -> SourceGroup:
    actor.require_staff()
    if by is GroupBy.RUN:
        if run := Run.objects.filter(pk=example).first():
            return SourceGroup(by, run.name, example)
    elif by is GroupBy.RULE:
        # The record outlasts `accepted_by`, which a confirmation clears.
        rule = (
            TriageRecord.objects.acceptances().filter(memory=example).values_list("rule", flat=True).first()
        )
        if rule := rule or Memory.objects.filter(pk=example).values_list(by.column, flat=True).first():
            return SourceGroup(by, rule, example)
    else:
        for model in _SOURCED:
            if value := model._base_manager.filter(pk=example).values_list(by.column, flat=True).first():
                return SourceGroup(by, value, example)
    raise NotFound("There is no such source. What it wrote may have been erased; look for it under Sources.")


def source_group_named(actor: Actor, by: GroupBy, name: str) -> SourceGroup | None:
    actor.require_staff()
    example = example_of(by, name)
    return get_source_group(actor, by, example) if example else None


def example_of(by: GroupBy, name: str) -> UUID | None:
    """The id of a row that this source left."""
    for model in (Memory,) if by is GroupBy.RULE else _SOURCED:
        named = model._base_manager.filter(by.is_named(name))
        if example := named.values_list("pk", flat=True)[:1]:
            return example[0]
    return None


def written_by(actor: Actor, source: SourceGroup) -> MemoryQuerySet:
    return Memory.objects.visible_to(actor).filter(source.wrote)


def get_source_record(actor: Actor, source: SourceGroup) -> SourceRecord:
    written = written_by(actor, source).order_by()
    refused = Refusal.objects.filter(source.sent).order_by()
    blamed = Suspect.objects.culprits().filter(memory__in=written.values("pk"))
    return SourceRecord(
        bad_runs=blamed.values("run").distinct().count(),
        statuses=Counter(dict(written.values_list(status_as_of(actor.now())).annotate(Count("pk")))),
        refusals=Counter(dict(refused.values_list("code").annotate(Count("pk")))),
        **written.aggregate(
            owners=Count("owner", distinct=True), first_at=Min("written_at"), last_at=Max("written_at")
        ),
    )
