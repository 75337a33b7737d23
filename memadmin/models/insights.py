"""What the insights count, and the tasks that staff save for evaluations."""

from collections.abc import Iterable
from datetime import date, datetime
from enum import StrEnum
from uuid import UUID

from django.db import models
from django.db.models import F

from memadmin.core.text.days import week_of
from memadmin.models.base import Identified, choices

LOG_START = UUID(int=0)


class UsageWeekManager(models.Manager["UsageWeek"]):
    def open(self, agent_id: int | None, week: date) -> None:
        self.get_or_create(agent_id=agent_id, week=week, defaults={"counted_to": LOG_START})

    def count_unknown_recall(self, agent_id: int | None, now: datetime) -> None:
        """The log cannot hold a recall for an unknown owner, of whom a read must store nothing."""
        cell = {"agent_id": agent_id, "week": week_of(now)}
        more = {name: F(name) + 1 for name in ("recalls", "empty_recalls", "unknown_recalls")}
        if not self.filter(**cell).update(**more):
            self.open(agent_id, week_of(now))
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
