"""The versions of the policy, what upkeep and dreaming found, and how far they have got with each owner."""

from enum import StrEnum

from django.db import models
from django.db.models import Q

from memadmin.models.base import Filed, Identified, choices


class FindingKind(StrEnum):
    SECRET = "secret"
    OVER_BUDGET = "over_budget"
    CONFLICT = "conflict"
    READS_LIKE_RULE = "reads_like_rule"
    DANGLING_LINK = "dangling_link"
    ORPHAN_PAGE = "orphan_page"
    DUPLICATE = "duplicate"
    OVERSIZED_PAGE = "oversized_page"
    OVER_LOGGING = "over_logging"
    COLD = "cold"
    DREAM_CORRECT = "dream_correct"
    DREAM_MERGE = "dream_merge"
    DREAM_LINK = "dream_link"
    DREAM_SPLIT = "dream_split"
    DREAM_TRIM = "dream_trim"


DREAMT = tuple(kind for kind in FindingKind if kind.startswith("dream_"))


class FindingStatus(StrEnum):
    OPEN = "open"
    STALE = "stale"
    APPLIED = "applied"
    DISMISSED = "dismissed"


class Finding(Identified, Filed):
    owner = models.ForeignKey("Owner", models.CASCADE, related_name="findings", db_index=False)
    kind = models.CharField(max_length=16, choices=choices(FindingKind))
    status = models.CharField(max_length=16, choices=choices(FindingStatus))
    # A keyed hash of what the fault is, by which it is known again and a dismissal holds.
    key = models.CharField(max_length=32)
    memory = models.ForeignKey("Memory", models.CASCADE, null=True, blank=True, related_name="findings")
    # Every memory that it names or quotes: hex ids with spaces between.
    memory_ids = models.TextField(blank=True)
    detail = models.JSONField(default=dict, blank=True)
    # The proposed fix, as a list of `core.fixes.Edit`. Empty if there is none.
    edits = models.JSONField(default=list, blank=True)
    # The flags of `core.risk.Risk`.
    risk = models.SmallIntegerField(default=0)
    found_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True, blank=True)
    decided_by = models.ForeignKey(
        "Staff", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    # The operation that applied it.
    operation = models.UUIDField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["owner", "key"], name="finding_once")]
        indexes = [
            models.Index(fields=["status", "kind", "id"], name="finding_list"),
            models.Index(
                fields=["status", "decided_at", "id"],
                name="finding_decided",
                condition=Q(decided_at__isnull=False),
            ),
        ]


class UpkeepState(models.Model):
    owner = models.OneToOneField("Owner", models.CASCADE, primary_key=True, related_name="upkeep")
    # The version of the policy that the owner's expiry dates and load figures follow.
    policy_number = models.IntegerField(default=0)
    # The owner's `changed_at` when they were last checked, and a hash of the checks and policy that were used.
    seen_change = models.DateTimeField(null=True, blank=True)
    checked_with = models.CharField(max_length=16, blank=True)
    # When the passing of time alone calls for another look.
    due_at = models.DateTimeField(null=True, blank=True)
    dreamed_at = models.DateTimeField(null=True, blank=True)


class DreamOutcome(StrEnum):
    RUNNING = "running"
    ANSWERED = "answered"
    MALFORMED = "malformed"
    CUT_OFF = "cut_off"
    REFUSED = "refused"
    FAILED = "failed"


class Dream(Identified):
    """One call to a language model, for any use. It holds no text, and outlives its owner for the token cap."""

    owner = models.ForeignKey("Owner", models.DO_NOTHING, related_name="dreams", db_constraint=False)
    at = models.DateTimeField(db_index=True)
    provider = models.CharField(max_length=16)
    model = models.CharField(max_length=255)
    outcome = models.CharField(max_length=16, choices=choices(DreamOutcome))
    # Until the provider reports them, the most that the call could use.
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    filed = models.IntegerField(default=0)
    # The number of changes that were thrown away, for each reason.
    discarded = models.JSONField(default=dict, blank=True)
    # Memories and events that did not fit in the prompt.
    left_out = models.IntegerField(default=0)
    # The two facts that the judge asked about. Empty for dreaming.
    older_id = models.UUIDField(null=True, blank=True, db_index=True)
    newer_id = models.UUIDField(null=True, blank=True)
    # The conversation that was read for facts.
    conversation_id = models.UUIDField(null=True, blank=True)


class PolicyVersion(models.Model):
    """The newest is in force; with none, the defaults are."""

    number = models.IntegerField(primary_key=True)
    values = models.JSONField()
    created_at = models.DateTimeField()
    created_by = models.ForeignKey("Staff", models.PROTECT, null=True, blank=True, related_name="+")
