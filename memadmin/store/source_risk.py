"""Updates the risk flags of a sender's claims after one is rejected or restored."""

from django.db import transaction
from django.db.models import F

from memadmin.core.enums import Status
from memadmin.core.risk import Risk
from memadmin.models import Memory
from memadmin.store.write.guards import source_was_rejected


def update_sender_risk(address: str) -> None:
    """Flag a sender's open claims if anything of theirs has been rejected, and otherwise clear the flag.

    The flag is derived and crosses owners, so this takes no owner's lock and waits for no row.
    """
    if not address:
        return
    claims = Memory.objects.filter(source_address=address, status=Status.CLAIMED).exclude(source_address="")
    with transaction.atomic():
        others = F("risk").bitand(~int(Risk.BAD_SOURCE))
        wanted = others.bitor(int(Risk.BAD_SOURCE)) if source_was_rejected("", address) else others
        outdated = claims.exclude(risk=wanted).select_for_update(skip_locked=True, no_key=True)
        Memory.objects.filter(pk__in=outdated.values("pk")).update(risk=wanted)
