"""Agents, their keys, their runs and the runs' transcripts."""

import re
from functools import cached_property
from uuid import UUID

from django.db import models
from django.db.models import Q

from memadmin.core.enums import Mode
from memadmin.models.base import Addressed, AudienceField, Filed, Identified, choices
from memadmin.models.owners import Owner

# A conversation that is sent with no run name gets one that starts with this.
UNNAMED_RUN = "unnamed-"
# What MCP calls a key's day, if the host names no run.
_MCP_DAY = re.compile(r"mcp-[0-9a-f]{8}-\d{4}-\d\d-\d\d")


class Agent(models.Model):
    name = models.CharField(max_length=255, unique=True)
    created_at = models.DateTimeField()
    # For its writes that name no mode.
    mode = models.CharField(max_length=8, choices=choices(Mode), default=Mode.REPLACE.value)
    # For its writes that name no audience.
    audience = AudienceField(null=True, blank=True)


class ApiKey(Identified):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="keys")
    owner = models.ForeignKey("Owner", models.CASCADE, null=True, blank=True, related_name="keys")
    # A plain SHA-256: the key is random, so it cannot be guessed, and no secret's rotation affects it.
    digest = models.CharField(max_length=64, unique=True)
    prefix = models.CharField(max_length=16)
    scopes = models.JSONField()
    # For a bound key: the owners, by primary key, that staff let it reach when they are merged with its own.
    also_reaches = models.JSONField(default=list, db_default=models.Value([], models.JSONField()), blank=True)
    # The source type of MCP writes that name none. Empty is "agent".
    default_source = models.CharField(max_length=32, blank=True, default="", db_default="")
    created_at = models.DateTimeField()
    last_used_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)

    def covers(self, pk: UUID) -> bool:
        """For a bound key: whether it may reach the id that has this `Owner` row."""
        return pk == self.owner_id or str(pk) in self.also_reaches

    def reaches(self, owner: Owner) -> bool:
        """For a bound key: whether it may reach every id of this person."""
        return all(map(self.covers, owner.pks))

    @cached_property
    def agent_name(self) -> str:
        """`authenticate` reads it with the key."""
        return self.agent.name


class Run(Identified, Filed):
    """One conversation or job. One that came in with an import has no agent."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="runs", db_index=False)
    agent = models.ForeignKey(
        Agent, models.PROTECT, null=True, blank=True, related_name="runs", db_index=False
    )
    name = models.CharField(max_length=255)
    # Its own name, while it has given that up to a run of the same name under a merged id.
    name_before_merge = models.CharField(max_length=255, blank=True, default="", db_default="")
    task = models.CharField(max_length=255, blank=True)
    started_at = models.DateTimeField()
    wrote_outside = models.BooleanField(default=False)
    # It was given an outside claim.
    given_outside = models.BooleanField(default=False, db_default=False)
    # Its transcript has held something other than the conversation itself.
    has_tool_output = models.BooleanField(default=False, db_default=False)
    # It has drafted a page, so all of its later page writes are drafts.
    drafting = models.BooleanField(default=False)
    # Something that it wrote has been erased, so its transcript may repeat erased text.
    wrote_erased = models.BooleanField(default=False)
    # It has a `Feedback` row, which must follow what the run is given from now on.
    has_feedback = models.BooleanField(default=False, db_default=False)
    # Some of the log of what it was given has passed its retention.
    log_purged = models.BooleanField(default=False, db_default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner", "name", "agent"], name="run_once"),
            models.UniqueConstraint(
                fields=["owner", "name"], condition=Q(agent=None), name="agentless_run_once"
            ),
        ]
        indexes = [models.Index(fields=["name"], name="run_name")]

    @property
    def is_unnamed(self) -> bool:
        return self.name.startswith(UNNAMED_RUN) or bool(_MCP_DAY.fullmatch(self.name))


class TranscriptEvent(Identified, Filed, Addressed):
    owner = models.ForeignKey("Owner", models.CASCADE, related_name="transcript_events", db_index=False)
    run = models.ForeignKey("Run", models.CASCADE, related_name="events", db_index=False)
    # From 1, within the run.
    position = models.IntegerField()
    role = models.CharField(max_length=32)
    text = models.TextField(blank=True)
    # Stemmed terms, each with a space on both sides, and their number.
    terms = models.TextField(blank=True)
    length = models.IntegerField()
    # How the terms were made (see `core/text/search.py`). Null is the first release's way.
    terms_version = models.IntegerField(null=True, blank=True)
    # When it happened, by the host's word. It is kept from `stored_at`, which the host cannot set.
    at = models.DateTimeField()
    stored_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "position"], name="event_once")]
        indexes = [
            models.Index(fields=["owner", "stored_at"], name="event_owner"),
            models.Index(fields=["stored_at"], name="event_stored"),
        ]
