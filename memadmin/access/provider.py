"""Turns what an OpenID Connect provider says of a person into a member of staff."""

from collections.abc import Mapping
from typing import Any

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.db import transaction

from memadmin.access.staff import add_staff, clean_email, lock_staff, sign_out_everywhere
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Forbidden
from memadmin.core.vocabulary import Role
from memadmin.models.staff import Staff


def role_in(claims: Mapping[str, Any]) -> Role | None:
    """The strongest role that the claim grants. A dotted name reaches into nested claims."""
    values: Any = claims.get(settings.OIDC_ROLE_CLAIM)
    if values is None:
        values = claims
        for part in settings.OIDC_ROLE_CLAIM.split("."):
            values = values.get(part) if isinstance(values, Mapping) else None
    listed = values if isinstance(values, list) else [values]
    granted = {settings.OIDC_ROLES.get(value) for value in listed if isinstance(value, str)}
    return next((role for role in (Role.ADMIN, Role.REVIEWER, Role.AUDITOR) if role in granted), None)


def admit(actor: Actor, account: SocialAccount, claims: Mapping[str, Any]) -> Staff:
    """The provider decides the role at every sign-in. It cannot let in someone who was deactivated here."""
    role = role_in(claims)
    if role is None:
        if account.pk:
            _turn_away(actor, account.user)
        raise Forbidden("Your account has no memadmin role at your identity provider. Ask its admin for one.")
    with transaction.atomic():
        lock_staff(actor)
        staff: Staff = account.user if account.pk else _link(actor, account, claims, role)
        if not staff.is_active:
            raise Forbidden("Your account here is deactivated. Ask an admin to reactivate it.")
        if staff.role != role:
            record(actor, "staff.change_role", target=staff, role=role, was=staff.role, by="provider")
            staff.role = role
            staff.save(update_fields=["role"])
    return staff


@transaction.atomic
def _turn_away(actor: Actor, staff: Staff) -> None:
    sign_out_everywhere(staff)
    record(actor, "staff.sign_in_refused", target=staff, reason="no_role")


def _link(actor: Actor, account: SocialAccount, claims: Mapping[str, Any], role: Role) -> Staff:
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
    record(actor, "staff.link_provider", target=staff)
    return staff
