"""Single sign-on with OpenID Connect. allauth speaks the protocol; this decides who gets in, and in which role."""

import logging
from collections.abc import Mapping
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET
from requests import RequestException

from memadmin.access.actors import system_actor
from memadmin.access.staff import add_staff, clean_email, lock_staff, sign_out_everywhere
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Role
from memadmin.core.errors import Forbidden, Problem, Unauthorized, Unavailable
from memadmin.models import Staff
from memadmin.web.responses import problem_response

logger = logging.getLogger(__name__)


def role_from_claims(claims: Mapping[str, Any]) -> Role | None:
    """The strongest role that the claim grants. A dotted name reaches into nested claims."""
    values: Any = claims.get(settings.OIDC_ROLE_CLAIM)
    if values is None:
        values = claims
        for part in settings.OIDC_ROLE_CLAIM.split("."):
            values = values.get(part) if isinstance(values, Mapping) else None
    listed = values if isinstance(values, list) else [values]
    granted = {settings.OIDC_ROLES.get(value) for value in listed if isinstance(value, str)}
    return next((role for role in (Role.ADMIN, Role.REVIEWER, Role.AUDITOR) if role in granted), None)


def get_or_create_staff(actor: Actor, account: SocialAccount, claims: Mapping[str, Any]) -> Staff:
    """The provider decides the role at every sign-in. It cannot let in someone who was deactivated here."""
    role = role_from_claims(claims)
    if role is None:
        if account.pk:
            _revoke_access(actor, account.user)
        raise Forbidden("Your account has no memadmin role at your identity provider. Ask its admin for one.")
    with transaction.atomic():
        lock_staff(actor)
        staff: Staff = account.user if account.pk else _link_account(actor, account, claims, role)
        if not staff.is_active:
            raise Forbidden("Your account here is deactivated. Ask an admin to reactivate it.")
        if staff.role != role:
            record(actor, Action.STAFF_CHANGE_ROLE, target=staff, role=role, was=staff.role, by="provider")
            staff.role = role
            staff.save(update_fields=["role"])
    return staff


@transaction.atomic
def _revoke_access(actor: Actor, staff: Staff) -> None:
    sign_out_everywhere(staff)
    record(actor, Action.STAFF_SIGN_IN_REFUSED, target=staff, reason="no_role")


def _link_account(actor: Actor, account: SocialAccount, claims: Mapping[str, Any], role: Role) -> Staff:
    if not isinstance(claims.get("email"), str):
        raise Forbidden("Your identity provider sent no e-mail address. It must grant the 'email' scope.")
    staff = Staff.objects.filter(email=clean_email(claims["email"])).first()
    if staff is None:
        staff = add_staff(actor, claims["email"], role, str(claims.get("name") or "")[: limits.NAME_CHARS])
    elif claims.get("email_verified") not in (True, "true"):
        raise Forbidden("Somebody on the staff has your address, and your provider has not verified it.")
    else:
        staff.set_unusable_password()
        staff.save(update_fields=["password"])
    account.user = staff
    account.save()
    record(actor, Action.STAFF_LINK_PROVIDER, target=staff)
    return staff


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
            sociallogin.user = get_or_create_staff(system_actor(), sociallogin.account, claims)
        except Problem as problem:
            raise ImmediateHttpResponse(problem_response(request, problem)) from None

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, exception: Exception | None = None, **kwargs: Any
    ) -> NoReturn:
        raise ImmediateHttpResponse(_failed(request, exception))
