"""Who may open a portal page, and in which language. No staff session opens the portal, nor the reverse."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.cache import patch_vary_headers
from django.utils.translation.trans_real import parse_accept_lang_header

from memadmin.access.actors import owner_actor
from memadmin.core.errors import Invalid, Problem
from memadmin.models import Owner
from memadmin.privacy.portal.branding import current_branding
from memadmin.privacy.portal.links import signed_in_owner
from memadmin.web.pagination import url_with
from memadmin.web.portal import labels, resume
from memadmin.web.portal.forms import AskForm

SOURCE_LANGUAGE = "en"
LANGUAGES = {"en": "English", "de": "Deutsch", "es": "Español"}
LANGUAGE_COOKIE = "memadmin_language"
View = Callable[..., HttpResponseBase]
COOKIE = "memadmin_portal"


def language_of(request: HttpRequest) -> str:
    accepted = parse_accept_lang_header(request.headers.get("Accept-Language", ""))
    wanted = [request.GET.get("lang"), request.COOKIES.get(LANGUAGE_COOKIE)]
    wanted += [code.partition("-")[0] for code, quality in accepted if quality]
    return next((code for code in wanted if code and code in LANGUAGES), SOURCE_LANGUAGE)


def open_view(view: View) -> View:
    """For anyone. The view runs in the visitor's language, and a Problem is shown in plain words."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        chosen = language_of(request)
        with translation.override(chosen):
            try:
                if any("\x00" in value for _, values in request.GET.lists() for value in values):
                    raise Invalid("The address holds a NUL character.")
                response = view(request, *args, **kwargs)
            except Problem as problem:
                response = _show_problem(request, problem, problem.status)
        if request.GET.get("lang") == chosen:
            set_cookie(response, LANGUAGE_COOKIE, chosen)
        response.headers["Content-Language"] = chosen
        patch_vary_headers(response, ["Accept-Language"])
        return response

    return guarded


def owner_view(view: View) -> View:
    """For a signed-in owner. The view gets their actor and their row."""

    @open_view
    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if (owner := visitor(request)) is None:
            return _sign_in_again(request)
        return view(request, owner_actor(owner), owner, *args, **kwargs)

    return guarded


def _sign_in_again(request: HttpRequest) -> HttpResponse:
    response: HttpResponse
    if typed := resume.typed_text(request):
        # Shown as well as kept, since the new link may be opened in another browser.
        response = signed_out(request, "ended", status=403, typed=typed, kept=resume.cookie_for(request)[1])
    else:
        response = redirect(f"{reverse('portal')}?ended=1")
    resume.remember(request, response)
    return response


def signed_out(
    request: HttpRequest, reason: str, form: AskForm | None = None, status: int = 200, **extra: object
) -> HttpResponse:
    context = {
        "reason": reason,
        "form": (form or AskForm()) if settings.EMAIL_ENABLED else None,
        # Back, or the same link once more, leads here in the middle of a visit.
        "signed_in": visitor(request) is not None,
    }
    return show(request, "signed_out", context | extra, status)


def failure(request: HttpRequest, problem: Problem, status: int) -> HttpResponse:
    """The portal's error page, for a failure outside a view."""
    with translation.override(language_of(request)):
        return _show_problem(request, problem, status)


def _show_problem(request: HttpRequest, problem: Problem, status: int) -> HttpResponse:
    # What failed with a 500 may be the reading of the form.
    typed = resume.typed_text(request) if status != 500 else {}
    return show(request, "problem", {"detail": labels.problem_message(problem), "typed": typed}, status)


def visitor(request: HttpRequest) -> Owner | None:
    return signed_in_owner(request.COOKIES.get(COOKIE, ""), timezone.now())


def set_cookie(response: HttpResponseBase, name: str, value: str) -> None:
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(name, value, path=reverse("portal"), secure=secure, httponly=True, samesite="Lax")


def forget_visitor(response: HttpResponse) -> HttpResponse:
    response.delete_cookie(COOKIE, path=reverse("portal"), samesite="Lax")
    resume.forget(response)
    return response


def show(request: HttpRequest, page: str, context: dict[str, Any], status: int = 200) -> HttpResponse:
    current = translation.get_language()
    # An address that only takes a POST cannot be opened again in another language.
    stays = request.method != "POST"
    frame = {
        # The database may be what has failed.
        "branding": current_branding() if status < 500 else None,
        "is_translated": current != SOURCE_LANGUAGE,
        "languages": [
            (code, name, url_with(request, lang=code) if stays else f"{reverse('portal')}?lang={code}")
            for code, name in LANGUAGES.items()
            if code != current
        ],
    }
    return render(request, f"portal/{page}.html", frame | context, status=status)
