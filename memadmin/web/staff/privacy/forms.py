"""The forms of the Requests screen and of the portal's settings."""

from datetime import UTC, date, datetime, timedelta

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from memadmin.core import limits
from memadmin.core.text.days import start_of
from memadmin.models import RequestKind
from memadmin.privacy.portal import branding
from memadmin.privacy.requests import NOTE_CHARS
from memadmin.web.staff.privacy.tables import HOLD_REASONS


def _note(help_text: object) -> forms.CharField:
    return forms.CharField(
        label=_("Note"),
        help_text=help_text,  # type: ignore[arg-type]
        required=False,
        max_length=NOTE_CHARS,
        widget=forms.Textarea(attrs={"rows": 3}),
    )


def _day(label: object) -> forms.DateField:
    return forms.DateField(
        label=label,  # type: ignore[arg-type]
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput(format="%Y-%m-%d", attrs={"type": "date"}),
    )


class LogForm(forms.Form):
    kind = forms.ChoiceField(
        label=_("They ask"),
        choices=[
            (RequestKind.DELETION, _("To be erased")),
            (RequestKind.ACCESS, _("For a copy of their data")),
        ],
        required=False,
        widget=forms.RadioSelect,
    )
    owner = forms.CharField(
        label=_("Customer id"),
        help_text=_("Exactly as the host application gives it."),
        max_length=limits.NAME_CHARS,
        strip=False,
    )
    received = forms.DateField(
        label=_("Asked on"),
        help_text=_("The request is due by the end of the day one calendar month later, in UTC."),
        required=False,
        input_formats=["%Y-%m-%d"],
        widget=forms.DateInput(format="%Y-%m-%d", attrs={"type": "date"}),
    )
    note = _note(
        _(
            "How they asked, and how you know that it was them. It is in their export, and is erased with them."
        )
    )
    stop_remembering = forms.BooleanField(label=_("They do not want to be remembered again"), required=False)

    def clean_kind(self) -> str:
        return str(self.cleaned_data["kind"] or RequestKind.DELETION)

    def clean_received(self) -> datetime | None:
        day: date | None = self.cleaned_data["received"]
        today = timezone.localdate()
        # A browser that has not given its time zone may be a day ahead.
        if day is None or day in (today, today + timedelta(days=1)):
            return None
        # An instant of that day both here and in UTC, which the due date is counted in.
        return max(start_of(day, UTC), start_of(day, timezone.get_current_timezone()))


class HoldForm(forms.Form):
    reason = forms.ChoiceField(label=_("Reason"), choices=list(HOLD_REASONS.items()))
    note = _note(_("It is in the customer's export."))


class AnswerForm(forms.Form):
    note = _note(_("How it was sent, and anything that you left out. It is in their later exports."))


class PeriodForm(forms.Form):
    first = _day(_("From"))
    last = _day(_("To"))
    with_partial = forms.BooleanField(label=_("Include erasures of single memories"), required=False)


class BrandingForm(forms.Form):
    name = forms.CharField(
        label=_("Name"),
        help_text=_("Your organisation or product, as its users know it. It heads every page and e-mail."),
        required=False,
        max_length=branding.NAME_CHARS,
    )
    colour = forms.CharField(
        label=_("Colour"),
        help_text=_("Such as #0f766e. It is darkened or lightened where it would be hard to read."),
        required=False,
    )
    support_url = forms.CharField(
        label=_("Support link"),
        help_text=_("An https:// or mailto: address, shown as “Get help”."),
        required=False,
        max_length=branding.URL_CHARS,
    )
