"""Deletes sessions, links, counters, kept replies and erased owners' ids that have run out."""

from django.contrib.sessions.models import Session

from memadmin.core.actors import Actor
from memadmin.models import CacheEntry, KeptReply, PortalLink, PortalSession, RateWindow, SignInLink
from memadmin.privacy.systems.ids import drop_old_ids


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
    drop_old_ids(now)
