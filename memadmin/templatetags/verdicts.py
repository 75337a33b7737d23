"""The judge's verdicts, and the answers to its questions, in words for staff."""

from typing import NamedTuple

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from memadmin.core.judge import Level, Reason
from memadmin.models.base import Judged
from memadmin.store.conflicts.resolve import Answer, Question
from memadmin.store.plan import Effect, Plan

register = template.Library()
_LABELS = {member.value: member.label for member in (*Reason, *Level)}


class Option(NamedTuple):
    answer: Answer
    label: str
    effect: str
    stamp: str


@register.simple_tag
def verdict(row: Judged) -> SafeString:
    """The reason and the level. Empty if the judge had no part."""
    return reason(row.judge_reason, row.judge_level)


@register.simple_tag
def reason(judge_reason: str, judge_level: str) -> SafeString:
    if judge_reason not in _LABELS:
        return SafeString()
    level = _LABELS.get(judge_level)
    return format_html(
        '<span class="verdict">{}. <span class="muted">{}</span></span>',
        _LABELS[judge_reason],
        _("Judged by: %s.") % level.lower() if level else "",
    )


@register.filter
def options(question: Question) -> list[Option]:
    labels = {Answer.BOTH: _("Keep both"), Answer.NEWER: _("Newer only"), Answer.OLDER: _("Older only")}
    return [Option(each, labels[each], _effect(plan), plan.stamp) for each, plan in question.plans.items()]


def _effect(plan: Plan) -> str:
    if replaced := plan.rows(Effect.REPLACED):
        if replaced[0].pinned:
            return _("The newer replaces the older, and takes its pin.")
        return _("The newer replaces the older.")
    if closed := plan.rows(Effect.CLOSED):
        return (
            _("The newer is retracted, although it is pinned.")
            if closed[0].pinned
            else _("The newer is retracted.")
        )
    return _("Both are true. Nobody is asked about them again.")
