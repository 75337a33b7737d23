"""Adds and changes members of staff. There is always an active admin once there has been one."""

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.enums import Role
from memadmin.core.errors import Conflict, Forbidden, Invalid, NotFound
from memadmin.models import SignInRules, Staff

_EMAIL_CHARS = 254


def active_admins() -> QuerySet[Staff]:
    return Staff.objects.filter(role=Role.ADMIN, is_active=True)


def lock_staff(actor: Actor) -> SignInRules:
    """Call in a transaction. An admin who was removed while they waited for the lock is refused."""
    actor.require_admin()
    rules, _ = SignInRules.objects.select_for_update().get_or_create(pk=1)
    if actor.staff_id is not None and not active_admins().filter(pk=actor.staff_id).exists():
        raise Forbidden("Only an admin can do this.")
    return rules


def get_staff(staff_id: int) -> Staff:
    staff = Staff.objects.filter(pk=staff_id).first()
    if staff is None:
        raise NotFound("There is no such member of staff.")
    return staff


def find_staff(email: str) -> Staff:
    staff = Staff.objects.filter(email=clean_email(email)).first()
    if staff is None:
        raise NotFound("Nobody on the staff has that address. Add them with `memadmin user add`.")
    return staff


def clean_email(email: str) -> str:
    limits.check_text("email", email, _EMAIL_CHARS, required=True)
    email = email.strip().lower()
    try:
        validate_email(email)
    except ValidationError:
        raise Invalid("That is not an e-mail address. Give one such as name@example.com.") from None
    return email


def _clean_role(role: str) -> Role:
    try:
        return Role(role)
    except ValueError:
        raise Invalid(f"That is not a role. Choose from {', '.join(Role)}.") from None


@transaction.atomic
def add_staff(actor: Actor, email: str, role: str, name: str = "") -> Staff:
    """They have no password yet: a sign-in link is their way in."""
    lock_staff(actor)
    limits.check_text("name", name, limits.NAME_CHARS)
    staff = Staff(email=clean_email(email), role=_clean_role(role), name=name.strip())
    if Staff.objects.filter(email=staff.email).exists():
        raise Conflict("Somebody on the staff already has that address.")
    staff.set_unusable_password()
    staff.save()
    record(actor, Action.STAFF_ADD, target=staff, role=staff.role)
    return staff


@transaction.atomic
def change_role(actor: Actor, staff_id: int, role: str) -> Staff:
    lock_staff(actor)
    staff, new_role = get_staff(staff_id), _clean_role(role)
    if new_role != staff.role:
        require_other_admin(staff)
        record(actor, Action.STAFF_CHANGE_ROLE, target=staff, role=new_role, was=staff.role)
        staff.role = new_role
        staff.save(update_fields=["role"])
    return staff


@transaction.atomic
def set_active(actor: Actor, staff_id: int, active: bool) -> Staff:
    """Deactivating ends their sessions, links and tokens for good: reactivating brings none back."""
    lock_staff(actor)
    staff = get_staff(staff_id)
    if active != staff.is_active:
        require_other_admin(staff)
        staff.is_active = active
        staff.save(update_fields=["is_active"])
        sign_out_everywhere(staff)
        record(actor, Action.STAFF_REACTIVATE if active else Action.STAFF_DEACTIVATE, target=staff)
    return staff


def sign_out_everywhere(staff: Staff) -> None:
    staff.session_epoch += 1
    staff.save(update_fields=["session_epoch"])
    staff.sign_in_links.all().delete()
    staff.tokens.filter(revoked_at=None).update(revoked_at=timezone.now())


def require_other_admin(staff: Staff) -> None:
    if list(active_admins().values_list("pk", flat=True)[:2]) == [staff.pk]:
        raise Conflict("This is the last admin. Make somebody else an admin first.")
