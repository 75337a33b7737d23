"""Facts and pages, and the terms that find them. Only `memadmin.store` writes these."""

from datetime import datetime
from typing import Self
from uuid import UUID

from django.db import models
from django.db.models import Q
from django.db.models.functions import Left

from memadmin.core.actors import Actor
from memadmin.core.enums import LIVE_STATUSES, ActorKind, Kind, Mode, Status
from memadmin.core.triage.rules import RULE_ID_CHARS
from memadmin.models.base import (
    Addressed,
    Filed,
    Identified,
    Judged,
    QuicklyMade,
    Sourced,
    choices,
    hidden_from,
    loose_self_link,
    visible_to,
)
from memadmin.models.owners import Owner

EXCERPT_CHARS = 1_200


def has_status(status: str, now: datetime) -> Q:
    """Rows that have a status by the clock, whether or not their expiry has been marked yet."""
    if status in LIVE_STATUSES:
        return Q(status=status) & _unexpired(now)
    return Q(status=status) | _overdue(now) if status == Status.EXPIRED else Q(status=status)


def status_as_of(now: datetime) -> models.Case:
    """`Memory.status_as_of`, for counting in the database."""
    return models.Case(models.When(_overdue(now), models.Value(Status.EXPIRED.value)), default="status")


def _unexpired(now: datetime) -> Q:
    return Q(expires_at=None) | Q(expires_at__gt=now)


def _overdue(now: datetime) -> Q:
    return Q(status__in=LIVE_STATUSES, expires_at__lte=now)


class MemoryQuerySet(models.QuerySet["Memory"]):
    def visible_to(self, actor: Actor) -> Self:
        """Staff see every memory, and an owner their own. Agents use `readable_by`."""
        if actor.kind is ActorKind.OWNER:
            return self.filter(visible_to(actor), owner_id=UUID(actor.id))
        actor.require_staff()
        return self.all()

    def addressed_to(self, actor: Actor) -> Self:
        """By audience and `internal` alone: it checks neither the owner nor the status."""
        return self.filter(visible_to(actor))

    def hidden_from(self, actor: Actor) -> Self:
        return self.filter(hidden_from(actor))

    def readable_by(self, agent: Actor, owner: Owner, now: datetime) -> Self:
        """Active rows and claimed facts. Drafts and working notes reach only their own run or task."""
        if owner.hidden_from_agents:
            return self.none()
        live = Q(status=Status.ACTIVE) | Q(status=Status.CLAIMED, path="")
        return (
            self.addressed_to(agent)
            .filter(live, owner=owner, restricted=False)
            .unexpired(now)
            .exclude(kind=Kind.WORKING)
        )

    def live(self) -> Self:
        """Active or claimed, as stored. Outside an owner's transaction, add `unexpired`."""
        return self.filter(status__in=LIVE_STATUSES)

    def ended(self) -> Self:
        return self.exclude(status__in=LIVE_STATUSES)

    def unexpired(self, now: datetime) -> Self:
        return self.filter(_unexpired(now))

    def overdue(self, now: datetime) -> Self:
        """Past their expiry, but not yet marked as expired."""
        return self.filter(_overdue(now))

    def with_status(self, status: str, now: datetime) -> Self:
        return self.filter(has_status(status, now))

    def outdated(self) -> Self:
        """Active facts that a newer one may have ended."""
        return self.filter(outdated_by__isnull=False)

    def with_excerpts(self) -> Self:
        """Lists show the start of a text. A page can be a megabyte, so the rest stays in the database."""
        return self.defer("text", "evidence", "metadata").annotate(excerpt=Left("text", EXCERPT_CHARS))


class Memory(Identified, Filed, Sourced, Judged, Addressed):
    owner = models.ForeignKey("Owner", models.CASCADE, related_name="memories", db_index=False)
    chain = models.UUIDField()
    kind = models.CharField(max_length=16, choices=choices(Kind))
    status = models.CharField(max_length=16, choices=choices(Status))
    subject = models.CharField(max_length=255, blank=True)
    path = models.TextField(blank=True)
    # The writer's own name for a fact. It takes the subject's place in deciding what is replaced.
    key = models.TextField(blank=True, default="", db_default="")
    text = models.TextField(blank=True)
    evidence = models.TextField(blank=True)
    metadata = models.JSONField(default=dict, blank=True)
    task = models.CharField(max_length=255, blank=True)

    # Hashes of what makes two rows rivals (the subject or the path), and of what makes them repeats.
    slot = models.CharField(max_length=32, blank=True)
    digest = models.CharField(max_length=32)
    # Only `replace` takes a subject's slot. A fact that stands beside others keeps that hash in `shared_slot`.
    mode = models.CharField(max_length=8, choices=choices(Mode), default=Mode.REPLACE.value)
    shared_slot = models.CharField(max_length=32, blank=True, default="")
    # On an active fact: the newer one that may have ended it, until somebody says.
    outdated_by = loose_self_link()
    supersedes = loose_self_link()
    # What a claim asked to replace. For a draft, the version that it was made from.
    replaces = loose_self_link()

    agent = models.ForeignKey(
        "Agent", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    run = models.ForeignKey(
        "Run", models.DO_NOTHING, null=True, blank=True, related_name="memories", db_index=False
    )
    written_by = models.ForeignKey(
        "Staff", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    observed_at = models.DateTimeField()
    # The latest trusted sighting. A write that was observed before it arrives too late to replace this row.
    last_observed_at = models.DateTimeField()
    written_at = models.DateTimeField()
    status_at = models.DateTimeField()
    # Empty for a row that was never active.
    confirmed_at = models.DateTimeField(null=True, blank=True)
    # "staff", "owner", or the trusted source type that stated it. Empty if a triage rule accepted it.
    confirmed_via = models.CharField(max_length=32, blank=True)
    confirmed_by = models.ForeignKey(
        "Staff", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    # The id of the triage rule that made it active, until a person or a trusted source confirms it.
    accepted_by = models.CharField(max_length=RULE_ID_CHARS, blank=True, default="", db_default="")
    # A person stated or approved it, so a model's own word cannot replace it.
    person_backed = models.BooleanField(default=False)
    expires_at = models.DateTimeField(null=True, blank=True)
    # The expiry that the writer named. It stands in for the policy's.
    fixed_expiry = models.DateTimeField(null=True, blank=True)
    repeats = models.IntegerField(default=0)
    pinned = models.BooleanField(default=False)
    restricted = models.BooleanField(default=False)
    # Staff have left this fact out of the index. Recall still finds it, and a pin lists it again.
    recall_only = models.BooleanField(default=False, db_default=False)

    # It waits for staff: a semantic claim that was not put to the customer or set aside, or a disputed memory.
    queued = models.BooleanField(default=False)
    asked_at = models.DateTimeField(null=True, blank=True)
    # A triage rule has kept this claim out of the queue.
    set_aside = models.BooleanField(default=False, db_default=False)
    # It has rows in `TriageRecord`, which must follow what people decide about it.
    triaged = models.BooleanField(default=False, db_default=False)
    # The flags of `core.risk.Risk`.
    risk = models.SmallIntegerField(default=0)

    # Its line in the index, and what that line costs in each unit. Semantic rows only.
    index_line = models.TextField(blank=True)
    line_bytes = models.IntegerField(default=0)
    line_utf16 = models.IntegerField(default=0)

    objects = MemoryQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["owner", "slot"],
                condition=Q(status="active") & ~Q(slot=""),
                name="one_active_for_a_subject_or_path",
            ),
            models.UniqueConstraint(
                fields=["chain"], condition=Q(status="active"), name="one_active_in_a_chain"
            ),
            models.CheckConstraint(
                condition=~Q(status="active") | Q(confirmed_at__isnull=False), name="active_was_confirmed"
            ),
            models.CheckConstraint(condition=~Q(kind="procedural"), name="rules_are_not_memories"),
        ]
        indexes = [
            models.Index(fields=["owner", "written_at", "id"], name="memory_owner_written"),
            models.Index(fields=["owner", "status", "written_at", "id"], name="memory_owner_status"),
            models.Index(fields=["owner", "slot"], name="memory_slot"),
            models.Index(
                fields=["owner", "shared_slot"], name="memory_shared_slot", condition=~Q(shared_slot="")
            ),
            models.Index(
                fields=["owner", "id"], name="memory_outdated", condition=Q(outdated_by__isnull=False)
            ),
            models.Index(fields=["owner", "digest"], name="memory_digest"),
            models.Index(fields=["owner", "path"], name="memory_path", condition=~Q(path="")),
            models.Index(fields=["owner", "key"], name="memory_key", condition=~Q(key="")),
            models.Index(fields=["expires_at"], name="queue_by_expiry", condition=Q(queued=True)),
            models.Index(
                fields=["restricted", "written_at", "id"],
                name="queue_disputed",
                condition=Q(restricted=True, queued=True),
            ),
            models.Index(
                fields=["owner", "pinned", "confirmed_at", "id"],
                name="memory_index_order",
                condition=Q(status="active"),
            ),
            models.Index(fields=["chain"], name="memory_chain"),
            models.Index(fields=["run"], name="memory_run", condition=Q(run__isnull=False)),
            models.Index(fields=["written_at", "id"], name="queue_by_age", condition=Q(queued=True)),
            models.Index(
                fields=["-risk", "written_at", "id"], name="queue_by_risk", condition=Q(queued=True)
            ),
            models.Index(
                fields=["written_at", "id"], name="queue_risky_by_age", condition=Q(queued=True, risk__gt=0)
            ),
            models.Index(fields=["digest", "owner"], name="queue_by_text", condition=Q(queued=True)),
            models.Index(
                fields=["source_address", "owner"],
                name="queue_by_sender",
                condition=Q(queued=True) & ~Q(source_address=""),
            ),
            models.Index(fields=["id"], name="questions_by_age", condition=Q(outdated_by__isnull=False)),
            models.Index(
                fields=["-risk", "written_at", "id"],
                name="claims_asked",
                condition=Q(asked_at__isnull=False, status="claimed"),
            ),
            models.Index(
                fields=["written_at", "id"],
                name="claims_set_aside",
                condition=Q(set_aside=True, status="claimed"),
            ),
            models.Index(
                fields=["accepted_by", "status"], name="memory_accepted", condition=~Q(accepted_by="")
            ),
            models.Index(fields=["source_ref", "status"], name="memory_ref", condition=~Q(source_ref="")),
            models.Index(
                fields=["source_address", "status"], name="memory_sender", condition=~Q(source_address="")
            ),
            models.Index(
                fields=["source_domain", "written_at", "id", "status", "owner"],
                name="memory_domain",
                condition=~Q(source_domain=""),
            ),
        ]

    @property
    def is_page(self) -> bool:
        return bool(self.path)

    @property
    def fact_text(self) -> str:
        return "" if self.is_page else self.text

    @property
    def is_draft(self) -> bool:
        return self.is_page and self.status == Status.CLAIMED

    def status_as_of(self, now: datetime) -> str:
        """Reads go by the clock: a row can be past its expiry before anything has marked it."""
        due = self.status in LIVE_STATUSES and self.expires_at is not None and self.expires_at <= now
        return Status.EXPIRED if due else self.status


class Passage(QuicklyMade):
    """A searchable part of a memory. A fact always has one; a page has several, while it is live."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="passages")
    start = models.IntegerField()
    end = models.IntegerField()
    # Stemmed terms, each with a space on both sides.
    terms = models.TextField()
    length = models.IntegerField()
    # How the terms were made (see `core/text/search.py`). Null is the first release's way.
    terms_version = models.IntegerField(null=True, blank=True)
    vector = models.BinaryField(null=True)
    vector_model = models.CharField(max_length=16, blank=True)
