"""Setting a password, and the e-mailed link that stands in for a forgotten one."""

from datetime import timedelta

from allauth.socialaccount.models import SocialAccount
from django.db import transaction

from memadmin.access.links import create_link
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Forbidden
from memadmin.models.staff import Staff

RESET_LIFETIME = timedelta(hours=1)


def uses_single_sign_on(staff: Staff) -> bool:
    """They get no password: it would let them in after the provider has stopped vouching for them."""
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
    record(actor, "staff.set_password", target=staff)


def reset_link(actor: Actor, email: str) -> str | None:
    """None if nobody with that address may have one."""
    staff = Staff.objects.filter(email=email, is_active=True).first()
    if staff is None or uses_single_sign_on(staff):
        return None
    return create_link(actor, staff.pk, RESET_LIFETIME)
