"""What people add to a memory while they decide on it."""

from enum import StrEnum

from django.db import models

from memadmin.models.base import Identified, choices


class NoteKind(StrEnum):
    NOTE = "note"
    REJECTION = "rejection"
    DISPUTE = "dispute"


class ReviewNote(Identified):
    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    memory = models.ForeignKey("Memory", models.CASCADE, related_name="notes")
    # Empty when the owner wrote it.
    author = models.ForeignKey("Staff", models.PROTECT, null=True, blank=True, related_name="+")
    kind = models.CharField(max_length=16, choices=choices(NoteKind))
    text = models.TextField()
    at = models.DateTimeField()
    # The decision that it gives the reason for. It goes when that is undone.
    operation = models.UUIDField(null=True, blank=True, db_index=True)


class Reservation(models.Model):
    """A claim that is reserved for one reviewer for a while."""

    memory = models.OneToOneField("Memory", models.CASCADE, primary_key=True, related_name="reservation")
    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    staff = models.ForeignKey("Staff", models.CASCADE, related_name="+")
    until = models.DateTimeField()
    handed_by = models.ForeignKey("Staff", models.CASCADE, null=True, blank=True, related_name="+")
    # A triage rule handed it over. `handed_by` is then the reviewer themselves.
    by_rule = models.BooleanField(default=False, db_default=False)


class RecallScore(models.Model):
    """How much a waiting claim or question has been recalled lately. A job folds it from the recall log."""

    memory = models.OneToOneField("Memory", models.CASCADE, primary_key=True, related_name="recall_score")
    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    runs = models.IntegerField()
    last_at = models.DateTimeField()
    harm = models.FloatField(db_index=True)


class QueueSettings(models.Model):
    """One row."""

    # Decisions a day, for the whole team. With none, there is no Today.
    daily_capacity = models.PositiveIntegerField(null=True, blank=True)
    time_zone = models.CharField(max_length=64, default="UTC")
    # The last recall that has been folded into the scores.
    scored_until = models.UUIDField(null=True, blank=True)
