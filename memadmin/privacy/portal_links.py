"""Single-use links into the portal, and the short sign-ins that they give."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.urls import reverse
from django.utils.crypto import salted_hmac

from memadmin.access.actors import acting_at, owner_actor
from memadmin.access.addresses import absolute_url
from memadmin.access.owners import lock_owner, owner_id_for
from memadmin.audit.log import record
from memadmin.core.actors import Actor
from memadmin.core.errors import Forbidden, Unauthorized
from memadmin.core.vocabulary import ActorKind, Scope
from memadmin.models.owners import Owner
from memadmin.models.portal import PortalLink, PortalSession
from memadmin.privacy.owners import ensure_owner

HOST_LINK = timedelta(minutes=15)
SIGN_IN = timedelta(minutes=30)


@dataclass(frozen=True, slots=True)
class Link:
    url: str
    expires_at: datetime


@transaction.atomic
def create_link(actor: Actor, external_id: str | None, lifetime: timedelta = HOST_LINK) -> Link:
    """For the host application, which knows who is signed in to it. Whoever has the link is the owner."""
    if actor.kind in (ActorKind.STAFF, ActorKind.OWNER):
        raise Forbidden("Staff can have a link e-mailed to an owner, but never see one.")
    if actor.is_agent:
        actor.require_scope(Scope.PRIVACY)
    return issue_link(actor, ensure_owner(actor, owner_id_for(actor, external_id)), lifetime, emailed=False)


def issue_link(actor: Actor, owner: Owner, lifetime: timedelta, *, emailed: bool) -> Link:
    """The caller has checked the actor, and holds the owner's lock."""
    token, now = secrets.token_urlsafe(32), actor.now()
    PortalLink.objects.filter(owner=owner, expires_at__lte=now).delete()
    link = PortalLink.objects.create(
        owner=owner, digest=_digest(token), emailed=emailed, expires_at=now + lifetime
    )
    record(actor, "portal.link", owner=owner, target=link, emailed=emailed)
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
    session = PortalSession.objects.create(owner=owner, digest=_digest(secret), expires_at=now + SIGN_IN)
    record(acting_at(owner_actor(owner), now), "portal.sign_in", owner=owner, target=session)
    return secret


def signed_in_owner(secret: str, now: datetime) -> Owner | None:
    sessions = PortalSession.objects.filter(digest=_digest(secret), expires_at__gt=now)
    session = sessions.select_related("owner").first() if secret else None
    return session.owner if session else None


def sign_out(secret: str) -> None:
    PortalSession.objects.filter(digest=_digest(secret)).delete()


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
