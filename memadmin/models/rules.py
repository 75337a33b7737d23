"""Playbooks and procedures, their versions, and proposals to change them."""

from enum import StrEnum
from typing import Self

from django.db import models
from django.db.models import F, Q

from memadmin.models.base import Filed, Identified, Sourced, choices


class ProposalStatus(StrEnum):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    STALE = "stale"


class VersionOrigin(StrEnum):
    PROPOSAL = "proposal"
    IMPORT = "import"
    ROLLBACK = "rollback"


class ProcedureFinding(StrEnum):
    UNUSED = "unused"
    WORSE = "worse"


class Playbook(Identified, Filed):
    """An agent's rules for one owner or, with no owner, for everyone. One with a name is a procedure."""

    agent = models.ForeignKey("Agent", models.PROTECT, related_name="playbooks")
    owner = models.ForeignKey("Owner", models.CASCADE, null=True, blank=True, related_name="playbooks")
    name = models.CharField(max_length=64, blank=True, default="", db_default="")
    # The newest version's number; 0 while there is none.
    version = models.IntegerField(default=0)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["agent", "owner", "name"], name="one_playbook_for_an_owner"),
            models.UniqueConstraint(
                fields=["agent", "name"], condition=Q(owner=None), name="one_shared_playbook"
            ),
        ]


class PlaybookVersionQuerySet(models.QuerySet["PlaybookVersion"]):
    def current(self) -> Self:
        return self.filter(number=F("playbook__version"))

    def of_playbooks(self) -> Self:
        return self.filter(playbook__name="")

    def of_procedures(self) -> Self:
        """A procedure is removed by an empty version, which is left out."""
        return self.exclude(playbook__name="").exclude(text="")


class PlaybookVersion(Identified):
    playbook = models.ForeignKey(Playbook, models.CASCADE, related_name="versions")
    owner = models.ForeignKey("Owner", models.CASCADE, null=True, blank=True, related_name="+")
    number = models.IntegerField()
    text = models.TextField(blank=True)
    created_at = models.DateTimeField()
    approved_by = models.ForeignKey("Staff", models.PROTECT, null=True, blank=True, related_name="+")
    origin = models.CharField(max_length=16, choices=choices(VersionOrigin), default="proposal")
    # For a rollback, the version whose text it brought back.
    restores_number = models.IntegerField(null=True, blank=True)
    # For a procedure: how often agents loaded this version, how those runs turned out, what upkeep found, and
    # the kinds that were dismissed. The counts name no owner, so they outlast the recall log and erasure.
    uses = models.BigIntegerField(default=0, db_default=0)
    good_runs = models.IntegerField(default=0, db_default=0)
    bad_runs = models.IntegerField(default=0, db_default=0)
    last_used_at = models.DateTimeField(null=True, blank=True)
    finding = models.CharField(
        max_length=16, choices=choices(ProcedureFinding), blank=True, default="", db_default=""
    )
    dismissed = models.CharField(max_length=64, blank=True, default="", db_default="")

    objects = PlaybookVersionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["playbook", "number"], name="version_numbered_once")]


class EarlyLoad(Identified):
    """A run loaded a procedure before its owner was known. A read stores no id, so this waits for feedback."""

    # A keyed hash of the owner's id and the run's name.
    digest = models.CharField(max_length=32, db_index=True)
    version = models.ForeignKey(PlaybookVersion, models.CASCADE, related_name="+")
    at = models.DateTimeField()


class Proposal(Identified, Filed, Sourced):
    playbook = models.ForeignKey(Playbook, models.CASCADE, related_name="proposals")
    # The owner whose run it came from, also when it is for the shared playbook.
    owner = models.ForeignKey("Owner", models.CASCADE, null=True, blank=True, related_name="proposals")
    run = models.ForeignKey("Run", models.DO_NOTHING, null=True, blank=True, related_name="proposals")
    written_by = models.ForeignKey("Staff", models.PROTECT, null=True, blank=True, related_name="+")
    base_number = models.IntegerField()
    # An empty `old` appends `new`.
    old = models.TextField(blank=True)
    new = models.TextField(blank=True)
    reason = models.TextField(blank=True)
    # The kinds of secret that were taken out of it.
    redacted = models.JSONField(default=list, blank=True)
    repeats = models.IntegerField(default=0)
    status = models.CharField(max_length=16, choices=choices(ProposalStatus))
    created_at = models.DateTimeField()
    decided_at = models.DateTimeField(null=True, blank=True)
    decided_by = models.ForeignKey("Staff", models.PROTECT, null=True, blank=True, related_name="+")
    decision_note = models.TextField(blank=True)
    resulting_number = models.IntegerField(null=True, blank=True)
    # The admin reworded it before approving. Their wording is in the resulting version.
    edited = models.BooleanField(default=False)
    # For a move: the procedure that takes `old` as its body, its description, and the version that it became.
    moves_to = models.ForeignKey(Playbook, models.CASCADE, null=True, blank=True, related_name="moves")
    description = models.TextField(blank=True, default="", db_default="")
    moved_number = models.IntegerField(null=True, blank=True)

    class Meta:
        indexes = [models.Index(fields=["status", "created_at", "id"], name="proposal_queue")]
