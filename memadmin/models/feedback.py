"""How runs turned out and which memories were to blame, what the insights count, and saved tasks."""

from collections.abc import Iterable
from datetime import date, datetime
from enum import StrEnum
from typing import Self
from uuid import UUID

from django.db import models
from django.db.models import F, Q

from memadmin.core.text.days import week_of
from memadmin.models.base import Identified, choices


class RunOutcome(StrEnum):
    GOOD = "good"
    BAD = "bad"


class Cause(StrEnum):
    """What staff found when they looked into a bad run."""

    MEMORY = "memory"
    RULES = "rules"
    OTHER = "other"


class FeedbackQuerySet(models.QuerySet["Feedback"]):
    def bad(self) -> Self:
        return self.filter(outcome=RunOutcome.BAD)

    def waiting(self) -> Self:
        """Bad runs that nobody has looked into."""
        return self.bad().filter(decided_at=None)


class Feedback(Identified):
    """A run's outcome. It holds no text, so it outlasts the comments and the recall log."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="feedback")
    run = models.OneToOneField("Run", models.CASCADE, related_name="feedback")
    # Bad if staff flagged the run, and otherwise what the host last reported.
    outcome = models.CharField(max_length=8, choices=choices(RunOutcome))
    reported = models.CharField(max_length=8, choices=choices(RunOutcome), blank=True)
    flagged = models.BooleanField(default=False)
    # When it last said something new.
    at = models.DateTimeField()

    # Copied from the run and its log, by `store.runs.summarise_log`.
    agent = models.ForeignKey(
        "Agent", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    run_started_at = models.DateTimeField()
    # It was given at least one memory. Null if its log had been purged before the feedback came.
    with_memory = models.BooleanField(null=True, blank=True)
    playbook_version_ids = models.TextField(blank=True)

    # The rest is empty until staff have looked into it, and again after an undo.
    cause = models.CharField(max_length=8, choices=choices(Cause), blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)
    decided_by = models.ForeignKey(
        "Staff", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    operation = models.UUIDField(null=True, blank=True)

    # The reviewer who has it open. It steers colleagues past it, and blocks no decision.
    reserved_by = models.ForeignKey(
        "Staff", models.SET_NULL, null=True, blank=True, related_name="+", db_index=False
    )
    reserved_until = models.DateTimeField(null=True, blank=True)

    objects = FeedbackQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["run_started_at", "agent"], name="feedback_run_started"),
            models.Index(
                fields=["at", "id"], name="feedback_waiting", condition=Q(outcome="bad", decided_at=None)
            ),
            models.Index(
                fields=["decided_at", "id"], name="feedback_decided", condition=Q(decided_at__isnull=False)
            ),
        ]

    def reopen(self) -> None:
        self.cause, self.decided_at, self.decided_by_id, self.operation = "", None, None, None


class FeedbackComment(Identified):
    """Untrusted words about a run. They are for staff, and never given to a model."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="feedback_comments")
    run = models.ForeignKey("Run", models.CASCADE, related_name="comments")
    # In mem0's protocol, feedback is about one memory.
    memory = models.ForeignKey("Memory", models.CASCADE, null=True, blank=True, related_name="+")
    # Staff wrote it as they flagged the run. An export does not say who.
    by_staff = models.BooleanField(default=False)
    author = models.ForeignKey(
        "Staff", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    text = models.TextField()
    at = models.DateTimeField()


class SuspectQuerySet(models.QuerySet["Suspect"]):
    def culprits(self) -> Self:
        return self.filter(blamed_at__isnull=False)


class Suspect(Identified):
    """A memory that a run's feedback named, or that staff found to be the culprit."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    run = models.ForeignKey("Run", models.CASCADE, related_name="suspects", db_index=False)
    memory = models.ForeignKey("Memory", models.CASCADE, related_name="suspicions")
    named = models.BooleanField(default=False)
    blamed_at = models.DateTimeField(null=True, blank=True)
    # The decision that blamed it, for undo.
    operation = models.UUIDField(null=True, blank=True, db_index=True)

    objects = SuspectQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "memory"], name="suspect_once")]


LOG_START = UUID(int=0)


class UsageWeekManager(models.Manager["UsageWeek"]):
    def open(self, agent_id: int | None, week: date) -> None:
        self.get_or_create(agent_id=agent_id, week=week, defaults={"counted_to": LOG_START})

    def count_unknown_recalls(self, agent_id: int | None, week: date, count: int) -> None:
        cell = {"agent_id": agent_id, "week": week}
        more = {name: F(name) + count for name in ("recalls", "empty_recalls", "unknown_recalls")}
        if not self.filter(**cell).update(**more):
            self.open(agent_id, week)
            self.filter(**cell).update(**more)


class UsageWeek(models.Model):
    """An agent's reads in one week. It names no owner, so it outlasts the recall log and erasures."""

    agent = models.ForeignKey(
        "Agent", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    week = models.DateField()
    recalls = models.BigIntegerField(default=0)
    empty_recalls = models.BigIntegerField(default=0)
    # Those of the empty ones that were for an unknown owner.
    unknown_recalls = models.BigIntegerField(default=0, db_default=0)
    # Context loads whose size is known.
    contexts = models.BigIntegerField(default=0)
    context_bytes = models.BigIntegerField(default=0)
    # The last entry of the log that is in these counts.
    counted_to = models.UUIDField()

    objects = UsageWeekManager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["week", "agent"], name="usage_week_once")]


class MemoryUse(models.Model):
    """The memory has been given to a run. The recall log says so only until it is purged."""

    memory = models.OneToOneField("Memory", models.CASCADE, primary_key=True, related_name="use")
    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    # A search found it. Otherwise it was only loaded with the index, or opened.
    searched = models.BooleanField(default=False)


class EditKind(StrEnum):
    CORRECTED = "corrected"
    DISPUTED = "disputed"
    DELETED = "deleted"
    DELETED_ALL = "deleted_all"


class OwnerEditManager(models.Manager["OwnerEdit"]):
    def log(self, kind: EditKind, agent_ids: Iterable[int | None], now: datetime) -> None:
        self.bulk_create(OwnerEdit(kind=kind, agent_id=pk, week=week_of(now)) for pk in agent_ids)


class OwnerEdit(models.Model):
    """Some owner corrected or removed a memory. It says neither who nor which, so it outlasts erasures."""

    # The agent that had written the memory.
    agent = models.ForeignKey(
        "Agent", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    week = models.DateField(db_index=True)
    kind = models.CharField(max_length=16, choices=choices(EditKind))

    objects = OwnerEditManager()


class SavedTask(Identified):
    """A run's question, for `memadmin evaluate --saved`. It is asked as the run's agent."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="saved_tasks")
    run = models.OneToOneField("Run", models.CASCADE, related_name="saved_task")
    question = models.TextField()
    # A phrase to a line, with " | " between wordings of which any counts.
    must_contain = models.TextField(blank=True)
    must_not_contain = models.TextField(blank=True)
    saved_at = models.DateTimeField()
    saved_by = models.ForeignKey(
        "Staff", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
