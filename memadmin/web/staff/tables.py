"""A django-tables2 base that sorts in the database, pages by keyset and draws rows without a template."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import django_tables2
from django.db.models import QuerySet
from django.forms.utils import flatatt
from django.http import HttpRequest
from django.utils.html import conditional_escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _

from memadmin.web.components import when_for_column
from memadmin.web.pagination import PER_PAGE, capped_count, paginate, url_with


class Column(django_tables2.Column):
    """Sortable only if it names the fields to sort by: an index has to back them."""

    def __init__(
        self,
        label: object,
        *,
        sort: str | Sequence[str] | None = None,
        descending_first: bool = False,
        css: str = "",
        hide_label: bool = False,
        accessor: str | None = None,
    ) -> None:
        super().__init__(
            label,
            accessor=accessor,
            order_by=sort,
            orderable=sort is not None,
            initial_sort_descending=descending_first,
            empty_values=(),
        )
        self.css, self.hide_label = css, hide_label


def _escaped(cell: Any) -> str:
    return cell if type(cell) is SafeString else conditional_escape(cell)


@dataclass(frozen=True)
class Head:
    id: str
    label: str
    css: str
    hidden: bool
    url: str
    sorted: str


class KeysetTable(django_tables2.Table):
    """A cell is `render_<column>(record)`, or else the record's attribute of that name."""

    # A sortable column's name, with "-" for descending. If it names none, `fixed_order` applies.
    default_sort = ""
    fixed_order: Sequence[str] = ("-pk",)
    per_page = PER_PAGE

    def __init__(
        self,
        request: HttpRequest,
        rows: QuerySet[Any],
        *,
        total: int | None = None,
        order: Sequence[str] | None = None,
        prefix: str = "",
        exclude: Sequence[str] = (),
    ) -> None:
        self.request, self.queryset, self.total, self.when = request, rows, total, when_for_column()
        wanted = request.GET.get(f"{prefix}sort", "")
        self.sort = wanted if self._sort_fields(wanted) else "" if order else self.default_sort
        fields = self._sort_fields(self.sort) or order or self.fixed_order
        self.position = paginate(request, rows, fields, per_page=self.per_page, prefix=prefix)
        self.records = self.position.rows
        super().__init__(self.records, prefix=prefix, exclude=exclude)

    def _sort_fields(self, sort: str) -> list[str]:
        column = self.base_columns.get(sort.removeprefix("-"))
        if column is None or not column.orderable:
            return []
        return [str(term) for term in (column.order_by.opposite if sort[0] == "-" else column.order_by)]

    def attributes(self, record: Any) -> dict[str, str]:
        """Further attributes of a record's row."""
        return {}

    def heads(self) -> list[Head]:
        return [self._head(bound.name, bound.column) for bound in self.columns]

    def _head(self, name: str, column: Column) -> Head:
        direction = {name: "ascending", f"-{name}": "descending"}.get(self.sort, "")
        descend = direction == "ascending" if direction else column.initial_sort_descending
        changes = {"sort": f"-{name}" if descend else name, "after": None, "before": None}
        url = url_with(self.request, **{self.prefix + key: value for key, value in changes.items()})
        return Head(
            id=f"{self.prefix}sort-{name}",
            label=column.verbose_name,
            css=column.css,
            hidden=column.hide_label,
            url=url if column.orderable else "",
            sorted=direction,
        )

    def body(self) -> SafeString:
        cells = [(self._opening_tag(bound.column), self._renderer(bound)) for bound in self.columns]
        return mark_safe(
            "".join(
                f"<tr data-item{flatatt(extra) if (extra := self.attributes(record)) else ''}>"
                + "".join([f"{opening}{_escaped(draw(record))}</td>" for opening, draw in cells])
                + "</tr>"
                for record in self.records
            )
        )

    def _renderer(self, bound: Any) -> Any:
        def attribute(record: Any) -> Any:
            value = bound.accessor.resolve(record, quiet=True)
            return "" if value is None else value

        return getattr(self, f"render_{bound.name}", attribute)

    @staticmethod
    def _opening_tag(column: Column) -> str:
        # Where rows stack on a phone, a bare figure needs its heading beside it.
        if {"num", "labelled"} & set(column.css.split()):
            return format_html('<td class="{}" data-label="{}">', column.css, column.verbose_name)
        return format_html('<td class="{}">', column.css)

    @cached_property
    def summary(self) -> str:
        total, is_capped = (self.total, False) if self.total is not None else capped_count(self.queryset)
        words = _("%(shown)s of more than %(total)s") if is_capped else _("%(shown)s of %(total)s")
        return words % {"shown": len(self.records), "total": f"{total:,}"}
