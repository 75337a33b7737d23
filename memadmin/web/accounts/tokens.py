"""A member of staff's personal tokens."""

from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_http_methods, require_POST

from memadmin.access.personal_tokens import DEFAULT_DAYS, add_token, revoke_token, working_tokens
from memadmin.access.site_url import absolute_url
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Problem
from memadmin.web.responses import redirect_back, success_response
from memadmin.web.staff.decorators import staff_view
from memadmin.web.wording import staff_message


class TokenForm(forms.Form):
    name = forms.CharField(
        label=_("What it is for"),
        max_length=limits.NAME_CHARS,
        widget=forms.TextInput({"placeholder": _("Helpdesk sidebar"), "autocomplete": "off"}),
    )
    days = forms.TypedChoiceField(
        label=_("Expires after"),
        choices=[(7, _("A week")), (30, _("30 days")), (DEFAULT_DAYS, _("90 days")), (365, _("A year"))],
        coerce=int,
        initial=DEFAULT_DAYS,
    )


@require_http_methods(["GET", "HEAD", "POST"])
@staff_view
def tokens(request: HttpRequest, actor: Actor) -> HttpResponse:
    form, secret, staff_id = TokenForm(request.POST if request.method == "POST" else None), "", int(actor.id)
    if form.is_valid():
        try:
            secret = add_token(actor, staff_id, **form.cleaned_data)[1]
        except Problem as problem:
            form.add_error(None, staff_message(problem))
        else:
            # Not a redirect: the secret would have to be kept somewhere in between.
            form = TokenForm()
    context = {
        "form": form,
        "secret": secret,
        "tokens": working_tokens(actor).filter(staff=staff_id),
        "claims_url": absolute_url("/api/v1/review/claims"),
    }
    return render(request, "account/tokens.html", context, status=422 if form.errors else 200)


@require_POST
@staff_view
def revoke(request: HttpRequest, actor: Actor, token_id: UUID) -> HttpResponse:
    revoke_token(actor, token_id)
    to = redirect_back(request, reverse("account_tokens"))
    return success_response(request, str(_("The token is revoked.")), to=to)
