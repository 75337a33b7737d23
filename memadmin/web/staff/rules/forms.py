"""The forms in which an admin writes a proposal."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from memadmin.core.rules import procedures
from memadmin.models import Agent


def _rules_box(rows: int) -> forms.Textarea:
    return forms.Textarea({"rows": rows, "class": "mono", "spellcheck": "false"})


def _reason_field() -> forms.CharField:
    return forms.CharField(
        label=_("Reason"), help_text=_("Kept with the change, for whoever reads it later.")
    )


def _base_field() -> forms.IntegerField:
    return forms.IntegerField(min_value=0, widget=forms.HiddenInput)


def _name_field() -> forms.CharField:
    return forms.CharField(
        label=_("Name"),
        max_length=procedures.NAME_CHARS,
        help_text=_("Lower-case words with hyphens, such as refund-a-deposit. It cannot be changed later."),
    )


def _description_field() -> forms.CharField:
    return forms.CharField(
        label=_("When to use it"),
        max_length=procedures.DESCRIPTION_CHARS,
        help_text=_("One line. The agent decides from this alone whether to load the procedure."),
    )


class AgentField(forms.ModelChoiceField):
    def __init__(self) -> None:
        super().__init__(Agent.objects.order_by("name"), label=_("Agent"), empty_label=None)

    def get_bound_field(self, form: forms.BaseForm, field_name: str) -> forms.BoundField:
        if not Agent.objects.exists():
            self.help_text = _("There is no agent yet. Make a key for one first, under Settings.")
        return super().get_bound_field(form, field_name)

    def label_from_instance(self, obj: Any) -> str:
        return obj.name


class _ForAgentForm(forms.Form):
    agent = AgentField()
    owner = forms.CharField(
        label=_("Customer id"),
        required=False,
        strip=False,
        help_text=_("Leave it empty if it is for everyone."),
    )


class NewRuleForm(_ForAgentForm):
    text = forms.CharField(label=_("Rules to add"), widget=_rules_box(6), strip=False)
    reason = _reason_field()


class EditForm(forms.Form):
    base = _base_field()
    text = forms.CharField(label=_("Playbook"), widget=_rules_box(22), strip=False, required=False)
    reason = _reason_field()


class NewProcedureForm(_ForAgentForm):
    name = _name_field()
    description = _description_field()
    body = forms.CharField(label=_("Steps"), widget=_rules_box(12), strip=False)
    reason = _reason_field()


class EditProcedureForm(forms.Form):
    base = _base_field()
    description = _description_field()
    body = forms.CharField(label=_("Steps"), widget=_rules_box(18), strip=False)
    reason = _reason_field()


class LinesForm(forms.Form):
    first = forms.IntegerField(widget=forms.HiddenInput)
    last = forms.IntegerField(widget=forms.HiddenInput)


class MoveForm(LinesForm):
    base = _base_field()
    name = _name_field()
    description = _description_field()
    reason = _reason_field()


class SkillsForm(forms.Form):
    agent = AgentField()
    file = forms.FileField(label=_("File"), help_text=_("A zip file of skill folders, or one SKILL.md."))
