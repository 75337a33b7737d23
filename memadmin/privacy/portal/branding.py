"""The portal's name, colour and support link."""

import re

from django.core.exceptions import ValidationError
from django.core.validators import URLValidator, validate_email
from django.db import transaction

from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core import limits
from memadmin.core.actors import Actor
from memadmin.core.errors import Invalid
from memadmin.models import PortalBranding

NAME_CHARS = 80
URL_CHARS = 500
_COLOUR = re.compile(r"#[0-9a-f]{6}")


def current_branding() -> PortalBranding:
    return PortalBranding.objects.first() or PortalBranding()


@transaction.atomic
def set_branding(actor: Actor, *, name: str, colour: str, support_url: str) -> PortalBranding:
    actor.require_admin()
    limits.check_text("name", name, NAME_CHARS)
    limits.check_text("support link", support_url, URL_CHARS)
    colour, support_url = colour.strip().lower(), support_url.strip()
    if colour and not _COLOUR.fullmatch(colour):
        raise Invalid("The colour must be # and six hexadecimal digits, such as #0f766e.")
    if support_url:
        _check_link(support_url)
    branding = PortalBranding(name=" ".join(name.split()), colour=colour, support_url=support_url)
    branding.save()
    record(actor, Action.PORTAL_BRANDING)
    return branding


def _check_link(url: str) -> None:
    try:
        if url.startswith("mailto:"):
            validate_email(url.removeprefix("mailto:"))
        else:
            URLValidator(schemes=["https", "http"])(url)
    except ValidationError:
        raise Invalid(
            "The support link must be a whole https:// address, or mailto: and an address."
        ) from None
