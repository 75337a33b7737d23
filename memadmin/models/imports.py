"""The record of each import, and uploads that wait between their preview and their import."""

from django.db import models

from memadmin.models.base import Identified


class Import(Identified):
    """Holds no file name and no owner, since erasure does not reach it."""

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

    class Meta:
        indexes = [models.Index(fields=["started_at", "id"], name="import_started")]


class UploadPart(models.Model):
    """Encrypted under a key that only the admin's preview page holds."""

    upload = models.UUIDField(db_index=True)
    number = models.IntegerField()
    sealed = models.BinaryField()
    expires_at = models.DateTimeField()
