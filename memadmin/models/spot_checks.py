"""The acceptances that were drawn for a person to check."""

from django.db import models

from memadmin.core.triage.rules import RULE_ID_CHARS
from memadmin.models.base import Identified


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
