"""Replies kept for a retry that carries the same Idempotency-Key."""

from django.db import models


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
