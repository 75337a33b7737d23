"""An owner has at most one active memory for a subject or a path."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import IntegrityError, connection, transaction

from memadmin.models import Memory, Owner
from memadmin.models.base import new_id
from tests.fixtures.memories import remember


@pytest.mark.parametrize("place", [{"subject": "employer"}, {"path": "/memories/a.md"}])
def test_the_database_refuses_a_second(host, place):
    old = remember(host, "Works at A", **place).memory
    remember(host, "Works at B", **place)
    with pytest.raises(IntegrityError), transaction.atomic():
        Memory.objects.filter(pk=old.pk).update(status="active", chain=new_id())


def test_a_confirmed_change_leaves_only_the_new_fact(api):
    api.stored("Works at A", subject="employer")
    claim = api.stored("Works at B", "email", subject="employer")
    assert api.recalled("Where do they work?") == ["Works at A"]
    api.post(f"/memories/{claim['id']}/confirm", owner="ana")
    assert api.recalled("Where do they work?") == ["Works at B"]


def test_writers_who_race_for_a_new_owner_leave_one(transactional_db, host):
    def writer(number):
        try:
            for turn in range(5):
                remember(host, f"Works at {number}-{turn}", subject="employer")
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(writer, range(8)))
    newest = Memory.objects.latest("written_at")
    assert list(Memory.objects.filter(status="active")) == [newest]
    assert Owner.objects.values_list("active_count", "superseded_count").get() == (1, 39)
