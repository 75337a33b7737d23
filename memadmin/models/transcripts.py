"""The raw events of runs. They are never indexed or recalled as memories."""

from django.db import models

from memadmin.models.base import Identified


class TranscriptEvent(Identified):
    owner = models.ForeignKey("Owner", models.CASCADE, related_name="transcript_events", db_index=False)
    run = models.ForeignKey("Run", models.CASCADE, related_name="events", db_index=False)
    # From 1, within the run.
    position = models.IntegerField()
    role = models.CharField(max_length=32)
    text = models.TextField(blank=True)
    # Stemmed terms, each with a space on both sides, and their number.
    terms = models.TextField(blank=True)
    length = models.IntegerField()
    # When it happened, by the host's word. It is kept from `stored_at`, which the host cannot set.
    at = models.DateTimeField()
    stored_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="event_once")]
        indexes = [
            models.Index(fields=["owner", "stored_at"], name="event_owner"),
            models.Index(fields=["stored_at"], name="event_stored"),
        ]
