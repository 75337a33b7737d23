"""Deciding on claims: notes and reservations, what triage did, and the spot checks."""

from enum import StrEnum
from typing import Self

from django.db import models
from django.db.models import Q

from memadmin.core.enums import ActorKind
from memadmin.core.triage.decision import Barrier
from memadmin.core.triage.rules import RULE_ID_CHARS, TriageAction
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


class TriageVerdict(StrEnum):
    """What a person said of the claim afterwards."""

    UPHELD = "upheld"
    REVERSED = "reversed"


class TriageRecordQuerySet(models.QuerySet["TriageRecord"]):
    def acceptances(self) -> Self:
        """Real ones, including those that have since been withdrawn or reversed."""
        return self.filter(action=TriageAction.ACCEPT, shadow=False)

    def judged(self) -> Self:
        return self.filter(judged_at__isnull=False)


class TriageRecord(Identified):
    """One live row for each triaged claim, and one for each rule in shadow that matched."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    memory = models.ForeignKey("Memory", models.CASCADE, related_name="triage_records")
    agent = models.ForeignKey(
        "Agent", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    # Empty if no rule matched.
    rule = models.CharField(max_length=RULE_ID_CHARS, blank=True)
    shadow = models.BooleanField(default=False)
    # What was done or, in shadow, would have been.
    action = models.CharField(max_length=8, choices=choices(TriageAction))
    # The values of `Barrier` that kept the rule from its own action, with spaces between.
    barriers = models.TextField(blank=True)
    at = models.DateTimeField()
    # The acceptance was taken back, since its run turned out to have read outside text.
    withdrawn_at = models.DateTimeField(null=True, blank=True)

    # These follow the memory's transitions, so an undo clears them.
    verdict = models.CharField(max_length=8, choices=choices(TriageVerdict), blank=True)
    # `staff`, or `owner`: in the portal, or relayed by an agent.
    judged_by_kind = models.CharField(max_length=8, choices=choices(ActorKind), blank=True)
    judged_by = models.ForeignKey(
        "Staff", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    judged_at = models.DateTimeField(null=True, blank=True)

    objects = TriageRecordQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["at", "action", "shadow", "verdict"], name="triage_at"),
            models.Index(fields=["rule", "at"], name="triage_rule"),
            models.Index(
                fields=["agent", "judged_at"], name="triage_judged", condition=Q(judged_at__isnull=False)
            ),
        ]

    @property
    def reasons(self) -> list[str]:
        return [Barrier(value).reason for value in self.barriers.split()]


class SpotCheck(Identified):
    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    memory = models.OneToOneField("Memory", models.CASCADE, related_name="spot_check")
    # Copied from the triage record, which changes if the claim is triaged again.
    rule = models.CharField(max_length=RULE_ID_CHARS)
    agent = models.ForeignKey(
        "Agent", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    accepted_at = models.DateTimeField()
    drawn_at = models.DateTimeField(db_index=True)

    # The rest is empty until somebody answers, and again after an undo.
    wrong = models.BooleanField(null=True, blank=True)
    answered_at = models.DateTimeField(null=True, blank=True, db_index=True)
    answered_by = models.ForeignKey(
        "Staff", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    operation = models.UUIDField(null=True, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["rule", "accepted_at"], name="spot_check_rule"),
        ]
