"""Single-use links into the portal, e-mailing them, and the short sessions that they start."""

import hashlib
import logging
import secrets
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import connection, transaction
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import translation
from django.utils.crypto import salted_hmac

from memadmin.access.actors import acting_at, owner_actor
from memadmin.access.lookups import lock_owner, owner_id_for
from memadmin.access.rate_limits import consume
from memadmin.access.site_url import absolute_url
from memadmin.audit.actions import Action
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.enums import ActorKind, Scope
from memadmin.core.errors import (
    Conflict,
    Forbidden,
    NotFound,
    Problem,
    RateLimited,
    Unauthorized,
    Unavailable,
)
from memadmin.database.lines import write_transaction
from memadmin.models import Owner, PortalLink, PortalSession
from memadmin.privacy.owner_details import clean_address, ensure_owner
from memadmin.privacy.portal.branding import current_branding
from memadmin.privacy.requests import NO_SUCH_OWNER

logger = logging.getLogger(__name__)

HOST_LINK = timedelta(minutes=15)
SESSION_LIFETIME = timedelta(minutes=30)
STAFF_LINK = timedelta(hours=72)
ASKED_LINK = timedelta(hours=1)
_HOUR = 3600
ASKS_OF_A_CLIENT = 10
MAILS_TO_AN_ADDRESS = 3
NO_MAIL = "E-mail is not set up here. Have the host application ask for a link with POST /portal-links."


@dataclass(frozen=True, slots=True)
class Link:
    url: str
    expires_at: datetime


def create_link(actor: Actor, external_id: str | None, lifetime: timedelta = HOST_LINK) -> Link:
    """For the host application, which knows who is signed in to it. Whoever has the link is the owner."""
    if actor.kind in (ActorKind.STAFF, ActorKind.OWNER):
        raise Forbidden("Staff can have a link e-mailed to an owner, but never see one.")
    if actor.is_agent:
        actor.require_scope(Scope.PRIVACY)
    external_id = owner_id_for(actor, external_id)
    with write_transaction(external_id):
        return issue_link(actor, ensure_owner(actor, external_id), lifetime, emailed=False)


def issue_link(actor: Actor, owner: Owner, lifetime: timedelta, *, emailed: bool) -> Link:
    """The caller has checked the actor, and holds the owner's lock."""
    token, now = secrets.token_urlsafe(32), actor.now()
    PortalLink.objects.filter(owner=owner, expires_at__lte=now).delete()
    link = PortalLink.objects.create(
        owner=owner, digest=_digest(token), emailed=emailed, expires_at=now + lifetime
    )
    record(actor, Action.PORTAL_LINK, owner=owner, target=link, emailed=emailed)
    # In the query string, which no log holds.
    return Link(f"{absolute_url(reverse('portal_enter'))}?token={token}", link.expires_at)


def is_usable(token: str, now: datetime) -> bool:
    return PortalLink.objects.filter(digest=_digest(token), expires_at__gt=now).exists()


@transaction.atomic
def sign_in(token: str, now: datetime, browser: str = "") -> str:
    """Use a link up, and return the secret of a new sign-in.

    `browser` is a secret that only the visitor's browser has. With the same one, a second tap gets the same
    sign-in: the browser has dropped the first reply, and the cookie with it.
    """
    seed = f"{_digest(token)}:{_digest(browser or secrets.token_urlsafe(32))}"
    secret = salted_hmac("portal-sign-in", seed, algorithm="sha256").hexdigest()
    links = PortalLink.objects.filter(digest=_digest(token), expires_at__gt=now)
    link = links.select_related("owner").first()
    owner = lock_owner(link.owner) if link else None
    if owner is None or not links.delete()[0]:
        if signed_in_owner(secret, now):
            return secret
        raise Unauthorized("This link has expired or has been used. Ask for a new one.")
    PortalSession.objects.filter(owner=owner, expires_at__lte=now).delete()
    session = PortalSession.objects.create(
        owner=owner, digest=_digest(secret), expires_at=now + SESSION_LIFETIME
    )
    record(acting_at(owner_actor(owner), now), Action.PORTAL_SIGN_IN, owner=owner, target=session)
    return secret


def signed_in_owner(secret: str, now: datetime) -> Owner | None:
    sessions = PortalSession.objects.filter(digest=_digest(secret), expires_at__gt=now)
    session = sessions.select_related("owner").first() if secret else None
    return session.owner if session else None


def sign_out(secret: str) -> None:
    PortalSession.objects.filter(digest=_digest(secret)).delete()


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def why_cannot_send(owner: Owner) -> str:
    """Empty if a link can be sent."""
    if not settings.EMAIL_ENABLED:
        return NO_MAIL
    if not owner.email:
        return "This customer has no e-mail address. The host application sets one with PUT /owners."
    if _sole_owner_of(owner.email) != owner:
        return "Another customer has the same address, so whoever reads it might see the wrong person's memories."
    return ""


def send_link(actor: Actor, owner: Owner) -> None:
    actor.require_exporter()
    consume(f"portal-sent:{owner.pk}", ASKS_OF_A_CLIENT, _HOUR)
    _send(actor, owner, STAFF_LINK)


def ask_for_link(email: str, client: str) -> threading.Thread:
    """Answers alike, and as fast, whether or not the address is known: the rest happens in a thread."""
    if not settings.EMAIL_ENABLED:
        raise Unavailable(NO_MAIL)
    address = clean_address(email)
    consume(f"portal-client:{client}", ASKS_OF_A_CLIENT, _HOUR)
    sender = threading.Thread(
        target=_send_if_known, args=(address, translation.get_language()), name="portal-mail"
    )
    sender.start()
    return sender


def _send_if_known(address: str, language: str) -> None:
    try:
        if owner := _sole_owner_of(address):
            consume(f"portal-mail:{address}", MAILS_TO_AN_ADDRESS, _HOUR)
            with translation.override(language):
                _send(owner_actor(owner), owner, ASKED_LINK)
    except RateLimited:
        pass  # Saying so would show that the address is known.
    except Problem as problem:
        logger.warning("A portal link was not sent: %s", problem.detail)
    finally:
        connection.close()


def _sole_owner_of(address: str) -> Owner | None:
    owners = list(Owner.objects.filter(email=address).exclude(email="")[:2])
    return owners[0] if len(owners) == 1 else None


def _send(actor: Actor, owner: Owner, lifetime: timedelta) -> None:
    with transaction.atomic():
        if (current := lock_owner(owner)) is None:
            raise NotFound(NO_SUCH_OWNER)
        if cause := why_cannot_send(current):
            raise Conflict(cause)
        link = issue_link(actor, current, lifetime, emailed=True)
    send_mail(current, "portal/link_mail.txt", url=link.url, hours=lifetime // timedelta(hours=1))


def send_mail(owner: Owner, template: str, **context: object) -> None:
    """The template's first line is the subject."""
    context |= {"branding": current_branding(), "ask_url": absolute_url(reverse("portal"))}
    subject, _, body = render_to_string(template, context).strip().partition("\n")
    # An automatic reply could quote the link to whoever reads the sender's mailbox.
    headers = {"Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(subject, body.strip() + "\n", to=[owner.email], headers=headers).send()
    except OSError as error:
        # The server's own words may repeat the address.
        raise Unavailable(
            f"The mail server did not take the message ({type(error).__name__}). Try again later."
        ) from None
