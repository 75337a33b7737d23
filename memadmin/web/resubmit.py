"""Replies to a staff request that is turned back: the sign-in has ended, or the form's token has expired.

Each leads back to the page that sent the request, where static/js/02-drafts.js restores what was typed.
"""

from urllib.parse import urlsplit, urlunsplit

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRedirect

# Tells the script that the draft which it saved was not accepted.
UNSENT_COOKIE = "memadmin_unsent"


def sending_page(request: HttpRequest) -> str | None:
    """The page of ours that sent this request, as a path and query."""
    url = (
        request.POST.get("return_to")
        or request.headers.get("HX-Current-URL")
        or request.headers.get("Referer")
    )
    if not (url and url.isprintable() and url_has_allowed_host_and_scheme(url, {request.get_host()})):
        return None
    page = urlunsplit(urlsplit(url)._replace(scheme="", netloc="", fragment=""))
    return page if page.startswith("/") and url_has_allowed_host_and_scheme(page, None) else None


def interrupt(request: HttpRequest, to: str) -> HttpResponse:
    """Load another page whole. htmx would otherwise swap it into the one on screen."""
    response = (HttpResponseClientRedirect if "HX-Request" in request.headers else HttpResponseRedirect)(to)
    if request.method == "POST":
        response.set_cookie(UNSENT_COOKIE, "1", max_age=60, secure=request.is_secure(), samesite="Lax")
    return response


def sign_in_first(request: HttpRequest) -> HttpResponse:
    page = request.get_full_path()
    if request.method == "POST":
        page = sending_page(request) or "/"
        messages.warning(
            request, _("Your sign-in had ended, so that was not saved. Sign in to go back to it.")
        )
    return interrupt(request, redirect_to_login(page).url)


def send_again(request: HttpRequest, page: str) -> HttpResponse:
    if not (request.user.is_authenticated or request.path_info.startswith("/accounts/")):
        return sign_in_first(request)
    messages.warning(request, _("That form had expired, so nothing changed. Send it again."))
    return interrupt(request, page)
