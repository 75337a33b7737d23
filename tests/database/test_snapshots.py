from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from memadmin.database.snapshots import snapshot
from memadmin.models import Agent

pytestmark = pytest.mark.django_db(transaction=True)


def add_agent_elsewhere(name):
    def add():
        try:
            Agent.objects.create(name=name, created_at=timezone.now())
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        pool.submit(add).result()


def test_a_snapshot_sees_one_moment_and_lets_others_write():
    with snapshot():
        assert Agent.objects.count() == 0
        add_agent_elsewhere("late")
        assert Agent.objects.count() == 0
    assert Agent.objects.count() == 1


def test_a_write_is_refused_inside_and_works_again_afterwards():
    with pytest.raises(DatabaseError, match=r"read-?only"), snapshot():
        Agent.objects.create(name="inside", created_at=timezone.now())
    with transaction.atomic():
        Agent.objects.create(name="after", created_at=timezone.now())
    assert list(Agent.objects.values_list("name", flat=True)) == ["after"]


def test_inside_a_transaction_it_sees_what_that_has_written():
    with transaction.atomic():
        Agent.objects.create(name="mine", created_at=timezone.now())
        with snapshot():
            assert Agent.objects.count() == 1
