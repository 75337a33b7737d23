"""The choices and cautions of a card's lines, in words."""

from django import template
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from memadmin.review.claims.card import Choice
from memadmin.review.claims.suggestions import Caution
from memadmin.web.components import badge

register = template.Library()
_CHOICES = {
    Choice.APPROVE: _("Approve"),
    Choice.REPLACE: _("Replace"),
    Choice.OUTDATED: _("Out of date"),
    Choice.REJECT: _("Reject"),
    Choice.NEWER: _("Newer only"),
    Choice.BOTH: _("Keep both"),
    Choice.OLDER: _("Older only"),
    Choice.LATER: _("Later"),
}
_CAUTIONS = {
    Caution.ORDERS: (_("Gives orders"), "bad", "megaphone"),
    Caution.BLOCKED: (_("Blocked source"), "bad", "no-symbol"),
    Caution.SENSITIVE: (_("Sensitive"), "bad", "key"),
    Caution.OUTSIDE: (_("From outside"), "warn", "globe-alt"),
    Caution.OUTSIDE_RUN: (_("Its run read outside text"), "warn", "globe-alt"),
    Caution.REJECTED_SOURCE: (_("Rejected source"), "warn", "hand-thumb-down"),
    Caution.OVERRULES: (_("Contradicts a stated or pinned fact"), "warn", "arrows-right-left"),
    Caution.CLOSES: (_("Would close another waiting claim"), "warn", "arrows-right-left"),
    Caution.OTHER_READERS: (_("Other readers"), "warn", "users"),
    Caution.UNSURE: (_("Could be either"), "neutral", "question-mark-circle"),
    Caution.HANDED: (_("Handed to a colleague"), "info", "user"),
}


@register.filter
def choice_label(choice: Choice) -> str:
    return str(_CHOICES[choice])


@register.simple_tag
def caution_badge(caution: Caution) -> SafeString:
    return badge(*_CAUTIONS[caution])
