"""Queries for an owner's pages that do not read more of their text than is needed."""

from datetime import datetime
from typing import Any

from django.db.models import Func, IntegerField, QuerySet
from django.db.models.functions import Substr

from memadmin.access.rows import with_status
from memadmin.core.links import PageSet
from memadmin.core.vocabulary import Status
from memadmin.models.memories import Memory
from memadmin.models.owners import Owner

_FRONT_MATTER_CHARS = 4_000


class Bytes(Func):
    """A text's size in UTF-8."""

    function = "octet_length"
    output_field = IntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="length(CAST(%(expressions)s AS BLOB))", **extra)


def pages_of(owner: Owner) -> QuerySet[Memory]:
    return Memory.objects.filter(owner=owner).exclude(path="")


def active_pages(owner: Owner, now: datetime) -> QuerySet[Memory]:
    return pages_of(owner).filter(with_status(Status.ACTIVE, now))


def drafts_of(owner: Owner, now: datetime) -> QuerySet[Memory]:
    return pages_of(owner).filter(with_status(Status.CLAIMED, now))


def link_targets(pages: QuerySet[Memory]) -> PageSet:
    return PageSet(dict(pages.values_list("path", Substr("text", 1, _FRONT_MATTER_CHARS))))
