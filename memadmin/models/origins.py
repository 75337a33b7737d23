"""Where imported memories came from."""

from django.db import models

from memadmin.models.base import Identified


class Origin(Identified):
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
