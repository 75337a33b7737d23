"""How an owner gets into the portal, and how the operator dresses it."""

from django.db import models

from memadmin.models.base import Identified


class PortalLink(Identified):
    """A way in that has not been used yet."""

    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    # It stops working when the owner's address changes.
    emailed = models.BooleanField(default=False)
    expires_at = models.DateTimeField(db_index=True)


class PortalSession(Identified):
    owner = models.ForeignKey("Owner", models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField(db_index=True)


class PortalBranding(models.Model):
    """One row."""

    id = models.SmallIntegerField(primary_key=True, default=1)
    name = models.CharField(max_length=80, blank=True)
    colour = models.CharField(max_length=7, blank=True)
    support_url = models.CharField(max_length=500, blank=True)
