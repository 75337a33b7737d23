from datetime import timedelta

import pytest
from django.utils import timezone

from memadmin.access.actors import acting_at, system_actor
from memadmin.agent.feedback import report
from memadmin.agent.procedures import get_procedure
from memadmin.models import EarlyLoad, Owner, PlaybookVersion, Run
from memadmin.operations.cleanup import delete_expired_rows
from memadmin.review.feedback.decide import flag_run, unflag_run
from tests.fixtures.api import Api
from tests.fixtures.memories import remember
from tests.fixtures.review import adopt, proposed, start_procedure

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def _refunds(db):
    start_procedure("refunds")


def counts():
    return list(PlaybookVersion.objects.order_by("number").values_list("good_runs", "bad_runs"))


def test_a_run_counts_once_however_its_outcome_and_its_loads_change(agent, admin):
    report(agent, "ana", "r1", "good")
    assert counts() == [(0, 0)]
    for _ in range(2):
        get_procedure(agent, "ana", "refunds", run="r1")
        report(agent, "ana", "r1", "good")
    assert counts() == [(1, 0)]
    flag_run(admin, Run.objects.get().pk)
    assert counts() == [(0, 1)]
    unflag_run(admin, Run.objects.get().pk)
    adopt(admin, proposed(agent, procedure="refunds", body="Refuse."))
    get_procedure(agent, "ana", "refunds", run="r1")
    assert counts() == [(0, 0), (1, 0)]


def test_a_new_customers_run_counts_though_the_read_stores_no_id(agent):
    for owner in ("new", "other"):
        get_procedure(agent, owner, "refunds", run="r1")
    assert not Owner.objects.exists()
    reply = Api(agent="survey").post("/feedback", owner="new", run="r1", outcome="bad").json()
    assert (counts(), reply["notices"], Run.objects.get().agent.name) == ([(0, 1)], [], "support")
    assert EarlyLoad.objects.count() == 1
    delete_expired_rows(acting_at(system_actor(), timezone.now() + timedelta(days=31)))
    assert not EarlyLoad.objects.exists()


def test_so_does_one_that_staff_flag_until_they_take_that_back(agent, admin):
    get_procedure(agent, "ana", "refunds", run="r1")
    remember(agent, "Likes tea", run="r1")
    flag_run(admin, Run.objects.get().pk)
    assert counts() == [(0, 1)]
    unflag_run(admin, Run.objects.get().pk)
    assert counts() == [(0, 0)]
