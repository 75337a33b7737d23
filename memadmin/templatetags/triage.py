"""Triage rules and error rates, in words and as a bar."""

from typing import Any

from django import template
from django.utils.safestring import SafeString
from django.utils.translation import gettext

from memadmin.access.policy import current_policy
from memadmin.core.triage.error_rates import ErrorRate
from memadmin.core.triage.rules import PRESETS, TriageRule, preset_of
from memadmin.models import Memory
from memadmin.web.components import badge, number
from memadmin.web.staff.triage import sentences

register = template.Library()
register.filter(sentences.rule_sentence)
register.filter(sentences.rule_changes)
register.filter(sentences.percent)
register.filter(sentences.interval_words)


@register.filter
def triage_reasons(claim: Memory) -> list[str]:
    """Why a triage rule could not settle it."""
    record = claim.triage_records.filter(shadow=False).first() if claim.triaged else None
    if record and record.withdrawn_at:
        return [gettext("A triage rule had accepted it, but its run may have read outside text")]
    return record.reasons if record else []


@register.simple_tag
def state_badge(rule: TriageRule) -> SafeString:
    return badge(*sentences.STATES[rule.state])


@register.filter
def done(rule: TriageRule, count: int) -> str:
    return sentences.DONE[rule.action] % number(count)


@register.filter
def rate_bar(rate: ErrorRate, limit: int | None) -> dict[str, str]:
    """Places on a bar that is 100 wide. It ends at 25% where that is enough."""
    scale = 400 if max(rate.high, (limit or 0) / 100) < 0.25 else 100
    places = {"low": rate.low, "width": rate.high - rate.low, "limit": (limit or 0) / 100}
    return {name: f"{share * scale:.1f}" for name, share in places.items()}


@register.simple_tag
def triage_presets() -> dict[str, Any]:
    in_force = preset_of(current_policy().triage_rules)
    presets = [
        {"name": name, "label": label, "summary": summary, "in_force": name == in_force}
        for name in PRESETS
        for label, summary in [sentences.PRESET_WORDS[name]]
    ]
    return {"presets": presets, "is_custom": in_force is None}
