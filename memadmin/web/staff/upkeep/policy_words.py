"""Puts the policy's settings, and the effect of changing them, into words."""

from typing import Any

from django.utils.translation import gettext, ngettext, ngettext_lazy
from django.utils.translation import gettext_lazy as _

from memadmin.upkeep.policy.effects import Effect
from memadmin.web.components import number
from memadmin.web.staff.upkeep.words import SECRETS

NAMES = {
    "trusted_types": _("Trusted source types"),
    "fact_days": _("Facts"),
    "page_days": _("Pages"),
    "episode_days": _("Episodes"),
    "note_days": _("Working notes"),
    "claim_days": _("Claims"),
    "history_days": _("History"),
    "transcript_days": _("Transcripts"),
    "redact": _("Also redacted"),
    "allowed_subjects": _("Allowed subjects"),
    "budget_lines": _("Index lines"),
    "budget_size": _("Index size"),
    "budget_unit": _("Unit of size"),
}
UNITS = {"bytes": _("bytes"), "utf16": _("UTF-16 code units")}
_EFFECTS = {
    "fact_days": ngettext_lazy("%(n)s fact would expire.", "%(n)s facts would expire.", "count"),
    "page_days": ngettext_lazy("%(n)s page would expire.", "%(n)s pages would expire.", "count"),
    "episode_days": ngettext_lazy("%(n)s episode would expire.", "%(n)s episodes would expire.", "count"),
    "note_days": ngettext_lazy(
        "%(n)s working note would expire.", "%(n)s working notes would expire.", "count"
    ),
    "claim_days": ngettext_lazy("%(n)s claim would expire.", "%(n)s claims would expire.", "count"),
    "history_days": ngettext_lazy(
        "%(n)s old memory would be purged for good.", "%(n)s old memories would be purged for good.", "count"
    ),
    "transcript_days": ngettext_lazy(
        "%(n)s transcript event would be purged for good.",
        "%(n)s transcript events would be purged for good.",
        "count",
    ),
    "trusted": ngettext_lazy(
        "%(n)s claim from a newly trusted source would still wait. New writes from it would not.",
        "%(n)s claims from newly trusted sources would still wait. New writes from them would not.",
        "count",
    ),
    "distrusted": ngettext_lazy(
        "%(n)s memory from a source that is no longer trusted would stay active.",
        "%(n)s memories from sources that are no longer trusted would stay active.",
        "count",
    ),
    "unlisted_subjects": ngettext_lazy(
        "%(n)s fact has no allowed subject. It would stay, but one like it would be refused.",
        "%(n)s facts have no allowed subject. They would stay, but others like them would be refused.",
        "count",
    ),
    "over_budget": ngettext_lazy(
        "%(n)s owner would go over budget.", "%(n)s owners would go over budget.", "count"
    ),
    "within_budget": ngettext_lazy(
        "%(n)s owner would come within budget.", "%(n)s owners would come within budget.", "count"
    ),
}


def setting_name(name: str) -> object:
    return NAMES[name]


def setting_value(value: Any, name: str) -> object:
    if name.endswith("_days"):
        return (
            gettext("Never expire") if value is None else ngettext("%s day", "%s days", value) % number(value)
        )
    if name == "budget_unit":
        return UNITS[value]
    if isinstance(value, int):
        return number(value)
    listed = [str(SECRETS[kind]) for kind in value] if name == "redact" else value
    return ", ".join(listed) or (gettext("Any") if name == "allowed_subjects" else gettext("None"))


def list_change(pair: tuple[Any, Any], name: str) -> str:
    """What a list gained and lost. Empty for any other setting, and for a list that was or becomes empty."""
    old, new = pair
    if not (isinstance(old, tuple) and old and new):
        return ""
    parts = (
        (gettext("Adds %s"), [item for item in new if item not in old]),
        (gettext("Removes %s"), [item for item in old if item not in new]),
    )
    return " · ".join(words % setting_value(items, name) for words, items in parts if items)


def effect_words(effect: Effect) -> str:
    count = number(effect.count)
    return _EFFECTS[effect.what] % {
        "count": effect.count,
        "n": gettext("At least %s") % count if effect.at_least else count,
    }
