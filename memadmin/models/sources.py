"""Fingerprints that refuse writes, the record of refused writes, and where imported memories came from."""

from django.db import models
from django.db.models import Q

from memadmin.models.base import Filed, Identified, Sourced


class Refusal(Identified, Filed, Sourced):
    """A write that the policy refused. It counts against its source, and holds none of its text."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="refusals")
    agent = models.ForeignKey(
        "Agent", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
    )
    run = models.ForeignKey("Run", models.DO_NOTHING, null=True, blank=True, related_name="refusals")
    code = models.CharField(max_length=32)
    at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["source_ref"], name="refusal_ref", condition=~Q(source_ref="")),
            models.Index(fields=["source_address"], name="refusal_sender", condition=~Q(source_address="")),
            models.Index(fields=["source_domain"], name="refusal_domain", condition=~Q(source_domain="")),
        ]


class Fingerprint(models.Model):
    """A keyed hash of something that must not come back: a text, a path, a run, an owner or a source."""

    digest = models.CharField(max_length=32, primary_key=True)
    reason = models.CharField(max_length=16)
    at = models.DateTimeField()


class BlockLabel(models.Model):
    """How staff know a block. Erasure empties `name`; the fingerprint with the same digest goes on holding."""

    digest = models.CharField(max_length=32, primary_key=True)
    # "sender", "domain" or "ref".
    kind = models.CharField(max_length=8)
    name = models.TextField(blank=True)
    staff = models.ForeignKey("Staff", models.PROTECT, null=True, blank=True, related_name="+")


class Revocation(Identified):
    """A source was revoked. The id is that of the operation, and Undo deletes the row."""

    # A keyed hash of the source's kind and name.
    digest = models.CharField(max_length=32)


class Origin(Identified, Filed):
    """A row of another store, and the memory that it became. Of several with one id, the newest is current."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+", db_index=False)
    memory = models.ForeignKey("Memory", models.CASCADE, related_name="origins")
    store = models.CharField(max_length=64)
    # For LangGraph, the namespace and the key as one JSON list. Empty for a row that has no id.
    foreign_id = models.CharField(max_length=500, blank=True)
    # A keyed hash of the row's words, which tells whether a later export has changed them.
    digest = models.CharField(max_length=32, blank=True)
    changed_at = models.DateTimeField(null=True, blank=True)
    # The store no longer says this: it has changed the row, ended it or dropped it.
    ended = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["owner", "store", "foreign_id", "digest"], name="origin_foreign_id")]
