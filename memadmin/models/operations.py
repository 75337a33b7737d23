"""What the serving processes share. None of it is personal text."""

from django.db import models
from django.db.models import Q

from memadmin.models.base import Identified


class RateWindow(models.Model):
    name = models.CharField(max_length=64, primary_key=True)  # a keyed hash
    ends_at = models.DateTimeField()
    used = models.BigIntegerField(default=0)


class CacheEntry(models.Model):
    """The table of Django's database cache. As a model, it is created by a migration."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)


class ScheduledJob(models.Model):
    name = models.CharField(max_length=255, primary_key=True)
    # While the job runs this is the end of its lease; a holder that dies lets it pass.
    due_at = models.DateTimeField()
    holder = models.CharField(max_length=32, blank=True)
    succeeded_at = models.DateTimeField(null=True, blank=True)
    failures = models.PositiveIntegerField(default=0)  # in a row


class WebhookDelivery(Identified):
    """An audit event that the operator's endpoint has yet to accept."""

    event_id = models.BigIntegerField()
    attempts = models.PositiveSmallIntegerField(default=0)
    # Empty once every attempt has failed.
    due_at = models.DateTimeField(null=True, blank=True)
    last_status = models.PositiveSmallIntegerField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="webhook_due")]
