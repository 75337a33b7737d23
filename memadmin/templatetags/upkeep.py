"""Findings, dreams and the policy, in words."""

from django import template
from django.utils.safestring import SafeString

from memadmin.models.upkeep import Dream
from memadmin.web.components import badge
from memadmin.web.staff.upkeep import policy_words, words

register = template.Library()
register.filter(words.explanation)
register.filter(words.warnings)
register.filter(policy_words.setting_name)
register.filter(policy_words.setting_value)
register.filter(policy_words.list_change)
register.filter(policy_words.effect_words)


@register.simple_tag
def kind_badge(kind: str) -> SafeString:
    return badge(*words.KINDS[kind])


@register.simple_tag
def outcome_badge(dream: Dream) -> SafeString:
    return badge(*words.OUTCOMES[dream.outcome])


@register.filter
def discards(dream: Dream) -> str:
    return ", ".join(f"{words.DISCARDS[why]} ({count})" for why, count in dream.discarded.items())
