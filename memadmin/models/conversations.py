"""Conversations that agents have handed over to be read for facts."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from django.db import models
from django.db.models import Q

from memadmin.models.base import Addressed, Filed, Identified, choices


class ConversationStatus(StrEnum):
    WAITING = "waiting"
    DONE = "done"
    # No language model was set, so it is only a transcript.
    KEPT = "kept"
    STOPPED = "stopped"
    # Some of it could not be read.
    FAILED = "failed"


class ConversationQuerySet(models.QuerySet["Conversation"]):
    def waiting(self) -> Self:
        return self.filter(status=ConversationStatus.WAITING)

    def holding_up(self, now: datetime) -> Self:
        """Those whose call met the token cap or a failing provider. All others wait behind them."""
        return self.waiting().filter(due_at__gt=now).exclude(detail="")


class Conversation(Identified, Filed, Addressed):
    """One call's worth of messages. Their text is in the run's transcript."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="conversations", db_index=False)
    run = models.ForeignKey("Run", models.CASCADE, related_name="conversations")
    # The key that sent it, as which its facts are written.
    key_id = models.UUIDField(null=True, blank=True)
    status = models.CharField(
        max_length=16, choices=choices(ConversationStatus), default=ConversationStatus.WAITING.value
    )
    # Why it waits, stopped or failed, in our own words.
    detail = models.TextField(blank=True)
    messages = models.IntegerField()
    new_messages = models.IntegerField()
    # For each of its facts.
    metadata = models.JSONField(default=dict, blank=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    # What is unread, a call at a time: {"pieces": [[position, start, end], ...], "tries": failed calls}.
    batches = models.JSONField(default=list, blank=True)
    # Pairs of a memory's id and the write's outcome, and of a reason and the fact's text or "".
    written = models.JSONField(default=list, blank=True)
    discarded = models.JSONField(default=list, blank=True)
    received_at = models.DateTimeField()
    due_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True, blank=True)

    objects = ConversationQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["owner", "received_at"], name="conversation_owner"),
            models.Index(fields=["due_at", "id"], name="conversation_due", condition=Q(status="waiting")),
        ]

    def next_batch(self, most_tries: int) -> dict[str, Any] | None:
        return next((batch for batch in self.batches if batch["tries"] < most_tries), None)

    def finish(self, status: ConversationStatus, now: datetime, detail: str = "") -> None:
        self.status, self.finished_at, self.detail, self.batches = status, now, detail, []


class MessageLog(models.Model):
    """Keyed hashes of a run's messages. They outlast its transcript, so that a resend brings nothing back."""

    run = models.OneToOneField("Run", models.CASCADE, primary_key=True, related_name="message_log")
    owner = models.ForeignKey("Owner", models.CASCADE, related_name="message_logs", db_index=False)
    # In order, pairs of a hash and when it was sent, in seconds since 1970.
    turns = models.JSONField(default=list, blank=True)
    system_digests = models.JSONField(default=list, blank=True)
    sent_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["owner", "sent_at"], name="message_log_owner")]

    @property
    def digests(self) -> list[str]:
        return [digest for digest, _ in self.turns]
