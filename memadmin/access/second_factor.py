"""Who has a second factor, and whether everyone must."""

from allauth.mfa.models import Authenticator
from django.db import transaction

from memadmin.access.staff import get_staff, lock_staff, sign_out_everywhere
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict
from memadmin.models import sql
from memadmin.models.staff import Staff


def is_required() -> bool:
    return bool(sql.rows("SELECT 1 FROM memadmin_signinrules WHERE require_second_factor"))


def is_enrolled(staff_id: int) -> bool:
    return bool(Authenticator.objects.filter(user_id=staff_id, type=Authenticator.Type.TOTP).exists())


def enrolled_ids() -> set[int]:
    return set(Authenticator.objects.filter(type=Authenticator.Type.TOTP).values_list("user_id", flat=True))


@transaction.atomic
def set_required(actor: Actor, required: bool) -> None:
    rules = lock_staff(actor)
    if required and actor.staff_id is not None and not is_enrolled(actor.staff_id):
        raise Conflict("Set up your own second factor first, on your account page.")
    if rules.require_second_factor != required:
        rules.require_second_factor = required
        rules.save()
        record(actor, "staff.require_totp", required=required)


@transaction.atomic
def reset(actor: Actor, staff_id: int) -> Staff:
    """For a lost phone. Whoever has the phone may also have a session, so those end too."""
    lock_staff(actor)
    staff = get_staff(staff_id)
    if not Authenticator.objects.filter(user_id=staff.pk).delete()[0]:
        raise Conflict("This member of staff has no second factor.")
    sign_out_everywhere(staff)
    record(actor, "staff.reset_totp", target=staff)
    return staff
