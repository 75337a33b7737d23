from datetime import timedelta

from memadmin.models import Fingerprint, Memory, Passage, Transition
from memadmin.privacy import requests
from memadmin.store.change import owner_transaction
from memadmin.store.delete import purge_history
from tests.fixtures.memories import remember
from tests.fixtures.privacy import owner_named


def purge(actor, days):
    with owner_transaction(actor, "ana", "memory.purge") as change:
        return purge_history(change, change.now + timedelta(days=days))


def test_old_history_goes_without_a_fingerprint_and_what_stands_stays(host, admin):
    for place in ("Acme", "Borealis"):
        remember(host, f"Works at {place}", subject="employer")
        remember(host, f"Works at {place}", subject="employer", owner="ben")
    assert purge(admin, -1) == 0
    assert purge(admin, 1) == 1
    kept = Memory.objects.get(owner=owner_named())
    assert (kept.text, kept.supersedes_id, owner_named().superseded_count) == ("Works at Borealis", None, 0)
    assert Passage.objects.count() == Memory.objects.count() == 3
    assert Transition.objects.filter(owner=kept.owner).count() == 1
    assert not Fingerprint.objects.exists()


def test_a_hold_keeps_history_too(host, admin):
    for place in ("Acme", "Borealis"):
        remember(host, f"Works at {place}", subject="employer")
    requests.hold_request(admin, requests.log_request(admin, "ana").pk, "legal_claim")
    assert purge(admin, 1) == 0
