"""Keyset paging: a page costs the same however deep it is, and a list that shrinks skips nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any
from urllib.parse import urlencode

from django.core import signing
from django.db.models import F, Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _

from memadmin.core.errors import Invalid
from memadmin.core.limits import LIST_ROWS

PER_PAGE = 50
COUNT_CAP = 10_000
# Stands in a cursor for free text, which is read from the row instead: addresses hold nothing personal.
_LOOK_UP: list[None] = []
# The cursor that lies past the last row.
_END = "end"


@dataclass(frozen=True)
class Page:
    rows: list[Any]
    previous_url: str
    next_url: str
    first_url: str = ""
    last_url: str = ""


@dataclass(frozen=True)
class _Key:
    name: str
    descending: bool
    nullable: bool
    is_free_text: bool

    def order(self, backwards: bool) -> Any:
        """NULL sorts as the greatest value on both databases."""
        if self.descending != backwards:
            return F(self.name).desc(nulls_first=self.nullable or None)
        return F(self.name).asc(nulls_last=self.nullable or None)

    def equal(self, value: Any) -> Q:
        return Q(**{self.name: value})

    def beyond(self, value: Any, backwards: bool, or_equal: str = "") -> Q:
        falling = self.descending != backwards
        if value is None:
            past = Q(**{f"{self.name}__isnull": False}) if falling else Q(pk__in=[])
            return past | self.equal(None) if or_equal else past
        past = Q(**{f"{self.name}__{'lt' if falling else 'gt'}{or_equal}": value})
        return past | self.equal(None) if self.nullable and not falling else past


def _key(rows: QuerySet[Any], term: str) -> _Key:
    name, descending = term.lstrip("-"), term.startswith("-")
    if name == "pk" or name in rows.query.annotations:
        return _Key(name, descending, nullable=name != "pk", is_free_text=False)
    model, nullable = rows.model, False
    for part in name.split("__"):
        field = model._meta.get_field(part)
        model, nullable = field.related_model, nullable or field.null
    is_text = field.get_internal_type() in ("CharField", "TextField")
    return _Key(name, descending, nullable, is_free_text=is_text and not field.choices)


def _cursor(row: Any, keys: Sequence[_Key], salt: str) -> str:
    def value(key: _Key) -> Any:
        found = reduce(lambda on, part: getattr(on, part, None), key.name.split("__"), row)
        return found if found is None or isinstance(found, int | float) else str(found)

    return signing.Signer(salt=salt).sign_object(
        [_LOOK_UP if key.is_free_text else value(key) for key in keys]
    )


def _position(rows: QuerySet[Any], cursor: str, keys: Sequence[_Key], salt: str) -> list[Any] | None:
    try:
        values = signing.Signer(salt=salt).unsign_object(cursor)
    except signing.BadSignature:
        raise Invalid(_("This link to a place in the list is not valid. Open the list again.")) from None
    if _LOOK_UP not in values:
        return values
    names = [key.name for key in keys if key.is_free_text]
    texts = rows.model._base_manager.filter(pk=values[-1]).values(*names).first()
    return texts and [texts.get(key.name, value) for key, value in zip(keys, values, strict=True)]


def _beyond(keys: Sequence[_Key], values: Sequence[Any], backwards: bool) -> Q:
    condition = keys[-1].beyond(values[-1], backwards)
    for key, value in zip(keys[-2::-1], values[-2::-1], strict=True):
        condition = key.beyond(value, backwards) | (key.equal(value) & condition)
    # Redundant, but it is what lets the planner start its walk of the index at the cursor.
    return keys[0].beyond(values[0], backwards, or_equal="e") & condition


def url_with(request: HttpRequest, **changes: str | None) -> str:
    """This address with some parameters changed. None removes one."""
    query = dict(request.GET.lists())
    query.update({name: [] if value is None else [value] for name, value in changes.items()})
    return f"{request.path}?{urlencode(query, doseq=True)}".rstrip("?")


def _page_size(request: HttpRequest, default: int) -> int:
    try:
        return min(max(int(request.GET.get("per_page", default)), 1), LIST_ROWS)
    except ValueError:
        return default


def paginate(
    request: HttpRequest,
    rows: QuerySet[Any],
    order: Sequence[str],
    *,
    per_page: int = PER_PAGE,
    prefix: str = "",
) -> Page:
    """One page of `rows` in `order`, with the primary key added to break ties."""
    terms = [term[:-2] + "pk" if term.lstrip("-") == "id" else term for term in order]
    if terms[-1].lstrip("-") != "pk":
        terms.append("-pk" if terms[-1].startswith("-") else "pk")
    keys, salt = [_key(rows, term) for term in terms], f"{rows.model._meta.label}:{terms}"
    size, after, before = _page_size(request, per_page), f"{prefix}after", f"{prefix}before"

    def fetch(values: Sequence[Any] | None, backwards: bool) -> list[Any]:
        wanted = rows.filter(_beyond(keys, values, backwards)) if values else rows
        return list(wanted.order_by(*(key.order(backwards) for key in keys))[: size + 1])

    def url(parameter: str, cursor: str | None) -> str:
        return url_with(request, **{after: None, before: None, parameter: cursor})

    cursor = request.GET.get(before) or request.GET.get(after)
    at_end = request.GET.get(before) == _END
    values = _position(rows, cursor, keys, salt) if cursor and not at_end else None
    backwards = at_end or bool(values and request.GET.get(before))
    found, at_start = fetch(values, backwards), not (values or at_end)
    if not at_start and (not found or (backwards and len(found) <= size)):
        # Back at the start, or all that lay beyond the cursor has gone.
        found, at_start, at_end, backwards = fetch(None, False), True, False, False
    shown = found[:size][::-1] if backwards else found[:size]
    at_end = at_end or len(found) <= size
    return Page(
        rows=shown,
        first_url="" if at_start else url(after, None),
        previous_url="" if at_start else url(before, _cursor(shown[0], keys, salt)),
        next_url="" if at_end else url(after, _cursor(shown[-1], keys, salt)),
        last_url="" if at_end else url(before, _END),
    )


def capped_count(rows: QuerySet[Any], cap: int = COUNT_CAP) -> tuple[int, bool]:
    """The count, stopped at `cap`, and whether there are more."""
    count = rows.order_by().values("pk")[: cap + 1].count()
    return min(count, cap), count > cap


@dataclass(frozen=True)
class Choice:
    id: str
    url: str
    label: object
    current: bool
    count: int | None


def choice_links(
    request: HttpRequest,
    parameter: str,
    labels: Mapping[str, object],
    counts: Mapping[str, int] | None = None,
) -> list[Choice]:
    """Links that set one parameter and go back to the first page. The first is the default."""
    chosen = request.GET.get(parameter, "")
    chosen = chosen if chosen in labels else next(iter(labels))
    return [
        Choice(
            id=f"{parameter}-{value}",
            url=url_with(request, **{parameter: value or None, "after": None, "before": None}),
            label=label,
            current=value == chosen,
            count=(counts or {}).get(value),
        )
        for value, label in labels.items()
    ]
