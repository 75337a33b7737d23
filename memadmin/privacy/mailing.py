"""Sends an owner a link to the portal. Nobody else ever sees it."""

import logging
import threading
from datetime import timedelta

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import connection, transaction
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import translation

from memadmin.access.actors import owner_actor
from memadmin.access.addresses import absolute_url
from memadmin.access.owners import lock_owner
from memadmin.access.rate_limits import spend
from memadmin.core.actors import Actor
from memadmin.core.errors import Conflict, NotFound, Problem, RateLimited, Unavailable
from memadmin.models.owners import Owner
from memadmin.privacy.branding import current_branding
from memadmin.privacy.owners import clean_address
from memadmin.privacy.portal_links import issue_link
from memadmin.privacy.requests import NO_SUCH_OWNER

logger = logging.getLogger(__name__)

STAFF_LINK = timedelta(hours=72)
ASKED_LINK = timedelta(hours=1)
_HOUR = 3600
ASKS_OF_A_CLIENT = 10
MAILS_TO_AN_ADDRESS = 3
NO_MAIL = "E-mail is not set up here. Have the host application ask for a link with POST /portal-links."


def obstacle(owner: Owner) -> str:
    """Why no link can be sent to them. Empty if one can."""
    if not settings.EMAIL_ENABLED:
        return NO_MAIL
    if not owner.email:
        return "This owner has no e-mail address. The host application sets one with PUT /owners."
    if _only_holder(owner.email) != owner:
        return (
            "Another owner has the same address, so whoever reads it might see the wrong person's memories."
        )
    return ""


def send_link(actor: Actor, owner: Owner) -> None:
    actor.require_reviewer()
    spend(f"portal-sent:{owner.pk}", ASKS_OF_A_CLIENT, _HOUR)
    _send(actor, owner, STAFF_LINK)


def ask_for_link(email: str, client: str) -> threading.Thread:
    """Answers alike, and as fast, whether or not the address is known: the rest happens in a thread."""
    if not settings.EMAIL_ENABLED:
        raise Unavailable(NO_MAIL)
    address = clean_address(email)
    spend(f"portal-client:{client}", ASKS_OF_A_CLIENT, _HOUR)
    sender = threading.Thread(target=_answer, args=(address, translation.get_language()), name="portal-mail")
    sender.start()
    return sender


def _answer(address: str, language: str) -> None:
    try:
        if owner := _only_holder(address):
            spend(f"portal-mail:{address}", MAILS_TO_AN_ADDRESS, _HOUR)
            with translation.override(language):
                _send(owner_actor(owner), owner, ASKED_LINK)
    except RateLimited:
        pass  # Saying so would show that the address is known.
    except Problem as problem:
        logger.warning("A portal link was not sent: %s", problem.detail)
    finally:
        connection.close()


def _only_holder(address: str) -> Owner | None:
    holders = list(Owner.objects.filter(email=address).exclude(email="")[:2])
    return holders[0] if len(holders) == 1 else None


def _send(actor: Actor, owner: Owner, lifetime: timedelta) -> None:
    with transaction.atomic():
        if (current := lock_owner(owner)) is None:
            raise NotFound(NO_SUCH_OWNER)
        if cause := obstacle(current):
            raise Conflict(cause)
        link = issue_link(actor, current, lifetime, emailed=True)
    context = {
        "url": link.url,
        "hours": lifetime // timedelta(hours=1),
        "branding": current_branding(),
        "ask_url": absolute_url(reverse("portal")),
    }
    subject, _, body = render_to_string("portal/link_mail.txt", context).strip().partition("\n")
    # An automatic reply could quote the link to whoever reads the sender's mailbox.
    headers = {"Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(subject, body.strip() + "\n", to=[current.email], headers=headers).send()
    except OSError as error:
        # The server's own words may repeat the address.
        raise Unavailable(
            f"The mail server did not take the message ({type(error).__name__}). Try again later."
        ) from None
