"""Deletes sessions, links, counters, kept replies and erased owners' ids that have run out."""

from datetime import timedelta

from django.contrib.sessions.models import Session

from memadmin.core.actors import Actor
from memadmin.models import (
    CacheEntry,
    EarlyLoad,
    KeptReply,
    PortalLink,
    PortalSession,
    RateWindow,
    SignInLink,
)
from memadmin.privacy.systems.ids import drop_old_ids

# How long after a new customer's run its feedback still counts for the procedures that it loaded.
EARLY_LOADS_KEPT = timedelta(days=30)


def delete_expired_rows(actor: Actor) -> None:
    actor.require_admin()
    now = actor.now()
    Session.objects.filter(expire_date__lt=now).delete()
    SignInLink.objects.filter(expires_at__lt=now).delete()
    PortalLink.objects.filter(expires_at__lt=now).delete()
    PortalSession.objects.filter(expires_at__lt=now).delete()
    RateWindow.objects.filter(ends_at__lt=now).delete()
    CacheEntry.objects.filter(expires__lt=now).delete()
    KeptReply.objects.filter(expires_at__lt=now).delete()
    EarlyLoad.objects.filter(at__lt=now - EARLY_LOADS_KEPT).delete()
    drop_old_ids(now)
