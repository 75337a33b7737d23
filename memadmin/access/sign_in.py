"""How staff sign in: single-use links (stored as hashes), passwords, and the second factor."""

import hashlib
import secrets
from datetime import datetime, timedelta

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.db import transaction
from django.urls import reverse

from memadmin.access.site_url import absolute_url
from memadmin.access.staff import active_admins, add_staff, get_staff, lock_staff, sign_out_everywhere
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import Role
from memadmin.core.errors import Conflict, Forbidden, NotFound
from memadmin.models import SignInLink, SignInRules, Staff

LIFETIME = timedelta(hours=24)
RESET_LIFETIME = timedelta(hours=1)
_SPENT = "This link has been used, has expired, or was replaced by a newer one. Ask an admin for a new one."


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _issue(staff: Staff | None, expires_at: datetime) -> str:
    """A new link ends the earlier ones, which may be the reason for asking."""
    SignInLink.objects.filter(staff=staff).delete()
    token = secrets.token_urlsafe(32)
    SignInLink.objects.create(digest=_digest(token), staff=staff, expires_at=expires_at)
    # In the query string, which logs leave out.
    return absolute_url(f"{reverse('account_link')}?token={token}")


@transaction.atomic
def create_link(actor: Actor, staff_id: int, lifetime: timedelta = LIFETIME) -> str:
    lock_staff(actor)
    staff = get_staff(staff_id)
    if not staff.is_active:
        raise Conflict("This member of staff is deactivated. Reactivate them first.")
    record(actor, Action.STAFF_LINK, target=staff)
    return _issue(staff, actor.now() + lifetime)


@transaction.atomic
def invite(actor: Actor, email: str, role: str, name: str = "") -> tuple[Staff, str]:
    staff = add_staff(actor, email, role, name)
    return staff, create_link(actor, staff.pk)


@transaction.atomic
def first_admin_link(actor: Actor) -> str | None:
    """None once there is an admin."""
    actor.require_admin()
    if active_admins().exists():
        return None
    record(actor, Action.STAFF_FIRST_ADMIN_LINK)
    return _issue(None, actor.now() + LIFETIME)


def find_link(token: str, now: datetime) -> SignInLink:
    """Look a link up without consuming it."""
    links = SignInLink.objects.select_related("staff")
    link = links.filter(digest=_digest(token), expires_at__gt=now).first()
    if link is None or (active_admins().exists() if link.staff is None else not link.staff.is_active):
        raise NotFound(_SPENT)
    return link


def use_link(token: str, now: datetime) -> Staff:
    """Of two requests with one link, only the one that deletes it gets in."""
    link = find_link(token, now)
    if link.staff is None or not SignInLink.objects.filter(pk=link.pk).delete()[0]:
        raise NotFound(_SPENT)
    return link.staff


@transaction.atomic
def create_first_admin(actor: Actor, token: str, email: str, name: str, password: str) -> Staff:
    lock_staff(actor)
    if find_link(token, actor.now()).staff is not None:
        raise NotFound(_SPENT)
    SignInLink.objects.filter(staff=None).delete()
    staff = add_staff(actor, email, Role.ADMIN, name)
    if password:
        staff.set_password(password)
        staff.save(update_fields=["password"])
    return staff


def uses_single_sign_on(staff: Staff) -> bool:
    """Such staff get no password, which would still work after the provider removed their access."""
    return bool(SocialAccount.objects.filter(user=staff).exists())


@transaction.atomic
def set_password(actor: Actor, staff: Staff, password: str) -> None:
    """Their other sessions end, and so do links that they have not used."""
    if actor.staff_id != staff.pk:
        raise Forbidden("Only they can set their password. Give them a sign-in link.")
    if uses_single_sign_on(staff):
        raise Forbidden("You sign in through single sign-on, so you have no password here.")
    staff.set_password(password)
    staff.save(update_fields=["password"])
    staff.sign_in_links.all().delete()
    record(actor, Action.STAFF_SET_PASSWORD, target=staff)


def reset_link(actor: Actor, email: str) -> str | None:
    """A link for a forgotten password, or None if no active member with a password has that address."""
    staff = Staff.objects.filter(email=email, is_active=True).first()
    if staff is None or uses_single_sign_on(staff):
        return None
    return create_link(actor, staff.pk, RESET_LIFETIME)


def second_factor_required() -> bool:
    return SignInRules.objects.filter(require_second_factor=True).exists()


def has_second_factor(staff_id: int) -> bool:
    return bool(Authenticator.objects.filter(user_id=staff_id, type=Authenticator.Type.TOTP).exists())


def ids_with_second_factor() -> set[int]:
    return set(Authenticator.objects.filter(type=Authenticator.Type.TOTP).values_list("user_id", flat=True))


@transaction.atomic
def set_second_factor_required(actor: Actor, required: bool) -> None:
    rules = lock_staff(actor)
    if required and actor.staff_id is not None and not has_second_factor(actor.staff_id):
        raise Conflict("Set up your own second factor first, on your account page.")
    if rules.require_second_factor != required:
        rules.require_second_factor = required
        rules.save()
        record(actor, Action.STAFF_REQUIRE_TOTP, required=required)


@transaction.atomic
def reset_second_factor(actor: Actor, staff_id: int) -> Staff:
    """For a lost phone. Whoever has the phone may also have a session, so those end too."""
    lock_staff(actor)
    staff = get_staff(staff_id)
    if not Authenticator.objects.filter(user_id=staff.pk).delete()[0]:
        raise Conflict("This member of staff has no second factor.")
    sign_out_everywhere(staff)
    record(actor, Action.STAFF_RESET_TOTP, target=staff)
    return staff
