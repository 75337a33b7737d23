"""State that the serving processes share, and the record of imports."""

from enum import StrEnum
from typing import Self

from django.db import models
from django.db.models import Q

from memadmin.models.base import Identified, choices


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


class JobKind(StrEnum):
    PREVIEW = "preview"
    IMPORT = "import"
    EXPORT = "export"
    REVOKE = "revoke"
    UNDO = "undo"
    CHECK = "check"


class JobStatus(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    CANCELLED = "cancelled"
    FAILED = "failed"
    # Stopped because an erasure reached text that it held.
    ERASED = "erased"


class JobQuerySet(models.QuerySet["Job"]):
    def unfinished(self) -> Self:
        return self.filter(finished_at=None)


class Job(Identified):
    """Long work that a person started. Whatever may be personal is in its parts."""

    kind = models.CharField(max_length=16, choices=choices(JobKind))
    # Equal for jobs that would do the same work.
    key = models.CharField(max_length=100)
    status = models.CharField(max_length=16, choices=choices(JobStatus), default=JobStatus.WAITING.value)
    started_by = models.ForeignKey("Staff", models.PROTECT, related_name="+")
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True, blank=True)
    # As for a scheduled job.
    due_at = models.DateTimeField()
    holder = models.CharField(max_length=32, blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    # Its checkpoint, which is saved with each step's changes.
    state = models.JSONField(default=dict, blank=True)
    stage = models.CharField(max_length=16, blank=True)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)  # 0 while it is not known
    # The `UploadPart.upload` that it reads.
    upload = models.UUIDField(null=True, blank=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key"], condition=Q(finished_at=None), name="one_unfinished_job")
        ]


class JobPart(models.Model):
    """A piece of one of a job's files, encrypted under a key that is not in the database."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    name = models.CharField(max_length=16)
    sealed = models.BinaryField()


class JobOwners(models.Model):
    """A short keyed hash of each owner whose text a job's files hold, by which an erasure finds them."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    prints = models.TextField()


class WebhookDelivery(Identified):
    """An audit event that the operator's endpoint has yet to accept, or a notice that its system has."""

    event_id = models.BigIntegerField(null=True, blank=True)
    notice = models.OneToOneField(
        "ErasureNotice", models.CASCADE, null=True, blank=True, related_name="delivery"
    )
    attempts = models.PositiveSmallIntegerField(default=0)
    # Empty once every attempt has failed.
    due_at = models.DateTimeField(null=True, blank=True)
    last_status = models.PositiveSmallIntegerField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="webhook_due")]


class KeptReply(models.Model):
    """Hashed and sealed with the caller's API key, which the server does not keep."""

    id = models.CharField(primary_key=True, max_length=32)
    request_digest = models.CharField(max_length=32)
    # The keyed fingerprint of the owner that the call named, by which an erasure finds the row.
    owner_print = models.CharField(max_length=32, blank=True)
    status = models.SmallIntegerField(default=0)
    # Empty after an erasure. The row stays, or a late retry would store the erased text again.
    sealed = models.BinaryField(null=True)
    expires_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["owner_print"], name="reply_owner"),
            models.Index(fields=["expires_at"], name="reply_expiry"),
        ]


class Import(Identified):
    # Both are emptied when an erasure reaches what it wrote. The second has a short keyed hash of each owner.
    file_name = models.CharField(max_length=255, blank=True)
    owner_prints = models.TextField(blank=True)
    # The source reference on every row that it wrote. Running the same file again gives the same one.
    ref = models.CharField(max_length=32)
    format = models.CharField(max_length=16)
    trusted = models.BooleanField()
    started_at = models.DateTimeField()
    started_by = models.ForeignKey("Staff", models.PROTECT, null=True, blank=True, related_name="+")
    # Empty while it runs, and for good if it was interrupted.
    finished_at = models.DateTimeField(null=True, blank=True)
    owner_count = models.IntegerField(default=0)
    counts = models.JSONField(default=dict, blank=True)
    # The operation that retracted what its store had dropped, if there was any. Undo takes this.
    ending = models.UUIDField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["started_at", "id"], name="import_started")]


class UploadPart(models.Model):
    """Encrypted under a key that only the admin's preview page holds."""

    upload = models.UUIDField(db_index=True)
    number = models.IntegerField()
    sealed = models.BinaryField()
    expires_at = models.DateTimeField()
