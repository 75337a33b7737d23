"""The portal's forms. Django translates their standard errors."""

from django import forms
from django.utils.translation import gettext_lazy as _

from memadmin.core import limits
from memadmin.privacy.requests import NOTE_CHARS


class AskForm(forms.Form):
    email = forms.EmailField(
        label=_("Your email address"), widget=forms.EmailInput(attrs={"autocomplete": "email"})
    )


class CorrectionForm(forms.Form):
    text = forms.CharField(
        label=_("What should it say?"), max_length=limits.FACT_CHARS, widget=forms.Textarea(attrs={"rows": 3})
    )

    def clean_text(self) -> str:
        return self.cleaned_data["text"].replace("\r\n", "\n")


class DisputeForm(forms.Form):
    reason = forms.CharField(
        label=_("What is wrong with it? (optional)"),
        required=False,
        max_length=NOTE_CHARS,
        widget=forms.Textarea(attrs={"rows": 2}),
    )
