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
# WCAG's least contrast for text.
AA = 4.5
_STEPS = 50
# The darkest light surface, and the lightest dark one, that the colour is ever drawn on.
_LIGHT, _DARK = "#ededf2", "#24252d"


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


def theme_css() -> str:
    """The chosen colour, shaded until it can be read."""
    if not (colour := current_branding().colour):
        return ""
    solid = readable_on(_LIGHT, colour)
    return (
        f":root {{ --accent: {solid}; --accent-hover: {mix(solid, '#000000', 0.15)}; "
        f"--accent-text: {solid}; --accent-soft: {mix(colour, '#ffffff', 0.93)}; }}\n"
        f"@media screen and (prefers-color-scheme: dark) {{ :root {{ "
        f"--accent-text: {readable_on(_DARK, colour)}; --accent-soft: {mix(colour, '#0e0f12', 0.9)}; }} }}\n"
    )


def contrast(one: str, other: str) -> float:
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def readable_on(background: str, colour: str) -> str:
    """The nearest shade or tint of a colour that passes as text on the background."""
    extreme = max("#000000", "#ffffff", key=lambda candidate: contrast(candidate, background))
    shades = (mix(colour, extreme, step / _STEPS) for step in range(_STEPS + 1))
    return next(shade for shade in shades if contrast(shade, background) >= AA)


def mix(colour: str, other: str, share: float) -> str:
    pairs = zip(_channels(colour), _channels(other), strict=True)
    return "#" + bytes(round(own + (theirs - own) * share) for own, theirs in pairs).hex()


def _channels(colour: str) -> bytes:
    return bytes.fromhex(colour.removeprefix("#"))


def _luminance(colour: str) -> float:
    shares = [channel / 255 for channel in _channels(colour)]
    red, green, blue = (s / 12.92 if s <= 0.04045 else ((s + 0.055) / 1.055) ** 2.4 for s in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue
