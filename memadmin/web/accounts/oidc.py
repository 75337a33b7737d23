"""Single sign-on with OpenID Connect. allauth speaks the protocol; this decides who gets in, and in which role."""

import logging
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET

from memadmin.access.actors import system_actor
from memadmin.access.staff import add_staff, clean_email, lock_staff, sign_out_everywhere
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Role
from memadmin.core.errors import Forbidden, Problem, Unauthorized, Unavailable
from memadmin.models import Staff
from memadmin.web.accounts.identity import Identity
from memadmin.web.responses import problem_response

logger = logging.getLogger(__name__)


def get_or_create_staff(actor: Actor, account: SocialAccount, identity: Identity) -> Staff:
    """The provider cannot let in someone who was deactivated here."""
    role = _role_at_provider(actor, account, identity) if settings.OIDC_SETS_ROLES else None
    with transaction.atomic():
        lock_staff(actor)
        staff: Staff = account.user if account.pk else _link_account(actor, account, identity, role)
        if not staff.is_active:
            raise Forbidden("Your account here is deactivated. Ask an admin to reactivate it.")
        if role and staff.role != role:
            record(actor, Action.STAFF_CHANGE_ROLE, target=staff, role=role, was=staff.role, by="provider")
            staff.role = role
            staff.save(update_fields=["role"])
    return staff


def _role_at_provider(actor: Actor, account: SocialAccount, identity: Identity) -> Role:
    if role := identity.role:
        return role
    if account.pk:
        _revoke_access(actor, account.user)
    if identity.has_too_many_groups:
        raise Forbidden(
            "You are in too many groups for your identity provider to list them. "
            "Ask its admin to send only the groups that are assigned to memadmin."
        )
    detail = "Your account has no memadmin role at your identity provider. Ask its admin for one."
    if identity.groups is None:
        detail += " If it never sends groups, the operator can set MEMADMIN_OIDC_ROLES_FROM=memadmin."
    raise Forbidden(detail)


@transaction.atomic
def _revoke_access(actor: Actor, staff: Staff) -> None:
    sign_out_everywhere(staff)
    record(actor, Action.STAFF_SIGN_IN_REFUSED, target=staff, reason="no_role")


def _link_account(actor: Actor, account: SocialAccount, identity: Identity, role: Role | None) -> Staff:
    """With no `role`, roles are kept here, and only those whom an admin has added get in."""
    if not (address := identity.address):
        raise Forbidden("Your identity provider sent no e-mail address. It must grant the 'email' scope.")
    staff = Staff.objects.filter(email=clean_email(address)).first()
    if staff is None and role:
        staff = add_staff(actor, address, role, identity.name[: limits.NAME_CHARS])
    elif not identity.is_verified:
        raise Forbidden(
            f"Your identity provider has not verified that {address} is yours, so it cannot open an account here. "
            "The operator can have it send 'email_verified' or 'xms_edov', or set MEMADMIN_OIDC_TRUSTED_DOMAINS."
        )
    elif staff is None:
        raise Forbidden(f"Nobody on the staff has the address {address}. Ask a memadmin admin to add you.")
    else:
        staff.set_unusable_password()
        staff.save(update_fields=["password"])
    account.user = staff
    account.save()
    record(actor, Action.STAFF_LINK_PROVIDER, target=staff)
    return staff


@require_GET
def start(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _with_provider("login", request, provider_id)


@require_GET
def finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _with_provider("callback", request, provider_id)


def _with_provider(view: str, request: HttpRequest, provider_id: str) -> HttpResponse:
    # They take 6 MB, which only those who use single sign-on should pay.
    from allauth.socialaccount.providers.openid_connect import views
    from requests import RequestException

    try:
        return getattr(views, view)(request, provider_id)
    except RequestException as error:
        return _failed(request, error)


def _failed(request: HttpRequest, error: Exception | None) -> HttpResponse:
    from requests import RequestException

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
        identity = Identity(sent.get("id_token", {}), sent.get("userinfo", {}))
        try:
            sociallogin.user = get_or_create_staff(system_actor(), sociallogin.account, identity)
        except Problem as problem:
            raise ImmediateHttpResponse(problem_response(request, problem)) from None

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, exception: Exception | None = None, **kwargs: Any
    ) -> NoReturn:
        raise ImmediateHttpResponse(_failed(request, exception))
