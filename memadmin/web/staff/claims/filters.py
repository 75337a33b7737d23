"""The queue's filters, read from the query string and carried from the table through the focus view."""

from typing import NamedTuple

from django.http import HttpRequest
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from memadmin.core.errors import Invalid
from memadmin.review.claims.queue import RISK_FILTERS, QueueFilter, QueueTab

# Set on a claim's screen that was reached from today's items, which it then leads back to.
IN_WALK = "walk"
_FILTERS = ("show", "source", "agent", "owner", "risk", "order", "per_page", IN_WALK)


class Filters(NamedTuple):
    selection: QueueFilter
    given: dict[str, str]

    @property
    def query(self) -> str:
        return self.query_with()

    def query_with(self, **changes: object) -> str:
        values = {name: str(value) for name, value in {**self.given, **changes}.items() if value}
        return f"?{urlencode(values)}" if values else ""

    def url(self, name: str, *args: object, **changes: object) -> str:
        return reverse(name, args=args) + self.query_with(**changes)


def read_filters(request: HttpRequest) -> Filters:
    given = {name: value for name in _FILTERS if (value := request.GET.get(name, ""))}
    for name, allowed in (("show", list(QueueTab)), ("risk", list(RISK_FILTERS)), ("order", ["risk", "age"])):
        if given.get(name, allowed[0]) not in allowed:
            raise Invalid(
                _("“%(name)s” must be one of: %(values)s.") % {"name": name, "values": ", ".join(allowed)}
            )
    selection = QueueFilter(
        show=given.get("show", QueueTab.WAITING),
        source=given.get("source", "").strip(),
        agent=row_number(given["agent"], "agent") if "agent" in given else None,
        owner=given.get("owner", ""),
        risk=given.get("risk", ""),
        by_age=given.get("order") == "age",
    )
    return Filters(selection, given)


def row_number(raw: str, name: str) -> int:
    if not (raw.isascii() and raw.isdigit() and len(raw) < 10):
        raise Invalid(_("Choose “%s” from the list.") % name)
    return int(raw)
