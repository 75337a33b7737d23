"""When an admin requires a second factor, staff who have none can do nothing but set one up."""

from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from memadmin.access import second_factor
from memadmin.web.middleware import Handler

_NOT_THE_DASHBOARD = ("/accounts/", "/assets/", "/me/")


def require_second_factor(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponseBase:
        if (
            not request.path_info.startswith(_NOT_THE_DASHBOARD)
            and request.user.is_authenticated
            and second_factor.is_required()
            and not second_factor.is_enrolled(request.user.pk)
        ):
            redirect = HttpResponseClientRedirect if "HX-Request" in request.headers else HttpResponseRedirect
            return redirect(reverse("mfa_activate_totp"))
        return get_response(request)

    return middleware
