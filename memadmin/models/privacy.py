"""Requests and receipts, the systems that hold copies, the position in the erasure ledger, and the portal."""

from enum import StrEnum
from functools import cached_property
from uuid import uuid4

from django.db import models
from django.db.models import Q

from memadmin.core.enums import ActorKind
from memadmin.models.base import Filed, Identified, choices


class ErasureScope(StrEnum):
    OWNER = "owner"
    MEMORY = "memory"
    RULE_LINE = "rule_line"


class RequestKind(StrEnum):
    DELETION = "deletion"
    ACCESS = "access"


class Stage(StrEnum):
    REQUESTED = "requested"
    HELD = "held"
    # The rows are gone, but their bytes may still be in SQLite's files.
    CLEARING = "clearing"
    # All is gone from here, but another system has yet to acknowledge.
    WAITING = "waiting"
    COMPLETED = "completed"
    # The end of a request for access.
    ANSWERED = "answered"
    WITHDRAWN = "withdrawn"


OPEN = (Stage.REQUESTED, Stage.HELD)
CARRIED_OUT = (Stage.CLEARING, Stage.WAITING, Stage.COMPLETED)


class HoldReason(StrEnum):
    IDENTITY = "identity"
    LEGAL_DUTY = "legal_duty"
    LEGAL_CLAIM = "legal_claim"
    OTHER = "other"


class DeletionManager(models.Manager["Erasure"]):
    """Leaves out requests for access, so that nothing can take one for a wish to be erased."""

    def get_queryset(self) -> models.QuerySet["Erasure"]:
        return super().get_queryset().filter(kind=RequestKind.DELETION)


class Erasure(models.Model):
    """A request and, once it is carried out, its receipt. It outlives its owner, so it holds no text."""

    # Random, since whoever has the id can read the receipt.
    id = models.UUIDField(primary_key=True, default=uuid4, editable=False)
    kind = models.CharField(
        max_length=16, choices=choices(RequestKind), default="deletion", db_default="deletion"
    )
    scope = models.CharField(max_length=16, choices=choices(ErasureScope))
    stage = models.CharField(max_length=16, choices=choices(Stage))
    owner = models.ForeignKey(
        "Owner", models.DO_NOTHING, null=True, blank=True, related_name="erasures", db_constraint=False
    )
    requested_at = models.DateTimeField()
    requested_by_kind = models.CharField(max_length=8, choices=choices(ActorKind))
    requested_by_id = models.CharField(max_length=36, blank=True)
    due_at = models.DateTimeField()
    stop_remembering = models.BooleanField(default=False)
    hold_reason = models.CharField(max_length=16, choices=choices(HoldReason), blank=True)
    held_at = models.DateTimeField(null=True, blank=True)
    held_by_id = models.CharField(max_length=36, blank=True)
    # When it was carried out or withdrawn, and by whom.
    closed_at = models.DateTimeField(null=True, blank=True)
    closed_by_kind = models.CharField(max_length=8, choices=choices(ActorKind), blank=True)
    closed_by_id = models.CharField(max_length=36, blank=True)
    completed_at = models.DateTimeField(null=True, blank=True)
    counts = models.JSONField(default=dict, blank=True)
    # Other places that held the same text, and that were left as they were.
    mentions_left = models.IntegerField(default=0)
    # Other owners with the same e-mail address, who were left as they were.
    owners_left = models.IntegerField(default=0, db_default=0)
    # Two merged owners can each have asked. One request gets the receipt, and the other names it here.
    settled_by = models.UUIDField(null=True, blank=True)

    objects = DeletionManager()
    of_any_kind = models.Manager["Erasure"]()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["owner", "kind"], condition=Q(closed_at=None), name="one_open_request_of_a_kind"
            )
        ]
        indexes = [
            models.Index(fields=["stage", "due_at"], name="erasure_due"),
            models.Index(fields=["closed_at", "id"], name="erasure_closed"),
            models.Index(fields=["requested_at"], name="erasure_requested"),
        ]

    @property
    def is_access(self) -> bool:
        return self.kind == RequestKind.ACCESS

    @property
    def ended_by_erasure(self) -> bool:
        return self.is_access and self.stage == Stage.WITHDRAWN and self.closed_by_kind == ActorKind.SYSTEM

    @property
    def awaits_systems(self) -> bool:
        return self.notices.filter(acknowledged_at=None).exists()


class SystemKind(StrEnum):
    WEBHOOK = "webhook"
    TASK = "task"
    FOLDER = "folder"


class System(Identified):
    """Somewhere else that holds copies. A removed one keeps its row, for the receipts that list it."""

    # Receipts show it. Empty for one that a restored backup did not know.
    name = models.CharField(max_length=80, blank=True)
    kind = models.CharField(max_length=16, choices=choices(SystemKind))
    days = models.PositiveSmallIntegerField(default=7)
    # The imported stores whose ids it needs. Empty for all of them.
    stores = models.JSONField(default=list, blank=True)
    url = models.CharField(max_length=500, blank=True)
    # A webhook's secret is derived from this and the fingerprint key, so that no backup holds it.
    secret_salt = models.CharField(max_length=32, blank=True)
    instructions = models.TextField(blank=True)
    folder = models.CharField(max_length=64, blank=True)
    # The keyed hash of the id of the owner whom the folder syncs.
    owner_print = models.CharField(max_length=32, blank=True)
    removed_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["name"], condition=Q(removed_at=None), name="system_name")
        ]


class ErasureNotice(models.Model):
    """Asks one system to delete its copies of what an erasure took."""

    # Derived from the two below, so that replaying the ledger gives the same one.
    id = models.UUIDField(primary_key=True, editable=False)
    erasure = models.ForeignKey(Erasure, models.CASCADE, related_name="notices")
    system = models.ForeignKey(System, models.PROTECT, related_name="notices")
    created_at = models.DateTimeField()
    due_at = models.DateTimeField()
    # Encrypted. Emptied on acknowledgement, or when they have been kept for as long as they may be.
    sealed_ids = models.BinaryField(null=True)
    # It was made again after a restore, from a backup that lacked some of the ids.
    ids_incomplete = models.BooleanField(default=False)
    delivered_at = models.DateTimeField(null=True, blank=True)
    acknowledged_at = models.DateTimeField(null=True, blank=True)
    # The member of staff who vouched for it. Empty if the system answered for itself.
    acknowledged_by_id = models.CharField(max_length=36, blank=True)

    class Meta:
        indexes = [models.Index(fields=["due_at"], condition=Q(acknowledged_at=None), name="notice_waiting")]


class RequestNote(Identified, Filed):
    """What staff wrote about a request. It goes with the owner."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    request = models.UUIDField()
    author = models.ForeignKey("Staff", models.PROTECT, null=True, blank=True, related_name="+")
    text = models.TextField()
    at = models.DateTimeField()


class RuleReview(Identified):
    """A line of a shared playbook that came from an erased owner's run, and awaits an admin."""

    erasure = models.ForeignKey(Erasure, models.CASCADE, related_name="rule_reviews")
    playbook = models.ForeignKey("Playbook", models.CASCADE, related_name="+")
    # The version that added the line, and the line's keyed hash.
    number = models.IntegerField()
    line_digest = models.CharField(max_length=32)


class LedgerPlace(models.Model):
    """One row: how much of the ledger this database has carried out. Each erasure locks it."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    entries = models.BigIntegerField(default=0)
    size = models.BigIntegerField(default=0)
    key_check = models.CharField(max_length=32)

    @cached_property
    def last_line(self) -> str:
        """After a large erasure it has megabytes."""
        return LedgerLine.objects.get(pk=self.entries).line if self.entries else ""


class LedgerLine(models.Model):
    """The database's copy of a line of the ledger, from which a lost ledger can be rebuilt."""

    number = models.BigIntegerField(primary_key=True)
    line = models.TextField()


class PortalLink(Identified):
    """An unused sign-in link for the portal."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    # It stops working when the owner's address changes.
    emailed = models.BooleanField(default=False)
    expires_at = models.DateTimeField(db_index=True)


class PortalSession(Identified):
    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField(db_index=True)


class PortalBranding(models.Model):
    """One row."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    name = models.CharField(max_length=80, blank=True)
    colour = models.CharField(max_length=7, blank=True)
    support_url = models.CharField(max_length=500, blank=True)
