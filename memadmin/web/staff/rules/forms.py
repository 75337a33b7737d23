"""What an admin types to change a playbook."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from memadmin.models.agents import Agent


def _rules_box(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "class": "mono", "spellcheck": "false"})


def _reason_field() -> forms.CharField:
    return forms.CharField(
        label=_("Reason"), help_text=_("Kept with the change, for whoever reads it later.")
    )


class AgentField(forms.ModelChoiceField):
    def label_from_instance(self, obj: Any) -> str:
        return obj.name


class NewRuleForm(forms.Form):
    agent = AgentField(Agent.objects.order_by("name"), label=_("Agent"), empty_label=None)
    owner = forms.CharField(
        label=_("Owner id"),
        required=False,
        strip=False,
        help_text=_("Leave it empty for the playbook that the agent loads for everyone."),
    )
    text = forms.CharField(label=_("Rules to add"), widget=_rules_box(6), strip=False)
    reason = _reason_field()


class EditForm(forms.Form):
    base = forms.IntegerField(min_value=0, widget=forms.HiddenInput)
    text = forms.CharField(label=_("Playbook"), widget=_rules_box(22), strip=False, required=False)
    reason = _reason_field()
