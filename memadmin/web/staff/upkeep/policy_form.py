"""The policy as a form."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from memadmin.core import policy as core
from memadmin.core.errors import Invalid
from memadmin.core.policy import Budget, Policy
from memadmin.core.redaction import OPTIONAL_KINDS
from memadmin.core.repeats import subject_key
from memadmin.web.staff.upkeep.policy_words import NAMES, UNITS
from memadmin.web.staff.upkeep.words import SECRETS

_KNOWN_TYPES = {
    "user": _("user: the owner said it"),
    "system": _("system: a system of record"),
    "agent_vouched": _("agent_vouched: the model, in a run that read nothing from outside"),
    "agent": _("agent: the model, whatever it has read"),
    "email": "email",
    "web": "web",
    "upload": "upload",
    "tool": "tool",
    "import": "import",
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
    budget_lines = forms.IntegerField(
        label=NAMES["budget_lines"], min_value=1, max_value=core.MOST_BUDGET_LINES
    )
    budget_size = forms.IntegerField(label=NAMES["budget_size"], min_value=1, max_value=core.MOST_BUDGET_SIZE)
    budget_unit = forms.ChoiceField(label=NAMES["budget_unit"], choices=list(UNITS.items()))

    @classmethod
    def showing(cls, policy: Policy, based_on: int) -> "PolicyForm":
        return cls(
            initial={
                **policy.settings(),
                "based_on": based_on,
                "other_types": ", ".join(name for name in policy.trusted_types if name not in _KNOWN_TYPES),
                "allowed_subjects": "\n".join(policy.allowed_subjects),
            }
        )

    def clean_other_types(self) -> tuple[str, ...]:
        return self._checked(trusted_types=tuple(self.cleaned_data["other_types"].replace(",", " ").split()))

    def clean_allowed_subjects(self) -> tuple[str, ...]:
        lines = [line.strip() for line in self.cleaned_data["allowed_subjects"].splitlines()]
        return self._checked(
            allowed_subjects=tuple({subject_key(line): line for line in lines if subject_key(line)}.values())
        )

    def policy(self) -> Policy:
        values = self.cleaned_data
        return Policy(
            trusted_types=tuple(dict.fromkeys([*values["trusted_types"], *values["other_types"]])),
            redact=tuple(dict.fromkeys(values["redact"])),
            allowed_subjects=values["allowed_subjects"],
            budget=Budget(values["budget_lines"], values["budget_size"], values["budget_unit"]),
            **{name: days for name, days in values.items() if name.endswith("_days")},
        )

    def _checked(self, **setting: Any) -> tuple[str, ...]:
        try:
            Policy(**setting).validate()
        except Invalid as problem:
            raise forms.ValidationError(problem.detail) from None
        return next(iter(setting.values()))
