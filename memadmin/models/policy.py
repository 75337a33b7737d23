"""The versions of the policy. The newest is in force; with none, the defaults are."""

from django.db import models


class PolicyVersion(models.Model):
    number = models.IntegerField(primary_key=True)
    values = models.JSONField()
    created_at = models.DateTimeField()
    created_by = models.ForeignKey("Staff", models.PROTECT, null=True, blank=True, related_name="+")
