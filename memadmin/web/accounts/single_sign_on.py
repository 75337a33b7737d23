"""OpenID Connect. allauth speaks the protocol; `access.provider` decides who gets in."""

import logging
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET
from requests import RequestException

from memadmin.access.actors import system_actor
from memadmin.access.provider import admit
from memadmin.core.errors import Problem, Unauthorized, Unavailable
from memadmin.web.replies import problem_response

logger = logging.getLogger(__name__)


@require_GET
def start(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        return oidc.login(request, provider_id)
    except RequestException as error:
        return _failed(request, error)


@require_GET
def finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        return oidc.callback(request, provider_id)
    except RequestException as error:
        return _failed(request, error)


def _failed(request: HttpRequest, error: Exception | None) -> HttpResponse:
    logger.warning("Single sign-on failed", exc_info=error)
    problem: Problem = Unauthorized(_("Single sign-on did not finish. Start again from the sign-in page."))
    if isinstance(error, RequestException):
        problem = Unavailable(_("Your identity provider did not answer. Try again in a moment."))
    return problem_response(request, problem)


class ProviderAdapter(DefaultSocialAccountAdapter):
    def pre_social_login(self, request: HttpRequest, sociallogin: Any) -> None:
        # The address can ask for allauth's other flows, such as attaching a second identity.
        sociallogin.state["process"] = "login"
        sent = sociallogin.account.extra_data
        claims = sent.get("id_token", {}) | sent.get("userinfo", {})
        try:
            sociallogin.user = admit(system_actor(), sociallogin.account, claims)
        except Problem as problem:
            raise ImmediateHttpResponse(problem_response(request, problem)) from None

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, exception: Exception | None = None, **kwargs: Any
    ) -> NoReturn:
        raise ImmediateHttpResponse(_failed(request, exception))
