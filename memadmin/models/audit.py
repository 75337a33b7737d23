"""The audit log. It outlives erasure, so it holds only internal ids, numbers and enumerated words."""

from django.db import models

from memadmin.core.enums import ActorKind
from memadmin.models.base import choices


class AuditEvent(models.Model):
    at = models.DateTimeField()
    action = models.CharField(max_length=40)
    actor_kind = models.CharField(max_length=8, choices=choices(ActorKind))
    actor_id = models.CharField(max_length=36, blank=True)
    owner_id = models.UUIDField(null=True, blank=True)
    target_type = models.CharField(max_length=32, blank=True)
    target_id = models.CharField(max_length=36, blank=True)
    operation = models.UUIDField(null=True, blank=True)
    detail = models.JSONField(default=dict, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["action", "at"], name="audit_action"),
            models.Index(fields=["owner_id", "id"], name="audit_owner"),
            models.Index(fields=["actor_id", "at"], name="audit_actor"),
            models.Index(fields=["at", "id"], name="audit_time"),
        ]


class AuditSeal(models.Model):
    """An event's link in the hash chain. It has no foreign key: it must outlast a missing event."""

    position = models.BigIntegerField(primary_key=True)
    event_id = models.BigIntegerField(unique=True)
    digest = models.CharField(max_length=64)
