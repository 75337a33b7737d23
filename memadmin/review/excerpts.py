"""Lists show the start of a text. A page can be a megabyte, so the rest is left in the database."""

from typing import Any

from django.db.models import QuerySet
from django.db.models.functions import Left

EXCERPT_CHARS = 1_200


def with_excerpts(rows: QuerySet[Any], through: str = "") -> QuerySet[Any]:
    """Give each row an `excerpt` of its memory, which is the row itself or lies `through` a relation."""
    heavy = (f"{through}{field}" for field in ("text", "evidence", "metadata"))
    return rows.defer(*heavy).annotate(excerpt=Left(f"{through}text", EXCERPT_CHARS))
