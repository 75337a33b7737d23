"""The filters over an owner's memories."""

from datetime import UTC, datetime
from functools import cache
from typing import Any

import django_filters
from django.db.models import Q
from django.forms import BaseForm
from django.http import QueryDict
from django.utils.timezone import get_current_timezone
from django.utils.translation import gettext_lazy as _

from memadmin.access.lookups import containing
from memadmin.core.enums import Kind, Status
from memadmin.core.errors import Invalid
from memadmin.core.text.days import end_of
from memadmin.models import Memory, MemoryQuerySet, has_status
from memadmin.review.memories.history import memories_as_of

SHAPES = {
    "fact": (_("Facts"), Q(kind=Kind.SEMANTIC, path="")),
    "page": (_("Pages"), ~Q(path="")),
    "episodic": (_("Episodes"), Q(kind=Kind.EPISODIC)),
    "working": (_("Working notes"), Q(kind=Kind.WORKING)),
    "pinned": (_("Pinned"), Q(pinned=True)),
    "disputed": (_("Disputed"), Q(restricted=True)),
}
ALL = "all"


class MemoryFilter(django_filters.FilterSet):
    q = django_filters.CharFilter(
        label=_("Contains"),
        method="containing",
        max_length=500,
    )
    kind = django_filters.ChoiceFilter(
        label=_("Kind"),
        method="of_shape",
        empty_label=_("Any kind"),
        choices=[(name, label) for name, (label, _condition) in SHAPES.items()],
    )
    source = django_filters.ChoiceFilter(
        label=_("Source"),
        method="by_trust",
        empty_label=_("Any source"),
        choices=[("trusted", _("Trusted")), ("untrusted", _("Untrusted"))],
    )
    as_of = django_filters.DateFilter(label=_("As it stood on"), method="stood_on")
    # Last, since it reads the status that `as_of` works out.
    status = django_filters.ChoiceFilter(
        label=_("Status"),
        method="in_status",
        choices=[(name, name) for name in (ALL, *Status)],
    )

    def __init__(self, data: Any, queryset: MemoryQuerySet, now: datetime) -> None:
        super().__init__(data, queryset)
        self.now = now
        for name, errors in self.form.errors.items():
            raise Invalid(f"{self.form.fields[name].label}: {errors[0]}")

    @property
    def chosen(self) -> dict[str, Any]:
        return {name: value for name, value in self.form.cleaned_data.items() if value and value != ALL}

    def containing(self, rows: MemoryQuerySet, name: str, words: str) -> MemoryQuerySet:
        return rows.filter(containing(words, "text", "subject", "path", "source_sender", "source_ref"))

    def of_shape(self, rows: MemoryQuerySet, name: str, shape: str) -> MemoryQuerySet:
        return rows.filter(SHAPES[shape][1])

    def by_trust(self, rows: MemoryQuerySet, name: str, trust: str) -> MemoryQuerySet:
        return rows.filter(source_trusted=trust == "trusted")

    def stood_on(self, rows: MemoryQuerySet, name: str, day: Any) -> MemoryQuerySet:
        return memories_as_of(rows, min(end_of(day, get_current_timezone()), self.now))

    def in_status(self, rows: MemoryQuerySet, name: str, status: str) -> MemoryQuerySet:
        if status == ALL:
            return rows
        return rows.filter(Q(status_then=status) if "as_of" in self.chosen else has_status(status, self.now))


def narrowed(
    data: QueryDict, rows: MemoryQuerySet, now: datetime
) -> tuple[MemoryQuerySet, dict[str, Any], BaseForm]:
    """The rows that are left, what was chosen, and the form to show."""
    if data.keys().isdisjoint(MemoryFilter.base_filters):
        return rows, {}, _blank_form()
    filters = MemoryFilter(data, rows, now)
    return filters.qs, filters.chosen, filters.form


@cache
def _blank_form() -> BaseForm:
    """Shared, since building a form copies every field twice."""
    return MemoryFilter(QueryDict(), Memory.objects.none(), datetime.now(UTC)).form
