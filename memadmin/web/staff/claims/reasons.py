"""The words for why a claim needs care."""

from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _

from memadmin.core.risk import Risk
from memadmin.review.stakes import Stakes


class Reason(NamedTuple):
    label: Any
    sentence: Any
    tone: str
    icon: str


DISPUTED = Reason(
    _("Disputed"), _("The owner disputes it. It is hidden from agents until you decide."), "bad", "flag"
)
CHANGES_PAGE = Reason(
    _("Changes a page"), _("It changes a page that agents rely on."), "warn", "document-text"
)
FOR_RISK = {
    Risk.GIVES_ORDERS: Reason(
        _("Gives orders"), _("It came from outside, and gives the agent orders."), "bad", "megaphone"
    ),
    Risk.SENSITIVE: Reason(_("Sensitive"), _("It is about payment, identity or access."), "bad", "key"),
    Risk.CONTRADICTS: Reason(
        _("Contradicts"), _("It contradicts a confirmed fact."), "warn", "arrows-right-left"
    ),
    Risk.BAD_SOURCE: Reason(
        _("Rejected source"), _("Its source has been rejected before."), "warn", "hand-thumb-down"
    ),
}
RISK_CHOICES = [
    ("high", _("High risk")),
    ("low", _("Low risk")),
    *((str(flag.name).lower(), reason.label) for flag, reason in FOR_RISK.items()),
]
STOCK_REJECTIONS = [_("Not true"), _("Out of date"), _("Not worth keeping"), _("Looks planted")]


def reasons_for(stakes: Stakes) -> list[Reason]:
    words = {**FOR_RISK, Risk.CONTRADICTS: CHANGES_PAGE} if stakes.claim.is_page else FOR_RISK
    risk = stakes.risk
    found = [reason for flag, reason in words.items() if flag & risk]
    return [DISPUTED, *found] if stakes.claim.restricted else found
