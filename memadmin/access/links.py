"""Single-use sign-in links for staff. Only a hash of each is stored."""

import hashlib
import secrets
from datetime import datetime, timedelta

from django.db import transaction
from django.urls import reverse

from memadmin.access.addresses import absolute_url
from memadmin.access.staff import active_admins, add_staff, get_staff, lock_staff
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, NotFound
from memadmin.core.vocabulary import Role
from memadmin.models.staff import SignInLink, Staff

LIFETIME = timedelta(hours=24)
_SPENT = "This link has been used or has expired. Ask an admin for a new one."


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _issue(staff: Staff | None, expires_at: datetime) -> str:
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
    record(actor, "staff.link", target=staff)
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
    record(actor, "staff.first_admin_link")
    return _issue(None, actor.now() + LIFETIME)


def find_link(token: str, now: datetime) -> SignInLink:
    """Looks at a link without using it up."""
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
