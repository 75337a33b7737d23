"""The policy form, and the labels for its settings and their effects."""

from collections import Counter
from typing import Any

from django import forms
from django.utils.translation import gettext, ngettext, ngettext_lazy
from django.utils.translation import gettext_lazy as _

from memadmin.core import policy as core
from memadmin.core.errors import Invalid
from memadmin.core.hashes import subject_key
from memadmin.core.judge import Subject
from memadmin.core.policy import Budget, Policy
from memadmin.core.redaction import OPTIONAL_KINDS
from memadmin.core.text.search import LANGUAGES
from memadmin.upkeep.policy.preview import Effect
from memadmin.web.components import number
from memadmin.web.staff.settings.subject_forms import PREFIX, subject_formset
from memadmin.web.staff.upkeep.labels import SECRETS
from memadmin.web.wording import source_type_name, staff_message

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
    "subjects": _("Listed subjects"),
    "triage_rules": _("Triage rules"),
    "spot_checks": _("Spot checks a day"),
    "languages": _("Languages besides English"),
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
    "one_value": ngettext_lazy(
        "%(n)s fact is its customer’s only one on a subject that gets one value. It stays, until an agent writes "
        "another on that subject.",
        "%(n)s facts are each their customer’s only one on a subject that gets one value. They stay, until an "
        "agent writes another on that subject.",
        "count",
    ),
    "several_values": ngettext_lazy(
        "%(n)s fact shares a subject that gets one value with another of the same customer.",
        "%(n)s facts share a subject that gets one value with another of the same customer. They stay for now, but "
        "an agent’s next fact on that subject can replace them all, even those that are still true.",
        "count",
    ),
    "over_budget": ngettext_lazy(
        "%(n)s customer would go over budget.", "%(n)s customers would go over budget.", "count"
    ),
    "within_budget": ngettext_lazy(
        "%(n)s customer would come within budget.", "%(n)s customers would come within budget.", "count"
    ),
}
_KNOWN_TYPES = {
    "user": _("user: the customer said it"),
    "system": _("system: a system of record"),
    "agent_vouched": _("agent (vouched): the model, in a run that read nothing from outside"),
    "agent": _("agent: the model, whatever it has read"),
    "email": "email",
    "web": "web",
    "upload": "upload",
    "tool": "tool",
    "import": "import",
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
    if name == "triage_rules":
        return "; ".join(rule.name for rule in value) or gettext("None")
    if name == "subjects":
        return "; ".join(map(_subject_words, value)) or gettext("None")
    listed = [str(SECRETS[kind]) for kind in value] if name == "redact" else value
    if name == "languages":
        listed = [each.title() for each in listed]
    if name == "trusted_types":
        listed = [source_type_name(each) for each in listed]
    return ", ".join(listed) or (gettext("Any") if name == "allowed_subjects" else gettext("None"))


def _subject_words(subject: Subject) -> str:
    values = gettext("many values") if subject.many else gettext("one value")
    aliases = gettext(", also called %s") % ", ".join(subject.aliases) if subject.aliases else ""
    return f"{subject.name} ({values}{aliases})"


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


def _days(name: str, *, required: bool = False) -> forms.IntegerField:
    return forms.IntegerField(
        label=NAMES[name],
        min_value=1,
        max_value=core.MOST_DAYS,
        required=required,
        widget=forms.NumberInput({} if required else {"placeholder": _("Never")}),
    )


class PolicyForm(forms.Form):
    based_on = forms.IntegerField(widget=forms.HiddenInput)
    trusted_types = forms.MultipleChoiceField(
        label=NAMES["trusted_types"],
        choices=list(_KNOWN_TYPES.items()),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    other_types = forms.CharField(
        label=_("Other trusted types"),
        required=False,
        max_length=2_000,
        help_text=_("With commas, such as crm, billing."),
    )
    fact_days = _days("fact_days")
    page_days = _days("page_days")
    episode_days = _days("episode_days")
    note_days = _days("note_days")
    claim_days = _days("claim_days")
    history_days = _days("history_days", required=True)
    transcript_days = _days("transcript_days", required=True)
    redact = forms.MultipleChoiceField(
        label=NAMES["redact"],
        choices=[(kind, label) for kind, label in SECRETS.items() if kind in OPTIONAL_KINDS],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    allowed_subjects = forms.CharField(
        label=NAMES["allowed_subjects"],
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text=_("One on each line. Leave it empty to allow any."),
    )
    languages = forms.MultipleChoiceField(
        label=NAMES["languages"],
        choices=[(name, name.title()) for name in LANGUAGES],
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    budget_lines = forms.IntegerField(
        label=NAMES["budget_lines"], min_value=1, max_value=core.MOST_BUDGET_LINES
    )
    budget_size = forms.IntegerField(label=NAMES["budget_size"], min_value=1, max_value=core.MOST_BUDGET_SIZE)
    budget_unit = forms.ChoiceField(label=NAMES["budget_unit"], choices=list(UNITS.items()))

    def __init__(self, data: Any, in_force: Policy, seen: Counter[str], **options: Any) -> None:
        """`seen` counts the facts on each subject. Data without the rows of subjects keeps the list in force."""
        super().__init__(data, **options)
        self.in_force, self.seen, self.subjects_error = in_force, seen, ""
        has_rows = data is not None and f"{PREFIX}-TOTAL_FORMS" in data
        self.subject_rows = subject_formset(in_force.subjects, seen, data if has_rows else None)

    @classmethod
    def showing(cls, policy: Policy, based_on: int, seen: Counter[str]) -> "PolicyForm":
        return cls(
            None,
            policy,
            seen,
            initial={
                **policy.settings(),
                "based_on": based_on,
                "other_types": ", ".join(name for name in policy.trusted_types if name not in _KNOWN_TYPES),
                "allowed_subjects": "\n".join(policy.allowed_subjects),
            },
        )

    def clean_other_types(self) -> tuple[str, ...]:
        return self._checked(trusted_types=tuple(self.cleaned_data["other_types"].replace(",", " ").split()))

    def clean_allowed_subjects(self) -> tuple[str, ...]:
        lines = [line.strip() for line in self.cleaned_data["allowed_subjects"].splitlines()]
        return self._checked(
            allowed_subjects=tuple({subject_key(line): line for line in lines if subject_key(line)}.values())
        )

    def clean_languages(self) -> tuple[str, ...]:
        return self._checked(languages=tuple(dict.fromkeys(self.cleaned_data["languages"])))

    def clean(self) -> None:
        rows = self.subject_rows
        if rows.is_bound and not rows.is_valid():
            self.subjects_error = " ".join(map(str, rows.non_form_errors())) or gettext(
                "Correct the marked subjects."
            )
        else:
            allowed = self.cleaned_data.get("allowed_subjects", ())
            try:
                Policy(subjects=self._subjects(), allowed_subjects=allowed).validate()
            except Invalid as problem:
                self.subjects_error = staff_message(problem)
        if self.subjects_error:
            raise forms.ValidationError(self.subjects_error)

    def carried(self) -> list[forms.BoundField]:
        """What the preview passes on to the next request."""
        rows = self.subject_rows
        parts = [self, rows.management_form, *rows] if rows.is_bound else [self]
        return [field for part in parts for field in part if field.name != "based_on"]

    def _subjects(self) -> tuple[Subject, ...]:
        return self.subject_rows.subjects() if self.subject_rows.is_bound else self.in_force.subjects

    def policy(self) -> Policy:
        values = self.cleaned_data
        return Policy(
            trusted_types=tuple(dict.fromkeys([*values["trusted_types"], *values["other_types"]])),
            redact=tuple(dict.fromkeys(values["redact"])),
            allowed_subjects=values["allowed_subjects"],
            subjects=self._subjects(),
            languages=values["languages"],
            triage_rules=self.in_force.triage_rules,
            spot_checks=self.in_force.spot_checks,
            budget=Budget(values["budget_lines"], values["budget_size"], values["budget_unit"]),
            **{name: days for name, days in values.items() if name.endswith("_days")},
        )

    def _checked(self, **setting: Any) -> tuple[str, ...]:
        try:
            Policy(**setting).validate()
        except Invalid as problem:
            raise forms.ValidationError(staff_message(problem)) from None
        return next(iter(setting.values()))
