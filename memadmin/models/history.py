"""What happened to memories: their transitions, their repeats, and the runs that were given them."""

from django.db import models
from django.db.models import Q

from memadmin.core.enums import ActorKind
from memadmin.models.base import Filed, Identified, Judged, Sourced, choices


class Transition(Identified):
    """One change to a memory. A pin, a renewal or a dispute is one that keeps the status."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="transitions", db_index=False)
    memory = models.ForeignKey("Memory", models.CASCADE, related_name="transitions")
    # Empty when the row was written.
    from_status = models.CharField(max_length=16, blank=True)
    to_status = models.CharField(max_length=16)
    at = models.DateTimeField()
    operation = models.UUIDField(db_index=True)
    action = models.CharField(max_length=40)
    actor_kind = models.CharField(max_length=8, choices=choices(ActorKind))
    actor_id = models.CharField(max_length=36, blank=True)
    # The earlier values of the other fields that the step changed, for undo. Never text.
    before = models.JSONField(default=dict, blank=True)
    # Set on a step that was undone and on the step that undid it: neither stands in the way of an older undo.
    cancelled = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(fields=["owner", "at", "id"], name="transition_timeline"),
            models.Index(
                fields=["at"], name="transition_arrived", condition=Q(from_status="", to_status="claimed")
            ),
            models.Index(fields=["at"], name="transition_decided", condition=Q(from_status="claimed")),
        ]


class Repeat(Identified, Filed, Sourced, Judged):
    """A source that said again what a memory already says."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    memory = models.ForeignKey("Memory", models.CASCADE, related_name="repeated_by")
    agent = models.ForeignKey(
        "Agent", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    run = models.ForeignKey("Run", models.DO_NOTHING, null=True, blank=True, related_name="+")
    at = models.DateTimeField()
    # Set when the judge folded other words into the memory. They are for staff, and never given to an agent.
    text = models.TextField(blank=True, default="")
    subject = models.CharField(max_length=255, blank=True, default="")
    evidence = models.TextField(blank=True, default="")
    metadata = models.JSONField(default=dict, blank=True)
    observed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["source_ref"], name="repeat_ref", condition=~Q(source_ref="")),
            models.Index(fields=["source_address"], name="repeat_sender", condition=~Q(source_address="")),
            models.Index(fields=["source_domain"], name="repeat_domain", condition=~Q(source_domain="")),
        ]


class Recall(Identified, Filed):
    """What one recall or context load gave a run. The query is never kept."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="recalls", db_index=False)
    agent = models.ForeignKey(
        "Agent", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    run = models.ForeignKey("Run", models.DO_NOTHING, null=True, blank=True, related_name="recalls")
    # "recall", "context" or "view".
    via = models.CharField(max_length=8)
    at = models.DateTimeField()
    # Hex ids with spaces between. One row, since a context load gives hundreds of memories.
    memory_ids = models.TextField(blank=True)
    # How many it gave. Erasure takes ids out of the list. Null in the first release's rows.
    given_count = models.IntegerField(null=True, blank=True)
    playbook_version_ids = models.TextField(blank=True)
    # The size of a context's text, in UTF-8. Null for other reads.
    prompt_bytes = models.IntegerField(null=True, blank=True)
    # The lines of MEMORY.md that a context had, such as "1-40 43-200". Empty if it had none, or is older.
    index_lines = models.TextField(blank=True, default="", db_default="")

    class Meta:
        indexes = [models.Index(fields=["owner", "at"], name="recall_owner")]


class RecallNote(Identified):
    """A read whose `Recall`, with the same id, is not stored yet. See `store/recall_notes.py`."""

    # No foreign key, which would wait for the owner's lock.
    owner_id = models.UUIDField(db_index=True)
    # A keyed hash of the run's name.
    run_digest = models.CharField(max_length=32)
    entry = models.JSONField()
