from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password
from django.utils.translation import gettext_lazy as _

from memadmin.core import limits
from memadmin.models import Staff


def _new_password(label: Any) -> forms.CharField:
    return forms.CharField(
        label=label,
        strip=False,
        max_length=1024,
        help_text=_("At least 12 characters. A few unrelated words work well."),
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


def _repeated_password() -> forms.CharField:
    return forms.CharField(
        label=_("The same again"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )


def _check_new_password(form: forms.Form, staff: Staff) -> None:
    password = form.cleaned_data.get("password1")
    if password is None:
        return
    try:
        validate_password(password, staff)
    except forms.ValidationError as error:
        form.add_error("password1", error)
    if form.cleaned_data.get("password2", password) != password:
        form.add_error("password2", _("The two passwords differ. Type them again."))


class AddressForm(forms.Form):
    email = forms.EmailField(
        label=_("E-mail"),
        max_length=254,
        widget=forms.EmailInput({"autocomplete": "email", "autofocus": True}),
    )

    def clean_email(self) -> str:
        return self.cleaned_data["email"].lower()


class FirstAdminForm(AddressForm):
    name = forms.CharField(
        label=_("Name (optional)"),
        required=False,
        max_length=limits.NAME_CHARS,
        widget=forms.TextInput({"autocomplete": "name"}),
    )
    password1 = _new_password(_("Password"))
    password2 = _repeated_password()

    def clean(self) -> None:
        _check_new_password(self, Staff(email=self.cleaned_data.get("email", "")))


class PasswordForm(forms.Form):
    current = forms.CharField(
        label=_("Current password"),
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )
    password1 = _new_password(_("New password"))
    password2 = _repeated_password()

    def __init__(self, data: Any, staff: Staff, *, ask_current: bool) -> None:
        super().__init__(data)
        self.staff = staff
        if not ask_current:
            del self.fields["current"]

    def clean_current(self) -> None:
        if not self.staff.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError(_("That is not your current password."))

    def clean(self) -> None:
        _check_new_password(self, self.staff)
